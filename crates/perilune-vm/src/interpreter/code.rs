//! What the interpreter keeps about a function that runs more than once, or loops.

use super::Counts;
use super::feedback::{Feedback, Seen};
use super::op::{Kind, Op};
use crate::table::{Shape, TablePlan};
use crate::{Proto, Upvalue, Vm};
use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::sync::Arc;

/// How many runs of each instruction are recorded when the JIT asks for them all at once.
pub const EAGER_RUNS: u8 = 32;

pub struct Code {
    pub(crate) ops: Box<[Op]>,
    /// One for each table constructor, made when it first runs.
    pub(super) plans: Box<[Cell<Option<TablePlan>>]>,
    /// Nothing until the JIT first asks, so cold code costs none.
    observations: OnceCell<Observations>,
    /// The line of each instruction, once a hook has needed them.
    pub(crate) lines: OnceCell<Box<[u32]>>,
    pub(super) counts: Option<Arc<Counts>>,
    upvalue_count: usize,
}

struct Observations {
    feedback: Box<[Feedback]>,
    /// For each upvalue, which objects the function's closures have had there.
    upvalues: Box<[Cell<Seen<Upvalue>>]>,
}

/// What has been recorded of some instructions.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// The cost of interpreting the recorded runs, where the simplest instruction costs one.
    pub work: u64,
    /// The cost of compiling those that have run at all, likewise.
    pub size: u64,
}

impl Op {
    /// About what compiling saves each time that the operation runs, and what it costs.
    fn weights(&self, feedback: &Feedback) -> (u64, u64) {
        use Kind::*;
        let site = feedback.site();
        match self.real {
            _ if site.as_ref().is_some_and(|site| !site.c_operands.is_empty()) => (60, 6),
            Call | TailCall | CallIterator | CallCompactIterator => (4, 12),
            General => (4, 4),
            Eq | Lt | Le | EqTag | EqString | NeString | EqI | LtI | LeI | GtI | GeI | IfTrue | IfFalse | TestSet => {
                (1, 5)
            }
            _ if site.is_some() => (1, 4),
            _ => (1, 1),
        }
    }
}

impl Code {
    pub fn has_feedback(&self) -> bool {
        self.observations.get().is_some()
    }

    fn all_feedback(&self) -> &[Feedback] {
        self.observations.get().map_or(&[], |seen| &seen.feedback)
    }

    /// For a function that has feedback.
    #[inline]
    pub fn feedback(&self, pc: usize) -> &Feedback {
        &self.all_feedback()[pc]
    }

    pub(super) fn upvalues_seen(&self) -> &[Cell<Seen<Upvalue>>] {
        self.observations.get().map_or(&[], |seen| &seen.upvalues)
    }

    /// The upvalue that every closure seen so far has at `index`.
    pub fn only_upvalue(&self, index: u8) -> Option<Upvalue> {
        self.upvalues_seen().get(usize::from(index))?.get().only()
    }

    /// Has some instructions record their next few runs. Recording takes many times as long as running, so it never
    /// goes on for good. The first call asks every instruction, so that from then on one with no feedback has not run.
    pub fn observe(&self, mut range: Range<usize>, runs: u8) {
        let seen = self.observations.get_or_init(|| {
            range = 0..self.ops.len();
            let feedback = self.ops.iter().map(|_| Feedback::default()).collect();
            Observations { feedback, upvalues: vec![Cell::default(); self.upvalue_count].into() }
        });
        for (op, feedback) in self.ops[range.clone()].iter().zip(&seen.feedback[range]) {
            op.set_observed(true);
            feedback.runs_left.update(|left| left.max(runs));
        }
    }

    /// Ends the recording of those instructions that have run.
    pub fn stop_observing(&self, range: Range<usize>) {
        let pairs = self.ops.iter().zip(self.all_feedback()).take(range.end).skip(range.start);
        for (op, feedback) in pairs.filter(|(_, feedback)| feedback.count.get() > 0) {
            op.set_observed(false);
            feedback.runs_left.set(0);
        }
    }

