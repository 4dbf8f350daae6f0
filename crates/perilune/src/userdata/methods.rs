//! How a type declares its methods.

use super::registry::{Declare, Place};
use super::{UserDataRef, UserDataRefMut};
use crate::{FromLuaMulti, IntoLuaMulti, Lua, Result};

/// Where [`UserData::add_methods`](crate::UserData::add_methods) declares them. This trait cannot be implemented
/// elsewhere.
///
/// A *method* gets the value from its first argument, as in `object:name(...)`. A *function* gets only its arguments,
/// which suits a binary operator, whose userdata may be on either side.
///
/// A closure that is `FnMut` and has captured something cannot be called from inside itself, even for another object.
pub trait UserDataMethods<T>: Declare<T> {
    /// Adds a method.
    fn add_method<F, A, R>(&mut self, name: impl AsRef<str>, method: F)
    where
        F: Fn(&Lua, &T, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.registry().method(Place::Member, name.as_ref(), method);
    }

    /// Adds a method that changes the value.
    fn add_method_mut<F, A, R>(&mut self, name: impl AsRef<str>, method: F)
    where
        F: FnMut(&Lua, &mut T, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.registry().method_mut(Place::Member, name.as_ref(), method);
    }

    /// Adds a method that takes the value out of its userdata.
    fn add_method_once<F, A, R>(&mut self, name: impl AsRef<str>, method: F)
    where
        F: Fn(&Lua, T, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.registry().method_once(Place::Member, name.as_ref(), method);
    }

    /// Adds a function.
    fn add_function<F, A, R>(&mut self, name: impl AsRef<str>, function: F)
    where
        F: Fn(&Lua, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.registry().function(Place::Member, name.as_ref(), function);
    }

    /// Adds a function that mutates what it has captured.
    fn add_function_mut<F, A, R>(&mut self, name: impl AsRef<str>, function: F)
    where
        F: FnMut(&Lua, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.registry().function_mut(Place::Member, name.as_ref(), function);
    }

    /// Adds an async method, whose value stays borrowed for as long as the future keeps the guard.
    fn add_async_method<F, A, Fut, R>(&mut self, name: impl AsRef<str>, method: F)
    where
        T: Sync + 'static,
        F: Fn(Lua, UserDataRef<T>, A) -> Fut + Send + 'static,
        A: FromLuaMulti,
        Fut: Future<Output = Result<R>> + Send + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.registry().async_method(Place::Member, name.as_ref(), method);
    }

    /// Adds an async method that changes the value.
    fn add_async_method_mut<F, A, Fut, R>(&mut self, name: impl AsRef<str>, method: F)
    where
        T: 'static,
        F: Fn(Lua, UserDataRefMut<T>, A) -> Fut + Send + 'static,
        A: FromLuaMulti,
        Fut: Future<Output = Result<R>> + Send + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.registry().async_method(Place::Member, name.as_ref(), method);
    }

    /// Adds an async method that takes the value out of its userdata.
    fn add_async_method_once<F, A, Fut, R>(&mut self, name: impl AsRef<str>, method: F)
    where
        F: Fn(Lua, T, A) -> Fut + Send + 'static,
        A: FromLuaMulti,
        Fut: Future<Output = Result<R>> + Send + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.registry().async_method_once(Place::Member, name.as_ref(), method);
    }

    /// Adds an async function.
    fn add_async_function<F, A, Fut, R>(&mut self, name: impl AsRef<str>, function: F)
    where
        F: Fn(Lua, A) -> Fut + Send + 'static,
        A: FromLuaMulti,
        Fut: Future<Output = Result<R>> + Send + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.registry().async_function(Place::Member, name.as_ref(), function);
    }

    /// Like [`add_method`](Self::add_method), for a metamethod.
    fn add_meta_method<F, A, R>(&mut self, name: impl AsRef<str>, method: F)
    where
        F: Fn(&Lua, &T, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.registry().method(Place::Metatable, name.as_ref(), method);
    }

    /// Like [`add_method_mut`](Self::add_method_mut), for a metamethod.
    fn add_meta_method_mut<F, A, R>(&mut self, name: impl AsRef<str>, method: F)
    where
        F: FnMut(&Lua, &mut T, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.registry().method_mut(Place::Metatable, name.as_ref(), method);
    }

    /// Like [`add_function`](Self::add_function), for a metamethod.
    fn add_meta_function<F, A, R>(&mut self, name: impl AsRef<str>, function: F)
    where
        F: Fn(&Lua, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.registry().function(Place::Metatable, name.as_ref(), function);
    }

    /// Like [`add_function_mut`](Self::add_function_mut), for a metamethod.
    fn add_meta_function_mut<F, A, R>(&mut self, name: impl AsRef<str>, function: F)
    where
        F: FnMut(&Lua, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.registry().function_mut(Place::Metatable, name.as_ref(), function);
    }

    /// Like [`add_async_method`](Self::add_async_method), for a metamethod.
    fn add_async_meta_method<F, A, Fut, R>(&mut self, name: impl AsRef<str>, method: F)
    where
        T: Sync + 'static,
        F: Fn(Lua, UserDataRef<T>, A) -> Fut + Send + 'static,
        A: FromLuaMulti,
        Fut: Future<Output = Result<R>> + Send + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.registry().async_method(Place::Metatable, name.as_ref(), method);
    }

    /// Like [`add_async_method_mut`](Self::add_async_method_mut), for a metamethod.
    fn add_async_meta_method_mut<F, A, Fut, R>(&mut self, name: impl AsRef<str>, method: F)
    where
        T: 'static,
        F: Fn(Lua, UserDataRefMut<T>, A) -> Fut + Send + 'static,
        A: FromLuaMulti,
        Fut: Future<Output = Result<R>> + Send + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.registry().async_method(Place::Metatable, name.as_ref(), method);
    }

    /// Like [`add_async_function`](Self::add_async_function), for a metamethod.
    fn add_async_meta_function<F, A, Fut, R>(&mut self, name: impl AsRef<str>, function: F)
    where
        F: Fn(Lua, A) -> Fut + Send + 'static,
        A: FromLuaMulti,
        Fut: Future<Output = Result<R>> + Send + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.registry().async_function(Place::Metatable, name.as_ref(), function);
    }
}
