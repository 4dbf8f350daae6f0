//! The ends of Lua frames and of the instructions that called them.

use super::execute::Fork;
use super::op::Kind;
use crate::call::{LinkKind, Step};
use crate::debug::Spender;
use crate::stack::Slot;
use crate::{Result, Value, Vm};
use perilune_bytecode::instruction::{Instruction, Operation};

impl Slot {
    /// Pads `count` results with nils up to `wanted`.
    #[inline(always)]
    pub(super) fn pad_results(self, count: usize, wanted: usize) {
        (self + count).clear_until(self + wanted);
    }
}

impl Vm {
    /// [`Vm::finish_instruction`] for an interpreted `Call`, the commonest by far.
    #[inline(always)]
    pub(crate) fn finish_call(&mut self, results: Slot, count: usize) -> Result<Step> {
        let call = self.current_closure().proto.ops.get().wrapping_add(self.thread.pc.get() as usize);
        // SAFETY: an interpreted frame's function has its operations, and the frame is at one of them.
        results.pad_results(count, usize::from(unsafe { &*call }.c.get()).saturating_sub(1));
        self.advance(1)
    }

    /// Completes the current instruction with the results of the frame that it had pushed. The top is after them.
    #[inline(always)]
    pub(crate) fn finish_instruction(&mut self, results: Slot, count: usize) -> Result<Step> {
        let Some(wanted) = self.results_wanted() else { return self.finish_any_instruction(results, count) };
        results.pad_results(count, wanted);
        self.advance(1)
    }

    /// How many results the current instruction pads to, if it is a plain call or a loop's, which is all they do.
    #[inline(always)]
    fn results_wanted(&self) -> Option<usize> {
        let proto = self.current_closure().proto;
        let op = proto.code()?.ops.get(self.thread.pc.get() as usize)?;
        let is_call = op.real == Kind::Call;
        (is_call || op.calls_iterator()).then(|| usize::from(op.c.get().saturating_sub(is_call.into())))
    }

    fn finish_any_instruction(&mut self, results: Slot, count: usize) -> Result<Step> {
        let (proto, pc) = (self.current_closure().proto, self.thread.pc.get() as usize);
        proto.bytecode.decode(
            pc,
            #[inline(always)]
            |instruction| self.take_results(instruction, results, count),
        )
    }

    #[inline(always)]
    fn take_results(
        &mut self,
        Instruction { operation, next }: Instruction,
        results: Slot,
        count: usize,
    ) -> Result<Step> {
        use Operation::*;
        let base = self.thread.base();
        let slot = |register: u8| base + usize::from(register);
        let first = if count == 0 { Value::NIL } else { results.get() };
        match operation {
            Call { results: wanted, .. } => results.pad_results(count, wanted.fixed().unwrap_or(0)),
            CallIterator { count: wanted, .. } => results.pad_results(count, wanted.into()),
            TailCall { .. } => return self.return_values(results, count),
            Get { target, .. }
            | GetMethod { target, .. }
            | Fallback { target, .. }
            | Unary { target, .. }
            | Length { target, .. } => slot(target).set(first),
            Concat { first: target, .. } => {
                (results - 2).set(first);
                return self.continue_concat(slot(target), results - slot(target) - 1, next);
            }
            Close { .. } | Return { .. } => {
                self.thread.set_top(results);
                // After a yield in `__close`, hooks see the instruction begin again.
                let hook = &self.thread.hook;
                let begins_again = hook.is_set() && self.thread.index_of(results) < hook.yielded_across.get();
                return if begins_again { Ok(Step::Run) } else { self.execute() };
            }
            Test { jumps_if, target, .. } => {
                let condition = first.is_truthy() == (results == self.registers_end());
                return self.branch(Fork { jumps_if, target, next }, condition);
            }
            _ => {}
        }
        self.go_to(next)
    }

    /// Ends the current Lua frame, whose upvalues are closed, with `count` results from `first`.
    pub(super) fn return_values(&mut self, mut first: Slot, count: usize) -> Result<Step> {
        self.offer_sample(Spender::CurrentFrame);
        let thread = self.thread;
        if thread.hook.is_set() {
            let offset = first - thread.base();
            thread.set_top(first + count);
            self.hook_return(offset, count)?;
            first = thread.base() + offset;
        }
        self.leave_varargs();
        (thread.base() - 1).copy_down_from(first, count);
        Ok(Step::Returned(count))
    }

    /// Calls the function in `function`, with the arguments up to the top, in place of the current one. A native is
    /// called above the frame, whose instruction then returns its results.
    pub fn tail_call(&mut self, function: Slot, closes: bool) -> Result<Step> {
        self.offer_sample(Spender::CurrentFrame);
        let thread = self.thread;
        if closes {
            self.close_upvalues(thread.base());
        }
        let (function, added) =
            if function.get().is_function() { (function, 0) } else { self.insert_call_metamethods(function)? };
        if function.get().as_native().is_some() {
            self.link_callee(function, LinkKind::Compiled, added);
            return Ok(Step::Enter);
        }
        self.leave_varargs();
        let (own, count) = (thread.base() - 1, thread.top() - function);
        own.copy_down_from(function, count);
        own.link_frame(own.link().as_tail_call());
        thread.set_top(own + count);
        thread.pc.set(0);
        Ok(Step::Enter)
    }
}
