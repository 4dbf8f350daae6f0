//! Operands and moves. Nothing here changes the flags.

use super::assembler::Operand;
use super::{BASE, RAX, RCX, RSP, VM};
use crate::backend::Location;
use crate::backend::emitter::Emitter;
use crate::backend::moves::Source;
use crate::ir::{Address, Node, Op, Width};

pub(super) fn spill_slot(slot: u32) -> Operand {
    Operand::at(RSP, slot as i32 * 8)
}

impl Emitter<'_> {
    pub fn immediate(&self, node: Node) -> Option<i32> {
        i32::try_from(self.graph.as_int(node)?).ok()
    }

    /// A register or memory operand. A folded load may take `rcx`, and for a moment `rax`.
    pub fn operand(&mut self, node: Node) -> Operand {
        match (self.allocation.location(node), self.graph[node].op) {
            (Location::Int(register) | Location::Float(register), _) => Operand::Register(register),
            (Location::Spill(slot), _) => spill_slot(slot),
            (_, Op::Load(at)) => self.address(at, node),
            (_, Op::Vm) => Operand::Register(VM),
            (_, Op::Base) => Operand::Register(BASE),
            _ => Operand::Constant(self.graph.as_bits(node).unwrap_or(0)),
        }
    }

    /// The address that a load or a store names. It leaves `rax` free.
    pub fn address(&mut self, at: Address, access: Node) -> Operand {
        let (base, index) = (self.graph[access].args[0], self.graph[access].args[1]);
        let base = self.in_register(base, RCX);
        if index == Node::ZERO {
            return Operand::at(base, at.offset);
        }
        let index = self.in_register(index, if base == RCX { RAX } else { RCX });
        let address = Operand::Memory { base, index: Some((index, at.shift)), offset: at.offset };
        if index != RAX {
            return address;
        }
        self.asm.lea(RCX, address);
        Operand::at(RCX, 0)
    }

    /// Any move. One into memory may take `rax`.
    pub fn transfer(&mut self, to: Location, from: Source) {
        use Location::{Float, Int, Spill};
        let asm = &mut self.asm;
        match (to, from) {
            _ if from == Source::Place(to) || from == Source::Floating(Node::UNDEFINED) => {}
            (Int(to), Source::Place(Int(from))) => asm.load(Width::Word, to, Operand::Register(from)),
            (Int(to), Source::Place(Float(from))) => {
                asm.encode(Some(0x66), Width::Word, &[0x0F, 0x7E], from, Operand::Register(to))
            }
            (Int(to), Source::Place(Spill(from))) => asm.load(Width::Word, to, spill_slot(from)),
            (Float(to), Source::Place(Int(from))) => {
                asm.encode(Some(0x66), Width::Word, &[0x0F, 0x6E], to, Operand::Register(from))
            }
            (Float(to), Source::Place(Float(from))) => {
                asm.encode(None, Width::Half, &[0x0F, 0x28], to, Operand::Register(from))
            }
            (Float(to), Source::Place(Spill(from))) => asm.sse(0xF2, 0x10, to, spill_slot(from)),
            (Spill(to), Source::Place(Int(from))) => asm.store(Width::Word, spill_slot(to), from),
            (Spill(to), Source::Place(Float(from))) => asm.sse(0xF2, 0x11, from, spill_slot(to)),
            (Spill(_), _) => {
                self.transfer(Int(RAX), from);
                self.transfer(to, Source::Place(Int(RAX)));
            }
            (Int(to), Source::Floating(node)) => match self.graph.as_bits(node) {
                Some(bits) => asm.load_immediate(to, bits as i64),
                None => {
                    let operand = self.operand(node);
                    self.asm.load(Width::Word, to, operand);
                }
            },
            (Float(to), Source::Floating(node)) => {
                let operand = self.operand(node);
                self.asm.sse(0xF2, 0x10, to, operand);
            }
            (Location::None, _) | (_, Source::Place(Location::None)) => unreachable!("a move has two places"),
        }
    }
}
