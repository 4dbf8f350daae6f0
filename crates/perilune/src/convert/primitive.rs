//! Numbers, booleans, text and options.

use super::{FromLua, IntoLua, read_value, through_stack};
use crate::state::{Context, Raw};
use crate::string::utf8;
use crate::{Error, LightUserData, Lua, Result, Value};
use bstr::{BStr, BString};
use perilune_bytecode::number::NumberText;
use perilune_os::OsStrExt;
use perilune_vm::Variant;
use std::borrow::Cow;
use std::ffi::{CStr, CString, OsStr, OsString};
use std::path::{Path, PathBuf};

macro_rules! from_lua {
    ($type:ty, |$context:ident, $value:ident| $read:expr) => {
        impl FromLua for $type {
            fn from_lua(value: Value, lua: &Lua) -> Result<$type> {
                read_value(value, lua)
            }

            #[inline]
            fn read($context: Context, $value: Raw) -> Result<$type> {
                $read
            }
        }
    };
}

macro_rules! into_lua {
    ($type:ty, |$this:ident, $context:ident| $convert:expr) => {
        impl IntoLua for $type {
            fn into_lua(self, lua: &Lua) -> Result<Value> {
                through_stack(self, lua)
            }

            #[inline]
            fn push_onto(self, $context: Context) -> Result<()> {
                let $this = self;
                $context.push($convert)
            }
        }
    };
}

#[cold]
fn out_of_range(number: impl std::fmt::Display, target: &str) -> Error {
    Error::unconverted("number", target, format!("{number} is out of range for {target}"))
}

#[inline]
fn integer(context: Context, value: Raw) -> Result<i64> {
    value.0.as_integer().map_or_else(|| coerce_to_integer(context, value), Ok)
}

fn coerce_to_integer(context: Context, value: Raw) -> Result<i64> {
    let number = value.0.to_number().ok_or_else(|| context.unexpected("number", value))?;
    number.to_integer().ok_or_else(|| Error::unconverted("number", "integer", "number has no integer representation"))
}

#[inline]
fn float(context: Context, value: Raw) -> Result<f64> {
    Ok(value.0.to_number().ok_or_else(|| context.unexpected("number", value))?.to_float())
}

macro_rules! integers {
    ($($type:ident)*) => {$(
        into_lua!($type, |this, context| {
            let too_large = |_| Error::SerializeError(format!("{this} is out of range for a Lua integer"));
            context.integer(i64::try_from(this).map_err(too_large)?)
        });
        from_lua!($type, |context, value| {
            let integer = integer(context, value)?;
            $type::try_from(integer).map_err(|_| out_of_range(integer, stringify!($type)))
        });
    )*};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

into_lua!(f64, |this, context| this);
into_lua!(f32, |this, context| f64::from(this));
into_lua!(bool, |this, context| this);
into_lua!(LightUserData, |this, context| perilune_vm::Value::light_userdata(this.0));
from_lua!(f64, |context, value| float(context, value));
from_lua!(f32, |context, value| float(context, value).map(|float| float as f32));
from_lua!(bool, |_context, value| Ok(value.0.is_truthy()));
from_lua!(LightUserData, |context, value| match value.0.variant() {
    Variant::LightUserdata(pointer) => Ok(LightUserData(pointer)),
    _ => Err(context.unexpected("light userdata", value)),
});

/// Builds a `T` from the bytes of a string, or from the text of a number.
#[inline(always)]
fn from_bytes<T>(context: Context, value: Raw, build: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let string = value.0.as_string();
    let text;
    build(match &string {
        Some(string) => string.bytes(),
        None => {
            text = text_of_number::<T>(context, value)?;
            text.as_bytes()
        }
    })
}

#[cold]
fn text_of_number<T>(context: Context, value: Raw) -> Result<NumberText> {
    match value.0.as_number() {
        Some(number) => Ok(context.with_vm(|vm| vm.dialect().number_text(number))),
        None => Err(Error::mismatch(value.0.lua_type().name(), "string", crate::userdata::short_name::<T>())),
    }
}

into_lua!(&str, |this, context| context.new_string(this.as_bytes())?);
into_lua!(&&str, |this, context| context.new_string(this.as_bytes())?);
into_lua!(&BStr, |this, context| context.new_string(this)?);
into_lua!(BString, |this, context| context.new_string(&this)?);
into_lua!(&CStr, |this, context| context.new_string(this.to_bytes())?);
into_lua!(CString, |this, context| context.new_string(this.to_bytes())?);
into_lua!(String, |this, context| context.new_string(this.as_bytes())?);
into_lua!(&String, |this, context| context.new_string(this.as_bytes())?);
into_lua!(Box<str>, |this, context| context.new_string(this.as_bytes())?);
into_lua!(Cow<'_, str>, |this, context| context.new_string(this.as_bytes())?);
into_lua!(char, |this, context| context.new_string(this.encode_utf8(&mut [0; 4]).as_bytes())?);
into_lua!(&OsStr, |this, context| context.new_string(this.as_bytes())?);
into_lua!(OsString, |this, context| context.new_string(this.as_bytes())?);
into_lua!(&Path, |this, context| context.new_string(this.as_os_str().as_bytes())?);
into_lua!(PathBuf, |this, context| context.new_string(this.as_os_str().as_bytes())?);
from_lua!(String, |context, value| from_bytes(context, value, |bytes| utf8(bytes).map(String::from)));
from_lua!(Box<str>, |context, value| from_bytes(context, value, |bytes| utf8(bytes).map(Box::from)));
from_lua!(OsString, |context, value| from_bytes(context, value, |bytes| Ok(OsStr::from_bytes(bytes).into())));
from_lua!(PathBuf, |context, value| OsString::read(context, value).map(PathBuf::from));
from_lua!(BString, |context, value| from_bytes(context, value, |bytes| Ok(bytes.into())));
from_lua!(CString, |context, value| from_bytes(context, value, |bytes| {
    CString::new(bytes).map_err(|_| Error::unconverted("string", "C string", "a C string cannot hold a zero"))
}));
from_lua!(char, |_context, value| character(value));

/// The one character of a string, or of a digit. Any other integer is a code point.
fn character(value: Raw) -> Result<char> {
    let (found, complaint) = match (value.0.as_string(), value.0.as_number().and_then(|number| number.to_integer())) {
        (Some(string), _) => (utf8(string.bytes())?.parse().ok(), "expected string to have exactly one char"),
        (_, Some(code)) => {
            let found = u32::try_from(code).ok().and_then(|code| char::from_digit(code, 10).or(char::from_u32(code)));
            (found, "integer out of range for char")
        }
        _ => (None, "expected string or integer for a char"),
    };
    found.ok_or_else(|| Error::unconverted(value.0.lua_type().name(), "char", complaint))
}

impl<T: IntoLua> IntoLua for Option<T> {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        self.map_or(Ok(Value::Nil), |value| value.into_lua(lua))
    }

    #[inline]
    fn push_onto(self, context: Context) -> Result<()> {
        match self {
            Some(value) => value.push_onto(context),
            None => context.push(perilune_vm::Value::NIL),
        }
    }
}

impl<T: FromLua> FromLua for Option<T> {
    fn from_lua(value: Value, lua: &Lua) -> Result<Option<T>> {
        (!value.is_nil()).then(|| T::from_lua(value, lua)).transpose()
    }

    #[inline]
    fn read(context: Context, value: Raw) -> Result<Option<T>> {
        (!value.0.is_nil()).then(|| T::read(context, value)).transpose()
    }
}
