//! How an aggregate travels in a call.
//!
//! A union, a packed struct or one with bit fields is reduced to a plain struct that the ABI treats in the same way.
//! The ABIs say nothing of zero-length arrays and little of bit fields; there the rules are those that GCC 12 follows.

use crate::types::{Kind, Length, Member, Scalar, Target, TypeId, Types};

#[derive(Debug, PartialEq, Eq)]
pub enum Passing {
    /// As a struct of these members.
    Like(Vec<Scalar>),
    /// Never in registers.
    Memory,
}

/// Neither ABI puts anything larger in registers.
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
    Some(if types.target == Target::Aarch64 { for_aarch64(types, ty, size) } else { for_x86_64(types, ty, size) })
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

/// The class of eight bytes on x86-64. Where two meet, the greater wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Padding,
    Float,
    Integer,
}

fn for_x86_64(types: &Types, ty: TypeId, size: u32) -> Passing {
    let Some(classes) = classes_of(types, ty, 0) else { return Passing::Memory };
    let members = classes[..size.div_ceil(8) as usize].iter().map_while(|class| match class {
        Class::Padding => None,
        Class::Float => Some(Scalar::F64),
        Class::Integer => Some(Scalar::U64),
    });
    Passing::Like(members.collect())
}

/// The classes of the words that a part at `offset` touches, from its first. `None` sends the whole to memory.
fn classes_of(types: &Types, ty: TypeId, offset: u32) -> Option<[Class; 2]> {
    let words_of = |ty| (offset % 8 + types.size(ty).unwrap_or(0)).div_ceil(8) as usize;
    let (words, mut classes) = (Some(words_of(ty)).filter(|&words| words <= 2)?, [Class::Padding; 2]);
    match types.kind(ty) {
        _ if words == 0 => {}
        // Only the first element is looked at. An array of none still has one, unless it starts a word.
        Kind::Array { element, length: Length::Fixed(_) } => {
            let first = classes_of(types, element, offset)?;
            (0..words).for_each(|word| classes[word] = first[word % words_of(element).max(1)]);
        }
        Kind::Array { .. } => {}
        Kind::Record(id) => {
            for member in &types.record(id).members {
                let own = classes_of_member(types, member, offset, types.record(id).is_union)?;
                let first = ((offset % 8 + member.field.offset) / 8) as usize;
                (first..words).zip(own).for_each(|(word, class)| classes[word] = classes[word].max(class));
            }
        }
        kind => {
            let unit = if let Kind::Complex { part } = kind { part } else { ty };
            types.size(unit).filter(|&size| offset.is_multiple_of(size))?;
            let is_float = types.scalar(unit).is_none_or(Scalar::is_float);
            classes[..words].fill(if is_float { Class::Float } else { Class::Integer });
        }
    }
    Some(classes)
}

fn classes_of_member(types: &Types, member: &Member, record_offset: u32, is_union: bool) -> Option<[Class; 2]> {
    let offset = record_offset + member.field.offset;
    let Some(bits) = member.field.bits else { return classes_of(types, member.field.ty, offset) };
    // In a union, a bit field is the least integer that holds it, even if it has no bits.
    let size = if is_union { bits.span().next_power_of_two() } else { bits.span() } as u32;
    if is_union && !offset.is_multiple_of(size) {
        return None;
    }
    Some([0, 8].map(|start| if size > 0 && offset % 8 + size > start { Class::Integer } else { Class::Padding }))
}

fn for_aarch64(types: &Types, ty: TypeId, size: u32) -> Passing {
    let mut unit = None;
    match (count_units(types, sole_part(types, ty).unwrap_or(ty), &mut unit), unit) {
        (Some(count @ 1..=4), Some(unit)) => {
            Passing::Like(vec![if unit == Unit::Float { Scalar::F32 } else { Scalar::F64 }; count as usize])
        }
        _ if size > 16 => Passing::Memory,
        _ => Passing::Like(vec![Scalar::U64; size.div_ceil(8) as usize]),
    }
}

/// What a homogeneous aggregate is made of, on aarch64.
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
                    Some(bits) => (bits.width == 0 && !record.is_union).then_some(0)?,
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

/// The complex number or vector that fills a struct. The struct travels as that does, whatever else it declares.
fn sole_part(types: &Types, ty: TypeId) -> Option<TypeId> {
    let fills = |part: &TypeId| types.size(*part) == types.size(ty);
    match types.kind(ty) {
        Kind::Complex { .. } | Kind::Vector { .. } => Some(ty),
        Kind::Array { element, .. } => sole_part(types, Some(element).filter(fills)?),
        Kind::Record(id) if !types.record(id).is_union => {
            let fields = types.record(id).members.iter().map(|member| member.field);
            fields.clone().try_for_each(|field| types.size(field.ty).map(drop))?;
            sole_part(types, fields.filter(|field| field.bits.is_none()).map(|field| field.ty).find(fills)?)
        }
        _ => None,
    }
}
