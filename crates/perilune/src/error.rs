//! Errors.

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
    /// The deadline or the time limit passed.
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
}

/// An error from Lua or from a callback, with the Lua traceback and the Rust cause where it has them.
///
/// It displays as its message. The alternate form, `{:#}`, adds the traceback.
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
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    traceback: Option<String>,
    cause: Option<Arc<dyn StdError + Send + Sync>>,
    thrown: Thrown,
}

/// What Lua code threw, so that it can be thrown again unchanged; or what it will be told.
#[derive(Clone)]
pub(crate) enum Thrown {
    Nothing,
    /// Exactly the message.
    Message,
    Value(Value),
    /// The value at this position of the frame did not convert.
    Unconverted(usize),
    /// And that value was an argument of the running callback.
    BadArgument(usize),
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error(Box::new(Details {
            kind,
            message: message.into(),
            traceback: None,
            cause: None,
            thrown: Thrown::Nothing,
        }))
    }

    /// An error that Lua code sees as a string, after the position of the call, as from `error(message)`.
    pub fn runtime(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Runtime, message.to_string())
    }

    /// An error with a Rust cause.
    ///
    /// Lua code sees a userdata that `tostring` and `..` turn into the cause's message. If nothing catches it, or it
    /// is raised again, the host gets the cause back from [`Error::downcast_ref`] and `source`.
    pub fn external(cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Error {
        let cause = match cause.into().downcast::<Error>() {
            Ok(error) => return *error,
            Err(cause) => cause,
        };
        let mut error = Error::new(ErrorKind::External, cause.to_string());
        error.0.cause = Some(cause.into());
        error
    }

    /// An error that Lua code sees as exactly `value`, such as a table with a code in it.
    pub fn from_value(value: Value) -> Error {
        let message = match &value {
            Value::String(text) => text.to_string_lossy(),
            _ => format!("(error object is a {} value)", value.type_name()),
        };
        Error::new(ErrorKind::Runtime, message).with_thrown(Thrown::Value(value))
    }

    /// The error for a [`FromLua`](crate::FromLua) that was given the wrong value: "`expected` expected, got nil".
    pub fn conversion(expected: impl fmt::Display, found: &Value) -> Error {
        Error::mismatch(expected, found.type_name())
    }

    #[cold]
    pub(crate) fn mismatch(expected: impl fmt::Display, found: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Conversion, format!("{expected} expected, got {found}"))
    }

    pub(crate) fn reentered() -> Error {
        Error::new(ErrorKind::Borrow, "a mutable Rust closure was called from inside itself")
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The message, without the traceback.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The Lua stack at the point of the error, from "stack traceback:" on. Nothing if no Lua code was running.
    pub fn traceback(&self) -> Option<&str> {
        self.0.traceback.as_deref()
    }

    /// What Lua code passed to `error`, unless the message is exactly that.
    pub fn value(&self) -> Option<&Value> {
        match &self.0.thrown {
            Thrown::Value(value) => Some(value),
            _ => None,
        }
    }

    /// The first error of type `E` in the chain of causes.
    pub fn downcast_ref<E: StdError + 'static>(&self) -> Option<&E> {
        std::iter::successors(self.source(), |&cause| cause.source()).find_map(|cause| cause.downcast_ref())
    }

    /// Puts "`context`: " before the message. The kind, the traceback and the cause stay.
    #[must_use]
    pub fn context(mut self, context: impl fmt::Display) -> Error {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// The bytes that it owns, apart from its cause.
    pub(crate) fn own_size(&self) -> usize {
        size_of::<Details>() + self.0.message.capacity() + self.0.traceback.as_ref().map_or(0, String::capacity)
    }

    pub(crate) fn thrown(&self) -> &Thrown {
        &self.0.thrown
    }

    pub(crate) fn with_thrown(mut self, thrown: Thrown) -> Error {
        self.0.thrown = thrown;
        self
    }

    /// An error keeps its first traceback, which is the deepest.
    pub(crate) fn with_traceback(mut self, traceback: Option<String>) -> Error {
        self.0.traceback = self.0.traceback.take().or(traceback);
        self
    }

    #[cold]
    pub(crate) fn at_position(self, position: usize) -> Error {
        if self.kind() == ErrorKind::Conversion { self.with_thrown(Thrown::Unconverted(position)) } else { self }
    }

    #[cold]
    pub(crate) fn blame_argument(self) -> Error {
        match self.0.thrown {
            Thrown::Unconverted(position) => self.with_thrown(Thrown::BadArgument(position)),
            _ => self,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        self.traceback().filter(|_| f.alternate()).map_or(Ok(()), |traceback| write!(f, "\n{traceback}"))
    }
}

/// Readable, since this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self:#}", self.kind())
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.0.cause.as_deref().map(|cause| cause as _)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        Error::external(error)
    }
}

/// Turns any error into an [`Error::external`].
pub trait ExternalResult<T> {
    /// The same result, with its error as the cause of a Lua one.
    fn into_lua_err(self) -> Result<T>;
}

impl<T, E: Into<Box<dyn StdError + Send + Sync>>> ExternalResult<T> for Result<T, E> {
    fn into_lua_err(self) -> Result<T> {
        self.map_err(Error::external)
    }
}
