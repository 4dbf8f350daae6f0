//! Marking, and the barriers that keep it right while the program runs.
//!
//! The invariant, between collections and during a major one alike: an object with the `BARRIER` flag and a mark
//! refers only to marked objects. A store into such an object restores it in one of two ways. Usually the flag is
//! cleared and the object queued to be scanned again. A big table is too costly to rescan, so there the stored
//! object is marked instead.

use super::queues::Queues;
use super::trace::{Tracer, Typed, entry_positions, trace, trace_entries};
use super::weak::Weakness;
use super::{Collector, Phase};
use crate::heap::{Heap, HeapCell};
use crate::object::{Kind, Object, Str, Thread, flag};
use crate::stack::SPARE_SLOTS;
use crate::table::{Displaced, Shape};
use crate::{Table, Value, Vm};

/// A table with more entries than this is *big*: it is marked in slices of this many, and never rescanned.
pub(super) const BIG_TABLE: usize = 512;
/// A weak table of up to this many positions may be rescanned all the same, at this many for each object kept so far.
const MAX_RESCANNED: usize = 1 << 18;
const POSITIONS_PER_KEPT: usize = 32;
const LOOKAHEAD: usize = 16;

pub(super) struct Marker<'a> {
    pub heap: &'a mut Heap,
    pub collector: &'a mut Collector,
    pub mode_key: Str,
    /// Slots visited so far: the measure of work.
    pub work: usize,
}

impl Tracer for Marker<'_> {
    #[inline(always)]
    fn object(&mut self, object: Object) {
        if self.heap.mark(object.cell()) && (object.kind() != Kind::String || object.has_flag(flag::BUFFERED)) {
            self.collector.queues.gray.push(object);
        }
    }

    #[inline]
    fn part(&mut self, cell: HeapCell) {
        self.heap.mark(cell);
    }

    fn entries(&mut self, table: Table) {
        if let Some(positions) = self.entries_to_mark_now(table) {
            trace_entries(self, table, 0..positions);
        }
    }

    #[inline(never)]
    fn thread_scanned(&mut self, thread: Thread) {
        self.collector.stack_moved |= thread.shrink_stack(self.heap);
        thread.audit(&self.collector.thread_records);
        thread.top().clear_until(thread.limit.get() + SPARE_SLOTS);
        self.work += thread.stack_size();
    }
}

/// Marks an object a while after finding it, so that its memory is fetched while others are worked on.
struct Scanner<'a, 'b> {
    marker: &'a mut Marker<'b>,
    /// A queue, from `oldest` up to `next`, both modulo its size.
    found: [Option<Object>; LOOKAHEAD],
    oldest: usize,
    next: usize,
}

impl Tracer for Scanner<'_, '_> {
    #[inline(always)]
    fn object(&mut self, object: Object) {
        if self.next - self.oldest == LOOKAHEAD {
            self.mark_oldest();
        }
        Heap::prefetch(object.address());
        self.found[self.next % LOOKAHEAD] = Some(object);
        self.next += 1;
    }

    #[inline(always)]
    fn shape(&mut self, shape: Shape) {
        self.marker.object(shape.object());
    }

    #[inline(always)]
    fn part(&mut self, cell: HeapCell) {
        self.marker.part(cell);
    }

    #[inline(always)]
    fn entries(&mut self, table: Table) {
        if let Some(positions) = self.marker.entries_to_mark_now(table) {
            trace_entries(self, table, 0..positions);
        }
    }

    fn thread_scanned(&mut self, thread: Thread) {
        self.marker.thread_scanned(thread);
    }
}

impl Scanner<'_, '_> {
    /// Tells whether there was one.
    #[inline(always)]
    fn mark_oldest(&mut self) -> bool {
        let Some(object) = self.found[self.oldest % LOOKAHEAD].take() else { return false };
        self.oldest += 1;
        self.marker.object(object);
        true
    }

