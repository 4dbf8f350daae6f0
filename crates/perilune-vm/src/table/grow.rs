//! Adding keys to tables.
//!
//! Which integers are in the array decides what `#` says of a table with holes, so tables are rebalanced when the
//! reference would rehash them, and to its sizes. Its hash part also holds what our fields hold; the *quota* is the size that
//! it would have, and fields count against it.

use super::{HashPart, KeySource, MAX_FIELDS, ShapeTraits, Slots, Table};
use crate::heap::HeapCell;
use crate::object::{Str, flag};
use crate::{Result, Tag, Value, Vm};
use perilune_bytecode::dialect::{ArrayRule, KeyCounts};

const MAX_ARRAY_BITS: usize = 31;
/// An array of its own starts with room for this many, which the smallest cell holds.
const MIN_ARRAY_CAPACITY: usize = 2;
const NODES_BETWEEN_POLLS: usize = 4096;

#[inline]
pub(crate) fn quota_bits_for(keys: usize) -> u8 {
    (keys * 2).saturating_sub(1).checked_ilog2().map_or(0, |bits| bits as u8 + 1)
}

/// Whether nil under a new name gets a slot, in a table with `slots` fields of which `present` have a value. The
/// values matter only where the size would double, since tables that are built alike should share a shape.
pub fn keeps_slot_for_nil(slots: usize, present: usize) -> bool {
    !slots.is_power_of_two() || slots < 2 + 2 * present
}

/// Counts in bytes, so that long arrays are counted many tags at a time.
#[inline]
fn count_present(tags: &[Tag]) -> usize {
    let count = |tags: &[Tag]| tags.iter().fold(0u8, |count, &tag| count + u8::from(tag != Tag::Nil));
    tags.chunks(128).map(|chunk| usize::from(count(chunk))).sum()
}

/// Counts of the keys that could be in an array, by the power of two that would cover each.
struct Census {
    array_rule: ArrayRule,
    /// Whether the key zero was counted, which is never in our array.
    has_zero: bool,
    by_bits: KeyCounts,
    integers: usize,
    total: usize,
    /// The size of an array that is to stay as it is, and whose keys were not counted.
    kept_size: Option<usize>,
    /// Whether the hash part gets a quarter more room.
    is_spacious: bool,
}

impl Census {
    fn of(table: Table, new_key: Value) -> Census {
        let mut census = Census {
            array_rule: table.shape().array_rule.get(),
            has_zero: false,
            by_bits: Default::default(),
            integers: 0,
            total: table.shape().field_count(),
            kept_size: None,
            is_spacious: false,
        };
        let hash = table.hash_part();
        hash.nodes().iter().filter(|node| !node.is_empty()).for_each(|node| census.add(node.key()));
        if census.array_rule == ArrayRule::Hinted {
            census.is_spacious = table.quota() == 0 || census.total < table.shape().field_count() + hash.used();
        }
        census.add(new_key);
        if census.array_rule == ArrayRule::Hinted && census.integers == 0 {
            return Census { kept_size: Some(table.array_size()), ..census };
        }
        let tags = table.array_tags();
        let (mut start, mut bits) = (0, 0);
        while start < tags.len() {
            let end = tags.len().min(1 << bits);
            let present = count_present(&tags[start..end]);
            census.by_bits[bits] += present as u32;
            census.integers += present;
            census.total += present;
            (start, bits) = (end, bits + 1);
        }
        census
    }

    fn add(&mut self, key: Value) {
        self.total += 1;
        let least = i64::from(self.array_rule != ArrayRule::Roomy);
        if let Some(key) = key.as_integer().filter(|key| (least..=1 << MAX_ARRAY_BITS).contains(key)) {
            self.has_zero |= key == 0;
            self.by_bits[(key as u64).next_power_of_two().ilog2() as usize] += 1;
            self.integers += 1;
        }
    }

