//! Arithmetic and bitwise operators on any values.

use super::{Operand, Outcome};
use crate::{Result, Value, Vm};
use perilune_bytecode::number::{ArithError, ArithOp};

impl Vm {
    /// Applies `op`. A unary operator takes its operand twice.
    pub fn arithmetic(&mut self, op: ArithOp, left: Value, right: Value) -> Result<Value> {
        let outcome = match self.arithmetic_on_numbers(op, left, right)? {
            Some(value) => Outcome::Value(value),
            None => self.resolve_arithmetic(op, [left, right], [Operand::Unnamed; 2])?,
        };
        self.settle(outcome)
    }

    /// The result, unless the operands call for a metamethod.
    #[inline]
    pub fn arithmetic_on_numbers(&mut self, op: ArithOp, left: Value, right: Value) -> Result<Option<Value>> {
        let (Some(left), Some(right)) = (left.as_number(), right.as_number()) else { return Ok(None) };
        match self.dialect.arith(op, left, right) {
            Ok(result) => Ok(Some(result.into())),
            Err(ArithError::NoIntegerRepresentation) => Ok(None),
            Err(ArithError::DivideByZero) => Err(self.runtime_error("attempt to divide by zero")),
            Err(ArithError::ModuloByZero) => Err(self.runtime_error("attempt to perform 'n%0'")),
        }
    }

    /// The metamethod for operands that [`Vm::arithmetic_on_numbers`] declined.
    pub(crate) fn resolve_arithmetic(
        &mut self,
        op: ArithOp,
        values: [Value; 2],
        operands: [Operand; 2],
    ) -> Result<Outcome> {
        let reads_numerals = self.dialect.operators_read_numerals;
        let numbers = values.map(|value| if reads_numerals { self.to_number(value) } else { value.as_number() });
        if let (true, [Some(left), Some(right)]) = (reads_numerals, numbers)
            && let Some(result) = self.arithmetic_on_numbers(op, left.into(), right.into())?
        {
            return Ok(Outcome::Value(result));
        }
        if let Some(function) = self.binary_metamethod(values[0], values[1], op.into()) {
            return Ok(Outcome::Call(function, values));
        }
        if let [Some(left), Some(_)] = numbers {
            let note = self.operand_note(operands[usize::from(left.to_integer().is_some())]);
            return Err(self.runtime_error([b"number", &note[..], b" has no integer representation"].concat()));
        }
        let culprit = usize::from(numbers[0].is_some());
        let action = if op.is_bitwise() { "perform bitwise operation on" } else { "perform arithmetic on" };
        Err(self.operand_error(values[culprit], operands[culprit], action))
    }
}
