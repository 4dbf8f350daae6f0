//! Inlining. The callee's frame lies where the interpreter would put it, so an exit or a real call only has to write
//! its function's slot for the stack to be complete.

use super::Effort;
use super::calls::{Call, CallKind, Results};
use super::emit::{Key, Place};
use super::protected::has_always_returned;
use super::{Builder, Count, Frame};
use crate::ir::{IntOp, Memory, Node, Op, Pair};
use crate::options::Pass;
use perilune_bytecode::instruction::Operation;
use perilune_vm::call::{Link, LinkKind};
use perilune_vm::interpreter::feedback::Callee;
use perilune_vm::layout::VALUE_TAG;
use perilune_vm::stack::MAX_COMPILED_EXTENT;
use perilune_vm::{Intrinsic, Proto, Tag};
use std::ops::Range;

const MAX_DEPTH: usize = 7;
/// Sizes count the instructions that have run. A function this small costs no more than a call to it.
const TRIVIAL_SIZE: usize = 14;
const MAX_SIZE: usize = 110;
/// Outside loops a call is saved only once for each run of the caller.
const MAX_SIZE_OUTSIDE_LOOPS: usize = 60;
const BUDGET: usize = 400;
/// Tiny functions are inlined until the graph nears its limit.
const TINY_BUDGET: usize = 4000;
const TINY_SIZE: usize = 32;
const STRAIGHT_BUDGET: usize = 1200;
const THRIFTY_BUDGET: usize = 80;
/// How many levels of calls are looked through to tell whether a loop will make a real one.
const MAX_FORESIGHT: usize = 4;

fn never(_: usize) -> bool {
    false
}

/// Whether a function is a short and straight run of arithmetic and loads, which a call would cost more than.
fn is_tiny(proto: Proto, size: usize) -> bool {
    size <= TINY_SIZE && is_straight(proto, size <= TRIVIAL_SIZE)
}

/// Whether a function has only computed, with no choice and no real call.
fn is_straight(proto: Proto, may_index: bool) -> bool {
    let Some(code) = proto.code() else { return false };
    let is_light = |callee: &Callee| match callee {
        Callee::Native(info) => matches!(info.intrinsic, Intrinsic::Extension(_)) || info.leaf.is_some(),
        Callee::Lua(_) => false,
    };
    (0..proto.bytecode.length()).filter(|&pc| code.feedback(pc).count.get() > 0).all(|pc| {
        match proto.bytecode.instruction(pc).operation {
            Operation::Call { .. } | Operation::TailCall { .. } => code
                .feedback(pc)
                .site()
                .is_some_and(|site| site.callees.all().is_some_and(|all| all.iter().all(is_light))),
            Operation::Load { .. }
            | Operation::Arithmetic { .. }
            | Operation::Unary { .. }
            | Operation::Return { .. } => true,
            Operation::Get { .. } | Operation::Set { .. } => may_index,
            _ => false,
        }
    })
}

fn size_of_function(proto: Proto) -> Option<usize> {
    let (code, length) = (proto.code()?, proto.bytecode.length());
    (length <= MAX_SIZE * 4).then(|| (0..length).filter(|&pc| code.runs_at(pc) > 0).count())
}

