//! How an aggregate travels in a call.
//!
//! A union, a packed struct or one with bit fields is reduced to the scalars that the ABI treats in the same way. The
//! ABIs say nothing of zero-length arrays and little of bit fields; there the rules are those that GCC 12 follows, and
//! on macOS those of Clang 18.

mod arm;
mod riscv;
mod system_v;

use crate::types::{Abi, Kind, Scalar, TypeId, Types};

/// The bytes from `offset` that one register carries. They end early where the value does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub scalar: Scalar,
    pub offset: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Passing {
    /// In these parts, if there are registers for all.
    Like(Vec<Part>),
    /// Never in registers.
    Memory,
}

impl Passing {
    /// `count` of one scalar, with no gaps.
    fn row(scalar: Scalar, count: u32) -> Passing {
        Passing::Like((0..count).map(|index| Part { scalar, offset: index * scalar.size() as u32 }).collect())
    }

    /// In one or two integers, if that many hold it.
    pub fn in_words(size: u32) -> Passing {
        if size > 16 { Passing::Memory } else { Passing::row(Scalar::U64, size.div_ceil(8)) }
    }
}

/// No ABI puts anything larger in registers.
const LARGEST_IN_REGISTERS: u32 = 32;

/// `None` for what cannot be passed: wide vectors, `long double`, `__int128`, small records that hold them, and
/// anything aligned to more than 16 bytes.
pub fn classify(types: &Types, ty: TypeId) -> Option<Passing> {
    let size = types.size(ty).filter(|&size| size > 0 && types.alignment(ty) <= 16)?;
    if size > LARGEST_IN_REGISTERS {
        return matches!(types.kind(ty), Kind::Record(_)).then_some(Passing::Memory);
    }
    if !has_plain_parts(types, ty) {
        return None;
    }
    Some(match types.abi {
        Abi::SystemV | Abi::AppleIntel => system_v::classify(types, ty, size),
        Abi::Aapcs | Abi::AppleArm => arm::classify(types, ty, size),
        Abi::RiscV => riscv::classify(types, ty, size),
        Abi::Microsoft if matches!(size, 1 | 2 | 4 | 8) => Passing::in_words(size),
        Abi::Microsoft => Passing::Memory,
    })
}

fn has_plain_parts(types: &Types, ty: TypeId) -> bool {
    match types.kind(ty) {
        Kind::Complex { part: element } | Kind::Array { element, .. } => has_plain_parts(types, element),
        Kind::Record(id) => (types.record(id).members.iter())
            .all(|member| member.field.bits.is_some() || has_plain_parts(types, member.field.ty)),
        Kind::Vector { .. } => types.size(ty) == Some(8),
        _ => types.scalar(ty).is_some(),
    }
}

/// The scalar, complex number or vector that fills a struct, whatever else that declares.
fn sole_part(types: &Types, ty: TypeId) -> Option<TypeId> {
    let fills = |part: &TypeId| types.size(*part) == types.size(ty);
    match types.kind(ty) {
        Kind::Array { element, .. } => sole_part(types, Some(element).filter(fills)?),
        Kind::Record(id) if !types.record(id).is_union => {
            let fields = types.record(id).members.iter().map(|member| member.field);
            fields.clone().try_for_each(|field| types.size(field.ty).map(drop))?;
            sole_part(types, fields.filter(|field| field.bits.is_none()).map(|field| field.ty).find(fills)?)
        }
        Kind::Record(_) => None,
        _ => Some(ty),
    }
}
