//! Copying a list of values whose length is known only at run time. Lists are short, so a loop here beats a call.

use super::{Emitter, Place};
use crate::ir::{Class, Cond, IntOp, Node, Op};
use perilune_vm::layout::{VALUE_SIZE, VALUE_TAG};

impl Emitter {
    /// Copies `count` slots from the lowest up. With none, the first target becomes nil, as for the results of a call.
    /// No fact is about a slot, and none is learned here.
    pub fn copy_slots(&mut self, to: Node, from: Node, count: Node) {
        let size = self.with_constant(IntOp::Shl, count, VALUE_SIZE.ilog2().into());
        self.store(Place::byte(to, VALUE_TAG), Node::ZERO);
        let header = self.new_block(&[self.block]);
        self.terminate(Op::Jump(header), &[]);
        let offset = self.graph.add(Op::Phi, Class::Int, &[Node::ZERO]);
        let (body, done) = (self.new_block(&[header]), self.new_block(&[header]));
        self.graph[header].is_loop_header = true;
        self.graph[header].phis.push(offset);
        self.graph[header].predecessors.push(body);
        self.block = header;
        self.terminate(Op::Branch(Cond::Below, body, done), &[offset, size]);

        self.block = body;
        for half in [|base| Place::word(base, 0), |base| Place::byte(base, VALUE_TAG)] {
            let word = self.load_afresh(Place { index: offset, ..half(from) });
            self.store(Place { index: offset, ..half(to) }, word);
        }
        let step = self.int(VALUE_SIZE);
        let next = self.push(Op::Binary(IntOp::Add), Class::Int, &[offset, step]);
        self.graph[offset].args.push(next);
        self.terminate(Op::Jump(header), &[]);
        self.block = done;
    }
}
