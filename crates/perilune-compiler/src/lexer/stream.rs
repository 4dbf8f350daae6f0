//! Source that arrives in pieces. A script can see how many are asked for, so they are read only as tokens need them.

use std::mem;

use perilune_bytecode::number::is_space;

use super::{IS_WORD_BYTE, Lexer};
use crate::error::Result;

/// Appends the next piece of source, or tells that there is none.
pub type Reader<'reader> = &'reader mut dyn FnMut(&mut Vec<u8>) -> bool;

/// An unfinished token is scanned again after each piece up to this length. Beyond it that would take quadratic time,
/// so its end is looked for first. Only a numeral or an escape that long waits until it has doubled.
const SHORT_ITEM: usize = 256;

pub struct Stream<'reader> {
    text: Vec<u8>,
    reader: Option<Reader<'reader>>,
}

impl<'reader> Stream<'reader> {
    pub fn new(reader: Reader<'reader>) -> Self {
        Self { text: Vec::new(), reader: Some(reader) }
    }

    /// The same stream, borrowed for less long.
    pub(crate) fn shortened<'brief>(self) -> Stream<'brief>
    where
        'reader: 'brief,
    {
        Stream { text: self.text, reader: self.reader.map(|reader| reader as Reader) }
    }

    /// All that has been read.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// Reads more of an item that starts at `start` and runs to the end of the text. Tells whether there was more.
    fn extend(&mut self, start: usize) -> bool {
        let before = self.text.len();
        let wanted = before + if before - start < SHORT_ITEM { 1 } else { before - start };
        while let Some(reader) = self.reader.as_mut().filter(|_| self.text.len() < wanted) {
            if !reader(&mut self.text) {
                self.reader = None;
            }
        }
        self.text.len() > before
    }

    /// Reads up to `at` if it must.
    fn byte(&mut self, at: usize) -> Option<u8> {
        while at >= self.text.len() && self.extend(self.text.len()) {}
        self.text.get(at).copied()
    }

    fn find(&mut self, from: usize, is_wanted: impl Fn(u8) -> bool) -> Option<usize> {
        (from..).map_while(|at| Some((at, self.byte(at)?))).find(|&(_, byte)| is_wanted(byte)).map(|(at, _)| at)
    }

    /// The end of the long string that starts at `start`, or `start` if none does.
    fn skip_long_bracket(&mut self, start: usize) -> Option<usize> {
        if self.byte(start)? != b'[' {
            return Some(start);
        }
        let mut at = self.find(start + 1, |byte| byte != b'=')?;
        let width = at - start;
        if self.byte(at)? != b'[' {
            return Some(start);
        }
        loop {
            let first = self.find(at, |byte| byte == b']')?;
            at = self.find(first + 1, |byte| byte != b'=')?;
            if at - first == width && self.byte(at)? == b']' {
                return Some(at + 1);
            }
        }
    }

    fn skip_spaces_and_comments(&mut self, mut at: usize) -> Option<usize> {
        loop {
            at = self.find(at, |byte| !is_space(byte))?;
            if self.byte(at)? != b'-' || self.byte(at + 1)? != b'-' {
                return Some(at);
            }
            at = match self.skip_long_bracket(at + 2)? {
                end if end > at + 2 => end,
                text => self.find(text, |byte| matches!(byte, b'\n' | b'\r'))?,
            };
        }
    }
}

impl Lexer<'_> {
    /// A token or an error is final only if the byte after it was there to be seen.
    #[cold]
    pub(super) fn advance_in(&mut self, stream: &mut Stream) -> Result {
        loop {
            let (outcome, position, line, token, token_start) =
                self.attempt(stream, |it| (it.scan(), it.position, it.line, it.token, it.token_start));
            if position < stream.text.len() || !self.read_more(stream) {
                (self.position, self.line, self.token, self.token_start) = (position, line, token, token_start);
                return outcome;
            }
        }
    }

    /// Lets `work` scan what has been read, with a copy of this lexer.
    fn attempt<T>(&mut self, stream: &Stream, work: impl FnOnce(&mut Lexer) -> T) -> T {
        let (symbols, decoded) = (mem::take(&mut self.symbols), mem::take(&mut self.decoded));
        let mut copy = Lexer { source: stream.text(), stream: None, symbols, decoded, ..*self };
        let outcome = work(&mut copy);
        (self.symbols, self.decoded) = (copy.symbols, copy.decoded);
        outcome
    }

    /// Tells whether there was more of the unfinished token.
    fn read_more(&mut self, stream: &mut Stream) -> bool {
        let before = stream.text.len();
        let start = (before - self.position >= SHORT_ITEM).then(|| self.read_to_end_of_token(stream)).flatten();
        stream.text.len() > before || stream.extend(start.unwrap_or(before))
    }

    /// Reads no further than scanning the next token would. Gives that token's start if it has not looked for its end.
    fn read_to_end_of_token(&mut self, stream: &mut Stream) -> Option<usize> {
        let start = stream.skip_spaces_and_comments(self.position)?;
        match stream.byte(start)? {
            b'[' => stream.skip_long_bracket(start),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => stream.find(start, |byte| !IS_WORD_BYTE[usize::from(byte)]),
            delimiter @ (b'"' | b'\'') => self.skip_quoted(stream, start + 1, delimiter),
            _ => return Some(start),
        };
        None
    }

    /// Stops at the string's end, or at its first fault.
    fn skip_quoted(&mut self, stream: &mut Stream, mut at: usize, delimiter: u8) -> Option<usize> {
        loop {
            at = stream.find(at, |byte| byte == delimiter || matches!(byte, b'\\' | b'\n' | b'\r'))?;
            if stream.byte(at)? != b'\\' {
                return Some(at);
            }
            let (outcome, end) = self.attempt(stream, |it| {
                (it.position, it.token_start) = (at + 1, at);
                it.decoded.clear();
                (it.escape(at), it.position)
            });
            if end < stream.text.len() || !stream.extend(at) {
                at = outcome.is_ok().then_some(end)?;
            }
        }
    }
}
