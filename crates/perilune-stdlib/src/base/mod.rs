//! The basic library: the functions that are globals of their own.

mod convert;
pub mod gc;
pub mod gc_parameters;
mod load;
mod tables;
pub mod warnings;

pub use convert::tostring_leaf;
pub use load::load;
pub(crate) use tables::check_metatable;

use crate::console;
use crate::fields::set_field;
use perilune_vm::native::Builtin;
use perilune_vm::{Intrinsic, Leaf, NativeInfo, Result, Table, Value, Vm};

static FUNCTIONS: [(&str, NativeInfo); 20] = [
    ("assert", NativeInfo::new(|vm| vm.repeatable(assert)).with_leaf(assert_leaf).with_intrinsic(Intrinsic::Assert)),
    ("collectgarbage", NativeInfo::new(gc::collectgarbage)),
    ("dofile", NativeInfo::new(load::dofile)),
    ("error", NativeInfo::new(|vm| vm.repeatable(error))),
    ("getmetatable", tables::GETMETATABLE),
    ("ipairs", tables::IPAIRS),
    ("loadfile", NativeInfo::new(load::loadfile)),
    ("load", NativeInfo::new(load::load)),
    ("pairs", tables::PAIRS),
    ("print", NativeInfo::new(print)),
    ("warn", NativeInfo::new(warnings::warn)),
    ("rawequal", tables::RAWEQUAL),
    ("rawlen", tables::RAWLEN),
    ("rawget", tables::RAWGET),
    ("rawset", tables::RAWSET),
    ("select", NativeInfo::new(select).with_leaf(select_leaf).with_intrinsic(Intrinsic::Select)),
    ("setmetatable", tables::SETMETATABLE),
    ("tonumber", convert::TONUMBER),
    ("tostring", convert::TOSTRING),
    ("type", convert::TYPE),
];

/// Stores the functions in the table of globals, and returns that.
pub fn open(vm: &mut Vm) -> Result<Table> {
    let globals = vm.globals().as_table().ok_or_else(|| vm.error("the global environment is not a table"))?;
    vm.set_functions(globals, &FUNCTIONS)?;
    for (name, builtin) in [("next", Builtin::Next), ("pcall", Builtin::Pcall), ("xpcall", Builtin::Xpcall)] {
        vm.raw_set_field(globals, name, vm.builtin(builtin))?;
    }
    set_field(vm, globals, "_G", globals)?;
    let version = vm.new_joined_string(&[b"Lua ", vm.dialect().series().as_bytes()])?;
    set_field(vm, globals, "_VERSION", version).map(|()| globals)
}

fn print(vm: &mut Vm) -> Result<usize> {
    for position in 1..=vm.height() {
        vm.poll_host()?;
        let text = vm.display_retrying(vm.argument(position))?;
        if position > 1 {
            console::write_output(b"\t");
        }
        console::write_output(text.bytes());
    }
    console::write_output(b"\n");
    if vm.dialect().print_flushes {
        console::flush_output();
    }
    Ok(0)
}

fn error(vm: &mut Vm) -> Result<usize> {
    let level = vm.optional_integer(2, 1)? as i32;
    let value = vm.argument(1);
    let value = if level > 0 { with_position(vm, value, level as usize)? } else { value };
    Err(vm.raise(value))
}

/// A string with the position of the function `level` calls up before it. Any other value stays as it is.
pub(crate) fn with_position(vm: &mut Vm, value: Value, level: usize) -> Result<Value> {
    if value.as_string().is_none() {
        return Ok(value);
    }
    let position = vm.new_string(&vm.position(level))?;
    vm.join(&[position.into(), value]).map(Value::from)
}

fn assert(vm: &mut Vm) -> Result<usize> {
    if vm.check_any(1)?.is_truthy() {
        return Ok(vm.height());
    }
    let message = if vm.height() > 1 { vm.argument(2) } else { vm.new_string(b"assertion failed!")?.into() };
    let message = with_position(vm, message, 1)?;
    Err(vm.raise(message))
}

pub fn assert_leaf(_: &mut Vm, call: Leaf) -> Option<usize> {
    call.argument(1).is_truthy().then(|| call.give_all(call.arguments().iter().copied()))?
}

fn asks_for_count(selector: Value) -> bool {
    selector.as_string().is_some_and(|text| text.bytes().starts_with(b"#"))
}

/// How many of the last among `count` values `index` selects.
fn selected(index: i64, count: usize) -> Option<usize> {
    match index {
        1.. => Some(count.saturating_sub(index as usize - 1)),
        0 => None,
        _ => Some(index.unsigned_abs() as usize).filter(|&wanted| wanted <= count),
    }
}

fn select(vm: &mut Vm) -> Result<usize> {
    let count = vm.height().saturating_sub(1);
    if asks_for_count(vm.argument(1)) {
        return vm.give(count as i64);
    }
    selected(vm.check_integer(1)?, count).ok_or_else(|| vm.argument_error(1, "index out of range"))
}

fn select_leaf(_: &mut Vm, call: Leaf) -> Option<usize> {
    let (&selector, values) = call.arguments().split_first()?;
    match selector.as_integer() {
        Some(index) => call.give_all(values[values.len() - selected(index, values.len())?..].iter().copied()),
        None => asks_for_count(selector).then(|| call.give(values.len() as i64))?,
    }
}
