//! The `debug` library, which must not show the upvalue that holds a function's environment.

use super::{result, run_original};
use perilune_bytecode::before_nul;
use perilune_vm::{NativeInfo, Result, Tag, Type, Value, Vm};

pub static FUNCTIONS: [(&str, NativeInfo); 8] = [
    ("gethook", NativeInfo::new(gethook)),
    ("getinfo", NativeInfo::new(getinfo)),
    ("getupvalue", NativeInfo::new(|vm| pass_environment(vm, 1).and_then(|()| run_original(vm)))),
    ("setmetatable", NativeInfo::new(setmetatable)),
    (
        "setupvalue",
        NativeInfo::new(|vm| vm.check_any(3).and_then(|_| pass_environment(vm, 1)).and_then(|()| run_original(vm))),
    ),
    ("traceback", NativeInfo::new(traceback)),
    ("upvalueid", NativeInfo::new(|vm| check_upvalue(vm, 1).and_then(|()| run_original(vm)))),
    ("upvaluejoin", NativeInfo::new(upvaluejoin)),
];

/// At `position` is a function, and after it the number of an upvalue.
fn pass_environment(vm: &mut Vm, position: usize) -> Result<()> {
    let number = vm.check_integer(position + 1)?;
    if vm.argument(position).tag() == Tag::Closure && number > 0 {
        vm.replace(position + 1, number.saturating_add(1));
    }
    Ok(())
}

fn check_upvalue(vm: &mut Vm, position: usize) -> Result<()> {
    let function = vm.check_type(position, Type::Function)?;
    pass_environment(vm, position)?;
    let index = (vm.check_integer(position + 1)? as usize).wrapping_sub(1);
    vm.check_argument(position + 1, vm.upvalue_id(function, index).is_some(), "index out of range")
}

fn upvaluejoin(vm: &mut Vm) -> Result<usize> {
    for position in [1, 3] {
        let is_lua = vm.check_type(position, Type::Function)?.tag() == Tag::Closure;
        vm.check_argument(position, is_lua, "Lua function expected")?;
        check_upvalue(vm, position)?;
    }
    run_original(vm)
}

fn setmetatable(vm: &mut Vm) -> Result<usize> {
    run_original(vm)?;
    if let Some(userdata) = vm.argument(1).as_userdata().filter(|it| it.class.is_none() && it.metatable().is_some()) {
        vm.owe_finalizer(userdata);
    }
    vm.give(true)
}

fn gethook(vm: &mut Vm) -> Result<usize> {
    match run_original(vm)? {
        1 => Ok(1 + vm.give_string("")? + vm.give(0)?),
        count => Ok(count),
    }
}

fn first_after_thread(vm: &Vm) -> usize {
    1 + usize::from(vm.argument(1).as_thread().is_some())
}

/// Unlike no message, a nil one is handed back.
fn traceback(vm: &mut Vm) -> Result<usize> {
    let first = first_after_thread(vm);
    if vm.height() >= first && vm.argument(first).is_nil() { vm.give(Value::NIL) } else { run_original(vm) }
}

fn getinfo(vm: &mut Vm) -> Result<usize> {
    let (first, thread) = (first_after_thread(vm), vm.argument(1).as_thread().unwrap_or(vm.thread()));
    let (subject, options) = (vm.argument(first), vm.optional(first + 1, Vm::check_string)?);
    let function = match vm.to_number(subject) {
        Some(level) => match usize::try_from(level.to_float() as i64).ok().and_then(|it| vm.levels(thread).nth(it)) {
            Some(frame) => frame.function(),
            None => return vm.give(Value::NIL),
        },
        None if subject.is_function() => subject,
        None => return Err(vm.argument_error(first, "function or level expected")),
    };
    match options {
        Some(options) => {
            let are_known = before_nul(options.bytes()).iter().all(|option| b"SlunLf".contains(option));
            vm.check_argument(first + 1, are_known, "invalid option")?;
        }
        None => {
            vm.set_height(first)?;
            vm.retrying([], |vm| vm.give_string("flnSu"))?;
        }
    }
    let count = run_original(vm)?;
    let Some(report) = result(vm, count, 0).as_table() else { return Ok(count) };
    if let Some(upvalues @ 1..) = vm.raw_get_field(report, "nups")?.as_integer() {
        vm.raw_set_field(report, "nups", upvalues - i64::from(function.tag() == Tag::Closure))?;
    }
    Ok(count)
}
