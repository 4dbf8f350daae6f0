//! Lua patterns, compiled once and matched many times.
//!
//! A pattern has no alternatives and repeats only single bytes, so it is a straight line of items. `parse` reads
//! that line, `compile` works out what can follow each item and picks the cheapest operation that is equivalent
//! there, and `matcher` runs the result by backtracking.
//!
//! Lua reports a malformed pattern only if matching reaches the fault. So compilation never fails: a fault becomes
//! the program's last operation, and every shortcut treats reaching it as it treats a match.

mod class;
mod compile;
mod matcher;
mod needle;
mod parse;
mod set;
pub mod template;

use std::cell::Cell;
use std::fmt;
use std::ops::Range;

use class::Class;
use compile::{Op, Start};
use needle::Needle;
use parse::CaptureKind;

pub use needle::find_plain;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatternError {
    EndsWithEscape,
    UnclosedSet,
    IncompleteBalance,
    FrontierWithoutSet,
    UnopenedCapture,
    UnfinishedCapture,
    TooManyCaptures,
    /// Holds the digit as written.
    InvalidCaptureIndex(u8),
    InvalidReplacement,
    TooComplex,
    /// Compiling it would take more memory than there is.
    TooLarge,
    /// The poll asked to stop.
    Interrupted,
}

impl fmt::Display for PatternError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::EndsWithEscape => "malformed pattern (ends with '%')",
            Self::UnclosedSet => "malformed pattern (missing ']')",
            Self::IncompleteBalance => "malformed pattern (missing arguments to '%b')",
            Self::FrontierWithoutSet => "missing '[' after '%f' in pattern",
            Self::UnopenedCapture => "invalid pattern capture",
            Self::UnfinishedCapture => "unfinished capture",
            Self::TooManyCaptures => "too many captures",
            Self::InvalidCaptureIndex(digit) => return write!(f, "invalid capture index %{digit}"),
            Self::InvalidReplacement => "invalid use of '%' in replacement string",
            Self::TooComplex => "pattern too complex",
            Self::TooLarge => "not enough memory",
            Self::Interrupted => "interrupted",
        })
    }
}

/// Called now and then during a long match, which stops if it returns true.
pub type Poll<'a> = &'a mut dyn FnMut() -> bool;

/// What a leading `^` means: `gmatch` takes it for an ordinary byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caret {
    Anchors,
    Literal,
}

/// What one capture caught, as offsets into the subject.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Capture {
    Text(Range<usize>),
    Position(usize),
}

struct CaptureSlot {
    kind: CaptureKind,
    start: Cell<usize>,
    end: Cell<usize>,
}

/// A compiled pattern. It also holds the captures of its latest match, so that matching sets up nothing.
pub struct Pattern {
    ops: Box<[Op]>,
    classes: Box<[Class]>,
    needles: Box<[Needle]>,
    captures: Box<[CaptureSlot]>,
    start: Start,
    /// The bytes at which a search is worth starting: all of them, unless the pattern is anchored.
    may_start: [bool; 256],
    /// A needle that every match contains, if the search for a start does not already look for one.
    required: Option<u32>,
    /// The class of a leading repeat: after a failure, the rest of its run must fail too.
    leading_run: Option<u32>,
    anchored: bool,
    /// Whether the program must count Lua's recursion depth, and so takes no shortcuts.
    counts_depth: bool,
}

impl Pattern {
    pub fn new(source: &[u8], caret: Caret) -> Pattern {
        let parsed = parse::parse(source, caret);
        let may_be_too_complex = parsed.greatest_depth() > matcher::MAX_DEPTH;
        compile::compile(parsed, may_be_too_complex)
    }

    /// The same pattern with no shortcuts, which tests and fuzzers compare with [`Pattern::new`].
    pub fn unoptimized(source: &[u8], caret: Caret) -> Pattern {
        compile::compile(parse::parse(source, caret), true)
    }

    /// The pattern whose every search ends in `fault`.
    pub fn faulty(fault: PatternError) -> Pattern {
        compile::compile(parse::Parsed { fault: Some(fault), ..Default::default() }, true)
    }

    /// About the most memory that compiling `source` takes. Only a special byte can start an item with a class.
    pub fn compilation_size(source: &[u8]) -> usize {
        source.len() * 4 + count_among(source, b"%.[*+?-") * 400
    }

