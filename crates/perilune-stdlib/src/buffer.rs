//! The bytes of a string under construction.

use std::ops::Range;

use perilune_bytecode::number::{Number, NumberText, small_digits};
use perilune_vm::Str;
use perilune_vm::heap::Charge;

/// A growable byte buffer whose size is up to a script, so that growth may fail.
///
/// A failure is remembered instead of returned: writers stay simple, and whoever takes the bytes finds out.
pub struct Buffer {
    bytes: Vec<u8>,
    /// How much the capacity may still grow.
    room: usize,
    overflowed: bool,
    /// For the capacity, if a state pays for it.
    charge: Option<Charge>,
}

impl Default for Buffer {
    fn default() -> Self {
        Buffer { bytes: Vec::new(), room: usize::MAX, overflowed: false, charge: None }
    }
}

impl Buffer {
    pub fn charged(charge: Charge) -> Self {
        Buffer { charge: Some(charge), ..Buffer::default() }
    }

    /// Lets the buffer take `room` more bytes than it has.
    #[inline]
    pub fn allow(&mut self, room: usize) {
        self.room = room;
    }

    pub(crate) fn waive_charge(&self) {
        self.charge.iter().for_each(|charge| charge.set(0));
    }

    /// Goes back to an earlier length, at which nothing had been lost.
    #[inline]
    pub fn rewind(&mut self, length: usize) {
        self.bytes.truncate(length);
        self.overflowed = false;
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.bytes.capacity()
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
    fn reserve(&mut self, extra: usize) -> bool {
        extra <= self.bytes.capacity() - self.bytes.len() || self.grow(extra)
    }

    #[cold]
    fn grow(&mut self, extra: usize) -> bool {
        let (capacity, needed) = (self.capacity(), self.len().saturating_add(extra).max(256));
        // Where doubling is refused, the text itself may still fit.
        let sizes = [capacity * 2, capacity + capacity / 4, capacity + capacity / 32];
        self.overflowed = self.overflowed || !sizes.into_iter().any(|size| self.grow_to(size.max(needed)));
        !self.overflowed
    }

    fn grow_to(&mut self, capacity: usize) -> bool {
        let Some(room) = self.room.checked_sub(capacity - self.capacity()) else { return false };
        let is_grown = self.charge.as_ref().is_none_or(|charge| charge.try_set(capacity))
            && self.bytes.try_reserve_exact(capacity - self.len()).is_ok();
        self.charge.iter().for_each(|charge| charge.set(self.capacity()));
        if is_grown {
            self.room = room;
        }
        is_grown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_write_spoils_the_result() {
        let mut buffer = Buffer::default();
        buffer.allow(1000);
        buffer.extend(b"ab");
        assert_eq!(buffer.bytes(), Some(&b"ab"[..]));
        buffer.fill(0, 999);
        buffer.push(b'c');
        assert_eq!(buffer.bytes(), None);
    }
}
