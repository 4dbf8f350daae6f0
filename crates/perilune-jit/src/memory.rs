//! Memory for machine code. A page is never writable and executable at once.

use perilune_os::memory::{Pages, write_code};
use perilune_os::unwinding::Tables;
use std::collections::BTreeMap;
use std::ops::Range;

const CHUNK_SIZE: usize = 256 * 1024;
/// No less than that of a loop within the code.
const ALIGNMENT: usize = 64;

#[derive(Default)]
pub struct CodeMemory {
    /// Dropped before the pages in which they lie.
    tables: Tables,
    chunks: Vec<Pages>,
    /// The ends of the free stretches, by their starts.
    free: BTreeMap<usize, usize>,
    used: usize,
}

impl CodeMemory {
    pub fn used(&self) -> usize {
        self.used
    }

    /// Copies code to where it can run. Fails if the system refuses.
    pub fn install(&mut self, code: &[u8]) -> Option<Range<usize>> {
        let size = code.len().next_multiple_of(ALIGNMENT);
        let fitting = self.free.iter().find(|&(start, end)| end - start >= size).map(|(&start, &end)| start..end);
        let space = fitting.or_else(|| self.map_chunk(size))?;
        // SAFETY: the space is free, and only this state's thread, which is here, runs the code in its pages.
        unsafe { write_code(space.start, code) }?;
        // SAFETY: where the system takes a table, the back end ends the code with one. It goes when the space does.
        unsafe { self.tables.add(space.start, code.len()) }?;
        self.free.remove(&space.start);
        if space.len() > size {
            self.free.insert(space.start + size, space.end);
        }
        self.used += size;
        Some(space.start..space.start + size)
    }

    fn map_chunk(&mut self, size: usize) -> Option<Range<usize>> {
        let pages = Pages::for_code(size.next_multiple_of(CHUNK_SIZE))?;
        let chunk = pages.addresses();
        self.chunks.push(pages);
        self.free.insert(chunk.start, chunk.end);
        Some(chunk)
    }

    /// Like [`CodeMemory::release`], but the space is never given out again.
    pub fn retire(&mut self, space: Range<usize>) {
        self.used -= space.len();
        self.tables.remove(space.start);
    }

    /// Takes back what [`CodeMemory::install`] gave.
    pub fn release(&mut self, mut space: Range<usize>) {
        self.used -= space.len();
        self.tables.remove(space.start);
        space.end = self.free.remove(&space.end).unwrap_or(space.end);
        if let Some((&start, _)) = self.free.range(..space.start).next_back().filter(|&(_, &end)| end == space.start) {
            space.start = start;
        }
        self.free.insert(space.start, space.end);
    }
}
