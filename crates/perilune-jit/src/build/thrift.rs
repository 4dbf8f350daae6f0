//! A function's first version is *thrifty*: it inlines and peels only what is small, which takes a fraction of the time
//! to compile. It counts the calls and turns that it has left as they were. Once they have cost as much as a full
//! version would, it gives way to one.

use super::Builder;
use super::calls::Call;
use super::emit::Place;
use crate::ir::{Class, Cond, IntOp, Node, Op, Reason};
use perilune_vm::interpreter::feedback::Callee;

/// How much a compilation may spend on making its code larger.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// No inlining and no peeling, for what was too large with them.
    Least,
    /// With the address of the code's countdown.
    Thrifty(usize),
    Full,
}

impl Builder<'_> {
    pub(super) fn is_thrifty(&self) -> bool {
        matches!(self.request.effort, Effort::Thrifty(_))
    }

    /// Counts a run of what a full version would have spent `size` more instructions on. It may exit.
    pub(super) fn count_spared(&mut self, size: usize) {
        let (Effort::Thrifty(countdown), None) = (self.request.effort, self.restart) else { return };
        self.inlining.spared += size;
        let place = Place::word(self.ir.size(countdown), 0);
        let before = self.ir.load_afresh(place);
        let after = self.ir.with_constant(IntOp::Sub, before, 1);
        self.ir.append(Op::Store(place.at), Class::None, &[place.base, place.index, after]);
        let exit = self.new_exit(Reason::Outgrown);
        self.ir.push(Op::Guard(Cond::Ge, exit), Class::None, &[after, Node::ZERO]);
    }

    /// Before a call of one of `callees`, where guards may still fail.
    pub(super) fn count_spared_call(&mut self, callees: &[Callee], call: Call) {
        let protos =
            callees.iter().filter_map(|callee| if let Callee::Lua(proto) = callee { Some(*proto) } else { None });
        if self.is_thrifty()
            && let size @ 1.. = protos.filter_map(|proto| self.spared_size(proto, call)).sum()
        {
            self.count_spared(size);
        }
    }
}
