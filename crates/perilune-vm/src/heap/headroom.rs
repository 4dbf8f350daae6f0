//! Room for what cannot be refused.
//!
//! Rust aborts when the system refuses one of its allocations, and a machine stack that cannot grow is a crash. So a
//! state never takes the last of the system's memory: each time that it has grown by a step, it checks that a good
//! deal more could be had, and refuses itself if not.

use std::cell::Cell;

const KIB: usize = 1024;
const MIB: usize = KIB * KIB;
const LEAST_STEP: usize = 512 * KIB;
/// For the machine stack, the JIT and the host. A small state asks for less, since it cannot have gone deep.
const FIXED_NEED: usize = 12 * MIB;
/// How far a state may still grow once a check has failed, so that it reaches a safepoint.
const OVERDRAFT: usize = 256 * KIB;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Ample,
    /// The overdraft has just begun.
    Low,
    StillLow,
    Exhausted,
}

pub struct Headroom {
    /// The footprint up to which the last check holds.
    checked: Cell<usize>,
    /// The footprint at which a check failed, unless one has passed since.
    low_from: Cell<Option<usize>>,
    is_overdrawn: Cell<bool>,
    /// The least footprint that has been refused since the last major collection. A failing check is slow.
    refused: Cell<usize>,
}

impl Default for Headroom {
    fn default() -> Headroom {
        Headroom {
            checked: Cell::new(LEAST_STEP),
            low_from: Cell::new(None),
            is_overdrawn: Cell::new(false),
            refused: Cell::new(usize::MAX),
        }
    }
}

fn step(footprint: usize) -> usize {
    (footprint / 32).max(LEAST_STEP)
}

impl Headroom {
    #[inline]
    pub fn covers(&self, footprint: usize) -> bool {
        footprint <= self.checked.get()
    }

    /// Judges a growth to `footprint`, after which `needed` more bytes may be taken without asking.
    pub fn check(&self, footprint: usize, needed: usize) -> Verdict {
        if footprint >= self.refused.get() {
            return Verdict::Exhausted;
        }
        let fixed = footprint.saturating_mul(3).min(FIXED_NEED);
        if perilune_os::memory::is_available(needed.saturating_add(fixed + 2 * step(footprint))) {
            self.checked.set(footprint + step(footprint));
            self.low_from.set(None);
            self.is_overdrawn.set(false);
            return Verdict::Ample;
        }
        let low_from = self.low_from.get().unwrap_or(self.checked.get());
        self.low_from.set(Some(low_from));
        if footprint > low_from + OVERDRAFT {
            self.refused.set(footprint);
            return Verdict::Exhausted;
        }
        self.checked.set(low_from + OVERDRAFT);
        if self.is_overdrawn.replace(true) { Verdict::StillLow } else { Verdict::Low }
    }

    /// A charge may have been an estimate, so its refund does not show that as much is free.
    pub fn note_refund(&self, bytes: usize) {
        if bytes >= OVERDRAFT {
            self.checked.update(|checked| checked.saturating_sub(bytes));
        }
    }

    /// Others may take what a collection has freed, so growing back is checked again.
    pub fn recover(&self, footprint: usize) {
        self.refused.set(usize::MAX);
        self.checked.update(|checked| checked.min(footprint + footprint / 2 + 8 * LEAST_STEP));
        if let Some(low_from) = self.low_from.get().filter(|&low_from| footprint + OVERDRAFT / 2 <= low_from) {
            self.checked.update(|checked| checked.min(low_from));
            self.low_from.set(None);
            self.is_overdrawn.set(false);
        }
    }
}
