//! The heap: memory in cells that never move, with a mark for each. It knows nothing of what the cells hold.
//!
//! Marks are sticky: they stay set between collections, which is what makes a cell *old*. A major collection clears
//! them all first. Until it ends the marks no longer say which cells are free, so allocation then takes only empty
//! blocks.

mod block;
mod large;
mod pool;
mod size_class;
mod system;

use block::Block;
pub(crate) use large::Immortal;
use large::LargeCells;
use pool::BlockPool;
pub use size_class::{CELL_SIZES, CLASS_COUNT, MAX_SMALL, class_of};
use std::ptr::NonNull;
pub use system::{AllocateFn, Allocator};

/// Free cells of one class that lie side by side. Compiled code allocates from it too.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Run {
    pub next: usize,
    pub end: usize,
}

/// Where one class looks for its next run.
#[derive(Default)]
struct Supply {
    /// The block in use, and the first of its cells that has not been looked at.
    cursor: Option<(Block, usize)>,
    partly_free: Vec<Block>,
}

/// Counts of cells. They are kept a run or a collection at a time, so allocation pays nothing for them.
#[derive(Clone, Copy, Debug, Default)]
pub struct HeapCounts {
    pub cells_allocated: u64,
    pub cells_freed: u64,
    /// Blocks outside the heap, for stacks.
    pub externals_allocated: u64,
    pub externals_freed: u64,
    /// Parts of tables that were replaced by others, and their bytes.
    pub parts_replaced: u64,
    pub part_bytes_replaced: u64,
    pub blocks_swept: u64,
}

pub struct Heap {
    pub(crate) runs: [Run; CLASS_COUNT],
    supplies: [Supply; CLASS_COUNT],
    /// Blocks allocated from since the last collection: the only ones that a minor collection can change.
    young_blocks: Vec<Block>,
    pool: BlockPool,
    large: LargeCells,
    pub(crate) allocator: Allocator,
    /// Bytes in marked cells.
    pub(crate) marked_bytes: usize,
    /// Bytes that survived the last collection.
    pub(crate) old_bytes: usize,
    /// Bytes handed out since then, counting whole runs.
    pub(crate) young_bytes: usize,
    /// Bytes that objects own outside the heap: stacks and bytecode.
    pub(crate) external_bytes: usize,
    /// Bytes that running natives hold outside the heap. Only the limit counts them.
    pub(crate) scratch_bytes: usize,
    pub(crate) limit: usize,
    /// Until its first chunk is loaded, a state makes a few mid-sized objects, nearly each of another class. They
    /// share three classes, so that all fits in the first chunk of blocks.
    pub(crate) is_new: bool,
    /// Makes every allocation take the slow path, and poisons cells as they die.
    pub(crate) stress: bool,
    /// Fails the allocation that finds this at zero, for tests of out-of-memory paths.
    pub(crate) failure_countdown: Option<u64>,
    marked_cells: u64,
    /// Whole runs count as allocated here.
    counts: HeapCounts,
}

impl Heap {
    pub(crate) fn new(allocator: Allocator) -> Heap {
        Heap {
            runs: [Run::default(); CLASS_COUNT],
            supplies: std::array::from_fn(|_| Supply::default()),
            young_blocks: Vec::new(),
            pool: BlockPool::default(),
            large: LargeCells::default(),
            allocator,
            marked_bytes: 0,
            old_bytes: 0,
            young_bytes: 0,
            external_bytes: 0,
            scratch_bytes: 0,
            limit: usize::MAX,
            is_new: true,
            stress: false,
            failure_countdown: None,
            marked_cells: 0,
            counts: HeapCounts::default(),
        }
    }

    /// An uninitialized cell from the current run of its class, if there is one.
    #[inline]
    pub(crate) fn allocate_from_run(&mut self, size: usize) -> Option<usize> {
        if size > MAX_SMALL {
            return None;
        }
        let class = class_of(size);
        let run = &mut self.runs[class];
        let cell = run.next;
        (cell < run.end).then(|| {
            run.next += usize::from(CELL_SIZES[class]);
            cell
        })
    }

