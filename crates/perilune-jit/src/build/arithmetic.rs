//! Arithmetic and bitwise operators.

use super::emit::Test;
use super::{Builder, Flow};
use crate::ir::{Class, Cond, FloatOp, IntOp, Node, Op, Pair, Reason, UnaryOp};
use crate::runtime::effects;
use perilune_bytecode::doubles::EXACT_LIMIT;
use perilune_bytecode::instruction::Binary;
use perilune_bytecode::number::{self, ArithOp};
use perilune_vm::Tag;
use perilune_vm::interpreter::feedback::Tags;

impl Builder<'_> {
    pub(super) fn binary_operator(&mut self, operator: Binary, addend: Option<i16>, fallback: usize) -> Flow<Pair> {
        let feedback = self.frame.feedback();
        let second = (self.value_of(operator.second), feedback.right.get());
        let first = (self.operand(operator.first), feedback.left.get());
        let operands = operator.in_order(first, second);
        let are_numbers =
            operands.iter().all(|&(value, seen)| !(self.ir.likely(value, seen) & Tags::NUMBER).is_empty());
        // Any other operands take a second instruction.
        self.add_cost((!are_numbers).into());
        if let Some(result) = self.operator_metamethod(operator.op.into(), operands, fallback) {
            return result;
        }
        if let Some(result) = self.arithmetic_on_numerals(operator.op, operands) {
            return result;
        }
        if let Some(addend) = addend {
            let addend = Pair::integer(self.ir.int(addend));
            return self.arithmetic(ArithOp::Add, [first, (addend, Tags::NONE)]);
        }
        self.arithmetic(operator.op, operands)
    }

    pub(super) fn unary_operator(&mut self, op: ArithOp, register: u8) -> Flow<Pair> {
        let operands = [(self.operand(register), self.frame.feedback().left.get()); 2];
        self.operator_metamethod(op.into(), operands, self.frame.pc).unwrap_or_else(|| self.arithmetic(op, operands))
    }

    /// Each operand comes with the tags that were seen for it.
    pub(super) fn arithmetic(&mut self, op: ArithOp, [left, right]: [(Pair, Tags); 2]) -> Flow<Pair> {
        let (left, right) = (self.insist(left.0, left.1, Tags::NUMBER)?, self.insist(right.0, right.1, Tags::NUMBER)?);
        if !self.heap.dialect().has_integer_subtype && !op.is_bitwise() {
            return self.arithmetic_as_doubles(op, left, right);
        }
        let constants = [left, right].map(|operand| self.as_constant(operand).and_then(|value| value.as_number()));
        if let [Some(left), Some(right)] = constants {
            return number::arith(op, left, right)
                .map(|result| self.constant(result.into()))
                .map_err(|_| self.fall_back());
        }
        if op.is_bitwise() {
            let (left, right) = (self.exact_integer(left)?, self.exact_integer(right)?);
            return self.integer_arithmetic(op, left, right);
        }
        let on_floats = |builder: &mut Self| {
            let (left, right) = (builder.number_as_float(left), builder.number_as_float(right));
            if op == ArithOp::Mod {
                return builder.float_modulo(left, right);
            }
            Ok(Pair::float(builder.float_arithmetic(op, left, right)))
        };
        if matches!(op, ArithOp::Div | ArithOp::Pow) {
            return on_floats(self);
        }
        let test = self.are_integers(left, right);
        self.choose(test, |builder| builder.integer_arithmetic(op, left.payload, right.payload), on_floats)
    }

    /// The test that two numbers are both integers.
    pub(super) fn are_integers(&mut self, left: Pair, right: Pair) -> Test {
        match (self.ir.tag(left), self.ir.tag(right)) {
            (Some(Tag::Float), _) | (_, Some(Tag::Float)) => Test::known(false),
            (Some(_), _) => self.ir.is(right, Tag::Integer),
            (_, Some(_)) => self.ir.is(left, Tag::Integer),
            _ => {
                let both = self.ir.binary(IntOp::Or, left.tag, right.tag);
                self.ir.test(both, Cond::Eq, Tag::Integer as u8)
            }
        }
    }

    /// A number as a float.
    pub(super) fn number_as_float(&mut self, number: Pair) -> Node {
        match self.ir.tag(number) {
            Some(Tag::Float) => self.ir.float_payload(number),
            Some(_) => self.ir.unary(UnaryOp::IntToFloat, number.payload),
            None => {
                let bits = self.bits(number);
                self.ir.pure(Op::AsFloat, Class::Float, &[bits, number.tag])
            }
        }
    }

    /// A float that has been rounded, as an integer, guarding that it fits.
    pub(super) fn rounded_to_integer(&mut self, float: Node, reason: Reason) -> Flow<Node> {
        let limit = if self.heap.dialect().has_integer_subtype { i64::MAX } else { EXACT_LIMIT };
        let (magnitude, bound) = (self.ir.unary(UnaryOp::Abs, float), self.ir.graph.float(limit as f64));
        self.guard(Test::new(magnitude, Cond::FloatLt, bound), reason)?;
        Ok(self.ir.unary(UnaryOp::FloatToInt, float))
    }

    /// A number as an integer, guarding that it has an integer's value.
    pub(super) fn exact_integer(&mut self, number: Pair) -> Flow<Node> {
        let test = self.ir.is(number, Tag::Integer);
        let convert = |builder: &mut Self| {
            let float = builder.ir.float_payload(number);
            let integer = builder.rounded_to_integer(float, Reason::Range)?;
            let back = builder.ir.unary(UnaryOp::IntToFloat, integer);
            builder.guard(Test::new(back, Cond::FloatEq, float), Reason::Range).map(|()| Pair::integer(integer))
        };
        Ok(self.choose(test, |_| Ok(Pair::integer(number.payload)), convert)?.payload)
    }

    pub(super) fn integer_arithmetic(&mut self, op: ArithOp, left: Node, right: Node) -> Flow<Pair> {
        Ok(Pair::integer(match op {
            ArithOp::Add => self.ir.binary(IntOp::Add, left, right),
            ArithOp::Sub => self.ir.binary(IntOp::Sub, left, right),
            ArithOp::Mul => self.ir.binary(IntOp::Mul, left, right),
            ArithOp::BAnd => self.ir.binary(IntOp::And, left, right),
            ArithOp::BOr => self.ir.binary(IntOp::Or, left, right),
            ArithOp::BXor => self.ir.binary(IntOp::Xor, left, right),
            ArithOp::Unm => self.ir.binary(IntOp::Sub, Node::ZERO, left),
            ArithOp::BNot => self.ir.with_constant(IntOp::Xor, left, -1),
            ArithOp::Shl => self.shift(left, right, [IntOp::Shl, IntOp::Shr])?,
            ArithOp::Shr => self.shift(left, right, [IntOp::Shr, IntOp::Shl])?,
            _ => self.integer_division(op == ArithOp::Mod, left, right)?,
        }))
    }

    /// A negative count shifts the other way, and one of 64 or more gives zero.
    fn shift(&mut self, value: Node, count: Node, [forward, backward]: [IntOp; 2]) -> Flow<Node> {
        let is_small = self.ir.test(count, Cond::Below, 64);
        let shifted = self.ir.binary(forward, value, count);
        if self.ir.is_natural(count) && self.ir.magnitude_bits(count) <= 6 {
            return Ok(shifted);
        }
        if self.ir.graph.as_int(count).is_none() && !self.frame.has_failed(Reason::Range) {
            return self.guard(is_small, Reason::Range).map(|()| shifted);
        }
        let negated = self.ir.binary(IntOp::Sub, Node::ZERO, count);
        let (reversed, is_small_negative) =
            (self.ir.binary(backward, value, negated), self.ir.test(negated, Cond::Below, 64));
        let otherwise = self.ir.select(is_small_negative, reversed, Node::ZERO);
        Ok(self.ir.select(is_small, shifted, otherwise))
    }

    /// For a positive divisor, the floored quotient of a negative `x` is the complement of that of `!x`.
    fn integer_division(&mut self, wants_remainder: bool, dividend: Node, divisor: Node) -> Flow<Node> {
        let constant = self.ir.graph.as_int(divisor);
        if constant.map_or(self.frame.has_failed(Reason::Range), |divisor| divisor <= 0) {
            self.guard_that(divisor, Cond::Ne, 0, Reason::Range)?;
            let function = if wants_remainder { effects::INTEGER_MODULO } else { effects::INTEGER_FLOOR_DIVISION };
            return Ok(self.ir.compute(function, &[dividend, divisor]));
        }
        self.guard_that(divisor, Cond::Gt, 0, Reason::Range)?;
        if let Some(power) = constant.filter(|divisor| divisor.count_ones() == 1) {
            let (op, operand) =
                if wants_remainder { (IntOp::And, power - 1) } else { (IntOp::Sar, power.ilog2().into()) };
            return Ok(self.ir.with_constant(op, dividend, operand));
        }
        // Where nothing wraps, a dividend is seldom negative, and a guard keeps its sign off the path to the result.
        let is_known = self.ir.is_natural(dividend);
        let is_guessed =
            !is_known && !self.heap.dialect().has_integer_subtype && !self.frame.has_failed(Reason::Magnitude);
        if is_guessed {
            self.guard_that(dividend, Cond::Ge, 0, Reason::Magnitude)?;
        }
        let sign = if is_known || is_guessed { Node::ZERO } else { self.ir.with_constant(IntOp::Sar, dividend, 63) };
        let magnitude = self.ir.binary(IntOp::Xor, dividend, sign);
        let unsigned = match constant {
            // This reciprocal is exact for every dividend below 2^63.
            Some(divisor) => {
                let reciprocal = (1u128 << (64 + divisor.ilog2())) / divisor as u128 + 1;
                let high = self.ir.with_constant(IntOp::MulHigh, magnitude, reciprocal as i64);
                self.ir.with_constant(IntOp::Shr, high, divisor.ilog2().into())
            }
            None => self.ir.binary(IntOp::UnsignedDiv, magnitude, divisor),
        };
        let quotient = self.ir.binary(IntOp::Xor, unsigned, sign);
        if !wants_remainder {
            return Ok(quotient);
        }
        let product = self.ir.binary(IntOp::Mul, quotient, divisor);
        Ok(self.ir.binary(IntOp::Sub, dividend, product))
    }

    pub(super) fn float_arithmetic(&mut self, op: ArithOp, left: Node, right: Node) -> Node {
        match op {
            ArithOp::Add => self.ir.float_binary(FloatOp::Add, left, right),
            ArithOp::Sub => self.ir.float_binary(FloatOp::Sub, left, right),
            ArithOp::Mul => self.ir.float_binary(FloatOp::Mul, left, right),
            ArithOp::Div => self.ir.float_binary(FloatOp::Div, left, right),
            ArithOp::IDiv => {
                let quotient = self.ir.float_binary(FloatOp::Div, left, right);
                self.ir.unary(UnaryOp::Floor, quotient)
            }
            ArithOp::Pow if self.ir.graph.as_float(right) == Some(2.0) => {
                self.ir.float_binary(FloatOp::Mul, left, left)
            }
            ArithOp::Pow => self.ir.compute(effects::FLOAT_POWER, &[left, right]),
            _ => self.ir.unary(UnaryOp::FloatNeg, left),
        }
    }
}
