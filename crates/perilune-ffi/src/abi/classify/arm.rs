//! 64-bit Arm, where up to four floats of one type go in a register each.

use super::{Passing, sole_part};
use crate::types::{Kind, Length, Member, Scalar, TypeId, Types};

pub fn classify(types: &Types, ty: TypeId, size: u32) -> Passing {
    // GCC passes a struct that one of these fills as it does that.
    let is_wrapped = |&part: &TypeId| matches!(types.kind(part), Kind::Complex { .. } | Kind::Vector { .. });
    let (whole, mut unit) = (sole_part(types, ty).filter(|part| !types.abi.is_apple() && is_wrapped(part)), None);
    match (count_units(types, whole.unwrap_or(ty), &mut unit), unit) {
        (Some(count @ 1..=4), Some(Unit::Float)) => Passing::row(Scalar::F32, count),
        (Some(count @ 1..=4), Some(_)) => Passing::row(Scalar::F64, count),
        _ => Passing::in_words(size),
    }
}

/// What a homogeneous aggregate is made of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Float,
    Double,
    Vector,
}

/// How many of one unit fill the type, if they do.
fn count_units(types: &Types, ty: TypeId, unit: &mut Option<Unit>) -> Option<u32> {
    let count = match types.kind(ty) {
        Kind::Complex { part } => 2 * count_units(types, part, unit)?,
        Kind::Array { element, length: Length::Fixed(length @ 1..) } => length * count_units(types, element, unit)?,
        Kind::Record(id) => {
            let (record, mut count) = (types.record(id), 0);
            for member in &record.members {
                let own = match member.field.bits {
                    Some(bits) => (bits.width == 0 && (types.abi.is_apple() || !record.is_union)).then_some(0)?,
                    None if types.abi.is_apple() && is_empty_record(types, member.field.ty) => 0,
                    None => count_units(types, member.field.ty, unit)?,
                };
                count = if record.is_union { count.max(own) } else { count + own };
            }
            count
        }
        kind => {
            let own = match kind {
                Kind::Float { size: 4 } => Unit::Float,
                Kind::Float { .. } => Unit::Double,
                Kind::Vector { .. } => Unit::Vector,
                _ => return None,
            };
            (*unit.get_or_insert(own) == own).then_some(1)?
        }
    };
    (types.size(ty)? == count * if *unit == Some(Unit::Float) { 4 } else { 8 }).then_some(count)
}

/// Whether this is a record, or an array of some, with nothing but padding and arrays of no elements.
fn is_empty_record(types: &Types, ty: TypeId) -> bool {
    fn holds_nothing(types: &Types, ty: TypeId) -> bool {
        match types.kind(ty) {
            Kind::Array { element, length: Length::Fixed(length) } => length == 0 || holds_nothing(types, element),
            _ => is_empty_record(types, ty),
        }
    }
    let is_empty =
        |Member { name, field }: &Member| field.bits.map_or(holds_nothing(types, field.ty), |_| name.is_none());
    match types.kind(ty) {
        Kind::Array { element, length: Length::Fixed(1..) } => is_empty_record(types, element),
        Kind::Record(id) => types.record(id).members.iter().all(is_empty),
        _ => false,
    }
}
