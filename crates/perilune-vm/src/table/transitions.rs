//! The tree of shapes, and how far it may grow.
//!
//! A shape costs more than the tables that have it save, unless many do. Records with optional fields, or with fields
//! in any order, would each get a chain of their own. So the tree keeps to a share of the heap, and a table that would
//! take it further becomes a dictionary. The shapes with the same first key are a *family*. Large families are stopped
//! first, so that irregular data leaves room for a program's classes.

use super::{MAX_FIELDS, Shape, ShapeTraits};
use crate::{Result, Str, Vm};
use hashbrown::HashMap;
use smallvec::SmallVec;

/// Keys that are computed at run time are often data rather than field names. These bound the shapes made for them:
/// their length, the children of the empty shape and of any other, and the total.
const MAX_COMPUTED_FIELDS: usize = 24;
const MAX_COMPUTED_ROOTS: u8 = 64;
const MAX_COMPUTED_BRANCHES: u8 = 6;
const MAX_COMPUTED_SHAPES: usize = 2048;
/// The tree's share is this many shapes, and one for each so many bytes of the heap. Small families get twice that.
const LEAST_SHARE: usize = 1536;
const BYTES_PER_SHAPE: usize = 8192;
const LARGE_FAMILY: u16 = 128;

/// Where a key comes from, which decides how far the tree of shapes may grow for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeySource {
    Constant,
    Computed,
}

/// The edges of the tree, held weakly.
#[derive(Default)]
pub(crate) struct Transitions {
    children: HashMap<(Shape, Str), Shape>,
    computed_count: usize,
}

impl Shape {
    fn first_of_family(self) -> Shape {
        let ancestors = std::iter::successors(Some(self), |shape| shape.parent.filter(|parent| parent.length > 0));
        ancestors.last().unwrap_or(self)
    }
}

impl Transitions {
    fn admits_computed_child(&self, parent: Shape) -> bool {
        let branches = if parent.length == 0 { MAX_COMPUTED_ROOTS } else { MAX_COMPUTED_BRANCHES };
        parent.field_count() < MAX_COMPUTED_FIELDS
            && parent.computed_children.get() < branches
            && self.computed_count < MAX_COMPUTED_SHAPES
    }

    fn admits_child(&self, parent: Shape, heap_size: usize) -> bool {
        let (count, share) = (self.children.len(), LEAST_SHARE + heap_size / BYTES_PER_SHAPE);
        count < share || (count < 2 * share && parent.first_of_family().descendants.get() < LARGE_FAMILY)
    }

    /// There is room for it in the map.
    fn add(&mut self, parent: Shape, key: Str, child: Shape) {
        self.children.insert((parent, key), child);
        child.first_of_family().descendants.update(|count| count.saturating_add(1));
        parent.computed_children.update(|count| count + u8::from(child.is_computed));
        self.computed_count += usize::from(child.is_computed);
    }

    pub fn remove_dead(&mut self) {
        self.children.retain(|(parent, _), child| {
            parent.last_child.set(None);
            if !child.is_marked() {
                child.first_of_family().descendants.update(|count| count.saturating_sub(1));
                parent.computed_children.update(|count| count - u8::from(child.is_computed));
                self.computed_count -= usize::from(child.is_computed);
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

impl Vm {
    /// The shape with one more key, or nothing if the table should become a dictionary. A child that lives is always
    /// found again, which compiled code counts on.
    #[inline]
    pub fn shape_with(&mut self, parent: Shape, key: Str, source: KeySource) -> Result<Option<Shape>> {
        match parent.last_child.get() {
            Some(child) if child.keys().last() == Some(&key) => Ok(Some(child)),
            _ => self.find_or_make_child(parent, key, source),
        }
    }

    fn find_or_make_child(&mut self, parent: Shape, key: Str, source: KeySource) -> Result<Option<Shape>> {
        if let Some(child) = self.known_transition(parent, key) {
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
        let (is_computed, tree) = (source == KeySource::Computed, &self.tables.transitions);
        if (is_computed && !tree.admits_computed_child(parent))
            || !tree.admits_child(parent, self.heap.reserved_bytes())
        {
            return Ok(None);
        }
        let traits = ShapeTraits { is_computed, parent: Some(parent), ..Default::default() };
        self.tables.transitions.children.try_reserve(1).map_err(|_| self.memory_error())?;
        let child = self.new_shape(parent.keys(), Some(key), traits)?;
        self.tables.transitions.add(parent, key, child);
        Ok(Some(child))
    }

    /// The shape with a constructor's keys, which are at most [`MAX_FIELDS`]. Where the tree has no room, it stands
    /// outside it, with no chain of shapes that lead to it.
    pub fn shape_of_constructor(&mut self, keys: impl Iterator<Item = Str>) -> Result<Shape> {
        let mut distinct = SmallVec::<[Str; 16]>::new();
        for key in keys {
            if !distinct.contains(&key) {
                distinct.push(key);
            }
        }
        let mut shape = self.roots.empty_shape;
        for &key in &distinct {
            match self.shape_with(shape, key, KeySource::Constant)? {
                Some(child) => shape = child,
                None => return self.new_shape(&distinct, None, ShapeTraits::default()),
            }
        }
        Ok(shape)
    }

    /// The child that some table has already taken from `parent` by adding `key`.
    pub fn known_transition(&self, parent: Shape, key: Str) -> Option<Shape> {
        self.tables.transitions.children.get(&(parent, key)).copied()
    }
}
