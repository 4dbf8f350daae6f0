//! When the collector runs, and how much it does.

use super::{Occasion, Phase};
use crate::Vm;
use crate::debug::Spender;
use crate::heap::Retention;
use crate::interrupt::Reason;

const KIB: usize = 1024;
const MIB: usize = KIB * KIB;
/// A small nursery stays in the cache; a larger one lets more objects die young. Its size follows the work that
/// minor collections turn out to need, up to what keeps them short.
const MIN_NURSERY: usize = 512 * KIB;
const MAX_NURSERY: usize = 4 * MIB;
/// The nursery is sized to this many bytes for each slot that a minor collection scans.
const NURSERY_PER_WORK: usize = 256;
/// Old garbage under a heap that does not grow is found after the program has allocated this many times the heap.
const TURNOVER: usize = 64;
/// The same, once an object with a finalizer has grown old.
const FINALIZER_TURNOVER: usize = 8;
/// Allocation between two steps of a major collection.
const STEP_INTERVAL: usize = 64 * KIB;
const PRECLEANING_ROUNDS: u8 = 3;
/// An object with a finalizer may hold something scarcer than memory, such as a descriptor. So a collection is due
/// once this many have been made, or else one for so many bytes of a larger heap.
const FINALIZER_BATCH: usize = 64;
const HEAP_PER_FINALIZER: usize = 2 * KIB;
/// The most empty blocks that a collection which nobody asked for takes out of chunks in use.
const MAX_EVICTED: usize = 8 * MIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GcMode {
    Incremental,
    Generational,
}

/// The tuning that `collectgarbage` sets, in percent but for the step size.
#[derive(Clone, Copy, Debug)]
pub struct GcParameters {
    /// In incremental mode, the size at which a collection starts, relative to what the last one left.
    pub pause: u32,
    /// The speed of marking, relative to allocation.
    pub step_multiplier: u32,
    /// The logarithm of the bytes of allocation that an explicit basic step stands for.
    pub step_size: u32,
    /// The least allocation, in KiB, that any step stands for.
    pub step_quantum: u32,
    /// In generational mode, the most that the nursery may be of the heap, once the heap is large.
    pub minor_multiplier: u32,
    /// In generational mode, how much the old objects may grow before a major collection.
    pub major_multiplier: u32,
}

impl GcParameters {
    /// `collectgarbage("setstepsize")`. Returns the previous quantum.
    pub fn set_step_quantum(&mut self, kibibytes: i64) -> u32 {
        std::mem::replace(&mut self.step_quantum, kibibytes.clamp(1, (64 * MIB / KIB) as i64) as u32)
    }

    fn at_least_a_quantum(&self, bytes: usize) -> usize {
        bytes.max(self.step_quantum as usize * KIB)
    }
}

pub(super) struct Pace {
    mode: GcMode,
    /// A new state reports incremental mode, as 5.4.8's does, yet has minor collections until that mode is asked for.
    minors: bool,
    stopped: bool,
    pub emergency: bool,
    /// Whether a collection that was to make room has left garbage that must first be finalized.
    pub awaits_finalizers: bool,
    parameters: GcParameters,
    /// The heap's size at which the next piece of work is due.
    threshold: usize,
    nursery: usize,
    size_after_major: usize,
    allocated_since_major: usize,
    size_after_collection: usize,
    size_at_last_step: usize,
    size_at_last_audit: usize,
    /// How many objects with finalizers the last major collection left, and how many may be made before the next
    /// piece of work.
    finalizable_after_major: usize,
    finalizer_allowance: usize,
    precleaning_rounds: u8,
    /// Under stress: safepoints so far, and bytes that may be verified.
    stress_turns: u64,
    verification_credit: usize,
}

