//! Errors.

mod text;
mod wrap;

pub use wrap::{Cause, ErrorContext, ExternalError, ExternalResult};

use crate::Value;
use std::error::Error as StdError;
use std::fmt;
use std::sync::Arc;

/// The result of most operations on a state.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in broad terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A chunk does not compile, or is of a kind that is not allowed.
    Syntax,
    /// Lua code raised an error, or a callback returned [`Error::runtime`].
    Runtime,
    /// The memory limit was reached, or the system refused memory.
    Memory,
    /// The deadline, or a limit on wall time or CPU time, has passed.
    Timeout,
    /// An [`InterruptHandle`](crate::InterruptHandle) stopped the script.
    Interrupted,
    /// A value does not convert to the type that was asked for.
    Conversion,
    /// An error of the host's, from [`Error::external`].
    External,
    /// A userdata, a closure or the state itself is in use in a way that rules this out.
    Borrow,
    /// What a handle referred to is gone: its state has closed, its scope has ended, or its value was taken.
    Expired,
    /// A handle was given to a state that it does not belong to.
    WrongState,
    /// A [`LocalLua`](crate::LocalLua) was used from another thread, or a state that can move was taken for one.
    WrongThread,
}

/// An error from Lua or from a callback, with the Lua traceback and the Rust cause where it has them.
///
/// It displays as its message. The alternate form, `{:#}`, adds the traceback. The methods look through the variants
/// that wrap another error, so most programs need no `match`.
///
/// ```
/// use perilune::{Error, ErrorKind, Lua};
/// use std::num::ParseIntError;
///
/// let lua = Lua::new();
/// let parse = lua.create_function(|_, text: String| text.parse::<i64>().map_err(Error::external))?;
/// lua.globals().set("parse", parse)?;
///
/// let error = lua.load("parse('ten')").set_name("=config").exec().unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::External);
/// assert!(error.downcast_ref::<ParseIntError>().is_some());
/// assert!(error.traceback().unwrap().contains("config:1:"));
///
/// let unfinished = lua.load("if ready then").exec();
/// assert!(matches!(unfinished, Err(Error::SyntaxError { incomplete_input: true, .. })));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
#[non_exhaustive]
// With a narrower tag, every `Result` is moved in odd pieces, which stall the loads that follow.
#[repr(usize)]
pub enum Error {
    /// A chunk does not compile, or is of a kind that is not allowed.
    SyntaxError {
        /// The compiler's message.
        message: String,
        /// Whether more text could mend it, as a REPL wants to know.
        incomplete_input: bool,
    },
    /// The message of `error` or of [`Error::runtime`]. Any traceback follows it.
    RuntimeError(String),
    /// Lua code threw something other than text, or [`Error::from_value`] is to.
    #[non_exhaustive]
    Thrown {
        /// What was thrown.
        value: Value,
        /// What `lua` would print for it. Any traceback follows it.
        message: String,
    },
    /// Memory was refused. Any traceback follows the message.
    MemoryError(String),
    /// A limit on time stopped the script. Any traceback follows the message.
    Timeout(String),
    /// An [`InterruptHandle`](crate::InterruptHandle) stopped the script. Any traceback follows the message.
    Interrupted(String),
    /// A callback failed, and no Lua code caught that.
    #[non_exhaustive]
    CallbackError {
        /// The Lua stack at the callback.
        traceback: String,
        /// What the callback returned.
        cause: Arc<Error>,
        /// The text that Lua code would have caught.
        message: String,
    },
    /// An argument of a callback does not convert.
    BadArgument {
        /// The name of the callback, if that is known.
        to: Option<String>,
        /// The argument's position, from 1.
        pos: usize,
        /// The argument's name, if that is known.
        name: Option<String>,
        /// Why it does not convert.
        cause: Arc<Error>,
    },
    /// A Lua value does not convert to a Rust type.
    FromLuaConversionError {
        /// The Lua type.
        from: &'static str,
        /// What was expected.
        to: String,
        /// The details. Both types are shown with them, unless they name what was expected.
        message: Option<String>,
    },
    /// A Rust value has no Lua form, or `serde` cannot write one.
    SerializeError(String),
    /// `serde` cannot read a Lua value as the type that was asked for.
    DeserializeError(String),
    /// A userdata holds another type than the one that it was to be borrowed as.
    UserDataTypeMismatch,
    /// The value of a userdata was taken or destroyed, or its scope has ended.
    UserDataDestructed,
    /// A userdata cannot be borrowed, since it is borrowed mutably.
    UserDataBorrowError,
    /// A userdata cannot be borrowed mutably or taken, since it is borrowed.
    UserDataBorrowMutError,
    /// A function was called after its scope had ended.
    CallbackDestructed,
    /// A closure that mutates was called from inside itself.
    RecursiveMutCallback,
    /// Something else is in use in a way that rules this out.
    InUse(&'static str),
    /// Something else is gone.
    Expired(&'static str),
    /// A coroutine that has ended was resumed.
    CoroutineUnresumable,
    /// The host may not read or set this field of a userdata's metatable.
    MetaMethodRestricted(String),
    /// A field of a userdata's metatable has a type that makes no sense there.
    MetaMethodTypeError {
        /// The field's name.
        method: String,
        /// The type that it has.
        type_name: &'static str,
        /// What would do.
        message: Option<String>,
    },
    /// A registry key was given to a state that it does not belong to.
    MismatchedRegistryKey,
    /// A handle was given to a state that it does not belong to.
    WrongState,
    /// See [`ErrorKind::WrongThread`].
    WrongThread,
    /// An error of the host's, from [`Error::external`].
    ExternalError(Cause),
    /// An error with a few words on what was being done, from [`Error::context`].
    #[non_exhaustive]
    WithContext {
        /// Those words.
        context: String,
        /// The error.
        cause: Arc<Error>,
        /// Both together.
        message: String,
    },
}

impl Error {
    /// An error that Lua code sees as a string, after the position of the call, as from `error(message)`.
    pub fn runtime(message: impl fmt::Display) -> Error {
        Error::RuntimeError(message.to_string())
    }

    /// An error that Lua code sees as exactly `value`, such as a table with a code in it.
    pub fn from_value(value: Value) -> Error {
        let message = match value {
            Value::Error(error) => return *error,
            Value::String(ref text) => text.to_string_lossy(),
            _ => format!("(error object is a {} value)", value.type_name()),
        };
        Error::Thrown { value, message }
    }

    /// The error for a [`FromLua`](crate::FromLua) that was given the wrong value: "`expected` expected, got nil".
    pub fn conversion(expected: impl fmt::Display, found: &Value) -> Error {
        let (from, to) = (found.type_name(), expected.to_string());
        Error::unconverted(from, &to, format!("{to} expected, got {from}"))
    }

    #[cold]
    pub(crate) fn unconverted(from: &'static str, to: &str, message: impl Into<String>) -> Error {
        Error::FromLuaConversionError { from, to: to.into(), message: Some(message.into()) }
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        use Error::*;
        match self {
            CallbackError { cause, .. } | WithContext { cause, .. } => cause.kind(),
            SyntaxError { .. } => ErrorKind::Syntax,
            RuntimeError(_) | Thrown { .. } | BadArgument { .. } | CoroutineUnresumable => ErrorKind::Runtime,
            MetaMethodRestricted(_) | MetaMethodTypeError { .. } => ErrorKind::Runtime,
            MemoryError(_) => ErrorKind::Memory,
            Timeout(_) => ErrorKind::Timeout,
            Interrupted(_) => ErrorKind::Interrupted,
            FromLuaConversionError { .. } | SerializeError(_) | DeserializeError(_) => ErrorKind::Conversion,
            UserDataTypeMismatch => ErrorKind::Conversion,
            UserDataBorrowError | UserDataBorrowMutError | RecursiveMutCallback | InUse(_) => ErrorKind::Borrow,
            UserDataDestructed | CallbackDestructed | Expired(_) => ErrorKind::Expired,
            MismatchedRegistryKey | WrongState => ErrorKind::WrongState,
            WrongThread => ErrorKind::WrongThread,
            ExternalError(_) => ErrorKind::External,
        }
    }

    /// What Lua code passed to `error`, unless the message is exactly that.
    pub fn value(&self) -> Option<&Value> {
        match self.innermost() {
            Error::Thrown { value, .. } => Some(value),
            _ => None,
        }
    }

    /// The first error of type `E` in the chain of causes.
    pub fn downcast_ref<E: StdError + 'static>(&self) -> Option<&E> {
        std::iter::successors(self.source(), |&cause| cause.source()).find_map(|cause| cause.downcast_ref())
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        match self.innermost() {
            Error::ExternalError(cause) => Some(&**cause),
            _ => None,
        }
    }
}
