//! Bounds on integers, from the few operations that made them.

use super::Emitter;
use crate::ir::{Graph, IntOp, Node, Op, UnaryOp, Width};

const DEEPEST: u32 = 8;

/// The integer lies from -2^bits, or from zero if it is natural, up to just below 2^bits.
#[derive(Clone, Copy)]
struct Bound {
    bits: u32,
    is_natural: bool,
}

impl Bound {
    const NONE: Bound = Bound { bits: 63, is_natural: false };

    /// Past 63 bits an integer wraps, and may be anything.
    fn new(bits: u32, is_natural: bool) -> Bound {
        if bits > 63 { Bound::NONE } else { Bound { bits, is_natural } }
    }

    fn of(graph: &Graph, node: Node, depth: u32) -> Bound {
        let inst = &graph[node];
        let op = match inst.op {
            Op::Int(value) => return Bound::new(64 - (value ^ (value >> 63)).leading_zeros(), value >= 0),
            Op::Load(_) | Op::Read(_) => {
                let narrow = inst.op.loaded().filter(|at| at.width != Width::Word);
                return narrow.map_or(Bound::NONE, |at| Bound::new(8 << at.width as u32, true));
            }
            Op::Unary(UnaryOp::SignExtend32) => return Bound::new(31, false),
            Op::Binary(IntOp::RotateRight32) => return Bound::new(32, true),
            Op::Binary(op) if depth < DEEPEST => op,
            _ => return Bound::NONE,
        };
        let [left, right] = [0, 1].map(|index| Bound::of(graph, inst.args[index], depth + 1));
        let (wider, are_natural) = (left.bits.max(right.bits), left.is_natural && right.is_natural);
        match (op, graph.as_int(inst.args[1]).map(|count| count as u32 & 63)) {
            (IntOp::Add, _) => Bound::new(wider + 1, are_natural),
            (IntOp::Sub, _) => Bound::new(wider + 1, false),
            (IntOp::Mul, _) => Bound::new(left.bits + right.bits + u32::from(!are_natural), are_natural),
            (IntOp::And, _) if left.is_natural || right.is_natural => {
                [left, right].into_iter().filter(|it| it.is_natural).min_by_key(|it| it.bits).unwrap_or(Bound::NONE)
            }
            (IntOp::And | IntOp::Or | IntOp::Xor, _) => Bound::new(wider, are_natural),
            (IntOp::Shl, Some(count)) => Bound::new(left.bits + count, left.is_natural),
            (IntOp::Shr | IntOp::Sar, count) if left.is_natural || op == IntOp::Sar => {
                Bound::new(left.bits.saturating_sub(count.unwrap_or(0)), left.is_natural)
            }
            (IntOp::Shr, Some(count @ 1..)) => Bound::new(64 - count, true),
            _ => Bound::NONE,
        }
    }
}

impl Emitter {
    pub fn is_natural(&self, integer: Node) -> bool {
        Bound::of(&self.graph, integer, 0).is_natural
    }

    /// The integer is at least -2^n and less than 2^n.
    pub fn magnitude_bits(&self, integer: Node) -> u32 {
        Bound::of(&self.graph, integer, 0).bits
    }
}
