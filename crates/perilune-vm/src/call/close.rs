//! To-be-closed variables.

use crate::stack::Slot;
use crate::{Event, Failure, Result, Status, Value, Vm};

impl Vm {
    /// Has the value in `slot`, which lies above any other such, closed when its scope ends.
    pub fn mark_to_close(&mut self, slot: Slot) -> Result<()> {
        if !slot.get().is_truthy() {
            return Ok(());
        }
        if self.metamethod(slot.get(), Event::Close).is_nil() {
            let frame = self.thread.frames().next();
            let local = frame.and_then(|frame| frame.local((slot - frame.base()) as i64 + 1));
            let name = local.map_or(&b"?"[..], |(name, _)| name);
            return Err(self.runtime_error([b"variable '", name, b"' got a non-closable value"].concat()));
        }
        self.thread.records.borrow_mut().to_close.push(self.thread.index_of(slot));
        Ok(())
    }

    /// Whether a variable at or above `level` waits to be closed.
    #[inline]
    pub fn has_variable_to_close(&self, level: Slot) -> bool {
        self.thread.records.borrow().to_close.last().is_some_and(|&index| index >= self.thread.index_of(level))
    }

    /// The highest variable that waits to be closed, if it is at or above the index `level`.
    #[inline]
    pub(crate) fn take_variable_to_close(&mut self, level: u32) -> Option<Slot> {
        let index = self.thread.records.borrow_mut().to_close.pop_if(|index| *index >= level)?;
        Some(self.thread.slot_at(index))
    }

    /// Closes the variables from `level` up at the normal end of their scope, for a native. The top stays.
    pub fn close_variables(&mut self, level: Slot) -> Result<()> {
        let level = self.thread.index_of(level);
        while let Some(slot) = self.take_variable_to_close(level) {
            self.call_with(self.metamethod(slot.get(), Event::Close), &[slot.get(), Value::NIL], Some(0))?;
        }
        Ok(())
    }

    /// Closes the variables from the index `level` up, giving up the stack above each.
    pub(super) fn close_with_error(&mut self, level: u32, failure: Failure) -> Result<()> {
        while let Some(slot) = self.take_variable_to_close(level) {
            if failure.status != Status::Abort {
                self.thread.set_top(slot + 1);
                self.push_reserved(failure.value);
                self.call_with(self.metamethod(slot.get(), Event::Close), &[slot.get(), failure.value], Some(0))?;
            }
        }
        Ok(())
    }
}
