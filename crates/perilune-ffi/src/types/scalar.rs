//! The types whose values fit a register, and how they lie in memory.

use super::{Kind, TypeId, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Scalar {
    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Scalar::F32 | Scalar::F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    #[inline]
    pub fn size(self) -> usize {
        [1, 1, 2, 2, 4, 4, 8, 8, 4, 8][self as usize]
    }

    /// Extends the low bits of `word` as this type does. The bits of a float stay as they are.
    #[inline]
    pub fn extend(self, word: u64) -> u64 {
        match self {
            Scalar::I8 => word as i8 as u64,
            Scalar::U8 => word as u8 as u64,
            Scalar::I16 => word as i16 as u64,
            Scalar::U16 => word as u16 as u64,
            Scalar::I32 => word as i32 as u64,
            Scalar::U32 | Scalar::F32 => word as u32 as u64,
            Scalar::I64 | Scalar::U64 | Scalar::F64 => word,
        }
    }
}

impl Types {
    /// How a number, boolean, enum, pointer or reference is stored. `long double` and `__int128` have no such form.
    #[inline]
    pub fn scalar(&self, ty: TypeId) -> Option<Scalar> {
        let (size, signed) = match self.kind(self.underlying(ty)) {
            Kind::Float { size: 4 } => return Some(Scalar::F32),
            Kind::Float { size: 8 } => return Some(Scalar::F64),
            Kind::Integer { size, signed } => (size, signed),
            Kind::Bool { size } | Kind::Pointer { size, .. } => (size, false),
            Kind::Reference(_) => (8, false),
            _ => return None,
        };
        let choices = match size {
            1 => [Scalar::U8, Scalar::I8],
            2 => [Scalar::U16, Scalar::I16],
            4 => [Scalar::U32, Scalar::I32],
            8 => [Scalar::U64, Scalar::I64],
            _ => return None,
        };
        Some(choices[usize::from(signed)])
    }
}
