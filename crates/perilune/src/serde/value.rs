//! Lua values as a source for any `serde` format.

use super::DeserializeOptions;
use super::options::reading_options;
use super::walk::{Shape, Walk};
use crate::{AnyUserData, LuaString, Table, Value};
use serde::ser::{Error, Serialize, Serializer};

struct Nested<'a>(Value, &'a Walk);

impl Serialize for Nested<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Nested(value, walk) = self;
        match value {
            _ if value.is_nil() || value.is_null() || walk.skips(value) => serializer.serialize_unit(),
            Value::Boolean(boolean) => serializer.serialize_bool(*boolean),
            Value::Integer(integer) => serializer.serialize_i64(*integer),
            Value::Number(float) => serializer.serialize_f64(*float),
            Value::String(string) => string.serialize(serializer),
            Value::UserData(userdata) => userdata.serialize(serializer),
            Value::Table(table) => {
                walk.inside(table, |shape| serialize_table(table, shape, walk, serializer)).map_err(S::Error::custom)?
            }
            _ => Err(S::Error::custom(format_args!("cannot serialize a {}", value.type_name()))),
        }
    }
}

fn serialize_table<S: Serializer>(table: &Table, shape: Shape, walk: &Walk, serializer: S) -> Result<S::Ok, S::Error> {
    if let Shape::Sequence(length) = shape {
        let elements = walk.elements(table, length).collect::<crate::Result<Vec<_>>>().map_err(S::Error::custom)?;
        return serializer.collect_seq(elements.into_iter().map(|(_, value)| Nested(value, walk)));
    }
    let entries = walk.entries(table).map_err(S::Error::custom)?;
    serializer.collect_map(entries.into_iter().map(|(key, value)| (Nested(key, walk), Nested(value, walk))))
}

/// A value with the options for serializing it, from [`Value::to_serializable`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct SerializableValue<'a> {
    value: &'a Value,
    options: DeserializeOptions,
}

impl SerializableValue<'_> {
    reading_options!(options);
}

impl Serialize for SerializableValue<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Nested(self.value.clone(), &Walk::new(self.options)).serialize(serializer)
    }
}

impl Value {
    /// Lets options change how the value is serialized.
    ///
    /// ```
    /// let lua = perilune::Lua::new();
    /// let plugin: perilune::Value = lua.load("{ name = 'map', run = print, tags = {} }").eval()?;
    /// let data = plugin.to_serializable().deny_unsupported_types(false).encode_empty_tables_as_array(true);
    /// assert_eq!(serde_json::to_string(&data).unwrap(), r#"{"name":"map","tags":[]}"#);
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn to_serializable(&self) -> SerializableValue<'_> {
        // The order of `next` differs from run to run.
        SerializableValue { value: self, options: DeserializeOptions::new().sort_keys(true) }
    }
}

/// Tables are read as [`Lua::from_value`](crate::Lua::from_value) reads them, and a map's keys are sorted. Functions,
/// coroutines and userdata that were not made for `serde` are errors.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_serializable().serialize(serializer)
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Value::from(self.clone()).serialize(serializer)
    }
}

/// The value of one from [`Lua::create_ser_userdata`](crate::Lua::create_ser_userdata). Any other is an error.
impl Serialize for AnyUserData {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let outcome = self.with_serializable(|value| value.serialize(serializer)).map_err(S::Error::custom)?;
        outcome.unwrap_or_else(|| Err(S::Error::custom("cannot serialize a userdata")))
    }
}

/// A string if it is UTF-8, and otherwise bytes.
impl Serialize for LuaString {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(self.as_bytes()) {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => serializer.serialize_bytes(self.as_bytes()),
        }
    }
}