    /// The size of the array, and how many keys that leaves over.
    fn sizes(&self) -> (usize, usize) {
        let (size, held) = self.array_rule.array_for(&self.by_bits, self.integers);
        let others = self.total - held + usize::from(self.has_zero && held > 0);
        (self.kept_size.unwrap_or(size), if self.is_spacious { others + others / 4 } else { others })
    }
}

impl Table {
    /// A table with only fields has nothing to rebalance, so its quota is brought up to date only when asked for.
    #[inline]
    pub(super) fn quota(self) -> usize {
        self.quota_bits.update(|bits| bits.max(quota_bits_for(self.shape().field_count())));
        1 << self.quota_bits.get() >> 1
    }

    fn has_only_fields(self) -> bool {
        self.array_size() == 0 && self.hash_part().size() == 0
    }

    fn present_fields(self) -> usize {
        // SAFETY: a table has room for every slot of its shape.
        count_present(unsafe { self.fields.get().tags(self.shape().field_count()) })
    }

    fn is_at_quota(self) -> bool {
        self.shape().field_count() + self.hash_part().used() >= self.quota()
    }

    /// Whether adding `key` would rebalance the table, and find nothing to do but lengthen its array.
    #[inline]
    pub(super) fn extends_full_array(self, key: i64) -> bool {
        key == self.array_size() as i64 + 1
            && self.hash_part().size() == 0
            && self.array_size() < 1 << MAX_ARRAY_BITS
            && self.is_at_quota()
            && match self.array_tags() {
                short @ ([] | [_] | [_, _] | [_, _, _, _]) => short.iter().all(|&tag| tag != Tag::Nil),
                tags => count_present(tags) == tags.len(),
            }
    }

    #[inline]
    fn update_field_limit(self) {
        let room =
            if self.has_only_fields() { MAX_FIELDS } else { self.quota().saturating_sub(self.hash_part().used()) };
        self.field_limit.set(room.min(self.field_capacity.get().into()) as u8);
    }

    fn array_capacity(self) -> usize {
        if self.has_flag(flag::ARRAY_OUTSIDE) { self.array_size().max(MIN_ARRAY_CAPACITY) } else { self.array_size() }
    }

    /// The cell and size of each part that has one of its own.
    #[inline]
    pub(crate) fn outside_parts(self, mut visit: impl FnMut(HeapCell, usize)) {
        // SAFETY: each part was allocated with the size that is worked out for it below, and the table keeps it alive.
        let mut visit = |address, size| visit(unsafe { HeapCell::of_size(address, size) }, size);
        if self.has_flag(flag::FIELDS_OUTSIDE) {
            let capacity = usize::from(self.field_capacity.get());
            visit(self.fields.get().start(capacity), Slots::size_for(capacity));
        }
        if self.has_flag(flag::ARRAY_OUTSIDE) {
            visit(self.array.get().start(self.array_capacity()), Slots::size_for(self.array_capacity()));
        }
        if self.hash_part() != HashPart::empty() {
            visit(self.hash_part().address(), HashPart::size_for(self.hash_part().size()));
        }
    }
}

impl Vm {
    #[inline(always)]
    fn new_slots(&mut self, capacity: usize) -> Result<Slots> {
        let cell = self.allocate(Slots::size_for(capacity))?;
        // SAFETY: the cell is new and has that size.
        Ok(unsafe { Slots::initialize(cell, capacity) })
    }

    fn new_hash_part(&mut self, keys: usize) -> Result<HashPart> {
        if keys == 0 {
            return Ok(HashPart::empty());
        }
        if keys > HashPart::MAX_SIZE {
            return Err(self.runtime_error("table overflow"));
        }
        let size = keys.next_power_of_two();
        let cell = self.allocate(HashPart::size_for(size))?;
        // SAFETY: the cell is new and has that size.
        Ok(unsafe { HashPart::initialize(cell, size) })
    }

