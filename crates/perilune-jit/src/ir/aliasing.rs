//! The classes of memory, by which a store or a call says what it may change.

use perilune_vm::Str;

/// A set of classes. Facts of different classes are never about the same memory.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Memory(pub u64);

impl Memory {
    pub const NONE: Memory = Memory(0);
    /// What never changes. These facts too end at a call, so that no value lives across one.
    pub const FIXED: Memory = Memory(1);
    pub const SHAPE: Memory = Memory(1 << 1);
    pub const METATABLE: Memory = Memory(1 << 2);
    /// Where a table's fields are.
    pub const FIELDS: Memory = Memory(1 << 3);
    /// Where a table's array is, and its size.
    pub const ARRAY: Memory = Memory(1 << 4);
    pub const ELEMENT: Memory = Memory(1 << 5);
    pub const LENGTH: Memory = Memory(1 << 6);
    /// Which node of a hash part holds a key.
    pub const NODE: Memory = Memory(1 << 7);
    /// Lookups made by the runtime, which any store to a table may change.
    pub const LOOKUP: Memory = Memory(1 << 8);
    pub const UPVALUE: Memory = Memory(1 << 9);
    pub const UPVALUE_PLACE: Memory = Memory(1 << 10);
    /// That an object is younger than the last collection.
    pub const FRESH: Memory = Memory(1 << 11);
    /// The contents of userdata, and C's memory.
    pub const RAW: Memory = Memory(1 << 12);
    const FIRST_FIELD: u32 = 13;
    pub const ANY_FIELD: Memory = Memory(u64::MAX << Memory::FIRST_FIELD);
    pub const ALL: Memory = Memory(u64::MAX);

    /// The values under one short string, in any table.
    pub fn field(key: Str) -> Memory {
        FieldClass::of(key).into()
    }

    pub const fn and(self, other: Memory) -> Memory {
        Memory(self.0 | other.0)
    }
}

impl std::ops::BitOr for Memory {
    type Output = Memory;

    fn bitor(self, other: Memory) -> Memory {
        self.and(other)
    }
}

impl std::ops::BitOrAssign for Memory {
    fn bitor_assign(&mut self, other: Memory) {
        *self = self.and(other);
    }
}

/// The class of the values under one short string, in a byte. Names share classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FieldClass(u8);

impl FieldClass {
    pub fn of(key: Str) -> FieldClass {
        let hash = key.bytes().iter().fold(0u32, |hash, &byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
        FieldClass((Memory::FIRST_FIELD + hash % (64 - Memory::FIRST_FIELD)) as u8)
    }
}

impl From<FieldClass> for Memory {
    fn from(class: FieldClass) -> Memory {
        Memory(1 << class.0)
    }
}
