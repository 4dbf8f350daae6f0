//! New objects, from a list of initializers or from a table.

use super::cdata::Place;
use super::memory::Address;
use super::write::Conversion;
use super::{Cdata, Fault, Ffi, Result};
use crate::types::{Kind, RecordId, TypeId};
use perilune_vm::{Table, Tag, Value};

/// Where the fields of a record get their values.
enum Source<'a> {
    List(&'a [Value]),
    Sequence(Table, i64),
    Named(Table),
}

fn first_index(table: Table) -> i64 {
    table.get_integer(0).is_nil().into()
}

impl Ffi<'_> {
    /// `ffi.new`. The first initializer is the caller's second argument.
    pub(super) fn construct(&mut self, ty: TypeId, mut values: &[Value]) -> Result<Cdata> {
        let mut position = 2;
        let size = match self.types.size(ty) {
            None if self.types.variable_parts(ty).is_some() => {
                let count = values.split_off_first().copied().unwrap_or(Value::NIL);
                position += 1;
                let count = self.integer(count).map_err(|fault| fault.in_argument(2))?;
                self.types.variable_size(ty, count)
            }
            size => size,
        };
        let size = size.ok_or_else(|| Fault::unknown_size().in_argument(1))?;
        let cdata = self.allocate(ty, size, self.types.alignment(ty))?;
        let place = Place { ty, address: cdata.payload() };
        place.address.fill(0, size as usize);
        let consumed = match (self.types.kind(ty), values) {
            (_, []) => true,
            (_, &[value]) if self.types.scalar(ty).is_some() => {
                self.write_as(place, value, Conversion::New).map_err(|fault| fault.in_argument(position))?;
                true
            }
            (_, &[value]) if self.initializes_whole(ty, value) => {
                self.write_aggregate(place, Some(size), value).map(|()| true)?
            }
            (Kind::Record(record), _) => {
                let mut source = Source::List(values);
                self.fill_record(record, place.address, &mut source)?;
                matches!(source, Source::List([]))
            }
            _ => self.fill_elements(place, Some(size), values.iter().copied(), true)?,
        };
        if !consumed {
            return Err(self.too_many(ty));
        }
        self.adopt_finalizer(cdata);
        Ok(cdata)
    }

    /// A count or a length.
    pub(super) fn integer(&mut self, value: Value) -> Result<i64> {
        Ok(self.number(value).ok_or_else(|| self.cannot_convert(value, TypeId::I32))?.bits() as i64)
    }

    fn too_many(&self, ty: TypeId) -> Fault {
        Fault::new(format!("too many initializers for '{}'", self.types.name(ty)))
    }

    /// Whether a lone initializer is for the object, and not for its first part.
    fn initializes_whole(&self, ty: TypeId, value: Value) -> bool {
        let is_copy = self.place(value).is_some_and(|source| self.can_copy(ty, source.ty));
        match self.types.kind(ty) {
            Kind::Record(_) => is_copy || value.tag() == Tag::Table,
            Kind::Array { element, .. } => {
                // An array of another length can be a pointer, for the first element.
                let is_other =
                    |source: Place| self.types.size(ty).is_some_and(|size| self.types.size(source.ty) != Some(size));
                let is_address =
                    matches!(self.types.kind(element), Kind::Pointer { .. }) && self.place(value).is_some_and(is_other);
                (is_copy && !is_address) || matches!(value.tag(), Tag::Table | Tag::String)
            }
            _ => true,
        }
    }

    pub(super) fn fill_from_table(&mut self, place: Place, size: Option<u32>, table: Table) -> Result<()> {
        let first = first_index(table);
        match self.types.kind(place.ty) {
            Kind::Record(record) => {
                let fixed_size = self.types.record(record).size.ok_or_else(Fault::unknown_size)?;
                place.address.fill(0, fixed_size as usize);
                let is_named = table.get_integer(first).is_nil();
                let mut source = if is_named { Source::Named(table) } else { Source::Sequence(table, first) };
                self.fill_record(record, place.address, &mut source).map(drop)
            }
            Kind::Array { .. } | Kind::Vector { .. } | Kind::Complex { .. } => {
                let values = (first..).map(|index| table.get_integer(index)).take_while(|value| !value.is_nil());
                let repeats = self.types.size(place.ty).is_some();
                if self.fill_elements(place, size, values, repeats)? { Ok(()) } else { Err(self.too_many(place.ty)) }
            }
            _ => Err(self.cannot_convert(table.into(), place.ty)),
        }
    }

    /// Tells whether there was room for all the values. The rest is zeroed, unless a lone value `repeats`.
    fn fill_elements(
        &mut self,
        place: Place,
        size: Option<u32>,
        values: impl Iterator<Item = Value>,
        repeats: bool,
    ) -> Result<bool> {
        let (Kind::Array { element, .. } | Kind::Vector { element, .. } | Kind::Complex { part: element }) =
            self.types.kind(place.ty)
        else {
            return Ok(false);
        };
        let step = self.types.size(element).ok_or_else(Fault::unknown_size)?;
        let mut filled = 0;
        for value in values {
            if filled >= size.unwrap_or(u32::MAX - step) {
                return Ok(false);
            }
            self.write(Place { ty: element, address: place.address.offset(filled) }, value)?;
            filled += step;
        }
        let size = size.unwrap_or(filled);
        if repeats && filled == step {
            while filled < size {
                let length = filled.min(size - filled);
                place.address.offset(filled).copy_from(place.address, length as usize);
                filled += length;
            }
        }
        place.address.offset(filled).fill(0, (size - filled) as usize);
        Ok(true)
    }

    /// Tells whether any field got a value.
    fn fill_record(&mut self, record: RecordId, address: Address, source: &mut Source) -> Result<bool> {
        let mut filled = false;
        for index in 0..self.types.record(record).members.len() {
            let member = &self.state.types.record(record).members[index];
            let field = member.field;
            let value = match (&member.name, &mut *source) {
                (None, _) => None,
                (_, Source::List(values)) => values.split_off_first().copied(),
                (_, Source::Sequence(table, next)) => {
                    Some(table.get_integer(*next)).filter(|value| !value.is_nil()).inspect(|_| *next += 1)
                }
                (Some(name), Source::Named(table)) => {
                    Some(table.get(self.vm.new_string(name)?)).filter(|value| !value.is_nil())
                }
            };
            if let Some(value) = value {
                self.write_field(address, field, value)?;
                filled = true;
            } else if let (None, Kind::Record(inner)) = (&member.name, self.state.types.kind(field.ty)) {
                filled |= self.fill_record(inner, address.offset(field.offset), source)?;
            }
            if filled && self.types.record(record).is_union {
                break;
            }
        }
        Ok(filled)
    }
}
