//! Rust values to Lua ones.

use super::SerializeOptions;
use crate::state::Side;
use crate::{Error, IntoLua, Lua, Result, Table, Value};
use serde::ser::{self, Serialize};

/// The struct, and its one field, that `serde_json` writes a number as under its feature `arbitrary_precision`.
const JSON_NUMBER: &str = "$serde_json::private::Number";

#[derive(Clone, Copy)]
pub struct Serializer<'a> {
    lua: &'a Lua,
    options: SerializeOptions,
    /// Whether `nil` would lose an entry here.
    needs_placeholder: bool,
}

impl<'a> Serializer<'a> {
    pub fn new(lua: &'a Lua, options: SerializeOptions) -> Serializer<'a> {
        Serializer { lua, options, needs_placeholder: false }
    }

    fn member<T: Serialize + ?Sized>(self, value: &T) -> Result<Value> {
        value.serialize(Serializer { needs_placeholder: true, ..self })
    }

    fn compound(self, variant: Option<&'static str>, elements: usize) -> Result<Compound<'a>> {
        let table = self.lua.create_table_with_capacity(elements, 0)?;
        Ok(Compound { serializer: Serializer::new(self.lua, self.options), table, variant, length: 0, key: Value::Nil })
    }

    fn tagged(self, variant: &'static str, content: Value) -> Result<Value> {
        // A variant with no value would lose its name.
        self.lua.create_table_from([(variant, if content.is_nil() { Value::NULL } else { content })]).map(Value::Table)
    }
}

macro_rules! scalars {
    ($($method:ident $type:ty,)*) => {$(
        fn $method(self, value: $type) -> Result<Value> {
            value.into_lua(self.lua)
        }
    )*};
}

impl<'a> ser::Serializer for Serializer<'a> {
    type Ok = Value;
    type Error = Error;
    type SerializeSeq = Compound<'a>;
    type SerializeTuple = Compound<'a>;
    type SerializeTupleStruct = Compound<'a>;
    type SerializeTupleVariant = Compound<'a>;
    type SerializeMap = Compound<'a>;
    type SerializeStruct = Compound<'a>;
    type SerializeStructVariant = Compound<'a>;

    scalars! {
        serialize_bool bool, serialize_char char, serialize_str &str, serialize_f32 f32, serialize_f64 f64,
        serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64, serialize_i128 i128,
        serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64, serialize_u128 u128,
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<Value> {
        self.lua.create_string(bytes).map(Value::String)
    }

    fn serialize_none(self) -> Result<Value> {
        Ok(if self.options.none_is_null.unwrap_or(self.needs_placeholder) { Value::NULL } else { Value::Nil })
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Value> {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<Value> {
        Ok(if self.options.unit_is_nil { Value::Nil } else { Value::NULL })
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<Value> {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result<Value> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Result<Value> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<Value> {
        self.tagged(variant, self.member(value)?)
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<Compound<'a>> {
        self.compound(None, length.unwrap_or(0))
    }

    fn serialize_tuple(self, length: usize) -> Result<Compound<'a>> {
        self.compound(None, length)
    }

    fn serialize_tuple_struct(self, _: &'static str, length: usize) -> Result<Compound<'a>> {
        self.compound(None, length)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
        length: usize,
    ) -> Result<Compound<'a>> {
        self.compound(Some(name), length)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Compound<'a>> {
        self.compound(None, 0)
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Compound<'a>> {
        self.compound(None, 0)
    }

    fn serialize_struct_variant(self, _: &'static str, _: u32, name: &'static str, _: usize) -> Result<Compound<'a>> {
        self.compound(Some(name), 0)
    }
}

/// A table being filled.
pub struct Compound<'a> {
    serializer: Serializer<'a>,
    table: Table,
    variant: Option<&'static str>,
    length: usize,
    /// The key of a map's entry, until its value comes.
    key: Value,
}

impl Compound<'_> {
    fn push<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.length += 1;
        self.table.raw_set(self.length, self.serializer.member(value)?)
    }

    fn finish(self) -> Result<Value> {
        match self.variant {
            Some(variant) => self.serializer.tagged(variant, self.table.into()),
            None => Ok(self.table.into()),
        }
    }

    fn finish_sequence(self) -> Result<Value> {
        let lua = self.serializer.lua;
        if self.serializer.options.sets_array_metatable {
            self.table.set_metatable(Some(lua.enter(super::array_metatable)?))?;
        } else if self.length == 0 {
            lua.enter(|context| context.side_table(Side::Sequences))?.raw_set(&self.table, true)?;
        }
        self.finish()
    }

    fn finish_record(self) -> Result<Value> {
        let digits =
            self.serializer.options.reads_json_numbers.then(|| self.table.raw_get::<Option<String>>(JSON_NUMBER));
        let Some(digits) = digits.transpose()?.flatten() else { return self.finish() };
        let unreadable = |_| Error::SerializeError(format!("'{digits}' is not a number"));
        digits.parse().map(Value::Integer).or_else(|_| digits.parse().map(Value::Number)).map_err(unreadable)
    }
}

macro_rules! compounds {
    (sequences: $($sequence:ident $method:ident),*; records: $($record:ident),*) => {
        $(impl ser::$sequence for Compound<'_> {
            type Ok = Value;
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
                self.push(value)
            }

            fn end(self) -> Result<Value> {
                self.finish_sequence()
            }
        })*

        $(impl ser::$record for Compound<'_> {
            type Ok = Value;
            type Error = Error;

            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<()> {
                self.table.raw_set(name, value.serialize(self.serializer)?)
            }

            fn end(self) -> Result<Value> {
                self.finish_record()
            }
        })*
    };
}

compounds! {
    sequences: SerializeSeq serialize_element, SerializeTuple serialize_element, SerializeTupleStruct serialize_field,
        SerializeTupleVariant serialize_field;
    records: SerializeStruct, SerializeStructVariant
}

impl ser::SerializeMap for Compound<'_> {
    type Ok = Value;
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        self.key = self.serializer.member(key)?;
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.table.raw_set(std::mem::take(&mut self.key), self.serializer.member(value)?)
    }

    fn end(self) -> Result<Value> {
        self.finish()
    }
}
