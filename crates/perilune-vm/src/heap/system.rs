//! Where a state's memory comes from.

use std::ffi::c_void;
use std::ptr::{self, NonNull};

/// An allocation function with the contract of the C API's `lua_Alloc`.
pub type AllocateFn =
    unsafe extern "C" fn(data: *mut c_void, block: *mut c_void, old_size: usize, new_size: usize) -> *mut c_void;

/// A source of memory: libc's by default, or a host's.
#[derive(Clone, Copy)]
pub struct Allocator {
    function: AllocateFn,
    data: *mut c_void,
    is_default: bool,
}

impl Allocator {
    /// # Safety
    /// `function`, given `data`, keeps the contract of `lua_Alloc` for as long as the state lives, and aligns blocks
    /// to at least 8 bytes.
    pub unsafe fn new(function: AllocateFn, data: *mut c_void) -> Allocator {
        Allocator { function, data, is_default: ptr::fn_addr_eq(function, Allocator::default().function) }
    }

    pub fn parts(self) -> (AllocateFn, *mut c_void) {
        (self.function, self.data)
    }

    /// Whether this is the C library's, which no host is counting.
    #[inline]
    pub fn is_default(self) -> bool {
        self.is_default
    }

    pub(crate) fn allocate(self, size: usize) -> Option<NonNull<u8>> {
        // SAFETY: a null block asks for a new one.
        NonNull::new(unsafe { (self.function)(self.data, ptr::null_mut(), 0, size) }.cast())
    }

    /// Like [`Allocator::allocate`]. The C library's memory is asked to start with a huge page, which takes one fault
    /// in place of hundreds, and spares the collector most of its address translations.
    pub(crate) fn allocate_huge(self, size: usize) -> Option<NonNull<u8>> {
        self.is_default.then(|| perilune_os::memory::allocate_huge(size)).flatten().or_else(|| self.allocate(size))
    }

    /// # Safety
    /// `block` came from this allocator with `size`, and is not used again.
    pub(crate) unsafe fn free(self, block: NonNull<u8>, size: usize) {
        // SAFETY: the caller's promise.
        unsafe { (self.function)(self.data, block.as_ptr().cast(), size, 0) };
    }
}

impl Default for Allocator {
    fn default() -> Allocator {
        Allocator { function: libc_allocate, data: ptr::null_mut(), is_default: true }
    }
}

unsafe extern "C" fn libc_allocate(_: *mut c_void, block: *mut c_void, _: usize, size: usize) -> *mut c_void {
    // SAFETY: by `lua_Alloc`'s contract, `block` is null or came from this function.
    unsafe {
        if size == 0 {
            libc::free(block);
            ptr::null_mut()
        } else {
            libc::realloc(block, size)
        }
    }
}
