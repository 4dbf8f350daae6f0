//! x86-64, whose two conventions share their thunks.

#[cfg_attr(unix, path = "system_v.rs")]
#[cfg_attr(windows, path = "microsoft.rs")]
mod convention;

use super::thunks::THUNK_SIZE;
pub use convention::{call, enter};

/// `mov r10, [the word at distance]; jmp [the next word]`
pub fn thunk(distance: u32) -> [u8; THUNK_SIZE] {
    // Each displacement counts from the end of its instruction.
    let ([a, b, c, d], [e, f, g, h]) = ((distance - 7).to_le_bytes(), (distance + 8 - 13).to_le_bytes());
    [0x4c, 0x8b, 0x15, a, b, c, d, 0xff, 0x25, e, f, g, h, 0xcc, 0xcc, 0xcc]
}
