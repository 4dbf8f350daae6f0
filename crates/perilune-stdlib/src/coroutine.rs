//! The `coroutine` library.

use crate::base::with_position;
use crate::chunk::catchable;
use perilune_vm::call::Resumer;
use perilune_vm::call::{Continuation, CoroutineStatus, Resumed};
use perilune_vm::object::ThreadStatus;
use perilune_vm::stack::MAX_STACK;
use perilune_vm::{Failure, Intrinsic, Leaf, NativeInfo, Raised, Result, Status, Table, Thread, Type, Value, Vm};

static FUNCTIONS: [(&str, NativeInfo); 8] = [
    ("create", NativeInfo::new(|vm| vm.repeatable(create))),
    (
        "resume",
        NativeInfo::new(resume).with_intrinsic(Intrinsic::Resume(Resumer { is_wrapped: false, finish: finish_resume })),
    ),
    ("running", NativeInfo::new(running).with_leaf(running_leaf)),
    ("status", NativeInfo::new(status).with_leaf(status_leaf)),
    ("wrap", NativeInfo::new(|vm| vm.repeatable(wrap))),
    ("yield", NativeInfo::new(yield_values).with_intrinsic(Intrinsic::Yield)),
    ("isyieldable", NativeInfo::new(isyieldable)),
    ("close", NativeInfo::new(close)),
];

pub static WRAPPED: NativeInfo = NativeInfo::new(resume_wrapped)
    .with_intrinsic(Intrinsic::Resume(Resumer { is_wrapped: true, finish: finish_wrapped }));

pub fn open(vm: &mut Vm) -> Result<Table> {
    vm.new_library(&FUNCTIONS)
}

fn new_coroutine(vm: &mut Vm) -> Result<Thread> {
    let body = vm.check_type(1, Type::Function)?;
    let coroutine = vm.new_thread()?;
    vm.push(body)?;
    vm.move_values(vm.thread(), coroutine, 1);
    Ok(coroutine)
}

fn create(vm: &mut Vm) -> Result<usize> {
    let coroutine = new_coroutine(vm)?;
    vm.give(coroutine)
}

fn wrap(vm: &mut Vm) -> Result<usize> {
    let coroutine = new_coroutine(vm)?;
    let function = vm.new_native(&WRAPPED, &[coroutine.into()])?;
    vm.give(function)
}

/// Runs the coroutine with the last `arguments` values.
#[inline(always)]
fn run(vm: &mut Vm, coroutine: Thread, arguments: usize) -> Result<Resumed, Failure> {
    if !move_values(vm, vm.thread(), coroutine, arguments) {
        return Err(refusal(vm, "too many arguments to resume"));
    }
    Ok(vm.resume_relaying(coroutine, arguments))
}

/// Pushes the values that the coroutine has passed back.
#[inline(always)]
fn take_values(vm: &mut Vm, coroutine: Thread, resumed: Resumed) -> Result<usize, Failure> {
    match resumed {
        Resumed::Yielded(_) if vm.is_suspending() => Err(Failure { status: Status::Yield, value: Value::NIL }),
        Resumed::Yielded(count) | Resumed::Returned(count) => {
            if move_values(vm, coroutine, vm.thread(), count) {
                return Ok(count);
            }
            coroutine.set_top(coroutine.top() - count);
            Err(refusal(vm, "too many results to resume"))
        }
        Resumed::Failed(status) => {
            coroutine.set_top(coroutine.top() - 1);
            Err(Failure { status, value: coroutine.top().get() })
        }
    }
}

#[inline(always)]
fn move_values(vm: &mut Vm, from: Thread, to: Thread, count: usize) -> bool {
    vm.move_values(from, to, count) || move_after_collection(vm, from, to, count)
}

#[cold]
fn move_after_collection(vm: &mut Vm, from: Thread, to: Thread, count: usize) -> bool {
    to.index_of(to.top()) as usize + count <= MAX_STACK && {
        vm.collect_holding(&[from.into(), to.into()]);
        vm.move_values(from, to, count)
    }
}

#[cold]
fn refusal(vm: &mut Vm, message: &str) -> Failure {
    let raised = vm.raise_message(Status::Runtime, message.as_bytes());
    vm.take_error(raised)
}

fn resume(vm: &mut Vm) -> Result<usize> {
    let coroutine = vm.check_thread(1)?;
    match run(vm, coroutine, vm.height() - 1) {
        Ok(resumed) => finish_resume(vm, coroutine, resumed),
        Err(failure) => give_failure(vm, failure),
    }
}

