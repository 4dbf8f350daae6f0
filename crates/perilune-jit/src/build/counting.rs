//! Counting instructions for a count hook, which must fire after exactly as many as in the interpreter.
//!
//! A path keeps a sum of what it has run, and takes that off the thread's countdown only before a call, a return or a
//! meeting of paths; an exit does so itself. Often enough, a guard makes sure that the count cannot run out before the
//! next one. Otherwise the interpreter takes over, and fires the hook.

use super::Builder;
use super::emit::Place;
use crate::ir::{Class, Cond, IntOp, Node, Op, Reason, UnaryOp, Width};
use perilune_bytecode::instruction::Operation;
use perilune_vm::debug::HOOK_MARGIN;
use perilune_vm::layout::{THREAD_HOOK_COUNTDOWN, VM_THREAD};

/// What one instruction can count for, with the one that calls its metamethod.
const MAX_COST: u32 = 2;

impl Builder<'_> {
    fn countdown(&mut self) -> (Place, Node) {
        let thread = self.ir.load_afresh(Place::word(Node::VM, VM_THREAD));
        let place = Place::new(Width::Half, thread, THREAD_HOOK_COUNTDOWN);
        (place, self.ir.load_afresh(place))
    }

    /// The current instruction begins.
    pub(super) fn count_instruction(&mut self) {
        if self.ir.knowledge.countable < MAX_COST {
            let (_, left) = self.countdown();
            let (left, least) = (self.ir.unary(UnaryOp::SignExtend32, left), self.state.uncounted + HOOK_MARGIN);
            let (exit, least) = (self.new_exit(Reason::Hook), self.ir.int(least));
            self.ir.push(Op::Guard(Cond::Gt, exit), Class::None, &[left, least]);
            self.ir.knowledge.countable = HOOK_MARGIN as u32;
        }
        // The interpreter's fast loop counts in the same way.
        use Operation::*;
        match self.frame.current().operation {
            SetVarargsAside { .. } | GatherVarargs { .. } | StartGenericLoop { .. } | TestGenericLoop { .. } => {}
            _ => self.add_cost(1),
        }
    }

    /// Changes what the current instruction counts for, which must come before its paths part.
    pub(super) fn add_cost(&mut self, cost: i32) {
        if self.heap.counts_instructions() {
            self.frame.cost += cost;
            self.state.uncounted += cost;
            self.ir.knowledge.countable = self.ir.knowledge.countable.saturating_sub(cost.max(0) as u32);
        }
    }

    pub(super) fn settle_count(&mut self) {
        if self.state.uncounted != 0 {
            let (place, left) = self.countdown();
            let left = self.ir.with_constant(IntOp::Sub, left, self.state.uncounted.into());
            self.ir.store(place, left);
            (self.state.uncounted, self.state.snapshot) = (0, None);
        }
    }
}
