//! The parts of Lua's objects that the IR names, so that a pass can tell an array or a shape from any other word.

use super::{Address, FieldClass, Memory, Width};
use perilune_vm::layout::*;

/// One of the two halves in which a value is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    Tag,
    Payload,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    // Of a table.
    Shape,
    Metatable,
    Fields,
    Array,
    ArraySize,
    /// Of what `Fields` gave.
    Field(Half, u8, FieldClass),
    /// Of what `Array` gave: the element whose key is the index plus this constant. Payloads run downward, so theirs
    /// is the negated index.
    Element(Half, i16),

    UserdataMetatable,

    // Of a closure.
    Proto,
    Upvalue(u8),
    /// Of an upvalue: where its variable is.
    Location,
}

impl Part {
    /// Where it lies from the object.
    #[inline]
    pub fn address(self) -> Address {
        let (width, shift, offset) = match self {
            Part::Shape => (Width::Word, 0, TABLE_SHAPE),
            Part::Metatable => (Width::Word, 0, TABLE_METATABLE),
            Part::Fields => (Width::Word, 0, TABLE_FIELDS),
            Part::Array => (Width::Word, 0, TABLE_ARRAY),
            Part::ArraySize => (Width::Half, 0, TABLE_ARRAY_SIZE),
            Part::Field(Half::Tag, slot, _) => (Width::Byte, 0, slot.into()),
            Part::Field(Half::Payload, slot, _) => (Width::Word, 0, -8 * (i32::from(slot) + 1)),
            Part::Element(Half::Tag, bias) => (Width::Byte, 0, i32::from(bias) - 1),
            Part::Element(Half::Payload, bias) => (Width::Word, 3, -8 * i32::from(bias)),
            Part::UserdataMetatable => (Width::Word, 0, USERDATA_METATABLE),
            Part::Proto => (Width::Word, 0, CLOSURE_PROTO),
            Part::Upvalue(index) => (Width::Word, 0, CLOSURE_UPVALUES + 8 * i32::from(index)),
            Part::Location => (Width::Word, 0, UPVALUE_LOCATION),
        };
        Address { width, shift, offset }
    }

    #[inline]
    pub fn memory(self) -> Memory {
        match self {
            Part::Shape => Memory::SHAPE,
            Part::Metatable | Part::UserdataMetatable => Memory::METATABLE,
            Part::Fields => Memory::FIELDS,
            Part::Array | Part::ArraySize => Memory::ARRAY,
            Part::Field(_, _, class) => class.into(),
            Part::Element(..) => Memory::ELEMENT,
            Part::Proto | Part::Upvalue(_) => Memory::FIXED,
            Part::Location => Memory::UPVALUE_PLACE,
        }
    }
}
