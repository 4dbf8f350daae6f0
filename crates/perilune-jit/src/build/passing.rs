//! The values that travel in registers between Lua functions: the first two arguments, and the first result.

use super::Builder;
use super::state::Count;
use crate::ir::{Class, Cond, Node, Op, Pair, Passing};

impl Builder<'_> {
    fn passed(&mut self, word: Passing) -> Node {
        self.ir.push(Op::Passed(word), Class::Int, &[])
    }

    fn passed_value(&mut self, [payload, tag]: [Passing; 2]) -> Pair {
        Pair { payload: self.passed(payload), tag: self.passed(tag) }
    }

    /// At the start of a function.
    pub(super) fn accept_arguments(&mut self) {
        let (is_vararg, parameters) = (self.frame.proto.bytecode.is_vararg, self.frame.proto.param_count);
        let count = is_vararg.then(|| self.passed(Passing::Count));
        let places = [[Passing::FirstPayload, Passing::FirstTag], [Passing::SecondPayload, Passing::SecondTag]];
        for (slot, place) in (1..).zip(places).take(if is_vararg { 2 } else { parameters.into() }) {
            let value = self.passed_value(place);
            self.write(slot, value);
        }
        if let Some(count) = count {
            self.flush_from(1);
            self.state.discard_from(1);
            self.state.open = Some((1, Count::Dynamic(count)));
        }
    }

    /// Just after a call of the function in `slot`.
    pub(super) fn accept_results(&mut self, slot: usize) -> Count {
        let (count, first) =
            (self.passed(Passing::Count), self.passed_value([Passing::FirstPayload, Passing::FirstTag]));
        self.state.discard_from(slot);
        self.forget_registers();
        self.write(slot, first);
        Count::Dynamic(count)
    }

    /// Takes a value that is to be passed, so that it is not written to its slot.
    fn take_for_passing(&mut self, slot: usize) -> Pair {
        let value = self.read(slot);
        let value = self.escaped(value);
        self.register(slot).is_stored = true;
        value
    }

    /// All that is passed to the function in `slot`. The registers above it are of no more use.
    pub(super) fn pass_arguments(&mut self, slot: usize, arguments: Count) -> [Node; 5] {
        let [first, second] = [0, 1].map(|index| match arguments {
            Count::Known(count) if index >= count => Pair::NIL,
            Count::Known(_) => self.take_for_passing(slot + 1 + index),
            Count::Dynamic(count) => {
                let value = self.take_for_passing(slot + 1 + index);
                let is_there = self.ir.test(count, Cond::Above, index as i64);
                Pair { tag: self.ir.select(is_there, value.tag, Node::ZERO), ..value }
            }
        });
        [self.count_node(arguments), first.payload, first.tag, second.payload, second.tag]
    }

    /// All that is passed back, where the results start in the compiled frame's first slot.
    pub(super) fn pass_results(&mut self, count: Count) -> [Node; 3] {
        let first = if count == Count::Known(0) { Pair::NIL } else { self.take_for_passing(0) };
        [self.count_node(count), first.payload, first.tag]
    }
}
