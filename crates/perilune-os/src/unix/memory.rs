//! Pages, and the machine's stack.

use std::ops::Range;
use std::ptr::{self, NonNull};

const HUGE_PAGE: usize = 2 << 20;

pub fn page_size() -> usize {
    // SAFETY: the call only asks.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Whole pages of zeroes that hold code or data. None is ever writable and executable at once.
pub struct Pages(Range<usize>);

impl Pages {
    /// The pages start out writable.
    pub fn new(size: usize) -> Option<Pages> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping touches nothing else.
        let start = unsafe { libc::mmap(ptr::null_mut(), size, access, flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| Pages(start as usize..start as usize + size))
    }

    pub fn addresses(&self) -> Range<usize> {
        self.0.clone()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: `new` mapped them. Whoever uses their addresses promises not to outlast them.
        unsafe { libc::munmap(self.0.start as *mut _, self.0.len()) };
    }
}

/// Copies code to `address`, and leaves the pages that it touches executable. Fails if the system refuses.
///
/// # Safety
/// The space lies in [`Pages`] and is unused, and no other thread is running code in the pages that it touches.
#[must_use]
pub unsafe fn write_code(address: usize, code: &[u8]) -> Option<()> {
    let (first_page, end) = (address / page_size() * page_size(), address + code.len());
    // SAFETY: the caller's promise.
    let protect =
        |access| (unsafe { libc::mprotect(first_page as *mut _, end - first_page, access) } == 0).then_some(());
    protect(libc::PROT_READ | libc::PROT_WRITE)?;
    // SAFETY: the space is unused, and writable now.
    unsafe { (address as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len()) };
    protect(libc::PROT_READ | libc::PROT_EXEC)?;
    // x86-64 keeps its instruction cache up to date by itself.
    #[cfg(target_arch = "aarch64")]
    {
        unsafe extern "C" {
            fn __clear_cache(start: usize, end: usize);
        }
        // SAFETY: the C compiler's runtime has this function, and the range is mapped and readable.
        unsafe { __clear_cache(address, end) };
    }
    Some(())
}

/// A block of the C library's heap that starts with a huge page, if it is as large as one. `free` takes it back.
pub fn allocate_huge(size: usize) -> Option<NonNull<u8>> {
    let mut block = ptr::null_mut();
    // SAFETY: the alignment is a power of two, and the advice covers only the new block.
    unsafe {
        if size < HUGE_PAGE || address_space_is_limited() || libc::posix_memalign(&mut block, HUGE_PAGE, size) != 0 {
            return None;
        }
        libc::madvise(block, HUGE_PAGE, libc::MADV_HUGEPAGE);
    }
    NonNull::new(block.cast())
}

/// Aligning a block to a huge page can take twice its size in addresses.
fn address_space_is_limited() -> bool {
    [libc::RLIMIT_AS, libc::RLIMIT_DATA].into_iter().any(|resource| {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the call only fills in the record.
        unsafe { libc::getrlimit(resource, &mut limit) != 0 || limit.rlim_cur != libc::RLIM_INFINITY }
    })
}

fn advise(bytes: Range<usize>, advice: impl FnOnce(*mut libc::c_void, usize)) {
    let pages = bytes.start.next_multiple_of(page_size())..bytes.end / page_size() * page_size();
    if !pages.is_empty() {
        advice(pages.start as *mut _, pages.len());
    }
}

/// Asks for huge pages wherever whole ones fit in these bytes. Each takes one fault in place of hundreds.
#[inline]
pub fn prefer_huge_pages(bytes: Range<usize>) {
    let pages = bytes.start.next_multiple_of(HUGE_PAGE)..bytes.end / HUGE_PAGE * HUGE_PAGE;
    // SAFETY: the advice changes no contents.
    advise(pages, |start, length| _ = unsafe { libc::madvise(start, length, libc::MADV_HUGEPAGE) });
}

/// Keeps the system from filling the gaps in these bytes to make a huge page of them again.
pub fn forgo_huge_pages(bytes: Range<usize>) {
    // SAFETY: this advice changes no contents.
    advise(bytes, |start, size| _ = unsafe { libc::madvise(start, size, libc::MADV_NOHUGEPAGE) });
}

/// Gives the whole pages among these bytes back to the system. They stay usable, with any contents.
///
/// # Safety
/// The caller owns the bytes, and does not need their contents.
pub unsafe fn discard_pages(bytes: Range<usize>) {
    // SAFETY: the caller's promise.
    advise(bytes, |start, size| _ = unsafe { libc::madvise(start, size, libc::MADV_DONTNEED) });
}

/// Has the C library give the free pages of its heap back to the system.
pub fn trim_heap() {
    // SAFETY: the call touches only free memory.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0)
    };
}

/// Whether the process could take `size` more bytes now: from the system, or from what the C library holds free.
pub fn is_available(size: usize) -> bool {
    const PIECE: usize = 1 << 20;
    if Pages::new(size).is_some() {
        return true;
    }
    // With no limit to end the test, a system that overcommits would grant any number of pieces.
    if !address_space_is_limited() {
        return false;
    }
    // Each piece holds the address of the one before, so the test needs no memory of its own.
    let (mut last, mut taken) = (ptr::null_mut::<libc::c_void>(), 0);
    // SAFETY: each piece is written within its bounds, and freed once.
    unsafe {
        while taken < size
            && let Some(piece) = NonNull::new(libc::malloc(PIECE))
        {
            piece.cast().write_volatile(last);
            (last, taken) = (piece.as_ptr(), taken + PIECE);
        }
        while let Some(piece) = NonNull::new(last) {
            last = piece.cast().read_volatile();
            libc::free(piece.as_ptr());
        }
    }
    taken >= size
}

/// Zeroes to run on, of which only the pages that are touched take memory.
pub(crate) fn map_stack(size: usize) -> Option<*mut libc::c_void> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
    // SAFETY: a new anonymous mapping touches nothing else, and the advice covers only that.
    let start = unsafe {
        let start = libc::mmap(ptr::null_mut(), size, access, flags, -1, 0);
        if start == libc::MAP_FAILED {
            return None;
        }
        libc::madvise(start, size, libc::MADV_NOHUGEPAGE);
        start
    };
    Some(start)
}

/// # Safety
/// [`map_stack`] gave `start` for this size, and nothing uses the stack again.
pub(crate) unsafe fn unmap_stack(start: *mut libc::c_void, size: usize) {
    // SAFETY: the caller's promise.
    unsafe { libc::munmap(start, size) };
}

/// The calling thread's stack, or an empty range if the system does not know it.
pub fn stack_bounds() -> Range<usize> {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut start, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once the first call has initialized them.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    start as usize..start as usize + size
}
