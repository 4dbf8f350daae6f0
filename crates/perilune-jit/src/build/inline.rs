//! Inlining. The callee's frame lies where the interpreter would put it, so an exit or a real call only has to write
//! its function's slot for the stack to be complete.

use super::calls::{Call, CallKind, Results};
use super::emit::Place;
use super::{Builder, Count, Frame};
use crate::ir::{IntOp, Node, Pair};
use crate::options::Pass;
use perilune_bytecode::instruction::Operation;
use perilune_vm::call::{Link, LinkKind};
use perilune_vm::interpreter::feedback::Callee;
use perilune_vm::layout::VALUE_TAG;
use perilune_vm::stack::MAX_COMPILED_EXTENT;
use perilune_vm::{Intrinsic, Proto, Tag};

const MAX_DEPTH: usize = 7;
/// Sizes count the instructions that have run. A function this small costs no more than a call to it.
const TRIVIAL_SIZE: usize = 14;
const MAX_SIZE: usize = 110;
/// Outside loops a call is saved only once for each run of the caller.
const MAX_SIZE_OUTSIDE_LOOPS: usize = 60;
const BUDGET: usize = 300;

fn size_of_function(proto: Proto) -> Option<usize> {
    let (code, length) = (proto.code()?, proto.bytecode.length());
    (length <= MAX_SIZE * 4).then(|| (0..length).filter(|&pc| code.feedback(pc).count.get() > 0).count())
}

impl Builder<'_> {
    /// Whether a function may have variables that wait to be closed.
    pub(super) fn may_close_variables(&mut self, proto: Proto) -> bool {
        self.records.may_close_variables(proto)
    }

    /// Whether the instruction at `pc` often makes a call that will not be compiled away.
    pub(super) fn makes_real_call(&self, pc: usize) -> bool {
        let feedback = self.frame.feedback_at(pc);
        let is_real = |callee: &Callee| match *callee {
            Callee::Lua(proto) => size_of_function(proto).is_none_or(|size| size > MAX_SIZE),
            Callee::Native(info) => info.leaf.is_none() && matches!(info.intrinsic, Intrinsic::None | Intrinsic::Pcall),
        };
        feedback.count.get() >= 16
            && feedback.site().is_some_and(|site| site.callees.all().is_none_or(|callees| callees.iter().any(is_real)))
            && matches!(
                self.frame.instruction_at(pc).operation,
                Operation::Call { .. } | Operation::CallIterator { .. }
            )
    }

    pub(super) fn should_inline(&mut self, proto: Proto, call: Call) -> bool {
        let (Count::Known(arguments), Some(size @ 1..)) = (call.arguments, size_of_function(proto)) else {
            return false;
        };
        let is_frequent = u32::from(self.frame.feedback().count.get()) >= (self.options.thresholds.calls / 8).min(12);
        let most = if self.ir.loop_depth > 0 || self.loops.is_peeling { MAX_SIZE } else { MAX_SIZE_OUTSIDE_LOOPS };
        let is_affordable = match self.inlining.active.iter().filter(|&&active| active == proto).count() {
            0 if size <= TRIVIAL_SIZE => self.inlining.size < BUDGET * 3 / 2,
            0 => {
                is_frequent
                    && size <= most
                    && self.inlining.size + size <= BUDGET
                    && !self.ir.graph[self.ir.block].is_cold
            }
            1 => is_frequent && size <= MAX_SIZE / 3 && self.inlining.size + size <= BUDGET * 2 / 3,
            _ => false,
        };
        let end = call.slot + 2 * (arguments + usize::from(proto.max_stack)) + 8;
        let replaces_moved_frame = call.kind == CallKind::Tail && self.frame.varargs == super::Varargs::Dynamic;
        self.request.expands
            && self.options.runs(Pass::Inline)
            && is_affordable
            && self.inlining.active.len() <= MAX_DEPTH
            && end < MAX_COMPILED_EXTENT - 300
            && !replaces_moved_frame
            && !self.records.is_disabled(proto)
            && !self.may_close_variables(proto)
    }

    pub(super) fn inline(&mut self, proto: Proto, call: Call, results: &mut Results) {
        let Count::Known(arguments) = call.arguments else { unreachable!("only calls of known length are inlined") };
        self.inlining.size += size_of_function(proto).unwrap_or(0);
        self.heap.refer_to(proto);
        let outer_links = self.inlining.links.clone();
        let (origin, link) = if call.kind == CallKind::Tail {
            self.move_over_frame(call.slot, call.arguments);
            self.inlining.links.retain(|link| link.0 < self.frame.origin);
            (self.frame.origin, self.frame.link.map(Link::as_tail_call))
        } else {
            (call.slot, Some(self.link_for(call, LinkKind::Compiled)))
        };
        match link {
            Some(link) => self.push_link(origin, link),
            None => self.mark_tail_call(),
        }
        let parameters = usize::from(proto.param_count);
        let kept = if proto.bytecode.is_vararg { arguments.max(parameters) } else { parameters };
        self.adjust_results(origin + 1, Count::Known(arguments), Some(kept));
        self.state.open = proto.bytecode.is_vararg.then_some((origin + 1, Count::Known(kept)));
        self.extent = self.extent.max(origin + 1 + usize::from(proto.max_stack));

        let frame = Frame::new(proto, self.records.analysis(proto), origin, link, call.wanted);
        let caller = std::mem::replace(&mut self.frame, frame);
        self.inlining.active.push(proto);
        self.walk_function();
        self.inlining.active.pop();
        let callee = std::mem::replace(&mut self.frame, caller);
        self.inlining.links = outer_links;
        if call.kind == CallKind::Tail { &mut self.frame.returns } else { results }.extend(callee.returns);
    }

    /// Notes in the compiled frame's own link that a tail call has replaced its function.
    pub(super) fn mark_tail_call(&mut self) {
        let place = Place::byte(Node::BASE, Self::slot_offset(0) + VALUE_TAG + 1);
        let bits = self.ir.load_afresh(place);
        let marked = self.ir.with_constant(IntOp::Or, bits, (Link::TAIL_BIT >> 8) as i64);
        self.ir.store(place, marked);
    }

    /// For a tail call: closes the current frame's upvalues, and moves a closure and its arguments to where the frame
    /// was called.
    pub(super) fn move_over_frame(&mut self, slot: usize, arguments: Count) {
        self.close_upvalues(self.frame.origin);
        let count = self.count_plus(arguments, 1);
        let closure = Pair::of(Tag::Closure, self.read(slot).payload);
        self.move_values(slot, count, self.frame.origin);
        if let Count::Dynamic(_) = count {
            self.write(self.frame.origin, closure);
        }
        self.state.open = None;
    }
}
