//! Plain Rust functions as Lua values, made before there is a state.

use super::Function;
use crate::convert::Deferred;
use crate::{Error, ExternalError, FromLuaMulti, IntoLua, IntoLuaMulti, Lua, Value};

/// A Rust function of up to twelve parameters, which `A` lists as a tuple.
pub trait LuaNativeFn<A> {
    /// What it returns.
    type Output;

    /// Calls it.
    fn call(&self, arguments: A) -> Self::Output;
}

/// Like [`LuaNativeFn`], for a closure that mutates.
pub trait LuaNativeFnMut<A> {
    /// What it returns.
    type Output;

    /// Calls it.
    fn call(&mut self, arguments: A) -> Self::Output;
}

macro_rules! arities {
    () => { arities!(@one); };
    ($first:ident $($rest:ident)*) => {
        arities!(@one $first $($rest)*);
        arities!($($rest)*);
    };
    (@one $($parameter:ident)*) => {
        #[allow(non_snake_case, reason = "parameters are named after their types")]
        impl<Body: Fn($($parameter),*) -> R, R, $($parameter),*> LuaNativeFn<($($parameter,)*)> for Body {
            type Output = R;

            fn call(&self, ($($parameter,)*): ($($parameter,)*)) -> R {
                self($($parameter),*)
            }
        }

        #[allow(non_snake_case, reason = "parameters are named after their types")]
        impl<Body: FnMut($($parameter),*) -> R, R, $($parameter),*> LuaNativeFnMut<($($parameter,)*)> for Body {
            type Output = R;

            fn call(&mut self, ($($parameter,)*): ($($parameter,)*)) -> R {
                self($($parameter),*)
            }
        }
    };
}

arities!(A B C D E F G H I J K L);

impl Function {
    /// A function that takes its arguments one by one and has no use for the state. An `Err` is raised.
    ///
    /// ```
    /// use perilune::{Function, Lua};
    ///
    /// let lua = Lua::new();
    /// lua.globals().set("parse", Function::wrap(|text: String, base: u32| i64::from_str_radix(&text, base)))?;
    /// assert_eq!(lua.load("parse('ff', 16)").eval::<i64>()?, 255);
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn wrap<F, A, R, E>(function: F) -> impl IntoLua
    where
        F: LuaNativeFn<A, Output = Result<R, E>> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
        E: ExternalError,
    {
        Deferred(move |lua: &Lua| {
            lua.create_function(move |_, arguments| function.call(arguments).map_err(E::into_lua_err))
                .map(Value::Function)
        })
    }

    /// Like [`Function::wrap`], for a closure that mutates.
    pub fn wrap_mut<F, A, R, E>(mut function: F) -> impl IntoLua
    where
        F: LuaNativeFnMut<A, Output = Result<R, E>> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
        E: ExternalError,
    {
        Deferred(move |lua: &Lua| {
            let body = move |_: &Lua, arguments| function.call(arguments).map_err(E::into_lua_err);
            lua.create_function_mut(body).map(Value::Function)
        })
    }

    /// Like [`Function::wrap`], but Lua gets whatever it returns: an `Err` as `nil` and a second value.
    pub fn wrap_raw<F, A>(function: F) -> impl IntoLua
    where
        F: LuaNativeFn<A, Output: IntoLuaMulti> + Send + 'static,
        A: FromLuaMulti,
    {
        Deferred(move |lua: &Lua| {
            lua.create_function(move |_, arguments| Ok(function.call(arguments))).map(Value::Function)
        })
    }

    /// Like [`Function::wrap_raw`], for a closure that mutates.
    pub fn wrap_raw_mut<F, A>(mut function: F) -> impl IntoLua
    where
        F: LuaNativeFnMut<A, Output: IntoLuaMulti> + Send + 'static,
        A: FromLuaMulti,
    {
        Deferred(move |lua: &Lua| {
            lua.create_function_mut(move |_, arguments| Ok(function.call(arguments))).map(Value::Function)
        })
    }

    /// Like [`Function::wrap`], for a function that returns a future.
    pub fn wrap_async<F, A, Fut, R, E>(function: F) -> impl IntoLua
    where
        F: LuaNativeFn<A, Output = Fut> + Send + 'static,
        A: FromLuaMulti,
        Fut: Future<Output = Result<R, E>> + Send + 'static,
        R: IntoLuaMulti + 'static,
        E: ExternalError,
    {
        Deferred(move |lua: &Lua| {
            let body = move |_, arguments| {
                let future = function.call(arguments);
                async move { future.await.map_err(E::into_lua_err) }
            };
            lua.create_async_function(body).map(Value::Function)
        })
    }

    /// Like [`Function::wrap_raw`], for a function that returns a future.
    pub fn wrap_raw_async<F, A, Fut>(function: F) -> impl IntoLua
    where
        F: LuaNativeFn<A, Output = Fut> + Send + 'static,
        A: FromLuaMulti,
        Fut: Future<Output: IntoLuaMulti + 'static> + Send + 'static,
    {
        Deferred(move |lua: &Lua| {
            let body = move |_, arguments| {
                let future = function.call(arguments);
                async move { Ok::<_, Error>(future.await) }
            };
            lua.create_async_function(body).map(Value::Function)
        })
    }
}
