//! When the collector runs, and how much it does. The pace only decides; `schedule` acts.

use super::{Occasion, Phase};
use crate::heap::{Heap, Retention};

const KIB: usize = 1024;
const MIB: usize = KIB * KIB;
/// A small nursery stays in the cache; a larger one lets more objects die young. Its size follows the work that
/// minor collections turn out to need, up to what keeps them short.
const MIN_NURSERY: usize = 512 * KIB;
const MAX_NURSERY: usize = 4 * MIB;
/// Where small heaps are kept small, one has a nursery of twice its size until it has seen this much allocation.
const FRUGAL_ALLOCATION: usize = 2 * MIB;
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

/// A piece of the collector's work. A budget is in slots.
pub(super) enum Work {
    /// A minor collection, or all that is left of a major one.
    Finish,
    WholeMajor,
    BeginMajor {
        budget: usize,
    },
    Mark {
        budget: usize,
    },
}

/// What a collection has just done.
pub(super) struct Cycle {
    pub is_major: bool,
    pub allocated: usize,
    /// The slots that its atomic step scanned.
    pub work: usize,
    /// How many objects with finalizers it left.
    pub finalizable: usize,
}

pub(super) struct Pace {
    mode: GcMode,
    /// A new state reports incremental mode, as 5.4.8's does, yet has minor collections until that mode is asked for.
    minors: bool,
    pub stopped: bool,
    pub emergency: bool,
    /// Whether a collection that was to make room has left garbage that must first be finalized.
    pub awaits_finalizers: bool,
    pub parameters: GcParameters,
    /// The heap's size at which the next piece of work is due.
    threshold: usize,
    nursery: usize,
    /// What is left of [`FRUGAL_ALLOCATION`].
    frugal_allocation: usize,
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
            frugal_allocation: 0,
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

    /// A program that asks for a whole collection wants its memory back, and not to see it taken again at once.
    pub fn become_frugal(&mut self) {
        self.frugal_allocation = FRUGAL_ALLOCATION;
    }

    /// Returns the previous mode.
    pub fn set_mode(&mut self, mode: GcMode) -> GcMode {
        self.minors = mode == GcMode::Generational;
        std::mem::replace(&mut self.mode, mode)
    }

    /// By how much a state of `size` bytes has grown since the last collection.
    pub fn growth(&self, size: usize) -> usize {
        size.saturating_sub(self.size_after_collection)
    }

    #[inline]
    pub fn is_passed_by(&self, heap: &Heap) -> bool {
        heap.reserved_bytes() > self.threshold
    }

    /// No collection may come for a long while: it may be stopped, or a finalizer or a native may be running. So the
    /// runtime's lists are measured meanwhile too.
    pub fn take_audit_turn(&mut self, heap: &Heap) -> bool {
        let is_due = heap.reserved_bytes() > self.size_at_last_audit.max(self.threshold) + MIN_NURSERY;
        if is_due {
            self.size_at_last_audit = heap.reserved_bytes();
        }
        is_due
    }

    /// An object has been given a finalizer. It should not wait for it much longer than under 5.4.8's collector,
    /// which runs whenever the heap has grown by a part of its size. Tells whether work is due at once.
    #[inline]
    pub fn note_finalizer(&mut self, heap: &Heap, is_first_young: bool) -> bool {
        self.finalizer_allowance = self.finalizer_allowance.saturating_sub(1);
        if self.finalizer_allowance == 0 {
            self.threshold = 0;
        } else if is_first_young {
            let patience = self.size_after_collection.max(STEP_INTERVAL);
            self.threshold = self.threshold.min(heap.reserved_bytes() + patience);
        }
        self.finalizer_allowance == 0
    }

    /// Makes the next piece of work due as soon as a step would be.
    pub fn hasten(&mut self, heap: &Heap) {
        self.threshold = self.threshold.min(heap.reserved_bytes() + STEP_INTERVAL);
    }

    /// Counts `bytes` as allocated, though the heap has not grown.
    pub fn charge(&mut self, bytes: usize) {
        self.allocated_since_major += bytes;
        self.threshold = self.threshold.saturating_sub(bytes);
    }

