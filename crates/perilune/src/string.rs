//! Strings.

use crate::state::Root;
use crate::{Error, ErrorKind, Result};
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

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

pub(crate) fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|error| Error::new(ErrorKind::Conversion, format!("string is not text: {error}")))
}

impl LuaString {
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

impl PartialOrd for LuaString {
    fn partial_cmp(&self, other: &LuaString) -> Option<Ordering> {
        Some(self.cmp(other))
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
            Err(_) => write!(f, "b\"{}\"", self.as_bytes().escape_ascii()),
        }
    }
}