    /// The pattern that matches exactly `text`.
    pub fn literal(text: &[u8]) -> Pattern {
        compile::compile(parse::literal(text), false)
    }

    #[inline]
    pub fn is_anchored(&self) -> bool {
        self.anchored
    }

    #[inline]
    pub fn capture_count(&self) -> usize {
        self.captures.len()
    }

    /// Capture `index` (from 0) of the latest match, which spans `whole`. With no captures, that is the first.
    #[inline]
    pub fn capture(&self, index: usize, whole: &Range<usize>) -> Result<Capture, PatternError> {
        match self.captures.get(index) {
            Some(slot) => match slot.kind {
                CaptureKind::Closed => Ok(Capture::Text(slot.start.get()..slot.end.get())),
                CaptureKind::Position => Ok(Capture::Position(slot.start.get())),
                CaptureKind::Open => Err(PatternError::UnfinishedCapture),
            },
            None if index == 0 => Ok(Capture::Text(whole.clone())),
            None => Err(PatternError::InvalidCaptureIndex(index as u8 + 1)),
        }
    }

    /// If the byte at which a search starts decides it: whether that byte is the match.
    #[inline(always)]
    pub fn outcome_at(&self, byte: u8) -> Option<bool> {
        match self.start {
            _ if !self.may_start[usize::from(byte)] => Some(false),
            Start::WholeClass(class) => self.classes.get(class as usize)?.contains(byte).then_some(true),
            _ => None,
        }
    }

    /// The first match that starts at `from` or, unless the pattern is anchored, later.
    #[inline(always)]
    pub fn find(&self, subject: &[u8], from: usize, poll: Poll) -> Result<Option<Range<usize>>, PatternError> {
        // Lexers try many anchored patterns at each position, and most fail on the first byte.
        if !subject.get(from).map_or(from == subject.len(), |&byte| self.may_start[usize::from(byte)]) {
            return Ok(None);
        }
        match self.start {
            Start::WholeClass(class) => {
                let at = self.class(class).next_member(subject, from);
                Ok((at < subject.len()).then_some(at..at + 1))
            }
            Start::WholeNeedle(needle) => {
                let needle = self.needle(needle);
                Ok(needle.find(subject, from).map(|at| at..at + needle.len()))
            }
            _ => matcher::search(self, subject, from, poll),
        }
    }

    /// The next match for `gmatch` and `gsub`, which pass over an empty match where the one before it ended.
    #[inline(always)]
    pub fn find_next(
        &self,
        subject: &[u8],
        from: usize,
        after_match: bool,
        poll: Poll,
    ) -> Result<Option<Range<usize>>, PatternError> {
        match self.find(subject, from, poll)? {
            Some(found) if after_match && found.end == from => self.find_after_empty(subject, from, poll),
            found => Ok(found),
        }
    }

    #[inline(never)]
    fn find_after_empty(&self, subject: &[u8], from: usize, poll: Poll) -> Result<Option<Range<usize>>, PatternError> {
        self.find(subject, from + 1, poll)
    }

    /// The bytes of memory that the program holds, roughly.
    pub fn footprint(&self) -> usize {
        let text: usize = self.needles.iter().map(Needle::len).sum();
        size_of::<Self>() + size_of_val(&*self.ops) + size_of_val(&*self.classes) + size_of_val(&*self.needles) + text
    }

    #[inline]
    fn class(&self, index: u32) -> &Class {
        &self.classes[index as usize]
    }

    #[inline]
    fn needle(&self, index: u32) -> &Needle {
        &self.needles[index as usize]
    }
}

/// Whether every match of a pattern, as `find` and `match` read it, starts with text that is not in `subject`.
pub fn lacks_leading_text(source: &[u8], subject: &[u8]) -> bool {
    find_plain(subject, parse::leading_text(source)).is_none()
}

/// Whether `string.find` takes `source` for plain text. `)` and `]` alone do not make it a pattern.
pub fn is_plain(source: &[u8]) -> bool {
    count_among(source, b"^$*+?.([%-") == 0
}

/// Counts in bytes, which compiles to vector instructions: a text may be as long as memory allows.
#[inline]
fn count_among<const N: usize>(text: &[u8], wanted: &[u8; N]) -> usize {
    let is_wanted = |byte: u8| wanted.iter().fold(false, |found, &other| found | (byte == other));
    text.chunks(128).map(|block| usize::from(block.iter().map(|&byte| u8::from(is_wanted(byte))).sum::<u8>())).sum()
}
