//! C's conversions between numbers.

use super::State;
use super::cdata::Place;
use crate::types::{Kind, Scalar};
use perilune_vm::{Tag, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CNumber {
    Signed(i64),
    /// Only a `uint64_t`: the narrower types fit the signed form.
    Unsigned(u64),
    Float(f64),
}

impl CNumber {
    #[inline]
    pub fn from_lua(value: Value) -> Option<CNumber> {
        match value.tag() {
            Tag::Integer => Some(CNumber::Signed(value.payload() as i64)),
            Tag::Float => Some(CNumber::Float(f64::from_bits(value.payload()))),
            _ => None,
        }
    }

    #[inline]
    pub fn from_word(scalar: Scalar, word: u64) -> CNumber {
        match scalar {
            Scalar::F32 => CNumber::Float(f32::from_bits(word as u32).into()),
            Scalar::F64 => CNumber::Float(f64::from_bits(word)),
            Scalar::U64 => CNumber::Unsigned(word),
            _ => CNumber::Signed(word as i64),
        }
    }

    /// Truncates to 64 bits. A float that fits neither sign gives 2^63, as x86-64's instruction does.
    #[inline]
    pub fn bits(self) -> u64 {
        const SIGN: f64 = (1u64 << 63) as f64;
        match self {
            CNumber::Signed(integer) => integer as u64,
            CNumber::Unsigned(integer) => integer,
            CNumber::Float(float) if float.abs() < SIGN => float as i64 as u64,
            CNumber::Float(float) if (SIGN..2.0 * SIGN).contains(&float) => float as u64,
            CNumber::Float(_) => 1 << 63,
        }
    }

    #[inline]
    pub fn to_float(self) -> f64 {
        match self {
            CNumber::Signed(integer) => integer as f64,
            CNumber::Unsigned(integer) => integer as f64,
            CNumber::Float(float) => float,
        }
    }

    #[inline]
    pub fn to_word(self, scalar: Scalar) -> u64 {
        match scalar {
            Scalar::F32 => (self.to_float() as f32).to_bits().into(),
            Scalar::F64 => self.to_float().to_bits(),
            _ => scalar.extend(self.bits()),
        }
    }
}

impl State {
    /// The value of an integer, float, boolean or enum.
    #[inline]
    pub(super) fn number_at(&self, place: Place) -> Option<CNumber> {
        if let Kind::Pointer { .. } = self.types.kind(place.ty) {
            return None;
        }
        let scalar = self.types.scalar(place.ty)?;
        Some(CNumber::from_word(scalar, place.address.load(scalar)))
    }

    /// A Lua number, or a cdata that holds a real one.
    #[inline]
    pub(super) fn number(&self, value: Value) -> Option<CNumber> {
        CNumber::from_lua(value).or_else(|| self.number_at(self.place(value)?))
    }

    /// The real and imaginary parts of a complex cdata.
    pub(super) fn complex(&self, value: Value) -> Option<[CNumber; 2]> {
        let Place { ty, address } = self.place(value)?;
        let Kind::Complex { part } = self.types.kind(ty) else { return None };
        let read = |offset: u32| self.number_at(Place { ty: part, address: address.offset(offset) });
        Some([read(0)?, read(self.types.size(part)?)?])
    }

    /// Like [`State::number`], and the real part of a complex.
    #[inline]
    pub(super) fn real_part(&self, value: Value) -> Option<CNumber> {
        self.number(value).or_else(|| Some(self.complex(value)?[0]))
    }
}
