//! Shapes: the map from short-string keys to field slots that tables built alike share.
//!
//! A shape never changes. Adding a key moves a table to a child shape, so comparing a table's shape with a known one
//! proves where a key is, or that it is absent. A *dictionary* shape proves nothing: its table keeps string keys in
//! the hash part. A shape does not fix the metatable, because programs commonly give each object a fresh one.

use crate::object::{Gc, Header, Kind, Str};
use crate::{Result, Vm};
use perilune_bytecode::dialect::ArrayRule;
use std::cell::Cell;

/// The most fields that a table can have; with more keys it becomes a dictionary.
pub const MAX_FIELDS: usize = 64;

/// The keys follow the object, and then an open-addressed index of one byte an entry: a slot plus one, or zero.
#[repr(C)]
pub struct ShapeObject {
    header: Header,
    pub(crate) length: u8,
    pub(crate) index_mask: u8,
    pub(crate) is_dictionary: bool,
    /// Whether the shape belongs to one watched table.
    pub is_unique: bool,
    pub(super) is_computed: bool,
    pub(super) computed_children: Cell<u8>,
    /// The dialect's, which a table has no other way to learn.
    pub(crate) array_rule: Cell<ArrayRule>,
    /// The metamethods that a table of this shape may have, a bit for each [`crate::Event`].
    pub(crate) events: u32,
    /// The slot of `__index`, or `u8::MAX`.
    pub(crate) index_slot: u8,
    /// In the first shape of a family, how many have come from it.
    pub(super) descendants: Cell<u16>,
    /// The slots whose values have been seen to change: poor candidates for constants.
    pub(crate) overwritten: Cell<u64>,
    /// Keeps the way to this shape alive, so that the next table built alike gets the same one.
    pub(crate) parent: Option<Shape>,
    /// The child that was last asked for, held weakly.
    pub(super) last_child: Cell<Option<Shape>>,
}

pub type Shape = Gc<ShapeObject>;

impl Shape {
    #[inline]
    pub fn field_count(self) -> usize {
        usize::from(self.length)
    }

    #[inline]
    pub fn is_dictionary(self) -> bool {
        self.is_dictionary
    }

    #[inline]
    pub fn keys(&self) -> &[Str] {
        // SAFETY: `new_shape` fills this many after the object.
        unsafe { std::slice::from_raw_parts(self.tail(), self.field_count()) }
    }

    #[inline]
    fn index(self) -> *mut u8 {
        self.tail::<Str>().wrapping_add(self.field_count()).cast()
    }

    /// The slot of a short string.
    #[inline]
    pub fn slot_of(self, key: Str) -> Option<usize> {
        let mut position = key.short_hash() as usize;
        loop {
            position &= usize::from(self.index_mask);
            // SAFETY: the index has `index_mask + 1` entries, each zero or a slot plus one, and some are zero.
            unsafe {
                let slot = usize::from(*self.index().add(position)).checked_sub(1)?;
                if *self.tail::<Str>().add(slot) == key {
                    return Some(slot);
                }
            }
            position += 1;
        }
    }

    /// Whether `key` is in `slot`, which may be any number.
    #[inline]
    pub(crate) fn has_at(self, slot: usize, key: Str) -> bool {
        self.keys().get(slot) == Some(&key)
    }

    pub fn was_overwritten(self, slot: usize) -> bool {
        self.overwritten.get() >> slot & 1 != 0
    }

    #[inline]
    pub(crate) fn note_overwritten(self, slot: usize) {
        self.overwritten.update(|slots| slots | 1 << slot);
    }
}

/// How a new shape differs from a plain shared one.
#[derive(Default)]
pub(crate) struct ShapeTraits {
    pub is_dictionary: bool,
    pub is_unique: bool,
    pub is_computed: bool,
    pub overwritten: u64,
    pub parent: Option<Shape>,
}

impl Vm {
    pub(crate) fn new_shape(&mut self, keys: &[Str], added: Option<Str>, traits: ShapeTraits) -> Result<Shape> {
        let keys = || keys.iter().copied().chain(added).enumerate();
        let length = keys().count();
        let index_size = (length * 3).next_power_of_two().min(256);
        let (mut events, mut index_slot) = (if traits.is_dictionary { u32::MAX } else { 0 }, u8::MAX);
        for (slot, key) in keys() {
            if let Some(event) = self.event_named(key) {
                events |= event.bit();
                if event == crate::Event::Index {
                    index_slot = slot as u8;
                }
            }
        }
        let array_rule = self.dialect.array_rule;
        let shape = self.new_object(Kind::Shape, length * size_of::<Str>() + index_size, |header| ShapeObject {
            header,
            length: length as u8,
            index_mask: (index_size - 1) as u8,
            is_dictionary: traits.is_dictionary,
            is_unique: traits.is_unique,
            is_computed: traits.is_computed,
            computed_children: Cell::new(0),
            array_rule: Cell::new(array_rule),
            events,
            index_slot,
            descendants: Cell::new(0),
            overwritten: Cell::new(traits.overwritten),
            parent: traits.parent,
            last_child: Cell::new(None),
        })?;
        // SAFETY: the tail has room for the keys and the index, which has more entries than there are keys.
        unsafe {
            let index = std::slice::from_raw_parts_mut(shape.index(), index_size);
            index.fill(0);
            for (slot, key) in keys() {
                shape.tail::<Str>().add(slot).write(key);
                let mut position = key.short_hash() as usize % index_size;
                while index[position] != 0 {
                    position = (position + 1) % index_size;
                }
                index[position] = slot as u8 + 1;
            }
        }
        // Caches refer to shapes weakly, and only a major collection visits them.
        self.keep_until_major(shape.object());
        Ok(shape)
    }
}
