//! Inlining a function that a library function calls, with no frame for the library function. That is possible if it
//! changes nothing: then every exit goes back to before the outer call, which the interpreter makes afresh.

use super::calls::{Call, CallKind, Results};
use super::{Builder, Count};
use crate::ir::{Inst, Node, Op, Pair, Reason};
use crate::runtime::effects;
use perilune_bytecode::instruction::Operation;
use perilune_vm::Proto;

/// Whether doing the instruction a second time would make no difference. No slot that the caller has is given a new
/// value, and what makes a string declines rather than raise an error.
fn is_repeatable(inst: &Inst) -> bool {
    let makers = [effects::CONCATENATE, effects::SUBSTRING, effects::NUMBER_TO_STRING];
    match inst.op {
        Op::Store(_) => inst.args[0] == Node::BASE && inst.args[1] == Node::ZERO,
        Op::Call { address, has_effects: true } => makers.iter().any(|maker| maker.address() == address),
        Op::Guard(..) | Op::Jump(_) | Op::Branch(..) | Op::Exit(_) | Op::Charge => true,
        op => op.is_removable(),
    }
}

/// Whether all that a function has done so far looks pure, which spares most trials that would fail.
fn looks_pure(proto: Proto) -> bool {
    let Some(code) = proto.code().filter(|code| code.has_feedback()) else { return false };
    let mut reached = (0..proto.bytecode.length()).filter(|&pc| code.feedback(pc).count.get() > 0);
    reached.all(|pc| {
        use Operation::*;
        let instruction = proto.bytecode.instruction(pc);
        let changes =
            matches!(instruction.operation, Set { .. } | SetUpvalue { .. } | NewTable { .. } | Closure { .. });
        !changes && instruction.successors().all(|next| next > pc)
    })
}

impl Builder<'_> {
    /// Calls the closure that is the first of `values` from within `outer`, and gives `wanted` results. Nothing, with
    /// nothing built, if it is not pure.
    pub(super) fn call_purely(
        &mut self,
        proto: Proto,
        values: &[Pair],
        wanted: usize,
        outer: Call,
    ) -> Option<Vec<Pair>> {
        let Count::Known(count) = outer.arguments else { return None };
        let (slot, arguments) = (outer.slot + 1 + count, Count::Known(values.len() - 1));
        let call = Call {
            slot,
            arguments,
            wanted: Some(wanted),
            pc: outer.pc,
            kind: CallKind::Plain,
            is_through_object: false,
        };
        let is_simple = self.state.tables.is_empty() && !self.frame.is_cautious && self.restart.is_none();
        if !is_simple || self.heap.counts_instructions() || !self.should_inline(proto, call) || !looks_pure(proto) {
            return None;
        }
        let (mark, open, mut results) = (self.mark(), self.state.open, Results::new());
        let (first_node, first_exit) = (self.ir.graph.insts.len(), self.ir.graph.exits.len());
        self.restart = Some(self.take_snapshot());
        (slot..).zip(values).for_each(|(slot, &value)| self.write(slot, value));
        if self.require_c_level().is_ok() {
            self.inline(proto, call, &mut results);
        }
        let has_returned = self.receive(call, results).is_ok();
        let results = (slot..slot + wanted).filter(|_| has_returned).map(|slot| {
            let value = self.read(slot);
            self.escaped(value)
        });
        let results = results.collect();
        self.restart = None;
        if !has_returned || !self.ir.graph.insts[first_node..].iter().all(is_repeatable) {
            self.undo(&mark);
            return None;
        }
        let failures = self.ir.graph.exits[first_exit..].iter_mut().filter(|exit| exit.reason.is_failure());
        failures.for_each(|exit| exit.reason = Reason::Intrinsic);
        self.state.discard_from(slot);
        (self.state.open, self.state.snapshot) = (open, None);
        Some(results)
    }
}
