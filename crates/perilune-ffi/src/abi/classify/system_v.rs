//! x86-64 on Linux and macOS, where each eight bytes of a small value have a class.

use super::{Part, Passing};
use crate::types::{Kind, Length, Member, Scalar, TypeId, Types};

/// The class of eight bytes. Where two meet, the greater wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Padding,
    Float,
    Integer,
}

pub fn classify(types: &Types, ty: TypeId, size: u32) -> Passing {
    let classes = if types.abi.is_apple() { classes_by_clang(types, ty, size) } else { classes_of(types, ty, 0) };
    let Some(classes) = classes else { return Passing::Memory };
    let parts = classes.into_iter().zip((0..size).step_by(8)).filter_map(|(class, offset)| match class {
        Class::Padding => None,
        Class::Float => Some(Part { scalar: Scalar::F64, offset }),
        Class::Integer => Some(Part { scalar: Scalar::U64, offset }),
    });
    Passing::Like(parts.collect())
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

fn classes_by_clang(types: &Types, ty: TypeId, size: u32) -> Option<[Class; 2]> {
    let mut classes = [Class::Padding; 2];
    (size <= 16).then(|| mark_by_clang(types, ty, 0, &mut classes))?.map(|()| classes)
}

/// Clang looks at every element and at nothing that is empty or has no name, and wants whole records aligned.
fn mark_by_clang(types: &Types, ty: TypeId, offset: u32, classes: &mut [Class; 2]) -> Option<()> {
    let mark = |classes: &mut [Class; 2], start: u32, size: u32, class: Class| {
        (start / 8..(start + size).div_ceil(8))
            .for_each(|word| classes[word as usize] = classes[word as usize].max(class));
    };
    let size = types.size(ty).filter(|_| offset.is_multiple_of(types.alignment(ty)))?;
    match types.kind(ty) {
        Kind::Array { element, .. } => {
            for start in (0..size).step_by(types.size(element)?.max(1) as usize) {
                mark_by_clang(types, element, offset + start, classes)?;
            }
        }
        Kind::Record(id) => {
            for Member { name, field } in &types.record(id).members {
                match field.bits {
                    None => mark_by_clang(types, field.ty, offset + field.offset, classes)?,
                    Some(_) if name.is_none() => {}
                    Some(bits) => mark(classes, offset + field.offset, bits.span() as u32, Class::Integer),
                }
            }
        }
        _ if types.scalar(ty).is_none_or(Scalar::is_float) => mark(classes, offset, size, Class::Float),
        _ => mark(classes, offset, size, Class::Integer),
    }
    Some(())
}
