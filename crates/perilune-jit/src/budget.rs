//! What one compilation may cost.
//!
//! A script chooses the shape of its functions, and some shapes make a step of the compiler quadratic. So each such
//! step pays for its memory and its work, and gives up when the budget is spent or the host waits. The interpreter
//! then goes on with the function.

use perilune_vm::interrupt::{Interrupts, Reason};
use std::cell::Cell;
use std::time::{Duration, Instant};

/// A compilation this young is finished even though the host waits, or short time slices would let none finish.
const GRACE: Duration = Duration::from_millis(10);

/// The least that a compilation asks the system about. It leaves some of that, for what the heap cannot refuse.
const FIRST_STEP: usize = 2 << 20;

/// Why a compilation gave no code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abandoned {
    TooLarge,
    /// A deadline or the end of a time slice has come.
    HostWaits,
    /// The heap had no room for what the code needs there.
    NoMemory,
    /// One of its assumptions no longer held.
    Outdated,
    /// The system gave no executable memory.
    Refused,
}

/// Pays a cost in bytes, or tells why not. Work that takes no memory costs about a byte for each nanosecond.
pub trait Pay: Fn(usize) -> Result<(), Abandoned> {}

impl<F: Fn(usize) -> Result<(), Abandoned>> Pay for F {}

pub struct Budget {
    bytes: usize,
    /// The part of those that the system is known to have.
    available: Cell<usize>,
    is_refused: Cell<bool>,
    spent: Cell<usize>,
    start: Instant,
}

impl Budget {
    pub fn new(bytes: usize, start: Instant) -> Budget {
        Budget { bytes, available: Cell::new(0), is_refused: Cell::new(false), spent: Cell::new(0), start }
    }

    #[inline]
    pub fn spend(&self, bytes: usize) {
        self.spent.update(|spent| spent.saturating_add(bytes));
    }

    /// Whether the compilation may go on. Once it may not, that stays so.
    #[inline]
    pub fn check(&self, interrupts: &Interrupts) -> Result<(), Abandoned> {
        if self.spent.get() > self.available.get() && !self.find_more() {
            Err(Abandoned::TooLarge)
        } else if interrupts.is_pending(Reason::Host) && self.start.elapsed() > GRACE {
            Err(Abandoned::HostWaits)
        } else {
            Ok(())
        }
    }

    /// The compiler's allocations cannot fail, so it asks the system before it goes on to double its memory.
    #[cold]
    fn find_more(&self) -> bool {
        let wanted = self.spent.get().saturating_mul(2).max(FIRST_STEP);
        if self.is_refused.get() || self.spent.get() > self.bytes || !perilune_os::memory::is_available(wanted * 2) {
            self.is_refused.set(true);
            return false;
        }
        self.available.set(wanted.min(self.bytes));
        true
    }

    pub fn payer<'a>(&'a self, interrupts: &'a Interrupts) -> impl Pay + 'a {
        |bytes| {
            self.spend(bytes);
            self.check(interrupts)
        }
    }
}
