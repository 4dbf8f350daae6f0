//! Tables, without metamethods. A table has three parts:
//!
//! - an **array** for the integer keys from 1 to its size;
//! - **fields** for short-string keys, placed by its [`Shape`] (storing nil keeps a field's slot);
//! - a **hash** part for all other keys, and for short strings too once the table is a dictionary.
//!
//! This file reads and overwrites. Adding a key is in `grow`.

mod border;
mod create;
mod frozen;
mod grow;
mod hash;
mod room;
mod shape;
mod slots;
mod transitions;
mod traverse;

pub use create::{COUNT_FIELD, TableLayout, TablePlan};
pub use grow::keeps_slot_for_nil;
pub(crate) use grow::quota_bits_for;
pub(crate) use hash::Displaced;
pub use hash::{HashHeader, HashPart, Node};
pub(crate) use room::Waste;
pub(crate) use shape::ShapeTraits;
pub use shape::{MAX_FIELDS, Shape, ShapeObject};
pub(crate) use slots::Slots;
pub use transitions::KeySource;
pub use traverse::UnknownKey;

use crate::object::{Gc, Header, Str, flag};
use crate::value::keep_branch;
use crate::{Result, Tag, Value, Vm};
use perilune_bytecode::number::float_to_integer;
use std::cell::Cell;

/// What a state's tables share.
#[derive(Default)]
pub(crate) struct Tables {
    pub transitions: transitions::Transitions,
    pub rooms: room::Rooms,
    /// Where `next` last stopped, in whichever table.
    traversal_hint: usize,
    has_frozen: bool,
    /// The shape of packed values, which is permanent once made.
    packed_shape: Option<Shape>,
}

/// Small fields and arrays follow the object, in its own cell.
#[repr(C)]
pub struct TableObject {
    header: Header,
    /// A field may be added without further thought while there are fewer than this.
    pub(crate) field_limit: Cell<u8>,
    pub(crate) field_capacity: Cell<u8>,
    /// The size that 5.4.8's hash part would have, which holds the fields too: zero, or its logarithm plus one.
    pub(crate) quota_bits: Cell<u8>,
    /// Which constructor made the table, so that it can learn how many fields to make room for.
    pub(crate) site: u16,
    pub(crate) shape: Cell<Shape>,
    pub(crate) metatable: Cell<Option<Table>>,
    pub(crate) fields: Cell<Slots>,
    pub(crate) array: Cell<Slots>,
    pub(crate) array_size: Cell<u32>,
    /// The last border found in the array, or zero.
    pub(crate) border_hint: Cell<u32>,
    pub(crate) hash: Cell<HashPart>,
}

pub type Table = Gc<TableObject>;

/// A key as tables store it: a float with an integer value is that integer.
#[inline]
pub(crate) fn normalize_key(key: Value) -> Value {
    key.as_float().and_then(float_to_integer).map_or(key, Value::from)
}

impl Table {
    #[inline]
    pub fn shape(self) -> Shape {
        self.shape.get()
    }

    #[inline]
    pub fn metatable(self) -> Option<Table> {
        self.metatable.get()
    }

    #[inline]
    pub fn array_size(self) -> usize {
        self.array_size.get() as usize
    }

    #[inline]
    pub fn hash_part(self) -> HashPart {
        self.hash.get()
    }

    /// The tags of the array's elements. The slice does not outlast a store.
    #[inline]
    pub fn array_tags(&self) -> &[Tag] {
        // SAFETY: the array has this many elements.
        unsafe { self.array.get().tags(self.array_size()) }
    }

    /// The value of an integer key, if the array covers it.
    #[inline]
    pub fn array_get(self, key: i64) -> Option<Value> {
        let index = (key as usize).wrapping_sub(1);
        // SAFETY: the index was just checked.
        (index < self.array_size()).then(|| unsafe { self.array.get().get(index) })
    }

    /// Stores without a barrier, and tells whether the array covers the key.
    #[inline]
    pub(crate) fn array_put(self, key: i64, value: Value) -> bool {
        let index = (key as usize).wrapping_sub(1);
        // SAFETY: the index was just checked.
        (index < self.array_size()).then(|| unsafe { self.array.get().set(index, value) }).is_some()
    }

    /// The field in a slot of the table's shape.
    #[inline]
    pub(crate) fn field(self, slot: usize) -> Value {
        debug_assert!(slot < usize::from(self.field_capacity.get()));
        // SAFETY: a table has room for every slot of its shape.
        unsafe { self.fields.get().get(slot) }
    }

    /// Stores without a barrier.
    #[inline]
    pub(crate) fn put_field(self, slot: usize, value: Value) {
        debug_assert!(slot < usize::from(self.field_capacity.get()));
        // SAFETY: as in `field`.
        unsafe { self.fields.get().set(slot, value) };
    }

    #[inline(always)]
    pub fn get_integer(self, key: i64) -> Value {
        self.array_get(key).unwrap_or_else(|| self.hash.get().find_integer(key).map_or(Value::NIL, Node::value))
    }

    /// Looks up a string that is known to be short.
    #[inline(always)]
    pub fn get_short(self, key: Str) -> Value {
        let shape = self.shape();
        if shape.is_dictionary() {
            self.hash.get().find_short(key).map_or(Value::NIL, Node::value)
        } else {
            shape.slot_of(key).map_or(Value::NIL, |slot| self.field(slot))
        }
    }

    #[inline]
    pub fn get(self, key: impl Into<Value>) -> Value {
        let key = key.into();
        match (key.as_integer(), key.as_string()) {
            (Some(integer), _) => self.get_integer(integer),
            (_, Some(string)) if string.is_short() => self.get_short(string),
            _ => self.get_other(key),
        }
    }