    /// Adds a short string that the table's shape lacks.
    pub(super) fn add_field(&mut self, table: Table, key: Str, value: Value, source: KeySource) -> Result<()> {
        let slot = table.shape().field_count();
        let has_room = slot < usize::from(table.field_limit.get());
        // A named field is added even when nil, so that objects which differ only in that share a shape. Storing nil
        // must not disturb a traversal, though, so only where nothing else moves.
        let keeps_nil = || table.has_only_fields() && keeps_slot_for_nil(slot, table.present_fields());
        if value.is_nil() && (source == KeySource::Computed || !keeps_nil()) {
            return Ok(());
        }
        // Keys that come and go are data, and would each leave a slot behind.
        if !has_room && source == KeySource::Computed && slot > 2 * table.present_fields() + 2 {
            return self.add_as_dictionary(table, table.present_fields() + table.hash_part().used() + 1, key, value);
        }
        let Some(shape) = self.shape_with(table.shape(), key, source)? else {
            if value.is_nil() {
                return Ok(());
            }
            return self.add_as_dictionary(table, table.quota().max(slot + table.hash_part().used()), key, value);
        };
        if !has_room {
            self.make_room_for_field(table, key, source)?;
        }
        table.shape.set(shape);
        table.put_field(slot, value);
        self.object_barrier(table.object(), shape.object());
        self.barrier(table.object(), value);
        Ok(())
    }

    fn make_room_for_field(&mut self, table: Table, key: Str, source: KeySource) -> Result<()> {
        if !table.has_only_fields() && table.is_at_quota() {
            self.rebalance(table, key.into())?;
        }
        let count = table.shape().field_count();
        if count == usize::from(table.field_capacity.get()) {
            if !table.has_flag(flag::FIELDS_OUTSIDE) && (source == KeySource::Constant || count < 8) {
                self.tables.rooms.widen(table);
            }
            let capacity = if count < 3 { 3 } else { (count * 2).clamp(8, MAX_FIELDS) };
            let fields = self.new_slots(capacity)?;
            // SAFETY: both hold at least `count`.
            unsafe { fields.copy_start_from(table.fields.get(), count) };
            table.fields.set(fields);
            table.field_capacity.set(capacity as u8);
            table.set_flag(flag::FIELDS_OUTSIDE);
            self.parts_replaced(table);
        }
        table.update_field_limit();
        Ok(())
    }

    fn add_as_dictionary(&mut self, table: Table, keys: usize, key: Str, value: Value) -> Result<()> {
        self.make_dictionary(table, keys)?;
        self.add_to_hash(table, key.into(), value)?;
        self.note_abandoned_room(table);
        Ok(())
    }

    /// Moves the fields into the hash part, for good, which gets room for `keys`.
    fn make_dictionary(&mut self, table: Table, keys: usize) -> Result<()> {
        let old_shape = table.shape();
        let shape = if old_shape.is_unique {
            self.new_shape(&[], None, ShapeTraits { is_dictionary: true, is_unique: true, ..Default::default() })?
        } else {
            self.roots.dictionary_shape
        };
        let hash = self.new_hash_part(keys)?;
        for (slot, &key) in old_shape.keys().iter().enumerate().filter(|&(slot, _)| !table.field(slot).is_nil()) {
            hash.insert(key.into(), table.field(slot));
        }
        self.copy_nodes(table, 0, hash)?;
        table.shape.set(shape);
        table.fields.set(Slots::EMPTY);
        table.field_capacity.set(0);
        table.clear_flag(flag::FIELDS_OUTSIDE);
        table.quota_bits.set(quota_bits_for(hash.size()));
        self.object_barrier(table.object(), shape.object());
        self.replace_hash_part(table, hash);
        Ok(())
    }

