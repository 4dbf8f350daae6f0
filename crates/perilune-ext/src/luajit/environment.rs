//! Environments. That of a Lua function is its first upvalue, which it shares with the functions that it makes until
//! `setfenv` gives it one of its own. Those of other objects lie in a weak table.

use super::{WeakMap, run_original};
use perilune_vm::{Closure, NativeInfo, Result, Table, Tag, Thread, Value, Vm};

pub static GLOBAL_FUNCTIONS: [(&str, NativeInfo); 2] =
    [("getfenv", NativeInfo::new(getfenv)), ("setfenv", NativeInfo::new(setfenv))];

pub static DEBUG_FUNCTIONS: [(&str, NativeInfo); 2] =
    [("getfenv", NativeInfo::new(debug_getfenv)), ("setfenv", NativeInfo::new(debug_setfenv))];

const REFUSAL: &str = "'setfenv' cannot change environment of given object";

#[derive(Default)]
struct Environments(WeakMap);

fn of_object(vm: &mut Vm, object: Value) -> Value {
    let own = match object.as_closure() {
        Some(closure) => closure.upvalues().first().map(|upvalue| upvalue.get().get()).into(),
        None => vm.attachment::<Environments>().0.get(object),
    };
    if own.is_nil() { vm.globals() } else { own }
}

pub fn of_thread(vm: &mut Vm, thread: Thread) -> Value {
    of_object(vm, thread.into())
}

pub fn set_for_closure(vm: &mut Vm, closure: Closure, environment: Table) -> Result<()> {
    if closure.upvalues().is_empty() {
        return Err(vm.error(REFUSAL));
    }
    let upvalue = vm.new_upvalue(environment.into())?;
    vm.join_upvalue(closure, 0, upvalue);
    Ok(())
}

fn set_for_object(vm: &mut Vm, object: Value, environment: Table) -> Result<()> {
    match object.as_closure() {
        Some(closure) => set_for_closure(vm, closure, environment),
        None if object.as_thread() == Some(vm.main_thread()) => vm.set_globals(environment.into()),
        None => vm.attachment::<Environments>().0.set(vm, object, environment),
    }
}

/// The first argument if it is a function, or the function at that level. Level zero is the thread.
fn check_subject(vm: &mut Vm, default_level: Option<i64>) -> Result<Value> {
    let level = match (vm.argument(1), default_level) {
        (function, _) if function.is_function() => return Ok(function),
        (_, Some(default)) => vm.optional_integer(1, default)?,
        _ => vm.check_integer(1)?,
    };
    if level == 0 {
        return Ok(vm.thread().into());
    }
    let frame = usize::try_from(level).ok().and_then(|level| vm.thread().frames().nth(level));
    frame.map(|frame| frame.function()).ok_or_else(|| vm.argument_error(1, "invalid level"))
}

fn getfenv(vm: &mut Vm) -> Result<usize> {
    let subject = check_subject(vm, Some(1))?;
    let environment = of_object(vm, if subject.tag() == Tag::Closure { subject } else { vm.thread().into() });
    vm.give(environment)
}

fn setfenv(vm: &mut Vm) -> Result<usize> {
    let (environment, subject) = (vm.check_table(2)?, check_subject(vm, None)?);
    if subject.tag() == Tag::Native {
        return Err(vm.error(REFUSAL));
    }
    set_for_object(vm, subject, environment)?;
    if subject.is_function() { vm.give(subject) } else { Ok(0) }
}

fn has_environment(value: Value) -> bool {
    matches!(value.tag(), Tag::Closure | Tag::Native | Tag::Userdata | Tag::Thread)
}

fn debug_getfenv(vm: &mut Vm) -> Result<usize> {
    let environment = Some(vm.check_any(1)?).filter(|&object| has_environment(object)).map(|it| of_object(vm, it));
    vm.give(environment)
}

fn debug_setfenv(vm: &mut Vm) -> Result<usize> {
    let (object, environment) = (vm.argument(1), vm.check_table(2)?);
    if !has_environment(object) {
        return Err(vm.error(REFUSAL));
    }
    set_for_object(vm, object, environment)?;
    vm.give(object)
}

/// `load` or `loadfile`, whose argument at `POSITION` is the environment if it is a table. Otherwise the thread's is.
pub fn load<const POSITION: usize>(vm: &mut Vm) -> Result<usize> {
    let given = vm.argument(POSITION).as_table();
    let environment = given.map_or_else(|| of_thread(vm, vm.thread()), Value::from);
    if let Some(buffer) = crate::buffer::Queue::from_value(vm.argument(1)) {
        let text = vm.new_string(buffer.bytes())?;
        vm.replace(1, text);
    }
    vm.set_height(POSITION)?;
    vm.replace(POSITION, environment);
    run_original(vm)
}
