//! Counting calls, instructions and the outcomes of tests, for coverage. A counted function is never compiled.
//!
//! A test does not say how it came out, which would cost every program an instruction. The function's next counted
//! instruction tells instead. Sums over the flow graph would not do: some loops leave them open, and errors break them.

use crate::Proto;
use perilune_bytecode::Prototype;
use perilune_bytecode::instruction::Operation;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};

/// Metamethods nest no deeper, so more tests than this can only have been left by errors.
const MAX_INTERRUPTED_TESTS: usize = 256;
/// In place of a position, when the function has just been called.
const ENTRY: usize = usize::MAX;

/// How often a function was called, how often each instruction began, and how each test came out. The second of a
/// pair, such as the jump after a test, may go uncounted.
pub struct Counts {
    calls: AtomicU64,
    instructions: Box<[Counted]>,
    /// The position that was counted last, in any call of the function.
    previous: AtomicUsize,
    /// Tests whose metamethod has called the function again, innermost last.
    interrupted: Mutex<Vec<usize>>,
}

struct Counted {
    runs: AtomicU64,
    flow: Flow,
}

enum Flow {
    /// The outcomes are going on to `next`, and jumping.
    Test {
        next: usize,
        outcomes: [AtomicU64; 2],
        target: usize,
    },
    Leaves,
    Other,
}

/// Only the state's thread writes, so this needs no lock.
fn increment(count: &AtomicU64) {
    count.store(count.load(Relaxed) + 1, Relaxed);
}

impl Counts {
    /// Counts for a function that has not run.
    pub fn new(function: &Prototype) -> Counts {
        let counted = |pc| {
            let instruction = function.instruction(pc);
            let flow = match instruction.operation {
                Operation::Test { target, .. } => {
                    Flow::Test { next: instruction.next, outcomes: Default::default(), target }
                }
                Operation::Return { .. } | Operation::TailCall { .. } => Flow::Leaves,
                _ => Flow::Other,
            };
            Counted { runs: AtomicU64::new(0), flow }
        };
        Counts {
            calls: AtomicU64::new(0),
            instructions: (0..function.length()).map(counted).collect(),
            previous: AtomicUsize::new(ENTRY),
            interrupted: Mutex::default(),
        }
    }

    /// How often the function was called.
    pub fn calls(&self) -> u64 {
        self.calls.load(Relaxed)
    }

    /// How often the instruction at `pc` began.
    pub fn instruction(&self, pc: usize) -> u64 {
        self.instructions[pc].runs.load(Relaxed)
    }

    /// How often the test at `pc` went on, and how often it jumped. One that raised an error did neither.
    pub fn outcomes(&self, pc: usize) -> Option<[u64; 2]> {
        let Flow::Test { outcomes, .. } = &self.instructions[pc].flow else { return None };
        Some(outcomes.each_ref().map(|count| count.load(Relaxed)))
    }

    #[inline(never)]
    pub(crate) fn count_call(&self) {
        increment(&self.calls);
        if let (test, Some(Flow::Test { .. })) = self.move_to(ENTRY) {
            let mut interrupted = self.interrupted.lock().unwrap();
            if interrupted.len() == MAX_INTERRUPTED_TESTS {
                interrupted.remove(0);
            }
            interrupted.push(test);
        }
    }

    #[inline(never)]
    pub(crate) fn count_instruction(&self, pc: usize) {
        increment(&self.instructions[pc].runs);
        match self.move_to(pc) {
            (test, Some(Flow::Test { .. })) => _ = self.count_outcome(test, pc),
            (_, Some(Flow::Leaves)) => {
                self.interrupted.lock().unwrap().pop_if(|test| self.count_outcome(*test, pc));
            }
            _ => {}
        }
    }

    /// Gives the position before, and how control leaves that.
    fn move_to(&self, pc: usize) -> (usize, Option<&Flow>) {
        let previous = self.previous.load(Relaxed);
        self.previous.store(pc, Relaxed);
        (previous, self.instructions.get(previous).map(|counted| &counted.flow))
    }

    /// Tells whether `pc` can follow the test.
    fn count_outcome(&self, test: usize, pc: usize) -> bool {
        let Flow::Test { next, outcomes, target } = &self.instructions[test].flow else { return false };
        let has_jumped = pc == *target || pc == test + 1;
        let follows = has_jumped || pc == *next;
        if follows {
            increment(&outcomes[usize::from(has_jumped)]);
        }
        follows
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