    /// Adds a normalized key that is not in the table, and that belongs neither in its array nor among its fields.
    pub(super) fn add_to_hash(&mut self, table: Table, key: Value, value: Value) -> Result<()> {
        let has_fields = table.shape().field_count() > 0;
        if self.dialect.array_rule == ArrayRule::Roomy
            && key.as_integer() == Some(0)
            && table.hash_part().size() == 0
            && table.array_size() > 0
            && table.quota() == 0
        {
            // The reference's array has room for this key.
            let hash = self.new_hash_part(1)?;
            self.replace_hash_part(table, hash);
        } else if table.hash_part().size() == 0 && !table.is_at_quota() {
            let hash = self.new_hash_part(table.quota() - table.present_fields())?;
            self.replace_hash_part(table, hash);
        }
        if self.is_partly_marked(table) {
            self.mark_entries_in_the_way(table, key);
        }
        if (has_fields && table.is_at_quota()) || !table.hash_part().insert(key, value) {
            self.rebalance(table, key)?;
            if !key.as_integer().is_some_and(|key| table.array_put(key, value)) {
                let added = table.hash_part().insert(key, value);
                debug_assert!(added, "rebalancing counts the new key");
            }
        }
        table.update_field_limit();
        self.barrier(table.object(), key);
        self.barrier(table.object(), value);
        Ok(())
    }

    /// Adds the key that [`Table::extends_full_array`], with the outcome that rebalancing would have.
    #[inline]
    pub(super) fn append_by_doubling(&mut self, table: Table, value: Value) -> Result<()> {
        let key = table.array_size() + 1;
        let least = if self.dialect.array_rule == ArrayRule::Roomy { 2 } else { 1 };
        self.lengthen_array(table, key.next_power_of_two().max(least))?;
        table.quota_bits.set(quota_bits_for(table.shape().field_count()));
        table.update_field_limit();
        self.array_set(table, key as i64, value);
        Ok(())
    }

    /// Makes the array longer, and leaves the other parts alone.
    #[inline(always)]
    fn lengthen_array(&mut self, table: Table, size: usize) -> Result<()> {
        let (old, old_size, old_capacity) = (table.array.get(), table.array_size(), table.array_capacity());
        if size > old_capacity {
            let array = self.new_slots(size.max(MIN_ARRAY_CAPACITY))?;
            // SAFETY: both hold at least the old size, and only this table knew the old cell.
            unsafe {
                array.copy_start_from(old, old_size);
                if table.has_flag(flag::ARRAY_OUTSIDE) {
                    self.heap.discard(old.start(old_capacity), Slots::size_for(old_capacity));
                }
            }
            table.array.set(array);
            table.set_flag(flag::ARRAY_OUTSIDE);
        }
        table.array_size.set(size as u32);
        if self.dialect.array_rule == ArrayRule::Hinted {
            table.border_hint.set(0);
        }
        if size > old_capacity {
            self.parts_replaced(table);
        }
        Ok(())
    }

    /// Sizes the array and the hash part afresh for the table's keys and one more.
    fn rebalance(&mut self, table: Table, new_key: Value) -> Result<()> {
        let census = Census::of(table, new_key);
        let (array_size, others) = census.sizes();
        let new_field = !table.shape().is_dictionary() && new_key.as_string().is_some_and(Str::is_short);
        let fields = table.shape().field_count() + usize::from(new_field);
        let is_only_zero = census.has_zero && array_size > 0;
        let others = if others == 1 && census.array_rule == ArrayRule::Roomy && !is_only_zero { 2 } else { others };
        let hash_keys = if others > fields { others.next_power_of_two() - table.present_fields() } else { 0 };
        self.resize(table, array_size, hash_keys)?;
        table.quota_bits.set(quota_bits_for(others));
        Ok(())
    }

    /// Grows the array to at least `size` elements.
    #[inline]
    pub fn reserve_array(&mut self, table: Table, size: usize) -> Result<()> {
        if size <= table.array_size() { Ok(()) } else { self.resize_array(table, size) }
    }

