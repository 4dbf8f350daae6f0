//! Ctrl-C. The first raises an error in the running code; a second, before that call has ended, kills the process.

use perilune_os::signal::on_next_interrupt;
use perilune_vm::interrupt::{Interrupts, Reason};
use perilune_vm::{InterruptHandler, Result, Vm};
use std::cell::Cell;
use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

static TARGET: AtomicPtr<Interrupts> = AtomicPtr::new(ptr::null_mut());
static PRESSED: AtomicBool = AtomicBool::new(false);

/// The handler that the state had before, such as the one for a deadline.
#[derive(Default)]
struct Outer(Cell<Option<InterruptHandler>>);

/// Lets [`arm`] interrupt this state, which must last until the process ends.
pub fn install(vm: &mut Vm) {
    TARGET.store(ptr::from_ref(vm.interrupts()).cast_mut(), Ordering::SeqCst);
    let outer = vm.handlers.host.replace(|vm| {
        vm.attachment::<Outer>().0.get().map_or(Ok(()), |outer| outer(vm))?;
        check(vm)
    });
    vm.attachment::<Outer>().0.set(outer);
}

/// Raises the error for a Ctrl-C that has had none yet.
pub fn check(vm: &mut Vm) -> Result<()> {
    if PRESSED.swap(false, Ordering::SeqCst) { Err(vm.error("interrupted!")) } else { Ok(()) }
}

/// While this lives, Ctrl-C interrupts Lua code.
pub struct Armed(());

pub fn arm() -> Armed {
    // SAFETY: the handler only touches atomics.
    unsafe { on_next_interrupt(Some(on_signal)) };
    Armed(())
}

impl Drop for Armed {
    fn drop(&mut self) {
        // SAFETY: there is no handler.
        unsafe { on_next_interrupt(None) };
        PRESSED.store(false, Ordering::SeqCst);
    }
}

extern "C" fn on_signal(_: c_int) {
    PRESSED.store(true, Ordering::SeqCst);
    // SAFETY: the pointer is null, or into the state given to `install`.
    if let Some(interrupts) = unsafe { TARGET.load(Ordering::SeqCst).as_ref() } {
        interrupts.raise(Reason::Host);
    }
}
