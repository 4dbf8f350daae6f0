//! Where the members of a record go. Where an ABI leaves a choice, the rule is GCC's, and on macOS Clang's.

use super::{Abi, Bits, Constant, Field, Kind, Length, MAX_SIZE, Member, Name, Record, RecordId, TypeId, Types};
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

/// The integer that a run of bit fields lies in, by Microsoft's rules. Both are in bits.
#[derive(Clone, Copy)]
struct Unit {
    size: u64,
    end: u64,
}

fn round(position: u64, alignment: u32) -> u64 {
    position.next_multiple_of(8 * u64::from(alignment))
}

impl Types {
    /// `None` if the record is too large.
    pub(crate) fn lay_out(&mut self, id: RecordId, body: Body) -> Option<Record> {
        let mut record = Record::incomplete(self.record(id).tag.clone(), self.record(id).is_union);
        record.constants = body.constants;
        // Positions are in bits.
        let (mut end, mut unit) = (0u64, None);
        for member in body.members {
            let packed = member.packing.packed || body.packing.packed;
            let free = if record.is_union { 0 } else { end };
            let (start, alignment) = match self.abi {
                Abi::Microsoft => self.place_in_units(&member, free, packed, body.pragma, &mut unit),
                _ => self.place(&member, free, packed, body.pragma),
            };
            unit = unit.filter(|_| !record.is_union);
            let extent = member.width.map_or(8 * u64::from(self.size(member.ty).unwrap_or(0)), u64::from);
            end = end.max(start + extent);
            record.alignment = record.alignment.max(alignment);
            let bits = member.width.map(|width| Bits { shift: (start % 8) as u8, width });
            let offset = u32::try_from(start / 8).ok().filter(|&offset| offset <= MAX_SIZE)?;
            self.add_member(&mut record, Member { name: member.name, field: Field { ty: member.ty, offset, bits } });
        }
        record.member_alignment = record.alignment;
        record.alignment = record.alignment.max(body.packing.aligned.unwrap_or(1));
        let size = unit.map_or(end, |unit| unit.end).div_ceil(8).next_multiple_of(record.alignment.into());
        record.size = Some(u32::try_from(size).ok().filter(|&size| size <= MAX_SIZE)?);
        Some(record)
    }

    /// The first bit of `member`, at or after `free`, and the alignment that it demands of the record.
    fn place(&self, member: &DeclaredMember, free: u64, packed: bool, pragma: Option<u32>) -> (u64, u32) {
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
            // Clang ignores an alignment that a pragma forbids, and asks about straddling before it aligns.
            let honoured = asked.filter(|&asked| !self.abi.is_apple() || asked == limit(asked));
            let start = honoured.map_or(free, |asked| round(free, limit(asked)));
            let tried = if self.abi.is_apple() { free } else { start };
            let unit = 8 * u64::from(natural);
            let size = 8 * u64::from(self.size(member.ty).unwrap_or(0));
            let straddles = (tried % unit + u64::from(width)).div_ceil(unit) > size / unit;
            let start = if straddles && !packed && pragma.is_none() { round(start, natural) } else { start };
            (start, limit(if packed && pragma.is_none() { 1 } else { natural }.max(asked.unwrap_or(1))))
        };
        let aligns_record = member.name.is_some() || self.abi == Abi::Aapcs;
        (start, if aligns_record { alignment } else { 1 })
    }

    /// Like [`Types::place`], by Microsoft's rules: a bit field takes a whole integer of its type, and shares it only
    /// with the next ones of the same size. `open` is that integer, if the member before was such a field.
    fn place_in_units(
        &self,
        member: &DeclaredMember,
        free: u64,
        packed: bool,
        pragma: Option<u32>,
        open: &mut Option<Unit>,
    ) -> (u64, u32) {
        let limit = |alignment: u32| alignment.min(pragma.unwrap_or(u32::MAX));
        let (natural, asked) = (limit(self.alignment(member.ty)), limit(member.packing.aligned.unwrap_or(1)));
        let (of_type, size) = (if packed { 1 } else { natural }, 8 * u64::from(self.size(member.ty).unwrap_or(0)));
        let (before, whole) = (open.take(), of_type.max(asked));
        // GCC applies an attribute only if the member would be misaligned before the rest of the unit is skipped.
        let after_unit = |alignment| {
            let next = before.map_or(free, |unit| unit.end);
            if round(free, alignment) == free { next } else { round(next, alignment) }
        };
        let Some(width) = member.width.map(u64::from) else { return (round(after_unit(whole), of_type), whole) };
        let continues = before.filter(|unit| unit.size == size);
        let fresh = round(after_unit(asked), if continues.is_some() { 1 } else { of_type });
        if width == 0 {
            return if before.is_some() { (fresh, natural.max(asked)) } else { (after_unit(asked), 1) };
        }
        let shared = continues.filter(|unit| free + width <= unit.end);
        *open = shared.or(Some(Unit { size, end: fresh + size }));
        (if shared.is_some() { free } else { fresh }, if packed { 1 } else { whole })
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
