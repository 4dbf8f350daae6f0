//! The `bit` module, on numbers.
//!
//! Its operations look only at the low 32 bits of their operands, and extend the sign of their results. So an operand
//! is taken from before its extension, and in a chain of operations only the last extension is left in use.

use super::emit::Key;
use super::{Builder, Flow};
use crate::ir::{FloatOp, IntOp, Node, Op, Pair, UnaryOp};
use perilune_intrinsics::bit::{BIT_BIAS, BitOp};
use perilune_vm::Tag;

impl Builder<'_> {
    /// The operands are numbers, as many as `op` takes.
    pub(super) fn bit_operation(&mut self, op: BitOp, operands: &[Pair]) -> Flow<Pair> {
        let mut bits = self.low_bits(operands[0]);
        if op.is_unary() {
            bits = self.apply_to_bits(op, bits, Node::ZERO);
        }
        for &operand in &operands[1..] {
            let right = self.low_bits(operand);
            bits = self.apply_to_bits(op, bits, right);
        }
        Ok(Pair::integer(self.extend_sign(bits)))
    }

    fn extend_sign(&mut self, bits: Node) -> Node {
        if self.ir.magnitude_bits(bits) < 32 { bits } else { self.ir.unary(UnaryOp::SignExtend32, bits) }
    }

    /// An integer whose low 32 bits are the number's.
    fn low_bits(&mut self, number: Pair) -> Node {
        if self.ir.tag(number) == Some(Tag::Integer) {
            return self.before_extension(number.payload);
        }
        let (float, bias) = (self.ir.float_payload(number), self.ir.graph.float(BIT_BIAS));
        let biased = self.ir.float_binary(FloatOp::Add, float, bias);
        let (bits, is_integer) = (self.ir.unary(UnaryOp::FloatToBits, biased), self.ir.is(number, Tag::Integer));
        self.ir.select(is_integer, number.payload, bits)
    }

    fn before_extension(&mut self, integer: Node) -> Node {
        if let Some(constant) = self.ir.graph.as_int(integer) {
            return self.ir.int(constant as i32);
        }
        let inst = &self.ir.graph[integer];
        // Only while the extension is still known is its operand sure to be at hand.
        let is_known = || self.ir.recall(Key::Value(inst.op, inst.args[0], Node::UNDEFINED)) == Some(integer);
        if inst.op == Op::Unary(UnaryOp::SignExtend32) && is_known() { inst.args[0] } else { integer }
    }

    fn apply_to_bits(&mut self, op: BitOp, left: Node, right: Node) -> Node {
        let count = |builder: &mut Self| builder.ir.with_constant(IntOp::And, right, 31);
        match op {
            BitOp::Truncate => left,
            BitOp::Not => self.ir.with_constant(IntOp::Xor, left, -1),
            BitOp::And => self.ir.binary(IntOp::And, left, right),
            BitOp::Or => self.ir.binary(IntOp::Or, left, right),
            BitOp::Xor => self.ir.binary(IntOp::Xor, left, right),
            BitOp::ShiftLeft => {
                let count = count(self);
                self.ir.binary(IntOp::Shl, left, count)
            }
            BitOp::ShiftRight => {
                let (unsigned, count) = (self.ir.with_constant(IntOp::And, left, u32::MAX.into()), count(self));
                self.ir.binary(IntOp::Shr, unsigned, count)
            }
            BitOp::ShiftRightSigned => {
                let (signed, count) = (self.extend_sign(left), count(self));
                self.ir.binary(IntOp::Sar, signed, count)
            }
            BitOp::RotateRight => self.ir.binary(IntOp::RotateRight32, left, right),
            BitOp::RotateLeft => {
                let opposite = self.ir.binary(IntOp::Sub, Node::ZERO, right);
                self.ir.binary(IntOp::RotateRight32, left, opposite)
            }
            BitOp::Swap => {
                let [odd, even] = [(8, !0x00FF_00FF), (24, 0x00FF_00FF)].map(|(count, mask)| {
                    let rotated = self.ir.with_constant(IntOp::RotateRight32, left, count);
                    self.ir.with_constant(IntOp::And, rotated, mask)
                });
                self.ir.binary(IntOp::Or, odd, even)
            }
        }
    }
}
