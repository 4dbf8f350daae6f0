//! The bytes of a string under construction.

use std::cell::Cell;
use std::ops::Range;

use perilune_bytecode::number::{Number, NumberText, small_digits};
use perilune_vm::Str;

/// A growable byte buffer whose size is up to a script, so that growth may fail.
///
/// A failure is remembered instead of returned: writers stay simple, and whoever takes the bytes finds out.
pub struct Buffer {
    bytes: Vec<u8>,
    limit: usize,
    overflowed: bool,
    /// How many of the bytes a state has been told of.
    pub(crate) charged: Cell<usize>,
}

impl Default for Buffer {
    fn default() -> Self {
        Buffer::new(Vec::new(), usize::MAX)
    }
}

impl Buffer {
    /// An empty buffer that reuses `storage` and will not grow past `limit` bytes.
    #[inline]
    pub fn new(mut storage: Vec<u8>, limit: usize) -> Self {
        storage.clear();
        Buffer { bytes: storage, limit, overflowed: false, charged: Cell::new(0) }
    }

    #[inline]
    pub fn push(&mut self, byte: u8) {
        if self.reserve(1) {
            self.bytes.push(byte);
        }
    }

    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) {
        match *bytes {
            [] => {}
            [byte] => self.push(byte),
            _ if self.reserve(bytes.len()) => self.bytes.extend_from_slice(bytes),
            _ => {}
        }
    }

    #[inline(always)]
    pub fn push_string(&mut self, string: Str) {
        if string.len() + Str::COPY_SLACK > self.bytes.capacity() - self.bytes.len() {
            return self.extend_slowly(string.bytes());
        }
        // SAFETY: the room was just checked, and the new length covers only the string's bytes.
        unsafe {
            string.copy_to(self.bytes.as_mut_ptr().add(self.bytes.len()));
            self.bytes.set_len(self.bytes.len() + string.len());
        }
    }

    /// Writes the bytes in `range`. A short run is copied with those after it, which saves a branch on its length.
    #[inline(always)]
    pub fn extend_within(&mut self, source: &[u8], range: Range<usize>) {
        let length = self.bytes.len();
        match source[range.start..].first_chunk::<24>() {
            Some(chunk) if range.len() <= chunk.len() && self.bytes.capacity() - length >= chunk.len() => {
                self.bytes.extend_from_slice(chunk);
                self.bytes.truncate(length + range.len());
            }
            _ => self.extend(&source[range]),
        }
    }

    #[inline(never)]
    fn extend_slowly(&mut self, bytes: &[u8]) {
        self.extend(bytes);
    }

    #[inline]
    pub fn fill(&mut self, byte: u8, count: usize) {
        if count > 0 && self.reserve(count) {
            self.bytes.resize(self.bytes.len() + count, byte);
        }
    }

    pub fn push_integer(&mut self, value: i64) {
        match small_digits(value) {
            Some((digits, count)) if self.bytes.capacity() - self.bytes.len() >= 8 => {
                let length = self.bytes.len() + count;
                self.bytes.extend_from_slice(&digits.to_le_bytes());
                self.bytes.truncate(length);
            }
            _ => self.push_number(&NumberText::new(Number::Integer(value))),
        }
    }

    #[inline]
    pub fn push_number(&mut self, text: &NumberText) {
        self.extend_within(text.padded(), 0..text.as_bytes().len());
    }

    /// Whether a write has been lost.
    #[inline]
    pub fn overflowed(&self) -> bool {
        self.overflowed
    }

    /// All that was written, unless memory ran out.
    #[inline]
    pub fn bytes(&self) -> Option<&[u8]> {
        (!self.overflowed).then_some(&self.bytes)
    }

    #[inline]
    pub fn into_storage(self) -> Vec<u8> {
        self.bytes
    }

    #[inline]
    fn reserve(&mut self, extra: usize) -> bool {
        extra <= self.bytes.capacity() - self.bytes.len() || self.grow(extra)
    }

    #[cold]
    fn grow(&mut self, extra: usize) -> bool {
        self.overflowed = self.overflowed
            || self.bytes.len().saturating_add(extra) > self.limit
            || self.bytes.try_reserve(extra.max(256)).is_err();
        !self.overflowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_write_spoils_the_result() {
        let mut buffer = Buffer::new(Vec::new(), 1000);
        buffer.extend(b"ab");
        assert_eq!(buffer.bytes(), Some(&b"ab"[..]));
        buffer.fill(0, 999);
        buffer.push(b'c');
        assert_eq!(buffer.bytes(), None);
    }
}