    pub(crate) fn get_other(self, key: Value) -> Value {
        if key.tag > Tag::String {
            return self.hash.get().find_object(key).map_or(Value::NIL, Node::value);
        }
        match normalize_key(key).as_integer() {
            Some(integer) => self.get_integer(integer),
            None => self.hash.get().find(key).map_or(Value::NIL, Node::value),
        }
    }
}

impl Vm {
    /// `rawset`.
    #[inline]
    pub fn raw_set(&mut self, table: Table, key: impl Into<Value>, value: impl Into<Value>) -> Result<()> {
        let (key, value) = (key.into(), value.into());
        match (key.as_integer(), key.as_string()) {
            (Some(integer), _) => self.raw_set_integer(table, integer, value),
            (_, Some(string)) if string.is_short() => self.set_short(table, string, value, KeySource::Computed),
            _ => self.set_other(table, key, value),
        }
    }

    #[inline]
    pub fn raw_set_integer(&mut self, table: Table, key: i64, value: Value) -> Result<()> {
        if self.array_set(table, key, value) {
            return Ok(());
        }
        self.set_past_array(table, key, value)
    }

    #[inline(never)]
    fn set_past_array(&mut self, table: Table, key: i64, value: Value) -> Result<()> {
        self.check_not_frozen(table)?;
        if table.extends_full_array(key) && !value.is_nil() {
            return self.append_by_doubling(table, value);
        }
        self.set_in_hash(table, table.hash.get().find_integer(key), key.into(), value)
    }

    /// Stores if the array covers the key and the table is not frozen, and tells whether it did.
    #[inline]
    pub fn array_set(&mut self, table: Table, key: i64, value: Value) -> bool {
        let covered = !table.is_frozen() && table.array_put(key, value);
        if covered {
            self.barrier(table.object(), value);
        }
        covered
    }

    /// Stores `values` after the first `start` elements of an array that covers them.
    #[inline]
    pub fn array_fill(&mut self, table: Table, start: usize, values: &[Value]) {
        assert!(start <= table.array_size() && values.len() <= table.array_size() - start);
        let array = table.array.get();
        for (index, &value) in (start..).zip(values) {
            // Short lists are the rule, and a vector loop would only delay them.
            keep_branch();
            // SAFETY: the range was just checked.
            unsafe { array.set(index, value) };
        }
        if table.has_flag(flag::BARRIER) {
            values.iter().for_each(|&value| self.barrier(table.object(), value));
        }
    }

    /// Copies `count` elements from key `from` of one array to key `to` of another or the same, if the arrays cover
    /// both ranges and the target is not frozen, and tells whether it did.
    pub fn array_copy(&mut self, source: Table, from: i64, target: Table, to: i64, count: usize) -> bool {
        let start = |table: Table, key: i64| {
            let index = usize::try_from(key).ok()?.checked_sub(1)?;
            (index.checked_add(count)? <= table.array_size()).then_some(index)
        };
        let (Some(from), Some(to)) = (start(source, from), start(target, to)) else { return false };
        if target.is_frozen() {
            return false;
        }
        // SAFETY: both ranges were just checked.
        unsafe { target.array.get().copy_from(to, source.array.get(), from, count) };
        if source == target {
            self.values_moved(target);
        } else if target.has_flag(flag::BARRIER) {
            for key in to as i64 + 1..=(to + count) as i64 {
                self.barrier(target.object(), target.get_integer(key));
            }
        }
        true
    }

    /// Stores under a name that the program text or a library fixes.
    pub fn raw_set_field(&mut self, table: Table, name: &str, value: impl Into<Value>) -> Result<()> {
        let key = self.new_string(name.as_bytes())?;
        if key.is_short() {
            self.set_short(table, key, value.into(), KeySource::Constant)
        } else {
            self.set_other(table, key.into(), value.into())
        }
    }

    pub fn raw_get_field(&mut self, table: Table, name: &str) -> Result<Value> {
        Ok(table.get(self.new_string(name.as_bytes())?))
    }

    #[inline]
    pub fn set_short(&mut self, table: Table, key: Str, value: Value, source: KeySource) -> Result<()> {
        if table.has_flag(flag::WATCHED | flag::FROZEN) {
            self.check_not_frozen(table)?;
            self.field_changing(table, key, value);
        }
        let shape = table.shape();
        if shape.is_dictionary() {
            return self.set_in_hash(table, table.hash.get().find_short(key), key.into(), value);
        }
        let Some(slot) = shape.slot_of(key) else { return self.add_field(table, key, value, source) };
        if !table.field(slot).is_nil() {
            shape.note_overwritten(slot);
        }
        table.put_field(slot, value);
        self.barrier(table.object(), value);
        Ok(())
    }

    fn set_other(&mut self, table: Table, key: Value, value: Value) -> Result<()> {
        self.check_not_frozen(table)?;
        if key.tag > Tag::String {
            self.set_in_hash(table, table.hash.get().find_object(key), key, value)
        } else if let Some(integer) = normalize_key(key).as_integer() {
            self.raw_set_integer(table, integer, value)
        } else if key.is_nil() {
            Err(self.runtime_error("table index is nil"))
        } else if key.as_float().is_some_and(f64::is_nan) {
            Err(self.runtime_error("table index is NaN"))
        } else {
            self.set_in_hash(table, table.hash.get().find(key), key, value)
        }
    }

    #[inline]
    fn set_in_hash(&mut self, table: Table, node: Option<&Node>, key: Value, value: Value) -> Result<()> {
        match node {
            Some(node) => {
                node.set_value(value);
                self.barrier(table.object(), value);
                Ok(())
            }
            None if value.is_nil() => Ok(()),
            None => self.add_to_hash(table, key, value),
        }
    }
}
