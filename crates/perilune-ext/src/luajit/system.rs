//! The `io` and `os` libraries: how the end of a process is told, and what can be written.

use super::{replace_functions, result, run_original};
use crate::buffer::Queue;
use perilune_vm::{NativeInfo, Result, Value, Vm};

/// They are the methods of files too.
pub static IO_FUNCTIONS: [(&str, NativeInfo); 2] =
    [("close", NativeInfo::new(close)), ("write", NativeInfo::new(write))];

pub static OS_FUNCTIONS: [(&str, NativeInfo); 1] = [("execute", NativeInfo::new(execute))];

/// Scripts add methods to the metatable of files, which is its own `__index`.
pub fn adapt_files(vm: &mut Vm) -> Result<()> {
    let Some(metatable) = vm.raw_get_field(vm.registry(), "FILE*")?.as_table() else { return Ok(()) };
    let Some(methods) = vm.raw_get_field(metatable, "__index")?.as_table() else { return Ok(()) };
    methods.entries().try_for_each(|(name, method)| vm.raw_set(metatable, name, method))?;
    vm.raw_set_field(metatable, "__index", metatable)?;
    replace_functions(vm, metatable, &IO_FUNCTIONS)
}

/// The status as `wait` gives it, if the `count` results tell how a process ended.
fn wait_status(vm: &Vm, count: usize) -> Option<i64> {
    let code = result(vm, count, 2).as_integer()?;
    match result(vm, count, 1).as_bytes()? {
        b"exit" => Some(code << 8),
        b"signal" => Some(code),
        _ => None,
    }
}

fn close(vm: &mut Vm) -> Result<usize> {
    let count = run_original(vm)?;
    if wait_status(vm, count).is_some() { vm.give(Value::TRUE) } else { Ok(count) }
}

fn execute(vm: &mut Vm) -> Result<usize> {
    let count = run_original(vm)?;
    let has_shell = (count == 1).then(|| result(vm, count, 0).is_truthy().into());
    vm.give(wait_status(vm, count).or(has_shell).unwrap_or(-1))
}

fn write(vm: &mut Vm) -> Result<usize> {
    for position in 1..=vm.height() {
        let value = vm.argument(position);
        if let Some(buffer) = Queue::from_value(value) {
            let text = vm.new_string(buffer.bytes())?;
            vm.replace(position, text);
        } else if value.as_number().is_some() {
            vm.check_string(position)?;
        }
    }
    run_original(vm)
}
