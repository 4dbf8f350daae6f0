//! Structs, unions and enums, once declared.

use super::{Bits, Constant, Name, TypeId};
use foldhash::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub ty: TypeId,
    pub offset: u32,
    pub bits: Option<Bits>,
}

/// Without a name it is padding if it has bits, and otherwise a record whose fields count as the outer one's.
#[derive(Clone, Debug)]
pub struct Member {
    pub name: Option<Name>,
    pub field: Field,
}

#[derive(Debug, Default)]
pub struct Record {
    pub tag: Option<Name>,
    pub is_union: bool,
    /// `None` while the record is incomplete.
    pub size: Option<u32>,
    pub alignment: u32,
    /// Without the record's own `aligned` attribute.
    pub member_alignment: u32,
    /// The size of an element of the final `[?]` member.
    pub variable_element: Option<u32>,
    pub members: Vec<Member>,
    /// By name, with those of unnamed members.
    pub fields: HashMap<Name, Field>,
    pub constants: HashMap<Name, Constant>,
    pub has_constant_member: bool,
    pub(super) depth: u8,
}

impl Record {
    pub(super) fn incomplete(tag: Option<Name>, is_union: bool) -> Record {
        Record { tag, is_union, alignment: 1, ..Record::default() }
    }
}

#[derive(Debug)]
pub struct Enum {
    pub tag: Option<Name>,
    /// The integer type that holds it; `None` while it is incomplete.
    pub base: Option<TypeId>,
    pub constants: HashMap<Name, i64>,
}
