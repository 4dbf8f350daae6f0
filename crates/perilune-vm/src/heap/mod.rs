//! The heap: memory in cells that never move, with a mark for each. It knows nothing of what the cells hold.
//!
//! Marks are sticky: they stay set between collections, which is what makes a cell *old*. A major collection clears
//! them all first. Until it ends the marks no longer say which cells are free, so allocation then takes only empty
//! blocks.
//!
//! Allocation never collects, so the heap sees a refusal coming. Near the limit, when mixed blocks are down to their
//! reserve, or when the ledger has used its cushion, it reports a shortage, and the next safepoint collects.

mod block;
mod cell;
mod headroom;
mod large;
mod ledger;
mod list;
mod mixed;
mod pool;
mod size_class;
mod system;

use crate::Thread;
use crate::census::AllocationObserver;
use block::{Block, MIXED};
pub(crate) use cell::HeapCell;
pub(crate) use large::Immortal;
use large::LargeCells;
pub use ledger::Charge;
pub(crate) use ledger::{Ledger, Purpose};
pub(crate) use list::List;
use mixed::{GRANULE, MixedBlocks};
use pool::BlockPool;
pub(crate) use pool::Retention;
pub use size_class::{CELL_SIZES, CLASS_COUNT, MAX_SMALL, class_of};
use std::ptr::NonNull;
use std::rc::Rc;
pub use system::{AllocateFn, Allocator};

const KIB: usize = 1024;
/// What a class allocates in mixed blocks before it gets blocks of its own.
const MIXED_QUOTA: usize = 4 * KIB;
const METERED_MIXED_QUOTA: usize = 32 * KIB;
/// The free bytes that mixed blocks keep for the way to the next safepoint.
const MIXED_RESERVE: usize = 6 * KIB;
/// A heap that meets a refusal below this size cannot afford blocks for each class.
const CRAMPED: usize = 1024 * KIB;
/// A shortage is reported this far from the limit.
const LIMIT_MARGIN: usize = 32 * KIB;
/// Resident bytes that hold nothing count toward the limit beyond this many, at half their size.
const FREE_WASTE: usize = 8 * KIB * KIB;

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
    /// What the class has allocated in mixed blocks, and whether that has earned it blocks of its own.
    mixed_bytes: usize,
    has_blocks: bool,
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
    mixed: MixedBlocks,
    /// The part of `marked_bytes` that marking did not see: what mixed cells have beyond their first granules.
    mixed_tails: usize,
    pub(crate) ledger: Rc<Ledger>,
    /// Bytes in marked cells.
    pub(crate) marked_bytes: usize,
    /// Bytes that survived the last collection.
    pub(crate) old_bytes: usize,
    /// Bytes handed out since then, counting whole runs.
    pub(crate) young_bytes: usize,
    /// Bytes in stacks.
    external_bytes: usize,
    pub(crate) limit: usize,
    /// What fragmentation takes off the limit, so that resident memory stays under twice that.
    waste_penalty: usize,
    /// Whether coming near the limit, or using up the mixed blocks' reserve, is still to be reported as a shortage.
    /// Each is reported once, and again only after a collection has made good room.
    warns_of_limit: bool,
    warns_of_reserve: bool,
    /// Set from the refusal of a chunk until the next collection.
    pool_is_dry: bool,
    /// The size that the heap had when a chunk was last refused, or else the greatest number.
    wall: usize,
    /// Until its first chunk is loaded, a state has only mixed blocks.
    pub(crate) is_new: bool,
    /// Makes every allocation take the slow path, and poisons cells as they die.
    pub(crate) stress: bool,
    /// Fails the allocation that finds this at zero, for tests of out-of-memory paths.
    pub(crate) failure_countdown: Option<u64>,
    /// Makes every allocation take the slow path, which tells it.
    pub(crate) observer: Option<AllocationObserver>,
    marked_cells: u64,
    /// Whole runs count as allocated here.
    counts: HeapCounts,
}

