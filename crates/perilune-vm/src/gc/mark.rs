//! Marking, and the barriers that keep it right while the program runs.
//!
//! The invariant, between collections and during a major one alike: an object with the `BARRIER` flag and a mark
//! refers only to marked objects. A store into such an object restores it in one of two ways. Usually the flag is
//! cleared and the object queued to be scanned again. A big table is too costly to rescan, so there the stored
//! object is marked instead.

use super::trace::{Tracer, Typed, entry_positions, trace, trace_entries};
use super::weak::Weakness;
use super::{Collector, Phase};
use crate::heap::{Heap, MAX_SMALL};
use crate::object::{Kind, Object, Str, Thread, flag};
use crate::stack::SPARE_SLOTS;
use crate::{Table, Value, Vm};

/// A table with more entries than this is *big*: it is marked in slices of this many, and never rescanned.
const BIG_TABLE: usize = 512;

pub(super) struct Marker<'a> {
    pub heap: &'a mut Heap,
    pub collector: &'a mut Collector,
    pub mode_key: Str,
    /// Slots visited so far: the measure of work.
    pub work: usize,
}

impl Tracer for Marker<'_> {
    #[inline]
    fn object(&mut self, object: Object) {
        if self.heap.mark(object.address(), object.has_flag(flag::LARGE))
            && (object.kind() != Kind::String || object.has_flag(flag::BUFFERED))
        {
            self.collector.gray.push(object);
        }
    }

    #[inline]
    fn part(&mut self, address: usize, size: usize) {
        self.heap.mark(address, size > MAX_SMALL);
    }

    #[inline]
    fn entries(&mut self, table: Table) {
        let positions = entry_positions(table);
        if let Some(weakness) = Weakness::of(table, self.mode_key) {
            self.work += positions;
            self.scan_weak(table, weakness);
        } else if positions > BIG_TABLE {
            self.collector.big_tables.push(table);
        } else {
            self.work += positions + table.shape().field_count();
            trace_entries(self, table, 0..positions);
        }
    }

    fn thread_scanned(&mut self, thread: Thread) {
        self.collector.stack_moved |= thread.shrink_stack(self.heap);
        thread.top().clear_until(thread.limit.get() + SPARE_SLOTS);
        self.work += thread.stack_size();
    }
}

impl Marker<'_> {
    /// Scans until there is nothing left, and says so, or until the work reaches `budget`.
    pub fn drain(&mut self, budget: usize) -> bool {
        while self.work < budget {
            if let Some(object) = self.collector.gray.pop() {
                object.set_flag(flag::BARRIER);
                self.work += 4;
                self.collector.statistics.counts.objects_scanned += 1;
                trace(self, object);
            } else if let Some((table, start)) =
                self.collector.slice.take().or_else(|| Some((self.collector.big_tables.pop()?, 0)))
            {
                let positions = entry_positions(table);
                let end = positions.min(start + BIG_TABLE);
                trace_entries(self, table, start.min(end)..end);
                self.work += BIG_TABLE;
                self.collector.slice = (end < positions).then_some((table, end));
            } else {
                return true;
            }
        }
        false
    }

    /// Queues the objects that were written to. One without a mark will be scanned if it is reached.
    pub fn requeue_remembered(&mut self) {
        let Collector { gray, remembered, .. } = self.collector;
        gray.extend(remembered.drain(..).filter(|object| object.is_marked()));
    }

    /// A thread that is itself unreached may still have changed a variable that a reached closure shares.
    pub fn mark_upvalues_of_unreached_threads(&mut self) {
        for index in 0..self.collector.owners.len() {
            if let Typed::Thread(thread) = self.collector.owners[index].typed()
                && !thread.is_marked()
            {
                thread.open_upvalues().filter(|upvalue| upvalue.is_marked()).for_each(|open| self.value(open.get()));
            }
        }
    }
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
        self.collector.statistics.counts.upvalue_barriers += u64::from(owner.kind() == Kind::Upvalue);
        if !self.is_marked_big_table(owner) {
            self.collector.statistics.counts.backward_barriers += 1;
            self.remember(owner);
        } else if !target.is_marked() {
            self.collector.statistics.counts.forward_barriers += 1;
            self.marker().object(target);
        }
    }

    fn is_marked_big_table(&self, object: Object) -> bool {
        matches!(object.typed(), Typed::Table(table) if entry_positions(table) > BIG_TABLE && table.is_marked())
    }

    /// Has the collector scan `owner` again, whatever changed in it.
    #[inline]
    pub fn remember(&mut self, owner: Object) {
        if owner.has_flag(flag::BARRIER) {
            owner.clear_flag(flag::BARRIER);
            self.collector.remembered.push(owner);
        }
    }

    /// Tells the collector that a table has parts in new cells.
    #[inline]
    pub(crate) fn parts_replaced(&mut self, table: Table) {
        if !table.has_flag(flag::BARRIER) {
            return;
        }
        if self.is_marked_big_table(table.object()) {
            table.outside_parts(|address, size| _ = self.heap.mark(address, size > MAX_SMALL));
            self.entries_moved(table);
        } else {
            self.remember(table.object());
        }
    }

    /// Tells the collector that entries changed places in a table, perhaps into a slice that it has already marked.
    #[inline]
    pub(crate) fn entries_moved(&mut self, table: Table) {
        if self.collector.slice.is_some_and(|(sliced, _)| sliced == table) {
            self.collector.slice = None;
            trace_entries(&mut self.marker(), table, 0..entry_positions(table));
        }
    }

    /// Lets a weak reference to `object` go unchecked until the end of a major collection.
    pub fn keep_until_major(&mut self, object: Object) {
        if self.collector.phase == Phase::Idle {
            self.collector.statistics.counts.kept_for_the_jit += 1;
            self.marker().object(object);
        }
    }
}
