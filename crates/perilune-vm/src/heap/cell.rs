//! A handle to a cell of either kind, so that only making one is `unsafe`.

use super::block::Block;
use super::{MAX_SMALL, large};

/// A cell of the heap. It is valid until the end of the collection that finds it dead.
#[derive(Clone, Copy)]
pub(crate) struct HeapCell {
    pub(super) address: usize,
    pub(super) is_large: bool,
}

impl HeapCell {
    /// # Safety
    /// The heap gave `address`, for a large cell exactly if `is_large`, and has not freed it.
    #[inline(always)]
    pub unsafe fn new(address: usize, is_large: bool) -> HeapCell {
        HeapCell { address, is_large }
    }

    /// # Safety
    /// The heap gave `address` for `size` bytes, and has not freed it.
    #[inline(always)]
    pub unsafe fn of_size(address: usize, size: usize) -> HeapCell {
        HeapCell { address, is_large: size > MAX_SMALL }
    }

    pub fn address(self) -> usize {
        self.address
    }

    #[inline]
    pub fn is_large(self) -> bool {
        self.is_large
    }

    #[inline]
    pub fn is_marked(self) -> bool {
        let address = self.address;
        // SAFETY: the promise with which the handle was made. A small cell lies in a block.
        unsafe { if self.is_large { large::is_marked(address) } else { Block::containing(address).is_marked(address) } }
    }
}