impl Heap {
    pub(crate) fn new(allocator: Allocator) -> Heap {
        let ledger = Rc::<Ledger>::default();
        ledger.set_allocator(allocator);
        Heap {
            runs: [Run::default(); CLASS_COUNT],
            supplies: std::array::from_fn(|_| Supply::default()),
            young_blocks: Vec::new(),
            pool: BlockPool::default(),
            large: LargeCells::default(),
            mixed: MixedBlocks::default(),
            mixed_tails: 0,
            ledger,
            marked_bytes: 0,
            old_bytes: 0,
            young_bytes: 0,
            external_bytes: 0,
            limit: usize::MAX,
            waste_penalty: 0,
            warns_of_limit: true,
            warns_of_reserve: true,
            pool_is_dry: false,
            wall: usize::MAX,
            is_new: true,
            stress: false,
            failure_countdown: None,
            observer: None,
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
            let cell = self.large.allocate(&self.ledger, size)?;
            self.young_bytes += size;
            self.counts.cells_allocated += 1;
            return Some(cell);
        }
        if let Some(cell) = self.allocate_from_run(size) {
            return Some(cell);
        }
        let class = class_of(size);
        if self.supplies[class].has_blocks && self.next_run(class).is_some() {
            return self.allocate_from_run(size);
        }
        self.allocate_mixed(class)
    }

    #[inline(never)]
    fn allocate_mixed(&mut self, class: usize) -> Option<usize> {
        let size = usize::from(CELL_SIZES[class]).next_multiple_of(GRANULE);
        let cell = self.mixed.allocate(size).or_else(|| {
            // The host may have made room since it refused a chunk, so the last resort always asks.
            self.pool_is_dry = false;
            self.add_mixed_block().and_then(|()| self.mixed.allocate(size))
        });
        if (cell.is_none() || self.mixed.free_bytes() < MIXED_RESERVE)
            && self.add_mixed_block().is_none()
            && std::mem::take(&mut self.warns_of_reserve)
        {
            self.ledger.report_shortage();
        }
        cell.inspect(|_| {
            let quota = if self.is_metered() { METERED_MIXED_QUOTA } else { MIXED_QUOTA };
            let supply = &mut self.supplies[class];
            supply.mixed_bytes += size;
            supply.has_blocks = supply.mixed_bytes >= quota && !self.is_new;
            self.young_bytes += size;
            self.counts.cells_allocated += 1;
        })
    }

    fn add_mixed_block(&mut self) -> Option<()> {
        let block = self.take_block(MIXED)?;
        self.mixed.add(block);
        self.warns_of_reserve = true;
        Some(())
    }

    #[inline]
    fn take_block(&mut self, class: usize) -> Option<Block> {
        let block = self.pool.take(&self.ledger, class, !self.pool_is_dry);
        if block.is_none() {
            (self.pool_is_dry, self.wall) = (true, self.reserved_bytes());
        }
        block
    }

    #[inline]
    fn admits(&mut self, size: usize) -> bool {
        if let Some(countdown) = self.failure_countdown {
            self.failure_countdown = countdown.checked_sub(1);
            return countdown > 0;
        }
        if self.limit == usize::MAX {
            return size <= isize::MAX as usize / 2;
        }
        let Some(left) = self.room().checked_sub(size) else { return false };
        if left < LIMIT_MARGIN && std::mem::take(&mut self.warns_of_limit) {
            self.ledger.report_shortage();
        }
        true
    }

    /// Sets a charge for memory that is about to be taken, if the limit, the allocator and the system allow it.
    pub(crate) fn try_charge(&mut self, charge: &Charge, bytes: usize) -> bool {
        (bytes <= charge.bytes() || self.admits(bytes - charge.bytes())) && charge.try_set(bytes)
    }

