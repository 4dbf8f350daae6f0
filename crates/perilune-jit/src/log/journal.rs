//! The latest things that the JIT did, kept in memory so that they can be read after a fault.
//!
//! Entering and leaving code are too frequent to record one by one. Each only stores the code's address, and the last
//! such pair is written out when something rarer happens, or when the journal is read.

use crate::ir::Reason;
use std::collections::{BTreeMap, VecDeque};
use std::fmt::{self, Display, Formatter};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const CAPACITY: usize = 64;
/// How many events back a repetition is noticed: an entry and its exit take turns.
const REPEAT_WINDOW: usize = 2;
const NOWHERE: usize = 0;

#[derive(Clone, PartialEq)]
enum Action {
    Compiled(Range<usize>),
    Entered,
    /// Through an exit that no failed guard took.
    Left,
    Deoptimized {
        place: String,
        reason: Reason,
    },
    Discarded {
        why: String,
    },
}

#[derive(Clone, PartialEq)]
struct Event {
    title: Arc<str>,
    action: Action,
}

impl Display for Event {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let title = &self.title;
        match &self.action {
            Action::Compiled(memory) => write!(f, "compiled {title} at {:#x}-{:#x}", memory.start, memory.end),
            Action::Entered => write!(f, "entered {title}"),
            Action::Left => write!(f, "left {title}"),
            Action::Deoptimized { place, reason } => {
                write!(f, "deoptimized {place} in {title}: {}", reason.explanation())
            }
            Action::Discarded { why } => write!(f, "discarded {title}: {why}"),
        }
    }
}

#[derive(Default)]
struct History {
    /// The oldest first, each with how often it happened.
    events: VecDeque<(Event, u64)>,
    /// The titles of live code, by its address.
    titles: BTreeMap<usize, Arc<str>>,
    /// The count of all deoptimizations by place and reason, if a summary is wanted.
    tally: Option<BTreeMap<(String, Reason), u64>>,
}

impl History {
    fn event(&self, code: usize, action: Action) -> Option<Event> {
        Some(Event { title: self.titles.get(&code)?.clone(), action })
    }

    fn add(&mut self, code: usize, action: Action) {
        let Some(event) = self.event(code, action) else { return };
        let is_routine = |event: &Event| matches!(event.action, Action::Entered | Action::Deoptimized { .. });
        let mut latest = self.events.iter_mut().rev().take(REPEAT_WINDOW).take_while(|known| is_routine(&known.0));
        if let Some((_, count)) = latest.find(|known| known.0 == event) {
            *count += 1;
            return;
        }
        if self.events.len() == CAPACITY {
            self.events.pop_front();
        }
        self.events.push_back((event, 1));
    }
}

/// It can outlive its state. Showing it neither allocates nor waits, so a signal handler may.
#[derive(Default)]
pub struct Journal {
    left: AtomicUsize,
    /// Later than `left`.
    entered: AtomicUsize,
    history: Mutex<History>,
}

impl Journal {
    #[inline]
    pub(crate) fn entered(&self, code: usize) {
        self.entered.store(code, Relaxed);
    }

    #[inline]
    pub(crate) fn left(&self, code: usize) {
        self.left.store(code, Relaxed);
        self.entered.store(NOWHERE, Relaxed);
    }

    fn unwritten(&self) -> [(usize, Action); 2] {
        [(self.left.load(Relaxed), Action::Left), (self.entered.load(Relaxed), Action::Entered)]
    }

    /// The history, brought up to date.
    fn history(&self) -> MutexGuard<'_, History> {
        let mut history = self.history.lock().unwrap_or_else(PoisonError::into_inner);
        self.unwritten().into_iter().for_each(|(code, action)| history.add(code, action));
        self.left(NOWHERE);
        history
    }

    pub(crate) fn compiled(&self, memory: Range<usize>, title: &str) {
        let mut history = self.history();
        history.titles.insert(memory.start, title.into());
        history.add(memory.start, Action::Compiled(memory));
    }

    pub(crate) fn deoptimized(&self, code: usize, place: String, reason: Reason) {
        let mut history = self.history();
        if let Some(tally) = &mut history.tally {
            *tally.entry((place.clone(), reason)).or_default() += 1;
        }
        history.add(code, Action::Deoptimized { place, reason });
    }

    pub(crate) fn discarded(&self, code: usize, why: &str) {
        let mut history = self.history();
        history.add(code, Action::Discarded { why: why.into() });
        history.titles.remove(&code);
    }

    /// Counts deoptimizations from now on, for [`Journal::summary`].
    pub fn start_counting(&self) {
        self.history().tally.get_or_insert_default();
    }

    /// The lines that deoptimized and why, the most frequent first.
    pub fn summary(&self) -> String {
        let history = self.history();
        let mut rows: Vec<_> = history.tally.iter().flatten().collect();
        rows.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let heading = match rows.iter().map(|&(_, count)| count).sum::<u64>() {
            0 => "[jit] no deoptimizations\n".into(),
            1 => "[jit] 1 deoptimization\n".into(),
            total => format!("[jit] {total} deoptimizations\n"),
        };
        let rows =
            rows.iter().map(|((place, reason), count)| format!("{count:8}  {place}: {}\n", reason.explanation()));
        std::iter::once(heading).chain(rows).collect()
    }
}

/// One event a line, the oldest first.
impl Display for Journal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Ok(history) = self.history.try_lock() else { return writeln!(f, "[jit] the log was being written") };
        for (event, count) in &history.events {
            if *count == 1 { writeln!(f, "[jit] {event}") } else { writeln!(f, "[jit] {event} ({count} times)") }?;
        }
        let mut unwritten = self.unwritten().into_iter().filter_map(|(code, action)| history.event(code, action));
        unwritten.try_for_each(|event| writeln!(f, "[jit] {event}"))
    }
}