    /// Does one piece of work, and tells whether there was any.
    #[inline(always)]
    fn advance(&mut self) -> bool {
        if let Some(object) = self.marker.collector.queues.gray.pop() {
            object.set_flag(flag::BARRIER);
            self.marker.work += 4;
            self.marker.collector.statistics.counts.objects_scanned += 1;
            trace(self, object);
            return true;
        }
        self.mark_oldest() || self.scan_slice() || self.mark_due() || self.marker.sift_slice()
    }

    /// A few at a time, which keeps the queue short.
    #[inline(never)]
    fn mark_due(&mut self) -> bool {
        let before = self.next;
        for place in self.marker.collector.finalizers.take_unmarked(LOOKAHEAD * 4) {
            self.object(self.marker.collector.finalizers.due[place]);
        }
        self.marker.work += self.next - before;
        self.next > before
    }

    #[inline(never)]
    fn scan_slice(&mut self) -> bool {
        let Queues { slice, big_tables, .. } = &mut self.marker.collector.queues;
        let Some((table, start)) = slice.take().or_else(|| Some((big_tables.pop()?, 0))) else { return false };
        let positions = entry_positions(table);
        let end = positions.min(start + BIG_TABLE);
        *slice = (end < positions).then_some((table, end));
        trace_entries(self, table, start.min(end)..end);
        self.marker.work += BIG_TABLE;
        true
    }
}

impl Marker<'_> {
    /// How many positions a small, strong table has. Any other is dealt with, or queued, here.
    #[inline(always)]
    fn entries_to_mark_now(&mut self, table: Table) -> Option<usize> {
        let positions = entry_positions(table);
        self.collector.waste.inspect(table);
        if let Some(weakness) = Weakness::of(table, self.mode_key) {
            self.queue_weak(table, weakness);
        } else if positions > BIG_TABLE {
            self.collector.queues.big_tables.push(table);
        } else {
            self.work += positions + table.shape().field_count();
            return Some(positions);
        }
        None
    }

    #[inline(never)]
    fn queue_weak(&mut self, table: Table, weakness: Weakness) {
        if self.collector.queues.sieve.is_open {
            self.collector.queues.sieve.add(table, weakness);
        } else {
            self.work += entry_positions(table);
            self.scan_weak(table, weakness);
        }
    }

    /// Scans until there is nothing left, and says so, or until the work reaches `budget`.
    pub fn drain(&mut self, budget: usize) -> bool {
        let mut scanner = Scanner { marker: self, found: [None; LOOKAHEAD], oldest: 0, next: 0 };
        while scanner.marker.work < budget {
            if !scanner.advance() {
                return true;
            }
        }
        while scanner.mark_oldest() {}
        false
    }

    /// A thread that is itself unreached may still have changed a variable that a reached closure shares.
    pub fn mark_upvalues_of_unreached_threads(&mut self) {
        for index in 0..self.collector.owners.threads.len() {
            if let Some(thread) = self.collector.owners.unmarked_thread(index) {
                thread.open_upvalues().filter(|upvalue| upvalue.is_marked()).for_each(|open| self.value(open.get()));
            }
        }
    }
}

#[inline(always)]
fn is_marked_big_table(object: Object) -> bool {
    matches!(object.typed(), Typed::Table(table) if entry_positions(table) > BIG_TABLE && table.is_marked())
}

