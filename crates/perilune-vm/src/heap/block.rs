//! A block: an aligned piece of memory with cells of one size, and a mark bit for each.
//!
//! After a collection a cell is free exactly when it is unmarked, so there is no sweeping: the allocator reads runs
//! of free cells straight from the marks.

use super::size_class::CELL_SIZES;
use std::cell::Cell;
use std::ops::Range;
use std::ptr::NonNull;

pub const BLOCK_SIZE: usize = 16 * 1024;
const FIRST_CELL: usize = 128;

#[repr(C)]
struct BlockHeader {
    /// `2^32 / cell_size`, rounded up: multiplying by it divides any offset in a block exactly.
    reciprocal: u32,
    cell_size: u16,
    cell_count: u16,
    class: u8,
    marks: [Cell<u64>; 8],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Block(NonNull<BlockHeader>);

impl Block {
    /// Lays out an empty block.
    ///
    /// # Safety
    /// `address` is aligned to, and owns, [`BLOCK_SIZE`] bytes in which nothing lives.
    pub unsafe fn format(address: usize, class: usize) -> Block {
        let cell_size = CELL_SIZES[class];
        let header = BlockHeader {
            reciprocal: u32::MAX / u32::from(cell_size) + 1,
            cell_size,
            cell_count: (BLOCK_SIZE - FIRST_CELL) as u16 / cell_size,
            class: class as u8,
            marks: Default::default(),
        };
        // SAFETY: the caller's promise.
        unsafe {
            (address as *mut BlockHeader).write(header);
            Block::containing(address)
        }
    }

    /// # Safety
    /// `address` lies in a formatted block.
    #[inline]
    pub unsafe fn containing(address: usize) -> Block {
        // SAFETY: a block never lies at address zero.
        Block(unsafe { NonNull::new_unchecked((address & !(BLOCK_SIZE - 1)) as *mut BlockHeader) })
    }

    #[inline]
    fn header(&self) -> &BlockHeader {
        // SAFETY: a `Block` is only made for a formatted block.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    pub fn class(self) -> usize {
        usize::from(self.header().class)
    }

    #[inline]
    pub fn cell_size(self) -> usize {
        usize::from(self.header().cell_size)
    }

    pub fn cell_count(self) -> usize {
        usize::from(self.header().cell_count)
    }

    #[inline]
    fn mark_bit(&self, address: usize) -> (&Cell<u64>, u64) {
        let offset = (address % BLOCK_SIZE).wrapping_sub(FIRST_CELL);
        let cell = (offset as u64 * u64::from(self.header().reciprocal)) >> 32;
        (&self.header().marks[cell as usize / 64 % 8], 1 << (cell % 64))
    }

    #[inline]
    pub fn is_marked(self, address: usize) -> bool {
        let (word, bit) = self.mark_bit(address);
        word.get() & bit != 0
    }

    /// Marks the cell at `address`, and tells whether it was unmarked.
    #[inline]
    pub fn mark(self, address: usize) -> bool {
        let (word, bit) = self.mark_bit(address);
        let fresh = word.get() & bit == 0;
        if fresh {
            word.set(word.get() | bit);
        }
        fresh
    }

    pub fn clear_marks(self) {
        self.header().marks.iter().for_each(|word| word.set(0));
    }

    pub fn marked_count(self) -> usize {
        self.header().marks.iter().map(|word| word.get().count_ones() as usize).sum()
    }

    /// The first cell from `from` on whose mark equals `marked`, or the cell count.
    fn find(self, from: usize, marked: bool) -> usize {
        let mut cell = from;
        while cell < self.cell_count() {
            let word = self.header().marks[cell / 64].get();
            let candidates = (if marked { word } else { !word }) >> (cell % 64);
            if candidates != 0 {
                cell += candidates.trailing_zeros() as usize;
                break;
            }
            cell = (cell / 64 + 1) * 64;
        }
        cell.min(self.cell_count())
    }

    /// The next run of unmarked cells at or after cell `from`.
    pub fn free_run(self, from: usize) -> Option<Range<usize>> {
        let start = self.find(from, false);
        (start < self.cell_count()).then(|| start..self.find(start, true))
    }

    pub fn cell_address(self, cell: usize) -> usize {
        self.address() + FIRST_CELL + cell * self.cell_size()
    }

    /// Overwrites the free cells among the first `count`, so that a use after free shows at once.
    pub fn poison_free_cells(self, count: usize) {
        let mut from = 0;
        while let Some(run) = self.free_run(from).filter(|run| run.start < count) {
            let size = (run.end.min(count) - run.start) * self.cell_size();
            // SAFETY: the cells lie in this block, and unmarked cells hold nothing after a collection.
            unsafe { (self.cell_address(run.start) as *mut u8).write_bytes(0xDB, size) };
            from = run.end;
        }
    }
}
