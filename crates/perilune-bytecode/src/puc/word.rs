//! The 32-bit encoding of an instruction.
//!
//! ```text
//! bit 31        24        16  15        7         0
//!     |    C    |    B    | k |    A    | opcode  |
//!     |     vC    |  vB   | k |    A    | opcode  |
//!     |       Bx or sBx       |    A    | opcode  |
//!     |            Ax or sJ             | opcode  |
//! ```
//! A signed operand is stored with a bias of half its range.

use crate::puc::OpCode;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Word(pub u32);

impl Word {
    pub const MAX_BX: u32 = (1 << 17) - 1;
    pub const MAX_AX: u32 = (1 << 25) - 1;
    /// The bias of `sB` and `sC`.
    pub const BYTE_BIAS: i32 = 127;
    pub const SBX_BIAS: i32 = (Self::MAX_BX >> 1) as i32;
    pub const SJ_BIAS: i32 = (Self::MAX_AX >> 1) as i32;

    #[inline]
    pub fn abck(op: OpCode, a: u8, b: u8, c: u8, k: bool) -> Self {
        Self(op as u32 | u32::from(a) << 7 | u32::from(k) << 15 | u32::from(b) << 16 | u32::from(c) << 24)
    }

    #[inline]
    pub fn abc(op: OpCode, a: u8, b: u8, c: u8) -> Self {
        Self::abck(op, a, b, c, false)
    }

    #[inline]
    pub fn abx(op: OpCode, a: u8, bx: u32) -> Self {
        debug_assert!(bx <= Self::MAX_BX);
        Self(op as u32 | u32::from(a) << 7 | bx << 15)
    }

    /// An instruction of a table constructor, and the high part of `size`, which is for an `ExtraArg`.
    #[inline]
    pub fn of_constructor(op: OpCode, table: u8, count: u8, size: u32) -> (Self, u32) {
        let bits = Self::abc(op, 0, 0, 0).size_bits();
        (Self(Self::abck(op, table, count, 0, size >> bits > 0).0 | size << (32 - bits)), size >> bits)
    }

    /// `None` if `value` does not fit in `sBx`.
    #[inline]
    pub fn asbx(op: OpCode, a: u8, value: i64) -> Option<Self> {
        let biased = u32::try_from(value.checked_add(Self::SBX_BIAS.into())?).ok()?;
        (biased <= Self::MAX_BX).then(|| Self::abx(op, a, biased))
    }

    #[inline]
    pub fn extra_arg(ax: u32) -> Self {
        debug_assert!(ax <= Self::MAX_AX);
        Self(OpCode::ExtraArg as u32 | ax << 7)
    }

    /// `None` if `offset` does not fit in `sJ`.
    #[inline]
    pub fn jump(offset: i64) -> Option<Self> {
        let biased = u32::try_from(offset + i64::from(Self::SJ_BIAS)).ok()?;
        (biased <= Self::MAX_AX).then_some(Self(OpCode::Jmp as u32 | biased << 7))
    }

    /// `None` for a number that names no opcode, which only an unverified chunk can hold.
    #[inline]
    pub fn checked_opcode(self) -> Option<OpCode> {
        OpCode::ALL.get((self.0 & 0x7f) as usize).copied()
    }

    /// An unknown opcode reads as `ExtraArg`, which is never executed.
    #[inline]
    pub fn opcode(self) -> OpCode {
        self.checked_opcode().unwrap_or(OpCode::ExtraArg)
    }

    #[inline]
    pub fn a(self) -> u8 {
        (self.0 >> 7) as u8
    }

    #[inline]
    pub fn b(self) -> u8 {
        (self.0 >> 16) as u8
    }

    #[inline]
    pub fn c(self) -> u8 {
        (self.0 >> 24) as u8
    }

    #[inline]
    pub fn k(self) -> bool {
        self.0 & 1 << 15 != 0
    }

    /// The width of C or vC, whichever a constructor's instruction has.
    #[inline]
    pub fn size_bits(self) -> u32 {
        if self.0 & 0x7f > OpCode::ExtraArg as u32 { 10 } else { 8 }
    }

    /// B or vB, whichever a constructor's instruction has.
    #[inline]
    pub fn count(self) -> u8 {
        self.b() & u8::MAX >> (self.size_bits() - 8)
    }

    /// C or vC, likewise.
    #[inline]
    pub fn size(self) -> u32 {
        self.0 >> (32 - self.size_bits())
    }

    #[inline]
    pub fn sb(self) -> i32 {
        i32::from(self.b()) - Self::BYTE_BIAS
    }

    #[inline]
    pub fn sc(self) -> i32 {
        i32::from(self.c()) - Self::BYTE_BIAS
    }

    #[inline]
    pub fn bx(self) -> u32 {
        self.0 >> 15
    }

    #[inline]
    pub fn sbx(self) -> i32 {
        self.bx() as i32 - Self::SBX_BIAS
    }

    #[inline]
    pub fn ax(self) -> u32 {
        self.0 >> 7
    }

    #[inline]
    pub fn sj(self) -> i32 {
        self.ax() as i32 - Self::SJ_BIAS
    }

    #[inline]
    pub fn set_opcode(&mut self, opcode: OpCode) {
        self.0 = self.0 & !0x7f | opcode as u32;
    }

    #[inline]
    pub fn set_a(&mut self, a: u8) {
        self.0 = self.0 & !(0xff << 7) | u32::from(a) << 7;
    }

    #[inline]
    pub fn set_c(&mut self, c: u8) {
        self.0 = self.0 & !(0xff << 24) | u32::from(c) << 24;
    }

    #[inline]
    pub fn set_k(&mut self, k: bool) {
        self.0 = self.0 & !(1 << 15) | u32::from(k) << 15;
    }
}

impl std::fmt::Debug for Word {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} {} {} {}{}", self.opcode(), self.a(), self.b(), self.c(), if self.k() { "k" } else { "" })
    }
}
