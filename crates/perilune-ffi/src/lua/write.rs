//! From Lua to C: assignments, arguments and casts.

use super::cdata::Place;
use super::memory::Address;
use super::number::CNumber;
use super::{Cdata, Fault, Ffi, Result};
use crate::types::{Field, Kind, Leniency, Scalar, TypeId};
use perilune_vm::{Tag, Value, Variant};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conversion {
    Implicit,
    /// Like an implicit one, but a function becomes a callback of its own.
    New,
    Cast,
}

impl Ffi<'_> {
    #[cold]
    pub(super) fn cannot_convert(&mut self, value: Value, to: TypeId) -> Fault {
        let from = match self.place(value).map(|place| (place.ty, self.types.kind(place.ty))) {
            Some((ty, Kind::Function(_))) => {
                let pointer = self.pointer_to(ty);
                self.types.name(pointer)
            }
            Some((ty, _)) => self.types.name(self.types.underlying(ty)),
            None if matches!(value.tag(), Tag::True | Tag::False) => "bool".into(),
            None if Cdata::from_value(value).is_some() => "ctype".into(),
            None => value.type_name().into(),
        };
        let to = if matches!(value.tag(), Tag::String | Tag::Table) { to } else { self.types.underlying(to) };
        Fault::new(format!("cannot convert '{from}' to '{}'", self.types.name(to)))
    }

    /// `value` as the type `to`, which is stored as `scalar`.
    #[inline]
    pub(super) fn word(&mut self, to: TypeId, scalar: Scalar, value: Value, conversion: Conversion) -> Result<u64> {
        match (self.types.kind(to), CNumber::from_lua(value)) {
            (Kind::Integer { .. } | Kind::Float { .. }, Some(number)) => Ok(number.to_word(scalar)),
            _ => self.try_word(to, scalar, value, conversion)?.ok_or_else(|| self.cannot_convert(value, to)),
        }
    }

    fn try_word(&mut self, to: TypeId, scalar: Scalar, value: Value, conversion: Conversion) -> Result<Option<u64>> {
        let boolean = matches!(value.tag(), Tag::True | Tag::False).then(|| CNumber::Signed(value.is_truthy().into()));
        let number = match (self.types.kind(to), value.as_string()) {
            (Kind::Pointer { target, .. } | Kind::Reference(target), _) => {
                return Ok(self.address(target, value, conversion)?.map(|address| scalar.extend(address.0)));
            }
            (Kind::Bool { .. }, _) => {
                return Ok(boolean.or(self.number(value)).map(|number| u64::from(number.to_float() != 0.0)));
            }
            (Kind::Enum(id), Some(name)) => {
                self.types.enumeration(id).constants.get(name.bytes()).map(|&constant| CNumber::Signed(constant))
            }
            _ => match boolean.or_else(|| self.real_part(value)) {
                None if conversion == Conversion::Cast && !scalar.is_float() => {
                    self.address(TypeId::VOID, value, conversion)?.map(|address| CNumber::Unsigned(address.0))
                }
                number => number,
            },
        };
        Ok(number.map(|number| number.to_word(scalar)))
    }

    /// `value` as a pointer to `target`, if it can be one.
    #[inline]
    pub(super) fn address(&mut self, target: TypeId, value: Value, conversion: Conversion) -> Result<Option<Address>> {
        let is_cast = conversion == Conversion::Cast;
        let fits = |ffi: &Ffi, from| is_cast || ffi.types.targets_match(target, from, Leniency::Assignment);
        if let Some(place) = self.place(value) {
            return Ok(match (self.target(place), self.types.kind(place.ty)) {
                (Some(pointee), _) if fits(self, pointee.ty) => Some(pointee.address),
                (_, Kind::Record(_) | Kind::Array { .. } | Kind::Vector { .. }) => {
                    fits(self, place.ty).then_some(place.address)
                }
                (_, Kind::Integer { .. } | Kind::Enum(_)) if is_cast => {
                    self.number_at(place).map(|number| Address(number.bits()))
                }
                _ => None,
            });
        }
        Ok(match (value.variant(), self.types.kind(target)) {
            (Variant::Nil, _) => Some(Address::NULL),
            (Variant::String(string), _) if fits(self, TypeId::CONST_BYTE) => {
                Some(Address::of(self.vm.c_string(string)?))
            }
            (Variant::LightUserdata(pointer), _) => Some(Address::of(pointer)),
            (Variant::Userdata(userdata), _) if userdata.c_type == 0 => {
                Some(Address::of(self.userdata_address(userdata)?))
            }
            (Variant::Closure(_) | Variant::Native(_), Kind::Function(signature)) => match conversion {
                Conversion::Implicit => self.shared_callback(signature, value)?,
                Conversion::New | Conversion::Cast => self.new_callback(signature, value)?,
            },
            _ => CNumber::from_lua(value).filter(|_| is_cast).map(|number| Address(number.bits())),
        })
    }

    /// Stores `value` whether or not the place is constant. A reference there is bound, not followed.
    #[inline]
    pub(super) fn write(&mut self, place: Place, value: Value) -> Result<()> {
        self.write_as(place, value, Conversion::Implicit)
    }

    #[inline]
    pub(super) fn write_as(&mut self, place: Place, value: Value, conversion: Conversion) -> Result<()> {
        match self.types.scalar(place.ty) {
            Some(scalar) => {
                self.word(place.ty, scalar, value, conversion).map(|word| place.address.store(scalar, word))
            }
            None => self.write_aggregate(place, self.types.size(place.ty), value),
        }
    }

    #[inline]
    pub(super) fn write_field(&mut self, record: Address, field: Field, value: Value) -> Result<()> {
        let address = record.offset(field.offset);
        match field.bits.zip(self.types.scalar(field.ty)) {
            Some((bits, scalar)) => {
                self.word(field.ty, scalar, value, Conversion::Implicit).map(|word| address.store_bits(bits, word))
            }
            None => self.write(Place { ty: field.ty, address }, value),
        }
    }

    /// `size` is that of the object, if it is known.
    pub(super) fn write_aggregate(&mut self, place: Place, size: Option<u32>, value: Value) -> Result<()> {
        let kind = self.types.kind(place.ty);
        if let Some(table) = value.as_table() {
            return self.fill_from_table(place, size, table);
        }
        if let Some(source) = self.place(value).filter(|source| self.can_copy(place.ty, source.ty))
            && let Some(size) = size.filter(|&size| self.size_of_cdata(value) == Some(size))
        {
            place.address.copy_from(source.address, size as usize);
            return Ok(());
        }
        match (kind, value.as_string(), self.real_part(value)) {
            (Kind::Array { element, .. }, Some(string), _)
                if matches!(self.types.kind(element), Kind::Integer { size: 1, .. }) =>
            {
                // An array of length zero is C's old way to write `[]`.
                let room = size
                    .filter(|&size| size > 0 || self.types.size(place.ty).is_none())
                    .map_or(usize::MAX, |size| size as usize);
                place.address.copy_from(Address::of(self.vm.c_string(string)?), room.min(string.len() + 1));
                Ok(())
            }
            (Kind::Complex { part }, _, Some(real)) => {
                let parts = self.complex(value).unwrap_or([real, CNumber::Signed(0)]);
                self.write_numbers(place, part, parts).ok_or_else(|| self.cannot_convert(value, place.ty))
            }
            (Kind::Vector { element, count }, _, Some(number)) => {
                let lanes = std::iter::repeat_n(number, count as usize);
                self.write_numbers(place, element, lanes).ok_or_else(|| self.cannot_convert(value, place.ty))
            }
            _ => Err(self.cannot_convert(value, place.ty)),
        }
    }

    fn write_numbers(&self, place: Place, element: TypeId, numbers: impl IntoIterator<Item = CNumber>) -> Option<()> {
        let scalar = self.types.scalar(element)?;
        for (index, number) in numbers.into_iter().enumerate() {
            place.address.offset((index * scalar.size()) as i64).store(scalar, number.to_word(scalar));
        }
        Some(())
    }

    /// Whether an object of type `from` is copied as it is, given that the sizes agree.
    pub(super) fn can_copy(&self, to: TypeId, from: TypeId) -> bool {
        match (self.types.kind(to), self.types.kind(from)) {
            (Kind::Vector { .. }, Kind::Vector { .. }) => true,
            (Kind::Array { element: to, .. }, Kind::Array { element: from, .. }) => {
                self.types.targets_match(to, from, Leniency::Assignment)
            }
            (to, from) => to == from,
        }
    }

    /// The size of what a cdata holds or refers to.
    pub(super) fn size_of_cdata(&self, value: Value) -> Option<u32> {
        let cdata = Cdata::from_value(value)?;
        let is_variable = !cdata.is_ctype() && self.types.variable_parts(cdata.ty()).is_some();
        if is_variable { Some(cdata.size()) } else { self.types.size(self.types.referent(cdata.ty())) }
    }
}
