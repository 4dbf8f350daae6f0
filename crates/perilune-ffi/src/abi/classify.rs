//! How an aggregate travels in a call.
//!
//! A union, a packed struct or one with bit fields is reduced to a plain struct that the ABI treats in the same way.

use crate::types::{Kind, Length, Scalar, Target, TypeId, Types};

#[derive(Debug, PartialEq, Eq)]
pub enum Passing {
    /// As a struct of these members.
    Like(Vec<Scalar>),
    /// Never in registers.
    Memory,
}

/// Neither ABI puts anything larger in registers.
const LARGEST_IN_REGISTERS: u32 = 32;

struct Leaf {
    offset: u32,
    size: u32,
    is_float: bool,
    is_aligned: bool,
}

/// `None` for what cannot be passed: wide vectors, `long double`, `__int128`, small records that hold them, and
/// anything aligned to more than 16 bytes.
pub fn classify(types: &Types, ty: TypeId) -> Option<Passing> {
    let size = types.size(ty).filter(|&size| size > 0 && types.alignment(ty) <= 16)?;
    if size > LARGEST_IN_REGISTERS {
        return matches!(types.kind(ty), Kind::Record(_)).then_some(Passing::Memory);
    }
    let mut leaves = Vec::new();
    collect(types, ty, 0, &mut leaves)?;
    let words = size.div_ceil(8);
    if types.target == Target::Aarch64 {
        let unit = leaves.first().map_or(1, |leaf| leaf.size);
        let is_covered = |index| leaves.iter().any(|leaf| leaf.offset == index * unit);
        let is_homogeneous = leaves.iter().all(|leaf| leaf.is_float && leaf.size == unit) && size % unit == 0;
        return Some(if is_homogeneous && size / unit <= 4 && (0..size / unit).all(is_covered) {
            Passing::Like(vec![if unit == 4 { Scalar::F32 } else { Scalar::F64 }; (size / unit) as usize])
        } else if words > 2 {
            Passing::Memory
        } else {
            Passing::Like(vec![Scalar::U64; words as usize])
        });
    }
    if words > 2 || leaves.iter().any(|leaf| !leaf.is_aligned) {
        return Some(Passing::Memory);
    }
    // A word that is all padding takes no register.
    let classes = (0..words).map_while(|word| {
        let inside = leaves.iter().filter(|leaf| leaf.offset < 8 * word + 8 && leaf.offset + leaf.size > 8 * word);
        inside.map(|leaf| leaf.is_float).min().map(|is_float| if is_float { Scalar::F64 } else { Scalar::U64 })
    });
    Some(Passing::Like(classes.collect()))
}

fn collect(types: &Types, ty: TypeId, offset: u32, leaves: &mut Vec<Leaf>) -> Option<()> {
    let Some(size @ 1..) = types.size(ty) else { return Some(()) };
    let (element, count) = match types.kind(ty) {
        Kind::Complex { part } => (part, 2),
        Kind::Array { element, length: Length::Fixed(count) } => (element, count),
        Kind::Record(id) => {
            for member in &types.record(id).members {
                let offset = offset + member.field.offset;
                match member.field.bits {
                    None => collect(types, member.field.ty, offset, leaves)?,
                    Some(bits) if bits.width == 0 => {}
                    Some(bits) => {
                        leaves.push(Leaf { offset, size: bits.span() as u32, is_float: false, is_aligned: true })
                    }
                }
            }
            return Some(());
        }
        kind => {
            let is_float = matches!(kind, Kind::Vector { .. }) && size == 8 || types.scalar(ty)?.is_float();
            leaves.push(Leaf { offset, size, is_float, is_aligned: offset.is_multiple_of(size) });
            return Some(());
        }
    };
    (0..count).try_for_each(|index| collect(types, element, offset + index * (size / count), leaves))
}
