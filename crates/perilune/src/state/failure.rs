//! Errors, as they cross between Lua and Rust.

use super::Context;
use super::cell::RustCell;
use crate::{Error, ErrorKind, MetaMethod, Result, UserData, UserDataMethods, Value};
use perilune_stdlib::chunk::is_incomplete;
use perilune_vm::heap::Charge;
use perilune_vm::{self as vm, Event, Failure, Raised, Status, Vm};
use std::error::Error as _;
use std::fmt::{self, Write};

/// A longer message is cut, since a script chooses its length and the copy is outside the memory limit.
const MAX_MESSAGE: usize = 64 * 1024;

/// An error of Rust's, as Lua code sees it.
struct RustError {
    error: Error,
    /// A script chooses how large the error is, and how many it keeps.
    _charge: Charge,
}

// SAFETY: this lives only in a cell of the state that its charge belongs to, so it is used and dropped under that lock.
unsafe impl Send for RustError {}

/// A callback's error that Lua code sees as a string. If that string comes back to the host, so does the error.
pub struct Note {
    message: String,
    error: Error,
    /// Whether it comes back as it is, and not as the cause of another.
    is_bare: bool,
}

/// The error that a userdata stands for, if it is one of those.
pub fn error_in(value: vm::Value) -> Option<Box<Error>> {
    RustCell::of(value).filter(|cell| cell.holds::<RustError>())?.with(|it: &RustError| Box::new(it.error.clone())).ok()
}

/// Counts what is written, up to a limit.
struct Measure {
    length: usize,
    limit: usize,
}

impl fmt::Write for Measure {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.length += text.len();
        if self.length > self.limit { Err(fmt::Error) } else { Ok(()) }
    }
}

impl RustError {
    fn new(context: Context, error: Error) -> Result<RustError> {
        let message = error.message().len();
        // A cause does not tell its size. Its message is a guess, and under a limit its `Debug` form is a better one.
        let mut cause = Measure { length: 0, limit: context.with_vm(|vm| vm.memory_limit()) };
        if let Some(source) = error.source().filter(|_| cause.limit != usize::MAX) {
            let _ = write!(cause, "{source:?}");
        }
        let cause = error.source().map_or(0, |source| size_of_val(source) + cause.length.max(message));
        let (size, charge) = (error.own_size() + cause, context.with_vm(|vm| vm.new_object_charge()));
        context.allocate(|vm| vm.charge(&charge, size))?;
        Ok(RustError { error, _charge: charge })
    }
}

impl UserData for RustError {
    const NAME: Option<&'static str> = Some("error");

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::ToString, |_, this, ()| Ok(this.error.to_string()));
        methods.add_meta_function(MetaMethod::Concat, |lua, operands: (Value, Value)| {
            lua.enter(|context| {
                for operand in [operands.0, operands.1] {
                    let raw = context.keep(operand)?;
                    let text = context.protect(0, |vm| vm.display(raw))?;
                    context.with_vm(|vm| vm.replace(vm.height(), text));
                }
                context.protect(2, |vm| vm.concatenate(2))?;
                Ok(context.adopt(context.with_vm(|vm| vm.pop())))
            })
        });
    }
}

/// The traceback of a thread that has stopped at an error.
pub(crate) fn traceback_of(vm: &mut Vm, thread: vm::Thread) -> Option<String> {
    thread.has_frames().then(|| message_from(&vm.traceback(thread, 0)))
}

#[cold]
pub(super) fn note_traceback(vm: &mut Vm, raised: Raised, traceback: &mut Option<String>) -> Raised {
    let failure = vm.take_error(raised);
    if failure.status != Status::Syntax {
        *traceback = traceback_of(vm, vm.thread());
    }
    vm.raise_failure(failure)
}

fn message_from(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_MESSAGE)]).into_owned()
}

