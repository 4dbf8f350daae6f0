//! Searches for a key, in a hash part or a shape.

use super::assembler::{Alu, Flag, Operand};
use super::{RAX, RCX};
use crate::backend::emitter::Emitter;
use crate::ir::{Node, Width};
use perilune_vm::Tag;
use perilune_vm::layout::*;
use perilune_vm::table::HashPart;

impl Emitter<'_> {
    pub fn find_node(&mut self, tag: Tag, node: Node) {
        let ([again, next, done], args) = ([(); 3].map(|()| self.asm.label()), &self.graph[node].args);
        self.copy_to(RAX, args[0]);
        self.asm.bind(again);
        let key = self.in_register(args[1], RCX);
        self.asm.alu(Alu::Cmp, key, Operand::at(RAX, NODE_KEY));
        self.asm.jump_if(Flag::NotEqual, next);
        self.asm.alu_immediate(Alu::Cmp, Width::Byte, Operand::at(RAX, NODE_KEY_TAG), tag as i32);
        self.asm.jump_if(Flag::Equal, done);
        self.asm.bind(next);
        self.asm.wide(&[0x63], RCX, Operand::at(RAX, NODE_NEXT));
        self.asm.alu(Alu::Add, RAX, Operand::Register(RCX));
        self.asm.wide(&[0x85], RCX, Operand::Register(RCX));
        self.asm.jump_if(Flag::NotEqual, again);
        self.asm.load_immediate(RAX, HashPart::empty().address() as i64 + i64::from(HASH_NODES));
        self.asm.bind(done);
        self.define(node, RAX);
    }

    /// `rax` is the place in the index, and `rcx` the entry there.
    pub fn find_slot(&mut self, node: Node) {
        let &[shape, index, mask, key, hash] = &self.graph[node].args[..] else {
            unreachable!("it has five arguments")
        };
        let [again, done] = [(); 2].map(|()| self.asm.label());
        let [shape, index, mask, key] = [shape, index, mask, key].map(|argument| self.operand(argument));
        let load_entry = |this: &mut Self, offset: i32| {
            let base = if let Operand::Register(base) = index { base } else { RCX };
            this.asm.load(Width::Word, base, index);
            this.asm.load(Width::Byte, RCX, Operand::Memory { base, index: Some((RAX, 0)), offset });
        };
        self.copy_to(RAX, hash);
        self.asm.bind(again);
        self.asm.alu(Alu::And, RAX, mask);
        load_entry(self, 0);
        self.asm.wide(&[0x85], RCX, Operand::Register(RCX));
        self.asm.jump_if(Flag::Equal, done);
        self.asm.alu_immediate(Alu::Add, Width::Word, Operand::Register(RAX), 1);
        if let (Operand::Register(base), Operand::Register(key)) = (shape, key) {
            self.asm.alu(Alu::Cmp, key, Operand::Memory { base, index: Some((RCX, 3)), offset: SHAPE_KEYS - 8 });
            self.asm.jump_if(Flag::NotEqual, again);
        } else {
            self.asm.wide(&[0xC1], 4, Operand::Register(RCX));
            self.asm.raw(&[3]);
            self.asm.alu(Alu::Add, RCX, shape);
            self.asm.load(Width::Word, RCX, Operand::at(RCX, SHAPE_KEYS - 8));
            self.asm.alu(Alu::Cmp, RCX, key);
            self.asm.jump_if(Flag::NotEqual, again);
            load_entry(self, -1);
        }
        self.asm.bind(done);
        self.define(node, RCX);
    }
}
