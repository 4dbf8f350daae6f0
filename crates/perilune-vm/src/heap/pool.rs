//! Empty blocks, cut from chunks of the allocator's memory.

use super::block::{BLOCK_SIZE, Block};
use super::system::Allocator;
use std::ptr::NonNull;

/// Chunks grow with the heap, so a small state stays small and a large one makes few requests.
const MIN_CHUNK_BLOCKS: usize = 12;
const MAX_CHUNK_BLOCKS: usize = 128;
/// A huge page is cleared whole, which repays only a heap that has outgrown this many chunks.
const ORDINARY_CHUNKS: usize = 20;

struct Chunk {
    start: NonNull<u8>,
    blocks: usize,
    /// How many of the blocks have been handed out; the rest are untouched memory.
    used: usize,
}

impl Chunk {
    /// One block more than it holds, since the allocator does not align. At least a word is left after the last block.
    fn size(blocks: usize) -> usize {
        (blocks + 1) * BLOCK_SIZE
    }

    fn block_address(&self, index: usize) -> usize {
        (self.start.as_ptr() as usize).next_multiple_of(BLOCK_SIZE) + index * BLOCK_SIZE
    }

    fn used_blocks(&self) -> impl DoubleEndedIterator<Item = Block> {
        // SAFETY: a block is formatted when it is handed out.
        (0..self.used).map(|index| unsafe { Block::containing(self.block_address(index)) })
    }
}

#[derive(Default)]
pub struct BlockPool {
    chunks: Vec<Chunk>,
    /// Reused last in, first out, while they are still in the cache.
    empty: Vec<Block>,
}

impl BlockPool {
    pub fn take(&mut self, allocator: Allocator, class: usize) -> Option<Block> {
        let address = match self.empty.pop() {
            Some(block) => block.address(),
            None => self.cut(allocator)?,
        };
        // SAFETY: the block is empty or new, and belongs to one of the chunks.
        Some(unsafe { Block::format(address, class) })
    }

    fn cut(&mut self, allocator: Allocator) -> Option<usize> {
        if self.chunks.last().is_none_or(|chunk| chunk.used == chunk.blocks) {
            let wanted = (MIN_CHUNK_BLOCKS << self.chunks.len().min(8)).min(MAX_CHUNK_BLOCKS);
            let allocate =
                if self.chunks.len() < ORDINARY_CHUNKS { Allocator::allocate } else { Allocator::allocate_huge };
            let try_size = |blocks| Some(Chunk { start: allocate(allocator, Chunk::size(blocks))?, blocks, used: 0 });
            // A host that caps its memory may still grant less.
            self.chunks.push([wanted, wanted / 4, 1].into_iter().find_map(try_size)?);
        }
        let chunk = self.chunks.last_mut()?;
        chunk.used += 1;
        Some(chunk.block_address(chunk.used - 1))
    }

    pub fn give_back(&mut self, block: Block) {
        self.empty.push(block);
    }

    pub fn all_blocks(&self) -> impl DoubleEndedIterator<Item = Block> {
        self.chunks.iter().flat_map(Chunk::used_blocks)
    }

    /// Forgets which blocks are empty, and frees the chunks with no marked cell, beyond `spare` bytes of them.
    pub fn release(&mut self, allocator: Allocator, mut spare: usize) {
        self.empty.clear();
        self.chunks.retain(|chunk| {
            if chunk.used_blocks().any(|block| block.marked_count() > 0) {
                return true;
            }
            if spare > 0 {
                spare = spare.saturating_sub(chunk.blocks * BLOCK_SIZE);
                return true;
            }
            // SAFETY: nothing lives in the chunk, and `cut` allocated it with this size.
            unsafe { allocator.free(chunk.start, Chunk::size(chunk.blocks)) };
            false
        });
    }
}
