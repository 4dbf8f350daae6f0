//! Errors in flight.
//!
//! An error travels as `Err(Raised)` while its value waits in the state. The Lua frames stay as they were until
//! something catches it, so the message handler, which runs there, sees the stack of the throw.

use crate::call::ClosedThread;
use crate::call::exceptions::InFlight;
use crate::interrupt::Reason;
use crate::object::Gc;
use crate::{Value, Vm};
use perilune_os::stack::exceptions::Foreign;
use std::rc::Weak;

/// Proof that an error or a yield is pending in the state. It must be passed up, or caught by [`Vm::protect`].
#[derive(Debug)]
#[must_use]
pub struct Raised(());

pub type Result<T, E = Raised> = std::result::Result<T, E>;

/// Why code stopped short, numbered as in the C API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Yield = 1,
    Runtime,
    Syntax,
    Memory,
    /// An error while handling an error.
    Handler,
    /// The host stopped the script. No Lua code can catch this.
    Abort,
}

/// A caught error. The value is not rooted.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub status: Status,
    pub value: Value,
}

pub(crate) struct PendingError {
    pub status: Status,
    pub value: Value,
    /// The value of an abort that the host has not yet ended.
    pub abort: Option<Value>,
    /// Set if that abort is only for one thread.
    pub closed_thread: Option<ClosedThread>,
    /// Whether the error comes straight from a refusal of memory, which a collection might mend.
    pub is_refusal: bool,
    /// Whether a message handler has already seen it.
    pub is_handled: bool,
    /// The C++ exception that the error stands for, which goes on if the error reaches C code again.
    pub foreign: Option<Foreign>,
    /// The errors that exceptions carry. One is gone once nothing else holds it.
    pub in_flight: Vec<Weak<InFlight>>,
    /// An error from where nothing may fail, which waits for the next place that may.
    pub deferred: Option<Failure>,
}

impl Default for PendingError {
    fn default() -> PendingError {
        PendingError {
            status: Status::Runtime,
            value: Value::NIL,
            abort: None,
            closed_thread: None,
            is_refusal: false,
            is_handled: false,
            foreign: None,
            in_flight: Vec::new(),
            deferred: None,
        }
    }
}

impl Vm {
    /// `error(value, 0)`.
    pub fn raise(&mut self, value: impl Into<Value>) -> Raised {
        let value = value.into();
        let is_memory = value.as_string() == Some(self.roots.memory_message);
        self.raise_failure(Failure { status: if is_memory { Status::Memory } else { Status::Runtime }, value })
    }

    /// Raises an error with a given status, as when passing on one that was caught.
    #[inline]
    pub fn raise_failure(&mut self, failure: Failure) -> Raised {
        (self.error.is_refusal, self.error.is_handled) = (false, false);
        (self.error.status, self.error.value) = match self.error.abort {
            Some(value) => (Status::Abort, value),
            None => (failure.status, failure.value),
        };
        Raised(())
    }

    #[inline]
    pub(crate) fn raise_yield(&mut self) -> Raised {
        match self.error.abort {
            Some(value) => self.raise(value),
            None => {
                self.error.status = Status::Yield;
                Raised(())
            }
        }
    }

    /// Raises a message as it is, with no position.
    #[cold]
    pub fn raise_message(&mut self, status: Status, message: &[u8]) -> Raised {
        match self.new_string(message) {
            Ok(string) => self.raise_failure(Failure { status, value: string.into() }),
            Err(raised) => raised,
        }
    }

    #[cold]
    pub fn memory_error(&mut self) -> Raised {
        let message = Some(self.roots.memory_message).filter(|&message| message != Gc::UNSET);
        let raised = self.raise_failure(Failure { status: Status::Memory, value: message.into() });
        self.error.is_refusal = true;
        raised
    }

    #[cold]
    pub(crate) fn error_in_handler(&mut self) -> Raised {
        self.raise_message(Status::Handler, b"error in error handling")
    }

    /// An error of the language itself: it has the position of the current function, if that is a Lua one.
    #[cold]
    pub fn runtime_error(&mut self, message: impl AsRef<[u8]>) -> Raised {
        self.runtime_error_of_parts(&[message.as_ref()])
    }

