//! Passing control between compiled code and the driver.

use crate::backend;
use perilune_os::for_compiled_code;
use perilune_vm::call::{Link, LinkKind, Step};
use perilune_vm::debug::Spender;
use perilune_vm::stack::Slot;
use perilune_vm::{Result, Status, Value, Vm};

/// What the runtime answers a stub, in one register: a word for the compiled code, or one of two orders.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Reply(pub usize);

impl Reply {
    /// Drop the compiled frames, and let the driver take the step that the state holds.
    pub const UNWIND: Reply = Reply(usize::MAX);
    /// The function can be entered now.
    pub const RETRY: Reply = Reply(usize::MAX - 1);
}

/// Runs compiled code for the current frame.
#[inline]
pub fn run(vm: &mut Vm, entry: usize) -> Result<Step> {
    let (base, count) = (vm.thread().base().address(), vm.height());
    // SAFETY: the engine passes only the entries of live code for the current frame.
    match vm.lend(|vm| unsafe { backend::enter(vm.pointer(), entry, base, count) }) {
        Reply::UNWIND => take_outcome(vm),
        Reply(count) => Ok(Step::Returned(count)),
    }
}

/// Puts the current thread's parked frames back, and returns to them.
#[inline(always)]
pub fn reenter(vm: &mut Vm, count: usize) -> Result<Step> {
    let thread = vm.thread();
    if count == 0 {
        (thread.base() - 1).set(Value::NIL);
    }
    let (words, length) = (thread.parked.words.borrow().as_ptr(), thread.parked.words.borrow().len());
    // SAFETY: nothing has been disturbed since they were parked, so their code lives and its assumptions hold.
    match vm.lend(|vm| unsafe { backend::reenter(vm.pointer(), words, length, count) }) {
        Reply::UNWIND => take_outcome(vm),
        Reply(count) => Ok(Step::Returned(count)),
    }
}

#[inline]
pub(super) fn take_outcome(vm: &mut Vm) -> Result<Step> {
    vm.shared_with_jit().next_step.ok_or_else(|| vm.pending_error())
}

#[inline]
pub(super) fn unwind(vm: &mut Vm, outcome: Result<Step>) -> Reply {
    vm.shared_with_jit().next_step = outcome.ok();
    Reply::UNWIND
}

/// Whether compiled frames that were waiting at `epoch` may go on.
#[inline]
pub(super) fn is_undisturbed(vm: &Vm, epoch: u64) -> bool {
    vm.epoch() == epoch && vm.hooks_admit_compiled_code()
}

/// Gives the results of a frame that has returned to the compiled code that is waiting for them.
#[inline]
fn hand_back(vm: &mut Vm, epoch: u64, outcome: Result<usize>) -> Reply {
    match outcome {
        Ok(count) if is_undisturbed(vm, epoch) => {
            if count == 0 {
                (vm.thread().base() - 1).set(Value::NIL);
            }
            Reply(count)
        }
        _ => unwind(vm, outcome.map(Step::Returned)),
    }
}

/// Has the driver finish the frame whose function is at index `floor`, for the machine frame that called it with the
/// stack pointer at `caller`. If that is not compiled code, the driver that is already waiting does it.
pub(super) fn finish_frame(vm: &mut Vm, epoch: u64, floor: u32, outcome: Result<Step>, caller: usize) -> Reply {
    if caller == vm.shared_with_jit().entry_stack || vm.epoch() != epoch {
        return unwind(vm, outcome);
    }
    let outcome = vm.drive(floor, outcome);
    hand_back(vm, epoch, outcome)
}

/// Makes a frame that compiled code has pushed the current one, and returns the index of its function.
fn adopt_frame(vm: &mut Vm, base: Slot, count: usize) -> u32 {
    let thread = vm.thread();
    thread.set_frame(base, 0);
    thread.set_top(base + count);
    thread.index_of(base) - 1
}

/// Makes room for `extent` slots above the base, if that is possible.
pub fn reserve_frame(vm: &mut Vm, extent: usize) -> bool {
    vm.thread().reaches(vm.thread().base() + extent) || vm.try_reserve(extent.saturating_sub(vm.height()))
}

for_compiled_code!(
    pub fn call_interpreter(vm: &mut Vm, base: Slot, count: usize, caller: usize) -> Reply {
        let floor = adopt_frame(vm, base, count);
        finish_frame(vm, vm.epoch(), floor, Ok(Step::Enter), caller)
    }

    /// A prologue found an interrupt, or too little room on one of the stacks.
    pub fn prepare_entry(vm: &mut Vm, base: Slot, count: usize, caller: usize, extent: usize) -> Reply {
        let (floor, epoch) = (adopt_frame(vm, base, count), vm.epoch());
        if !vm.has_room_for_compiled_code() {
            let outcome = vm.start_interpreting(vm.current_closure());
            return unwind(vm, outcome);
        }
        let outcome = vm.start_interpreting(vm.current_closure());
        vm.rearm_interrupts();
        if outcome.is_ok() && is_undisturbed(vm, epoch) && reserve_frame(vm, extent) && !vm.interrupts().any_pending() {
            return Reply::RETRY;
        }
        // An overflow has already popped the frame.
        if outcome.is_err() { unwind(vm, outcome) } else { finish_frame(vm, epoch, floor, outcome, caller) }
    }

    /// Calls anything from compiled code. `link` is what the callee's frame gets, and `frames` is the stack pointer of the
    /// caller, with its return address pushed.
    pub fn call_value(vm: &mut Vm, function: Slot, count: usize, link: Link, _: usize, frames: usize) -> Reply {
        let (thread, epoch) = (vm.thread(), vm.epoch());
        let floor = thread.index_of(function);
        thread.set_top(function + 1 + count);
        let step = match function.get().as_native() {
            Some(native) => {
                function.link_frame(link);
                thread.set_frame(function + 1, 0);
                vm.enter_native(native)
            }
            None => {
                thread.set_frame(function - link.distance(), link.pc());
                vm.push_frame(function, LinkKind::Compiled).map(|()| Step::Enter)
            }
        };
        let outcome = match step {
            Ok(Step::Returned(count)) => Ok(count),
            Err(raised) if vm.pending_status(&raised) == Status::Yield => {
                if thread.index_of(thread.base()) == floor + 1 {
                    park(vm, epoch, frames);
                    thread.parked.is_plain.set(false);
                }
                Err(raised)
            }
            _ => drive(vm, floor, step),
        };
        hand_back(vm, epoch, outcome)
    }
);

