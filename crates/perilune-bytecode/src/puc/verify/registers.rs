//! Sets of registers.

use std::ops::{BitAnd, BitOr, Range, Sub};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Registers([u64; 4]);

impl Registers {
    pub const NONE: Self = Self([0; 4]);

    pub fn one(register: usize) -> Self {
        Self::span(register..register + 1)
    }

    pub fn span(range: Range<usize>) -> Self {
        Self::below(range.end) - Self::below(range.start)
    }

    pub fn below(limit: usize) -> Self {
        Self(std::array::from_fn(|word| match limit.saturating_sub(word * 64) {
            64.. => u64::MAX,
            bits => (1 << bits) - 1,
        }))
    }

    pub fn from(first: usize) -> Self {
        Self([u64::MAX; 4]) - Self::below(first)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self & other != Self::NONE
    }

    pub fn includes(self, other: Self) -> bool {
        other - self == Self::NONE
    }
}

impl BitOr for Registers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl BitAnd for Registers {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl Sub for Registers {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }
}
