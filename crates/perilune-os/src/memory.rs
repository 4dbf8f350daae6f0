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
        if size < HUGE_PAGE || libc::posix_memalign(&mut block, HUGE_PAGE, size) != 0 {
            return None;
        }
        libc::madvise(block, HUGE_PAGE, libc::MADV_HUGEPAGE);
    }
    NonNull::new(block.cast())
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
