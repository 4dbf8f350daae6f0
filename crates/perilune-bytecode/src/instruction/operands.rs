//! What instructions work on.

use crate::number::{ArithOp, Order};

/// A slot of the frame, counted from its base.
pub type Register = u8;

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Register(Register),
    Upvalue(u8),
    /// An index into the function's constants.
    Constant(u32),
    Boolean(bool),
    Integer(i32),
    /// A float with this whole value.
    Float(i32),
}

/// How many values a list has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arity {
    Fixed(u8),
    /// As many as there are. The top of the stack marks their end.
    Open,
}

impl Arity {
    #[inline]
    pub fn fixed(self) -> Option<usize> {
        match self {
            Arity::Fixed(count) => Some(count.into()),
            Arity::Open => None,
        }
    }
}

/// An operator with its operands, of which at least one is a register.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Binary<Op = ArithOp> {
    pub op: Op,
    pub first: Register,
    pub second: Source,
    /// Whether `second` is the left operand.
    pub is_swapped: bool,
}

impl<Op> Binary<Op> {
    /// What stands for `first` and for `second`, as left and right.
    #[inline]
    pub fn in_order<T>(&self, first: T, second: T) -> [T; 2] {
        if self.is_swapped { [second, first] } else { [first, second] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[rustfmt::skip]
pub enum Condition {
    Equal { left: Register, right: Source },
    Order(Binary<Order>),
    /// If the test branches, the value is copied to `copy`.
    Truth { value: Register, copy: Option<Register> },
}
