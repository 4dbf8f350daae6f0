//! The `io` and `os` libraries: how the end of a process is told, and what can be written.

use super::{replace_functions, result, run_original};
use crate::buffer::Queue;
use perilune_bytecode::doubles::narrow;
use perilune_stdlib::io::{file_write_leaf, write_leaf};
use perilune_stdlib::system::{Errno, check_c_string};
use perilune_vm::{NativeInfo, Result, Value, Vm};

pub static IO_FUNCTIONS: [(&str, NativeInfo); 5] = [
    ("close", NativeInfo::new(close)),
    ("input", NativeInfo::new(choose_default)),
    ("lines", NativeInfo::new(|vm| run_original(vm).and_then(|count| vm.give(result(vm, count, 0))))),
    ("output", NativeInfo::new(choose_default)),
    ("write", NativeInfo::new(write).with_leaf(write_leaf)),
];

static METHODS: [(&str, NativeInfo); 2] =
    [("close", NativeInfo::new(close)), ("write", NativeInfo::new(write).with_leaf(file_write_leaf))];

pub static OS_FUNCTIONS: [(&str, NativeInfo); 3] = [
    ("difftime", NativeInfo::new(difftime)),
    ("execute", NativeInfo::new(execute)),
    ("rename", NativeInfo::new(rename)),
];

/// Scripts add methods to the metatable of files, which is its own `__index`.
pub fn adapt_files(vm: &mut Vm) -> Result<()> {
    let Some(metatable) = vm.raw_get_field(vm.registry(), "FILE*")?.as_table() else { return Ok(()) };
    let Some(methods) = vm.raw_get_field(metatable, "__index")?.as_table() else { return Ok(()) };
    methods.entries().try_for_each(|(name, method)| vm.raw_set(metatable, name, method))?;
    vm.raw_set_field(metatable, "__index", metatable)?;
    ["__close", "__name"].into_iter().try_for_each(|name| vm.raw_set_field(metatable, name, Value::NIL))?;
    replace_functions(vm, metatable, &METHODS)
}

/// The status as `wait` gives it, if the `count` results tell how a process ended.
fn wait_status(vm: &Vm, count: usize) -> Option<i64> {
    let code = result(vm, count, 2).as_integer()?;
    match result(vm, count, 1).as_bytes()? {
        b"exit" => Some(code << perilune_os::platform::EXIT_CODE_SHIFT),
        b"signal" => Some(code),
        _ => None,
    }
}

fn close(vm: &mut Vm) -> Result<usize> {
    let count = run_original(vm)?;
    if wait_status(vm, count).is_some() { vm.give(Value::TRUE) } else { Ok(count) }
}

fn choose_default(vm: &mut Vm) -> Result<usize> {
    if vm.argument(1).as_userdata().is_none() {
        vm.optional(1, Vm::check_string)?;
    }
    run_original(vm)
}

fn difftime(vm: &mut Vm) -> Result<usize> {
    let (earlier, later) = (vm.optional_integer(2, 0)?, vm.check_integer(1)?);
    let is_valid = perilune_os::platform::HAS_NEGATIVE_TIMES || earlier.min(later) >= 0;
    vm.give(narrow(if is_valid { later as f64 - earlier as f64 } else { 0.0 }))
}

/// A failure names the old file.
fn rename(vm: &mut Vm) -> Result<usize> {
    let (name, count) = (check_c_string(vm, 1)?, run_original(vm)?);
    result(vm, count, 2).as_integer().map_or(Ok(count), |number| Errno(number as i32).give(vm, Some(&name)))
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
        }
    }
    run_original(vm)
}
