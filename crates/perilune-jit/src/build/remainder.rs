//! The remainder of floats, exactly as `number::float_mod` has it.

use super::emit::Test;
use super::flow::Outcomes;
use super::{Builder, Flow};
use crate::backend;
use crate::ir::{Class, Cond, FloatOp, IntOp, Node, Op, Pair, Reason, UnaryOp};
use crate::runtime::effects;
use perilune_bytecode::number::EXACT_QUOTIENT;

/// Beyond this, a multiple of the divisor that is just past the dividend could overflow.
const MAX_POWER: f64 = 1e150;

impl Builder<'_> {
    pub(super) fn float_modulo(&mut self, dividend: Node, divisor: Node) -> Flow<Pair> {
        let constant = self.ir.graph.as_float(divisor);
        let is_power_of_two = constant.is_some_and(|it| it.to_bits() << 12 == 0 && (1.0..MAX_POWER).contains(&it));
        let in_full = |builder: &mut Self| Pair::float(builder.ir.compute(effects::FLOAT_MODULO, &[dividend, divisor]));
        if constant.is_some_and(|divisor| divisor.is_nan() || divisor <= 0.0)
            || !(is_power_of_two || backend::has_fused_multiply())
        {
            return Ok(in_full(self));
        }
        let (mut outcomes, mut others) = (Outcomes::new(), Outcomes::new());
        let outcome = self.quick_modulo(dividend, divisor, is_power_of_two, &mut others);
        self.finish_case(outcome, &mut outcomes);
        if self.merge(others).is_ok() {
            self.ir.mark_cold();
            let remainder = in_full(self);
            self.finish_case(Ok(remainder), &mut outcomes);
        }
        self.join(outcomes)
    }

    /// What it does not cover fails a guard, or, once one has failed, is added to `others`.
    fn quick_modulo(
        &mut self,
        dividend: Node,
        divisor: Node,
        is_power_of_two: bool,
        others: &mut Outcomes,
    ) -> Flow<Pair> {
        let (is_wary, zero) = (self.frame.has_failed(Reason::Range), self.ir.graph.float(0.0));
        let mut require = |builder: &mut Self, test: Test| match is_wary {
            true => builder.divert(test, others),
            false => builder.guard(test, Reason::Range),
        };
        require(self, Test::new(zero, Cond::FloatLt, divisor))?;
        let quotient = self.ir.float_binary(FloatOp::Div, dividend, divisor);
        let (whole, limit) =
            (self.ir.unary(UnaryOp::Floor, quotient), if is_power_of_two { f64::INFINITY } else { EXACT_QUOTIENT });
        let remainder = if is_power_of_two {
            let product = self.ir.float_binary(FloatOp::Mul, whole, divisor);
            self.ir.float_binary(FloatOp::Sub, dividend, product)
        } else {
            self.ir.push(Op::SubtractProduct, Class::Float, &[whole, divisor, dividend])
        };
        // As bits, a negative number, a negative zero and a NaN all lie above the limit.
        let bits = self.ir.unary(UnaryOp::FloatToBits, quotient);
        let bits = if is_wary { self.ir.with_constant(IntOp::And, bits, i64::MAX) } else { bits };
        let is_small = self.ir.test(bits, Cond::Below, limit.to_bits() as i64);
        require(self, is_small)?;
        if is_wary || !is_power_of_two {
            require(self, Test::new(zero, Cond::FloatLe, remainder))?;
        }
        if !is_wary {
            return Ok(Pair::float(remainder));
        }
        // A remainder of zero has the sign of the dividend.
        let [own, given] = [remainder, dividend].map(|float| self.ir.unary(UnaryOp::FloatToBits, float));
        let sign = self.ir.with_constant(IntOp::And, given, i64::MIN);
        let signed = self.ir.select(Test::new(own, Cond::Eq, Node::ZERO), sign, own);
        Ok(Pair::float(self.ir.unary(UnaryOp::FloatFromBits, signed)))
    }
}
