//! Counting calls and instructions, for coverage. A counted function is never compiled.

use crate::Proto;
use perilune_bytecode::Prototype;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// How often a function was called, and how often each instruction began. The second of a pair, such as the jump
/// after a test, may go uncounted.
pub struct Counts {
    calls: AtomicU64,
    instructions: Box<[AtomicU64]>,
}

/// Only the state's thread writes, so this needs no lock.
fn increment(count: &AtomicU64) {
    count.store(count.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
}

impl Counts {
    pub fn new(function: &Prototype) -> Counts {
        Counts { calls: AtomicU64::new(0), instructions: (0..function.length()).map(|_| AtomicU64::new(0)).collect() }
    }

    pub fn calls(&self) -> u64 {
        self.calls.load(Ordering::Relaxed)
    }

    pub fn instruction(&self, pc: usize) -> u64 {
        self.instructions[pc].load(Ordering::Relaxed)
    }

    pub(crate) fn count_call(&self) {
        increment(&self.calls);
    }

    pub(crate) fn count_instruction(&self, pc: usize) {
        increment(&self.instructions[pc]);
    }
}

/// Asked at a function's first call whether, and where, it is to be counted.
pub type CountsFor = Box<dyn FnMut(&Arc<Prototype>) -> Option<Arc<Counts>>>;

impl Proto {
    #[inline]
    pub(crate) fn counts(&self) -> Option<&Counts> {
        self.code()?.counts.as_deref()
    }
}