impl Vm {
    pub(super) fn marker(&mut self) -> Marker<'_> {
        let mode_key = self.event_name(crate::Event::Mode);
        Marker { heap: &mut self.heap, collector: &mut self.collector, mode_key, work: 0 }
    }

    /// Tells the collector that `value` was stored into `owner`.
    #[inline]
    pub fn barrier(&mut self, owner: Object, value: Value) {
        if let Some(target) = value.as_object() {
            self.object_barrier(owner, target);
        }
    }

    #[inline]
    pub fn object_barrier(&mut self, owner: Object, target: Object) {
        if owner.has_flag(flag::BARRIER) {
            self.record_store(owner, target);
        }
    }

    #[inline(never)]
    fn record_store(&mut self, owner: Object, target: Object) {
        if !is_marked_big_table(owner) {
            self.record_backward(owner);
        } else if !target.is_marked() {
            self.record_forward(owner, target);
        }
    }

    /// Apart, as the next is, so that a store of a marked object into a big table needs no frame.
    #[inline(never)]
    fn record_backward(&mut self, owner: Object) {
        self.collector.statistics.counts.upvalue_barriers += u64::from(owner.kind() == Kind::Upvalue);
        self.collector.statistics.counts.backward_barriers += 1;
        self.remember(owner);
    }

    #[inline(never)]
    fn record_forward(&mut self, owner: Object, target: Object) {
        if matches!(owner.typed(), Typed::Table(table) if self.is_worth_rescanning(table)) {
            return self.record_backward(owner);
        }
        self.collector.statistics.counts.forward_barriers += 1;
        self.marker().object(target);
    }

    /// Marking what is stored in a weak table keeps it until a major collection, and a cache of short-lived objects
    /// would grow to hold them all. So once enough has been kept to pay for it, the table is left to the next minor one.
    fn is_worth_rescanning(&mut self, table: Table) -> bool {
        let (positions, mode_key) = (entry_positions(table), self.event_name(crate::Event::Mode));
        if self.collector.phase != Phase::Idle || positions > MAX_RESCANNED || Weakness::of(table, mode_key).is_none() {
            return false;
        }
        self.collector.kept_weakly += 1;
        self.collector.kept_weakly * POSITIONS_PER_KEPT > positions
    }

    /// Has the collector scan `owner` again, whatever changed in it.
    #[inline]
    pub fn remember(&mut self, owner: Object) {
        self.collector.queues.remember(owner);
    }

    /// Tells the collector that a table has parts in new cells.
    #[inline]
    pub(crate) fn parts_replaced(&mut self, table: Table) {
        if !table.has_flag(flag::BARRIER) {
            return;
        }
        if is_marked_big_table(table.object()) {
            table.outside_parts(|cell, _| _ = self.heap.mark(cell));
            self.entries_moved(table);
        } else {
            self.remember(table.object());
        }
    }

    /// Tells the collector that values of a table have been copied to other keys of it.
    #[inline]
    pub(crate) fn values_moved(&mut self, table: Table) {
        if self.collector.phase == Phase::Marking && self.collector.queues.sieve.relies_on(table) {
            self.remember(table.object());
        }
        self.entries_moved(table);
    }

    /// Tells the collector that entries changed places in a table, perhaps into a slice that it has already marked.
    #[inline]
    pub(crate) fn entries_moved(&mut self, table: Table) {
        if self.collector.phase == Phase::Marking {
            self.mark_moved_entries(table);
        }
    }

    /// Whether a big table is partly marked, so that an entry which moves in it must be marked at once.
    #[inline]
    pub(crate) fn is_partly_marked(&self, table: Table) -> bool {
        let queues = &self.collector.queues;
        queues.slice.is_some_and(|(sliced, _)| sliced == table) || queues.sieve.is_at(table)
    }

    /// A key is about to be added to a table that [is partly marked](Vm::is_partly_marked).
    #[cold]
    pub(crate) fn mark_entries_in_the_way(&mut self, table: Table, key: Value) {
        let hash = table.hash_part();
        match hash.displaced_by(key) {
            Displaced::Nothing => {}
            Displaced::One(node) => [node.key(), node.value()].into_iter().for_each(|half| self.marker().value(half)),
            Displaced::All => self.mark_moved_entries(table),
        }
    }

    #[inline(never)]
    fn mark_moved_entries(&mut self, table: Table) {
        self.collector.queues.sieve.restart(table);
        if self.collector.queues.slice.is_some_and(|(sliced, _)| sliced == table) {
            self.collector.queues.slice = None;
            trace_entries(&mut self.marker(), table, 0..entry_positions(table));
        }
    }

    /// Lets a weak reference to `object` go unchecked until the end of a major collection.
    pub fn keep_until_major(&mut self, object: Object) {
        if self.collector.phase != Phase::Marking {
            self.collector.statistics.counts.kept_for_the_jit += 1;
            self.marker().object(object);
        }
    }
}
