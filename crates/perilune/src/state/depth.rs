//! How deep the host's own recursion may go.
//!
//! A script chooses how deeply its tables nest, and with that how far a recursive conversion descends. Such a
//! conversion uses the state at every level, so each use checks that the stack still has room.

use crate::{Error, Result};
use perilune_os::stack::{self, Segment};
use std::cell::{Cell, LazyCell};
use std::ops::Range;

/// Left free for one level of the host's, and for making the error. A small stack keeps a quarter of itself.
const RESERVE: usize = 64 * 1024;

thread_local! {
    /// The start and length of the part above the reserve, in the stack that was last measured.
    static ROOM: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
    static OWN_STACK: LazyCell<Range<usize>> = const { LazyCell::new(perilune_os::memory::stack_bounds) };
}

#[inline]
pub fn check_depth() -> Result<()> {
    let (start, length) = ROOM.get();
    if stack::pointer().wrapping_sub(start) < length { Ok(()) } else { measure_or_refuse() }
}

/// A callback may be running on one of the state's segments. Of a host's fiber nothing can be known.
#[cold]
fn measure_or_refuse() -> Result<()> {
    let here = stack::pointer();
    let own = OWN_STACK.with(|own| own.contains(&here).then(|| Range::clone(own)));
    let Some(bounds) = own.or_else(|| Segment::current().map(Segment::addresses)) else { return Ok(()) };
    let start = bounds.start + RESERVE.min(bounds.len() / 4);
    ROOM.set((start, bounds.end - start));
    if here >= start {
        return Ok(());
    }
    Err(Error::DeserializeError("stack overflow (values are nested too deeply, or in a cycle)".into()))
}
