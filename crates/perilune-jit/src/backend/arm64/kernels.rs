//! Two turns of a loop at a time, with NEON.

use super::assembler::{Access, Binary, Flag, Memory, Unary};
use super::{INTEGER_ARGUMENTS, X14, X15, X16, ZERO};
use crate::backend::emitter::Emitter;
use crate::ir::{Kernel, Lane, Node, Stream, Width};
use perilune_vm::Tag;

const LANES: i32 = 2;
const INDEX: u8 = INTEGER_ARGUMENTS[0];
const LEFT: u8 = INTEGER_ARGUMENTS[1];

/// The registers from 8 to 15 belong to the code around.
fn register(value: u8) -> u8 {
    if value < 8 { value } else { value + 8 }
}

impl Emitter<'_> {
    pub fn kernel(&mut self, kernel: &Kernel, node: Node) {
        self.preserving(node, |this| {
            this.pass_arguments(&this.graph[node].args);
            this.kernel_loop(kernel);
        });
        self.define(node, X14);
    }

    /// `x14` is the negated index. Payloads run downward, and so do the lanes.
    fn kernel_loop(&mut self, kernel: &Kernel) {
        let (asm, base) = (&mut self.asm, |stream: Stream| INTEGER_ARGUMENTS[2 + usize::from(stream.array)]);
        let [again, done] = [(); 2].map(|()| asm.label());
        (0..kernel.scalars).for_each(|scalar| asm.unary(Unary::VectorSpread, scalar, scalar));
        asm.binary(Binary::Sub, LEFT, LEFT, INDEX);
        asm.bind(again);
        asm.binary_immediate(Binary::SubSettingFlags, LEFT, LEFT, LANES.into());
        asm.jump_if(Flag::Below, done);
        for &stream in &kernel.streams {
            asm.binary(Binary::Add, X15, base(stream), INDEX);
            asm.access(Access::Load, Width::Short, X16, Memory::At(X15, i32::from(stream.bias) - 1));
            asm.binary_immediate(Binary::SubSettingFlags, ZERO, X16, u16::from_le_bytes([Tag::Float as u8; 2]).into());
            asm.jump_if(Flag::NotEqual, done);
        }
        asm.binary(Binary::Sub, X14, ZERO, INDEX);
        let mut next = kernel.scalars;
        for &step in &kernel.steps {
            if let Lane::Load(stream) | Lane::Store(stream, _) = step {
                asm.add_shifted(X15, base(stream), X14, 3);
                asm.adjust(X15, -8 * (i32::from(stream.bias) + LANES - 1));
            }
            match step {
                Lane::Load(_) => asm.unary(Unary::VectorLoad, register(next), X15),
                Lane::Binary(op, left, right) => {
                    let op = [Binary::VectorAdd, Binary::VectorSub, Binary::VectorMul, Binary::VectorDiv][op as usize];
                    asm.binary(op, register(next), register(left), register(right));
                }
                Lane::Sqrt(value) => asm.unary(Unary::VectorSqrt, register(next), register(value)),
                Lane::Store(_, value) => {
                    asm.unary(Unary::VectorStore, register(value), X15);
                    continue;
                }
            }
            next += 1;
        }
        asm.adjust(INDEX, LANES);
        asm.jump(again);
        asm.bind(done);
        asm.copy(X14, INDEX);
    }
}
