//! Lua values as a source for any `serde` format.

use super::Shape;
use crate::{LuaString, Table, Value};
use serde::ser::{Error, Serialize, SerializeMap, SerializeSeq, Serializer};

struct Nested<'a>(&'a Value, usize);

impl Serialize for Nested<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Boolean(boolean) => serializer.serialize_bool(*boolean),
            Value::Integer(integer) => serializer.serialize_i64(*integer),
            Value::Number(float) => serializer.serialize_f64(*float),
            Value::String(string) => string.serialize(serializer),
            Value::Table(table) => serialize_table(table, self.1, serializer),
            value if value.is_nil() || value.is_null() => serializer.serialize_unit(),
            value => Err(S::Error::custom(format_args!("cannot serialize a {}", value.type_name()))),
        }
    }
}

fn serialize_table<S: Serializer>(table: &Table, depth: usize, serializer: S) -> Result<S::Ok, S::Error> {
    if let Shape::Sequence(length) = table.shape(depth).map_err(S::Error::custom)? {
        let mut sequence = serializer.serialize_seq(Some(length))?;
        for index in 1..=length {
            sequence.serialize_element(&Nested(&table.raw_get(index).map_err(S::Error::custom)?, depth + 1))?;
        }
        return sequence.end();
    }
    let mut entries = table.pairs().collect::<crate::Result<Vec<(Value, Value)>>>().map_err(S::Error::custom)?;
    // The order of `next` differs from run to run.
    entries.sort_by(|(left, _), (right, _)| {
        (left.as_string(), left.as_integer()).cmp(&(right.as_string(), right.as_integer()))
    });
    let mut map = serializer.serialize_map(Some(entries.len()))?;
    entries
        .iter()
        .try_for_each(|(key, value)| map.serialize_entry(&Nested(key, depth + 1), &Nested(value, depth + 1)))?;
    map.end()
}

/// Tables are read as [`Lua::from_value`](crate::Lua::from_value) reads them, and a map's keys are sorted. Functions,
/// coroutines and userdata are errors.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Nested(self, 0).serialize(serializer)
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_table(self, 0, serializer)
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
