//! Looking at the frames of a chunk that has failed. No message handler is called when memory runs out or the host
//! stops a script, so this is the only place from which those get a traceback.

use perilune_stdlib::coroutine::{LimitWitness, WRAPPED};
use perilune_vm::object::ThreadStatus;
use perilune_vm::{Raised, Status, Thread, Vm};
use std::cell::{Cell, RefCell};

#[derive(Default)]
struct LastLook {
    observer: Cell<Option<fn(&mut Vm)>>,
    traces_limits: Cell<bool>,
    /// The address of the last wrapped coroutine that hit a limit, and its traceback.
    closed: RefCell<Option<(usize, Vec<u8>)>>,
    traceback: RefCell<Vec<u8>>,
}

/// Has `observer` called whenever a chunk is failing, perhaps more than once. It must not call Lua, raise an error or
/// collect.
pub fn observe_failures(vm: &mut Vm, observer: fn(&mut Vm)) {
    vm.attachment::<LastLook>().observer.set(Some(observer));
    vm.attachment::<LimitWitness>().0.set(Some(note_closing));
}

/// Has a traceback kept for a chunk that runs out of memory or is stopped.
pub fn trace_limits(vm: &mut Vm) {
    vm.attachment::<LastLook>().traces_limits.set(true);
    vm.attachment::<LimitWitness>().0.set(Some(note_closing));
}

/// A wrapped coroutine has hit a limit, and is about to lose its frames and all that they hold.
fn note_closing(vm: &mut Vm, coroutine: Thread) {
    let look = vm.attachment::<LastLook>();
    if look.traces_limits.get() {
        let traceback = traceback_through_coroutines(vm, coroutine);
        look.closed.replace(Some((coroutine.address(), traceback)));
    }
    // Only a native can catch an error, and two of them are the wrapper and the program itself.
    let natives = vm.thread().frames().filter(|frame| frame.function().as_native().is_some());
    if let Some(observer) = look.observer.get()
        && (vm.is_aborting() || (vm.thread() == vm.main_thread() && !vm.is_finalizing() && natives.count() <= 2))
    {
        observer(vm);
    }
}

/// For an error that is about to end a chunk, while its frames are still there.
#[cold]
pub fn note_failure(vm: &mut Vm, raised: Raised) -> Raised {
    let look = vm.attachment::<LastLook>();
    if look.traces_limits.get() && matches!(vm.pending_status(&raised), Status::Memory | Status::Abort) {
        look.traceback.replace(traceback_through_coroutines(vm, vm.thread()));
    }
    if let Some(observer) = look.observer.get() {
        vm.raise_top_above_registers();
        observer(vm);
    }
    raised
}

/// The lines that belong under the message of the last failure. Most have none.
pub fn take_traceback(vm: &Vm) -> Vec<u8> {
    vm.existing_attachment::<LastLook>().map(|look| look.traceback.take()).unwrap_or_default()
}

/// The coroutine that a thread's innermost function may have been resuming.
fn awaited_by(vm: &Vm, thread: Thread) -> Option<Thread> {
    let frame = thread.frames().next()?;
    let native = frame.function().as_native()?;
    if native.is(&WRAPPED) { native.upvalue(0) } else { frame.local(1, vm.dialect().messages)?.1.get() }.as_thread()
}

/// No limit counts a traceback's memory, and a script chooses how long its names are.
const LONGEST_LINE: usize = 512;
const LONGEST_TRACEBACK: usize = 64 * 1024;

/// The frames of a thread, under those of the coroutines that it was waiting for. It ends in a line break.
pub fn traceback_through_coroutines(vm: &mut Vm, thread: Thread) -> Vec<u8> {
    let (mut chain, mut awaited) = (vec![thread], awaited_by(vm, thread));
    let was_stopped = |it: &Thread| it.status() == ThreadStatus::Failed(Status::Abort);
    while let Some(inner) = awaited.filter(|it| was_stopped(it) && !chain.contains(it)) {
        chain.push(inner);
        awaited = awaited_by(vm, inner);
    }
    let closed = vm.attachment::<LastLook>().closed.take();
    let closed = closed.filter(|(address, _)| awaited.is_some_and(|it| it.address() == *address));
    let mut text = closed.map_or(Vec::new(), |(_, traceback)| traceback);
    for thread in chain.into_iter().rev() {
        if text.len() > LONGEST_TRACEBACK {
            break;
        }
        let own = vm.traceback(thread, 0);
        let lines = own.split(|&byte| byte == b'\n').skip(usize::from(!text.is_empty()));
        lines.for_each(|line| text.extend(line.iter().take(LONGEST_LINE).chain(b"\n")));
    }
    text
}