    /// Gives a new dictionary the hash part that it would get with its first key.
    pub fn reserve_hash_part(&mut self, table: Table) -> Result<()> {
        if table.shape().is_dictionary() && table.hash_part().size() == 0 {
            self.new_hash_part(table.quota()).map(|hash| self.replace_hash_part(table, hash))?;
        }
        Ok(())
    }

    pub(crate) fn resize_array(&mut self, table: Table, size: usize) -> Result<()> {
        if size > 1 << MAX_ARRAY_BITS {
            return Err(self.runtime_error("table overflow"));
        }
        if table.hash_part().size() > 0 {
            return self.resize(table, size, table.hash_part().size());
        }
        self.lengthen_array(table, size).map(|()| table.update_field_limit())
    }

    /// All that can fail comes before anything changes, so a failure leaves the table as it was.
    fn resize(&mut self, table: Table, size: usize, hash_keys: usize) -> Result<()> {
        let hash = self.new_hash_part(hash_keys)?;
        if size < table.array_size() {
            self.copy_elements(table, size, hash)?;
            self.copy_nodes(table, size, hash)?;
            self.shorten_array(table, size)?;
        } else {
            let has_elements = self.copy_nodes(table, size, hash)?;
            self.lengthen_array(table, size)?;
            let old = table.hash_part();
            for node in if has_elements { old.nodes() } else { &[] } {
                if let Some(key) = node.key().as_integer().filter(|_| !node.is_empty()) {
                    table.array_put(key, node.value());
                }
            }
        }
        self.replace_hash_part(table, hash);
        Ok(())
    }

    /// Copies the elements past `size` into `hash`, which is about to become the table's.
    #[cold]
    fn copy_elements(&mut self, table: Table, size: usize, hash: HashPart) -> Result<()> {
        for key in size as i64 + 1..=table.array_size() as i64 {
            let value = table.get_integer(key);
            if !value.is_nil() {
                self.poll_stop()?;
                hash.insert(key.into(), value);
            }
        }
        Ok(())
    }

    /// Copies the entries of the hash part into `hash`, but for those that an array of `size` covers. Tells whether
    /// there are any of those.
    #[inline]
    fn copy_nodes(&mut self, table: Table, size: usize, hash: HashPart) -> Result<bool> {
        let mut has_elements = false;
        for nodes in table.hash_part().nodes().chunks(NODES_BETWEEN_POLLS) {
            self.poll_stop()?;
            for node in nodes.iter().filter(|node| !node.is_empty()) {
                if node.key().as_integer().is_some_and(|key| (key as usize).wrapping_sub(1) < size) {
                    has_elements = true;
                } else {
                    hash.insert(node.key(), node.value());
                }
            }
        }
        Ok(has_elements)
    }

    #[cold]
    fn shorten_array(&mut self, table: Table, size: usize) -> Result<()> {
        let (old, old_capacity) = (table.array.get(), table.array_capacity());
        let array = if size == 0 { Slots::EMPTY } else { self.new_slots(size.max(MIN_ARRAY_CAPACITY))? };
        // SAFETY: both hold at least `size`, and only this table knew the old cell.
        unsafe {
            array.copy_start_from(old, size);
            if table.has_flag(flag::ARRAY_OUTSIDE) {
                self.heap.discard(old.start(old_capacity), Slots::size_for(old_capacity));
            }
        }
        table.array.set(array);
        table.array_size.set(size as u32);
        table.border_hint.set(0);
        if size == 0 {
            table.clear_flag(flag::ARRAY_OUTSIDE)
        } else {
            table.set_flag(flag::ARRAY_OUTSIDE)
        }
        Ok(())
    }

    /// `hash` has the entries that it is to have.
    fn replace_hash_part(&mut self, table: Table, hash: HashPart) {
        let old = table.hash.replace(hash);
        if old.size() > 0 {
            // SAFETY: only this table knew the old cell.
            unsafe { self.heap.discard(old.address(), HashPart::size_for(old.size())) };
        }
        table.update_field_limit();
        self.parts_replaced(table);
    }
}
