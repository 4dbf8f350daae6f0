//! What tables and userdata have in common.

use crate::state::{Context, Raw};
use crate::{
    AnyUserData, AsyncThread, Error, FromLua, FromLuaMulti, Function, IntoLua, IntoLuaMulti, Result, Table, Value,
};

/// Gives the value that a handle is. Other crates cannot name it, which seals [`ObjectLike`].
pub trait Object {
    #[doc(hidden)]
    fn enter<R>(&self, body: impl FnOnce(Context, Raw) -> Result<R>) -> Result<R>;
}

macro_rules! objects {
    ($($handle:ty),*) => {$(
        impl Object for $handle {
            fn enter<R>(&self, body: impl FnOnce(Context, Raw) -> Result<R>) -> Result<R> {
                self.0.state().enter(|context| body(context, Raw(context.keep(self)?)))
            }
        }

        impl ObjectLike for $handle {}
    )*};
}

objects!(Table, AnyUserData);

/// A function that calls a value of any type, with the arguments that follow it.
fn caller(context: Context, callee: perilune_vm::Value) -> Result<Function> {
    context.push(callee)?;
    if callee.is_function() {
        return Ok(Function(context.root(callee)));
    }
    context
        .lua()
        .load("local f = ... return function(...) return f(...) end")
        .set_name("=(call)")
        .call(context.adopt(callee))
}

/// Uses a [`Table`] or an [`AnyUserData`] as Lua code would, with its metamethods.
pub trait ObjectLike: Object {
    /// `object[key]`.
    fn get<V: FromLua>(&self, key: impl IntoLua) -> Result<V> {
        self.enter(|context, this| V::read(context, Raw(context.index(this.0, context.keep(key)?)?)))
    }

    /// `object[key] = value`.
    fn set(&self, key: impl IntoLua, value: impl IntoLua) -> Result<()> {
        self.enter(|context, this| context.assign(this.0, context.keep(key)?, context.keep(value)?))
    }

    /// `object(arguments)`.
    fn call<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> Result<R> {
        self.enter(|context, _| context.call(context.height(), arguments))
    }

    /// `object:name(arguments)`.
    fn call_method<R: FromLuaMulti>(&self, name: &str, arguments: impl IntoLuaMulti) -> Result<R> {
        self.enter(|context, this| context.call_method(this.0, name, arguments))
    }

    /// `object.name(arguments)`.
    fn call_function<R: FromLuaMulti>(&self, name: &str, arguments: impl IntoLuaMulti) -> Result<R> {
        self.enter(|context, this| {
            context.push(context.member_to_call(this.0, name)?)?;
            context.call(context.height(), arguments)
        })
    }

    /// Like [`call`](Self::call), as an [async call](Function::call_async).
    fn call_async<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> AsyncThread<R> {
        AsyncThread::call(self.enter(|context, this| caller(context, this.0)), arguments)
    }

    /// Like [`call_method`](Self::call_method), as an [async call](Function::call_async).
    fn call_async_method<R: FromLuaMulti>(&self, name: &str, arguments: impl IntoLuaMulti) -> AsyncThread<R> {
        let this = self.enter(|context, this| Ok(context.adopt(this.0))).unwrap_or_default();
        self.call_async_function(name, (this, arguments))
    }

    /// Like [`call_function`](Self::call_function), as an [async call](Function::call_async).
    fn call_async_function<R: FromLuaMulti>(&self, name: &str, arguments: impl IntoLuaMulti) -> AsyncThread<R> {
        AsyncThread::call(self.enter(|context, this| caller(context, context.member_to_call(this.0, name)?)), arguments)
    }

    /// The value at the end of a path of keys, such as `servers[2].port` or `names["a b"]`. After a `?`, as in
    /// `limits?.memory`, a `nil` is the result and no error.
    fn get_path<V: FromLua>(&self, path: &str) -> Result<V> {
        self.enter(|context, this| {
            let (mut value, mut rest) = (context.adopt(this.0), path.trim_start());
            while !rest.is_empty() {
                let (key, is_optional);
                (key, rest) = next_key(rest).ok_or_else(|| Error::runtime(format!("malformed path '{path}'")))?;
                (is_optional, rest) = rest.trim_start().strip_prefix('?').map_or((false, rest), |rest| (true, rest));
                value = match &value {
                    Value::Table(table) => table.get(key)?,
                    Value::UserData(userdata) => userdata.get(key)?,
                    _ => {
                        return Err(Error::runtime(format!(
                            "attempt to index a {} value with key '{key}'",
                            value.type_name()
                        )));
                    }
                };
                rest = if is_optional && value.is_nil() { "" } else { rest.trim_start() };
            }
            V::from_lua(value, context.lua())
        })
    }

    /// Lua's `tostring`, which calls `__tostring`. Bytes that are not UTF-8 are replaced.
    fn to_string(&self) -> Result<String> {
        self.enter(|context, this| context.adopt(this.0).to_string())
    }
}

/// The first key of a path, and what follows it.
fn next_key(path: &str) -> Option<(crate::Either<i64, String>, &str)> {
    use crate::Either::{Left, Right};
    let Some(inside) = path.strip_prefix('[').map(str::trim_start) else {
        let path = path.strip_prefix('.').unwrap_or(path).trim_start();
        let end = path.find(|it: char| ".[?".contains(it) || it.is_whitespace()).unwrap_or(path.len());
        return (end > 0).then(|| (Right(path[..end].into()), &path[end..]));
    };
    let mut characters = inside.chars();
    let Some(quote @ ('"' | '\'')) = characters.next() else {
        let (index, rest) = inside.split_once(']')?;
        return Some((Left(index.trim().parse().ok()?), rest));
    };
    let mut name = String::new();
    loop {
        match characters.next()? {
            '\\' => name.push(characters.next()?),
            character if character == quote => break,
            character => name.push(character),
        }
    }
    Some((Right(name), characters.as_str().trim_start().strip_prefix(']')?))
}
