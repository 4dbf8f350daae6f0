//! How a type declares its fields and methods.

use super::metatable::{Declare, Place};
use super::{UserData, UserDataRef, UserDataRefMut};
use crate::state::Context;
use crate::state::callback::{Callback, typed};
use crate::state::cell::RustCell;
use crate::task::awaited;
use crate::{Error, ErrorKind, FromLua, FromLuaMulti, IntoLua, IntoLuaMulti, Lua, Result};
use perilune_vm::Held;

macro_rules! metamethods {
    ($($variant:ident $name:literal $meaning:literal)*) => {
        /// The name of a metamethod. A string such as `"__add"` does as well.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum MetaMethod {
            $(#[doc = concat!("`", $name, "`: ", $meaning)] $variant,)*
        }

        impl AsRef<str> for MetaMethod {
            fn as_ref(&self) -> &str {
                match self {
                    $(MetaMethod::$variant => $name,)*
                }
            }
        }
    };
}

metamethods! {
    Add "__add" "`a + b`."
    Sub "__sub" "`a - b`."
    Mul "__mul" "`a * b`."
    Div "__div" "`a / b`."
    Mod "__mod" "`a % b`."
    Pow "__pow" "`a ^ b`."
    Unm "__unm" "`-a`."
    IDiv "__idiv" "`a // b`."
    BAnd "__band" "`a & b`."
    BOr "__bor" "`a | b`."
    BXor "__bxor" "`a ~ b`."
    BNot "__bnot" "`~a`."
    Shl "__shl" "`a << b`."
    Shr "__shr" "`a >> b`."
    Concat "__concat" "`a .. b`."
    Len "__len" "`#a`."
    Eq "__eq" "`a == b`."
    Lt "__lt" "`a < b`."
    Le "__le" "`a <= b`."
    Index "__index" "`a[key]`, for a key that is not a field or a method."
    NewIndex "__newindex" "`a[key] = value`, for a key that has no setter."
    Call "__call" "`a(...)`."
    ToString "__tostring" "`tostring(a)`."
    Pairs "__pairs" "`pairs(a)`."
    Close "__close" "the end of a `<close>` variable's scope."
}

/// The cell of the running method's `self`.
#[inline]
fn receiver<T: UserData + 'static>(context: Context) -> Result<Held<RustCell>> {
    context.cell_of::<T>(context.at(1)).map_err(|error| error.at_position(1).blame_argument())
}

/// The body of a method whose arguments start at position `FIRST`.
fn shared<T, A, R, const FIRST: usize>(method: impl Fn(&Lua, &T, A) -> Result<R>) -> impl Callback
where
    T: UserData + 'static,
    A: FromLuaMulti,
    R: IntoLuaMulti,
{
    move |context: Context| {
        let (cell, arguments) = (receiver::<T>(context)?, context.arguments(FIRST)?);
        context.give(cell.with(|this| method(context.lua(), this, arguments))??)
    }
}

/// Like [`shared`], for a method that changes its receiver.
fn exclusive<T, A, R, const FIRST: usize>(method: impl Fn(&Lua, &mut T, A) -> Result<R>) -> impl Callback
where
    T: UserData + 'static,
    A: FromLuaMulti,
    R: IntoLuaMulti,
{
    move |context: Context| {
        let (cell, arguments) = (receiver::<T>(context)?, context.arguments(FIRST)?);
        context.give(cell.with_mut(|this| method(context.lua(), this, arguments))??)
    }
}

#[cold]
fn bad_assignment(error: Error, field: &str) -> Error {
    if error.kind() == ErrorKind::Conversion {
        Error::runtime(format!("bad value for {field} ({error})"))
    } else {
        error
    }
}

/// Where [`UserData::add_methods`] declares them. This trait cannot be implemented elsewhere.
///
/// A *method* gets the value from its first argument, as in `object:name(...)`. A *function* gets only its arguments,
/// which suits a binary operator, whose userdata may be on either side.
pub trait UserDataMethods<T>: Declare<T> {
    /// Adds a method.
    fn add_method<F, A, R>(&mut self, name: impl AsRef<str>, method: F)
    where
        T: UserData + 'static,
        F: Fn(&Lua, &T, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.callback(Place::Member, name.as_ref(), shared::<T, A, R, 2>(method));
    }

