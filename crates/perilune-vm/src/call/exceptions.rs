//! Errors that leave C code as exceptions, for hosts in C++.
//!
//! Destructors and `catch` blocks may use the state. So before the throw the message handler runs and the thread goes
//! back to the C function's own frame, and the exception itself carries the error.

use crate::{Failure, Raised, Status, Table, Value, Vm};
use perilune_os::stack::exceptions;
use std::cell::Cell;

/// How many errors can be on their way at once, each thrown by a destructor that the one before has run.
const MAX_IN_FLIGHT: usize = 8;

/// The frame of a C function, before it calls Lua.
#[derive(Clone, Copy)]
pub struct Landmark {
    pub(super) base: u32,
    pub(super) unyieldable: u32,
}

#[derive(Default)]
struct InFlight {
    values: Cell<Option<Table>>,
    /// The status of each, and whether its message handler has run.
    details: [Cell<Option<(Status, bool)>>; MAX_IN_FLIGHT],
    count: Cell<usize>,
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
        let Some(c_levels) = self.thread.c_levels_of_outcall().filter(|_| is_error && exceptions::are_in_use()) else {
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
        let (failure, is_handled) =
            (Failure { status: self.error.status, value: self.error.value }, self.error.is_handled);
        let in_flight = self.attachment::<InFlight>();
        let index = in_flight.count.replace(in_flight.count.get() + 1) % MAX_IN_FLIGHT;
        let is_error = failure.status != Status::Yield;
        in_flight.details[index].set(is_error.then_some((failure.status, is_handled)));
        if is_error {
            let values = in_flight
                .values
                .get()
                .or_else(|| self.new_table_sized(MAX_IN_FLIGHT, 0).ok().map(|it| self.make_permanent(it)));
            in_flight.values.set(values);
            // A `catch` block finds the error on top.
            let is_kept = values.is_some_and(|values| self.array_set(values, index as i64 + 1, failure.value))
                && (!self.in_native_frame() || self.push(failure.value).is_ok());
            let _ = self.raise_failure(failure);
            self.error.is_handled = is_handled;
            if !is_kept {
                return;
            }
        }
        // SAFETY: the caller's promise.
        unsafe { exceptions::throw(landing, index) }
    }

    /// Raises what an exception that has left C code stands for.
    ///
    /// # Safety
    /// As for [`exceptions::end`].
    #[cold]
    pub(super) unsafe fn raise_exception(&mut self, exception: usize) -> Raised {
        // SAFETY: the caller's promise.
        let index = match unsafe { exceptions::end(exception) } {
            Ok(index) => index,
            Err(foreign) => {
                let raised = self.raise_message(Status::Runtime, b"C++ exception");
                (self.error.is_handled, self.error.foreign) = (true, Some(foreign));
                return raised;
            }
        };
        let in_flight = self.attachment::<InFlight>();
        let (Some((status, is_handled)), Some(values)) = (in_flight.details[index].get(), in_flight.values.get())
        else {
            return self.raise_yield();
        };
        let raised = self.raise_failure(Failure { status, value: values.get_integer(index as i64 + 1) });
        self.array_set(values, index as i64 + 1, Value::NIL);
        self.error.is_handled = is_handled;
        raised
    }
}
