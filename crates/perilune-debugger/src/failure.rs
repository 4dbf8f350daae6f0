//! Telling what will become of an error.

use perilune_vm::call::CoroutineStatus;
use perilune_vm::debug::Frame;
use perilune_vm::{Thread, Vm};

fn is_lua(frame: &Frame) -> bool {
    frame.function().as_closure().is_some()
}

/// The coroutine that the thread's current function resumes, if `coroutine.wrap` made that.
pub fn wrapped_coroutine(thread: Thread) -> Option<Thread> {
    let native = thread.frames().next()?.function().as_native()?;
    (native.upvalue_count() > 0).then(|| native.upvalue(0))?.as_thread()
}

/// Whether the current error comes from the program, and not from a job that a library does under protection, such as
/// compiling a chunk.
pub fn is_programs(vm: &Vm) -> bool {
    let (thread, catcher) = (vm.thread(), vm.catching_frame(vm.thread()).unwrap_or(0));
    thread.frames().next().is_some_and(|frame| frame.id() > catcher) && thread.frames().any(|frame| is_lua(&frame))
}

/// Whether Lua code goes on after the current error, rather than the host getting it.
pub fn is_caught(vm: &mut Vm) -> bool {
    let mut thread = vm.thread();
    loop {
        let catcher = vm.catching_frame(thread);
        if catcher.is_some_and(|catcher| thread.frames().any(|frame| frame.id() <= catcher && is_lua(&frame))) {
            return true;
        }
        let mut resumers = vm.threads_with_frames();
        resumers.retain(|&other| other != thread && vm.coroutine_status(other) == CoroutineStatus::Normal);
        match resumers.iter().find(|&&resumer| catcher.is_none() && wrapped_coroutine(resumer) == Some(thread)) {
            Some(&resumer) => thread = resumer,
            None if thread == vm.main_thread() => return false,
            None => return resumers.iter().any(|resumer| resumer.frames().any(|frame| is_lua(&frame))),
        }
    }
}
