//! Collections, which are copied to and from tables.

use super::{FromLua, IntoLua};
use crate::{Error, Lua, Result, Table, Value};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};

fn table(value: &Value) -> Result<&Table> {
    value.as_table().ok_or_else(|| Error::conversion("table", value))
}

macro_rules! sequences {
    ($($type:ty),*) => {$(
        impl<T: IntoLua> IntoLua for $type {
            fn into_lua(self, lua: &Lua) -> Result<Value> {
                lua.create_sequence_from(self).map(Value::Table)
            }
        }

        /// The values up to the first `nil`.
        impl<T: FromLua> FromLua for $type {
            fn from_lua(value: Value, _: &Lua) -> Result<$type> {
                table(&value)?.sequence_values().collect()
            }
        }
    )*};
}

sequences!(Vec<T>, VecDeque<T>, Box<[T]>);

impl<T: IntoLua + Clone> IntoLua for &[T] {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.create_sequence_from(self.iter().cloned()).map(Value::Table)
    }
}

impl<T: IntoLua, const N: usize> IntoLua for [T; N] {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.create_sequence_from(self).map(Value::Table)
    }
}

impl<T: FromLua, const N: usize> FromLua for [T; N] {
    fn from_lua(value: Value, lua: &Lua) -> Result<[T; N]> {
        let wrong = |all: Vec<T>| {
            Error::unconverted("table", &format!("{N} values"), format!("{N} values expected, got {}", all.len()))
        };
        Vec::from_lua(value, lua)?.try_into().map_err(wrong)
    }
}

impl<K: IntoLua, V: IntoLua, S> IntoLua for HashMap<K, V, S> {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.create_table_from(self).map(Value::Table)
    }
}

impl<K: FromLua + Eq + Hash, V: FromLua, S: BuildHasher + Default> FromLua for HashMap<K, V, S> {
    fn from_lua(value: Value, _: &Lua) -> Result<Self> {
        table(&value)?.pairs().collect()
    }
}

impl<K: IntoLua, V: IntoLua> IntoLua for BTreeMap<K, V> {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.create_table_from(self).map(Value::Table)
    }
}

impl<K: FromLua + Ord, V: FromLua> FromLua for BTreeMap<K, V> {
    fn from_lua(value: Value, _: &Lua) -> Result<Self> {
        table(&value)?.pairs().collect()
    }
}

fn set_into_lua<T: IntoLua>(members: impl IntoIterator<Item = T>, lua: &Lua) -> Result<Value> {
    lua.create_table_from(members.into_iter().map(|member| (member, true))).map(Value::Table)
}

fn set_from_lua<T: FromLua, Set: FromIterator<T>>(value: &Value) -> Result<Set> {
    let table = table(value)?;
    if !matches!(table.raw_get(1)?, Value::Nil | Value::Boolean(_)) {
        return table.sequence_values().collect();
    }
    let member = |(key, is_member): (T, bool)| is_member.then_some(key);
    table.pairs().filter_map(|entry| entry.map(member).transpose()).collect()
}

/// A table with the members as keys, and `true` as values.
impl<T: IntoLua, S> IntoLua for HashSet<T, S> {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        set_into_lua(self, lua)
    }
}

/// From `{ a = true, b = true }` or from `{ "a", "b" }`.
impl<T: FromLua + Eq + Hash, S: BuildHasher + Default> FromLua for HashSet<T, S> {
    fn from_lua(value: Value, _: &Lua) -> Result<Self> {
        set_from_lua(&value)
    }
}

/// A table with the members as keys, and `true` as values.
impl<T: IntoLua> IntoLua for BTreeSet<T> {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        set_into_lua(self, lua)
    }
}

/// From `{ a = true, b = true }` or from `{ "a", "b" }`.
impl<T: FromLua + Ord> FromLua for BTreeSet<T> {
    fn from_lua(value: Value, _: &Lua) -> Result<Self> {
        set_from_lua(&value)
    }
}
