//! Writing a new string's bytes in place, with no way to read one that has not been written.

use std::mem::MaybeUninit;

/// Writes a space from its start to its end.
pub struct Filler<'a> {
    space: &'a mut [MaybeUninit<u8>],
    /// This many bytes are initialized.
    written: usize,
}

impl Filler<'_> {
    /// Has `fill` write the whole space.
    #[inline(always)]
    pub(super) fn fill(space: &mut [MaybeUninit<u8>], fill: impl FnOnce(&mut Filler)) -> &[u8] {
        let mut filler = Filler { space, written: 0 };
        fill(&mut filler);
        assert!(filler.written == filler.space.len(), "a string is written to its end");
        // SAFETY: all has been written.
        unsafe { filler.space.assume_init_ref() }
    }

    /// Appends the bytes, and gives their copy.
    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8]) -> &mut [u8] {
        // SAFETY: `written` is never more than the length.
        let rest = unsafe { self.space.get_unchecked_mut(self.written..) };
        let copy = rest[..bytes.len()].write_copy_of_slice(bytes);
        self.written += bytes.len();
        copy
    }

    /// Repeats what has been written, up to the end. It doubles, so the time follows the length and not the count.
    #[inline]
    pub fn repeat_to_end(&mut self) {
        while (1..self.space.len()).contains(&self.written) {
            let size = self.written.min(self.space.len() - self.written);
            self.space.copy_within(..size, self.written);
            self.written += size;
        }
    }
}
