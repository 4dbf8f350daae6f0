//! Reads a pattern's text into a line of items.

use smallvec::SmallVec;
use std::ops::Range;

use super::set::ByteSet;
use super::{Caret, PatternError};

const MAX_CAPTURES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CaptureKind {
    Open,
    Closed,
    Position,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    /// `?`
    Optional,
    /// `*`
    Greedy,
    /// `+`
    AtLeastOnce,
    /// `-`
    Lazy,
}

pub enum Item {
    /// A range of [`Parsed::text`], never empty.
    Text(Range<usize>),
    One(ByteSet),
    Repeat(ByteSet, Repeat),
    /// Starts a capture, or is the whole of a position capture.
    Open(u8),
    Close(u8),
    BackReference(u8),
    Balance(u8, u8),
    Frontier(ByteSet),
    AtEnd,
}

#[derive(Default)]
pub struct Parsed {
    pub items: SmallVec<[Item; 8]>,
    pub text: SmallVec<[u8; 64]>,
    pub captures: SmallVec<[CaptureKind; 16]>,
    pub anchored: bool,
    /// What is wrong with the text that follows the last item.
    pub fault: Option<PatternError>,
}

pub fn parse(source: &[u8], caret: Caret) -> Parsed {
    let anchored = caret == Caret::Anchors && source.first() == Some(&b'^');
    let mut parsed = Parsed { anchored, ..Parsed::default() };
    let mut rest = &source[usize::from(anchored)..];
    while !rest.is_empty() {
        match parsed.read_item(rest) {
            Ok(after) => rest = after,
            Err(fault) => return Parsed { fault: Some(fault), ..parsed },
        }
    }
    parsed
}

/// The plain bytes that a pattern starts with, after any anchor, short of one that may be repeated.
pub fn leading_text(source: &[u8]) -> &[u8] {
    let source = source.strip_prefix(b"^").unwrap_or(source);
    let run = source.iter().take_while(|&&byte| !is_special(byte) && byte != 0).count();
    &source[..if matches!(source.get(run), Some(b'*' | b'?' | b'-')) { run.saturating_sub(1) } else { run }]
}

pub fn literal(text: &[u8]) -> Parsed {
    let items = (!text.is_empty()).then_some(Item::Text(0..text.len())).into_iter().collect();
    Parsed { items, text: SmallVec::from_slice(text), ..Parsed::default() }
}

impl Parsed {
    /// The deepest that Lua's matcher could recurse on this pattern.
    pub fn greatest_depth(&self) -> usize {
        1 + self.items.iter().filter(|item| matches!(item, Item::Repeat(..) | Item::Open(_) | Item::Close(_))).count()
    }