    /// The bytes that the limit still allows.
    #[inline]
    pub(crate) fn room(&self) -> usize {
        let counted = self.reserved_bytes() + self.ledger.charged(Purpose::Work) + self.waste_penalty;
        self.limit.min(isize::MAX as usize / 2).saturating_sub(counted)
    }

    /// About how much can be allocated before the limit or the allocator refuses.
    pub(crate) fn room_before_refusal(&self) -> usize {
        self.room().min(self.wall.saturating_sub(self.reserved_bytes()))
    }

    /// After a collection. A host's cap may change, so the last refusal is forgotten when the heap has outgrown it,
    /// and now and then anyway. A cramped heap would lose its blocks to the classes by that.
    pub(crate) fn review_wall(&mut self, may_forget: bool) {
        if may_forget && self.wall >= CRAMPED {
            self.wall = usize::MAX;
        } else if self.reserved_bytes() + LIMIT_MARGIN / 4 > self.wall {
            self.wall = self.reserved_bytes() * 2;
        }
    }

    pub(crate) fn set_limit(&mut self, limit: usize) {
        (self.limit, self.warns_of_limit) = (limit, true);
    }

    /// Whether memory can be spent on what only makes the program faster.
    pub(crate) fn is_comfortable(&self) -> bool {
        self.wall >= CRAMPED && self.room() > self.limit.min(isize::MAX as usize / 2) / 16
    }

    /// Whether a shortage will be reported while small requests can still be served.
    pub(crate) fn has_reserves(&self) -> bool {
        self.warns_of_limit && self.warns_of_reserve && self.room() >= LIMIT_MARGIN
    }

    /// Whether the host bounds the state's memory, or at least counts it.
    fn is_metered(&self) -> bool {
        self.limit != usize::MAX || !self.ledger.allocator().is_default()
    }

