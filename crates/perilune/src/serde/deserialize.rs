//! Lua values to Rust ones.

use super::DeserializeOptions;
use super::walk::{Shape, Walk, unsupported};
use crate::state::check_depth;
use crate::{Error, Lua, Result, Table, Value};
use perilune_bytecode::number::float_to_integer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Error as _, Visitor};
use std::cell::RefCell;

struct Path<'a> {
    lua: &'a Lua,
    walk: Walk,
    /// The keys that lead to the value being read. After an error, they lead to the value at fault.
    keys: RefCell<Vec<Value>>,
}

pub fn from_value<T: DeserializeOwned>(lua: &Lua, value: Value, options: DeserializeOptions) -> Result<T> {
    let path = Path { lua, walk: Walk::new(options), keys: RefCell::default() };
    let value = if path.walk.skips(&value) { Value::Nil } else { value };
    T::deserialize(Deserializer { value, path: &path }).map_err(|error| match (error, &path.keys.borrow()[..]) {
        (Error::DeserializeError(message), keys @ [_, ..]) => {
            Error::DeserializeError(format!("{}: {message}", describe(keys)))
        }
        (error, _) => error,
    })
}

fn describe(keys: &[Value]) -> String {
    const MAX_SHOWN: usize = 12;
    let step = |key: &Value| match key {
        Value::String(name) => format!(".{:.40}", name.to_string_lossy()),
        Value::Integer(index) => format!("[{index}]"),
        _ => format!("[{}]", key.type_name()),
    };
    let text: String = keys.iter().take(MAX_SHOWN).map(step).collect();
    format!("{}{}", text.strip_prefix('.').unwrap_or(&text), if keys.len() > MAX_SHOWN { "..." } else { "" })
}

struct Deserializer<'a> {
    value: Value,
    path: &'a Path<'a>,
}

/// Reads the value under `key`.
fn descend<T>(path: &Path, key: Value, value: Value, read: impl FnOnce(Deserializer) -> Result<T>) -> Result<T> {
    let depth = path.keys.borrow().len();
    path.keys.borrow_mut().push(key);
    read(Deserializer { value, path }).inspect(|_| path.keys.borrow_mut().truncate(depth))
}

impl Deserializer<'_> {
    /// Reads a table as what its contents make it. An empty one is what `if_empty` says, if anything.
    fn visit_table<'de, V: Visitor<'de>>(
        &self,
        table: &Table,
        if_empty: Option<Shape>,
        visitor: V,
    ) -> Result<V::Value> {
        let chosen = if table.is_empty()? { if_empty } else { None };
        self.path.walk.inside(table, |shape| match chosen.unwrap_or(shape) {
            Shape::Sequence(length) => self.visit_sequence(table, length, visitor),
            Shape::Map => self.visit_map(table, visitor),
        })?
    }

    fn visit_sequence<'de, V: Visitor<'de>>(&self, table: &Table, length: usize, visitor: V) -> Result<V::Value> {
        let mut elements = Elements { rest: self.path.walk.elements(table, length), read: 0, length, path: self.path };
        let sequence = visitor.visit_seq(&mut elements)?;
        if elements.rest.next().is_some() {
            return Err(Error::invalid_length(length, &format!("{} elements", elements.read).as_str()));
        }
        Ok(sequence)
    }

    fn visit_map<'de, V: Visitor<'de>>(&self, table: &Table, visitor: V) -> Result<V::Value> {
        visitor.visit_map(Entries { rest: self.path.walk.entries(table)?.into_iter(), entry: None, path: self.path })
    }

    /// A userdata that was made for `serde` is read as the Lua value that its own would convert to.
    fn opened(self) -> Result<Self> {
        let Value::UserData(userdata) = &self.value else { return Ok(self) };
        let converted = userdata.with_serializable(|value| self.path.lua.to_value(value))?;
        Ok(Deserializer { value: converted.transpose()?.unwrap_or(self.value), ..self })
    }
}

