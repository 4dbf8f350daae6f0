//! Descriptions of expressions whose code is not finished.

use perilune_bytecode::Constant;
use perilune_bytecode::doubles::BoxedNumeral;
use perilune_bytecode::number::Number;

use super::{Jumps, Pc};
use crate::symbol::{Symbol, Symbols};

/// A value known at compile time. It is never NaN or -0.0, so `==` means "is the same constant".
#[derive(Clone, Copy, PartialEq)]
pub enum Literal {
    Nil,
    Boolean(bool),
    Number(Number),
    String(Symbol),
    /// A cdata. It has metamethods, so it is never the constant operand of an instruction.
    Boxed {
        spelling: Symbol,
        negated: bool,
    },
}

impl Literal {
    pub(super) fn is_truthy(self) -> bool {
        !matches!(self, Self::Nil | Self::Boolean(false))
    }

    pub(super) fn to_constant(self, symbols: &Symbols) -> Constant {
        match self {
            Self::Nil => Constant::Nil,
            Self::Boolean(boolean) => Constant::Boolean(boolean),
            Self::Number(number) => number.into(),
            Self::String(symbol) => Constant::String(symbols.text(symbol).clone()),
            Self::Boxed { spelling, negated } => {
                let numeral = BoxedNumeral::parse(symbols.text(spelling)).expect("the lexer has read it");
                Constant::Boxed(if negated { numeral.negated() } else { numeral })
            }
        }
    }
}

/// Somewhere that can be read or assigned.
#[derive(Clone, Copy)]
pub enum Place {
    Local(u8),
    Upvalue(u8),
    /// A table in an upvalue, and a constant that is a short string.
    UpvalueField {
        upvalue: u8,
        key: u8,
    },
    /// A table in a register, and a constant that is a short string.
    Field {
        table: u8,
        key: u8,
    },
    /// A table in a register, and a small integer.
    Item {
        table: u8,
        index: u8,
    },
    /// A table and a key, both in registers.
    Entry {
        table: u8,
        key: u8,
    },
    /// The table of the extra arguments, which reading does not need, and a key in a register.
    VarargEntry {
        key: u8,
    },
}

/// Where the result is when control reaches the end of an operand's code.
#[derive(Clone, Copy)]
pub(super) enum Value {
    Literal(Literal),
    /// In the constant table. Only the left side of `==` waits in this form.
    Pooled(u8),
    Register(u8),
    /// Computed by this instruction, whose destination is still to be chosen.
    Unplaced(Pc),
    /// True if this jump, which follows a comparison, is taken.
    Comparison(Pc),
}

/// An expression that gives exactly one value and has done all its reading.
#[derive(Clone, Copy)]
pub struct Operand {
    pub(super) value: Value,
    /// The early exits of `or`, taken with a true result.
    pub(super) if_true: Jumps,
    /// The early exits of `and`, taken with a false result.
    pub(super) if_false: Jumps,
}

impl Operand {
    pub fn in_register(register: u8) -> Self {
        Value::Register(register).into()
    }

    pub(super) fn has_exits(&self) -> bool {
        !(self.if_true.is_empty() && self.if_false.is_empty())
    }

    /// The result, if it is the same on every path.
    pub(super) fn literal(&self) -> Option<Literal> {
        match self.value {
            Value::Literal(literal) if !self.has_exits() => Some(literal),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<Number> {
        match self.literal()? {
            Literal::Number(number) => Some(number),
            _ => None,
        }
    }

    pub(super) fn integer(&self) -> Option<i64> {
        match self.number()? {
            Number::Integer(integer) => Some(integer),
            Number::Float(_) => None,
        }
    }
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self { value, if_true: Jumps::NONE, if_false: Jumps::NONE }
    }
}

impl From<Literal> for Operand {
    fn from(literal: Literal) -> Self {
        Value::Literal(literal).into()
    }
}

/// Any expression, while it may still turn out to be assigned to, or to give several values.
#[derive(Clone, Copy)]
pub enum Expr {
    Operand(Operand),
    Place(Place),
    /// A `<const>` or `<close>` variable.
    ReadOnly(Symbol, Place),
    /// A `<const>` variable that needs no register.
    Inlined(Symbol, Literal),
    /// The name of the current function's `...`.
    VarargParameter(Symbol),
    /// The results of this `Call`.
    Call(Pc),
    /// The results of this `Vararg`.
    Vararg(Pc),
}

impl Expr {
    pub fn is_multiple(&self) -> bool {
        matches!(self, Self::Call(_) | Self::Vararg(_))
    }

    pub fn literal(&self) -> Option<Literal> {
        match self {
            Self::Operand(operand) => operand.literal(),
            Self::Inlined(_, literal) => Some(*literal),
            _ => None,
        }
    }

    pub fn in_register(register: u8) -> Self {
        Self::Operand(Operand::in_register(register))
    }
}

impl From<Literal> for Expr {
    fn from(literal: Literal) -> Self {
        Self::Operand(literal.into())
    }
}
