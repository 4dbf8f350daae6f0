//! The `debug` library.

mod hooks;
mod info;
mod variables;

use crate::base::check_metatable;
use crate::chunk::{ANY_MODE, catchable, load_bytes};
use crate::console;
use perilune_bytecode::before_nul;
use perilune_bytecode::dialect::Wording;
use perilune_vm::call::MAX_C_LEVELS;
use perilune_vm::debug::Frame;
use perilune_vm::{Leaf, NativeInfo, Result, Table, Thread, Vm};

static FUNCTIONS: [(&str, NativeInfo); 16] = [
    ("debug", NativeInfo::new(debug)),
    ("getuservalue", NativeInfo::new(variables::getuservalue)),
    ("gethook", NativeInfo::new(|vm| vm.repeatable(hooks::gethook))),
    ("getinfo", NativeInfo::new(|vm| vm.repeatable(info::getinfo))),
    ("getlocal", NativeInfo::new(|vm| vm.repeatable(variables::getlocal))),
    ("getregistry", NativeInfo::new(getregistry)),
    ("getmetatable", NativeInfo::new(getmetatable).with_leaf(getmetatable_leaf)),
    ("getupvalue", NativeInfo::new(|vm| vm.repeatable(variables::getupvalue))),
    ("upvaluejoin", NativeInfo::new(variables::upvaluejoin)),
    ("upvalueid", NativeInfo::new(variables::upvalueid)),
    ("setuservalue", NativeInfo::new(variables::setuservalue)),
    ("sethook", NativeInfo::new(hooks::sethook)),
    ("setlocal", NativeInfo::new(variables::setlocal)),
    ("setmetatable", NativeInfo::new(setmetatable)),
    ("setupvalue", NativeInfo::new(variables::setupvalue)),
    ("traceback", NativeInfo::new(|vm| vm.repeatable(info::traceback))),
];

static DEPRECATED: [(&str, NativeInfo); 1] = [("setcstacklimit", NativeInfo::new(setcstacklimit))];

pub fn open(vm: &mut Vm) -> Result<Table> {
    let library = vm.new_library(&FUNCTIONS)?;
    if vm.dialect().keeps_deprecated_functions {
        vm.set_functions(library, &DEPRECATED)?;
    }
    Ok(library)
}

/// The thread that an optional first argument names, and the position of the argument after it.
fn subject_thread(vm: &Vm) -> (Thread, usize) {
    vm.argument(1).as_thread().map_or((vm.thread(), 1), |thread| (thread, 2))
}

/// Levels and indices are cut to 32 bits, as in 5.4.8.
fn check_small_integer(vm: &mut Vm, position: usize) -> Result<i32> {
    vm.check_integer(position).map(|integer| integer as i32)
}

fn frame_at(vm: &Vm, thread: Thread, level: i32) -> Option<Frame> {
    vm.levels(thread).nth(level.try_into().ok()?)
}

fn getregistry(vm: &mut Vm) -> Result<usize> {
    vm.give(vm.registry())
}

fn getmetatable(vm: &mut Vm) -> Result<usize> {
    let value = vm.check_any(1)?;
    vm.give(vm.metatable_of(value))
}

fn getmetatable_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    call.give(vm.metatable_of(*call.arguments().first()?))
}

fn setmetatable(vm: &mut Vm) -> Result<usize> {
    let (value, metatable) = (vm.argument(1), check_metatable(vm, 2)?);
    value.as_table().map_or(Ok(()), |table| vm.check_not_frozen(table))?;
    vm.set_metatable(value, metatable);
    vm.give(value)
}

fn setcstacklimit(vm: &mut Vm) -> Result<usize> {
    vm.check_integer(1)?;
    vm.give(i64::from(MAX_C_LEVELS))
}

fn debug(vm: &mut Vm) -> Result<usize> {
    const LONGEST_COMMAND: usize = 249;
    loop {
        console::write_error(b"lua_debug> ");
        let Some(line) = console::read_line_within(LONGEST_COMMAND).filter(|line| line != b"cont\n") else {
            return Ok(0);
        };
        let outcome = load_bytes(vm, before_nul(&line), b"=(debug command)", ANY_MODE)
            .and_then(|command| vm.protect(|vm| vm.call_with(command.into(), &[], Some(0))));
        if let Err(failure) = outcome {
            let error = catchable(vm, failure)?;
            vm.push(error)?;
            let is_shown = vm.dialect().runtime_errors == Wording::Detailed
                || error.as_string().is_some()
                || error.as_number().is_some();
            let text = if is_shown { vm.display(error)? } else { vm.new_string(b"(error object is not a string)")? };
            console::write_error(&[before_nul(text.bytes()), b"\n"].concat());
        }
        vm.set_height(0)?;
    }
}
