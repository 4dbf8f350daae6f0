//! Pages for machine code on Linux.

use super::memory::{map_zeroes, protect};
use std::ops::Range;

pub fn map(size: usize) -> Option<Range<usize>> {
    map_zeroes(size, libc::PROT_READ | libc::PROT_WRITE, 0)
}

/// # Safety
/// [`map`] gave the pages, and nothing uses them again.
pub unsafe fn unmap(pages: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { libc::munmap(pages.start as *mut _, pages.len()) };
}

/// Runs `write`, which stores to pages for code that [`write_code`] has never touched.
#[inline]
pub fn with_code_writable(write: impl FnOnce()) {
    write();
}

/// Copies code to `address`, and leaves the pages that it touches executable. Fails if the system refuses.
///
/// # Safety
/// The space lies in pages for code and is unused, and no other thread is running code in the pages that it touches.
#[must_use]
pub unsafe fn write_code(address: usize, code: &[u8]) -> Option<()> {
    let space = address..address + code.len();
    // SAFETY: the caller's promise, and the space is writable while it is written.
    unsafe {
        protect(space.clone(), libc::PROT_READ | libc::PROT_WRITE)?;
        (address as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len());
        protect(space.clone(), libc::PROT_READ | libc::PROT_EXEC)?;
    }
    // x86-64 keeps its instruction cache up to date by itself.
    #[cfg(target_arch = "aarch64")]
    {
        unsafe extern "C" {
            fn __clear_cache(start: usize, end: usize);
        }
        // SAFETY: the C compiler's runtime has this function, and the range is mapped and readable.
        unsafe { __clear_cache(space.start, space.end) };
    }
    // There that function does nothing, since only the system can reach the other cores.
    #[cfg(target_arch = "riscv64")]
    {
        const FLUSH_INSTRUCTION_CACHE: libc::c_long = 259;
        // SAFETY: the call changes no memory.
        unsafe { libc::syscall(FLUSH_INSTRUCTION_CACHE, space.start, space.end, 0usize) };
    }
    Some(())
}
