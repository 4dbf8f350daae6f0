//! Source that arrives in pieces. A script can see how many are asked for, so they are read only as tokens need them.

use std::mem;

use super::Lexer;
use crate::error::Result;

/// Appends the next piece of source, or tells that there is none.
pub type Reader<'reader> = &'reader mut dyn FnMut(&mut Vec<u8>) -> bool;

/// An unfinished item is read again after each piece up to this length, and then only when it has doubled.
const SHORT_ITEM: usize = 256;

pub struct Stream<'reader> {
    text: Vec<u8>,
    reader: Option<Reader<'reader>>,
}

impl<'reader> Stream<'reader> {
    pub fn new(reader: Reader<'reader>) -> Self {
        Self { text: Vec::new(), reader: Some(reader) }
    }

    /// All that has been read.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// Reads more of an item that starts at `start` and runs to the end of the text. Tells whether there was more.
    pub fn extend(&mut self, start: usize) -> bool {
        let before = self.text.len();
        let wanted = before + if before - start < SHORT_ITEM { 1 } else { before - start };
        while let Some(reader) = self.reader.as_mut().filter(|_| self.text.len() < wanted) {
            if !reader(&mut self.text) {
                self.reader = None;
            }
        }
        self.text.len() > before
    }
}

impl Lexer<'_> {
    /// A token or an error is final only if the byte after it was there to be seen.
    #[cold]
    pub(super) fn advance_in(&mut self, stream: &mut Stream) -> Result {
        loop {
            let (symbols, decoded) = (mem::take(&mut self.symbols), mem::take(&mut self.decoded));
            let mut attempt = Lexer { source: stream.text(), stream: None, symbols, decoded, ..*self };
            let outcome = attempt.scan();
            let Lexer { position, line, token, token_start, .. } = attempt;
            (self.symbols, self.decoded) = (attempt.symbols, attempt.decoded);
            if position < stream.text.len() || !stream.extend(self.position) {
                (self.position, self.line, self.token, self.token_start) = (position, line, token, token_start);
                return outcome;
            }
        }
    }
}
