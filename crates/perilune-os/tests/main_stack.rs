//! The main thread's stack is as large as its bounds say. It has no harness, which would run it on another thread.

use perilune_os::{memory, stack};
use std::hint::black_box;

const SLACK: usize = 32 * 1024;

/// Faults unless the stack reaches down to `floor`.
#[inline(never)]
fn descend_to(floor: usize) {
    let frame = black_box([0u8; 4096]);
    if stack::pointer() > floor {
        descend_to(floor);
    }
    black_box(&frame);
}

fn main() {
    let bounds = memory::stack_bounds();
    assert!(bounds.contains(&stack::pointer()), "{bounds:x?}");
    // Every system gives about a megabyte at least. musl reports 128 kB.
    assert!(bounds.len() > 900 * 1024, "{bounds:x?}");
    // With no limit, the bounds are those of the free addresses.
    descend_to(bounds.start.max(bounds.end.saturating_sub(64 << 20)) + SLACK);
}
