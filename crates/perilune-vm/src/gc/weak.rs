//! Weak tables and ephemerons.

use super::mark::Marker;
use super::queues::Queues;
use super::sift::Suspect;
use super::trace::Tracer;
use crate::heap::Heap;
use crate::object::Object;
use crate::table::Node;
use crate::{Event, Str, Table, Tag, Value};
use hashbrown::HashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Weakness {
    Keys,
    Values,
    Both,
}

impl Weakness {
    #[inline]
    pub fn of(table: Table, mode_key: Str) -> Option<Weakness> {
        let metatable = table.metatable().filter(|metatable| metatable.may_have(Event::Mode))?;
        let mode = metatable.get_short(mode_key).as_string().filter(|mode| mode.is_short())?;
        let has = |letter| mode.bytes().iter().take_while(|&&byte| byte != 0).any(|&byte| byte == letter);
        match (has(b'k'), has(b'v')) {
            (true, true) => Some(Weakness::Both),
            (true, false) => Some(Weakness::Keys),
            (false, true) => Some(Weakness::Values),
            (false, false) => None,
        }
    }
}

/// Strings and natives without upvalues are values to Lua, not objects, so a weak table never loses one.
pub(super) fn is_never_cleared(value: Value) -> bool {
    value.tag() == Tag::String || value.as_native().is_some_and(|native| native.upvalue_count() == 0)
}

pub(super) fn is_unreached(value: Value) -> bool {
    !is_never_cleared(value) && value.as_object().is_some_and(|object| !object.is_marked())
}

/// The nodes in order, or in reverse. Asking about an object misses the cache, so those ahead are fetched meanwhile.
pub(super) fn fetching(nodes: &[Node], backwards: bool) -> impl Iterator<Item = &Node> {
    const AHEAD: usize = 8;
    /// The objects of a smaller table are likely to be in the cache.
    const LARGE: usize = 8192;
    let at = move |step: usize| nodes.get(if backwards { nodes.len().wrapping_sub(step + 1) } else { step });
    (0..nodes.len()).filter_map(move |step| {
        let coming = (nodes.len() > LARGE)
            .then(|| at(step + AHEAD))
            .flatten()
            .into_iter()
            .flat_map(|node| [node.key(), node.value()]);
        coming.filter_map(Value::as_object).for_each(|object| Heap::prefetch(object.address()));
        at(step)
    })
}

/// The values of the array and the fields, whose keys cannot die.
fn fixed_values(table: Table) -> impl Iterator<Item = Value> {
    let elements = (1..=table.array_size() as i64).map(move |key| table.get_integer(key));
    elements.chain((0..table.shape().field_count()).map(move |slot| table.field(slot)))
}

impl Queues {
    pub fn has_unreached_weak_key(&self) -> bool {
        let has_one =
            |table: Table| table.hash_part().nodes().iter().any(|it| !it.is_empty() && is_unreached(it.key()));
        self.sieve.suspects.iter().any(|suspect| is_unreached(suspect.key))
            || self.weak_tables.iter().any(|&(table, weakness)| weakness != Weakness::Values && has_one(table))
    }
}

