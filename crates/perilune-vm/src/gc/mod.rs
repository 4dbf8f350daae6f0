//! The collector: generational by sticky marks, with incremental major collections.
//!
//! A *minor* collection marks from the roots and from the old objects that were written to; whatever it marks is old
//! from then on. A *major* one clears all marks and marks in steps between which the program runs. Both end in the
//! same atomic step, which settles weak tables and finalizers, and drops every weak reference to a dead object before
//! its cell can be reused.
//!
//! Allocation never collects. It raises an interrupt, and the next safepoint does the work.

mod audit;
pub mod census;
mod counts;
mod direct;
mod finalize;
mod finalizers;
mod generations;
mod host_roots;
mod mark;
mod owners;
mod pace;
mod queues;
mod schedule;
mod sift;
mod sweep;
mod trace;
mod verify;
mod weak;

use crate::Vm;
use crate::debug::Spender;
use crate::heap::{Charge, Heap, Purpose};
use crate::interrupt::Reason;
use crate::object::Object;
use crate::table::Waste;
pub use counts::GcCounts;
pub use direct::{DirectFinalizerCounts, DirectFinalizers};
use finalizers::Finalizers;
pub use host_roots::HostRoots;
use owners::Owners;
pub use pace::{GcMode, GcParameters};
use queues::Queues;
use trace::Tracer;

const LEAST_TRIM: usize = 8 << 20;

const SLOTS_BETWEEN_POLLS: usize = 1 << 16;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Idle,
    /// A major collection is under way. No minor runs until it ends.
    Marking,
    /// Its atomic step is over, and the dead are being taken out of the runtime's lists.
    Sweeping,
}

/// Why the collection under way was started.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    Due,
    Requested,
    /// The host wants all that can be given back, since the state may now rest for long.
    Rest,
    /// It makes room for an allocation, and must call no finalizer.
    Shortage,
}

/// Whether the atomic step of a major collection may leave work for further steps.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    AtOnce,
    InSteps,
}

/// Counts of what the collector has done.
#[derive(Clone, Copy, Debug, Default)]
pub struct GcStatistics {
    pub minor_collections: u64,
    pub major_collections: u64,
    pub marking_steps: u64,
    pub finalizers_run: u64,
    /// Bytes allocated up to the end of the last collection.
    pub bytes_allocated: u64,
    pub bytes_freed: u64,
    pub direct_finalizers: DirectFinalizerCounts,
    pub counts: GcCounts,
}

pub struct Collector {
    phase: Phase,
    queues: Queues,
    pub(crate) finalizers: Finalizers,
    occasion: Occasion,
    /// Whether the marking under way is that of a complete collection, which the host stopped.
    was_stopped: bool,
    /// Whether the major collection under way has brought objects back to life in steps, which it does only once.
    has_revived: bool,
    /// How many objects the barrier has marked for big weak tables since the last collection.
    kept_weakly: usize,
    direct: direct::Direct,
    pub(crate) owners: Owners,
    /// Whether this collection changed something that compiled code may hold in a register.
    cleared_entries: bool,
    stack_moved: bool,
    host_roots: Option<std::rc::Rc<dyn HostRoots>>,
    pub(crate) waste: Waste,
    pace: pace::Pace,
    statistics: GcStatistics,
    /// For these lists and the runtime's other tables, and for the threads' records.
    pub(crate) lists: Charge,
    thread_records: Charge,
}

impl Collector {
    pub(crate) fn new(heap: &Heap) -> Collector {
        Collector {
            phase: Phase::Idle,
            queues: Queues::default(),
            finalizers: Finalizers::default(),
            occasion: Occasion::Due,
            was_stopped: false,
            has_revived: false,
            kept_weakly: 0,
            direct: direct::Direct::default(),
            owners: Owners::default(),
            cleared_entries: false,
            stack_moved: false,
            host_roots: None,
            waste: Waste::default(),
            pace: pace::Pace::default(),
            statistics: GcStatistics::default(),
            lists: Charge::new(&heap.ledger, Purpose::Work),
            thread_records: Charge::new(&heap.ledger, Purpose::Work),
        }
    }

    pub fn is_running(&self) -> bool {
        !self.pace.stopped
    }

    pub fn parameters(&mut self) -> &mut GcParameters {
        &mut self.pace.parameters
    }

    /// A call of the host's begins, whose finalizers it may come to cancel.
    #[inline]
    pub fn note_start_of_call(&mut self) {
        self.finalizers.owed.note_start_of_call();
    }
}

impl Vm {
    pub fn gc_statistics(&self) -> GcStatistics {
        self.collector.statistics
    }

    /// Whether a finalizer is running. `collectgarbage` is refused then.
    pub fn is_finalizing(&self) -> bool {
        self.collector.finalizers.are_running
    }

