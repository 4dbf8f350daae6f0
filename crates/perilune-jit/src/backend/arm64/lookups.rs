//! Searches for a key, in a hash part or a shape.

use super::assembler::{Access, Binary, Flag, Memory, Unary};
use super::{X14, X15, X16, ZERO};
use crate::backend::emitter::Emitter;
use crate::ir::{Node, Width};
use perilune_vm::Tag;
use perilune_vm::layout::*;
use perilune_vm::table::HashPart;

impl Emitter<'_> {
    pub fn find_node(&mut self, tag: Tag, node: Node) {
        let ([again, next, done], args) = ([(); 3].map(|()| self.asm.label()), &self.graph[node].args);
        self.copy_to(X14, args[0]);
        let key = self.in_register(args[1], X15);
        self.asm.bind(again);
        self.asm.load(X16, X14, NODE_KEY);
        self.asm.binary(Binary::SubSettingFlags, ZERO, X16, key);
        self.asm.jump_if(Flag::NotEqual, next);
        self.asm.access(Access::Load, Width::Byte, X16, Memory::At(X14, NODE_KEY_TAG));
        self.asm.binary_immediate(Binary::SubSettingFlags, ZERO, X16, tag as i64);
        self.asm.jump_if(Flag::Equal, done);
        self.asm.bind(next);
        self.asm.access(Access::Load, Width::Half, X16, Memory::At(X14, NODE_NEXT));
        self.asm.unary(Unary::SignExtend32, X16, X16);
        self.asm.binary(Binary::Add, X14, X14, X16);
        self.asm.jump_on_zero(false, X16, again);
        self.asm.load_immediate(X14, HashPart::empty().address() as i64 + i64::from(HASH_NODES));
        self.asm.bind(done);
        self.define(node, X14);
    }

    /// `x14` is the place in the index, and `x16` the entry there.
    pub fn find_slot(&mut self, node: Node) {
        let &[shape, index, mask, key, hash] = &self.graph[node].args[..] else {
            unreachable!("it has five arguments")
        };
        let [again, done] = [(); 2].map(|()| self.asm.label());
        self.copy_to(X14, hash);
        self.asm.bind(again);
        let mask = self.in_register(mask, X15);
        self.asm.binary(Binary::And, X14, X14, mask);
        let index = self.in_register(index, X15);
        self.asm.access(Access::Load, Width::Byte, X16, Memory::Indexed(index, X14, false));
        self.asm.jump_on_zero(true, X16, done);
        self.asm.adjust(X14, 1);
        let shape = self.in_register(shape, X15);
        self.asm.add_shifted(X15, shape, X16, 3);
        self.asm.load(X15, X15, SHAPE_KEYS - 8);
        // The return address is in the frame.
        let key = self.in_register(key, super::LINK);
        self.asm.binary(Binary::SubSettingFlags, ZERO, X15, key);
        self.asm.jump_if(Flag::NotEqual, again);
        self.asm.bind(done);
        self.define(node, X16);
    }
}
