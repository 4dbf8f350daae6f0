//! Empty blocks, cut from chunks of the allocator's memory.

use super::block::{BLOCK_SIZE, Block};
use super::ledger::Ledger;
use std::ptr::NonNull;

/// Chunks grow with the heap, so a small state stays small and a large one makes few requests.
const FIRST_CHUNK_BLOCKS: usize = 4;
const MAX_CHUNK_BLOCKS: usize = u128::BITS as usize;
/// A huge page is cleared whole, which repays only a heap that has outgrown this many blocks.
const ORDINARY_BLOCKS: usize = 2200;

struct Chunk {
    start: NonNull<u8>,
    blocks: usize,
    /// A bit for each block that is formatted. The others are untouched, or the system has their pages back.
    resident: u128,
    is_huge: bool,
}

fn bits(mut set: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

impl Chunk {
    /// One block more than it holds, since the allocator does not align. At least a word is left after the last block.
    fn size(blocks: usize) -> usize {
        (blocks + 1) * BLOCK_SIZE
    }

    fn block_address(&self, index: usize) -> usize {
        (self.start.as_ptr() as usize).next_multiple_of(BLOCK_SIZE) + index * BLOCK_SIZE
    }

    fn block(&self, index: usize) -> Block {
        debug_assert!(self.resident >> index & 1 == 1);
        // SAFETY: a resident block is formatted.
        unsafe { Block::containing(self.block_address(index)) }
    }

    fn empty_blocks(&self) -> u128 {
        bits(self.resident).filter(|&index| self.block(index).is_empty()).fold(0, |set, index| set | 1 << index)
    }

    /// Gives the pages of some empty blocks back to the system.
    fn evict(&mut self, mut blocks: u128) {
        self.resident &= !blocks;
        if std::mem::take(&mut self.is_huge) {
            perilune_os::memory::forgo_huge_pages(self.block_address(0)..self.block_address(self.blocks));
        }
        while let Some(first) = bits(blocks).next() {
            let end = first + (blocks >> first).trailing_ones() as usize;
            // SAFETY: the blocks are empty, and are formatted anew before their next use.
            unsafe { perilune_os::memory::discard_pages(self.block_address(first)..self.block_address(end)) };
            blocks &= u128::MAX.checked_shl(end as u32).unwrap_or(0);
        }
    }
}

/// How much empty memory a major collection leaves in the pool, in bytes.
#[derive(Clone, Copy, Default)]
pub struct Retention {
    /// In chunks that are wholly empty.
    pub chunks: usize,
    /// In all.
    pub blocks: usize,
    /// The most to take out of chunks that are in use, since that takes time.
    pub most_evicted: usize,
}

#[derive(Default)]
pub struct BlockPool {
    chunks: Vec<Chunk>,
    /// All the blocks of the chunks before this one are resident.
    first_open: usize,
    /// Reused last in, first out, while they are still in the cache.
    empty: Vec<Block>,
    block_count: usize,
    resident_count: usize,
}

impl BlockPool {
    pub fn resident_bytes(&self) -> usize {
        self.resident_count * BLOCK_SIZE
    }

    /// An empty block. With `may_grow`, the allocator is asked for a chunk if need be.
    pub fn take(&mut self, ledger: &Ledger, class: usize, may_grow: bool) -> Option<Block> {
        let address = match self.empty.pop() {
            Some(block) => block.address(),
            None => self.cut().or_else(|| may_grow.then(|| self.grow(ledger))?.and_then(|()| self.cut()))?,
        };
        // SAFETY: the block is empty or new, and belongs to one of the chunks.
        Some(unsafe { Block::format(address, class) })
    }

    fn cut(&mut self) -> Option<usize> {
        loop {
            let chunk = self.chunks.get_mut(self.first_open)?;
            let index = chunk.resident.trailing_ones() as usize;
            if index < chunk.blocks {
                chunk.resident |= 1 << index;
                self.resident_count += 1;
                return Some(chunk.block_address(index));
            }
            self.first_open += 1;
        }
    }

    fn grow(&mut self, ledger: &Ledger) -> Option<()> {
        // One survivor keeps a whole chunk from a host that counts its bytes, so there they grow more slowly.
        let wanted = match self.block_count {
            0 => FIRST_CHUNK_BLOCKS,
            count if ledger.allocator().is_default() => (count * 3).min(MAX_CHUNK_BLOCKS),
            count => count.div_ceil(2).min(MAX_CHUNK_BLOCKS),
        };
        let is_huge = self.block_count >= ORDINARY_BLOCKS;
        let try_size = |blocks| {
            Some(Chunk { start: ledger.allocate_chunk(Chunk::size(blocks), is_huge)?, blocks, resident: 0, is_huge })
        };
        // A host that caps its memory may still grant less.
        let mut sizes = std::iter::successors(Some(wanted), |&blocks| (blocks > 1).then(|| blocks.div_ceil(2)));
        let chunk = sizes.find_map(try_size)?;
        self.block_count += chunk.blocks;
        self.chunks.push(chunk);
        Some(())
    }

    pub fn give_back(&mut self, block: Block) {
        self.empty.push(block);
    }

    pub fn all_blocks(&self) -> impl Iterator<Item = Block> {
        self.chunks.iter().flat_map(|chunk| bits(chunk.resident).map(|index| chunk.block(index)))
    }

    /// Forgets which blocks are empty, and gives back those that are not to be retained.
    pub fn release(&mut self, ledger: &Ledger, retention: Retention) {
        self.empty.clear();
        let (mut kept, mut kept_in_empty_chunks, mut evicted) = (0, 0, 0);
        self.chunks.retain_mut(|chunk| {
            let empty = chunk.empty_blocks();
            let bytes = empty.count_ones() as usize * BLOCK_SIZE;
            if empty == chunk.resident {
                if kept_in_empty_chunks >= retention.chunks || kept >= retention.blocks {
                    // SAFETY: nothing lives in the chunk, and `grow` allocated it with this size.
                    unsafe { ledger.free_chunk(chunk.start, Chunk::size(chunk.blocks)) };
                    return false;
                }
                kept_in_empty_chunks += chunk.blocks * BLOCK_SIZE;
            } else if empty != 0 && kept + bytes > retention.blocks && evicted < retention.most_evicted {
                chunk.evict(empty);
                evicted += bytes;
                return true;
            }
            kept += bytes;
            true
        });
        self.first_open = 0;
        self.block_count = self.chunks.iter().map(|chunk| chunk.blocks).sum();
        self.resident_count = self.chunks.iter().map(|chunk| chunk.resident.count_ones() as usize).sum();
        self.empty.shrink_to(self.block_count * 2);
    }
}
