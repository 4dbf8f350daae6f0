//! Code addresses for callbacks.
//!
//! A page of identical thunks is followed by a page of data. Each thunk loads the two words that lie a page after it,
//! a context and the entry's address, so its page is written once and can serve every thread.

use super::cpu;
use perilune_os::memory::{Pages, page_size, with_code_writable, write_code};
use std::sync::{Mutex, PoisonError};

pub const THUNK_SIZE: usize = 16;

static UNUSED: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// Code that jumps to [`cpu::enter`] with a context.
pub struct Thunk(usize);

impl Thunk {
    pub fn new(context: usize) -> Option<Thunk> {
        let (mut unused, page) = (UNUSED.lock().unwrap_or_else(PoisonError::into_inner), page_size());
        if unused.is_empty() {
            let pages = Pages::for_code(2 * page)?;
            let start = pages.addresses().start;
            // SAFETY: the page is new.
            unsafe { write_code(start, &cpu::thunk(page as u32).repeat(page / THUNK_SIZE)) }?;
            std::mem::forget(pages);
            unused.extend((start..start + page).step_by(THUNK_SIZE));
        }
        let code = unused.pop()?;
        // SAFETY: these two words belong to the thunk, and their page is never unmapped.
        with_code_writable(|| unsafe {
            ((code + page) as *mut [usize; 2]).write([context, cpu::enter as *const () as usize])
        });
        Some(Thunk(code))
    }

    pub fn code(&self) -> usize {
        self.0
    }
}

impl Drop for Thunk {
    fn drop(&mut self) {
        UNUSED.lock().unwrap_or_else(PoisonError::into_inner).push(self.0);
    }
}
