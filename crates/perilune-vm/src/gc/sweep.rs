//! Sweeping the string table and the owners in steps, between the atomic step of a major collection and its end.
//!
//! No cell is reused meanwhile, so the dead stay intact. The program can come upon one only by interning its text, and
//! that marks it. What the program makes in this time is young, and the collection ends as a minor one does.

use super::Phase;
use crate::Vm;

/// Fewer strings and owners than this are swept in the atomic step.
const LEAST_SWEEP: usize = 1 << 16;
/// What releasing an owner costs, in slots.
const OWNER_WORK: usize = 8;

impl Vm {
    pub(super) fn has_much_to_sweep(&self) -> bool {
        self.heap.stress || self.strings.len() + OWNER_WORK * self.collector.owners.count() > LEAST_SWEEP
    }

    pub(super) fn begin_sweep(&mut self) {
        self.collector.statistics.counts.strings_swept += self.strings.len() as u64;
        self.strings.begin_sweep();
        self.collector.owners.begin_sweep();
        self.collector.phase = Phase::Sweeping;
    }

    /// Tells how much of `budget`, in slots, is left if all is swept.
    pub(super) fn sweep(&mut self, budget: usize) -> Option<usize> {
        let left = self.strings.sweep(budget)?;
        Some(self.release_some_owners(left / OWNER_WORK + 1)?.saturating_mul(OWNER_WORK))
    }
}
