//! Positions in strings.

use crate::{Result, Str, Vm};
use std::ops::Range;

/// The offset of the byte at `position`, counted from 1 or back from the end. It may lie beyond the end.
#[inline]
pub fn start_offset(position: i64, length: usize) -> usize {
    if position < 0 {
        length.saturating_sub(position.unsigned_abs() as usize)
    } else {
        (position as usize).saturating_sub(1)
    }
}

/// The offsets of the bytes from `first` to `last`, cut to fit the string.
#[inline]
pub fn span(first: i64, last: i64, length: usize) -> Range<usize> {
    let end = if last < 0 { (length + 1).saturating_sub(last.unsigned_abs() as usize) } else { last as usize };
    let end = end.min(length);
    start_offset(first, length).min(end)..end
}

impl Vm {
    /// The bytes of `string` in `range`. All of them are the string itself, which saves a copy.
    #[inline(always)]
    pub fn substring(&mut self, string: Str, range: Range<usize>) -> Result<Str> {
        if range.len() == string.len() { Ok(string) } else { self.new_string_within(string.bytes(), range) }
    }
}
