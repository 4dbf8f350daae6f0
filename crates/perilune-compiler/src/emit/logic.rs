//! Conditions: comparisons, `and`, `or` and `not`.

use perilune_bytecode::number::{Number, float_to_integer};
use perilune_bytecode::puc::{OpCode, Word};

use super::expr::Value;
use super::operators::immediate;
use super::{Emitter, Expr, Jumps, Literal, Operand, Pc};
use crate::error::Result;

/// The operand as a comparison's `sB`, if it is a small whole number.
pub(super) fn comparison_immediate(operand: &Operand) -> Option<u8> {
    immediate(operand.number()?.to_integer()?)
}

/// A comparison's operand C. It matters only for an immediate, but `luac` sets it for any whole float it considers.
fn is_whole_float(operand: &Operand) -> bool {
    matches!(operand.value, Value::Literal(Literal::Number(Number::Float(float))) if float_to_integer(float).is_some())
}

impl Emitter {
    /// Gives the jumps taken when the truth of `expr` is `truth`; otherwise control goes on.
    pub fn jumps_if(&mut self, expr: Expr, truth: bool) -> Result<Jumps> {
        let operand = self.evaluate(expr);
        self.exit_if(operand, truth)
    }

    /// The jumps taken when a loop's condition fails.
    pub fn loop_condition(&mut self, expr: Expr) -> Result<Jumps> {
        let mut operand = self.evaluate(expr);
        if let Expr::Operand(Operand { value: Value::Literal(Literal::Nil), .. }) = expr {
            operand.value = Value::Literal(Literal::Boolean(false));
        }
        self.exit_if(operand, false)
    }

    pub(super) fn exit_if(&mut self, operand: Operand, truth: bool) -> Result<Jumps> {
        let last = match operand.value {
            Value::Literal(literal) if literal.is_truthy() != truth => Jumps::NONE,
            Value::Comparison(jump) => {
                if !truth {
                    self.invert(jump);
                }
                Jumps::single(jump)
            }
            value => Jumps::single(self.test(value, truth)?),
        };
        let (leaving, staying) =
            if truth { (operand.if_true, operand.if_false) } else { (operand.if_false, operand.if_true) };
        let leaving = self.join(leaving, last)?;
        self.land_here(staying)?;
        Ok(leaving)
    }

    fn test(&mut self, value: Value, truth: bool) -> Result<Pc> {
        if let Value::Unplaced(pc) = value
            && self.at(pc).opcode() == OpCode::Not
        {
            let register = self.at(pc).b();
            self.draft.code.pop();
            self.draft.lines.pop();
            return Ok(self.branch(Word::abck(OpCode::Test, register, 0, 0, !truth)));
        }
        let register = self.consume(value)?;
        Ok(self.branch(Word::abck(OpCode::TestSet, 0, register, 0, truth)))
    }

    /// A register that holds `value` for the next instruction only.
    fn consume(&mut self, value: Value) -> Result<u8> {
        if let Value::Register(register) = value {
            self.release(register);
            return Ok(register);
        }
        self.make_room(1)?;
        self.load(value, self.top())?;
        Ok(self.top())
    }

    fn invert(&mut self, jump: Pc) {
        let comparison = self.at(jump - 1);
        comparison.set_k(!comparison.k());
    }

    pub(super) fn not(&mut self, operand: Operand) -> Result<Operand> {
        let value = match operand.value {
            Value::Literal(literal) => Value::Literal(Literal::Boolean(!literal.is_truthy())),
            Value::Comparison(jump) => {
                self.invert(jump);
                operand.value
            }
            value => {
                let register = self.consume(value)?;
                Value::Unplaced(self.emit_abc(OpCode::Not, 0, register, 0))
            }
        };
        self.drop_carried_values(operand.if_true);
        self.drop_carried_values(operand.if_false);
        Ok(Operand { value, if_true: operand.if_false, if_false: operand.if_true })
    }

    pub(super) fn equality(&mut self, left: Operand, right: Operand, equal: bool) -> Result<Operand> {
        let (first, second) = if matches!(left.value, Value::Register(_)) { (left, right) } else { (right, left) };
        let a = self.register_of(first)?;
        let (op, b) = if let Some(immediate) = comparison_immediate(&second) {
            (OpCode::EqI, immediate)
        } else if let Some(constant) = self.pool_in_byte(&second)? {
            (OpCode::EqK, constant)
        } else {
            let register = self.register_of(second)?;
            self.release(register);
            (OpCode::Eq, register)
        };
        self.release(a);
        Ok(self.compare(Word::abck(op, a, b, is_whole_float(&second).into(), equal)))
    }

    /// `lesser < greater`, or `<=`.
    pub(super) fn order(&mut self, lesser: Operand, greater: Operand, or_equal: bool) -> Result<Operand> {
        let pick = |strict, loose| if or_equal { loose } else { strict };
        let either_is_float = is_whole_float(&lesser) || is_whole_float(&greater);
        let (op, a, b, is_float) = if let Some(immediate) = comparison_immediate(&greater) {
            (pick(OpCode::LtI, OpCode::LeI), self.register_of(lesser)?, immediate, is_whole_float(&greater))
        } else if let Some(immediate) = comparison_immediate(&lesser) {
            (pick(OpCode::GtI, OpCode::GeI), self.register_of(greater)?, immediate, either_is_float)
        } else {
            let (a, b) = (self.register_of(lesser)?, self.register_of(greater)?);
            self.release(b);
            (pick(OpCode::Lt, OpCode::Le), a, b, either_is_float)
        };
        self.release(a);
        Ok(self.compare(Word::abck(op, a, b, is_float.into(), true)))
    }

    fn compare(&mut self, comparison: Word) -> Operand {
        Value::Comparison(self.branch(comparison)).into()
    }
}
