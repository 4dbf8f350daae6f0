//! The segments that a state has mapped, and those of them that are free.

use crate::Thread;
use foldhash::HashSet;
use perilune_os::stack::Segment;
use std::iter::successors;

const MAX_SPARE: usize = 16;

#[derive(Default)]
pub(super) struct Segments {
    /// The segment that the next call takes, which is nearly always the one that the last call took.
    ready: Option<Segment>,
    spare: Vec<Segment>,
    all: Vec<Segment>,
    /// How many segments there may be before the abandoned ones are looked for.
    next_sweep: usize,
}

impl Drop for Segments {
    fn drop(&mut self) {
        // SAFETY: the state is gone, so a call that is still on one of these is never returned to.
        self.all.drain(..).for_each(|segment| unsafe { segment.unmap() });
    }
}

impl Segments {
    /// A free segment, unless the system refuses one. `threads` gives all that the state has.
    #[inline(always)]
    pub fn take<I: Iterator<Item = Thread> + Clone>(&mut self, threads: impl FnOnce() -> I) -> Option<Segment> {
        self.ready.take().or_else(|| self.another(threads()))
    }

    /// The one call that used `segment` has returned.
    #[inline(always)]
    pub fn give_back(&mut self, segment: Segment) {
        if let Some(other) = self.ready.replace(segment) {
            self.put_away(other);
        }
    }

    #[cold]
    fn another(&mut self, threads: impl Iterator<Item = Thread> + Clone) -> Option<Segment> {
        if let Some(segment) = self.spare.pop() {
            return Some(segment);
        }
        if self.all.len() >= self.next_sweep.max(MAX_SPARE) {
            self.free_abandoned(threads);
        }
        Segment::map().inspect(|&segment| self.all.push(segment))
    }

    #[cold]
    fn put_away(&mut self, segment: Segment) {
        if self.spare.len() < MAX_SPARE {
            return self.spare.push(segment);
        }
        let all = &mut self.all;
        all.swap_remove(all.iter().rposition(|&known| known == segment).expect("every segment is listed"));
        self.next_sweep = self.next_sweep.min(2 * all.len());
        // SAFETY: the one call that used it has returned.
        unsafe { segment.unmap() };
    }

    /// A call never returns if its fiber is destroyed or its thread cancelled. Its segment is known to be free once
    /// the Lua thread that it began on has been reset or collected. There are no spare segments now.
    fn free_abandoned(&mut self, threads: impl Iterator<Item = Thread> + Clone) {
        let held = |thread: Thread| successors(thread.segments.get(), |segment| segment.next.get());
        let used: HashSet<Segment> = threads.clone().flat_map(held).collect();
        threads.for_each(|thread| thread.forget_outcall_unless(|segment| used.contains(&segment)));
        for segment in self.all.extract_if(.., |segment| !used.contains(segment)) {
            // SAFETY: no thread has a call on it.
            unsafe { segment.unmap() };
        }
        self.next_sweep = 2 * used.len();
    }
}