    /// [`Vm::runtime_error`], for a message that quotes what may be a long string.
    #[cold]
    pub fn runtime_error_of_parts(&mut self, parts: &[&[u8]]) -> Raised {
        let mut text = Vec::new();
        if let Some(frame) = self.thread.frames().next()
            && let Some(closure) = frame.function().as_closure()
        {
            let line = || format!(":{}: ", frame.line().map_or(-1, i64::from)).into_bytes();
            text = match closure.proto.bytecode.source.as_deref() {
                Some(source) => [self.chunk_id(source), line()].concat(),
                None if self.dialect.stripped_code_has_line_number => [b"?".to_vec(), line()].concat(),
                None => b"?:?: ".to_vec(),
            };
        }
        self.raise_joined(&[&[&text[..]], parts].concat())
    }

    /// Raises the message that `parts` make together. They may be long, so they are copied only into the heap.
    #[cold]
    fn raise_joined(&mut self, parts: &[&[u8]]) -> Raised {
        match self.new_joined_string(parts) {
            Ok(string) => self.raise_failure(Failure { status: Status::Runtime, value: string.into() }),
            Err(raised) => raised,
        }
    }

    /// An error of a native function, as `luaL_error` makes it: it has the position of the caller.
    #[cold]
    pub fn error(&mut self, message: impl AsRef<[u8]>) -> Raised {
        self.error_of_parts(&[message.as_ref()])
    }

    /// [`Vm::error`], for a message that quotes what may be a long string.
    #[cold]
    pub fn error_of_parts(&mut self, parts: &[&[u8]]) -> Raised {
        self.raise_joined(&[&[&self.position(1)[..]], parts].concat())
    }

    /// "source:line: " for the function `level` calls up, or nothing if it has no lines.
    pub fn position(&self, level: usize) -> Vec<u8> {
        let Some(frame) = self.levels(self.thread).nth(level) else { return Vec::new() };
        let line = frame.line().filter(|&line| line > 0 || self.dialect.stripped_code_is_on_line_zero);
        let (Some(closure), Some(line)) = (frame.function().as_closure(), line) else {
            return Vec::new();
        };
        [self.chunk_id(closure.proto.bytecode.source.as_deref().unwrap_or(b"=?")), format!(":{line}: ").into_bytes()]
            .concat()
    }

    /// The status of what is being raised.
    #[inline]
    pub fn pending_status(&self, _: &Raised) -> Status {
        self.error.status
    }

    /// The proof for an error that is still pending, after its first proof was lost crossing foreign code.
    #[inline]
    pub fn pending_error(&self) -> Raised {
        Raised(())
    }

    /// Takes the pending error without touching the frames: for a failed operation that pushed none.
    pub fn take_error(&mut self, _: Raised) -> Failure {
        self.error.foreign = None;
        Failure { status: self.error.status, value: std::mem::replace(&mut self.error.value, Value::NIL) }
    }

    /// An error as it reaches the code that catches it.
    #[inline]
    pub fn as_delivered(&mut self, failure: Failure) -> Failure {
        if !(failure.value.is_nil() && failure.status == Status::Runtime && self.dialect.errors_are_never_nil) {
            return failure;
        }
        let raised = self.raise_message(Status::Runtime, b"<no error object>");
        self.take_error(raised)
    }

    /// Has the error raised by [`Vm::raise_deferred_error`], or else at the next safepoint outside a finalizer.
    pub fn defer_error(&mut self, failure: Failure) {
        self.error.deferred = Some(failure);
        self.interrupts.raise(Reason::Hook);
    }

    #[inline]
    pub fn raise_deferred_error(&mut self) -> Result<()> {
        self.error.deferred.take().map_or(Ok(()), |failure| Err(self.raise_failure(failure)))
    }

    /// Stops all Lua code, with no handler or `__close` run, until the host calls [`Vm::end_abort`].
    pub fn abort(&mut self, value: Value) -> Raised {
        (self.error.abort, self.error.closed_thread) = (Some(value), None);
        self.resume_abort()
    }

    /// Raises the abort that is in force again.
    pub fn resume_abort(&mut self) -> Raised {
        self.interrupts.raise(Reason::Host);
        self.raise(Value::NIL)
    }

    pub fn is_aborting(&self) -> bool {
        self.error.abort.is_some()
    }

    pub fn end_abort(&mut self) {
        (self.error.abort, self.error.closed_thread) = (None, None);
    }
}