impl Default for Pace {
    fn default() -> Pace {
        Pace {
            mode: GcMode::Incremental,
            minors: true,
            stopped: false,
            emergency: false,
            awaits_finalizers: false,
            parameters: GcParameters {
                pause: 200,
                step_multiplier: 100,
                step_size: 13,
                step_quantum: 1,
                minor_multiplier: 20,
                major_multiplier: 100,
            },
            threshold: MIN_NURSERY,
            nursery: MIN_NURSERY,
            size_after_major: 0,
            allocated_since_major: 0,
            size_after_collection: 0,
            size_at_last_step: 0,
            size_at_last_audit: 0,
            finalizable_after_major: 0,
            finalizer_allowance: FINALIZER_BATCH,
            precleaning_rounds: PRECLEANING_ROUNDS,
            stress_turns: 0,
            verification_credit: 0,
        }
    }
}

impl Pace {
    pub fn take_precleaning_round(&mut self) -> bool {
        self.precleaning_rounds.checked_sub(1).inspect(|&left| self.precleaning_rounds = left).is_some()
    }

    /// Verifying reads the whole heap, so a large heap is verified after only some of the collections.
    pub fn take_verification_turn(&mut self, heap_size: usize) -> bool {
        self.verification_credit += 2 * KIB;
        self.verification_credit.checked_sub(heap_size).inspect(|&left| self.verification_credit = left).is_some()
    }

    fn largest_nursery(&self, heap_size: usize) -> usize {
        (heap_size / 100 * self.parameters.minor_multiplier as usize).clamp(2 * MIB, MAX_NURSERY)
    }

    fn finalizer_batch(&self) -> usize {
        (self.size_after_collection / HEAP_PER_FINALIZER).max(FINALIZER_BATCH)
    }

    fn major_is_due(&self, old_finalizable: usize) -> bool {
        let base = self.size_after_major;
        let growth = (base / 100 * self.parameters.major_multiplier as usize).max(MIB);
        let aged = old_finalizable.saturating_sub(self.finalizable_after_major);
        let turnover = if aged == 0 { base.max(256 * KIB) * TURNOVER } else { base.max(64 * KIB) * FINALIZER_TURNOVER };
        self.size_after_collection > base + growth
            || self.allocated_since_major > turnover
            || aged > (base / KIB).max(self.finalizable_after_major / 2).max(FINALIZER_BATCH / 2)
    }

    /// The slots to mark in return for `bytes` of allocation.
    fn budget_for(&self, bytes: usize) -> usize {
        bytes.saturating_mul(self.parameters.step_multiplier.max(25) as usize) / 200
    }
}

impl Vm {
    /// By how much the state has grown since the last collection.
    pub fn bytes_since_collection(&self) -> usize {
        self.heap.used_bytes().saturating_sub(self.collector.pace.size_after_collection)
    }

    /// Makes allocation fail when it would take the state above `limit` bytes.
    pub fn set_memory_limit(&mut self, limit: Option<usize>) {
        self.heap.set_limit(limit.unwrap_or(usize::MAX));
        self.schedule_collection();
    }

    /// Collects at every safepoint that follows an allocation, poisons dead cells and verifies the heap.
    pub fn set_gc_stress(&mut self, stress: bool) {
        self.heap.stress = stress;
        self.heap.abandon_runs();
        self.schedule_collection();
    }

    /// Makes one allocation fail, after `successes` others.
    pub fn inject_allocation_failure(&mut self, successes: Option<u64>) {
        self.heap.failure_countdown = successes;
        self.heap.abandon_runs();
    }

    pub fn awaits_injected_failure(&self) -> bool {
        self.heap.failure_countdown.is_some()
    }

    pub fn gc_is_running(&self) -> bool {
        !self.collector.pace.stopped
    }

    pub fn set_gc_running(&mut self, running: bool) {
        self.collector.pace.stopped = !running;
        self.request_collection_if_due();
    }

    pub fn gc_parameters(&mut self) -> &mut GcParameters {
        &mut self.collector.pace.parameters
    }

    /// Returns the previous mode.
    pub fn set_gc_mode(&mut self, mode: GcMode) -> GcMode {
        self.collector.pace.minors = mode == GcMode::Generational;
        let previous = std::mem::replace(&mut self.collector.pace.mode, mode);
        self.schedule_collection();
        previous
    }

