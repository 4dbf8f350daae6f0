//! The collector's lists. They grow where no failure can be reported, within the heap's headroom.

use std::ops::{Deref, DerefMut};

const SMALL_STEP: usize = 4096;

/// A vector that asks for little more than it needs when the system is short of memory.
pub(crate) struct List<T>(Vec<T>);

impl<T> Default for List<T> {
    fn default() -> List<T> {
        List(Vec::new())
    }
}

impl<T> List<T> {
    #[inline(always)]
    pub fn push(&mut self, entry: T) {
        let length = self.0.len();
        if length == self.0.capacity() {
            self.grow();
        }
        // SAFETY: there is room for the entry, and growing has left the length alone.
        unsafe {
            self.0.as_mut_ptr().add(length).write(entry);
            self.0.set_len(length + 1);
        }
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self) {
        let more = if self.0.len() < 16 * SMALL_STEP { self.0.len().max(16) } else { self.0.len() / 4 };
        if self.0.try_reserve_exact(more).is_err() {
            self.0.reserve_exact(SMALL_STEP);
        }
    }

    pub fn bytes(&self) -> usize {
        self.0.capacity() * size_of::<T>()
    }

    /// Gives back the room that a peak left, but for `slack` bytes.
    pub fn trim(&mut self, slack: usize) {
        let wanted = self.0.len() + self.0.len() / 4 + slack / size_of::<T>();
        if self.0.capacity() > wanted * 2 {
            self.0.shrink_to(wanted);
        }
    }
}

impl<T> Deref for List<T> {
    type Target = Vec<T>;

    #[inline(always)]
    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for List<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}
