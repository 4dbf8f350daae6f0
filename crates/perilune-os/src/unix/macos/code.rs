//! Pages for machine code on macOS.
//!
//! A hardened program may run only what it has mapped with `MAP_JIT`, and Apple promises it just one such region, so
//! all states share one. On Apple's processors each thread has a switch that lets it either write or run all of that,
//! and `mprotect` is refused. On Intel's there is no switch, and pages are protected as on Linux.

use super::memory::{discard_pages, map_zeroes, protect};
use super::spaces::Spaces;
use libc::{PROT_EXEC, PROT_READ, PROT_WRITE};
use std::ffi::c_int;
use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// Only addresses, until they are used.
const REGION_SIZE: usize = 1 << 30;
const HAS_SWITCH: bool = cfg!(target_arch = "aarch64");

unsafe extern "C" {
    fn pthread_jit_write_protect_np(is_protected: c_int);
    fn sys_icache_invalidate(start: usize, size: usize);
}

/// `None` if the system refuses the region, as it does a hardened program without the entitlement `allow-jit`.
fn region() -> Option<MutexGuard<'static, Spaces>> {
    static REGION: LazyLock<Option<Mutex<Spaces>>> = LazyLock::new(|| {
        let region = map_zeroes(REGION_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, libc::MAP_JIT)?;
        // SAFETY: nothing uses it yet.
        unsafe { protect_without_switch(region.clone(), PROT_WRITE) }?;
        Some(Mutex::new(Spaces::new(region)))
    });
    Some(REGION.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
}

/// # Safety
/// As for [`protect`].
unsafe fn protect_without_switch(bytes: Range<usize>, access: c_int) -> Option<()> {
    // SAFETY: the caller's promise.
    if HAS_SWITCH { Some(()) } else { unsafe { protect(bytes, PROT_READ | access) } }
}

/// The size is that of whole pages.
pub fn map(size: usize) -> Option<Range<usize>> {
    region()?.take(size)
}

/// # Safety
/// [`map`] gave the pages, and nothing uses them again.
pub unsafe fn unmap(pages: Range<usize>) {
    // SAFETY: the caller's promise.
    let is_writable = unsafe {
        discard_pages(pages.clone());
        protect_without_switch(pages.clone(), PROT_WRITE).is_some()
    };
    if let Some(mut region) = region().filter(|_| is_writable) {
        region.give_back(pages);
    }
}

/// Runs `write`, which stores to pages for code that [`write_code`] has never touched. It must not run such code.
pub fn with_code_writable(write: impl FnOnce()) {
    // SAFETY: the switch is this thread's alone, and is back before it runs any of the region.
    let switch = |is_protected| HAS_SWITCH.then(|| unsafe { pthread_jit_write_protect_np(is_protected) });
    switch(0);
    write();
    switch(1);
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
        protect_without_switch(space.clone(), PROT_WRITE)?;
        with_code_writable(|| (address as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len()));
        protect_without_switch(space, PROT_EXEC)?;
        sys_icache_invalidate(address, code.len());
    }
    Some(())
}
