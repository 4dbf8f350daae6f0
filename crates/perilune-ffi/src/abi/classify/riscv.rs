//! RISC-V, where a struct of two scalars at most, with a float among them, goes in a register for each.

use super::{Part, Passing, sole_part};
use crate::types::{Kind, Length, Member, Scalar, TypeId, Types};

pub fn classify(types: &Types, ty: TypeId, size: u32) -> Passing {
    let flattened = |ty| {
        let mut parts = Vec::new();
        flatten(types, ty, 0, &mut parts)?;
        parts.iter().any(|part| part.scalar.is_float()).then_some(parts)
    };
    // GCC passes a struct that one number fills as it does that, if it is as well aligned.
    let whole = sole_part(types, ty).filter(|&part| types.alignment(ty) >= types.alignment(part));
    flattened(ty).or_else(|| flattened(whole?)).map_or_else(|| Passing::in_words(size), Passing::Like)
}

fn flatten(types: &Types, ty: TypeId, offset: u32, parts: &mut Vec<Part>) -> Option<()> {
    let add = |parts: &mut Vec<Part>, scalar, offset| (parts.len() < 2).then(|| parts.push(Part { scalar, offset }));
    let repeat = |parts: &mut Vec<Part>, element, count: u32| {
        (0..count).try_for_each(|index| {
            let before = parts.len();
            flatten(types, element, offset + index * types.size(element)?, parts).filter(|()| parts.len() > before)
        })
    };
    match types.kind(ty) {
        Kind::Complex { part } => repeat(parts, part, 2),
        Kind::Array { element, length: Length::Fixed(count @ 1..) } => repeat(parts, element, count),
        Kind::Record(id) if !types.record(id).is_union => {
            types.record(id).members.iter().try_for_each(|Member { field, .. }| match field.bits {
                None => flatten(types, field.ty, offset + field.offset, parts),
                Some(bits) => match bits.width {
                    0 => Some(()),
                    1..=8 => add(parts, Scalar::U8, offset + field.offset),
                    9..=16 => add(parts, Scalar::U16, offset + field.offset),
                    17..=32 => add(parts, Scalar::U32, offset + field.offset),
                    _ => add(parts, Scalar::U64, offset + field.offset),
                },
            })
        }
        Kind::Pointer { .. } | Kind::Reference(_) => None,
        _ => add(parts, types.scalar(ty)?, offset),
    }
}
