//! The body of a loop over arrays of floats in which no turn depends on another, so that vector instructions can do
//! several at once, each to the same bits.
//!
//! `Op::Kernel` takes the index, the index at which it must stop, the arrays and then the scalars. It does whole groups
//! of turns, up to the first group in which an element is not a float.

use super::FloatOp;

/// The elements of one of the arrays whose keys are the index plus `bias`.
#[derive(Clone, Copy, PartialEq)]
pub struct Stream {
    pub array: u8,
    pub bias: i16,
}

/// Values are numbered from the scalars on, and each step but a store makes the next.
#[derive(Clone, Copy)]
pub enum Lane {
    Load(Stream),
    Binary(FloatOp, u8, u8),
    Sqrt(u8),
    Store(Stream, u8),
}

#[derive(Default)]
pub struct Kernel {
    pub scalars: u8,
    pub streams: Vec<Stream>,
    pub steps: Vec<Lane>,
}

impl Kernel {
    /// What the registers of every back end allow.
    pub const MAX_ARRAYS: usize = 4;
    pub const MAX_SCALARS: usize = 8;
    pub const MAX_VALUES: usize = 16;
}