    pub fn tally(&self, range: Range<usize>) -> Tally {
        let (mut tally, all) = (Tally::default(), self.all_feedback().get(range.clone()).unwrap_or_default());
        for (op, feedback) in self.ops[range].iter().zip(all).filter(|(_, feedback)| feedback.count.get() > 0) {
            let (work, size) = op.weights(feedback);
            tally.work += work * u64::from(feedback.count.get());
            tally.size += size;
        }
        tally
    }

    /// How many runs of an instruction have been recorded.
    pub fn runs_at(&self, pc: usize) -> u64 {
        self.all_feedback().get(pc).map_or(0, |feedback| feedback.count.get().into())
    }

    /// Sets how many more turns each back edge in `range` takes before the JIT is asked about its loop.
    pub fn set_turns_left(&self, range: Range<usize>, turns: u16) {
        self.ops[range].iter().filter(|op| op.is_back_edge()).for_each(|op| op.c.set(turns.max(1)));
    }

    /// Like [`Code::set_turns_left`], for every loop.
    pub fn set_all_turns_left(&self, turns: u16) {
        self.set_turns_left(0..self.ops.len(), turns);
    }

    /// The instruction that the fast loop is at, if `word` is its pointer. A profiler finds that among the registers.
    pub fn instruction_at(&self, word: usize) -> Option<usize> {
        let offset = word.wrapping_sub(self.ops.as_ptr() as usize);
        (offset < size_of_val(&*self.ops) && offset.is_multiple_of(size_of::<Op>())).then(|| offset / size_of::<Op>())
    }

    /// The plan of the `NewTable` at `pc`, if it has ever run.
    pub fn table_plan(&self, pc: usize) -> Option<TablePlan> {
        self.plans[self.ops[pc].x as usize].get()
    }

    pub(crate) fn planned_shapes(&self) -> impl Iterator<Item = Shape> {
        self.plans.iter().filter_map(|plan| Some(plan.get()?.shape))
    }

    pub(crate) fn forget_dead(&self) {
        self.all_feedback().iter().for_each(Feedback::forget_dead);
        let is_dead = |seen: &&Cell<Seen<Upvalue>>| seen.get().only().is_some_and(|upvalue| !upvalue.is_marked());
        self.upvalues_seen().iter().filter(is_dead).for_each(|seen| seen.set(Seen::Several));
    }
}

impl Vm {
    /// Makes a function ready for the fast loop.
    pub(crate) fn prepare(&mut self, proto: Proto) {
        let mut thresholds = self.jit().map(|jit| jit.thresholds());
        // C data takes many times as long to interpret, so code that may have some is looked at sooner.
        if let Some(sooner) = thresholds.as_mut().filter(|usual| usual.payback > 0 && self.has_c_data()) {
            (sooner.calls, sooner.turns) = (sooner.calls.div_ceil(4), sooner.turns.div_ceil(4));
        }
        let counts = self.handlers.counts_for.as_mut().and_then(|counts_for| counts_for(&proto.bytecode));
        let (length, mut plans) = (proto.bytecode.length(), 0);
        let in_dialect = |op: Op| if self.dialect.has_integer_subtype { op } else { op.on_doubles() };
        let code = proto.code.get_or_init(|| Code {
            ops: (0..length).map(|pc| Op::translate(proto, pc, &mut plans)).map(in_dialect).collect(),
            plans: (0..plans).map(|_| Cell::new(None)).collect(),
            observations: OnceCell::new(),
            lines: OnceCell::new(),
            counts,
            upvalue_count: proto.bytecode.upvalues.len(),
        });
        proto.ops.set(code.ops.as_ptr());
        proto.countdown.set(thresholds.map_or(u32::MAX, |thresholds| thresholds.calls.max(1)));
        thresholds.inspect(|thresholds| code.set_all_turns_left(thresholds.turns));
        if code.counts.is_some() {
            code.ops.iter().for_each(|op| op.kind.set(Kind::Observe));
        } else if thresholds.is_some_and(|thresholds| thresholds.payback == 0) {
            code.observe(0..length, EAGER_RUNS);
        }
    }
}