    fn next_run(&mut self, class: usize) -> Option<()> {
        // A run counts as used from the start, so near a bound the runs are short.
        let most_bytes = if self.stress || self.failure_countdown.is_some() || self.observer.is_some() {
            0
        } else if self.limit & self.wall == usize::MAX {
            usize::MAX
        } else {
            self.room_before_refusal() / 32
        };
        loop {
            let supply = &mut self.supplies[class];
            if let Some((block, from)) = supply.cursor
                && let Some(mut cells) = block.free_run(from)
            {
                if most_bytes < block::BLOCK_SIZE {
                    cells.end = cells.end.min(cells.start + 1 + most_bytes / block.cell_size());
                }
                supply.cursor = Some((block, cells.end));
                self.runs[class] = Run { next: block.cell_address(cells.start), end: block.cell_address(cells.end) };
                self.young_bytes += cells.len() * block.cell_size();
                self.counts.cells_allocated += cells.len() as u64;
                return Some(());
            }
            let block =
                supply.partly_free.pop().or_else(|| (self.wall >= CRAMPED).then(|| self.take_block(class))?)?;
            self.young_blocks.push(block);
            self.supplies[class].cursor = Some((block, 0));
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
        // SAFETY: the caller's promise.
        if unsafe { large::is_marked(cell) } {
            self.marked_bytes -= size;
            self.marked_cells -= 1;
        }
        let from_young = size.min(self.young_bytes.saturating_sub(self.unused_run_bytes()));
        self.young_bytes -= from_young;
        self.old_bytes = self.old_bytes.saturating_sub(size - from_young);
        // SAFETY: the caller's promise.
        unsafe { self.large.free(&self.ledger, cell) };
    }

    /// Memory that an object owns and frees itself.
    pub(crate) fn allocate_external(&mut self, size: usize) -> Option<NonNull<u8>> {
        let memory = self.admits(size).then(|| self.ledger.allocate(size))??;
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
        unsafe { self.ledger.free(memory, size) };
    }

    pub(crate) fn cell_size(&self, HeapCell { address, is_large }: HeapCell) -> usize {
        if is_large {
            // SAFETY: the handle says that the cell is live and large.
            return unsafe { large::size(address) };
        }
        // SAFETY: a live small cell lies in a block.
        let block = unsafe { Block::containing(address) };
        let mixed = (block.class() == MIXED).then(|| self.mixed.cell_size(block, address));
        mixed.flatten().unwrap_or(block.cell_size())
    }

    #[cold]
    pub(crate) fn tell_observer(&mut self, thread: Thread, cell: HeapCell) {
        let size = self.cell_size(cell);
        self.observer.iter_mut().for_each(|observer| observer(thread, cell.address, size));
    }

    /// Marks a live cell, and tells whether it was unmarked.
    #[inline(always)]
    pub(crate) fn mark(&mut self, HeapCell { address: cell, is_large }: HeapCell) -> bool {
        if is_large {
            // SAFETY: the handle says that the cell is live and large.
            return unsafe { large::mark(cell) }.inspect(|&size| self.note_marked(size)).is_some();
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
    #[allow(unused, reason = "some processors have no such hint")]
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

    fn unused_run_bytes(&self) -> usize {
        self.runs.iter().map(|run| run.end - run.next).sum()
    }

    /// Bytes in use, counting the unused parts of runs.
    #[inline]
    pub(crate) fn reserved_bytes(&self) -> usize {
        self.old_bytes + self.young_bytes + self.external_bytes + self.ledger.charged(Purpose::Object)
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
        (self.marked_bytes, self.marked_cells, self.mixed_tails) = (0, 0, 0);
    }

    /// Frees every unmarked cell, and gives back the empty blocks that are not to be retained.
    pub(crate) fn end_major(&mut self, retention: Retention) {
        self.forget_supplies();
        self.sweep_mixed(true);
        self.pool.release(&self.ledger, retention);
        self.young_blocks = self.pool.all_blocks().filter(|block| block.class() != MIXED).collect();
        self.free_unmarked();
        let needed = self.pool.resident_bytes() / block::BLOCK_SIZE;
        self.supplies.iter_mut().for_each(|supply| supply.partly_free.shrink_to(needed));
        self.large.cells.trim(KIB);
    }

    /// Renews the reserves after a major collection, once all that is charged has been measured.
    pub(crate) fn recover(&mut self) {
        self.ledger.recover();
        self.warns_of_limit = self.room() >= 2 * LIMIT_MARGIN;
        self.warns_of_reserve = self.mixed.free_bytes() >= MIXED_RESERVE * 3 / 2 || self.add_mixed_block().is_some();
    }

    /// Frees the unmarked cells among those allocated since the last collection.
    pub(crate) fn end_minor(&mut self) {
        self.sweep_mixed(false);
        self.free_unmarked();
    }

    fn sweep_mixed(&mut self, major: bool) {
        let tails = self.mixed.sweep(major, self.stress);
        self.marked_bytes += tails - std::mem::replace(&mut self.mixed_tails, tails);
    }

    /// The bytes of the heap's own lists.
    pub(crate) fn list_bytes(&self) -> usize {
        self.large.cells.bytes()
    }

    fn free_unmarked(&mut self) {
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
            match block.marks().count() {
                0 => self.pool.give_back(block),
                // The last few free cells of a block cost more to find than they save.
                marked if (block.cell_count() - marked) * 8 > block.cell_count() => supply.partly_free.push(block),
                _ => {}
            }
        }
        self.young_blocks = blocks;
        self.runs = [Run::default(); CLASS_COUNT];
        self.supplies.iter_mut().for_each(|supply| supply.cursor = None);
        self.large.sweep(&self.ledger);
        self.old_bytes = self.marked_bytes;
        self.young_bytes = 0;
        self.pool_is_dry = false;
        let waste = (self.pool.resident_bytes() + self.large.bytes).saturating_sub(self.marked_bytes);
        self.waste_penalty = waste.saturating_sub(FREE_WASTE) / 2;
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.stress = false;
        self.begin_major();
        self.end_major(Retention::default());
    }
}
