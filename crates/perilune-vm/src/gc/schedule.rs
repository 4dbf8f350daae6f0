//! Asking for the collector's work when the pace says so, and doing it at a safepoint.

use super::pace::{Cycle, Work};
use super::{GcMode, Manner, Occasion};
use crate::Vm;
use crate::debug::Spender;
use crate::interrupt::Reason;

impl Vm {
    /// By how much the state has grown since the last collection.
    pub fn bytes_since_collection(&self) -> usize {
        self.collector.pace.growth(self.heap.used_bytes())
    }

    /// Makes allocation fail when it would take the state above `limit` bytes.
    pub fn set_memory_limit(&mut self, limit: Option<usize>) {
        self.heap.set_limit(limit.unwrap_or(usize::MAX));
        self.drop_code_if_memory_is_short();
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

    pub fn set_gc_running(&mut self, running: bool) {
        self.collector.pace.stopped = !running;
        self.request_collection_if_due();
    }

    /// Returns the previous mode.
    pub fn set_gc_mode(&mut self, mode: GcMode) -> GcMode {
        let previous = self.collector.pace.set_mode(mode);
        self.schedule_collection();
        previous
    }

    /// `collectgarbage("step")`, which is a safepoint. Tells whether it ended an incremental cycle.
    pub fn gc_step(&mut self, kibibytes: usize) -> bool {
        let collector = &self.collector;
        let ended = self.do_collector_work(collector.pace.requested_work(
            kibibytes,
            self.dialect.steps_end_cycles,
            collector.phase,
            collector.finalizers.old_count(),
        ));
        self.offer_sample(Spender::Collector);
        self.run_finalizers();
        ended
    }

    #[inline]
    pub(crate) fn request_collection_if_due(&mut self) {
        if self.collector.pace.is_passed_by(&self.heap) || self.heap.ledger.has_shortage() {
            self.request_collection();
        }
    }

    #[cold]
    pub(super) fn request_collection(&mut self) {
        if !self.collector.pace.stopped || self.heap.ledger.has_shortage() {
            self.interrupts.raise(Reason::Collect);
        }
        if self.collector.pace.take_audit_turn(&self.heap) {
            self.audit_lists();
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
        self.collector.pace.charge(bytes);
        self.request_collection_if_due();
    }

    /// Does the work that allocation has made due, at a safepoint.
    pub(crate) fn collect_as_due(&mut self) {
        self.shrink_abandoned_rooms();
        let collector = &mut self.collector;
        if collector.pace.emergency || self.heap.ledger.has_shortage() {
            self.collect_without_finalizers();
        } else if !collector.finalizers.are_running
            && let Some(work) = collector.pace.due_work(&self.heap, collector.phase, collector.finalizers.old_count())
        {
            self.do_collector_work(work);
        }
    }

    /// Tells whether a step of marking ended its major collection.
    fn do_collector_work(&mut self, work: Work) -> bool {
        if matches!(work, Work::WholeMajor | Work::BeginMajor { .. }) {
            self.begin_major();
        }
        let ended = match work {
            Work::BeginMajor { budget } | Work::Mark { budget } => self.major_step(budget),
            Work::Finish | Work::WholeMajor => {
                self.finish_collection(Manner::AtOnce);
                false
            }
        };
        self.schedule_collection();
        ended
    }

    pub(super) fn record_collection(&mut self, is_major: bool, size_before: usize, work: usize) {
        let (collector, size) = (&mut self.collector, self.heap.reserved_bytes());
        let (statistics, allocated) = (&mut collector.statistics, collector.pace.growth(size_before));
        statistics.bytes_allocated += allocated as u64;
        statistics.bytes_freed += size_before.saturating_sub(size) as u64;
        *if is_major { &mut statistics.major_collections } else { &mut statistics.minor_collections } += 1;
        self.heap.review_wall(is_major && collector.occasion == Occasion::Due);
        let cycle = Cycle { is_major, allocated, work, finalizable: collector.finalizers.owed.len() };
        collector.pace.record(cycle, size, self.thread.stack_size());
        if self.dialect.keeps_small_heaps_small && matches!(collector.occasion, Occasion::Requested) {
            collector.pace.become_frugal();
        }
        self.schedule_collection();
    }

    fn schedule_collection(&mut self) {
        self.collector.pace.schedule(&self.heap, self.collector.phase, self.thread.stack_size());
    }
}
