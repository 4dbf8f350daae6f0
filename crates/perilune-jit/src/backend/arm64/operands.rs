//! Addresses and moves. Nothing here changes the flags.

use super::assembler::{Access, Memory, Unary, scale};
use super::{SP, X14, X15, X16, ZERO};
use crate::backend::Location;
use crate::backend::emitter::Emitter;
use crate::backend::moves::Source;
use crate::ir::{Address, Node, Width};

fn spill_slot(slot: u32) -> Memory {
    Memory::At(SP, slot as i32 * 8)
}

impl Emitter<'_> {
    /// The address that a load or a store names. It leaves `x14` free.
    pub fn address(&mut self, at: Address, access: Node) -> Memory {
        let (base, index) = (self.graph[access].args[0], self.graph[access].args[1]);
        let base = self.in_register(base, X15);
        if index == Node::ZERO {
            return Memory::At(base, at.offset);
        }
        let index = self.in_register(index, X16);
        if at.offset == 0 && (at.shift == 0 || at.shift == scale(at.width)) {
            return Memory::Indexed(base, index, at.shift != 0);
        }
        self.asm.add_shifted(X15, base, index, at.shift);
        Memory::At(X15, at.offset)
    }

    /// The bits of a node of either class in an integer register, which may be the one that reads as zero.
    pub fn bits_in_register(&mut self, node: Node, scratch: u8) -> u8 {
        match self.allocation.location(node) {
            Location::Int(register) => register,
            _ if self.graph.as_bits(node) == Some(0) => ZERO,
            _ => {
                self.transfer(Location::Int(scratch), Source::of(&self.allocation, node));
                scratch
            }
        }
    }

    /// Any move. One into memory may take `x14`.
    pub fn transfer(&mut self, to: Location, from: Source) {
        use Location::{Float, Int, Spill};
        use Source::{Floating, Place};
        let asm = &mut self.asm;
        match (to, from) {
            _ if from == Place(to) || from == Floating(Node::UNDEFINED) => {}
            (Int(to), Place(Int(from))) => asm.copy(to, from),
            (Int(to), Place(Float(from))) => asm.unary(Unary::FloatToBits, to, from),
            (Int(to), Place(Spill(from))) => asm.access(Access::Load, Width::Word, to, spill_slot(from)),
            (Float(to), Place(Int(from))) => asm.unary(Unary::FloatFromBits, to, from),
            (Float(to), Place(Float(from))) => asm.unary(Unary::FloatMove, to, from),
            (Float(to), Place(Spill(from))) => asm.access(Access::LoadFloat, Width::Word, to, spill_slot(from)),
            (Spill(to), Place(Int(from))) => asm.access(Access::Store, Width::Word, from, spill_slot(to)),
            (Spill(to), Place(Float(from))) => asm.access(Access::StoreFloat, Width::Word, from, spill_slot(to)),
            (Spill(_), _) => {
                self.transfer(Int(X14), from);
                self.transfer(to, Place(Int(X14)));
            }
            (_, Floating(Node::VM)) => self.transfer(to, Place(Int(super::VM))),
            (_, Floating(Node::BASE)) => self.transfer(to, Place(Int(super::BASE))),
            (Int(to), Floating(node)) => asm.load_immediate(to, self.graph.as_bits(node).unwrap_or(0) as i64),
            (Float(to), Floating(node)) => asm.load_float_immediate(to, self.graph.as_bits(node).unwrap_or(0)),
            (Location::None, _) | (_, Place(Location::None)) => unreachable!("a move has two places"),
        }
    }
}
