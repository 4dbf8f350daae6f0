//! How deep the machine's own stack may go.

use crate::Vm;
use std::cell::OnceCell;
use std::ops::Range;

/// Left free below the deepest check, for what runs between two checks: a parser, libc, a C function.
const RESERVE: usize = 96 * 1024;
/// Assumed to be free on a stack whose bounds the system does not know, such as a host's fiber.
const UNKNOWN_DEPTH: usize = 192 * 1024;
/// Deep recursion gains nothing from more compiled frames than fit in this.
const MAX_COMPILED_DEPTH: usize = 4 * 1024 * 1024;

#[derive(Default)]
pub(crate) struct MachineStack {
    /// Below this, nested calls fail with "C stack overflow".
    pub floor: usize,
    /// Below this, Lua functions are interpreted, which takes no machine stack.
    pub compiled_floor: usize,
}

#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    marker.as_ptr() as usize
}

impl Vm {
    /// Notes which stack the host is calling from. A state can move between threads.
    #[inline]
    pub(crate) fn measure_machine_stack(&mut self) {
        let here = stack_pointer();
        // Nearly always the host calls from about where it did before.
        let is_near = here.wrapping_sub(self.machine_stack.compiled_floor) < 2 * MAX_COMPILED_DEPTH;
        if !is_near || self.machine_stack.floor != Self::floor_for(here) {
            self.adopt_machine_stack(here);
        }
    }

    #[cold]
    fn adopt_machine_stack(&mut self, here: usize) {
        let floor = Self::floor_for(here);
        let compiled_floor = here - (here.saturating_sub(floor) / 2).min(MAX_COMPILED_DEPTH);
        self.machine_stack = MachineStack { floor, compiled_floor };
        self.interrupts.set_machine_limit(compiled_floor);
    }

    #[inline]
    fn floor_for(here: usize) -> usize {
        thread_local!(static BOUNDS: OnceCell<Range<usize>> = const { OnceCell::new() });
        let bounds = BOUNDS.with(|bounds| bounds.get_or_init(perilune_os::memory::stack_bounds).clone());
        if bounds.contains(&here) { bounds.start + RESERVE.min(bounds.len() / 2) } else { here - UNKNOWN_DEPTH }
    }

    /// Whether there is room for more compiled frames.
    #[inline]
    pub fn has_room_for_compiled_code(&self) -> bool {
        stack_pointer() > self.machine_stack.compiled_floor + 16 * 1024
    }
}