    /// `collectgarbage("step")`, which is a safepoint. Tells whether it ended an incremental cycle.
    pub fn gc_step(&mut self, kibibytes: usize) -> bool {
        let pace = &self.collector.pace;
        let ended = if pace.mode == GcMode::Generational {
            if self.collector.phase == Phase::Idle && pace.major_is_due(self.collector.finalizable.first_young) {
                self.begin_major();
            }
            self.finish_collection();
            false
        } else {
            let basic = pace.parameters.at_least_a_quantum(1 << pace.parameters.step_size.min(40));
            let bytes = if kibibytes == 0 { basic } else { kibibytes.saturating_mul(KIB) };
            let budget = pace.budget_for(bytes).max(1);
            if self.collector.phase == Phase::Idle {
                self.begin_major();
            }
            self.mark_step(budget)
        };
        self.schedule_collection();
        self.offer_sample(Spender::Collector);
        self.run_finalizers();
        ended
    }

    #[inline]
    pub(crate) fn request_collection_if_due(&mut self) {
        if self.heap.reserved_bytes() > self.collector.pace.threshold || self.heap.ledger.has_shortage() {
            self.request_collection();
        }
    }

    #[cold]
    fn request_collection(&mut self) {
        let (pace, size) = (&mut self.collector.pace, self.heap.reserved_bytes());
        if !pace.stopped || self.heap.ledger.has_shortage() {
            self.interrupts.raise(Reason::Collect);
        }
        // No collection may come for a long while: it may be stopped, or a finalizer or a native may be running.
        if size > pace.size_at_last_audit.max(pace.threshold) + MIN_NURSERY {
            pace.size_at_last_audit = size;
            self.audit_lists();
        }
    }

    /// An object has been given a finalizer. It should not wait for it much longer than under 5.4.8's collector,
    /// which runs whenever the heap has grown by a part of its size.
    #[inline]
    pub(super) fn pace_for_finalizer(&mut self) {
        let pace = &mut self.collector.pace;
        pace.finalizer_allowance = pace.finalizer_allowance.saturating_sub(1);
        if pace.finalizer_allowance == 0 {
            pace.threshold = 0;
            self.request_collection();
        } else if self.collector.finalizable.young_count() == 1 {
            let patience = pace.size_after_collection.max(STEP_INTERVAL);
            pace.threshold = pace.threshold.min(self.heap.reserved_bytes() + patience);
        }
    }

    /// Finalizers have run. If memory was short, their objects are wanted at once.
    pub(crate) fn collect_finalized(&mut self) {
        if std::mem::take(&mut self.collector.pace.awaits_finalizers) {
            self.spend(Spender::Collector, |vm| vm.collect_completely(Occasion::Shortage));
        }
    }

    /// Asks for a complete collection at the next safepoint, even if the collector is stopped: memory has run out.
    pub fn request_emergency_collection(&mut self) {
        self.collector.pace.emergency = true;
        self.interrupts.raise(Reason::Collect);
    }

    /// Counts bytes that the program would have allocated had the JIT not removed the allocation, so that a program
    /// which allocates only to wait for a collection sees one.
    pub fn charge_removed_allocation(&mut self, bytes: usize) {
        self.collector.pace.allocated_since_major += bytes;
        self.collector.pace.threshold = self.collector.pace.threshold.saturating_sub(bytes);
        self.request_collection_if_due();
    }

