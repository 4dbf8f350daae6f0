//! Time slices, and what happens when one cannot end.
//!
//! A script is paused only where it could yield. Elsewhere, as in a comparator of `table.sort`, the end is tried again:
//! at every safepoint for a short burst, and then after a rest in which the script runs at full speed, or as soon as
//! the library function has returned.

use perilune_vm::Thread;
use std::time::{Duration, Instant};

pub const DEFAULT_OVERRUN: Duration = Duration::from_secs(1);
pub const REST: Duration = Duration::from_millis(1);
const BURST: u32 = 64;
/// The most that the time between two tries counts for. A longer one is a wait in the host's code, or for a core.
const LONGEST_GAP: Duration = Duration::from_millis(100);

/// A thread that may run until a given time.
#[derive(Clone, Copy)]
pub struct Slice {
    pub thread: Thread,
    pub end: Instant,
    pub next_try: Instant,
    /// How long the script has run since the first try to pause it.
    pub overrun: Duration,
    last_try: Option<Instant>,
    tries: u32,
}

impl Slice {
    /// Nothing if it would never end.
    pub fn starting_now(thread: Thread, length: Duration) -> Option<Slice> {
        let end = Instant::now().checked_add(length)?;
        Some(Slice { thread, end, next_try: end, overrun: Duration::ZERO, last_try: None, tries: 0 })
    }

    pub fn after_failed_try(self, now: Instant) -> Slice {
        let gap = self.last_try.map_or(Duration::ZERO, |last| now.saturating_duration_since(last).min(LONGEST_GAP));
        let tries = (self.tries + 1) % BURST;
        let next_try = if tries == 0 { now + REST } else { now };
        Slice { next_try, overrun: self.overrun + gap, last_try: Some(now), tries, ..self }
    }
}