    /// The work that allocation has made due.
    pub fn due_work(&mut self, heap: &Heap, phase: Phase, old_finalizable: usize) -> Option<Work> {
        if self.stopped || !self.is_passed_by(heap) {
            return None;
        }
        self.stress_turns += 1;
        let is_stressed_turn = heap.stress && self.stress_turns.is_multiple_of(512);
        Some(if phase != Phase::Idle {
            let allocated = heap.reserved_bytes().saturating_sub(self.size_at_last_step);
            let budget = if heap.stress { 64 + allocated } else { self.budget_for(allocated.max(STEP_INTERVAL)) };
            Work::Mark { budget }
        } else if !self.minors || self.major_is_due(old_finalizable) || is_stressed_turn {
            Work::BeginMajor { budget: if heap.stress { 64 } else { self.budget_for(STEP_INTERVAL) } }
        } else {
            Work::Finish
        })
    }

    /// The work that `collectgarbage("step")` asks for.
    pub fn requested_work(&self, kibibytes: usize, is_major: bool, phase: Phase, old_finalizable: usize) -> Work {
        if self.mode == GcMode::Generational && !is_major {
            let begins = phase == Phase::Idle && self.major_is_due(old_finalizable);
            return if begins { Work::WholeMajor } else { Work::Finish };
        }
        let basic = self.parameters.at_least_a_quantum(1 << self.parameters.step_size.min(40));
        let budget = self.budget_for(if kibibytes == 0 { basic } else { kibibytes.saturating_mul(KIB) }).max(1);
        if phase == Phase::Idle { Work::BeginMajor { budget } } else { Work::Mark { budget } }
    }

    /// A program that goes on as before fills as much again as is alive before the next major collection.
    pub fn retention(&self, heap: &Heap, occasion: Occasion) -> Retention {
        let (live, most) = (heap.marked_bytes, heap.limit / 4);
        let nurseries = self.nursery.min(self.largest_nursery(live)) * 2;
        let usual = Retention {
            chunks: (live / 2 + nurseries).min(most),
            blocks: (live * 3 / 2 + nurseries).min(most),
            most_evicted: usize::MAX,
        };
        match occasion {
            Occasion::Due => Retention { most_evicted: MAX_EVICTED, ..usual },
            Occasion::Requested => usual,
            Occasion::Rest => Retention { chunks: 0, blocks: 0, ..usual },
            // What was refused may be a large block, for which empty chunks are of no use.
            Occasion::Shortage => Retention { chunks: 0, blocks: 2 * MIB, ..usual },
        }
    }

    /// `size` is the heap's after the collection, and `stack_size` that of the running thread.
    pub fn record(&mut self, cycle: Cycle, size: usize, stack_size: usize) {
        (self.size_after_collection, self.size_at_last_audit) = (size, size);
        self.frugal_allocation = self.frugal_allocation.saturating_sub(cycle.allocated);
        if cycle.is_major {
            self.finalizable_after_major = cycle.finalizable;
            (self.size_after_major, self.allocated_since_major) = (size, 0);
            self.precleaning_rounds = PRECLEANING_ROUNDS;
        } else {
            self.allocated_since_major += cycle.allocated;
            let most = self.largest_nursery(size);
            // Deep stacks are scanned whole every time, so they may push the nursery past its usual bound.
            let wanted = (cycle.work * NURSERY_PER_WORK).clamp(MIN_NURSERY, most).max(stack_size * 8);
            self.nursery = (self.nursery + wanted) / 2;
        }
    }

    /// Sets when the next piece of work is due.
    pub fn schedule(&mut self, heap: &Heap, phase: Phase, stack_size: usize) {
        let (size, base) = (heap.reserved_bytes(), self.size_after_collection);
        self.size_at_last_step = size;
        self.threshold = if heap.stress {
            // A collection costs as much as the stack is deep.
            size + stack_size.saturating_sub(4 * KIB)
        } else if phase != Phase::Idle {
            size + self.parameters.at_least_a_quantum(STEP_INTERVAL)
        } else if self.minors {
            let is_frugal = self.frugal_allocation > 0 && base < MIN_NURSERY / 2;
            let nursery = if is_frugal { (base * 2).max(STEP_INTERVAL) } else { self.nursery };
            // Near a bound, minor collections come sooner, and spare the program most of the complete ones.
            (base + nursery).min(size + (heap.room_before_refusal() / 2).max(4 * KIB))
        } else {
            (base / 100).saturating_mul(self.parameters.pause.min(1000) as usize).max(base + STEP_INTERVAL)
        };
        // Without minor collections, each batch of finalizers costs a major one.
        self.finalizer_allowance = self.finalizer_batch() * if self.minors { 1 } else { 4 };
    }
}
