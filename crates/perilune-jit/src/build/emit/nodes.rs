//! Arithmetic. Each operation is folded if it can be, and reused if it is already known.

use super::{Emitter, Key, Test};
use crate::ir::{Class, FloatOp, IntOp, Memory, Node, Op, UnaryOp};

impl Emitter {
    /// The constant that a node is known to equal, or else the node.
    pub fn simplest(&self, node: Node) -> Node {
        if self.graph[node].op.is_floating() { node } else { self.recall(Key::Equals(node)).unwrap_or(node) }
    }

    pub fn pure(&mut self, op: Op, class: Class, args: &[Node]) -> Node {
        let key = Key::Value(op, args[0], args.get(1).copied().unwrap_or(Node::UNDEFINED));
        self.reuse(key, Memory::FIXED, |ir| ir.push(op, class, args))
    }

    pub fn binary(&mut self, op: IntOp, left: Node, right: Node) -> Node {
        use IntOp::*;
        match (op, self.graph.as_int(left), self.graph.as_int(right)) {
            (_, Some(left), Some(right)) => self.int(op.apply(left, right)),
            (_, Some(_), None) if op.commutes() => self.binary(op, right, left),
            (Add | Sub | Or | Xor | Shl | Shr | Sar, _, Some(0))
            | (Mul | UnsignedDiv, _, Some(1))
            | (And, _, Some(-1)) => left,
            (Mul | And, _, Some(0)) => Node::ZERO,
            (Sub, _, Some(value)) => self.with_constant(Add, left, value.wrapping_neg()),
            (Mul | UnsignedDiv, _, Some(value)) if value > 0 && value.count_ones() == 1 => {
                self.with_constant(if op == Mul { Shl } else { Shr }, left, value.ilog2().into())
            }
            (Add, _, Some(value)) if self.split_offset(left).1 != 0 => {
                let (inner, offset) = self.split_offset(left);
                self.with_constant(Add, inner, offset.wrapping_add(value))
            }
            // The base moves.
            _ if left == Node::BASE => self.push(Op::Binary(op), Class::Int, &[left, right]),
            _ => {
                self.recognize(op, left, right).unwrap_or_else(|| self.pure(Op::Binary(op), Class::Int, &[left, right]))
            }
        }
    }

    pub fn with_constant(&mut self, op: IntOp, left: Node, right: i64) -> Node {
        let right = self.int(right);
        self.binary(op, left, right)
    }

    /// A node as another plus a constant.
    pub fn split_offset(&self, node: Node) -> (Node, i64) {
        self.operands_of(node, IntOp::Add)
            .and_then(|(left, right)| Some((left, self.graph.as_int(right)?)))
            .unwrap_or((node, 0))
    }

    /// The operands of a node that is `op`. Only while the result is still known are they sure to be at hand.
    pub(super) fn operands_of(&self, node: Node, op: IntOp) -> Option<(Node, Node)> {
        let inst = Some(&self.graph[node]).filter(|inst| inst.op == Op::Binary(op) && inst.args[0] != Node::BASE)?;
        let (left, right) = (inst.args[0], inst.args[1]);
        (self.recall(Key::Value(inst.op, left, right)) == Some(node)).then_some((left, right))
    }

    pub fn float_binary(&mut self, op: FloatOp, left: Node, right: Node) -> Node {
        match (op, self.graph.as_float(left), self.graph.as_float(right)) {
            (_, Some(a), Some(b)) => self.graph.float([a + b, a - b, a * b, a / b][op as usize]),
            // Dividing by a power of two is multiplying by another.
            (FloatOp::Div, _, Some(divisor)) if divisor.to_bits() << 12 == 0 && divisor.recip().is_normal() => {
                let factor = self.graph.float(divisor.recip());
                self.float_binary(FloatOp::Mul, left, factor)
            }
            _ => self.pure(Op::FloatBinary(op), Class::Float, &[left, right]),
        }
    }

    pub fn unary(&mut self, op: UnaryOp, value: Node) -> Node {
        use UnaryOp::*;
        match (op, self.graph[value].op) {
            (IntToFloat, Op::Int(integer)) => self.graph.float(integer as f64),
            (SignExtend32, Op::Int(integer)) => self.int(integer as i32),
            (FloatFromBits, Op::Int(bits)) => self.graph.float(f64::from_bits(bits as u64)),
            (FloatToBits, Op::Float(bits)) => self.int(bits as i64),
            (FloatNeg, Op::Float(bits)) => self.graph.float(-f64::from_bits(bits)),
            (FloatToBits, Op::Unary(FloatFromBits)) | (FloatFromBits, Op::Unary(FloatToBits)) => {
                self.graph[value].args[0]
            }
            _ => self.pure(Op::Unary(op), op.class(), &[value]),
        }
    }

    /// `yes` if a test of integers holds, else `no`.
    pub fn select(&mut self, test: Test, yes: Node, no: Node) -> Node {
        match self.decide(test) {
            Some(holds) => [no, yes][usize::from(holds)],
            None if yes == no => yes,
            None => self.push(Op::Select(test.cond), Class::Int, &[test.left, test.right, yes, no]),
        }
    }
}
