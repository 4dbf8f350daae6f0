//! The registers of the two kinds of `for`. `map` turns them into whatever a tier calls its slots.

use super::Register;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NumericLoop<R = Register> {
    pub index: R,
    /// An integer loop keeps here the count of turns left, so that it cannot overflow.
    pub limit: R,
    pub step: R,
    /// The program's copy of the index.
    pub variable: R,
}

impl NumericLoop {
    /// The layout that fast paths are written for, as distances from the index.
    pub const CONSECUTIVE: NumericLoop = NumericLoop { index: 0, limit: 1, step: 2, variable: 3 };

    #[inline]
    pub fn is_consecutive(self) -> bool {
        self.map(|register| register.wrapping_sub(self.index)) == Self::CONSECUTIVE
    }

    #[inline(always)]
    pub fn map<R>(self, slot: impl Fn(Register) -> R) -> NumericLoop<R> {
        let NumericLoop { index, limit, step, variable } = self;
        NumericLoop { index: slot(index), limit: slot(limit), step: slot(step), variable: slot(variable) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GenericLoop<R = Register> {
    pub iterator: R,
    pub state: R,
    pub control: R,
    pub closing: R,
    /// The first of the program's variables. The iterator is called here, so nothing above it is live.
    pub variables: R,
}

impl GenericLoop {
    /// The layout that fast paths are written for, as distances from the iterator.
    pub const CONSECUTIVE: GenericLoop = GenericLoop { iterator: 0, state: 1, control: 2, closing: 3, variables: 4 };

    #[inline]
    pub fn is_consecutive(self) -> bool {
        self.map(|register| register.wrapping_sub(self.iterator)) == Self::CONSECUTIVE
    }

    #[inline(always)]
    pub fn map<R>(self, slot: impl Fn(Register) -> R) -> GenericLoop<R> {
        GenericLoop {
            iterator: slot(self.iterator),
            state: slot(self.state),
            control: slot(self.control),
            closing: slot(self.closing),
            variables: slot(self.variables),
        }
    }
}