impl Builder<'_> {
    /// Whether a function may have variables that wait to be closed.
    pub(super) fn may_close_variables(&mut self, proto: Proto) -> bool {
        self.records.may_close_variables(proto)
    }

    /// Whether a function, as far as it has run, makes a call that will not be compiled away. `is_final` tells those that
    /// are of no interest.
    fn makes_real_call(
        &self,
        proto: Proto,
        range: Range<usize>,
        depth: usize,
        is_final: impl Fn(usize) -> bool,
    ) -> bool {
        let Some(code) = proto.code() else { return true };
        let most = if self.is_thrifty() { TINY_SIZE } else { MAX_SIZE };
        let is_real_closure = |callee: Proto| {
            let is_small = |size| size <= most && (!self.is_thrifty() || size <= TRIVIAL_SIZE || is_tiny(callee, size));
            depth == MAX_FORESIGHT
                || !size_of_function(callee).is_some_and(|size| size > 0 && is_small(size))
                || self.makes_real_call(callee, 0..callee.bytecode.length(), depth + 1, never)
        };
        range.filter(|&pc| code.runs_at(pc) > 0).any(|pc| {
            let (feedback, Some(site)) = (code.feedback(pc), code.feedback(pc).site()) else { return false };
            let is_real = |callee: &Callee| match *callee {
                Callee::Lua(proto) => is_real_closure(proto),
                Callee::Native(info) => match info.intrinsic {
                    Intrinsic::Pcall | Intrinsic::Xpcall => {
                        !has_always_returned(feedback) || site.protected.only().is_none_or(is_real_closure)
                    }
                    Intrinsic::None | Intrinsic::Resume(_) | Intrinsic::Yield => {
                        info.leaf.is_none() || info.leaf_writes
                    }
                    _ => false,
                },
            };
            site.callees.all().is_none_or(|callees| callees.iter().any(is_real)) && !is_final(pc)
        })
    }

    /// Whether a turn of a loop of the current function can make a call that will not be compiled away.
    pub(super) fn turn_makes_real_call(&self, body: &Range<usize>) -> bool {
        let leaves = |mut pc: usize| loop {
            let instruction = self.frame.instruction_at(pc);
            match instruction.successors().next() {
                Some(next) if instruction.branch().is_some() || (body.start..=pc).contains(&next) => return false,
                Some(next) if body.contains(&next) => pc = next,
                _ => return true,
            }
        };
        self.makes_real_call(self.frame.proto, body.clone(), 0, leaves)
    }

    pub(super) fn should_inline(&mut self, proto: Proto, call: Call) -> bool {
        !self.is_too_dear(proto) && self.could_inline(proto, call)
    }

    /// The size of a function that only thrift keeps from being inlined.
    pub(super) fn spared_size(&mut self, proto: Proto, call: Call) -> Option<usize> {
        size_of_function(proto).filter(|_| self.is_too_dear(proto) && self.could_inline(proto, call))
    }

    fn is_too_dear(&self, proto: Proto) -> bool {
        let is_cheap = |size| (size <= TRIVIAL_SIZE || is_tiny(proto, size)) && self.inlining.size < THRIFTY_BUDGET;
        self.is_thrifty() && (self.inlining.active.contains(&proto) || !size_of_function(proto).is_some_and(is_cheap))
    }

    fn could_inline(&mut self, proto: Proto, call: Call) -> bool {
        let (Count::Known(arguments), Some(size @ 1..)) = (call.arguments, size_of_function(proto)) else {
            return false;
        };
        let is_frequent = u32::from(self.frame.feedback().count.get()) >= (self.options.thresholds.calls / 8).min(8);
        let most = if self.ir.loop_depth > 0 || self.loops.is_peeling { MAX_SIZE } else { MAX_SIZE_OUTSIDE_LOOPS };
        let is_affordable = match self.inlining.active.iter().filter(|&&active| active == proto).count() {
            0 if size <= TRIVIAL_SIZE && self.inlining.size < BUDGET * 3 / 2 => true,
            0 if is_frequent && is_tiny(proto, size) => self.inlining.size < TINY_BUDGET,
            0 if is_frequent && most == MAX_SIZE && size <= most && is_straight(proto, true) => {
                self.inlining.size < STRAIGHT_BUDGET
            }
            0 => {
                is_frequent
                    && size <= most
                    && self.inlining.size + size <= BUDGET
                    && !self.ir.graph[self.ir.block].is_cold
            }
            1 => is_frequent && size <= MAX_SIZE / 3 && self.inlining.size + size <= BUDGET * 2 / 3,
            2 => is_frequent && size <= TRIVIAL_SIZE && self.inlining.size + size <= BUDGET / 3,
            _ => false,
        };
        let end = call.slot + 2 * (arguments + usize::from(proto.max_stack)) + 8;
        let replaces_moved_frame = call.kind == CallKind::Tail && self.frame.varargs == super::Varargs::Dynamic;
        self.request.effort != Effort::Least
            && self.options.runs(Pass::Inline)
            && is_affordable
            && self.inlining.active.len() <= MAX_DEPTH
            && end < MAX_COMPILED_EXTENT - 300
            && !replaces_moved_frame
            && !self.records.is_disabled(proto)
            && !self.may_close_variables(proto)
            // An inlined frame is not counted toward "C stack overflow", so no recursion may pass through one.
            && (call.kind != CallKind::Counted || !self.makes_real_call(proto, 0..proto.bytecode.length(), 0, never))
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
        let is_marked = Key::Value(Op::Store(place.at), Node::BASE, Node::UNDEFINED);
        if self.ir.recall(is_marked).is_some() {
            return;
        }
        self.ir.learn(is_marked, Node::UNDEFINED, Memory::FIXED);
        let bits = self.ir.load_afresh(place);
        let marked = self.ir.with_constant(IntOp::Or, bits, (Link::TAIL_BIT >> 8) as i64);
        self.ir.store(place, marked);
    }

    /// For a tail call: closes the current frame's upvalues, and moves a closure and its arguments to where the frame
    /// was called.
    pub(super) fn move_over_frame(&mut self, slot: usize, arguments: Count) {
        self.end_scope(self.frame.origin, slot..self.state.registers.len());
        let count = self.count_plus(arguments, 1);
        let closure = Pair::of(Tag::Closure, self.read(slot).payload);
        self.move_values(slot, count, self.frame.origin);
        if let Count::Dynamic(_) = count {
            self.write(self.frame.origin, closure);
        }
        self.state.open = None;
    }
}