    /// Whether the finalizer that is running has been called in the middle of a collection.
    pub(crate) fn is_inside_collection(&self) -> bool {
        self.collector.direct.is_inside_collection
    }

    /// A complete collection, and then the finalizers that it made due. This is a safepoint.
    pub fn collect_garbage(&mut self) {
        self.spend(Spender::Collector, |vm| vm.collect_completely(Occasion::Requested));
        self.run_finalizers();
    }

    /// Like [`Vm::collect_garbage`], and keeps no memory for the work to come.
    pub fn collect_and_shrink(&mut self) {
        self.attachments.empty_caches();
        self.spend(Spender::Collector, |vm| vm.collect_completely(Occasion::Rest));
        self.run_finalizers();
    }

    /// A complete collection that runs no Lua code. Everything in use must be below the top of a stack.
    pub fn collect_without_finalizers(&mut self) {
        self.attachments.empty_caches();
        self.collect_completely(Occasion::Shortage);
        if self.collector.finalizers.are_pending() {
            self.collector.pace.awaits_finalizers = true;
            self.interrupts.raise(Reason::Collect);
        }
    }

    fn collect_completely(&mut self, occasion: Occasion) {
        if !self.collector.direct.is_inside_collection {
            self.collector.pace.emergency = false;
            self.collector.occasion = occasion;
            self.collector.statistics.counts.complete_collections += 1;
            // If each one started afresh, none would ever end under a time limit that is shorter than it takes.
            let resumes = self.collector.was_stopped && self.thread.has_frames();
            if !resumes || self.finish_unless_stopped() {
                self.begin_major();
                self.finish_unless_stopped();
            }
            self.collector.occasion = Occasion::Due;
        }
    }

    /// Tells whether the major collection under way has ended.
    fn finish_unless_stopped(&mut self) -> bool {
        self.collector.was_stopped = self.mark_queued(usize::MAX).is_none();
        if !self.collector.was_stopped {
            self.finish_collection(Manner::AtOnce);
        }
        !self.collector.was_stopped
    }

    /// Marks what is queued, and tells how much of `budget` is left, unless that ran out or the host stopped the
    /// program. Later steps then go on from here.
    fn mark_queued(&mut self, mut budget: usize) -> Option<usize> {
        loop {
            let mut marker = self.marker();
            let is_done = marker.drain(budget.min(SLOTS_BETWEEN_POLLS));
            budget = budget.saturating_sub(marker.work);
            if is_done || budget == 0 || self.poll_stop().is_err() {
                self.note_moved_stacks();
                return is_done.then_some(budget);
            }
        }
    }

    fn mark_roots(&mut self) {
        let mut roots = std::mem::take(&mut self.collector.queues.roots);
        self.root_objects().for_each(|root| roots.push(root));
        self.collector.gather_host_roots(&mut roots);
        let mut marker = self.marker();
        roots.drain(..).for_each(|root| marker.object(root));
        self.collector.queues.roots = roots;
    }

    /// Starts marking from nothing, abandoning any marking under way.
    fn begin_major(&mut self) {
        if self.collector.phase == Phase::Sweeping {
            self.sweep(usize::MAX);
        }
        self.heap.begin_major();
        (self.collector.phase, self.collector.has_revived) = (Phase::Marking, false);
        self.collector.finalizers.unmarked = self.collector.finalizers.due.len();
        self.collector.queues.clear();
        self.mark_roots();
    }

    /// Does about `budget` slots of a major collection, and ends it if nothing is left. Tells whether it ended.
    fn major_step(&mut self, budget: usize) -> bool {
        self.collector.statistics.marking_steps += 1;
        let mut left = Some(budget);
        while let Some(budget) = left.filter(|_| self.collector.phase != Phase::Idle) {
            left = if self.collector.phase == Phase::Sweeping { self.sweep(budget) } else { self.mark_step(budget) };
            if left.is_some() {
                self.finish_collection(Manner::InSteps);
            }
        }
        self.collector.phase == Phase::Idle
    }

    /// Tells how much of the budget is left, if only the atomic step is.
    fn mark_step(&mut self, budget: usize) -> Option<usize> {
        self.collector.queues.sieve.is_open = true;
        let mut left = self.mark_queued(budget);
        // What the program wrote meanwhile is scanned outside the atomic step too, a few times over, to keep it short.
        if let Some(budget) = left
            && self.collector.queues.remembered_count() > 64
            && self.collector.pace.take_precleaning_round()
        {
            self.collector.queues.requeue_remembered();
            left = self.mark_queued(budget);
        }
        self.collector.queues.sieve.is_open = false;
        left
    }

