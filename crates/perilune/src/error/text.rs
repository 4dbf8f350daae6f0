//! What an error says.

use super::Error;
use std::borrow::Cow;
use std::fmt;

/// Parts a message from its traceback. The space tells this from a traceback that a script has put in its message.
const SEPARATOR: &str = " \nstack traceback:";
const MISMATCH: &str = "error converting Lua";

fn split(text: &str) -> (&str, Option<&str>) {
    text.rfind(SEPARATOR).map_or((text, None), |end| (&text[..end], Some(&text[end + 2..])))
}

impl Error {
    /// The message, without the traceback.
    pub fn message(&self) -> &str {
        use Error::*;
        match self {
            RuntimeError(text) | MemoryError(text) | Timeout(text) | Interrupted(text) => split(text).0,
            Thrown { message, .. } => split(message).0,
            SyntaxError { message, .. } | CallbackError { message, .. } | WithContext { message, .. } => message,
            SerializeError(message) | DeserializeError(message) => message,
            InUse(message) | Expired(message) => message,
            ExternalError(cause) => cause.message(),
            BadArgument { cause, .. } => cause.message(),
            FromLuaConversionError { message, .. } => message.as_deref().unwrap_or("a value does not convert"),
            MetaMethodTypeError { message, .. } => message.as_deref().unwrap_or("a metamethod has the wrong type"),
            MetaMethodRestricted(_) => "the metamethod is restricted",
            UserDataTypeMismatch => "the userdata holds another type",
            UserDataDestructed => "userdata has been destructed: it was taken or destroyed, or its scope has ended",
            UserDataBorrowError => "the userdata is already borrowed mutably",
            UserDataBorrowMutError => "the userdata is already borrowed",
            CallbackDestructed => "the function's scope has ended",
            RecursiveMutCallback => "a mutable Rust closure was called from inside itself",
            CoroutineUnresumable => "cannot resume dead coroutine",
            MismatchedRegistryKey => "the registry key belongs to another Lua state",
            WrongState => "the value belongs to another Lua state",
            WrongThread => "the Lua state is not local to this thread",
        }
    }

    /// The Lua stack at the point of the error, from "stack traceback:" on. Nothing if no Lua code was running.
    pub fn traceback(&self) -> Option<&str> {
        use Error::*;
        match self {
            RuntimeError(text) | MemoryError(text) | Timeout(text) | Interrupted(text) => split(text).1,
            Thrown { message, .. } => split(message).1,
            CallbackError { traceback, cause, .. } => {
                cause.traceback().or(Some(traceback.as_str()).filter(|own| !own.is_empty()))
            }
            _ => self.parent()?.traceback(),
        }
    }

    /// For an error that Lua has just raised.
    pub(crate) fn with_traceback(mut self, traceback: Option<String>) -> Error {
        use Error::*;
        if let (Some(traceback), RuntimeError(text) | MemoryError(text) | Timeout(text) | Interrupted(text))
        | (Some(traceback), Thrown { message: text, .. }) = (traceback, &mut self)
        {
            text.extend([&SEPARATOR[..2], &traceback]);
        }
        self
    }

    /// A value of the Lua type `from` is not of the type `to`, which Rust calls `rust_name`.
    #[cold]
    pub(crate) fn mismatch(from: &'static str, to: &str, rust_name: impl fmt::Display) -> Error {
        Error::unconverted(from, to, format!("{MISMATCH} {from} to {rust_name}"))
    }

    /// What Lua's own messages would say in brackets. `name_of` gives the name of the value's type.
    pub(crate) fn complaint(&self, name_of: impl FnOnce(&'static str) -> String) -> String {
        match self {
            Error::FromLuaConversionError { from, to, message }
                if message.as_ref().is_none_or(|message| message.starts_with(MISMATCH)) =>
            {
                format!("{to} expected, got {}", name_of(from))
            }
            _ => self.to_string(),
        }
    }

    /// The message, with what the fields of some variants add to it.
    fn text(&self) -> Cow<'_, str> {
        Cow::Owned(match self {
            Error::BadArgument { to, pos, name, cause } => {
                let argument = name.as_ref().map_or(format!("#{pos}"), |name| format!("`{name}`"));
                let function = to.as_ref().map_or(String::new(), |to| format!(" to `{to}`"));
                format!("bad argument {argument}{function}: {cause}")
            }
            Error::FromLuaConversionError { from, to, message: None } => format!("{MISMATCH} {from} to {to}"),
            Error::FromLuaConversionError { from, to, message: Some(details) }
                if !details.contains(to) && !details.starts_with(MISMATCH) =>
            {
                format!("{MISMATCH} {from} to {to} ({details})")
            }
            Error::MetaMethodRestricted(method) => format!("the metamethod {method} is restricted"),
            Error::MetaMethodTypeError { method, type_name, .. } => {
                format!("the metamethod {method} is a {type_name} ({})", self.message())
            }
            _ => return Cow::Borrowed(self.message()),
        })
    }

    /// About the bytes that it owns, apart from an external cause.
    pub(crate) fn own_size(&self) -> usize {
        let size = |error: &Error| size_of::<Error>() + error.message().len() + error.traceback().map_or(0, str::len);
        self.layers().map(size).sum()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())?;
        self.traceback().filter(|_| f.alternate()).map_or(Ok(()), |traceback| write!(f, "\n{traceback}"))
    }
}

/// Readable, since this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self:#}", self.kind())
    }
}
