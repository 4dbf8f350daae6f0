//! Unary and binary operators: constant folding, and the choice of instruction.

use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::doubles::narrow;
use perilune_bytecode::number::{ArithOp, Number};
use perilune_bytecode::puc::{OpCode, Word};

use super::expr::Value;
use super::logic::comparison_immediate;
use super::{Emitter, Expr, Jumps, Literal, Operand};
use crate::error::Result;

#[derive(Clone, Copy)]
pub enum UnaryOp {
    Minus,
    BitNot,
    Not,
    Length,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BinaryOp {
    Arith(ArithOp),
    Concat,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    And,
    Or,
}

/// `integer` as an operand `sB` or `sC`, if it fits.
pub(super) fn immediate(integer: i64) -> Option<u8> {
    u8::try_from(integer.checked_add(Word::BYTE_BIAS.into())?).ok()
}

/// Leaves to run time whatever raises an error, divides by zero, or gives NaN or a float zero (which may be -0.0).
fn fold(dialect: &Dialect, op: ArithOp, left: &Operand, right: &Operand) -> Option<Operand> {
    if let (ArithOp::Unm, Some(Literal::Boxed { spelling, negated })) = (op, left.literal()) {
        return Some(Literal::Boxed { spelling, negated: !negated }.into());
    }
    let (left, right) = (left.number()?, right.number()?);
    if matches!(op, ArithOp::Div | ArithOp::IDiv | ArithOp::Mod) && right.to_float() == 0.0 {
        return None;
    }
    match dialect.arith(op, left, right).ok()? {
        Number::Float(float) if float.is_nan() || float == 0.0 => None,
        Number::Float(float) if !dialect.has_integer_subtype => Some(Literal::Number(narrow(float)).into()),
        result => Some(Literal::Number(result).into()),
    }
}

/// An arithmetic instruction's second operand, as it and its fallback encode it.
struct Encoding {
    op: OpCode,
    operand: u8,
    fallback: OpCode,
    fallback_operand: u8,
}

impl Encoding {
    fn new(op: OpCode, fallback: OpCode, operand: u8) -> Self {
        Self { op, operand, fallback, fallback_operand: operand }
    }

    fn immediate(op: OpCode, operand: &Operand) -> Option<Self> {
        Some(Self::new(op, OpCode::MmBinI, immediate(operand.integer()?)?))
    }

    /// For `x - 1` as `x + -1`, and `x << 1` as `x >> -1`. A metamethod still gets the number as written.
    fn negated_immediate(op: OpCode, operand: &Operand) -> Option<Self> {
        let written = Self::immediate(op, operand)?;
        Some(Self { operand: immediate(-operand.integer()?)?, ..written })
    }
}

impl Emitter {
    pub fn unary(&mut self, op: UnaryOp, expr: Expr, line: u32) -> Result<Operand> {
        let operand = self.evaluate(expr);
        let (opcode, foldable) = match op {
            UnaryOp::Not => return self.not(operand),
            UnaryOp::Minus => (OpCode::Unm, Some(ArithOp::Unm)),
            UnaryOp::BitNot => (OpCode::BNot, Some(ArithOp::BNot)),
            UnaryOp::Length => (OpCode::Len, None),
        };
        if let Some(folded) = foldable.and_then(|op| fold(&self.dialect, op, &operand, &operand)) {
            return Ok(folded);
        }
        let register = self.register_of(operand)?;
        self.release(register);
        Ok(Value::Unplaced(self.emit_on_line(Word::abc(opcode, 0, register, 0), line)).into())
    }

    /// Finishes a left operand before the right is compiled. Only what may become part of the instruction waits.
    #[inline(never)]
    pub fn left_operand(&mut self, op: BinaryOp, expr: Expr) -> Result<Operand> {
        let left = self.evaluate(expr);
        let waits = match op {
            BinaryOp::And => return Ok(Operand { if_false: self.exit_if(left, false)?, if_true: Jumps::NONE, ..left }),
            BinaryOp::Or => return Ok(Operand { if_true: self.exit_if(left, true)?, if_false: Jumps::NONE, ..left }),
            BinaryOp::Concat => return self.push_operand(left).map(Operand::in_register),
            BinaryOp::Equal | BinaryOp::NotEqual if left.number().is_none() => match self.pool_in_byte(&left)? {
                Some(constant) => return Ok(Value::Pooled(constant).into()),
                None => false,
            },
            BinaryOp::Arith(_) | BinaryOp::Equal | BinaryOp::NotEqual => left.number().is_some(),
            BinaryOp::Less | BinaryOp::LessEqual | BinaryOp::Greater | BinaryOp::GreaterEqual => {
                comparison_immediate(&left).is_some()
            }
        };
        if waits { Ok(left) } else { self.register_of(left).map(Operand::in_register) }
    }

