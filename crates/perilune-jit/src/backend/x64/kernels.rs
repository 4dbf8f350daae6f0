//! Four turns of a loop at a time, with AVX2.

use super::assembler::{Alu, Flag, Operand, Vex};
use super::{INTEGER_ARGUMENTS, RAX, RDI, RSI};
use crate::backend::emitter::Emitter;
use crate::ir::{Kernel, Lane, Node, Stream, Width};
use perilune_vm::Tag;

const LANES: i32 = 4;

impl Emitter<'_> {
    pub fn kernel(&mut self, kernel: &Kernel, node: Node) {
        self.preserving(node, |this| {
            this.pass_arguments(&this.graph[node].args);
            this.kernel_loop(kernel);
        });
        self.define(node, RAX);
    }

    /// `rdi` is the index, `rsi` its end, and `rax` its negation. Payloads run downward, and so do the lanes.
    fn kernel_loop(&mut self, kernel: &Kernel) {
        let (asm, base) = (&mut self.asm, |stream: Stream| INTEGER_ARGUMENTS[2 + usize::from(stream.array)]);
        let payloads = |stream: Stream| {
            let offset = -8 * (i32::from(stream.bias) + LANES - 1);
            Operand::Memory { base: base(stream), index: Some((RAX, 3)), offset }
        };
        let [again, done] = [(); 2].map(|()| asm.label());
        (0..kernel.scalars).for_each(|scalar| asm.vex(Vex::packed(2, 0x19), scalar, 0, Operand::Register(scalar)));
        asm.load(Width::Word, RAX, Operand::Register(RDI));
        asm.wide(&[0xF7], 3, Operand::Register(RAX));
        asm.alu(Alu::Sub, RSI, Operand::Register(RDI));
        asm.alu_immediate(Alu::Sub, Width::Word, Operand::Register(RSI), LANES);
        asm.jump_if(Flag::Below, done);
        asm.align(16);
        asm.bind(again);
        for &stream in &kernel.streams {
            let tags =
                Operand::Memory { base: base(stream), index: Some((RDI, 0)), offset: i32::from(stream.bias) - 1 };
            asm.alu_immediate(Alu::Cmp, Width::Half, tags, i32::from_le_bytes([Tag::Float as u8; 4]));
            asm.jump_if(Flag::NotEqual, done);
        }
        let mut next = kernel.scalars;
        for &step in &kernel.steps {
            match step {
                Lane::Load(stream) => asm.vex(Vex::packed(1, 0x10), next, 0, payloads(stream)),
                Lane::Binary(op, left, right) => {
                    asm.vex(Vex::packed(1, [0x58, 0x5C, 0x59, 0x5E][op as usize]), next, left, Operand::Register(right))
                }
                Lane::Sqrt(value) => asm.vex(Vex::packed(1, 0x51), next, 0, Operand::Register(value)),
                Lane::Store(stream, value) => {
                    asm.vex(Vex::packed(1, 0x11), value, 0, payloads(stream));
                    continue;
                }
            }
            next += 1;
        }
        for (alu, register) in [(Alu::Add, RDI), (Alu::Sub, RAX), (Alu::Sub, RSI)] {
            asm.alu_immediate(alu, Width::Word, Operand::Register(register), LANES);
        }
        asm.jump_if(Flag::AboveEq, again);
        asm.bind(done);
        // vzeroupper, without which the older instructions would be slow.
        asm.raw(&[0xC5, 0xF8, 0x77]);
        asm.load(Width::Word, RAX, Operand::Register(RDI));
    }
}
