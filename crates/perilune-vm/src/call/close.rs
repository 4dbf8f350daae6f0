//! To-be-closed variables.

use super::Continuation;
use crate::stack::Slot;
use crate::{Event, Failure, Held, Result, Status, Thread, Value, Vm};

impl Thread {
    /// Whether a variable at or above `level` waits to be closed.
    #[inline]
    pub fn has_variable_to_close(self, level: Slot) -> bool {
        // SAFETY: the records are read at once, and nothing that borrows them calls this.
        let records = unsafe { &*self.records.as_ptr() };
        records.to_close.last().is_some_and(|&index| index >= self.index_of(level))
    }
}

/// The call of a `__close`.
pub(crate) struct ClosingCall {
    pub function: Value,
    values: [Value; 2],
    count: usize,
}

impl ClosingCall {
    #[inline]
    pub fn arguments(&self) -> &[Value] {
        &self.values[..self.count]
    }
}

impl Vm {
    /// Has the value in `slot`, which lies above any other such, closed when its scope ends.
    pub fn mark_to_close(&mut self, slot: Slot) -> Result<()> {
        if !slot.get().is_truthy() {
            return Ok(());
        }
        if self.metamethod(slot.get(), Event::Close).is_nil() {
            if !self.in_native_frame() {
                self.raise_top_above_registers();
            }
            let frame = self.thread.frames().next();
            let local = frame.and_then(|frame| frame.local((slot - frame.base()) as i64 + 1, self.dialect.messages));
            let name = local.map_or(Held::text("?"), |(name, _)| name);
            return Err(self.runtime_error([b"variable '", &*name, b"' got a non-closable value"].concat()));
        }
        self.thread.records.borrow_mut().to_close.push(self.thread.index_of(slot));
        Ok(())
    }

    /// Whether a variable at or above `level` waits to be closed.
    #[inline]
    pub fn has_variable_to_close(&self, level: Slot) -> bool {
        self.thread.has_variable_to_close(level)
    }

    /// The highest variable that waits to be closed, if it is at or above the index `level`.
    #[inline]
    pub(crate) fn take_variable_to_close(&mut self, level: u32) -> Option<Slot> {
        let index = self.thread.records.borrow_mut().to_close.pop_if(|index| *index >= level)?;
        Some(self.thread.slot_at(index))
    }

    /// The call that closes `variable`, with `error` or nil.
    #[inline]
    pub(crate) fn closing_call(&self, variable: Slot, error: Value) -> ClosingCall {
        let count = 1 + usize::from(self.dialect.closers_always_get_error || !error.is_nil());
        ClosingCall { function: self.metamethod(variable.get(), Event::Close), values: [variable.get(), error], count }
    }

    pub(super) fn close_variable(&mut self, variable: Slot, error: Value) -> Result<()> {
        let call = self.closing_call(variable, error);
        self.call_with(call.function, call.arguments(), Some(0)).map(drop)
    }

    /// Closes the variables from `level` up at the normal end of their scope, for a native. The top stays.
    pub fn close_variables(&mut self, level: Slot) -> Result<()> {
        let level = self.thread.index_of(level);
        while let Some(slot) = self.take_variable_to_close(level) {
            self.close_variable(slot, Value::NIL)?;
        }
        Ok(())
    }

    /// Ends a native that has `count` results and variables to close. Their `__close` methods may yield.
    #[cold]
    pub fn close_variables_and_return(&mut self, count: usize) -> Result<usize> {
        let rest =
            Continuation { function: |vm, _, [count, _]| vm.close_variables_and_return(count), data: [count, 0] };
        while let Some(slot) = self.take_variable_to_close(self.thread.index_of(self.thread.base())) {
            let call = self.closing_call(slot, Value::NIL);
            self.push(call.function)?;
            let arguments = self.push_all(call.arguments().iter().copied())?;
            self.call_yieldable(arguments, Some(0), rest)?;
        }
        Ok(count)
    }

    /// Closes the variables from the index `level` up, giving up the stack above each.
    pub(super) fn close_with_error(&mut self, level: u32, failure: Failure) -> Result<()> {
        while let Some(slot) = self.take_variable_to_close(level) {
            if failure.status != Status::Abort {
                self.thread.set_top(slot + 1);
                self.push_reserved(failure.value);
                let is_outermost = self.thread.records.borrow().protections.len() == 1;
                let outcome = self.close_variable(slot, failure.value);
                if outcome.is_err() && is_outermost {
                    self.note_unfinished_closing(failure);
                }
                outcome?;
            }
        }
        Ok(())
    }
}