    /// An uninitialized cell, when the current run cannot serve.
    pub(crate) fn allocate_slowly(&mut self, size: usize) -> Option<usize> {
        if !self.admits(size) {
            return None;
        }
        if size > MAX_SMALL {
            let cell = self.large.allocate(self.allocator, size)?;
            self.young_bytes += size;
            self.counts.cells_allocated += 1;
            return Some(cell);
        }
        let size = match size {
            129..=256 if self.is_new => 256,
            257.. if self.is_new => size.next_multiple_of(MAX_SMALL / 2),
            _ => size,
        };
        if let Some(cell) = self.allocate_from_run(size) {
            return Some(cell);
        }
        self.next_run(class_of(size))?;
        self.allocate_from_run(size)
    }

    fn admits(&mut self, size: usize) -> bool {
        if let Some(countdown) = self.failure_countdown {
            self.failure_countdown = countdown.checked_sub(1);
            return countdown > 0;
        }
        self.has_room_for(size)
    }

    pub(crate) fn has_room_for(&self, size: usize) -> bool {
        size <= self.room()
    }

    #[inline]
    pub(crate) fn room(&self) -> usize {
        self.limit.min(isize::MAX as usize / 2).saturating_sub(self.reserved_bytes() + self.scratch_bytes)
    }

    fn next_run(&mut self, class: usize) -> Option<()> {
        let one_cell = self.stress || self.failure_countdown.is_some();
        let supply = &mut self.supplies[class];
        loop {
            if let Some((block, from)) = supply.cursor
                && let Some(mut cells) = block.free_run(from)
            {
                if one_cell {
                    cells.end = cells.start + 1;
                }
                supply.cursor = Some((block, cells.end));
                self.runs[class] = Run { next: block.cell_address(cells.start), end: block.cell_address(cells.end) };
                self.young_bytes += cells.len() * block.cell_size();
                self.counts.cells_allocated += cells.len() as u64;
                return Some(());
            }
            let block = supply.partly_free.pop().or_else(|| self.pool.take(self.allocator, class))?;
            self.young_blocks.push(block);
            supply.cursor = Some((block, 0));
        }
    }

    /// Frees a cell that its one owner has replaced. Small cells are left to the next collection.
    ///
    /// # Safety
    /// `cell` was allocated with `size`, and is not used again.
    #[inline]
    pub(crate) unsafe fn discard(&mut self, cell: usize, size: usize) {
        self.counts.parts_replaced += 1;
        self.counts.part_bytes_replaced += size as u64;
        if size > MAX_SMALL {
            // SAFETY: the caller's promise.
            unsafe { self.discard_large(cell, size) };
        }
    }

    /// # Safety
    /// As for [`Heap::discard`].
    unsafe fn discard_large(&mut self, cell: usize, size: usize) {
        if large::is_marked(cell) {
            self.marked_bytes -= size;
            self.marked_cells -= 1;
        }
        let from_young = size.min(self.young_bytes.saturating_sub(self.unused_run_bytes()));
        self.young_bytes -= from_young;
        self.old_bytes = self.old_bytes.saturating_sub(size - from_young);
        // SAFETY: the caller's promise.
        unsafe { self.large.free(self.allocator, cell) };
    }

    /// Memory that an object owns and frees itself.
    pub(crate) fn allocate_external(&mut self, size: usize) -> Option<NonNull<u8>> {
        let memory = self.admits(size).then(|| self.allocator.allocate(size))??;
        self.external_bytes += size;
        self.counts.externals_allocated += 1;
        Some(memory)
    }

    /// # Safety
    /// `memory` came from [`Heap::allocate_external`] with `size`, and is not used again.
    pub(crate) unsafe fn free_external(&mut self, memory: NonNull<u8>, size: usize) {
        self.external_bytes -= size;
        self.counts.externals_freed += 1;
        // SAFETY: the caller's promise.
        unsafe { self.allocator.free(memory, size) };
    }

    /// Marks a live cell, and tells whether it was unmarked. `large` says which kind of cell it is.
    #[inline(always)]
    pub(crate) fn mark(&mut self, cell: usize, large: bool) -> bool {
        if large {
            return large::mark(cell).inspect(|&size| self.note_marked(size)).is_some();
        }
        // SAFETY: a live small cell lies in a block.
        let block = unsafe { Block::containing(cell) };
        let fresh = block.mark(cell);
        if fresh {
            self.note_marked(block.cell_size());
        }
        fresh
    }

