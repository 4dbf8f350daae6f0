//! Pages, and the machine's stack.

use std::ffi::c_int;
use std::ops::Range;
use std::ptr::{self, NonNull};

pub use super::code::{with_code_writable, write_code};

const HUGE_PAGE: usize = 2 << 20;

/// The advice to use huge pages, and not to. macOS takes none.
#[cfg(target_os = "linux")]
const HUGE_ADVICE: Option<(c_int, c_int)> = Some((libc::MADV_HUGEPAGE, libc::MADV_NOHUGEPAGE));
#[cfg(target_os = "macos")]
const HUGE_ADVICE: Option<(c_int, c_int)> = None;

pub fn page_size() -> usize {
    // SAFETY: the call only asks.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

pub(super) fn map_zeroes(size: usize, access: c_int, flags: c_int) -> Option<Range<usize>> {
    // SAFETY: a new anonymous mapping touches nothing else.
    let start = unsafe { libc::mmap(ptr::null_mut(), size, access, libc::MAP_PRIVATE | libc::MAP_ANON | flags, -1, 0) };
    (start != libc::MAP_FAILED).then(|| start as usize..start as usize + size)
}

/// Sets what may be done with the pages that these bytes touch.
///
/// # Safety
/// Nothing uses them in another way meanwhile.
pub(super) unsafe fn protect(bytes: Range<usize>, access: c_int) -> Option<()> {
    let first_page = bytes.start / page_size() * page_size();
    // SAFETY: the caller's promise.
    (unsafe { libc::mprotect(first_page as *mut _, bytes.end - first_page, access) } == 0).then_some(())
}

/// Whole pages for code, and for the data beside it. No thread can ever both write and run one.
pub struct Pages(Range<usize>);

impl Pages {
    pub fn for_code(size: usize) -> Option<Pages> {
        super::code::map(size).map(Pages)
    }

    pub fn addresses(&self) -> Range<usize> {
        self.0.clone()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: they are this value's. Whoever uses their addresses promises not to outlast them.
        unsafe { super::code::unmap(self.addresses()) };
    }
}

/// A block of the C library's heap that starts with a huge page, if it is as large as one. `free` takes it back.
pub fn allocate_huge(size: usize) -> Option<NonNull<u8>> {
    let (mut block, (advice, _)) = (ptr::null_mut(), HUGE_ADVICE?);
    // SAFETY: the alignment is a power of two, and the advice covers only the new block.
    unsafe {
        if size < HUGE_PAGE || address_space_is_limited() || libc::posix_memalign(&mut block, HUGE_PAGE, size) != 0 {
            return None;
        }
        libc::madvise(block, HUGE_PAGE, advice);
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
    let Some((advice, _)) = HUGE_ADVICE else { return };
    let pages = bytes.start.next_multiple_of(HUGE_PAGE)..bytes.end / HUGE_PAGE * HUGE_PAGE;
    // SAFETY: the advice changes no contents.
    advise(pages, |start, length| _ = unsafe { libc::madvise(start, length, advice) });
}

/// Keeps the system from filling the gaps in these bytes to make a huge page of them again.
pub fn forgo_huge_pages(bytes: Range<usize>) {
    let Some((_, advice)) = HUGE_ADVICE else { return };
    // SAFETY: this advice changes no contents.
    advise(bytes, |start, size| _ = unsafe { libc::madvise(start, size, advice) });
}

/// Gives the whole pages among these bytes back to the system. They stay usable, with any contents.
///
/// # Safety
/// The caller owns the bytes, and does not need their contents.
pub unsafe fn discard_pages(bytes: Range<usize>) {
    // To macOS, that a page is not needed means only that it may be swapped out.
    let advice = if cfg!(target_os = "macos") { libc::MADV_FREE } else { libc::MADV_DONTNEED };
    // SAFETY: the caller's promise.
    advise(bytes, |start, size| _ = unsafe { libc::madvise(start, size, advice) });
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
    if let Some(pages) = map_zeroes(size, libc::PROT_READ | libc::PROT_WRITE, 0) {
        // SAFETY: they have just been mapped.
        unsafe { libc::munmap(pages.start as *mut _, size) };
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
    #[cfg(target_os = "linux")]
    let flags = libc::MAP_NORESERVE | libc::MAP_STACK;
    #[cfg(target_os = "macos")]
    let flags = 0;
    let pages = map_zeroes(size, libc::PROT_READ | libc::PROT_WRITE, flags)?;
    forgo_huge_pages(pages.clone());
    Some(pages.start as *mut _)
}

/// # Safety
/// [`map_stack`] gave `start` for this size, and nothing uses the stack again.
pub(crate) unsafe fn unmap_stack(start: *mut libc::c_void, size: usize) {
    // SAFETY: the caller's promise.
    unsafe { libc::munmap(start, size) };
}

/// The calling thread's stack, or an empty range if the system does not know it.
#[cfg(target_os = "linux")]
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
    let known = start as usize..start as usize + size;
    if cfg!(target_env = "musl") { main_stack_ending_at(known.end).unwrap_or(known) } else { known }
}

/// Of the main thread's stack musl reports only the part that has been used. This is all that it may grow to.
#[cfg(target_os = "linux")]
fn main_stack_ending_at(end: usize) -> Option<Range<usize>> {
    /// Linux leaves twice this free for the stack, whatever the limit was when the program started.
    const SURELY_FREE: libc::rlim_t = 64 << 20;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the first call only fills in the record. The program's path is a C string.
    let path = unsafe {
        libc::getrlimit(libc::RLIMIT_STACK, &mut limit);
        std::ffi::CStr::from_ptr((libc::getauxval(libc::AT_EXECFN) as *const std::ffi::c_char).as_ref()?)
    };
    // The limit counts from the top of the mapping, where the path lies above the arguments and the environment. If
    // the loader was run as a program, the path is among the arguments.
    let variables = || std::env::vars_os().flat_map(<[_; 2]>::from).map(|text| text.len() + 1);
    let strings = || variables().chain(crate::process::arguments().into_iter().map(|word| word.len() + 1));
    let is_on_top = |top: usize| top.next_multiple_of(page_size()) - top == size_of::<usize>();
    let top = path.to_bytes_with_nul().as_ptr_range().end.addr();
    let top = if is_on_top(top) { top } else { top + strings().sum::<usize>() + page_size() };
    let top = top.next_multiple_of(page_size());
    let start = top.checked_sub(limit.rlim_cur.min(SURELY_FREE) as usize)?.next_multiple_of(page_size());
    (start < end && end <= top).then_some(start..end)
}

/// The calling thread's stack.
#[cfg(target_os = "macos")]
pub fn stack_bounds() -> Range<usize> {
    // SAFETY: the calls only ask about this thread.
    unsafe {
        let end = libc::pthread_get_stackaddr_np(libc::pthread_self()).addr();
        end - libc::pthread_get_stacksize_np(libc::pthread_self())..end
    }
}
