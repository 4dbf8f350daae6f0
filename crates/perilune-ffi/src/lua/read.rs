//! From C to Lua.

use super::cdata::Place;
use super::number::CNumber;
use super::{Fault, Ffi, Result};
use crate::types::{Bits, Kind, Scalar, TypeId};
use perilune_vm::Value;

impl Ffi<'_> {
    /// The value of a field, element or variable. An aggregate is not copied.
    #[inline]
    pub(super) fn read(&mut self, place: Place) -> Result<Value> {
        let place = self.dereference(place);
        match (self.types.scalar(place.ty), self.types.kind(place.ty)) {
            (Some(scalar), _) => self.value_of_word(place.ty, scalar, place.address.load(scalar)),
            (_, Kind::Record(_) | Kind::Array { .. }) => {
                let reference = self.reference_to(place.ty);
                self.box_word(reference, place.address.0)
            }
            (_, Kind::Function(_)) => self.box_word(place.ty, place.address.follow().0),
            _ => self.box_copy(place).map(Value::from),
        }
    }

    pub(super) fn read_bits(&mut self, place: Place, bits: Bits) -> Result<Value> {
        let scalar = self.types.scalar(place.ty).ok_or_else(Fault::unknown_size)?;
        let word = place.address.load_bits(bits, scalar.is_signed());
        match self.types.kind(place.ty) {
            Kind::Bool { .. } => Ok((word != 0).into()),
            _ if bits.width <= 32 => Ok(Value::from(word as i64)),
            _ => self.value_of_word(place.ty, scalar, word),
        }
    }

    /// An argument or result of a call, whose storage is about to go.
    #[inline]
    pub(super) fn read_temporary(&mut self, place: Place) -> Result<Value> {
        if let Kind::Record(_) = self.types.kind(place.ty) {
            let copy = self.box_copy(place)?;
            self.adopt_finalizer(copy);
            return Ok(copy.into());
        }
        self.read(place)
    }

    #[inline]
    pub(super) fn value_of_word(&mut self, ty: TypeId, scalar: Scalar, word: u64) -> Result<Value> {
        match (self.types.kind(ty), CNumber::from_word(scalar, word)) {
            (_, CNumber::Float(float)) => Ok(float.into()),
            (Kind::Bool { .. }, _) => Ok((word != 0).into()),
            (Kind::Integer { size: ..8, .. }, _) => Ok(Value::from(word as i64)),
            (Kind::Integer { signed, .. }, _) => self.wide_integer(word, signed),
            _ => self.box_word(ty, word),
        }
    }

    /// An `int64_t` or a `uint64_t`.
    #[inline]
    pub(super) fn wide_integer(&mut self, word: u64, signed: bool) -> Result<Value> {
        match signed {
            true if self.vm.dialect().has_integer_subtype => Ok((word as i64).into()),
            true => self.box_word(TypeId::I64, word),
            false => self.box_word(TypeId::U64, word),
        }
    }
}
