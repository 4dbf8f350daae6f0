//! What the interpreter keeps about a function, from its first call on.

use super::Counts;
use super::feedback::{Feedback, Seen};
use super::op::{Kind, Op};
use crate::table::{MAX_FIELDS, Shape, TablePlan};
use crate::{Closure, Proto, Result, Str, Upvalue, Vm};
use perilune_bytecode::instruction::{Operation, Source};
use std::cell::Cell;
use std::sync::Arc;

/// How many runs of an instruction are recorded each time that observation is turned on.
pub const OBSERVED_RUNS: u8 = 32;

pub struct Code {
    pub(super) ops: Box<[Op]>,
    /// One for each table constructor, made when it first runs.
    pub(super) plans: Box<[Cell<Option<TablePlan>>]>,
    /// One for each instruction; empty without a JIT.
    feedback: Box<[Feedback]>,
    /// For each upvalue, which objects its closures have had there.
    pub(super) upvalues: Box<[Cell<Seen<Upvalue>>]>,
    pub(super) counts: Option<Arc<Counts>>,
}

impl Code {
    pub fn feedback(&self, pc: usize) -> &Feedback {
        &self.feedback[pc]
    }

    /// The upvalue that every closure seen so far has at `index`.
    pub fn only_upvalue(&self, index: u8) -> Option<Upvalue> {
        self.upvalues[usize::from(index)].get().only()
    }

    /// Has each instruction record feedback for its next few runs, or stop. Recording takes several times as long as
    /// running, so it never goes on for good.
    pub fn set_observed(&self, observed: bool) {
        self.ops.iter().for_each(|op| op.kind.set(if observed { Kind::Observe } else { op.real }));
        self.feedback.iter().for_each(|feedback| feedback.runs_left.set(OBSERVED_RUNS));
    }

    pub fn is_observed_at(&self, pc: usize) -> bool {
        self.ops[pc].kind.get() == Kind::Observe
    }

    /// Sets how many more turns the back edge at `pc` takes before its loop is hot.
    pub fn set_turns_left(&self, pc: usize, turns: u16) {
        assert!(self.ops[pc].is_back_edge());
        self.ops[pc].c.set(turns.max(1));
    }

    /// Like [`Code::set_turns_left`], for every loop.
    pub fn set_all_turns_left(&self, turns: u16) {
        self.ops.iter().filter(|op| op.is_back_edge()).for_each(|op| op.c.set(turns.max(1)));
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
        self.feedback.iter().for_each(Feedback::forget_dead);
        let is_dead = |seen: &&Cell<Seen<Upvalue>>| seen.get().only().is_some_and(|upvalue| !upvalue.is_marked());
        self.upvalues.iter().filter(is_dead).for_each(|seen| seen.set(Seen::Several));
    }
}

/// The constant keys that the constructor at `pc` stores. Bytecode does not say where a constructor ends, so this may
/// take in a few that follow it, which costs only their empty slots.
fn constructor_keys(proto: Proto, pc: usize, table: u8) -> impl Iterator<Item = Str> {
    use Operation::*;
    let inside = move |operation: &Operation| match *operation {
        Set { object: Source::Register(object), .. } | SetList { table: object, .. } => object >= table,
        Load { target, source } => target > table && source != Source::Register(table),
        Get { target, .. } | GetMethod { target, .. } | NewTable { target, .. } => target > table,
        Arithmetic { target, .. } | Unary { target, .. } | Not { target, .. } | Length { target, .. } => target > table,
        LoadNil { first, .. } | Concat { first, .. } | Vararg { first, .. } => first > table,
        Call { function: target, .. } | Closure { target, .. } | MarkToClose { variable: target } => target > table,
        Test { .. } | Fallback { .. } | Jump | Padding => true,
        _ => false,
    };
    let operations = (pc + 1..proto.bytecode.length()).map(move |pc| proto.bytecode.instruction(pc).operation);
    operations.take_while(inside).filter_map(move |operation| match operation {
        Set { object, key: key @ Source::Constant(_), .. } if object == Source::Register(table) => {
            proto.literal(key).as_string()
        }
        _ => None,
    })
}

impl Vm {
    /// Makes a function ready for its first call.
    pub(crate) fn prepare(&mut self, closure: Closure) {
        let (proto, thresholds) = (closure.proto, self.jit().map(|jit| jit.thresholds()));
        let counts = self.handlers.counts_for.as_mut().and_then(|counts_for| counts_for(&proto.bytecode));
        let (length, mut plans) = (proto.bytecode.length(), 0);
        let in_dialect = |op: Op| if self.dialect.has_integer_subtype { op } else { op.on_doubles() };
        let code = proto.code.get_or_init(|| Code {
            ops: (0..length).map(|pc| Op::translate(proto, pc, &mut plans)).map(in_dialect).collect(),
            plans: (0..plans).map(|_| Cell::new(None)).collect(),
            feedback: (0..thresholds.map_or(0, |_| length)).map(|_| Feedback::default()).collect(),
            upvalues: (0..thresholds.map_or(0, |_| proto.bytecode.upvalues.len())).map(|_| Cell::default()).collect(),

            counts,
        });
        code.set_observed(code.counts.is_some());
        proto.ops.set(code.ops.as_ptr());
        proto.countdown.set(thresholds.map_or(u32::MAX, |thresholds| thresholds.calls.max(1)));
        if let Some(thresholds) = thresholds {
            code.set_observed(true);
            code.set_all_turns_left(thresholds.turns);
        }
    }

    /// The plan of the `NewTable` at `pc`, in a function that has been called.
    pub fn plan_table(&mut self, proto: Proto, pc: usize) -> Result<TablePlan> {
        let code = proto.code().expect("the function has been called");
        if let Some(plan) = code.table_plan(pc) {
            return Ok(plan);
        }
        let Operation::NewTable { target, items, keys } = proto.bytecode.instruction(pc).operation else {
            unreachable!("only a constructor has a plan")
        };
        // Only an altered chunk asks for more than its code could fill.
        let most = proto.bytecode.length() * 256;
        let keys = (keys as usize).min(most);
        let shape = match keys {
            ..=MAX_FIELDS => self.shape_of_constructor(constructor_keys(proto, pc, target).take(keys))?,
            _ => self.roots.dictionary_shape,
        };
        let plan = TablePlan {
            shape,
            array_size: (items as usize).min(most) as u32,
            quota_bits: crate::table::quota_bits_for(keys),
            site: if shape.is_dictionary() { 0 } else { self.tables.rooms.new_site() },
        };
        code.plans[code.ops[pc].x as usize].set(Some(plan));
        self.remember(proto.object());
        Ok(plan)
    }
}
