//! Errors that wrap another.

use super::{Error, Result};
use std::error::Error as StdError;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

type AnyError = dyn StdError + Send + Sync;

/// A script can send one error through callbacks without end, and dropping a long chain would overflow the stack.
const MAX_LAYERS: usize = 8;

/// The host's error inside an [`Error::ExternalError`], to which it dereferences.
#[derive(Clone)]
pub struct Cause(Arc<(Box<AnyError>, String)>);

impl Cause {
    pub(super) fn message(&self) -> &str {
        &self.0.1
    }
}

impl Deref for Cause {
    type Target = AnyError;

    fn deref(&self) -> &AnyError {
        &*self.0.0
    }
}

impl AsRef<AnyError> for Cause {
    fn as_ref(&self) -> &AnyError {
        &**self
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl fmt::Debug for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}

impl Error {
    /// An error with a Rust cause.
    ///
    /// Lua code sees a userdata that `tostring` and `..` turn into the cause's message. If nothing catches it, or it
    /// is raised again, the host gets the cause back from [`Error::downcast_ref`] and `source`.
    pub fn external(cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Error {
        match cause.into().downcast::<Error>() {
            Ok(error) => *error,
            Err(cause) => {
                let message = cause.to_string();
                Error::ExternalError(Cause(Arc::new((cause, message))))
            }
        }
    }

    /// Puts "`context`: " before the message. The kind, the traceback and the cause stay.
    #[must_use]
    pub fn context(self, context: impl fmt::Display) -> Error {
        let message = format!("{context}: {self}");
        match self {
            Error::WithContext { context: inner, cause, .. } => {
                Error::WithContext { context: format!("{context}: {inner}"), cause, message }
            }
            cause => Error::WithContext { context: context.to_string(), cause: Arc::new(cause), message },
        }
    }

    /// The error that this one wraps.
    pub fn parent(&self) -> Option<&Error> {
        match self {
            Error::CallbackError { cause, .. } | Error::WithContext { cause, .. } => Some(cause),
            _ => None,
        }
    }

    /// This error, those that it wraps, and then the host's cause with its own sources.
    pub fn chain(&self) -> impl Iterator<Item = &(dyn StdError + 'static)> {
        let own = self.layers().filter(|layer| !matches!(layer, Error::ExternalError(_))).map(|layer| layer as _);
        own.chain(std::iter::successors(self.source(), |&cause| cause.source()))
    }

    pub(super) fn layers(&self) -> impl Iterator<Item = &Error> {
        std::iter::successors(Some(self), |error| error.parent())
    }

    pub(crate) fn innermost(&self) -> &Error {
        self.layers().last().unwrap_or(self)
    }

    /// A callback's error as it comes out of the Lua code, which saw `message`.
    pub(crate) fn out_of_callback(self, message: String, traceback: Option<String>) -> Error {
        if self.layers().count() >= MAX_LAYERS {
            return self;
        }
        Error::CallbackError { traceback: traceback.unwrap_or_default(), cause: Arc::new(self), message }
    }

    /// This error, as the reason why an argument does not convert.
    #[cold]
    pub(crate) fn for_argument(self, pos: usize) -> Error {
        Error::BadArgument { to: None, pos, name: None, cause: Arc::new(self) }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        Error::external(error)
    }
}

/// Turns any error, or a message, into an [`Error::external`].
pub trait ExternalError {
    /// A Lua error with this as its cause.
    fn into_lua_err(self) -> Error;
}

impl<E: Into<Box<AnyError>>> ExternalError for E {
    fn into_lua_err(self) -> Error {
        Error::external(self)
    }
}

/// Turns the error of any result into an [`Error::external`].
pub trait ExternalResult<T> {
    /// The same result, with its error as the cause of a Lua one.
    fn into_lua_err(self) -> Result<T>;
}

impl<T, E: Into<Box<AnyError>>> ExternalResult<T> for Result<T, E> {
    fn into_lua_err(self) -> Result<T> {
        self.map_err(Error::external)
    }
}

/// Gives the error of a result its context. That replaces one which it has just been given; [`Error::context`] adds.
pub trait ErrorContext: Sized {
    /// Puts "`context`: " before the message.
    fn context<C: fmt::Display>(self, context: C) -> Self {
        self.with_context(|_| context)
    }

    /// The same, with a context that is made only for an error.
    fn with_context<C: fmt::Display>(self, context: impl FnOnce(&Error) -> C) -> Self;
}

impl<T> ErrorContext for Result<T> {
    fn with_context<C: fmt::Display>(self, context: impl FnOnce(&Error) -> C) -> Self {
        self.map_err(|error| match (context(&error), error) {
            (context, Error::WithContext { cause, .. }) => Arc::unwrap_or_clone(cause).context(context),
            (context, error) => error.context(context),
        })
    }
}
