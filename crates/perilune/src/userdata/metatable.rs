//! The host's view of a userdata's metatable.

use crate::{Error, FromLua, IntoLua, Result, Table, Value};

/// The metatable of a userdata that holds a Rust value, which all of its type share.
///
/// `__gc` and `__metatable` are hidden, and `__index` and `__newindex` can only be read.
#[derive(Clone, Debug)]
pub struct UserDataMetatable(pub(super) Table);

const HIDDEN: [&str; 2] = ["__gc", "__metatable"];
const FIXED: [&str; 2] = ["__index", "__newindex"];

fn unless_among<'a>(restricted: [&str; 2], name: &'a str) -> Result<&'a str> {
    if restricted.contains(&name) { Err(Error::MetaMethodRestricted(name.into())) } else { Ok(name) }
}

impl UserDataMetatable {
    /// Reads a field.
    pub fn get<V: FromLua>(&self, name: impl AsRef<str>) -> Result<V> {
        self.0.raw_get(unless_among(HIDDEN, name.as_ref())?)
    }

    /// Sets a field, or with `nil` removes it.
    pub fn set(&self, name: impl AsRef<str>, value: impl IntoLua) -> Result<()> {
        self.0.raw_set(unless_among(FIXED, unless_among(HIDDEN, name.as_ref())?)?, value)
    }

    /// Whether it has a field.
    pub fn contains(&self, name: impl AsRef<str>) -> Result<bool> {
        self.get(name).map(|value: Value| !value.is_nil())
    }

    /// The fields, in no particular order.
    pub fn pairs<V: FromLua>(&self) -> impl Iterator<Item = Result<(String, V)>> {
        let names = self.0.pairs().map(|entry| entry.map(|(name, _): (String, Value)| name));
        let shown = names.filter(|name| !name.as_ref().is_ok_and(|name| HIDDEN.contains(&name.as_str())));
        shown.map(|name| name.and_then(|name| self.get(&name).map(|value| (name, value))))
    }
}