    /// The atomic step: all of a minor collection, or the end of a major one's marking or sweeping.
    fn finish_collection(&mut self, manner: Manner) {
        if self.collector.phase == Phase::Sweeping {
            self.sweep(usize::MAX);
        }
        let (phase, before) = (self.collector.phase, self.heap.used_bytes());
        let (marks_all, goes_on) = (phase == Phase::Marking, phase == Phase::Marking && manner == Manner::InSteps);
        let mut work = self.find_unreached(marks_all);
        let (converged, cleared_tables) = (self.heap.marked_bytes, self.collector.queues.weak_tables.len());
        if marks_all {
            self.forget_dead_in_compiled_code();
        }
        self.separate_unreached(marks_all);
        if goes_on && !self.collector.has_revived && self.may_revive_in_steps() {
            self.collector.has_revived = true;
        } else {
            work += self.revive_and_clear(converged, cleared_tables);
            if marks_all {
                self.forget_dead_in_caches();
            }
            self.collector.forget_dead_host_roots(marks_all);
            if goes_on && self.has_much_to_sweep() {
                self.begin_sweep();
            } else {
                self.free_dead(phase);
                self.record_collection(phase != Phase::Idle, before, work);
            }
        }
        if std::mem::take(&mut self.collector.cleared_entries) {
            self.collector.statistics.counts.disturbances += 1;
            self.disturb();
        }
        self.note_moved_stacks();
    }

    /// Marks all that the program can reach, and clears the other weak values. Gives the work that it took.
    fn find_unreached(&mut self, marks_all: bool) -> usize {
        // Stores to the running thread have no barrier.
        self.remember(self.thread.object());
        self.mark_roots();
        self.collector.queues.requeue_remembered();
        let mut marker = self.marker();
        marker.converge();
        if marks_all {
            let converged = marker.heap.marked_bytes;
            marker.mark_upvalues_of_unreached_threads();
            marker.converge_since(converged);
        }
        marker.clear_weak_values(0);
        marker.work
    }

    /// Marks the objects whose finalizers are due, and then clears the rest of the weak entries. The arguments are the
    /// marked bytes and the count of weak tables from before that. Gives the work that it took.
    fn revive_and_clear(&mut self, converged: usize, cleared_tables: usize) -> usize {
        let mut marker = self.marker();
        marker.drain(usize::MAX);
        marker.converge_since(converged);
        marker.clear_weak_values(cleared_tables);
        marker.clear_weak_keys();
        let work = marker.work;
        self.finalize_doomed();
        work
    }

    /// Ends a collection that was in `phase`. No weak reference to a dead object is left, but in the lists swept here.
    fn free_dead(&mut self, phase: Phase) {
        self.collector.statistics.counts.strings_swept += self.strings.remove_dead(phase == Phase::Marking) as u64;
        self.release_dead_owners(phase == Phase::Marking);
        if self.heap.stress && self.collector.pace.take_verification_turn(self.heap.marked_bytes) {
            self.verify_heap();
        }
        let marked = self.heap.marked_bytes.saturating_sub(if phase == Phase::Idle { self.heap.old_bytes } else { 0 });
        self.collector.statistics.counts.bytes_marked += marked as u64;
        self.shrink_rooms(marked);
        if phase == Phase::Idle {
            self.heap.end_minor();
            self.audit_lists();
        } else {
            self.end_major();
        }
        (self.collector.phase, self.collector.was_stopped, self.collector.kept_weakly) = (Phase::Idle, false, 0);
    }

    /// Frees what is dead, and gives back the memory that will not soon be needed again.
    fn end_major(&mut self) {
        let retention = self.collector.pace.retention(&self.heap, self.collector.occasion);
        self.heap.end_major(retention);
        self.trim_lists(retention.chunks / 16);
        self.audit_lists();
        self.heap.recover();
        self.drop_code_if_memory_is_short();
        // Trimming takes a while, so a collection that nobody asked for does it only after a great fall.
        let factor = if self.collector.occasion == Occasion::Due { 8 } else { 1 };
        self.heap.ledger.trim_after_peak(self.heap.reserved_bytes() * factor + LEAST_TRIM);
    }

    fn note_moved_stacks(&mut self) {
        if std::mem::take(&mut self.collector.stack_moved) {
            self.collector.statistics.counts.disturbances += 1;
            self.disturb();
        }
    }

    fn forget_dead_in_caches(&mut self) {
        self.tables.transitions.remove_dead();
        self.watches.remove_dead();
        for proto in self.collector.owners.marked_protos() {
            proto.first_closure.update(|closure| closure.filter(|closure| closure.is_marked()));
            proto.code().inspect(|code| code.forget_dead());
        }
    }

    /// Marks an object, and all that it reaches, at the end of a major collection's marking.
    pub fn keep_alive(&mut self, object: Object) {
        let mut marker = self.marker();
        marker.object(object);
        marker.drain(usize::MAX);
    }
}