    /// Adds a method that changes the value.
    fn add_method_mut<F, A, R>(&mut self, name: impl AsRef<str>, method: F)
    where
        T: UserData + 'static,
        F: Fn(&Lua, &mut T, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.callback(Place::Member, name.as_ref(), exclusive::<T, A, R, 2>(method));
    }

    /// Adds an async method. The value stays borrowed for as long as the future keeps the guard.
    fn add_async_method<F, A, Fut, R>(&mut self, name: impl AsRef<str>, method: F)
    where
        T: UserData + Sync + 'static,
        F: Fn(Lua, UserDataRef<T>, A) -> Fut + Send + 'static,
        A: FromLuaMulti + 'static,
        Fut: Future<Output = Result<R>> + Send + 'static,
        R: IntoLuaMulti + 'static,
    {
        let body = awaited(move |lua, (this, arguments)| method(lua, this, arguments));
        self.declare(Place::Member, name.as_ref(), |context| context.new_awaiting_function(body));
    }

    /// Adds an async method that changes the value.
    fn add_async_method_mut<F, A, Fut, R>(&mut self, name: impl AsRef<str>, method: F)
    where
        T: UserData + 'static,
        F: Fn(Lua, UserDataRefMut<T>, A) -> Fut + Send + 'static,
        A: FromLuaMulti + 'static,
        Fut: Future<Output = Result<R>> + Send + 'static,
        R: IntoLuaMulti + 'static,
    {
        let body = awaited(move |lua, (this, arguments)| method(lua, this, arguments));
        self.declare(Place::Member, name.as_ref(), |context| context.new_awaiting_function(body));
    }

    /// Adds a function.
    fn add_function<F, A, R>(&mut self, name: impl AsRef<str>, function: F)
    where
        T: UserData + 'static,
        F: Fn(&Lua, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.callback(Place::Member, name.as_ref(), typed(function));
    }

    /// Adds a metamethod.
    fn add_meta_method<F, A, R>(&mut self, name: impl AsRef<str>, method: F)
    where
        T: UserData + 'static,
        F: Fn(&Lua, &T, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.callback(Place::Metatable, name.as_ref(), shared::<T, A, R, 2>(method));
    }

    /// Adds a metamethod that changes the value.
    fn add_meta_method_mut<F, A, R>(&mut self, name: impl AsRef<str>, method: F)
    where
        T: UserData + 'static,
        F: Fn(&Lua, &mut T, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.callback(Place::Metatable, name.as_ref(), exclusive::<T, A, R, 2>(method));
    }

    /// Adds a function as a metamethod.
    fn add_meta_function<F, A, R>(&mut self, name: impl AsRef<str>, function: F)
    where
        T: UserData + 'static,
        F: Fn(&Lua, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.callback(Place::Metatable, name.as_ref(), typed(function));
    }
}

/// Where [`UserData::add_fields`] declares them. This trait cannot be implemented elsewhere.
pub trait UserDataFields<T>: Declare<T> {
    /// Adds a constant that all values of the type share.
    fn add_field(&mut self, name: impl AsRef<str>, value: impl IntoLua) {
        self.declare(Place::Member, name.as_ref(), |_| Ok(value));
    }

    /// Adds a field that can be read.
    fn add_field_method_get<F, R>(&mut self, name: impl AsRef<str>, get: F)
    where
        T: UserData + 'static,
        F: Fn(&Lua, &T) -> Result<R> + Send + 'static,
        R: IntoLua + 'static,
    {
        self.callback(Place::Getter, name.as_ref(), shared::<T, (), R, 3>(move |lua, this, ()| get(lua, this)));
    }

    /// Adds a field that can be assigned.
    fn add_field_method_set<F, A>(&mut self, name: impl AsRef<str>, set: F)
    where
        T: UserData + 'static,
        F: Fn(&Lua, &mut T, A) -> Result<()> + Send + 'static,
        A: FromLua + 'static,
    {
        let field = format!("field '{}'", name.as_ref());
        self.callback(Place::Setter, name.as_ref(), move |context: Context| {
            let cell = receiver::<T>(context)?;
            let value = A::read(context, context.at(3)).map_err(|error| bad_assignment(error, &field))?;
            cell.with_mut(|this| set(context.lua(), this, value))?.map(|()| 0)
        });
    }
}