impl Context<'_> {
    /// The error of an operation that pushed no frame.
    #[cold]
    pub(crate) fn error_of(self, raised: Raised) -> Error {
        let failure = self.with_vm(|vm| vm.take_error(raised));
        self.error_from(failure, None)
    }

    /// The error with which a coroutine has just failed.
    #[cold]
    pub(crate) fn error_of_thread(self, thread: vm::Thread, failure: Failure) -> Error {
        let traceback = self.with_vm(|vm| traceback_of(vm, thread));
        self.error_from(failure, traceback)
    }

    #[cold]
    pub(crate) fn error_from(self, failure: Failure, traceback: Option<String>) -> Error {
        let value = failure.value;
        if failure.status == Status::Abort {
            return self.stop_error().with_traceback(traceback);
        } else if let Some(error) = error_in(value) {
            let message = error.to_string();
            return error.out_of_callback(message, traceback);
        }
        let Some(text) = value.as_string() else {
            let thrown = self.adopt(value);
            let error = self.describe(value).map(|message| Error::Thrown { value: thrown, message });
            return error.unwrap_or_else(|| self.stop_error()).with_traceback(traceback);
        };
        let message = message_from(text.bytes());
        let note = self.state().note.borrow_mut().take_if(|note| note.message == message);
        match (failure.status, note) {
            (Status::Syntax, _) => Error::SyntaxError { message, incomplete_input: is_incomplete(text.bytes()) },
            (Status::Memory, _) => Error::MemoryError(message).with_traceback(traceback),
            _ if message.as_bytes() != text.bytes() => {
                Error::Thrown { value: self.adopt(value), message }.with_traceback(traceback)
            }
            (_, Some(note)) if note.is_bare => note.error,
            (_, Some(note)) => note.error.out_of_callback(message, traceback),
            (_, None) => Error::RuntimeError(message).with_traceback(traceback),
        }
    }

    /// What `lua` prints for an error that is not a string. Nothing if a limit stopped its `__tostring`.
    fn describe(self, value: vm::Value) -> Option<String> {
        let type_name = value.lua_type().name();
        self.with_vm(|vm| {
            let has_text = value.is_text() || !vm.metamethod(value, Event::ToString).is_nil();
            let text = has_text.then(|| vm.protect(|vm| vm.push(value).and_then(|()| vm.display(value))));
            match text {
                _ if vm.is_aborting() => None,
                Some(Ok(text)) => Some(message_from(text.bytes())),
                _ => Some(format!("(error object is a {type_name} value)")),
            }
        })
    }

    /// Pushes an error as a value, which is a userdata.
    pub(crate) fn push_error_value(self, error: Error) -> Result<()> {
        self.push(self.new_object(RustError::new(self, error)?)?)
    }

    /// Why the value at `position` did not convert, in the words of Lua's own libraries.
    pub(crate) fn complaint(self, error: &Error, position: usize) -> String {
        let value = self.at(position).0;
        error.complaint(|from| match from == value.lua_type().name() {
            true => message_from(&self.with_vm(|vm| vm.argument_type_name(value))),
            false => from.into(),
        })
    }

    /// Whether a message about the running native could give its name.
    fn has_named_callee(self) -> bool {
        self.with_vm(|vm| {
            let frame = vm.thread().frames().next();
            frame.is_some_and(|it| vm.name_of_call(it).is_some() || vm.global_name(it.function()).is_some())
        })
    }

    /// Pushes the value that stands for a callback's error in Lua.
    #[cold]
    pub(super) fn push_error(self, error: Error) -> Result<()> {
        if error.value().is_some_and(|value| self.keep(value).is_ok()) {
            return Ok(());
        }
        let (message, is_hook) = (error.to_string(), !self.with_vm(|vm| vm.in_native_frame()));
        let raised = match (error.kind(), &error) {
            (_, Error::BadArgument { pos, cause, .. }) if self.has_named_callee() => {
                let complaint = self.complaint(cause, *pos);
                self.with_vm(|vm| vm.argument_error(*pos, complaint))
            }
            // What has been through Lua once has its position already.
            (ErrorKind::Runtime, _) if error.traceback().is_some() => {
                self.with_vm(|vm| vm.raise_message(Status::Runtime, message.as_bytes()))
            }
            (ErrorKind::Runtime, _) if is_hook => self.with_vm(|vm| vm.runtime_error(&message)),
            (ErrorKind::Runtime, _) => self.with_vm(|vm| vm.error(&message)),
            (ErrorKind::Memory, _) => self.with_vm(|vm| vm.memory_error()),
            _ => return self.push_error_value(error),
        };
        let failure = self.with_vm(|vm| vm.take_error(raised));
        self.push(failure.value)?;
        if let Some(text) = failure.value.as_string().filter(|_| failure.status == Status::Runtime) {
            let note = Note { message: message_from(text.bytes()), error, is_bare: is_hook };
            drop(self.state().note.replace(Some(Box::new(note))));
        }
        Ok(())
    }
}
