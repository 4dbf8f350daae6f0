//! Blocks with cells of any small size, each a whole number of granules.
//!
//! A block for every class would make a small state many times the size of its objects. So a class starts out here,
//! and comes back when no block can be had. Some room is always kept free, as the reserve that takes the program to
//! its next safepoint once memory has been refused. Every allocation here takes the slow path.

use super::block::{Block, Marks};
use std::ops::Range;

pub const GRANULE: usize = 32;

struct MixedBlock {
    /// To the marker it is a block of single granules, so only the first of a cell's gets a mark.
    block: Block,
    used: Marks,
    starts: Marks,
    /// The free granules that are being handed out.
    gap: Range<usize>,
    /// No run of free granules is longer than this.
    longest_gap: usize,
    has_young: bool,
}

impl MixedBlock {
    fn find_gap(&self, mut from: usize, granules: usize) -> Option<Range<usize>> {
        loop {
            let gap = self.used.clear_run(from, self.block.cell_count())?;
            if gap.len() >= granules {
                return Some(gap);
            }
            from = gap.end;
        }
    }

    fn allocate(&mut self, granules: usize) -> Option<usize> {
        if granules > self.longest_gap {
            return None;
        }
        if self.gap.len() < granules {
            let Some(gap) = self.find_gap(self.gap.end, granules).or_else(|| self.find_gap(0, granules)) else {
                self.longest_gap = granules - 1;
                return None;
            };
            (self.gap, self.has_young) = (gap, true);
        }
        let start = self.gap.start;
        self.gap.start += granules;
        self.starts.flip(start..start + 1);
        self.used.flip(start..start + granules);
        Some(self.block.cell_address(start))
    }

    /// The granule after the cell that begins at `start`.
    fn end_of(&self, start: usize) -> usize {
        let count = self.block.cell_count();
        self.starts.find(start + 1, true, count).min(self.used.find(start, false, count))
    }

    fn sweep(&mut self, poison: bool) {
        let count = self.block.cell_count();
        for start in self.starts.without(self.block.marks()) {
            let end = self.end_of(start);
            self.starts.flip(start..start + 1);
            self.used.flip(start..end);
            if poison {
                self.block.poison(start..end);
            }
        }
        (self.gap, self.longest_gap, self.has_young) = (0..0, count, false);
    }
}

#[derive(Default)]
pub struct MixedBlocks {
    blocks: Vec<MixedBlock>,
    free_bytes: usize,
}

impl MixedBlocks {
    pub fn free_bytes(&self) -> usize {
        self.free_bytes
    }

    pub fn add(&mut self, block: Block) {
        let (used, starts, longest_gap) = (Marks::default(), Marks::default(), block.cell_count());
        self.free_bytes += block.cell_count() * GRANULE;
        self.blocks.push(MixedBlock { block, used, starts, gap: 0..0, longest_gap, has_young: false });
    }

    /// `size` is a whole number of granules.
    pub fn allocate(&mut self, size: usize) -> Option<usize> {
        let cell = self.blocks.iter_mut().find_map(|block| block.allocate(size / GRANULE))?;
        self.free_bytes -= size;
        Some(cell)
    }

    /// The size of a cell that lies in `block`, if that is one of these.
    pub fn cell_size(&self, block: Block, cell: usize) -> Option<usize> {
        let mixed = self.blocks.iter().find(|mixed| mixed.block == block)?;
        let start = (cell - block.cell_address(0)) / GRANULE;
        Some((mixed.end_of(start) - start) * GRANULE)
    }

    /// Frees the unmarked cells. Returns the bytes that the others have beyond their first granules.
    pub fn sweep(&mut self, major: bool, poison: bool) -> usize {
        self.blocks.iter_mut().filter(|block| major || block.has_young).for_each(|block| block.sweep(poison));
        if major {
            self.blocks.extract_if(.., |mixed| mixed.block.is_empty()).for_each(|mixed| mixed.block.unmix());
        }
        let total = |granules: fn(&MixedBlock) -> usize| self.blocks.iter().map(granules).sum::<usize>() * GRANULE;
        self.free_bytes = total(|mixed| mixed.block.cell_count() - mixed.used.count());
        total(|mixed| mixed.used.count() - mixed.starts.count())
    }
}