    /// Applies `op` to the result of [`Self::left_operand`] and the right operand.
    #[inline(never)]
    pub fn binary(&mut self, op: BinaryOp, left: Operand, right: Expr, line: u32) -> Result<Operand> {
        let right = self.evaluate(right);
        match op {
            BinaryOp::And => Ok(Operand { if_false: self.join(left.if_false, right.if_false)?, ..right }),
            BinaryOp::Or => Ok(Operand { if_true: self.join(left.if_true, right.if_true)?, ..right }),
            BinaryOp::Concat => self.concat(right, line),
            BinaryOp::Equal | BinaryOp::NotEqual => self.equality(left, right, op == BinaryOp::Equal),
            BinaryOp::Less | BinaryOp::LessEqual => self.order(left, right, op == BinaryOp::LessEqual),
            BinaryOp::Greater | BinaryOp::GreaterEqual => self.order(right, left, op == BinaryOp::GreaterEqual),
            BinaryOp::Arith(op) => {
                fold(&self.dialect, op, &left, &right).map_or_else(|| self.arithmetic(op, left, right, line), Ok)
            }
        }
    }

    /// The left operand is on top of the stack. If the right is itself a concatenation, that one takes it in.
    fn concat(&mut self, right: Operand, line: u32) -> Result<Operand> {
        let second = self.push_operand(right)?;
        let first = second - 1;
        match self.extendable(OpCode::Concat) {
            Some(inner) => *inner = Word::abc(OpCode::Concat, first, inner.b() + 1, 0),
            None => _ = self.emit_on_line(Word::abc(OpCode::Concat, first, 2, 0), line),
        }
        self.release(second);
        Ok(Operand::in_register(first))
    }

    fn arithmetic(&mut self, op: ArithOp, left: Operand, right: Operand, line: u32) -> Result<Operand> {
        let constant_is_left = match op {
            ArithOp::Add | ArithOp::Mul => left.number().is_some(),
            ArithOp::BAnd | ArithOp::BOr | ArithOp::BXor => left.integer().is_some(),
            ArithOp::Shl => left.integer().and_then(immediate).is_some(),
            _ => false,
        };
        let (variable, constant) = if constant_is_left { (right, left) } else { (left, right) };
        let (first, second, swapped) = match self.encode_constant(op, &constant, constant_is_left)? {
            Some(encoding) => (self.register_of(variable)?, encoding, constant_is_left),
            None => {
                let second = self.register_of(right)?;
                let first = self.register_of(left)?;
                self.release(second);
                (first, Encoding::new(OpCode::on_registers(op), OpCode::MmBin, second), false)
            }
        };
        self.release(first);
        let pc = self.emit_on_line(Word::abc(second.op, 0, first, second.operand), line);
        self.emit_on_line(Word::abck(second.fallback, first, second.fallback_operand, op.event(), swapped), line);
        Ok(Value::Unplaced(pc).into())
    }

    /// The instruction that has `constant` built in, if there is one.
    fn encode_constant(&mut self, op: ArithOp, constant: &Operand, is_left: bool) -> Result<Option<Encoding>> {
        let small = match op {
            ArithOp::Add => Encoding::immediate(OpCode::AddI, constant),
            // Adding zero would lose the sign of a zero.
            ArithOp::Sub if constant.integer() == Some(0) && !self.dialect.has_integer_subtype => None,
            ArithOp::Sub => Encoding::negated_immediate(OpCode::AddI, constant),
            ArithOp::Shl if is_left => Encoding::immediate(OpCode::ShlI, constant),
            ArithOp::Shl => Encoding::negated_immediate(OpCode::ShrI, constant),
            ArithOp::Shr => Encoding::immediate(OpCode::ShrI, constant),
            _ => None,
        };
        let suits = if op.is_bitwise() { constant.integer().is_some() } else { constant.number().is_some() };
        match OpCode::on_constant(op) {
            Some(opcode) if small.is_none() && suits => {
                Ok(self.pool_in_byte(constant)?.map(|index| Encoding::new(opcode, OpCode::MmBinK, index)))
            }
            _ => Ok(small),
        }
    }
}
