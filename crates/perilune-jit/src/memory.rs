//! Memory for machine code. A page is never writable and executable at once.

use std::collections::BTreeMap;
use std::ops::Range;

const CHUNK_SIZE: usize = 256 * 1024;
const ALIGNMENT: usize = 32;

#[derive(Default)]
pub struct CodeMemory {
    chunks: Vec<Range<usize>>,
    /// The ends of the free stretches, by their starts.
    free: BTreeMap<usize, usize>,
    used: usize,
}

fn page_size() -> usize {
    // SAFETY: the call only asks.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Makes the processor fetch what has just been written there. x86-64 sees to that itself.
fn flush_instruction_cache(#[allow(unused_variables)] code: Range<usize>) {
    #[cfg(target_arch = "aarch64")]
    {
        unsafe extern "C" {
            fn __clear_cache(start: usize, end: usize);
        }
        // SAFETY: the C compiler's runtime has this function, and the range is mapped and readable.
        unsafe { __clear_cache(code.start, code.end) };
    }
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
        let first_page = space.start / page_size() * page_size();
        let protect = |protection| {
            // SAFETY: the pages are this state's, and only its thread, which is here, runs the code in them.
            unsafe { libc::mprotect(first_page as *mut _, space.start + size - first_page, protection) == 0 }
        };
        if !protect(libc::PROT_READ | libc::PROT_WRITE) {
            return None;
        }
        // SAFETY: the space is free, writable, and large enough.
        unsafe { (space.start as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        if !protect(libc::PROT_READ | libc::PROT_EXEC) {
            return None;
        }
        flush_instruction_cache(space.start..space.start + size);
        self.free.remove(&space.start);
        if space.len() > size {
            self.free.insert(space.start + size, space.end);
        }
        self.used += size;
        Some(space.start..space.start + size)
    }

    fn map_chunk(&mut self, size: usize) -> Option<Range<usize>> {
        let (size, flags) = (size.next_multiple_of(CHUNK_SIZE), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping touches nothing else.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), size, libc::PROT_NONE, flags, -1, 0) };
        let chunk = (start != libc::MAP_FAILED).then(|| start as usize..start as usize + size)?;
        self.chunks.push(chunk.clone());
        self.free.insert(chunk.start, chunk.end);
        Some(chunk)
    }

    /// Like [`CodeMemory::release`], but the space is never given out again.
    pub fn retire(&mut self, space: Range<usize>) {
        self.used -= space.len();
    }

    /// Takes back what [`CodeMemory::install`] gave.
    pub fn release(&mut self, mut space: Range<usize>) {
        self.used -= space.len();
        space.end = self.free.remove(&space.end).unwrap_or(space.end);
        if let Some((&start, _)) = self.free.range(..space.start).next_back().filter(|&(_, &end)| end == space.start) {
            space.start = start;
        }
        self.free.insert(space.start, space.end);
    }
}

impl Drop for CodeMemory {
    fn drop(&mut self) {
        for chunk in &self.chunks {
            // SAFETY: `map_chunk` mapped it, and the state that ran its code is going.
            unsafe { libc::munmap(chunk.start as *mut _, chunk.len()) };
        }
    }
}
