//! Weak tables in the steps of a major collection.
//!
//! Only the atomic step can tell that an object is dead, but a marked one is sure to live. So once nothing else is left
//! to mark, the weak tables are *sifted* in slices for their *suspects*, the entries with an unmarked half, and the
//! atomic step looks at those alone. An entry that is stored later is marked by the barrier, or has its table scanned
//! again. Suspects are kept by key, since entries change places.

use super::mark::{BIG_TABLE, Marker};
use super::trace::{Tracer, entry_positions};
use super::weak::{Weakness, fetching, is_never_cleared, is_unreached};
use crate::heap::List;
use crate::{Table, Value};
use hashbrown::HashSet;

/// Each suspect costs a lookup. Beyond this many, a pass over a whole table is as quick, and takes no memory.
const MAX_SUSPECTS: usize = 1 << 15;
/// A program that moves a table's entries between any two steps would keep a pass from ever ending.
const MAX_RESTARTS: u8 = 3;

#[derive(Clone, Copy)]
pub(super) struct Suspect {
    pub table: Table,
    pub weakness: Weakness,
    pub key: Value,
    pub value: Value,
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    /// Only marks what is strong, which clears most entries of suspicion.
    Marking,
    Sifting,
}

#[derive(Clone, Copy)]
struct Progress {
    table: Table,
    weakness: Weakness,
    pass: Pass,
    position: usize,
    restarts: u8,
}

#[derive(Default)]
pub(super) struct Sieve {
    /// Whether weak tables that are found now are left for later steps.
    pub is_open: bool,
    unmarked: List<(Table, Weakness)>,
    unsifted: List<(Table, Weakness)>,
    current: Option<Progress>,
    pub suspects: List<Suspect>,
    /// The tables that have had suspects.
    suspected: HashSet<Table>,
}

impl Sieve {
    pub fn add(&mut self, table: Table, weakness: Weakness) {
        self.unmarked.push((table, weakness));
    }

    #[inline]
    pub fn is_at(&self, table: Table) -> bool {
        self.current.is_some_and(|current| current.table == table)
    }

    /// The table's entries have been placed afresh.
    pub fn restart(&mut self, table: Table) {
        if let Some(current) = self.current.as_mut().filter(|current| current.table == table && current.position > 0) {
            (current.position, current.restarts) = (0, current.restarts + 1);
        }
    }

    /// Whether it matters which keys a table's values are under.
    pub fn relies_on(&self, table: Table) -> bool {
        self.is_at(table) || self.suspected.contains(&table)
    }

    fn suspect(&mut self, suspect: Suspect) {
        if self.suspects.last().is_none_or(|last| last.table != suspect.table) {
            self.suspected.insert(suspect.table);
        }
        self.suspects.push(suspect);
    }

    fn take_next(&mut self) -> Option<Progress> {
        let start = |pass| move |(table, weakness)| Progress { table, weakness, pass, position: 0, restarts: 0 };
        let next = self.current.take().or_else(|| self.unmarked.pop().map(start(Pass::Marking)));
        next.or_else(|| self.unsifted.pop().map(start(Pass::Sifting)))
    }

    pub fn clear(&mut self) {
        self.unmarked.clear();
        self.unsifted.clear();
        self.suspects.clear();
        (self.current, self.suspected) = (None, HashSet::new());
    }

    pub fn bytes(&self) -> usize {
        self.unmarked.bytes() + self.unsifted.bytes() + self.suspects.bytes() + self.suspected.allocation_size()
    }

    pub fn trim(&mut self, slack: usize) {
        self.unmarked.trim(slack);
        self.unsifted.trim(slack);
        self.suspects.trim(slack);
    }
}

