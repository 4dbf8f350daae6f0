//! Lua has only 64-bit shifts, so programs spell out rotations and 32-bit arithmetic. This finds them again.

use super::Emitter;
use crate::ir::{IntOp, Node, Op};

const LOW_HALF: i64 = 0xFFFF_FFFF;

impl Emitter {
    fn shift_of(&self, node: Node, op: IntOp) -> Option<(Node, i64)> {
        self.operands_of(node, op).and_then(|(value, count)| Some((value, self.graph.as_int(count)? & 63)))
    }

    /// The value and the count, if two nodes are the halves of its rotation to the right within `width` bits.
    fn halves(&self, first: Node, second: Node, width: i64) -> Option<(Node, i64)> {
        [(first, second), (second, first)].into_iter().find_map(|(low, high)| {
            let (value, count) = self.shift_of(low, IntOp::Shr)?;
            let fits = || width == 64 || (self.is_natural(value) && self.magnitude_bits(value) <= 32);
            (self.shift_of(high, IntOp::Shl)? == (value, width - count) && fits()).then_some((value, count))
        })
    }

    /// `left op right` with a rotation in place of its halves, which may be the last two terms of a chain.
    fn rotated(&mut self, op: IntOp, left: Node, right: Node, width: i64) -> Option<Node> {
        let rotate = if width == 64 { IntOp::RotateRight } else { IntOp::RotateRight32 };
        if let Some((value, count)) = self.halves(left, right, width) {
            return Some(self.with_constant(rotate, value, count));
        }
        let (rest, last) = self.operands_of(left, op)?;
        let (value, count) = self.halves(last, right, width)?;
        let (rest, rotation) =
            (if width == 64 { rest } else { self.low_half(rest, 4) }, self.with_constant(rotate, value, count));
        Some(self.binary(op, rest, rotation))
    }

    /// A node that is cheaper, and has the same low 32 bits.
    fn low_half(&mut self, node: Node, depth: u32) -> Node {
        let Op::Binary(op) = self.graph[node].op else { return node };
        let Some((left, right)) = self.operands_of(node, op).filter(|_| depth > 0) else { return node };
        match op {
            IntOp::And if self.graph.as_int(right) == Some(LOW_HALF) => left,
            IntOp::Or | IntOp::Xor | IntOp::Add => self.rotated(op, left, right, 32).unwrap_or_else(|| {
                let narrow = [left, right].map(|operand| self.low_half(operand, depth - 1));
                if narrow == [left, right] { node } else { self.binary(op, narrow[0], narrow[1]) }
            }),
            _ => node,
        }
    }

    /// A cheaper node for an operation, if it ends one of these idioms.
    pub(super) fn recognize(&mut self, op: IntOp, left: Node, right: Node) -> Option<Node> {
        match (op, self.graph.as_int(right)) {
            (IntOp::Or | IntOp::Xor | IntOp::Add, None)
                if matches!(self.graph[right].op, Op::Binary(IntOp::Shl | IntOp::Shr)) =>
            {
                self.rotated(op, left, right, 64)
            }
            (IntOp::Shr, Some(32)) => {
                let (value, _) = self.shift_of(left, IntOp::Shl).filter(|&(_, count)| count == 32)?;
                Some(self.with_constant(IntOp::And, value, LOW_HALF))
            }
            (IntOp::And, Some(mask @ 0..=LOW_HALF)) => {
                if mask == LOW_HALF && self.is_natural(left) && self.magnitude_bits(left) <= 32 {
                    return Some(left);
                }
                let narrow = self.low_half(left, 3);
                (narrow != left).then(|| self.binary(op, narrow, right))
            }
            _ => None,
        }
    }
}