#[inline(never)]
fn drive(vm: &mut Vm, floor: u32, step: Result<Step>) -> Result<usize> {
    vm.drive(floor, step)
}

for_compiled_code!(
    /// Like [`call_value`], for a native that resumes a coroutine.
    pub fn resume(vm: &mut Vm, function: Slot, count: usize, link: Link, _: usize, frames: usize) -> Reply {
        let Some(coroutine) = vm.parked_coroutine(function, count) else {
            return call_value(vm, function, count, link, 0, frames);
        };
        let (thread, epoch) = (vm.thread(), vm.epoch());
        function.link_frame(link);
        thread.set_frame(function + 1, 0);
        thread.set_top(function + 1 + count);
        let outcome = vm.resume_parked(coroutine, reenter);
        hand_back(vm, epoch, outcome)
    }

    /// Like [`call_value`], for `coroutine.yield`.
    pub fn yield_values(vm: &mut Vm, function: Slot, count: usize, link: Link, _: usize, frames: usize) -> Reply {
        let thread = vm.thread();
        if !thread.is_yieldable() || thread.has_hook() || vm.interrupts().any_pending() {
            return call_value(vm, function, count, link, 0, frames);
        }
        function.link_frame(link);
        thread.set_frame(function + 1, 0);
        thread.set_top(function + 1 + count);
        park(vm, vm.epoch(), frames);
        thread.parked.is_plain.set(true);
        let raised = vm.yield_values(count, None);
        unwind(vm, Err(raised))
    }
);

/// Saves the machine frames from `frames` up for when the thread is resumed. Of many it keeps only the innermost, which
/// then returns to the driver, so that a switch costs the same at any depth.
#[inline(always)]
fn park(vm: &mut Vm, epoch: u64, frames: usize) {
    const MAX_WORDS: usize = 32;
    let (thread, length) = (vm.thread(), (vm.shared_with_jit().entry_stack - frames) / size_of::<usize>());
    // SAFETY: the compiled frames of the innermost run lie between the two addresses.
    let all = unsafe { std::slice::from_raw_parts(frames as *const usize, length) };
    let kept = if length <= MAX_WORDS { Some(length) } else { innermost_words(vm, all[0]) };
    let Some(kept) = kept.filter(|_| epoch == vm.epoch()) else { return };
    let mut words = thread.parked.words.borrow_mut();
    words.resize(kept, 0);
    for (word, &saved) in words.iter_mut().zip(all) {
        // Frames are small, and a call of `memcpy` would take longer.
        *word = std::hint::black_box(saved);
    }
    // The last word of any frame is its return address.
    words[kept - 1] = all[length - 1];
    thread.parked.epoch.set(Some(epoch));
}

/// The words of the frame whose code has `address`, with those of its call to the runtime.
#[cold]
fn innermost_words(vm: &Vm, address: usize) -> Option<usize> {
    Some(vm.jit()?.locate(address)?.frame_words + 2)
}

for_compiled_code!(
    /// Runs one instruction of the frame at `base`, with the top at `top` unless that is null. Returns the index of the
    /// next instruction, or for a return the count of results. A frame that moves gets `extent` slots again.
    pub fn execute(vm: &mut Vm, base: Slot, pc: u32, top: Slot, extent: usize) -> Reply {
        let (thread, epoch) = (vm.thread(), vm.epoch());
        thread.set_frame(base, pc);
        if top.address() != 0 {
            thread.set_top(top);
        }
        let index = thread.index_of(base);
        let outcome = vm.execute_fully();
        match outcome {
            Ok(Step::Returned(count)) => hand_back(vm, epoch, Ok(count)),
            Ok(Step::Run)
                if is_undisturbed(vm, epoch)
                    && (thread.index_of(thread.base()) == index || reserve_frame(vm, extent)) =>
            {
                vm.offer_sample(Spender::CurrentFrame);
                Reply(thread.pc())
            }
            _ => unwind(vm, outcome),
        }
    }

    /// The slow path of an allocation. There is no snapshot here, so a failure is raised in the compiled frame.
    pub fn allocate(vm: &mut Vm, base: Slot, size: usize) -> Reply {
        vm.allocate_slowly(size).map(Reply).unwrap_or_else(|raised| {
            vm.thread().set_frame(base, 0);
            unwind(vm, Err(raised))
        })
    }
);
