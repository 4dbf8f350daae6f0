//! The types whose values fit a register, and how they lie in memory.

use super::{Kind, Scalar, TypeId, Types};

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
