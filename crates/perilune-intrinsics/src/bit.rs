//! What the `bit` module and compiled code share.

/// A function of the `bit` module. On numbers, each takes 32 bits of its operands and gives a signed 32-bit integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BitOp {
    Truncate,
    Not,
    Swap,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    RotateLeft,
    RotateRight,
}

impl BitOp {
    #[inline]
    pub fn is_unary(self) -> bool {
        matches!(self, BitOp::Truncate | BitOp::Not | BitOp::Swap)
    }

    #[inline]
    pub fn is_variadic(self) -> bool {
        matches!(self, BitOp::And | BitOp::Or | BitOp::Xor)
    }

    /// How many operands it needs and uses, when called with `given`.
    #[inline]
    pub fn operand_count(self, given: usize) -> usize {
        if self.is_variadic() { given.max(1) } else { 2 - usize::from(self.is_unary()) }
    }
}

/// Added to a float below 2^51, this leaves its nearest integer in the low bits of the sum.
pub const BIT_BIAS: f64 = (3u64 << 51) as f64;

/// The 32 bits that a float stands for.
#[inline]
pub fn float_to_bits(float: f64) -> i32 {
    (float + BIT_BIAS).to_bits() as i32
}
