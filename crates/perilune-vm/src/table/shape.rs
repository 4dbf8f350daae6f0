//! Shapes: the map from short-string keys to field slots that tables built alike share.
//!
//! A shape never changes. Adding a key moves a table to a child shape, so comparing a table's shape with a known one
//! proves where a key is, or that it is absent. A *dictionary* shape proves nothing: its table keeps string keys in
//! the hash part. A shape does not fix the metatable, because programs commonly give each object a fresh one.

use crate::object::{Gc, Header, Kind, Str};
use crate::{Result, Vm};
use hashbrown::HashMap;
use std::cell::Cell;

/// The most fields that a table can have; with more keys it becomes a dictionary.
pub const MAX_FIELDS: usize = 64;
/// Keys that are computed at run time are often data rather than field names. These bound the shapes made for them:
/// their length, the children of the empty shape and of any other, and the total.
const MAX_COMPUTED_FIELDS: usize = 24;
const MAX_COMPUTED_ROOTS: u8 = 64;
const MAX_COMPUTED_BRANCHES: u8 = 6;
const MAX_COMPUTED_SHAPES: usize = 2048;

/// The keys follow the object, and then an open-addressed index of one byte an entry: a slot plus one, or zero.
#[repr(C)]
pub struct ShapeObject {
    header: Header,
    pub(crate) length: u8,
    pub(crate) index_mask: u8,
    pub(crate) is_dictionary: bool,
    /// Whether the shape belongs to one watched table.
    pub is_unique: bool,
    is_computed: bool,
    computed_children: Cell<u8>,
    /// The metamethods that a table of this shape may have, a bit for each [`crate::Event`].
    pub(crate) events: u32,
    /// The slot of `__index`, or `u8::MAX`.
    pub(crate) index_slot: u8,
    /// The slots whose values have been seen to change: poor candidates for constants.
    pub(crate) overwritten: Cell<u64>,
    /// Keeps the way to this shape alive, so that the next table built alike gets the same one.
    pub(crate) parent: Option<Shape>,
    /// The child that was last asked for, held weakly.
    last_child: Cell<Option<Shape>>,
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
    pub fn keys<'a>(self) -> &'a [Str] {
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

/// Where a key comes from, which decides how far the tree of shapes may grow for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeySource {
    Constant,
    Computed,
}

/// The edges of the tree of shapes, held weakly.
#[derive(Default)]
pub(crate) struct Transitions {
    children: HashMap<(Shape, Str), Shape>,
    computed_count: usize,
}

impl Transitions {
    pub fn remove_dead(&mut self) {
        self.children.retain(|(parent, _), child| {
            parent.last_child.set(None);
            if !child.is_marked() && child.is_computed {
                parent.computed_children.update(|count| count - 1);
                self.computed_count -= 1;
            }
            child.is_marked()
        });
        if self.children.capacity() > 256 + self.children.len() * 8 {
            self.children.shrink_to(self.children.len() * 2);
        }
    }

    pub fn bytes(&self) -> usize {
        self.children.allocation_size()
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
        let shape = self.new_object(Kind::Shape, length * size_of::<Str>() + index_size, |header| ShapeObject {
            header,
            length: length as u8,
            index_mask: (index_size - 1) as u8,
            is_dictionary: traits.is_dictionary,
            is_unique: traits.is_unique,
            is_computed: traits.is_computed,
            computed_children: Cell::new(0),
            events,
            index_slot,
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

    /// The shape with one more key, or nothing if the table should become a dictionary.
    #[inline]
    pub fn shape_with(&mut self, parent: Shape, key: Str, source: KeySource) -> Result<Option<Shape>> {
        match parent.last_child.get() {
            Some(child) if child.keys().last() == Some(&key) => Ok(Some(child)),
            _ => self.find_or_make_child(parent, key, source),
        }
    }

    fn find_or_make_child(&mut self, parent: Shape, key: Str, source: KeySource) -> Result<Option<Shape>> {
        if let Some(&child) = self.transitions.children.get(&(parent, key)) {
            parent.last_child.set(Some(child));
            return Ok(Some(child));
        }
        if parent.field_count() == MAX_FIELDS {
            return Ok(None);
        }
        if parent.is_unique {
            let traits = ShapeTraits { is_unique: true, overwritten: parent.overwritten.get(), ..Default::default() };
            return self.new_shape(parent.keys(), Some(key), traits).map(Some);
        }
        let is_computed = source == KeySource::Computed;
        let branches = if parent.length == 0 { MAX_COMPUTED_ROOTS } else { MAX_COMPUTED_BRANCHES };
        if is_computed
            && (parent.field_count() >= MAX_COMPUTED_FIELDS
                || parent.computed_children.get() >= branches
                || self.transitions.computed_count >= MAX_COMPUTED_SHAPES)
        {
            return Ok(None);
        }
        let traits = ShapeTraits { is_computed, parent: Some(parent), ..Default::default() };
        self.transitions.children.try_reserve(1).map_err(|_| self.memory_error())?;
        let child = self.new_shape(parent.keys(), Some(key), traits)?;
        self.transitions.children.insert((parent, key), child);
        if is_computed {
            parent.computed_children.update(|count| count + 1);
            self.transitions.computed_count += 1;
        }
        Ok(Some(child))
    }

    /// The child that some table has already taken from `parent` by adding `key`.
    pub fn known_transition(&self, parent: Shape, key: Str) -> Option<Shape> {
        self.transitions.children.get(&(parent, key)).copied()
    }
}