    /// Does the work that allocation has made due, at a safepoint.
    pub(crate) fn collect_as_due(&mut self) {
        self.shrink_abandoned_rooms();
        if self.collector.pace.emergency || self.heap.ledger.has_shortage() {
            return self.collect_without_finalizers();
        }
        let pace = &mut self.collector.pace;
        let size = self.heap.reserved_bytes();
        if pace.stopped || self.collector.finalizing || size <= pace.threshold {
            return;
        }
        pace.stress_turns += 1;
        let is_major_due = pace.major_is_due(self.collector.finalizable.first_young);
        if self.collector.phase == Phase::Marking {
            let allocated = size.saturating_sub(pace.size_at_last_step);
            let budget = if self.heap.stress { 64 + allocated } else { pace.budget_for(allocated.max(STEP_INTERVAL)) };
            self.mark_step(budget);
        } else if !pace.minors || is_major_due || (self.heap.stress && pace.stress_turns.is_multiple_of(512)) {
            let budget = if self.heap.stress { 64 } else { pace.budget_for(STEP_INTERVAL) };
            self.begin_major();
            self.mark_step(budget);
        } else {
            self.finish_collection();
        }
        self.schedule_collection();
    }

    /// A program that goes on as before fills as much again as is alive before the next major collection.
    pub(super) fn retention(&self) -> Retention {
        let (live, pace) = (self.heap.marked_bytes, &self.collector.pace);
        let nurseries = pace.nursery.min(pace.largest_nursery(live)) * 2;
        let most = self.heap.limit / 4;
        let usual = Retention {
            chunks: (live / 2 + nurseries).min(most),
            blocks: (live * 3 / 2 + nurseries).min(most),
            most_evicted: usize::MAX,
        };
        match self.collector.occasion {
            Occasion::Due => Retention { most_evicted: MAX_EVICTED, ..usual },
            Occasion::Requested => usual,
            // What was refused may be a large block, for which empty chunks are of no use.
            Occasion::Shortage => Retention { chunks: 0, blocks: 2 * MIB, ..usual },
        }
    }

    pub(super) fn record_collection(&mut self, major: bool, size_before: usize, work: usize) {
        let (pace, statistics) = (&mut self.collector.pace, &mut self.collector.statistics);
        let size = self.heap.reserved_bytes();
        let allocated = size_before.saturating_sub(pace.size_after_collection);
        statistics.bytes_allocated += allocated as u64;
        statistics.bytes_freed += size_before.saturating_sub(size) as u64;
        (pace.size_after_collection, pace.size_at_last_audit) = (size, size);
        self.heap.review_wall(major && self.collector.occasion == Occasion::Due);
        if major {
            pace.finalizable_after_major = self.collector.finalizable.len();
            statistics.major_collections += 1;
            (pace.size_after_major, pace.allocated_since_major) = (size, 0);
            pace.precleaning_rounds = PRECLEANING_ROUNDS;
        } else {
            statistics.minor_collections += 1;
            pace.allocated_since_major += allocated;
            let most = pace.largest_nursery(size);
            // Deep stacks are scanned whole every time, so they may push the nursery past its usual bound.
            let wanted = (work * NURSERY_PER_WORK).clamp(MIN_NURSERY, most).max(self.thread.stack_size() * 8);
            pace.nursery = (pace.nursery + wanted) / 2;
        }
        self.schedule_collection();
    }

    fn schedule_collection(&mut self) {
        let pace = &mut self.collector.pace;
        let size = self.heap.reserved_bytes();
        pace.size_at_last_step = size;
        let base = pace.size_after_collection;
        let threshold = if self.heap.stress {
            // A collection costs as much as the stack is deep.
            size + self.thread.stack_size().saturating_sub(4 * KIB)
        } else if self.collector.phase == Phase::Marking {
            size + pace.parameters.at_least_a_quantum(STEP_INTERVAL)
        } else if pace.minors {
            // Near a bound, minor collections come sooner, and spare the program most of the complete ones.
            (base + pace.nursery).min(size + (self.heap.room_before_refusal() / 2).max(4 * KIB))
        } else {
            (base / 100).saturating_mul(pace.parameters.pause.min(1000) as usize).max(base + STEP_INTERVAL)
        };
        pace.threshold = threshold;
        // Without minor collections, each batch of finalizers costs a major one.
        pace.finalizer_allowance = pace.finalizer_batch() * if pace.minors { 1 } else { 4 };
    }
}
