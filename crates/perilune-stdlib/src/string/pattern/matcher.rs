//! Runs a compiled pattern by backtracking.
//!
//! Only an operation with a choice recurses, so the Rust stack holds at most [`MAX_DEPTH`] frames and one for each
//! memo slot. Captures need no undoing: the program is a straight line, so a retry rewrites all that follow it.

use std::ops::Range;

use super::compile::{Op, Start};
use super::needle::starts_with;
use super::{Pattern, PatternError, Poll};

/// The recursion that Lua allows its matcher.
pub const MAX_DEPTH: usize = 200;

/// How many repeats of `.` remember where they failed.
pub const MEMO_SLOTS: usize = 4;

/// Work is counted in bytes scanned. These make a poll every few thousand attempts.
const WORK_PER_ATTEMPT: usize = 64;
const WORK_PER_POLL: usize = 1 << 18;

/// Where the match ends, or `None` for a failure or an error.
type Outcome = Option<usize>;

struct Matcher<'a, const COUNTS_DEPTH: bool> {
    pattern: &'a Pattern,
    subject: &'a [u8],
    poll: Poll<'a>,
    work: usize,
    /// For each memo slot, the first position known to fail.
    fails_from: [usize; MEMO_SLOTS],
    /// Once this is set, no alternative is tried.
    error: Option<PatternError>,
}

pub fn search(
    pattern: &Pattern,
    subject: &[u8],
    from: usize,
    poll: Poll,
) -> Result<Option<Range<usize>>, PatternError> {
    if pattern.counts_depth {
        Matcher::<true>::search(pattern, subject, from, poll)
    } else {
        Matcher::<false>::search(pattern, subject, from, poll)
    }
}

impl<'a, const COUNTS_DEPTH: bool> Matcher<'a, COUNTS_DEPTH> {
    #[inline(always)]
    fn search(
        pattern: &'a Pattern,
        subject: &'a [u8],
        from: usize,
        poll: Poll<'a>,
    ) -> Result<Option<Range<usize>>, PatternError> {
        let mut matcher = Self { pattern, subject, poll, work: 0, fails_from: [usize::MAX; MEMO_SLOTS], error: None };
        let found = if pattern.anchored { matcher.run(0, from, 1).map(|end| from..end) } else { matcher.scan(from) };
        matcher.error.map_or(Ok(found), Err)
    }

    /// Tries each start from `at` on that could match.
    #[inline(always)]
    fn scan(&mut self, mut at: usize) -> Option<Range<usize>> {
        let (pattern, subject) = (self.pattern, self.subject);
        let mut required = pattern.required;
        while at <= subject.len() {
            match pattern.start {
                Start::Class { class, or_end } => {
                    at = pattern.class(class).next_member(subject, at);
                    if at == subject.len() && !or_end {
                        return None;
                    }
                }
                Start::Needle(needle) => at = pattern.needle(needle).find(subject, at)?,
                _ => {}
            }
            if let Some(end) = self.run(0, at, 1) {
                return Some(at..end);
            }
            self.may_retry()?;
            // Checked only after a failure, so that a search that succeeds at once pays nothing.
            if let Some(needle) = required.take() {
                pattern.needle(needle).find(subject, at)?;
            }
            at = 1 + pattern.leading_run.map_or(at, |class| pattern.class(class).run_end(subject, at));
        }
        None
    }

    /// Matches the operations from `next` on against the subject from `at` on.
    fn run(&mut self, mut next: usize, mut at: usize, mut depth: usize) -> Outcome {
        let (pattern, subject) = (self.pattern, self.subject);
        let is_in = |class, at: usize| subject.get(at).is_some_and(|&byte| pattern.class(class).contains(byte));
        loop {
            if COUNTS_DEPTH && depth > MAX_DEPTH {
                return self.raise(PatternError::TooComplex);
            }
            let op = &pattern.ops[next];
            next += 1;
            match *op {
                Op::Byte(byte) if subject.get(at) == Some(&byte) => at += 1,
                Op::One { class } if is_in(class, at) => at += 1,
                Op::AtEnd if at == subject.len() => {}
                Op::Byte(_) | Op::One { .. } | Op::AtEnd => return None,
                Op::Text { needle } => {
                    let needle = pattern.needle(needle);
                    self.work += needle.len();
                    at = needle.is_at(subject, at).then_some(at + needle.len())?;
                }
                Op::Skip { class } => at += usize::from(is_in(class, at)),
                Op::SkipRun { class, at_least_once } => {
                    let end = self.run_end(class, at);
                    if at_least_once && end == at {
                        return None;
                    }
                    at = end;
                }
                Op::SkipAll => at = subject.len(),
                Op::Optional { class } => {
                    if is_in(class, at) {
                        if let Some(end) = self.run(next, at + 1, depth + 1) {
                            return Some(end);
                        }
                        self.may_retry()?;
                    }
                }
                // A repeat that takes nothing has no choice to come back to.
                Op::Greedy { class, at_least_once, follow } => {
                    let end = self.run_end(class, at);
                    if end > at {
                        return self.give_back(next, at + usize::from(at_least_once), end, follow, depth + 1);
                    } else if at_least_once {
                        return None;
                    }
                }
                Op::Lazy { class, stop, run } => {
                    if is_in(class, at) {
                        return self.advance(next, at, class, stop, run, depth + 1);
                    }
                }
                Op::Seek { needle } => return self.seek(next, at, needle, depth + 1),
                Op::Memo { slot } => return self.remembering(next, at, slot.into(), depth),
                Op::Open(index) => {
                    pattern.captures[usize::from(index)].start.set(at);
                    depth += 1;
                }
                Op::Close(index) => {
                    pattern.captures[usize::from(index)].end.set(at);
                    depth += 1;
                }
                Op::BackReference(index) => {
                    let slot = &pattern.captures[usize::from(index)];
                    let text = &subject[slot.start.get()..slot.end.get()];
                    self.work += text.len();
                    at = starts_with(&subject[at..], text).then_some(at + text.len())?;
                }
                Op::Balance { open, close } => at = self.balance(at, open, close)?,
                Op::Frontier { class } => {
                    let inside = |at: usize| pattern.class(class).contains(subject.get(at).copied().unwrap_or(0));
                    if inside(at.wrapping_sub(1)) || !inside(at) {
                        return None;
                    }
                }
                Op::Accept => return Some(at),
                Op::Raise(error) => return self.raise(error),
            }
        }
    }

