//! The registers of the two kinds of `for`. `map` turns them into whatever a tier calls its slots.

use super::Register;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NumericLoop<R = Register> {
    pub index: R,
    /// An integer loop keeps here the count of turns left, so that it cannot overflow.
    pub limit: R,
    pub step: R,
    /// The program's copy of the index, or the index itself.
    pub variable: R,
}

impl NumericLoop {
    /// The two layouts, as distances from the first register.
    pub const CONSECUTIVE: NumericLoop = NumericLoop { index: 0, limit: 1, step: 2, variable: 3 };
    pub const COMPACT: NumericLoop = NumericLoop { limit: 0, step: 1, index: 2, variable: 2 };

    #[inline]
    pub fn is_compact(self) -> bool {
        self.index == self.variable
    }

    #[inline]
    pub fn first(self) -> Register {
        self.index.min(self.limit)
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
    /// The two layouts, as distances from the iterator.
    pub const CONSECUTIVE: GenericLoop = GenericLoop { iterator: 0, state: 1, control: 2, closing: 3, variables: 4 };
    pub const COMPACT: GenericLoop = GenericLoop { iterator: 0, state: 1, closing: 2, control: 3, variables: 3 };

    /// Whether the first variable is the control value, which the call of the iterator then overwrites.
    #[inline]
    pub fn is_compact(self) -> bool {
        self.control == self.variables
    }

    /// Where the four values that start the loop arrive.
    #[inline]
    pub fn arriving(self) -> GenericLoop {
        GenericLoop::CONSECUTIVE.map(|distance| self.iterator + distance)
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
