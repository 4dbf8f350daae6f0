//! [`Value`], the handles, and userdata.

use super::{FromLua, IntoLua, read_value};
use crate::state::{Context, Raw};
use crate::{AnyUserData, Error, Function, Lua, LuaString, Result, Table, Thread, UserData, Value};
use perilune_vm::{self as vm, Type};

impl IntoLua for &Value {
    fn into_lua(self, _: &Lua) -> Result<Value> {
        Ok(self.clone())
    }

    #[inline]
    fn push_onto(self, context: Context) -> Result<()> {
        context.push(match *self {
            Value::Boolean(boolean) => boolean.into(),
            Value::Integer(integer) => context.integer(integer),
            Value::Error(ref error) => return context.push_error_value(Error::clone(error)),
            Value::Number(float) => float.into(),
            Value::LightUserData(light) => vm::Value::light_userdata(light.0),
            _ => self.root().map_or(Ok(vm::Value::NIL), |root| context.resolve(root))?,
        })
    }
}

impl IntoLua for Value {
    #[inline]
    fn into_lua(self, _: &Lua) -> Result<Value> {
        Ok(self)
    }
}

impl FromLua for Value {
    #[inline]
    fn from_lua(value: Value, _: &Lua) -> Result<Value> {
        Ok(value)
    }
}

/// A [`Value::Error`].
impl IntoLua for Error {
    fn into_lua(self, _: &Lua) -> Result<Value> {
        Ok(Value::Error(Box::new(self)))
    }
}

/// Any other value than an error is the message of a runtime error.
impl FromLua for Error {
    fn from_lua(value: Value, lua: &Lua) -> Result<Error> {
        match value {
            Value::Error(error) => Ok(*error),
            Value::Number(_) => String::from_lua(value, lua).map(Error::RuntimeError),
            _ => value.to_string().map(Error::RuntimeError),
        }
    }
}

macro_rules! handles {
    ($($handle:ident $variant:ident $type:ident,)*) => {$(
        impl From<$handle> for Value {
            fn from(handle: $handle) -> Value {
                Value::$variant(handle)
            }
        }

        impl IntoLua for $handle {
            #[inline]
            fn into_lua(self, _: &Lua) -> Result<Value> {
                Ok(self.into())
            }
        }

        impl IntoLua for &$handle {
            fn into_lua(self, _: &Lua) -> Result<Value> {
                Ok(self.clone().into())
            }

            #[inline]
            fn push_onto(self, context: Context) -> Result<()> {
                context.push(context.resolve(&self.0)?)
            }
        }

        impl FromLua for $handle {
            fn from_lua(value: Value, lua: &Lua) -> Result<$handle> {
                read_value(value, lua)
            }

            #[inline]
            fn read(context: Context, value: Raw) -> Result<$handle> {
                Ok($handle(context.root(of_type(context, value, Type::$type)?)))
            }
        }
    )*};
}

#[inline]
fn of_type(context: Context, value: Raw, wanted: Type) -> Result<vm::Value> {
    match value.0.as_number() {
        _ if value.0.lua_type() == wanted => Ok(value.0),
        Some(number) if wanted == Type::String => Ok(context.allocate(|vm| vm.number_to_string(number))?.into()),
        _ => Err(Error::mismatch(value.0.lua_type().name(), wanted.name(), wanted.name())),
    }
}

handles! {
    LuaString String String,
    Table Table Table,
    Function Function Function,
    Thread Thread Thread,
    AnyUserData UserData Userdata,
}

impl<T: UserData + Send + 'static> IntoLua for T {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.create_userdata(self).map(Value::UserData)
    }

    #[inline]
    fn push_onto(self, context: Context) -> Result<()> {
        context.push(context.new_object(self)?)
    }
}
