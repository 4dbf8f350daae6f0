//! A block: an aligned piece of memory with cells of one size, and a mark bit for each.
//!
//! After a collection a cell is free exactly when it is unmarked, so there is no sweeping: the allocator reads runs
//! of free cells straight from the marks.

use super::size_class::{CELL_SIZES, CLASS_COUNT};
use std::cell::Cell;
use std::ops::Range;
use std::ptr::NonNull;

pub const BLOCK_SIZE: usize = 16 * 1024;
const FIRST_CELL: usize = 128;
/// Stands for the class of a block whose cells have several sizes. It is laid out for the smallest.
pub const MIXED: usize = CLASS_COUNT;

/// A bit for each cell of a block.
#[derive(Default)]
#[repr(transparent)]
pub struct Marks([Cell<u64>; 8]);

impl Marks {
    /// Inverts the bits of some cells.
    #[inline]
    pub fn flip(&self, mut cells: Range<usize>) {
        while !cells.is_empty() {
            let count = cells.len().min(64 - cells.start % 64);
            self.0[cells.start / 64].update(|word| word ^ (u64::MAX >> (64 - count)) << (cells.start % 64));
            cells.start += count;
        }
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.get().count_ones() as usize).sum()
    }

    /// The first cell from `from` on whose bit equals `set`, or else `end`.
    #[inline]
    pub fn find(&self, from: usize, set: bool, end: usize) -> usize {
        let mut cell = from;
        while cell < end {
            let word = self.0[cell / 64].get();
            let candidates = (if set { word } else { !word }) >> (cell % 64);
            if candidates != 0 {
                cell += candidates.trailing_zeros() as usize;
                break;
            }
            cell = (cell / 64 + 1) * 64;
        }
        cell.min(end)
    }

    /// The next run of clear bits in `from..end`.
    #[inline]
    pub fn clear_run(&self, from: usize, end: usize) -> Option<Range<usize>> {
        let start = self.find(from, false, end);
        (start < end).then(|| start..self.find(start, true, end))
    }

    /// The cells that have a bit here and none in `other`.
    pub fn without(&self, other: &Marks) -> impl Iterator<Item = usize> + use<> {
        let rest = Marks(std::array::from_fn(|word| Cell::new(self.0[word].get() & !other.0[word].get())));
        let (mut from, end) = (0, 64 * rest.0.len());
        std::iter::from_fn(move || {
            Some(rest.find(from, true, end)).filter(|&cell| cell < end).inspect(|cell| from = cell + 1)
        })
    }
}

#[repr(C)]
struct BlockHeader {
    /// `2^32 / cell_size`, rounded up: multiplying by it divides any offset in a block exactly.
    reciprocal: u32,
    cell_size: u16,
    cell_count: u16,
    class: Cell<u8>,
    marks: Marks,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Block(NonNull<BlockHeader>);

impl Block {
    /// Lays out an empty block.
    ///
    /// # Safety
    /// `address` is aligned to, and owns, [`BLOCK_SIZE`] bytes in which nothing lives.
    pub unsafe fn format(address: usize, class: usize) -> Block {
        let cell_size = CELL_SIZES[if class == MIXED { 0 } else { class }];
        let header = BlockHeader {
            reciprocal: u32::MAX / u32::from(cell_size) + 1,
            cell_size,
            cell_count: (BLOCK_SIZE - FIRST_CELL) as u16 / cell_size,
            class: Cell::new(class as u8),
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
        usize::from(self.header().class.get())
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
        (&self.header().marks.0[cell as usize / 64 % 8], 1 << (cell % 64))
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

    pub fn marks(&self) -> &Marks {
        &self.header().marks
    }

    pub fn clear_marks(self) {
        self.marks().0.iter().for_each(|word| word.set(0));
    }

    pub fn is_empty(self) -> bool {
        self.marks().0.iter().all(|word| word.get() == 0)
    }

    /// Makes an empty mixed block an ordinary one, for the pool to find.
    pub fn unmix(self) {
        self.header().class.set(0);
    }

    /// The next run of unmarked cells at or after cell `from`.
    pub fn free_run(self, from: usize) -> Option<Range<usize>> {
        self.marks().clear_run(from, self.cell_count())
    }

    pub fn cell_address(self, cell: usize) -> usize {
        self.address() + FIRST_CELL + cell * self.cell_size()
    }

    /// Overwrites the free cells among the first `count`, so that a use after free shows at once.
    pub fn poison_free_cells(self, count: usize) {
        let mut from = 0;
        while let Some(run) = self.free_run(from).filter(|run| run.start < count) {
            self.poison(run.start..run.end.min(count));
            from = run.end;
        }
    }

    /// Overwrites cells that the last collection has found free.
    pub fn poison(self, cells: Range<usize>) {
        // SAFETY: the cells lie in this block, and hold nothing.
        unsafe { (self.cell_address(cells.start) as *mut u8).write_bytes(0xDB, cells.len() * self.cell_size()) };
    }
}