    /// Adds the item that `source` starts with, and returns what follows it.
    fn read_item<'a>(&mut self, source: &'a [u8]) -> Result<&'a [u8], PatternError> {
        let (item, rest) = match source {
            [b'(', b')', rest @ ..] => (self.open(CaptureKind::Position)?, rest),
            [b'(', rest @ ..] => (self.open(CaptureKind::Open)?, rest),
            [b')', rest @ ..] => (self.close()?, rest),
            [b'$'] => (Item::AtEnd, &[][..]),
            [b'%', b'b', open, close, rest @ ..] => (Item::Balance(*open, *close), rest),
            [b'%', b'b', ..] => return Err(PatternError::IncompleteBalance),
            [b'%', b'f', b'[', rest @ ..] => read_set(rest).map(|(set, rest)| (Item::Frontier(set), rest))?,
            [b'%', b'f', ..] => return Err(PatternError::FrontierWithoutSet),
            [b'%', digit @ b'0'..=b'9', rest @ ..] => (self.back_reference(digit - b'0')?, rest),
            _ => {
                // The last byte of a literal run is read by itself, since a repeat may follow it.
                let run = source.iter().take_while(|&&byte| !is_special(byte)).count().saturating_sub(1);
                if run > 0 {
                    self.push_text(&source[..run]);
                }
                return self.read_single(&source[run..]);
            }
        };
        self.items.push(item);
        Ok(rest)
    }

    /// Adds an item that matches one byte, with its repeat if it has one.
    fn read_single<'a>(&mut self, source: &'a [u8]) -> Result<&'a [u8], PatternError> {
        let (set, rest) = match source {
            [] | [b'%'] => return Err(PatternError::EndsWithEscape),
            [b'%', letter, rest @ ..] => (escaped(*letter), rest),
            [b'[', rest @ ..] => read_set(rest)?,
            [b'.', rest @ ..] => (ByteSet::ALL, rest),
            [byte, rest @ ..] => (ByteSet::of(*byte), rest),
        };
        let repeat = match rest.first() {
            Some(b'?') => Repeat::Optional,
            Some(b'*') => Repeat::Greedy,
            Some(b'+') => Repeat::AtLeastOnce,
            Some(b'-') => Repeat::Lazy,
            _ => {
                match set.only_member() {
                    Some(byte) => self.push_text(&[byte]),
                    None => self.items.push(Item::One(set)),
                }
                return Ok(rest);
            }
        };
        self.items.push(Item::Repeat(set, repeat));
        Ok(&rest[1..])
    }

    fn push_text(&mut self, text: &[u8]) {
        match self.items.last_mut() {
            Some(Item::Text(run)) => run.end += text.len(),
            _ => self.items.push(Item::Text(self.text.len()..self.text.len() + text.len())),
        }
        self.text.extend_from_slice(text);
    }

    fn open(&mut self, kind: CaptureKind) -> Result<Item, PatternError> {
        if self.captures.len() == MAX_CAPTURES {
            return Err(PatternError::TooManyCaptures);
        }
        self.captures.push(kind);
        Ok(Item::Open(self.captures.len() as u8 - 1))
    }

    fn close(&mut self) -> Result<Item, PatternError> {
        let innermost = self.captures.iter().rposition(|&kind| kind == CaptureKind::Open);
        let index = innermost.ok_or(PatternError::UnopenedCapture)?;
        self.captures[index] = CaptureKind::Closed;
        Ok(Item::Close(index as u8))
    }

    fn back_reference(&self, digit: u8) -> Result<Item, PatternError> {
        match self.captures.get(usize::from(digit).wrapping_sub(1)) {
            Some(CaptureKind::Closed) => Ok(Item::BackReference(digit - 1)),
            // A position has no text, and nothing equals it.
            Some(CaptureKind::Position) => Ok(Item::One(ByteSet::EMPTY)),
            Some(CaptureKind::Open) | None => Err(PatternError::InvalidCaptureIndex(digit)),
        }
    }
}

fn is_special(byte: u8) -> bool {
    matches!(byte, b'$' | b'*' | b'+' | b'?' | b'.' | b'(' | b')' | b'[' | b'%' | b'-')
}

fn escaped(letter: u8) -> ByteSet {
    ByteSet::named(letter).unwrap_or(ByteSet::of(letter))
}

/// Reads the set whose `[` comes just before `source`.
fn read_set(source: &[u8]) -> Result<(ByteSet, &[u8]), PatternError> {
    let negated = source.first() == Some(&b'^');
    let source = &source[usize::from(negated)..];
    // The end is found before ranges are read, and the first byte never ends the set.
    let mut end = 0;
    loop {
        end += if *source.get(end).ok_or(PatternError::UnclosedSet)? == b'%' { 2 } else { 1 };
        if source.get(end) == Some(&b']') {
            break;
        }
    }
    let mut set = ByteSet::EMPTY;
    let mut members = &source[..end];
    loop {
        (set, members) = match members {
            [] => return Ok((if negated { !set } else { set }, &source[end + 1..])),
            // Left over when a range ended in `%`, as in `[a-%%]`: it escapes the closing bracket.
            [b'%'] => (set.with(b']'), &[][..]),
            [b'%', letter, rest @ ..] => (set | escaped(*letter), rest),
            [first, b'-', last, rest @ ..] => (set | ByteSet::between(*first, *last), rest),
            [byte, rest @ ..] => (set | ByteSet::between(*byte, *byte), rest),
        };
    }
}
