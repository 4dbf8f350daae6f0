//! Where the members of a record go. The rules are GCC's for the System V and AArch64 ABIs.

use super::{Bits, Constant, Field, Kind, Length, MAX_SIZE, Member, Name, Record, RecordId, Target, TypeId, Types};
use foldhash::HashMap;

/// What attributes ask of a record or of one member.
#[derive(Clone, Copy, Debug, Default)]
pub struct Packing {
    pub packed: bool,
    pub aligned: Option<u32>,
}

pub struct DeclaredMember {
    pub name: Option<Name>,
    pub ty: TypeId,
    pub width: Option<u8>,
    pub packing: Packing,
}

pub struct Body {
    pub members: Vec<DeclaredMember>,
    pub constants: HashMap<Name, Constant>,
    pub packing: Packing,
    /// The limit on alignment that `#pragma pack` set.
    pub pragma: Option<u32>,
}

impl Types {
    /// `None` if the record is too large.
    pub(crate) fn lay_out(&mut self, id: RecordId, body: Body) -> Option<Record> {
        let mut record = Record::incomplete(self.record(id).tag.clone(), self.record(id).is_union);
        record.constants = body.constants;
        // Positions are in bits.
        let mut end = 0u64;
        for member in body.members {
            let packed = member.packing.packed || body.packing.packed;
            let free = if record.is_union { 0 } else { end };
            let (start, alignment) = self.place(&member, free, packed, body.pragma);
            let extent = member.width.map_or(8 * u64::from(self.size(member.ty).unwrap_or(0)), u64::from);
            end = end.max(start + extent);
            record.alignment = record.alignment.max(alignment);
            let bits = member.width.map(|width| Bits { shift: (start % 8) as u8, width });
            let offset = u32::try_from(start / 8).ok().filter(|&offset| offset <= MAX_SIZE)?;
            self.add_member(&mut record, Member { name: member.name, field: Field { ty: member.ty, offset, bits } });
        }
        record.member_alignment = record.alignment;
        record.alignment = record.alignment.max(body.packing.aligned.unwrap_or(1));
        let size = end.div_ceil(8).next_multiple_of(record.alignment.into());
        record.size = Some(u32::try_from(size).ok().filter(|&size| size <= MAX_SIZE)?);
        Some(record)
    }

    /// The first bit of `member`, at or after `free`, and the alignment that it demands of the record.
    fn place(&self, member: &DeclaredMember, free: u64, packed: bool, pragma: Option<u32>) -> (u64, u32) {
        let round = |position: u64, alignment: u32| position.next_multiple_of(8 * u64::from(alignment));
        let limit = |alignment: u32| alignment.min(pragma.unwrap_or(u32::MAX));
        let natural = self.alignment(member.ty);
        let asked = member.packing.aligned;
        let Some(width) = member.width else {
            let alignment = limit(if packed { 1 } else { natural }.max(asked.unwrap_or(1)));
            return (round(free, alignment), alignment);
        };
        let (start, alignment) = if width == 0 {
            let alignment = natural.max(asked.unwrap_or(1));
            (round(free, alignment), alignment)
        } else {
            let start = asked.map_or(free, |asked| round(free, limit(asked)));
            let unit = 8 * u64::from(natural);
            let size = 8 * u64::from(self.size(member.ty).unwrap_or(0));
            let straddles = (start % unit + u64::from(width)).div_ceil(unit) > size / unit;
            let start = if straddles && !packed && pragma.is_none() { round(start, natural) } else { start };
            (start, limit(if packed && pragma.is_none() { 1 } else { natural }.max(asked.unwrap_or(1))))
        };
        let aligns_record = member.name.is_some() || self.target == Target::Aarch64;
        (start, if aligns_record { alignment } else { 1 })
    }

    fn add_member(&mut self, record: &mut Record, member: Member) {
        let Field { ty, offset, .. } = member.field;
        record.has_constant_member |= self.is_read_only(ty);
        record.depth = record.depth.max(self.depth_by_value(ty));
        if let Kind::Array { element, length: Length::Variable } = self.kind(ty) {
            record.variable_element = self.size(element);
        }
        match (&member.name, self.kind(ty)) {
            (Some(name), _) => drop(record.fields.entry(name.clone()).or_insert(member.field)),
            (None, Kind::Record(inner)) => {
                for (name, field) in self.record(inner).fields.clone() {
                    let ty = self.qualified(field.ty, self.qualifiers(ty));
                    record.fields.entry(name).or_insert(Field { ty, offset: offset + field.offset, ..field });
                }
                for (name, &constant) in &self.record(inner).constants {
                    record.constants.entry(name.clone()).or_insert(constant);
                }
            }
            _ => {}
        }
        record.members.push(member);
    }

    /// How deep a walk over the members of a record goes in one of type `ty`. It stops at pointers.
    fn depth_by_value(&self, ty: TypeId) -> u8 {
        match self.kind(ty) {
            Kind::Array { element, .. } => self.depth_by_value(element).saturating_add(1),
            Kind::Record(id) => self.record(id).depth.saturating_add(1),
            _ => 1,
        }
    }
}
