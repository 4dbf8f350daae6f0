//! Locals, upvalues and user values.

use super::{check_small_integer, frame_at, subject_thread};
use perilune_vm::debug::Frame;
use perilune_vm::{Result, Thread, Type, Value, Vm};

/// The index for a number that counts from 1. It is out of every range if the number is not positive.
fn from_one(number: i32) -> usize {
    (number as usize).wrapping_sub(1)
}

fn give_name(vm: &mut Vm, name: Option<&[u8]>) -> Result<usize> {
    match name {
        Some(name) => vm.give_string(name),
        None => vm.give(Value::NIL),
    }
}

fn check_frame(vm: &mut Vm, thread: Thread, position: usize) -> Result<Frame> {
    let level = check_small_integer(vm, position)?;
    frame_at(vm, thread, level).ok_or_else(|| vm.argument_error(position, "level out of range"))
}

pub fn getlocal(vm: &mut Vm) -> Result<usize> {
    let (thread, first) = subject_thread(vm);
    let number = check_small_integer(vm, first + 1)?;
    if vm.argument(first).is_function() {
        let closure = vm.argument(first).as_closure().filter(|_| number > 0);
        return give_name(
            vm,
            closure.as_ref().and_then(|closure| closure.proto.bytecode.local_name(number as usize, 0)),
        );
    }
    let Some((name, slot)) = check_frame(vm, thread, first)?.local(number.into(), vm.dialect().messages) else {
        return vm.give(Value::NIL);
    };
    let results = [vm.new_string(&name)?.into(), slot.get()];
    vm.push_all(results)
}

pub fn setlocal(vm: &mut Vm) -> Result<usize> {
    let (thread, first) = subject_thread(vm);
    vm.check_integer(first)?;
    let number = check_small_integer(vm, first + 1)?;
    let (frame, value) = (check_frame(vm, thread, first)?, vm.check_any(first + 2)?);
    let local = frame.local(number.into(), vm.dialect().messages);
    if let Some((_, slot)) = local {
        vm.set_local(frame, slot, value);
    }
    give_name(vm, local.as_ref().map(|(name, _)| &**name))
}

/// The function at `position`, and the index of the upvalue that the next argument names.
fn check_upvalue(vm: &mut Vm, position: usize) -> Result<(Value, usize)> {
    let index = from_one(check_small_integer(vm, position + 1)?);
    Ok((vm.check_type(position, Type::Function)?, index))
}

pub fn getupvalue(vm: &mut Vm) -> Result<usize> {
    let (function, index) = check_upvalue(vm, 1)?;
    let Some((name, value)) = vm.upvalue_of(function, index) else { return Ok(0) };
    let name = vm.new_string(&name)?;
    vm.push_all([name.into(), value])
}

pub fn setupvalue(vm: &mut Vm) -> Result<usize> {
    vm.check_any(3)?;
    let (function, index) = check_upvalue(vm, 1)?;
    // A native may still be using the old value, such as the coroutine that it has resumed.
    if let (Some(_), Some((_, old))) = (function.as_native(), vm.upvalue_of(function, index)) {
        _ = old.as_object().map(|object| vm.make_permanent(object));
    }
    // Of extra arguments, 5.4.8 takes the last.
    vm.set_upvalue_of(function, index, vm.argument(vm.height())).map_or(Ok(0), |name| vm.give_string(&*name))
}

pub fn upvalueid(vm: &mut Vm) -> Result<usize> {
    let (function, index) = check_upvalue(vm, 1)?;
    vm.give(vm.upvalue_id(function, index).map(|address| Value::light_userdata(address as *mut _)))
}

pub fn upvaluejoin(vm: &mut Vm) -> Result<usize> {
    let mut check_existing = |position| {
        let (function, index) = check_upvalue(vm, position)?;
        vm.check_argument(position + 1, vm.upvalue_id(function, index).is_some(), "invalid upvalue index")?;
        Ok((function, index))
    };
    let ((target, target_index), (source, source_index)) = (check_existing(1)?, check_existing(3)?);
    let target = target.as_closure().ok_or_else(|| vm.argument_error(1, "Lua function expected"))?;
    let source = source.as_closure().ok_or_else(|| vm.argument_error(3, "Lua function expected"))?;
    vm.join_upvalue(target, target_index, source.upvalues()[source_index].get());
    Ok(0)
}

pub fn getuservalue(vm: &mut Vm) -> Result<usize> {
    let index = vm.optional(2, check_small_integer)?.map_or(0, from_one);
    match vm.argument(1).as_userdata().and_then(|userdata| userdata.user_value(index)) {
        Some(value) => vm.push_all([value, Value::TRUE]),
        None => vm.give(Value::NIL),
    }
}

pub fn setuservalue(vm: &mut Vm) -> Result<usize> {
    let index = vm.optional(3, check_small_integer)?.map_or(0, from_one);
    let userdata = vm.argument(1).as_userdata().ok_or_else(|| vm.type_error(1, "userdata"))?;
    let value = vm.check_any(2)?;
    let stored = vm.set_user_value(userdata, index, value);
    vm.give(stored.then_some(userdata))
}
