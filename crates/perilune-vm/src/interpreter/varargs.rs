//! The extra arguments of a vararg function: under its frame, or in a table.

use super::execute::Operands;
use crate::call::{Link, LinkKind};
use crate::stack::Slot;
use crate::table::COUNT_FIELD;
use crate::{Result, Tag, Value, Vm};

/// The greatest count that a table of extra arguments may claim.
const MAX_GATHERED: i64 = i32::MAX as i64 / 2;

impl Operands {
    #[inline]
    fn vararg_count(self) -> usize {
        (self.base - 1).link().distance() - usize::from(self.closure.proto.param_count)
    }

    /// What a table of the arguments under the frame would have for `key`.
    #[inline(never)]
    pub(super) fn vararg(self, key: Value) -> Value {
        let count = self.vararg_count();
        match key.as_number().and_then(|number| number.to_integer()) {
            Some(index @ 1..) if index as usize <= count => (self.base - 2 - (count - index as usize)).get(),
            _ if key.as_bytes() == Some(COUNT_FIELD) => (count as i64).into(),
            _ => Value::NIL,
        }
    }
}

impl Vm {
    /// Moves the frame that has just been entered above its extra arguments. The register after its parameters,
    /// which may bear their name, is left nil.
    #[inline]
    pub fn set_varargs_aside(&mut self) -> Result<()> {
        let (thread, proto) = (self.thread, self.current_closure().proto);
        self.reserve(usize::from(proto.max_stack) + 1)?;
        let (base, copy, parameters) = (thread.base(), thread.top(), usize::from(proto.param_count));
        copy.copy_down_from(base - 1, parameters + 1);
        copy.link_frame(Link::new(LinkKind::Vararg, copy - base, 0));
        base.clear_until(base + parameters);
        thread.base.set(copy + 1);
        thread.set_top(copy + 1 + parameters);
        thread.top().set_tag(Tag::Nil);
        Ok(())
    }

    /// Goes back to the original of a vararg function's frame.
    #[inline]
    pub(super) fn leave_varargs(&mut self) {
        let function = self.thread.base() - 1;
        if function.link().kind() == LinkKind::Vararg {
            self.thread.base.set(function - function.link().distance());
        }
    }

    /// Copies the extra arguments to the registers from `target`: `wanted` of them, or all and the top after them.
    pub fn copy_varargs(&mut self, target: u8, wanted: Option<usize>) -> Result<()> {
        let thread = self.thread;
        let available = Operands { closure: self.current_closure(), base: thread.base() }.vararg_count();
        let (target, wanted) = self.make_room_for_list(target, wanted, available)?;
        target.copy_down_from(thread.base() - 1 - available, wanted.min(available));
        target.pad_results(available, wanted);
        Ok(())
    }

    /// [`Vm::copy_varargs`] for a function that has gathered them in `table`, which it may have changed since.
    pub(super) fn unpack_varargs(&mut self, table: Value, target: u8, wanted: Option<usize>) -> Result<()> {
        let key = self.new_string(COUNT_FIELD)?;
        let counted = table.as_table().and_then(|table| Some((table, table.get_short(key).as_integer()?)));
        let Some((table, count @ 0..=MAX_GATHERED)) = counted else {
            return Err(self.runtime_error("vararg table has no proper 'n'"));
        };
        let (target, wanted) = self.make_room_for_list(target, wanted, count as usize)?;
        (0..wanted.min(count as usize)).for_each(|index| (target + index).set(table.get_integer(index as i64 + 1)));
        target.pad_results(count as usize, wanted);
        Ok(())
    }

    /// Where a list starts and how long it is. If all that are `available` are wanted, the top is put after them.
    #[inline]
    fn make_room_for_list(&mut self, target: u8, wanted: Option<usize>, available: usize) -> Result<(Slot, usize)> {
        let thread = self.thread;
        if wanted.is_none() {
            thread.set_top(thread.base() + usize::from(target));
            self.reserve(available)?;
            thread.set_top(thread.top() + available);
        }
        Ok((thread.base() + usize::from(target), wanted.unwrap_or(available)))
    }
}
