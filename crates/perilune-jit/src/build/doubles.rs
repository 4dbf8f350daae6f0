//! Arithmetic in LuaJIT's dialect, where integers stand for doubles: see `perilune_bytecode::doubles`.
//!
//! An instruction that has always given an exact integer guards that it does again. Any other works on floats, which
//! no script can tell from the integers that the interpreter may give there.

use super::emit::{Key, Test};
use super::{Builder, Flow};
use crate::ir::{Cond, FloatOp, IntOp, Memory, Node, Pair, Reason, UnaryOp};
use perilune_bytecode::doubles::{EXACT_LIMIT, SMALL_STEP, arith_as_doubles};
use perilune_bytecode::number::ArithOp;
use perilune_vm::Tag;
use perilune_vm::interpreter::feedback::event;

const EXACT_BITS: u32 = EXACT_LIMIT.ilog2();
/// A sum is first held to this, which leaves room for those that follow it to go unchecked.
const ROOMY_BITS: u32 = EXACT_BITS - 4;

impl Builder<'_> {
    /// The operands are numbers, and the operator is not bitwise.
    pub(super) fn arithmetic_as_doubles(&mut self, op: ArithOp, left: Pair, right: Pair) -> Flow<Pair> {
        if let [Some(left), Some(right)] = [left, right].map(|it| self.as_constant(it).and_then(|it| it.as_number()))
            && let Ok(result) = arith_as_doubles(op, left, right)
        {
            return Ok(self.constant(result.into()));
        }
        let on_floats = |builder: &mut Self| {
            let (left, right) = (builder.number_as_float(left), builder.number_as_float(right));
            if op != ArithOp::Mod {
                return Ok(Pair::float(builder.float_arithmetic(op, left, right)));
            }
            let quotient = builder.float_arithmetic(ArithOp::IDiv, left, right);
            let product = builder.ir.float_binary(FloatOp::Mul, quotient, right);
            Ok(Pair::float(builder.ir.float_binary(FloatOp::Sub, left, product)))
        };
        let is_ring = matches!(op, ArithOp::Add | ArithOp::Sub | ArithOp::Mul | ArithOp::Mod | ArithOp::Unm);
        let feedback = self.frame.feedback();
        let is_mixed = (feedback.left.get() | feedback.right.get()).has(Tag::Float)
            && [left, right].into_iter().any(|operand| self.ir.tag(operand).is_none());
        if !is_ring || is_mixed || feedback.saw(event::INEXACT) || self.frame.has_failed(Reason::Range) {
            return on_floats(self);
        }
        let test = self.are_integers(left, right);
        self.choose(test, |builder| builder.exact_arithmetic(op, left.payload, right.payload), on_floats)
    }

    /// The dialect calls `__eq` only if both operands have the same, as they do if they share a metatable.
    pub(super) fn require_shared_equality(&mut self, left: Pair, right: Pair) -> Flow {
        if self.heap.dialect().equality_needs_shared_metamethod {
            self.require_same_metatable(left, right)
        } else {
            Ok(())
        }
    }

    pub(super) fn require_same_metatable(&mut self, left: Pair, right: Pair) -> Flow {
        let [left, right] = [left, right].map(|operand| {
            let metatable = self.metatable_of(operand);
            self.escape(metatable)
        });
        self.guard(Test::new(left, Cond::Eq, right), Reason::Metatable)
    }

    fn exact_arithmetic(&mut self, op: ArithOp, left: Node, right: Node) -> Flow<Pair> {
        match op {
            ArithOp::Unm => self.guard_that(left, Cond::Ne, 0, Reason::Range)?,
            ArithOp::Mod => [left, right].into_iter().try_for_each(|operand| self.require_bits(operand, EXACT_BITS))?,
            ArithOp::Mul => self.require_exact_product(left, right)?,
            _ => {}
        }
        let result = self.integer_arithmetic(op, left, right)?;
        if matches!(op, ArithOp::Add | ArithOp::Sub) {
            self.require_exact_sum(result.payload, [left, right].map(|operand| self.limit_of(operand)))?;
        }
        Ok(result)
    }

    /// Guards that a loop which counts in integers never comes to where doubles would differ.
    pub(super) fn require_exact_loop(&mut self, limit: Node, step: Node) -> Flow {
        if self.limit_of(step) <= SMALL_STEP { Ok(()) } else { self.require_bits(limit, EXACT_BITS) }
    }

    /// The most that an integer's absolute value can be.
    fn limit_of(&self, integer: Node) -> u64 {
        let known = self.ir.recall_all(Key::Limit(integer)).filter_map(|limit| self.ir.graph.as_bits(limit));
        known.fold(1 << self.ir.magnitude_bits(integer), u64::min)
    }

    fn require_exact_sum(&mut self, sum: Node, [left, right]: [u64; 2]) -> Flow {
        let mut limit = left.saturating_add(right);
        if limit >= EXACT_LIMIT as u64 {
            if left.min(right) <= SMALL_STEP {
                return Ok(());
            }
            let is_roomy = !self.frame.has_failed(Reason::Magnitude);
            let (bits, reason) = if is_roomy { (ROOMY_BITS, Reason::Magnitude) } else { (EXACT_BITS, Reason::Range) };
            self.guard_bits(sum, bits, reason)?;
            limit = 1 << bits;
        }
        let limit = self.ir.int(limit as i64);
        self.ir.learn(Key::Limit(sum), limit, Memory::FIXED);
        Ok(())
    }

    /// Guards that an integer is at least -2^bits and less than 2^bits.
    fn require_bits(&mut self, integer: Node, bits: u32) -> Flow {
        let is_known = self.ir.magnitude_bits(integer) <= bits || self.limit_of(integer) < 1 << bits;
        if is_known { Ok(()) } else { self.guard_bits(integer, bits, Reason::Range) }
    }

    fn guard_bits(&mut self, integer: Node, bits: u32, reason: Reason) -> Flow {
        let high = self.ir.with_constant(IntOp::Sar, integer, bits.into());
        let biased = self.ir.with_constant(IntOp::Add, high, 1);
        self.guard_that(biased, Cond::BelowEq, 1, reason)
    }

    /// Guards that a product is within the limit, and is not a negative zero.
    fn require_exact_product(&mut self, left: Node, right: Node) -> Flow {
        let (variable, factor) = if self.ir.graph.as_int(left).is_some() { (right, left) } else { (left, right) };
        if let Some(constant @ 1..EXACT_LIMIT) = self.ir.graph.as_int(factor) {
            return self.require_bits(variable, EXACT_BITS - (constant as u64).next_power_of_two().ilog2());
        }
        if self.ir.magnitude_bits(left) + self.ir.magnitude_bits(right) > EXACT_BITS {
            let [left, right] = [left, right].map(|operand| self.ir.unary(UnaryOp::IntToFloat, operand));
            let product = self.ir.float_binary(FloatOp::Mul, left, right);
            let (size, limit) = (self.ir.unary(UnaryOp::Abs, product), self.ir.graph.float(EXACT_LIMIT as f64));
            self.guard(Test::new(size, Cond::FloatLt, limit), Reason::Range)?;
        }
        let (product, signs) = (self.ir.binary(IntOp::Mul, left, right), self.ir.binary(IntOp::Or, left, right));
        let sign_of_zero = self.ir.select(Test::new(product, Cond::Eq, Node::ZERO), signs, Node::ZERO);
        self.guard_that(sign_of_zero, Cond::Ge, 0, Reason::Range)
    }
}