macro_rules! forward {
    ($target:ident: $($method:ident($($type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $type,)* visitor: V) -> Result<V::Value> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Deserializer<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let this = self.opened()?;
        match &this.value {
            Value::Boolean(boolean) => visitor.visit_bool(*boolean),
            Value::Integer(integer) => visitor.visit_i64(*integer),
            Value::Number(float) => visitor.visit_f64(*float),
            Value::String(string) => match str::from_utf8(string.as_bytes()) {
                Ok(text) => visitor.visit_str(text),
                Err(_) => visitor.visit_bytes(string.as_bytes()),
            },
            Value::Table(table) => this.visit_table(table, None, visitor),
            value if value.is_nil() || value.is_null() => visitor.visit_unit(),
            value => Err(unsupported(value)),
        }
    }

    /// A float with an integer value will do, since `/` and `^` give floats.
    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value {
            Value::Number(float) => match float_to_integer(float) {
                Some(integer) => visitor.visit_i64(integer),
                None => visitor.visit_f64(float),
            },
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.value {
            Value::String(string) => visitor.visit_bytes(string.as_bytes()),
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        // A type can recurse through this and the next without descending into a table.
        check_depth()?;
        if self.value.is_nil() || self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        check_depth()?;
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let this = self.opened()?;
        match &this.value {
            Value::Table(table) => this.visit_table(table, Some(Shape::Sequence(0)), visitor),
            _ => this.deserialize_any(visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let this = self.opened()?;
        match &this.value {
            Value::Table(table) => this.path.walk.inside(table, |_| this.visit_map(table, visitor))?,
            _ => this.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &'static str, _: &[&str], visitor: V) -> Result<V::Value> {
        let this = self.opened()?;
        match &this.value {
            Value::Table(table) => this.visit_table(table, Some(Shape::Map), visitor),
            _ => this.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &'static str, _: &[&str], visitor: V) -> Result<V::Value> {
        let this = self.opened()?;
        let variant = |name, content| Variant { name, content, path: this.path };
        match &this.value {
            Value::String(_) => visitor.visit_enum(variant(this.value.clone(), Value::Nil)),
            Value::Table(table) => this.path.walk.inside(table, |_| {
                let entries = table.pairs().take(2).collect::<Result<Vec<(Value, Value)>>>()?;
                let [(name, content)] =
                    entries.try_into().map_err(|_| Error::custom("a variant is a table with one key"))?;
                visitor.visit_enum(variant(name, content))
            })?,
            _ => this.deserialize_any(visitor),
        }
    }

    /// What a type has no use for may be anything, even a function or a cycle.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    /// An index is not the number of a field or a variant.
    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value {
            Value::Integer(index) => visitor.visit_str(&index.to_string()),
            _ => self.deserialize_any(visitor),
        }
    }

    forward! { deserialize_i64:
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
    }
    forward!(deserialize_bytes: deserialize_byte_buf());
    forward!(deserialize_seq: deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize));
    serde::forward_to_deserialize_any!(bool f32 f64 char str string unit unit_struct);
}

struct Elements<'a, Rest> {
    rest: Rest,
    read: usize,
    length: usize,
    path: &'a Path<'a>,
}

impl<'de, Rest: Iterator<Item = Result<(usize, Value)>>> de::SeqAccess<'de> for Elements<'_, Rest> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some((index, value)) = self.rest.next().transpose()? else { return Ok(None) };
        self.read += 1;
        descend(self.path, Value::Integer(index as i64), value, |element| seed.deserialize(element)).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.length - self.read)
    }
}

struct Entries<'a> {
    rest: std::vec::IntoIter<(Value, Value)>,
    /// The entry whose key has been read.
    entry: Option<(Value, Value)>,
    path: &'a Path<'a>,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        self.entry = self.rest.next();
        let read =
            |(key, _): &(Value, Value)| descend(self.path, key.clone(), key.clone(), |key| seed.deserialize(key));
        self.entry.as_ref().map(read).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        let (key, value) = self.entry.take().ok_or_else(|| Error::custom("a value was asked for before its key"))?;
        descend(self.path, key, value, |value| seed.deserialize(value))
    }
}

struct Variant<'a> {
    name: Value,
    content: Value,
    path: &'a Path<'a>,
}

impl<'de> de::EnumAccess<'de> for Variant<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Self)> {
        Ok((seed.deserialize(Deserializer { value: self.name.clone(), path: self.path })?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        self.newtype_variant()
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value> {
        descend(self.path, self.name, self.content, |content| seed.deserialize(content))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        descend(self.path, self.name, self.content, |content| de::Deserializer::deserialize_seq(content, visitor))
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &'static [&'static str], visitor: V) -> Result<V::Value> {
        descend(self.path, self.name, self.content, |content| de::Deserializer::deserialize_map(content, visitor))
    }
}
