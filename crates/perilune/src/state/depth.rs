//! How deep the host's own recursion may go.
//!
//! A script chooses how deeply its tables nest, and with that how far a recursive conversion descends. Such a
//! conversion uses the state at every level, so each use checks that the thread's stack still has room.

use crate::{Error, ErrorKind, Result};
use std::cell::Cell;

/// Left free for one level of the host's, and for making the error. A small stack keeps a quarter of itself.
const RESERVE: usize = 64 * 1024;

thread_local! {
    /// The lowest address of the stack and the size of its reserve. Until they are known, every address is in it.
    static RESERVED: Cell<(usize, usize)> = const { Cell::new((0, usize::MAX)) };
}

#[inline(always)]
fn is_in_reserve() -> bool {
    let (marker, (start, size)) = (std::mem::MaybeUninit::<u8>::uninit(), RESERVED.get());
    marker.as_ptr().addr().wrapping_sub(start) < size
}

#[inline]
pub fn check_depth() -> Result<()> {
    if is_in_reserve() { measure_or_refuse() } else { Ok(()) }
}

#[cold]
fn measure_or_refuse() -> Result<()> {
    if RESERVED.get().1 == usize::MAX {
        let stack = perilune_os::memory::stack_bounds();
        RESERVED.set((stack.start, RESERVE.min(stack.len() / 4)));
        return check_depth();
    }
    Err(Error::new(ErrorKind::Conversion, "stack overflow (values are nested too deeply, or in a cycle)"))
}
