//! Errors that leave C code as exceptions, for hosts in C++.
//!
//! Destructors and `catch` blocks may use the state. So the exception itself carries the error, and where a dialect
//! lets C code catch it, the message handler runs first and the thread goes back to the C function's own frame.

use crate::{Failure, Raised, Status, Value, Vm};
use perilune_os::stack::exceptions::{self, Foreign};
use std::rc::Rc;

/// The frame of a C function, before it calls Lua.
#[derive(Clone, Copy)]
pub struct Landmark {
    pub(super) base: u32,
    pub(super) unyieldable: u32,
}

/// What one of our exceptions carries.
pub(crate) struct InFlight {
    pub failure: Failure,
    /// Whether its message handler has run.
    is_handled: bool,
}

impl Vm {
    #[inline(always)]
    pub fn landmark(&self) -> Landmark {
        Landmark { base: self.thread.index_of(self.thread.base()), unyieldable: self.thread.unyieldable.get() }
    }

    /// Prepares the throw of an error that came out of a call which began at `landmark`.
    #[cold]
    pub fn return_to(&mut self, landmark: Landmark, raised: Raised) -> Raised {
        let is_error = !matches!(self.error.status, Status::Yield | Status::Abort);
        let may_be_caught =
            exceptions::are_in_use() && self.dialect.exceptions_can_be_caught || self.error.foreign.is_some();
        let Some(c_levels) = self.thread.c_levels_of_outcall().filter(|_| is_error && may_be_caught) else {
            return raised;
        };
        let foreign = self.error.foreign.take();
        let failure = self.catch_at(landmark, c_levels, raised);
        let raised = self.raise_failure(failure);
        (self.error.is_handled, self.error.foreign) = (true, foreign);
        raised
    }

    /// Leaves the C code that `landing` is for. Returns if that cannot be done by an exception.
    ///
    /// # Safety
    /// As for [`exceptions::throw`].
    #[cold]
    pub(super) unsafe fn throw(&mut self, landing: usize) {
        if let Some(foreign) = self.error.foreign.take() {
            // SAFETY: the caller's promise. The innermost call to C catches it.
            return unsafe { foreign.throw() };
        }
        let failure = Failure { status: self.error.status, value: self.error.value };
        let is_handled = self.error.is_handled;
        let cargo = Rc::new(InFlight { failure, is_handled });
        self.error.in_flight.retain(|error| error.strong_count() > 0);
        self.error.in_flight.push(Rc::downgrade(&cargo));
        // A `catch` block finds the error on top.
        if failure.status != Status::Yield && self.in_native_frame() {
            let _ = self.push(failure.value);
        }
        self.error.value = Value::NIL;
        // SAFETY: the caller's promise.
        unsafe { exceptions::throw(Some(landing), cargo) };
        let _ = self.raise_again(&InFlight { failure, is_handled });
    }

    /// The exception that the pending error stands for.
    pub fn take_foreign_exception(&mut self) -> Option<Foreign> {
        self.error.foreign.take()
    }

    /// Raises what an exception that has left C code stands for.
    ///
    /// # Safety
    /// As for [`exceptions::end`].
    #[cold]
    pub(super) unsafe fn raise_exception(&mut self, exception: usize) -> Raised {
        // SAFETY: the caller's promise.
        let foreign = match unsafe { exceptions::end(exception) }.map(Rc::downcast::<InFlight>) {
            Ok(Ok(error)) => return self.raise_again(&error),
            other => other.err(),
        };
        let raised = self.raise_message(Status::Runtime, b"C++ exception");
        (self.error.is_handled, self.error.foreign) = (true, foreign);
        raised
    }

    fn raise_again(&mut self, error: &InFlight) -> Raised {
        if error.failure.status == Status::Yield {
            return self.raise_yield();
        }
        let raised = self.raise_failure(error.failure);
        self.error.is_handled = error.is_handled;
        raised
    }
}