impl Marker<'_> {
    /// Marks what is strong in a weak table, and lists it to be cleared.
    pub(super) fn scan_weak(&mut self, table: Table, weakness: Weakness) {
        self.collector.statistics.counts.weak_tables += 1;
        self.collector.queues.weak_tables.push((table, weakness));
        // A string must not outlive its entry, and here either half of an entry may die.
        if weakness != Weakness::Both {
            self.mark_strong_parts(table, weakness);
        }
    }

    fn mark_strong_parts(&mut self, table: Table, weakness: Weakness) {
        let strong_values = weakness == Weakness::Keys;
        for value in fixed_values(table).filter(|&value| strong_values || is_never_cleared(value)) {
            self.value(value);
        }
        for node in table.hash_part().nodes() {
            if node.is_empty() {
                node.retire();
                continue;
            }
            if weakness == Weakness::Values || is_never_cleared(node.key()) {
                self.value(node.key());
            }
            if is_never_cleared(node.value()) && !strong_values {
                self.value(node.value());
            }
        }
    }

    /// Marks all that is queued, and the value of every ephemeron whose key is reached, until nothing changes.
    pub(super) fn converge(&mut self) {
        // A chain of entries that runs against one direction resolves in a single pass the other way.
        for backwards in [false, true, false, true] {
            self.drain(usize::MAX);
            let before = self.heap.marked_bytes;
            let (mut index, mut some_wait) = (0, self.mark_suspected_values());
            while let Some(&(table, weakness)) = self.collector.queues.weak_tables.get(index) {
                if weakness == Weakness::Keys {
                    some_wait |= self.mark_ephemeron_values(table, backwards);
                }
                index += 1;
            }
            if !some_wait || self.heap.marked_bytes == before {
                return;
            }
        }
        self.converge_by_key();
    }

    /// Like [`Marker::converge`], which last ended with this many bytes marked.
    pub(super) fn converge_since(&mut self, marked_bytes: usize) {
        if self.heap.marked_bytes == marked_bytes { _ = self.drain(usize::MAX) } else { self.converge() }
    }

    /// A long chain in no order would take a pass for every few links. This finds each link from its key instead.
    fn converge_by_key(&mut self) {
        let mut waiting: HashMap<Object, SmallVec<[Value; 1]>> = HashMap::new();
        let mut listed = 0;
        for index in 0..self.collector.queues.sieve.suspects.len() {
            let Suspect { weakness, key, value, .. } = self.collector.queues.sieve.suspects[index];
            match key.as_object().filter(|_| is_unreached(key)) {
                _ if weakness != Weakness::Keys => {}
                Some(key) => waiting.entry(key).or_default().push(value),
                None => self.value(value),
            }
        }
        loop {
            while let Some(&(table, weakness)) = self.collector.queues.weak_tables.get(listed) {
                listed += 1;
                let hash = table.hash_part();
                let nodes = if weakness == Weakness::Keys { hash.nodes() } else { &[] };
                for node in nodes.iter().filter(|node| !node.is_empty()) {
                    match node.key().as_object().filter(|_| is_unreached(node.key())) {
                        Some(key) => waiting.entry(key).or_default().push(node.value()),
                        None => self.value(node.value()),
                    }
                }
            }
            // Every key that gets marked is scanned, and a budget this small scans one object.
            match self.collector.queues.gray.last().and_then(|next| waiting.remove(next)) {
                Some(values) => values.into_iter().for_each(|value| self.value(value)),
                None if self.drain(self.work + 1) => return,
                None => {}
            }
        }
    }

    /// Tells whether some value still waits for its key.
    fn mark_ephemeron_values(&mut self, table: Table, backwards: bool) -> bool {
        let is_unmarked = |node: &&Node| node.value().as_object().is_some_and(|value| !value.is_marked());
        let mut some_wait = false;
        for node in fetching(table.hash_part().nodes(), backwards).filter(is_unmarked) {
            if is_unreached(node.key()) {
                some_wait = true;
            } else {
                self.value(node.value());
                self.drain(usize::MAX);
            }
        }
        some_wait
    }

    pub(super) fn note_cleared_entry(&mut self) {
        self.collector.cleared_entries = true;
        self.collector.statistics.counts.weak_entries_cleared += 1;
    }

    /// Removes the entries with an unreached value, from the weak tables listed from `first` on.
    pub(super) fn clear_weak_values(&mut self, first: usize) {
        if first == 0 {
            self.clear_suspected_values();
        }
        for &(table, _) in
            self.collector.queues.weak_tables[first..].iter().filter(|(_, weakness)| *weakness != Weakness::Keys)
        {
            for (position, _) in fixed_values(table).enumerate().filter(|&(_, value)| is_unreached(value)) {
                match position.checked_sub(table.array_size()) {
                    Some(slot) => table.put_field(slot, Value::NIL),
                    None => _ = table.array_put(position as i64 + 1, Value::NIL),
                }
                self.collector.cleared_entries = true;
                self.collector.statistics.counts.weak_entries_cleared += 1;
            }
            for node in fetching(table.hash_part().nodes(), false).filter(|node| is_unreached(node.value())) {
                node.retire();
                self.collector.cleared_entries = true;
                self.collector.statistics.counts.weak_entries_cleared += 1;
            }
        }
    }

    /// Removes the entries with an unreached key, and forgets the weak tables.
    pub(super) fn clear_weak_keys(&mut self) {
        self.clear_suspected_keys();
        while let Some((table, weakness)) = self.collector.queues.weak_tables.pop() {
            // Keys that are strong have been marked.
            let hash = table.hash_part();
            let nodes = if weakness == Weakness::Values { &[] } else { hash.nodes() };
            for node in fetching(nodes, false) {
                let dies = !node.is_empty() && is_unreached(node.key());
                if dies || node.is_empty() {
                    node.retire();
                }
                self.collector.cleared_entries |= dies;
                self.collector.statistics.counts.weak_entries_cleared += u64::from(dies);
            }
            if weakness == Weakness::Both {
                self.mark_strong_parts(table, weakness);
            }
        }
        self.drain(usize::MAX);
    }
}
