//! How a type declares its fields.

use super::registry::{Declare, Place};
use crate::{AnyUserData, FromLua, IntoLua, Lua, Result};

/// Where [`UserData::add_fields`](crate::UserData::add_fields) declares them. This trait cannot be implemented
/// elsewhere.
pub trait UserDataFields<T>: Declare<T> {
    /// Adds a constant that all values of the type share.
    fn add_field(&mut self, name: impl AsRef<str>, value: impl IntoLua) {
        self.registry().declare(Place::Member, name.as_ref(), |_| Ok(value));
    }

    /// Adds a field that can be read.
    fn add_field_method_get<F, R>(&mut self, name: impl AsRef<str>, get: F)
    where
        F: Fn(&Lua, &T) -> Result<R> + Send + 'static,
        R: IntoLua,
    {
        self.registry().getter(name.as_ref(), get);
    }

    /// Adds a field that can be assigned.
    fn add_field_method_set<F, A>(&mut self, name: impl AsRef<str>, set: F)
    where
        F: FnMut(&Lua, &mut T, A) -> Result<()> + Send + 'static,
        A: FromLua,
    {
        self.registry().setter(name.as_ref(), set);
    }

    /// Adds a field that is read from the userdata itself, as from its user values.
    fn add_field_function_get<F, R>(&mut self, name: impl AsRef<str>, get: F)
    where
        F: Fn(&Lua, AnyUserData) -> Result<R> + Send + 'static,
        R: IntoLua,
    {
        self.registry().function(Place::Getter, name.as_ref(), get);
    }

    /// Adds a field that is assigned to the userdata itself.
    fn add_field_function_set<F, A>(&mut self, name: impl AsRef<str>, set: F)
    where
        F: FnMut(&Lua, AnyUserData, A) -> Result<()> + Send + 'static,
        A: FromLua,
    {
        self.registry().function_setter(name.as_ref(), set);
    }

    /// Adds a value to the metatable. An `__index` or a `__newindex` is asked after the fields and the methods.
    fn add_meta_field(&mut self, name: impl AsRef<str>, value: impl IntoLua) {
        self.add_meta_field_with(name, |_| Ok(value));
    }

    /// Like [`add_meta_field`](Self::add_meta_field), for a value that is made with the state.
    fn add_meta_field_with<R: IntoLua>(&mut self, name: impl AsRef<str>, make: impl FnOnce(&Lua) -> Result<R>) {
        self.registry().declare(Place::Metatable, name.as_ref(), |context| make(context.lua()));
    }
}
