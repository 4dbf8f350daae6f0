//! Calls of the runtime.

use super::{Emitter, Key, Memory};
use crate::ir::{Class, Node, Op};

/// A function of the runtime.
#[derive(Clone, Copy)]
pub struct Function {
    pub address: usize,
    pub name: &'static str,
}

/// Names one of the functions in `runtime`.
macro_rules! function {
    ($name:ident) => {
        $crate::build::emit::Function { address: $crate::runtime::$name as *const () as usize, name: stringify!($name) }
    };
}
pub(crate) use function;

impl Emitter {
    fn name(&mut self, function: Function) -> usize {
        if self.names_functions {
            self.graph.symbols.push((function.address, function.name));
        }
        function.address
    }

    /// Calls a function that runs no Lua code. The caller kills what it changes.
    pub fn call_c(&mut self, function: Function, class: Class, args: &[Node]) -> Node {
        let address = self.name(function);
        self.push(Op::Call { address, has_effects: true }, class, args)
    }

    /// Calls a function whose result depends only on its arguments and on one class of memory.
    pub fn call_pure(&mut self, function: Function, class: Class, args: &[Node], memory: Memory) -> Node {
        let op = Op::Call { address: self.name(function), has_effects: false };
        let key = (args.len() <= 2).then(|| Key::Value(op, args[0], args[args.len() - 1]));
        key.and_then(|key| self.recall(key)).unwrap_or_else(|| {
            let node = self.push(op, class, args);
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

    /// Calls a function that may do anything, and that leaves the thread's base `shift` bytes up. The caller has
    /// written the registers out, and forgets them.
    pub fn call_runtime(&mut self, function: Function, shift: i32, args: &[Node]) -> Node {
        let op = Op::CallRuntime { address: self.name(function), shift };
        self.push(op, Class::Int, args)
    }
}
