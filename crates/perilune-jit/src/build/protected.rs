//! `pcall` and `xpcall` of a Lua function, which is then called or inlined like any other.
//!
//! The protecting frame is on the stack and on record just as if the interpreter had made it. An error drops the
//! compiled frames, and a driver catches it. That is slower than a catch in the runtime, which a call that has been seen
//! to catch one therefore keeps.

use super::calls::{Call, CallKind, Results};
use super::{Builder, Count, Flow};
use crate::ir::{Node, Pair, Reason};
use crate::runtime::effects;
use perilune_vm::call::LinkKind;
use perilune_vm::interpreter::feedback::{Callee, Feedback, Tags, event};
use perilune_vm::{Tag, Value};

/// Whether a protected call has always been of a Lua function, which has returned.
pub fn has_always_returned(feedback: &Feedback) -> bool {
    feedback.right.get() == Tag::Closure.into() && !feedback.saw(event::CAUGHT)
}

impl Builder<'_> {
    /// Tells whether it has made the call, which ends the current path.
    pub(super) fn call_protected(&mut self, has_handler: bool, call: Call, results: &mut Results) -> bool {
        let fixed = self.state.open.map_or(usize::MAX, |(first, _)| first.saturating_sub(call.slot + 1));
        let present = if let Count::Known(count) = call.arguments { count } else { fixed };
        let is_fit = has_always_returned(&self.frame.feedback()) && present > usize::from(has_handler);
        let is_made = is_fit
            && call.kind != CallKind::Counted
            && !self.frame.is_cautious
            && !self.frame.has_failed(Reason::Depth);
        if is_made
            && self.check_protected(has_handler, call).is_ok()
            && !self.call_unprotected(has_handler, call, results)
            && let Ok(inner) = self.begin_protection(has_handler, call)
        {
            let mut returns = Results::new();
            self.call_closure_in(inner, &mut returns);
            for (edge, count) in returns {
                self.resume(edge);
                let count = self.end_protection(call.slot, inner.slot, count);
                self.deliver(call, count, results);
            }
        }
        is_made
    }

    /// A pure callee needs no protection, since an exit comes before any error. Tells whether it has made the call.
    fn call_unprotected(&mut self, has_handler: bool, call: Call, results: &mut Results) -> bool {
        let (Count::Known(count), Some(wanted)) = (call.arguments, call.wanted) else { return false };
        let positions = (1..=count).filter(|&position| position != 2 || !has_handler);
        let values: Vec<Pair> = positions.map(|position| self.read(call.slot + position)).collect();
        let callee = self.known_callee(values[0]).filter(|_| !self.frame.has_failed(Reason::Intrinsic));
        let Some(Callee::Lua(proto)) = callee else { return false };
        let Some(values) = self.call_purely(proto, &values, wanted.saturating_sub(1), call) else { return false };
        let (count, success) = (values.len() + 1, self.constant(Value::TRUE));
        (call.slot..).zip([success].into_iter().chain(values)).for_each(|(slot, value)| self.write(slot, value));
        self.deliver(call, Count::Known(count), results);
        true
    }

    fn check_protected(&mut self, has_handler: bool, call: Call) -> Flow {
        let function = self.read(call.slot + 1);
        self.expect(function, Tag::Closure)?;
        self.count_spared_call(self.frame.site().protected.only().map(Callee::Lua).as_slice(), call);
        if let Some(proto) = self.frame.site().protected.only().filter(|_| !self.frame.has_failed(Reason::Callee))
            && self.known_callee(function).is_none()
        {
            self.check_callee(call.slot + 1, Callee::Lua(proto), None)?;
        }
        if has_handler {
            let handler = self.read(call.slot + 2);
            self.expect(handler, Tags::of(Tag::Closure) | Tag::Native)?;
        }
        Ok(())
    }

    /// Gives the call that is to be made from the protecting frame.
    fn begin_protection(&mut self, has_handler: bool, call: Call) -> Flow<Call> {
        (0..=call.slot).for_each(|slot| self.flush(slot));
        let link = self.link_for(call, LinkKind::Compiled).with_tag(Tag::Native);
        let args = [Node::VM, self.slot_address(call.slot), self.ir.int(link as i64), self.ir.int(has_handler)];
        self.attempt(effects::PROTECT, &args, Reason::Depth)?;
        if call.kind == CallKind::Tail {
            self.end_scope(self.frame.base, 0..self.state.registers.len());
        }
        if has_handler {
            let [function, handler] = [1, 2].map(|position| self.read(call.slot + position));
            self.write(call.slot + 1, handler);
            self.write(call.slot + 2, function);
            self.flush(call.slot + 1);
        }
        let skipped = 1 + usize::from(has_handler);
        Ok(Call {
            is_through_object: false,
            slot: call.slot + skipped,
            arguments: self.count_plus(call.arguments, -(skipped as isize)),
            wanted: call.wanted.map(|wanted| wanted.saturating_sub(1)),
            pc: 0,
            kind: CallKind::Protected { has_handler },
        })
    }

    /// Puts `true` in `slot`, and after it the results that start at `first`.
    fn end_protection(&mut self, slot: usize, first: usize, count: Count) -> Count {
        self.call(effects::UNPROTECT, &[Node::VM]);
        if first > slot + 1 {
            self.shift_values(first, count, slot + 1);
        }
        let success = self.constant(Value::TRUE);
        self.write(slot, success);
        if let Count::Dynamic(_) = count {
            self.flush(slot);
        }
        self.count_plus(count, 1)
    }

    fn shift_values(&mut self, from: usize, count: Count, to: usize) {
        match count {
            Count::Known(count) => {
                let values: Vec<Pair> = (from..from + count).map(|slot| self.read(slot)).collect();
                (to..).zip(values).for_each(|(slot, value)| self.write(slot, value));
            }
            Count::Dynamic(count) => {
                self.flush_from(from);
                let (target, source) = (self.slot_address(to), self.slot_address(from));
                self.ir.copy_slots(target, source, count);
                self.state.discard_from(to);
            }
        }
    }
}
