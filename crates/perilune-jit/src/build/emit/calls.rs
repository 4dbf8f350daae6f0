//! Calls of the runtime, with the effects that `runtime::effects` declares for them.

use super::{Emitter, Key, Test};
use crate::ir::{Class, Cond, Memory, Node, Op};
use crate::runtime::effects::{self, Effect, Function, Returns};
use perilune_vm::Tag;

impl Emitter {
    fn note_name(&mut self, function: Function) {
        if self.names_functions {
            self.graph.symbols.push((function.address(), function.name));
        }
    }

    /// Calls a function that changes nothing, unless its result is known.
    pub fn compute(&mut self, function: Function, args: &[Node]) -> Node {
        let Effect::Reads(memory) = function.effect else { unreachable!("{} has effects", function.name) };
        self.note_name(function);
        let op = Op::Call { address: function.address(), has_effects: false };
        let key = (args.len() <= 2).then(|| Key::Value(op, args[0], args[args.len() - 1]));
        key.and_then(|key| self.recall(key)).unwrap_or_else(|| {
            let node = self.push(op, function.returns.class(), args);
            key.inspect(|&key| _ = self.learn(key, node, memory));
            node
        })
    }

    /// The second word of what a call gave.
    pub fn second(&mut self, call: Node) -> Node {
        let key = Key::Value(Op::Second, call, Node::UNDEFINED);
        self.recall(key).unwrap_or_else(|| {
            let node = self.push(Op::Second, Class::Int, &[call]);
            self.learn(key, node, Memory::FIXED);
            node
        })
    }

    /// Adds an instruction that calls `function`, and forgets what that may change.
    pub fn push_call(&mut self, op: Op, function: Function, args: &[Node]) -> Node {
        self.note_name(function);
        let node = self.push(op, function.returns.class(), args);
        #[cfg(test)]
        if crate::planted::omits(function.name) {
            return node;
        }
        self.kill(function.changes());
        node
    }

    /// Adds an instruction whose slow path calls the runtime.
    pub fn push_with_slow_path(&mut self, op: Op, class: Class, args: &[Node]) -> Node {
        let node = self.push(op, class, args);
        self.kill(effects::SLOW_PATH);
        node
    }

    /// The test that a function which gave `result` has not declined.
    pub fn has_accepted(&mut self, function: Function, result: Node) -> Test {
        match function.returns {
            Returns::WordOrZero => self.test(result, Cond::Ne, 0),
            Returns::WordOrNegative => self.test(result, Cond::Ge, 0),
            Returns::ValueOrDeadKey => self.test(result, Cond::Ne, Tag::DeadKey as u8),
            Returns::Nothing | Returns::Word | Returns::Float | Returns::Value => Test::known(true),
        }
    }
}