    #[inline]
    fn note_marked(&mut self, size: usize) {
        self.marked_bytes += size;
        self.marked_cells += 1;
    }

    pub(crate) fn counts(&self) -> HeapCounts {
        let unused = self.runs.iter().zip(CELL_SIZES).map(|(run, size)| (run.end - run.next) / usize::from(size));
        HeapCounts { cells_allocated: self.counts.cells_allocated - unused.sum::<usize>() as u64, ..self.counts }
    }

    /// Starts to fetch what marking a cell, and then scanning it, will read.
    #[inline(always)]
    pub(crate) fn prefetch(cell: usize) {
        for address in [cell, cell + 64, cell & !(block::BLOCK_SIZE - 1)] {
            // SAFETY: a prefetch is only a hint, and may name any address.
            unsafe {
                #[cfg(target_arch = "x86_64")]
                std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address as *const i8);
                #[cfg(target_arch = "aarch64")]
                std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nomem, nostack, preserves_flags));
            }
        }
    }

    #[inline]
    pub(crate) fn is_marked(cell: usize, large: bool) -> bool {
        // SAFETY: a small cell lies in a block until the end of the collection that finds it dead.
        if large { large::is_marked(cell) } else { unsafe { Block::containing(cell) }.is_marked(cell) }
    }

    fn unused_run_bytes(&self) -> usize {
        self.runs.iter().map(|run| run.end - run.next).sum()
    }

    /// Bytes in use, counting the unused parts of runs.
    #[inline]
    pub(crate) fn reserved_bytes(&self) -> usize {
        self.old_bytes + self.young_bytes + self.external_bytes
    }

    /// Bytes in use, exact to the cell.
    pub(crate) fn used_bytes(&self) -> usize {
        self.reserved_bytes() - self.unused_run_bytes()
    }

    pub(crate) fn abandon_runs(&mut self) {
        self.young_bytes -= self.unused_run_bytes();
        self.counts = self.counts();
        self.runs = [Run::default(); CLASS_COUNT];
    }

    fn forget_supplies(&mut self) {
        self.abandon_runs();
        for supply in &mut self.supplies {
            supply.cursor = None;
            supply.partly_free.clear();
        }
    }

    pub(crate) fn begin_major(&mut self) {
        self.forget_supplies();
        self.pool.all_blocks().for_each(Block::clear_marks);
        self.large.clear_marks();
        (self.marked_bytes, self.marked_cells) = (0, 0);
    }

    /// Frees every unmarked cell, keeping about `spare` bytes of empty chunks for reuse.
    pub(crate) fn end_major(&mut self, spare: usize) {
        self.forget_supplies();
        self.pool.release(self.allocator, spare);
        self.young_blocks = self.pool.all_blocks().collect();
        self.end_minor();
    }

    /// Frees the unmarked cells among those allocated since the last collection.
    pub(crate) fn end_minor(&mut self) {
        let mut blocks = std::mem::take(&mut self.young_blocks);
        self.counts = self.counts();
        self.counts.cells_freed = self.counts.cells_allocated - self.marked_cells;
        self.counts.blocks_swept += blocks.len() as u64;
        // In reverse, so that they are taken again in the order of their last use.
        for block in blocks.drain(..).rev() {
            let supply = &mut self.supplies[block.class()];
            if self.stress {
                let cursor = supply.cursor.filter(|(current, _)| *current == block);
                block.poison_free_cells(cursor.map_or(block.cell_count(), |(_, next)| next));
            }
            match block.marked_count() {
                0 => self.pool.give_back(block),
                // The last few free cells of a block cost more to find than they save.
                marked if (block.cell_count() - marked) * 8 > block.cell_count() => supply.partly_free.push(block),
                _ => {}
            }
        }
        self.young_blocks = blocks;
        self.runs = [Run::default(); CLASS_COUNT];
        self.supplies.iter_mut().for_each(|supply| supply.cursor = None);
        self.large.sweep(self.allocator);
        self.old_bytes = self.marked_bytes;
        self.young_bytes = 0;
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.stress = false;
        self.begin_major();
        self.end_major(0);
    }
}
