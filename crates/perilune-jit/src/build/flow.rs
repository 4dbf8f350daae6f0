//! Control flow: blocks, guards, choices, and the walk over a function's instructions.

use super::emit::{Place, Test};
use super::{Builder, Edge, Ended, Flow};
use crate::ir::{Class, Cond, Exit, ExitId, IntOp, Node, Op, Origin, Pair, Reason, Width};
use perilune_vm::interrupt;
use perilune_vm::layout::{VM_CHAOS, VM_PENDING_INTERRUPTS};
use std::ops::Range;

const MAX_LOOP_DEPTH: u8 = 12;
/// A call can take as long as its strings are, so a deadline needs checks even in code with no loop.
const MAX_UNPOLLED_CALLS: u32 = 12;

/// The paths that end a choice, each with its value.
pub type Outcomes = Vec<Edge>;

impl Builder<'_> {
    /// Sets the current path aside.
    pub(super) fn suspend(&mut self) -> Edge {
        let (knowledge, state) = (std::mem::take(&mut self.ir.knowledge), std::mem::take(&mut self.state));
        Edge { block: self.ir.block, knowledge, state }
    }

    pub(super) fn resume(&mut self, edge: Edge) {
        (self.ir.block, self.ir.knowledge, self.state) = (edge.block, edge.knowledge, edge.state);
        self.state.snapshot = None;
    }

    /// Does something at the end of a path that has been set aside.
    pub(super) fn within<T>(&mut self, edge: &mut Edge, action: impl FnOnce(&mut Self) -> T) -> T {
        let mut exchange = |builder: &mut Self| {
            std::mem::swap(&mut builder.ir.block, &mut edge.block);
            std::mem::swap(&mut builder.ir.knowledge, &mut edge.knowledge);
            std::mem::swap(&mut builder.state, &mut edge.state);
            builder.state.snapshot = None;
        };
        exchange(self);
        let result = action(self);
        exchange(self);
        result
    }

    /// Ends the current path in the two on which a test holds and fails. One may be known to be impossible.
    pub(super) fn fork(&mut self, test: Test) -> (Option<Edge>, Option<Edge>) {
        match self.ir.decide(test) {
            Some(true) => return (Some(self.suspend()), None),
            Some(false) => return (None, Some(self.suspend())),
            None => {}
        }
        let (yes, no) = (self.ir.new_block(&[self.ir.block]), self.ir.new_block(&[self.ir.block]));
        self.ir.terminate(Op::Branch(test.cond, yes, no), &[test.left, test.right]);
        let mut other = self.copy_path(no);
        self.within(&mut other, |builder| builder.ir.assume(test.opposite()));
        self.ir.assume(test);
        (Some(Edge { block: yes, ..self.suspend() }), Some(other))
    }

    /// Goes on where a test holds, and adds the path on which it fails to `others`.
    pub(super) fn divert(&mut self, test: Test, others: &mut Outcomes) -> Flow {
        let (yes, no) = self.fork(test);
        others.extend(no);
        yes.map(|edge| self.resume(edge)).ok_or(Ended)
    }

    /// Sets the current path aside with a value, if it has not ended.
    pub(super) fn finish_case(&mut self, outcome: Flow<Pair>, outcomes: &mut Outcomes) {
        if let Ok(value) = outcome {
            self.state.carried = Some(self.refine(value));
            outcomes.push(self.suspend());
        }
    }

    /// Merges paths that carry a value.
    pub(super) fn join(&mut self, outcomes: Outcomes) -> Flow<Pair> {
        self.merge(outcomes)?;
        Ok(self.state.carried.take().expect("each path carries a value"))
    }

    /// The value of one of two computations. Tables that are used afterwards are read again from their registers.
    pub(super) fn choose(
        &mut self,
        test: Test,
        yes: impl FnOnce(&mut Self) -> Flow<Pair>,
        no: impl FnOnce(&mut Self) -> Flow<Pair>,
    ) -> Flow<Pair> {
        let (mut outcomes, (first, second)) = (Outcomes::new(), self.fork(test));
        if let Some(edge) = first {
            self.resume(edge);
            let outcome = yes(self);
            self.finish_case(outcome, &mut outcomes);
        }
        if let Some(edge) = second {
            self.resume(edge);
            let outcome = no(self);
            self.finish_case(outcome, &mut outcomes);
        }
        self.join(outcomes)
    }

    /// Runs `body` on the path of the first case whose test holds. If none does, a guard fails.
    pub(super) fn switch<T: Copy>(
        &mut self,
        cases: &[T],
        reason: Reason,
        mut test: impl FnMut(&mut Self, T) -> Test,
        mut body: impl FnMut(&mut Self, T),
    ) {
        for (index, &case) in cases.iter().enumerate() {
            let (test, mut rest) = (test(self, case), Outcomes::new());
            let entered =
                if index + 1 == cases.len() { self.guard(test, reason) } else { self.divert(test, &mut rest) };
            if entered.is_ok() {
                body(self, case);
            }
            match rest.pop() {
                Some(edge) => self.resume(edge),
                None => return,
            }
        }
        self.fall_back();
    }

    /// Like [`Builder::switch`], but the current path goes on where no test holds.
    pub(super) fn try_cases<T: Copy>(
        &mut self,
        cases: &[T],
        mut test: impl FnMut(&mut Self, T) -> Test,
        mut body: impl FnMut(&mut Self, T),
    ) -> Flow {
        cases.iter().try_for_each(|&case| {
            let (test, mut rest) = (test(self, case), Outcomes::new());
            if self.divert(test, &mut rest).is_ok() {
                body(self, case);
            }
            self.merge(rest)
        })
    }

    pub(super) fn new_exit(&mut self, reason: Reason) -> ExitId {
        let snapshot = self.take_snapshot();
        self.ir.graph.exits.push(Exit { reason, snapshot });
        ExitId(self.ir.graph.exits.len() as u32 - 1)
    }

    /// Hands the current instruction to the interpreter.
    pub(super) fn exit(&mut self, reason: Reason) -> Ended {
        let exit = self.new_exit(reason);
        self.ir.terminate(Op::Exit(exit), &[])
    }

    /// Leaves the current instruction to the runtime.
    pub(super) fn fall_back(&mut self) -> Ended {
        let edge = self.suspend();
        self.frame.fallbacks.push(edge);
        Ended
    }

    /// Goes on only where a test holds.
    pub(super) fn guard(&mut self, test: Test, reason: Reason) -> Flow {
        match self.ir.decide(test) {
            Some(true) => {}
            Some(false) => return Err(if self.frame.is_cautious { self.fall_back() } else { self.exit(reason) }),
            None if self.frame.is_cautious => {
                let mut failed = Outcomes::new();
                self.divert(test, &mut failed)?;
                failed.iter().for_each(|edge| self.ir.graph[edge.block].is_cold = true);
                self.frame.fallbacks.extend(failed);
            }
            None => {
                let exit = self.new_exit(reason);
                self.ir.push(Op::Guard(test.cond, exit), Class::None, &[test.left, test.right]);
                self.ir.assume(test);
            }
        }
        Ok(())
    }

    pub(super) fn guard_that(&mut self, left: Node, cond: Cond, right: impl Into<i64>, reason: Reason) -> Flow {
        let test = self.ir.test(left, cond, right);
        self.guard(test, reason)
    }

    /// Makes the registers exactly those that are live at `pc`.
    fn discard_dead_at(&mut self, pc: usize) {
        if self.state.open.is_none() {
            let end = (self.frame.base + self.frame.analysis.live_end(pc)).max(self.virtually_captured_end());
            self.register(end - 1);
            self.state.discard_from(end);
        }
    }

    /// Ends the current path with a jump to an instruction.
    pub(super) fn goto(&mut self, pc: usize) -> Ended {
        self.discard_dead_at(pc);
        let edge = self.suspend();
        self.frame.pending.add(pc, edge);
        Ended
    }

    pub(super) fn goto_from(&mut self, edges: impl IntoIterator<Item = Edge>, pc: usize) -> Ended {
        for edge in edges {
            self.resume(edge);
            self.goto(pc);
        }
        Ended
    }

    /// Ends the current instruction, which has two successors, with a jump if the test holds.
    pub(super) fn jump_if(&mut self, test: Test) -> Ended {
        let instruction = self.frame.current();
        let (yes, no) = self.fork(test);
        self.goto_from(yes, instruction.branch().expect("the instruction has a choice"));
        self.goto_from(no, instruction.next)
    }

    pub(super) fn take_pending(&mut self, pc: usize) -> Outcomes {
        self.frame.pending.take(pc..pc + 1).map(|(_, edge)| edge).collect()
    }

    /// Walks the whole of the current frame's function, from the current path.
    pub(super) fn walk_function(&mut self) {
        self.goto(0);
        self.walk_pending(0..self.frame.proto.bytecode.length());
    }

    /// Continues the paths that wait within `range`, earliest first, so that each merge has all its paths.
    pub(super) fn walk_pending(&mut self, range: Range<usize>) {
        while let Some(pc) = self.frame.pending.earliest(range.clone()) {
            let edges = self.take_pending(pc);
            if self.check_budget().is_err() {
                return self.frame.pending.retain(|_| false);
            }
            if self.merge(edges).is_ok() {
                match self.frame.analysis.loop_at(pc).filter(|_| self.is_reached(pc)) {
                    // A loop nested this deeply is compiled by itself, once the interpreter has run it.
                    Some(_) if self.ir.loop_depth >= MAX_LOOP_DEPTH => {
                        (self.frame.pc, self.frame.cost) = (pc, 0);
                        self.exit(Reason::Leave);
                    }
                    Some(body) => self.walk_loop(body),
                    None => self.walk_straight(pc, range.end),
                }
            }
        }
    }

    pub(super) fn is_reached(&self, pc: usize) -> bool {
        self.request.is_final || self.frame.feedback_at(pc).count.get() > 0
    }

    /// Continues the current path from `pc`, for as long as no other can join it.
    pub(super) fn walk_straight(&mut self, mut pc: usize, end: usize) {
        while let Ok(next) = self.step(pc) {
            let is_joined = || self.frame.pending.earliest(pc + 1..next + 1).is_some();
            if next <= pc || next >= end || is_joined() || self.frame.analysis.loop_at(next).is_some() {
                self.goto(next);
                return;
            }
            pc = next;
        }
    }

    /// Makes `pc` the current instruction.
    pub(super) fn begin_instruction(&mut self, pc: usize) {
        let failure = self.records.failure(self.frame.proto, pc);
        self.ir.graph.begin_origin(self.frame.proto, pc, self.inlining.active.len() - 1);
        (self.frame.pc, self.frame.cost) = (pc, 0);
        self.frame.failures = if self.request.is_final { u32::MAX } else { failure.reasons };
        self.frame.is_cautious = self.request.is_final || failure.is_chronic();
        self.state.snapshot = None;
    }

    /// Builds one instruction. If the current path goes on, tells at which.
    pub(super) fn step(&mut self, pc: usize) -> Flow<usize> {
        self.budget.spend(size_of::<Origin>());
        self.check_budget().map_err(|_| Ended)?;
        self.begin_instruction(pc);
        self.discard_dead_at(pc);
        if self.frame.proto.code().is_some_and(|code| code.is_trapped(pc)) {
            return Err(self.exit(Reason::Leave));
        }
        if !self.is_reached(pc) {
            return Err(self.exit(Reason::Unreached));
        }
        self.bound_virtual_tables();
        if self.ir.graph[self.ir.block].body.is_empty()
            && self.frame.has_failed(Reason::Unreached)
            && !self.request.is_final
        {
            self.ir.graph[self.ir.block].is_late = true;
        }
        if self.ir.knowledge.unpolled_calls >= MAX_UNPOLLED_CALLS {
            self.leave_if_host_waits();
        }
        if self.options.chaos.is_some() {
            self.fail_at_random();
        }
        if self.ir.knowledge.is_unchecked {
            self.check_everything("the instruction before");
        }
        if self.heap.counts_instructions() {
            self.count_instruction();
        }
        let (first, was_cold, made) = (self.ir.block, self.ir.graph[self.ir.block].is_cold, self.ir.graph.blocks.len());
        let next = self.instruction();
        // Where the usual way is known to be closed, the other one is not rare.
        if next.is_ok() && !was_cold && self.ir.graph[self.ir.block].is_cold {
            self.ir.graph[first].is_cold = false;
            self.ir.graph.blocks[made..].iter_mut().for_each(|block| block.is_cold = false);
        }
        if self.frame.fallbacks.is_empty() {
            return next;
        }
        if let Ok(next) = next {
            self.goto(next);
        }
        let fallbacks = std::mem::take(&mut self.frame.fallbacks);
        self.merge(fallbacks)?;
        self.frame.pc = pc;
        // The runtime counts the call of a metamethod itself.
        self.add_cost((1 - self.frame.cost).min(0));
        self.general_instruction().and_then(|next| Err(self.goto(next)))
    }

    fn leave_if_host_waits(&mut self) {
        let pending = self.ir.load_afresh(Place::new(Width::Half, Node::VM, VM_PENDING_INTERRUPTS));
        let (exit, bit) = (self.new_exit(Reason::Leave), self.ir.int(interrupt::Reason::Host.bit()));
        self.ir.push(Op::Guard(Cond::Disjoint, exit), Class::None, &[pending, bit]);
        self.ir.knowledge.unpolled_calls = 0;
    }

    /// Before one instruction in four, a guard that fails one time in 64.
    fn fail_at_random(&mut self) {
        const MULTIPLIER: i64 = 6_364_136_223_846_793_005;
        self.random = self.random.wrapping_mul(MULTIPLIER as u64).wrapping_add(1);
        if self.random >> 62 == 0 {
            let place = Place::word(Node::VM, VM_CHAOS);
            let old = self.ir.load_afresh(place);
            let product = self.ir.with_constant(IntOp::Mul, old, MULTIPLIER);
            let new = self.ir.with_constant(IntOp::Add, product, 1);
            self.ir.store(place, new);
            let (exit, bound) = (self.new_exit(Reason::Chaos), self.ir.int(1i64 << 58));
            self.ir.push(Op::Guard(Cond::AboveEq, exit), Class::None, &[new, bound]);
        }
    }
}
