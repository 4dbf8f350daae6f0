//! Environments. That of a Lua function is its first upvalue, which it shares with the functions that it makes until
//! `setfenv` gives it one of its own. That of a userdata is its user value, if it has one. Those of other objects lie
//! in a weak table.

use super::{WeakMap, run_original};
use perilune_vm::{Closure, NativeInfo, Result, Table, Tag, Thread, Type, Value, Vm};

pub static GLOBAL_FUNCTIONS: [(&str, NativeInfo); 2] =
    [("getfenv", NativeInfo::new(getfenv)), ("setfenv", NativeInfo::new(setfenv))];

pub static DEBUG_FUNCTIONS: [(&str, NativeInfo); 2] =
    [("getfenv", NativeInfo::new(debug_getfenv)), ("setfenv", NativeInfo::new(debug_setfenv))];

const REFUSAL: &str = "'setfenv' cannot change environment of given object";

#[derive(Default)]
struct Environments(WeakMap);

/// The environment that an object has been given, or nil.
#[inline]
pub fn own(vm: &mut Vm, object: Value) -> Value {
    match (object.as_closure(), object.as_userdata().and_then(|userdata| userdata.user_value(0))) {
        (Some(closure), _) => closure.upvalues().first().map(|upvalue| upvalue.get().get()).into(),
        (_, Some(user_value)) => user_value.as_table().into(),
        _ => vm.attachment::<Environments>().0.get(object),
    }
}

#[inline]
pub fn of_object(vm: &mut Vm, object: Value) -> Value {
    Some(own(vm, object)).filter(|own| !own.is_nil()).unwrap_or_else(|| vm.globals())
}

pub fn of_thread(vm: &mut Vm, thread: Thread) -> Value {
    of_object(vm, thread.into())
}

/// Gives a new thread the current one's environment.
pub fn bequeath(vm: &mut Vm, thread: Value) -> Result<()> {
    let environments = &vm.attachment::<Environments>().0;
    let own = environments.get(vm.thread());
    if own.is_nil() && environments.get(thread).is_nil() { Ok(()) } else { environments.set(vm, thread, own) }
}

pub fn set_for_closure(vm: &mut Vm, closure: Closure, environment: Table) -> Result<()> {
    if closure.upvalues().is_empty() {
        return Err(vm.error(REFUSAL));
    }
    let upvalue = vm.new_upvalue(environment.into())?;
    vm.join_upvalue(closure, 0, upvalue);
    Ok(())
}

pub fn set_for_object(vm: &mut Vm, object: Value, environment: Table) -> Result<()> {
    match object.as_closure() {
        Some(closure) => set_for_closure(vm, closure, environment),
        None if object.as_thread() == Some(vm.main_thread()) => vm.set_globals(environment.into()),
        None if object.as_userdata().is_some_and(|it| vm.set_user_value(it, 0, environment.into())) => Ok(()),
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
    let frame = usize::try_from(level).ok().and_then(|level| vm.levels(vm.thread()).nth(level));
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

pub fn has_environment(value: Value) -> bool {
    matches!(value.tag(), Tag::Closure | Tag::Native | Tag::Userdata | Tag::Thread) && !value.is_c_data()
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
    (POSITION - 2..POSITION).try_for_each(|position| vm.optional(position, Vm::check_string).map(drop))?;
    if POSITION == 4 && !vm.argument(1).is_text() {
        vm.check_type(1, Type::Function)?;
    }
    vm.set_height(POSITION)?;
    vm.replace(POSITION, environment);
    run_original(vm)
}