#[inline]
fn finish_resume(vm: &mut Vm, coroutine: Thread, resumed: Resumed) -> Result<usize> {
    match take_values(vm, coroutine, resumed) {
        Ok(count) => {
            vm.replace(1, true);
            Ok(count + 1)
        }
        Err(Failure { status: Status::Yield, .. }) => Err(relay(vm, coroutine, |vm, _, _| {
            let coroutine = vm.check_thread(1)?;
            vm.end_relay(coroutine);
            vm.set_height(1).and_then(|()| resume(vm))
        })),
        Err(failure) => give_failure(vm, failure),
    }
}

/// Passes on the host's suspension of `coroutine`. `again` runs when the host goes on.
#[cold]
fn relay(vm: &mut Vm, coroutine: Thread, again: fn(&mut Vm, Status, [usize; 2]) -> Result<usize>) -> Raised {
    vm.relay_suspension(coroutine, Continuation { function: again, data: [0; 2] })
}

#[cold]
fn give_failure(vm: &mut Vm, failure: Failure) -> Result<usize> {
    let value = catchable(vm, failure)?;
    vm.push_all([Value::FALSE, value])
}

fn resume_wrapped(vm: &mut Vm) -> Result<usize> {
    let Some(coroutine) = vm.current_native().upvalue(0).as_thread() else {
        return Err(vm.error("cannot resume dead coroutine"));
    };
    let resumed = run(vm, coroutine, vm.height()).map_err(|failure| fail_wrapped(vm, coroutine, failure))?;
    finish_wrapped(vm, coroutine, resumed)
}

#[inline]
fn finish_wrapped(vm: &mut Vm, coroutine: Thread, resumed: Resumed) -> Result<usize> {
    take_values(vm, coroutine, resumed).map_err(|failure| fail_wrapped(vm, coroutine, failure))
}

/// Is shown a wrapped coroutine that has run out of memory or was stopped, before that loses its frames.
#[derive(Default)]
pub struct LimitWitness(pub std::cell::Cell<Option<WitnessFn>>);

pub type WitnessFn = fn(&mut Vm, Thread);

/// A wrapped coroutine that fails is closed, and its error goes on in the caller.
#[cold]
fn fail_wrapped(vm: &mut Vm, coroutine: Thread, mut failure: Failure) -> Raised {
    if failure.status == Status::Yield {
        return relay(vm, coroutine, |vm, _, _| {
            vm.current_native().upvalue(0).as_thread().into_iter().for_each(|coroutine| vm.end_relay(coroutine));
            vm.set_height(0).and_then(|()| resume_wrapped(vm))
        });
    }
    if let ThreadStatus::Failed(status) = coroutine.status() {
        if let Status::Memory | Status::Abort = status {
            vm.attachment::<LimitWitness>().0.get().inspect(|witness| witness(vm, coroutine));
        }
        failure = vm.close_thread(coroutine).err().unwrap_or(failure);
    }
    match failure.status {
        Status::Memory | Status::Abort => vm.raise_failure(failure),
        _ => vm
            .retrying([failure.value], |vm| with_position(vm, failure.value, 1))
            .map_or_else(|raised| raised, |value| vm.raise(value)),
    }
}

fn yield_values(vm: &mut Vm) -> Result<usize> {
    Err(vm.yield_values(vm.height(), None))
}

fn current(vm: &Vm) -> [Value; 2] {
    [vm.thread().into(), (vm.thread() == vm.main_thread()).into()]
}

fn running(vm: &mut Vm) -> Result<usize> {
    vm.push_all(current(vm))
}

fn running_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    call.give_all(current(vm))
}

fn status(vm: &mut Vm) -> Result<usize> {
    let coroutine = vm.check_thread(1)?;
    vm.give_string(vm.coroutine_status(coroutine).name())
}

fn status_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let name = vm.coroutine_status(call.argument(1).as_thread()?).name();
    call.give(vm.new_string(name.as_bytes()).ok()?)
}

fn isyieldable(vm: &mut Vm) -> Result<usize> {
    let thread = if vm.height() == 0 { vm.thread() } else { vm.check_thread(1)? };
    vm.give(thread.is_yieldable())
}

fn close(vm: &mut Vm) -> Result<usize> {
    let may_be_running = vm.dialect().coroutines_close_themselves;
    let coroutine = if may_be_running && vm.height() == 0 { vm.thread() } else { vm.check_thread(1)? };
    match vm.coroutine_status(coroutine) {
        CoroutineStatus::Running if may_be_running => Err(vm.close_running_thread()),
        CoroutineStatus::Suspended | CoroutineStatus::Dead => match vm.close_thread(coroutine) {
            Ok(()) => vm.give(true),
            Err(failure) => give_failure(vm, failure),
        },
        status => Err(vm.error(format!("cannot close a {} coroutine", status.name()))),
    }
}