    #[inline(always)]
    fn run_end(&mut self, class: u32, at: usize) -> usize {
        let end = self.pattern.class(class).run_end(self.subject, at);
        self.work += end - at;
        end
    }

    /// Tries to go on from each position from `longest` down to `shortest`.
    #[inline(never)]
    fn give_back(&mut self, next: usize, shortest: usize, longest: usize, follow: u32, depth: usize) -> Outcome {
        let follow = self.pattern.class(follow);
        for at in (shortest..longest + 1).rev() {
            if self.subject.get(at).is_none_or(|&byte| follow.contains(byte)) {
                if let Some(end) = self.run(next, at, depth) {
                    return Some(end);
                }
                self.may_retry()?;
            }
        }
        None
    }

    /// Tries to go on from each position of the run of `class` that starts at `at`.
    #[inline(never)]
    fn advance(
        &mut self,
        next: usize,
        mut at: usize,
        class: u32,
        stop: u32,
        run: Option<u32>,
        depth: usize,
    ) -> Outcome {
        let (class, stop) = (self.pattern.class(class), self.pattern.class(stop));
        loop {
            let candidate = stop.next_member(self.subject, at);
            self.work += candidate - at;
            if let Some(end) = self.run(next, candidate, depth) {
                return Some(end);
            }
            self.may_retry()?;
            at = run.map_or(candidate, |run| self.run_end(run, candidate));
            at = class.contains(*self.subject.get(at)?).then_some(at + 1)?;
        }
    }

    /// Tries to go on from each occurrence of `needle`.
    #[inline(never)]
    fn seek(&mut self, next: usize, mut at: usize, needle: u32, depth: usize) -> Outcome {
        let needle = self.pattern.needle(needle);
        loop {
            let candidate = needle.find(self.subject, at);
            self.work += candidate.unwrap_or(self.subject.len()) - at;
            if let Some(end) = self.run(next, candidate?, depth) {
                return Some(end);
            }
            self.may_retry()?;
            at = candidate? + 1;
        }
    }

    #[inline(never)]
    fn remembering(&mut self, next: usize, at: usize, slot: usize, depth: usize) -> Outcome {
        if at >= self.fails_from[slot] {
            return None;
        }
        // A success ends the search, so the note can be made before the outcome is known.
        self.fails_from[slot] = at;
        self.run(next, at, depth)
    }

    #[inline(never)]
    fn balance(&mut self, at: usize, open: u8, close: u8) -> Outcome {
        let inside = self.subject[at..].strip_prefix(&[open])?;
        let mut unclosed = 1usize;
        let length = memchr::memchr2_iter(open, close, inside).find(|&offset| {
            unclosed = if inside[offset] == close { unclosed - 1 } else { unclosed + 1 };
            unclosed == 0
        });
        self.work += length.unwrap_or(inside.len());
        Some(at + length? + 2)
    }

    /// Called after each failed attempt: gives `None` if the search must stop.
    #[inline(always)]
    fn may_retry(&mut self) -> Option<()> {
        self.work += WORK_PER_ATTEMPT;
        if self.work > WORK_PER_POLL {
            self.poll();
        }
        self.error.is_none().then_some(())
    }

    #[cold]
    fn poll(&mut self) {
        self.work = 0;
        if self.error.is_none() && (self.poll)() {
            self.error = Some(PatternError::Interrupted);
        }
    }

    #[cold]
    fn raise(&mut self, error: PatternError) -> Outcome {
        self.error = Some(error);
        None
    }
}
