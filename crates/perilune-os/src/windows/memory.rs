//! Pages, and the machine's stack.

use crate::stack::Segment;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{self, NonNull};
use windows_sys::Win32::System::Diagnostics::Debug::FlushInstructionCache;
use windows_sys::Win32::System::Memory::{
    GetProcessHeap, HeapCompact, MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, MEM_RESET, PAGE_EXECUTE_READ, PAGE_GUARD,
    PAGE_READWRITE, VirtualAlloc, VirtualFree, VirtualProtect, VirtualUnlock,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetCurrentThreadStackLimits, IsThreadAFiber};

const PAGE: usize = 4096;
/// How much of a new stack is committed. The system commits more as the guard beneath that is touched.
pub(crate) const FIRST_STACK_BYTES: usize = 8 * PAGE;
const GUARD_BYTES: usize = 3 * PAGE;
/// The end of a thread's stack, where a touch is an overflow: the guard, and what `std` keeps for reporting one.
const UNUSABLE_STACK_BYTES: usize = 12 * PAGE;

pub fn page_size() -> usize {
    PAGE
}

/// Whole pages of zeroes that hold code or data. None is ever writable and executable at once.
pub struct Pages(Range<usize>);

impl Pages {
    /// The pages start out writable.
    pub fn for_code(size: usize) -> Option<Pages> {
        // SAFETY: a new allocation touches nothing else.
        let start = unsafe { VirtualAlloc(ptr::null(), size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) } as usize;
        (start != 0).then(|| Pages(start..start + size))
    }

    pub fn addresses(&self) -> Range<usize> {
        self.0.clone()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: they are this value's. Whoever uses their addresses promises not to outlast them.
        unsafe { VirtualFree(self.0.start as *mut _, 0, MEM_RELEASE) };
    }
}

/// Copies code to `address`, and leaves the pages that it touches executable. Fails if the system refuses.
///
/// # Safety
/// The space lies in [`Pages`] and is unused, and no other thread is running code in the pages that it touches.
#[must_use]
pub unsafe fn write_code(address: usize, code: &[u8]) -> Option<()> {
    // One call cannot span two allocations, and free space may.
    let pages = (address / PAGE * PAGE..address + code.len()).step_by(PAGE);
    // SAFETY: the caller's promise.
    let protect = |start: usize, size, access| unsafe { VirtualProtect(start as *const _, size, access, &mut 0) != 0 };
    let protect = |access| {
        (protect(address, code.len(), access) || pages.clone().all(|page| protect(page, PAGE, access))).then_some(())
    };
    protect(PAGE_READWRITE)?;
    // SAFETY: the space is unused, and writable now.
    unsafe { (address as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len()) };
    protect(PAGE_EXECUTE_READ)?;
    // SAFETY: the range is mapped. This matters where x86-64 is emulated.
    unsafe { FlushInstructionCache(GetCurrentProcess(), address as *const _, code.len()) };
    Some(())
}

/// Runs `write`, which changes data in [`Pages`] that hold no code.
pub fn with_code_writable(write: impl FnOnce()) {
    write();
}

/// Large pages need a privilege that programs seldom have.
pub fn allocate_huge(_: usize) -> Option<NonNull<u8>> {
    None
}

#[inline]
pub fn prefer_huge_pages(_: Range<usize>) {}

pub fn forgo_huge_pages(_: Range<usize>) {}

/// Gives the whole pages among these bytes back to the system. They stay usable, with any contents.
///
/// # Safety
/// The caller owns the bytes, and does not need their contents.
pub unsafe fn discard_pages(bytes: Range<usize>) {
    let pages = bytes.start.next_multiple_of(PAGE)..bytes.end / PAGE * PAGE;
    if !pages.is_empty() {
        // SAFETY: the caller's promise. Unlocking pages that are not locked takes them out of the working set.
        unsafe {
            VirtualAlloc(pages.start as *const _, pages.len(), MEM_RESET, PAGE_READWRITE);
            VirtualUnlock(pages.start as *const _, pages.len());
        }
    }
}

/// Has the heap give its free pages back to the system.
pub fn trim_heap() {
    // SAFETY: the call touches only free memory.
    unsafe { HeapCompact(GetProcessHeap(), 0) };
}

/// Whether the process could take `size` more bytes now. Windows grants no more than it can back.
pub fn is_available(size: usize) -> bool {
    size == 0 || Pages::for_code(size).is_some()
}

/// Reserves a stack that grows as a thread's does, while the thread's limits name it.
pub(crate) fn map_stack(size: usize) -> Option<*mut c_void> {
    // SAFETY: a new reservation touches nothing else, and both parts lie in it.
    unsafe {
        let start = NonNull::new(VirtualAlloc(ptr::null(), size, MEM_RESERVE, PAGE_READWRITE))?.as_ptr();
        let limit = start.byte_add(size - FIRST_STACK_BYTES);
        let commit = |start, size, access| !VirtualAlloc(start, size, MEM_COMMIT, access).is_null();
        if commit(limit, FIRST_STACK_BYTES, PAGE_READWRITE)
            && commit(limit.byte_sub(GUARD_BYTES), GUARD_BYTES, PAGE_READWRITE | PAGE_GUARD)
        {
            return Some(start);
        }
        unmap_stack(start, size);
        None
    }
}

/// # Safety
/// [`map_stack`] gave it, and nothing uses it again.
pub(crate) unsafe fn unmap_stack(start: *mut c_void, _: usize) {
    // SAFETY: the caller's promise.
    unsafe { VirtualFree(start, 0, MEM_RELEASE) };
}

/// The calling thread's stack, or an empty range for a fiber, whose stack may go before its thread does.
pub fn stack_bounds() -> Range<usize> {
    let (mut start, mut end) = (0, 0);
    // SAFETY: the calls write only to the two locals.
    unsafe {
        if IsThreadAFiber() != 0 {
            return 0..0;
        }
        GetCurrentThreadStackLimits(&mut start, &mut end);
    }
    if let Some(segment) = Segment::current() {
        [end, _, start] = segment.other_limits.get();
    }
    (start + UNUSABLE_STACK_BYTES).min(end)..end
}
