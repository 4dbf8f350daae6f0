//! Strings.

use crate::convert::Deferred;
use crate::state::Root;
use crate::{Error, IntoLua, Lua, Result, Value};
use bstr::BStr;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

/// A handle to a Lua string, which is any bytes. It compares and hashes by content.
///
/// Reading it copies nothing and takes no lock. It stays readable after its state has closed, and keeps the state's
/// memory from being freed until then.
///
/// ```
/// let lua = perilune::Lua::new();
/// let text: perilune::LuaString = lua.load(r"'caf\xE9'").eval()?;
/// assert_eq!(text.as_bytes(), b"caf\xE9");
/// assert!(text.to_str().is_err());
/// # Ok::<(), perilune::Error>(())
/// ```
///
/// The bytes cannot outlive the handle:
///
/// ```compile_fail,E0505
/// let lua = perilune::Lua::new();
/// let text = lua.create_string("text").unwrap();
/// let bytes = text.as_bytes();
/// drop(text);
/// println!("{bytes:?}");
/// ```
#[derive(Clone)]
pub struct LuaString(pub(crate) Root);

#[inline]
pub(crate) fn utf8(bytes: &[u8]) -> Result<&str> {
    #[cold]
    fn not_text(error: std::str::Utf8Error) -> Error {
        Error::unconverted("string", "text", format!("string is not text: {error}"))
    }
    // The full check is slow to start, and most texts are short.
    if bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        return Ok(unsafe { str::from_utf8_unchecked(bytes) });
    }
    str::from_utf8(bytes).map_err(not_text)
}

impl LuaString {
    /// Defers [`Lua::create_string`] until there is a state.
    pub fn wrap(bytes: impl AsRef<[u8]>) -> impl IntoLua {
        Deferred(move |lua: &Lua| lua.create_string(bytes).map(Value::String))
    }

    /// A copy of the bytes, with a zero after them.
    pub fn as_bytes_with_nul(&self) -> Vec<u8> {
        [self.as_bytes(), &[0]].concat()
    }

    /// Shows the text, with U+FFFD for whatever is not UTF-8.
    pub fn display(&self) -> impl fmt::Display {
        BStr::new(self.as_bytes())
    }

    /// The address that identifies the object. Equal strings of up to 40 bytes are one object.
    pub fn to_pointer(&self) -> *const std::ffi::c_void {
        std::ptr::without_provenance(self.0.address())
    }

    /// The bytes.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        self.0.bytes()
    }

    /// The text, or an error if it is not UTF-8.
    pub fn to_str(&self) -> Result<&str> {
        utf8(self.as_bytes())
    }

    /// The text, with U+FFFD for whatever is not UTF-8.
    pub fn to_string_lossy(&self) -> String {
        String::from_utf8_lossy(self.as_bytes()).into_owned()
    }
}

impl AsRef<[u8]> for LuaString {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl<T: AsRef<[u8]> + ?Sized> PartialEq<T> for LuaString {
    fn eq(&self, other: &T) -> bool {
        self.as_bytes() == other.as_ref()
    }
}

impl Eq for LuaString {}

impl<T: AsRef<[u8]> + ?Sized> PartialOrd<T> for LuaString {
    fn partial_cmp(&self, other: &T) -> Option<Ordering> {
        Some(self.as_bytes().cmp(other.as_ref()))
    }
}

impl Ord for LuaString {
    fn cmp(&self, other: &LuaString) -> Ordering {
        self.as_bytes().cmp(other.as_bytes())
    }
}

impl Hash for LuaString {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_bytes().hash(state);
    }
}

impl fmt::Debug for LuaString {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_str() {
            Ok(text) => text.fmt(f),
            Err(_) => write!(f, "b{:?}", BStr::new(self.as_bytes())),
        }
    }
}

/// As an argument of a callback, the text of a string without a copy. It dereferences to `str`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BorrowedStr(LuaString);

/// As an argument of a callback, the bytes of a string without a copy. It dereferences to `[u8]`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BorrowedBytes(LuaString);

macro_rules! views {
    ($($view:ident $target:ty, |$string:ident| $check:expr, $read:expr;)*) => {$(
        impl Deref for $view {
            type Target = $target;

            fn deref(&self) -> &$target {
                let $string = &self.0;
                $read
            }
        }

        impl AsRef<$target> for $view {
            fn as_ref(&self) -> &$target {
                self
            }
        }

        impl fmt::Debug for $view {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                <$target as fmt::Debug>::fmt(self, f)
            }
        }

        impl crate::FromLua for $view {
            fn from_lua(value: Value, lua: &Lua) -> Result<$view> {
                let $string = LuaString::from_lua(value, lua)?;
                $check.map(|()| $view($string))
            }
        }

        impl IntoLua for $view {
            fn into_lua(self, _: &Lua) -> Result<Value> {
                Ok(Value::String(self.0))
            }
        }
    )*};
}

views! {
    // SAFETY: the bytes were checked when the view was made, and never change.
    BorrowedStr str, |string| string.to_str().map(drop), unsafe { str::from_utf8_unchecked(string.as_bytes()) };
    BorrowedBytes [u8], |string| Result::Ok(()), string.as_bytes();
}

impl fmt::Display for BorrowedStr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        <str as fmt::Display>::fmt(self, f)
    }
}
