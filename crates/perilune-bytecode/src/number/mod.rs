//! Lua's rules for numbers, shared by constant folding, the interpreter and compiled code.

mod abridge;
mod arithmetic;
mod compare;
mod parse;
mod text;

pub use arithmetic::*;
pub use compare::{Order, equal, less_equal, less_than};
pub use parse::{is_space, parse};
pub use text::{NumberText, small_digits};

/// `==` on this type compares representations; Lua's equality is [`equal`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    Float(f64),
}

impl Number {
    #[inline]
    pub fn to_float(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    /// The integer of the same value, if there is one.
    #[inline]
    pub fn to_integer(self) -> Option<i64> {
        match self {
            Self::Integer(integer) => Some(integer),
            Self::Float(float) => float_to_integer(float),
        }
    }
}

/// Drops the fraction. Floats near the ends of the range have none, so this range serves every rounding.
#[inline]
fn truncate(float: f64) -> Option<i64> {
    const LIMIT: f64 = -(i64::MIN as f64);
    (-LIMIT..LIMIT).contains(&float).then_some(float as i64)
}

/// The integer of exactly this value, if there is one.
#[inline]
pub fn float_to_integer(float: f64) -> Option<i64> {
    truncate(float).filter(|&integer| integer as f64 == float)
}

#[inline]
pub fn floor_to_integer(float: f64) -> Option<i64> {
    truncate(float).map(|integer| integer - i64::from(integer as f64 > float))
}

#[inline]
pub fn ceil_to_integer(float: f64) -> Option<i64> {
    truncate(float).map(|integer| integer + i64::from((integer as f64) < float))
}
