//! Traps: instructions before which the state calls its debugger.
//!
//! A trap replaces the kind of one operation, and compiled code leaves for the interpreter where it meets one. So
//! nothing else looks for them, and the rest of a function that has one runs as it would without.

use super::Code;
use super::op::{Kind, Op};
use crate::call::Step;
use crate::{Proto, Result, Vm};

impl Op {
    pub(crate) fn is_trapped(&self) -> bool {
        self.kind.get() == Kind::Trap
    }

    /// Starts or ends the detour through `observe`. A trap stays, and makes the detour itself.
    pub(super) fn set_observed(&self, is_observed: bool) {
        if !self.is_trapped() {
            self.kind.set(if is_observed { Kind::Observe } else { self.real });
        }
    }
}

impl Code {
    /// Whether the instruction at `pc` has a trap.
    pub fn is_trapped(&self, pc: usize) -> bool {
        self.ops[pc].is_trapped()
    }

    fn wants_observing(&self, pc: usize) -> bool {
        self.counts.is_some() || (self.has_feedback() && self.feedback(pc).runs_left.get() > 0)
    }
}

impl Vm {
    /// Gives a function traps at exactly these instructions, which ascend. The function may be running.
    ///
    /// None may be the second half of an arithmetic or a test, or the instruction that sets varargs aside.
    pub fn set_traps(&mut self, proto: Proto, places: &[usize]) {
        if proto.code().is_none() && !places.is_empty() {
            self.prepare(proto);
            // Calls are counted as the countdown runs out.
            proto.counts().inspect(|_| proto.countdown.set(1));
        }
        let Some(code) = proto.code() else { return };
        if (0..code.ops.len()).filter(|&pc| code.is_trapped(pc)).eq(places.iter().copied()) {
            return;
        }
        for (pc, op) in code.ops.iter().enumerate().filter(|(_, op)| op.is_trapped()) {
            op.kind.set(if code.wants_observing(pc) { Kind::Observe } else { op.real });
        }
        places.iter().for_each(|&pc| code.ops[pc].kind.set(Kind::Trap));
        if let Some(jit) = self.jit().filter(|_| code.has_feedback()) {
            jit.discard_function(self, proto, "its breakpoints have changed");
        }
    }

    /// Runs the current instruction, whose trap the fast loop has met. Going straight back into that loop would give
    /// it another edge, and change how its registers are allocated.
    #[cold]
    #[inline(never)]
    pub(super) fn spring_trap(&mut self) -> Result<Step> {
        let (closure, pc) = (self.current_closure(), self.thread.pc());
        let proto = closure.proto;
        let code = proto.code().expect("a function with a trap has been prepared");
        if code.ops[pc].is_back_edge() {
            self.raise_top_above_registers();
            self.poll()?;
        }
        if code.is_trapped(pc) {
            self.report_trap()?;
        }
        if code.wants_observing(pc) {
            self.observe(closure, pc);
        }
        self.execute()
    }
}
