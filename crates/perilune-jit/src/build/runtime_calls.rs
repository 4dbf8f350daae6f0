//! Calling the runtime, and going on only where it has not declined.

use super::{Builder, Flow};
use crate::ir::{Node, Op, Pair, Reason};
use crate::runtime::effects::{self, Effect, Function};

impl Builder<'_> {
    /// Calls a function that runs no Lua code.
    pub(super) fn call(&mut self, function: Function, args: &[Node]) -> Node {
        match function.effect {
            Effect::Reads(_) => self.ir.compute(function, args),
            Effect::Writes(_) => {
                self.call_as(Op::Call { address: function.address(), has_effects: true }, function, args)
            }
            Effect::Anything => unreachable!("{} needs the registers on the stack", function.name),
        }
    }

    /// Does an operation at Lua's level that runs no Lua code.
    pub(super) fn perform(&mut self, op: Op, args: &[Node]) -> Node {
        self.call_as(op, effects::behind(op), args)
    }

    pub(super) fn call_as(&mut self, op: Op, function: Function, args: &[Node]) -> Node {
        let result = self.ir.push_call(op, function, args);
        self.check_facts(function.name);
        result
    }

    pub(super) fn guard_accepted(&mut self, function: Function, result: Node, reason: Reason) -> Flow<Node> {
        let test = self.ir.has_accepted(function, result);
        self.guard(test, reason).map(|()| result)
    }

    /// Calls a function that runs no Lua code. If it declines, a guard fails.
    pub(super) fn attempt(&mut self, function: Function, args: &[Node], reason: Reason) -> Flow<Node> {
        let result = self.call(function, args);
        self.guard_accepted(function, result, reason)
    }

    /// Calls a function that changes nothing and gives a value. If it declines, a guard fails.
    pub(super) fn look_up(&mut self, function: Function, args: &[Node]) -> Flow<Pair> {
        let tag = self.ir.compute(function, args);
        let payload = self.ir.second(tag);
        let value = self.refine(Pair { tag, payload });
        self.guard_accepted(function, value.tag, Reason::Declined).map(|_| value)
    }

    /// Calls a function that may do anything, and that leaves the thread's base at the slot `base`. The caller has
    /// written the registers out, and forgets them.
    pub(super) fn call_runtime(&mut self, function: Function, base: usize, args: &[Node]) -> Node {
        let op = Op::CallRuntime { address: function.address(), shift: Self::slot_offset(base) };
        self.ir.push_call(op, function, args)
    }
}