impl Marker<'_> {
    /// Works on one slice of a weak table, and tells whether there was any. With the sieve closed, the table is left
    /// whole to the atomic step.
    pub(super) fn sift_slice(&mut self) -> bool {
        let sieve = &mut self.collector.queues.sieve;
        let Some(progress @ Progress { table, weakness, pass, position, restarts }) = sieve.take_next() else {
            return false;
        };
        let (positions, size) = (entry_positions(table), table.array_size());
        if !sieve.is_open || restarts > MAX_RESTARTS || (pass == Pass::Sifting && sieve.suspects.len() >= MAX_SUSPECTS)
        {
            self.scan_weak(table, weakness);
            return true;
        }
        let end = positions.min(position + BIG_TABLE);
        if end < positions {
            sieve.current = Some(Progress { position: end, ..progress });
        } else if pass == Pass::Marking {
            sieve.unsifted.push((table, weakness));
        } else {
            self.collector.statistics.counts.weak_tables += 1;
        }
        let (start, shape) = (position.min(end), table.shape());
        for (slot, &name) in shape.keys().iter().enumerate().filter(|_| position == 0) {
            self.sift(progress, name.into(), table.field(slot));
        }
        for key in start.min(size) as i64 + 1..=end.min(size) as i64 {
            self.sift(progress, key.into(), table.get_integer(key));
        }
        for node in fetching(&table.hash_part().nodes()[start.saturating_sub(size)..end.saturating_sub(size)], false) {
            if node.is_empty() { node.retire() } else { self.sift(progress, node.key(), node.value()) }
        }
        self.work += 2 * (end - start + shape.field_count() + 1);
        true
    }

    #[inline(always)]
    fn sift(&mut self, Progress { table, weakness, pass, .. }: Progress, key: Value, value: Value) {
        if weakness == Weakness::Values {
            self.value(key);
        }
        if is_unreached(key) || (weakness != Weakness::Keys && is_unreached(value)) {
            if pass == Pass::Sifting {
                self.collector.queues.sieve.suspect(Suspect { table, weakness, key, value });
            }
        } else {
            self.value(key);
            self.value(value);
        }
    }

    /// Marks the values whose keys have been reached since. Tells whether some value still waits for its key.
    pub(super) fn mark_suspected_values(&mut self) -> bool {
        let mut some_wait = false;
        for index in 0..self.collector.queues.sieve.suspects.len() {
            let Suspect { weakness, key, value, .. } = self.collector.queues.sieve.suspects[index];
            if weakness == Weakness::Keys && value.as_object().is_some_and(|value| !value.is_marked()) {
                if is_unreached(key) {
                    some_wait = true;
                } else {
                    self.value(value);
                    self.drain(usize::MAX);
                }
            }
        }
        some_wait
    }

    pub(super) fn clear_suspected_values(&mut self) {
        for index in 0..self.collector.queues.sieve.suspects.len() {
            let Suspect { table, weakness, key, value } = self.collector.queues.sieve.suspects[index];
            if weakness != Weakness::Keys && is_unreached(value) && is_unreached(table.get(key)) {
                table.remove_weak_entry(key);
                self.note_cleared_entry();
            }
        }
    }

    /// Removes the suspects with an unreached key, and keeps the strings of the others.
    pub(super) fn clear_suspected_keys(&mut self) {
        while let Some(Suspect { table, key, .. }) = self.collector.queues.sieve.suspects.pop() {
            let value = table.get(key);
            if value.is_nil() || is_unreached(key) {
                table.remove_weak_entry(key);
                if !value.is_nil() {
                    self.note_cleared_entry();
                }
            } else {
                [key, value].into_iter().filter(|&half| is_never_cleared(half)).for_each(|half| self.value(half));
            }
        }
    }
}

impl Table {
    fn remove_weak_entry(self, key: Value) {
        if let Some(slot) = key.as_string().filter(|name| name.is_short()).and_then(|name| self.shape().slot_of(name)) {
            self.put_field(slot, Value::NIL);
        } else if !key.as_integer().is_some_and(|key| self.array_put(key, Value::NIL)) {
            self.hash_part().find(key).inspect(|node| node.retire());
        }
    }
}
