//! The `os` library.

mod time;

use perilune_os::{OsStrExt, c, process};
use std::ffi::{CStr, OsStr, c_int};

use perilune_os::stack::cancellable;
use perilune_vm::{NativeInfo, Result, Table, Value, Variant, Vm};

use crate::locale;
use crate::system::{Errno, check_c_string, give_exit_status, give_outcome, with_descriptor};

static FUNCTIONS: [(&str, NativeInfo); 11] = [
    ("clock", NativeInfo::new(|vm| vm.give(time::clock())).with_leaf(|_, call| call.give(time::clock()))),
    ("date", NativeInfo::new(|vm| vm.repeatable(time::date))),
    ("difftime", NativeInfo::new(time::difftime)),
    ("execute", NativeInfo::new(execute)),
    ("exit", NativeInfo::new(exit)),
    ("getenv", NativeInfo::new(|vm| vm.repeatable(getenv))),
    ("remove", NativeInfo::new(remove)),
    ("rename", NativeInfo::new(rename)),
    ("setlocale", NativeInfo::new(setlocale)),
    ("time", NativeInfo::new(time::time)),
    ("tmpname", NativeInfo::new(tmpname)),
];

pub fn open(vm: &mut Vm) -> Result<Table> {
    vm.new_library(&FUNCTIONS)
}

fn execute(vm: &mut Vm) -> Result<usize> {
    let command = vm.optional(1, check_c_string)?;
    // SAFETY: the command is a C string, or null to ask whether there is a shell.
    let status = cancellable(|| unsafe { c::system(command.as_deref().map_or(std::ptr::null(), CStr::as_ptr)) });
    if command.is_some() { give_exit_status(vm, status) } else { vm.give(status != 0) }
}

fn exit(vm: &mut Vm) -> Result<usize> {
    let status = match vm.argument(1).variant() {
        Variant::Boolean(succeeded) => c_int::from(!succeeded),
        _ => vm.optional_integer(1, 0)? as c_int,
    };
    if vm.argument(2).is_truthy() {
        vm.close();
        // The frames are gone, so a deadline that stopped a finalizer cannot be raised. It is reported here.
        if let Err(raised) = vm.poll_host() {
            let message = vm.take_error(raised).value;
            let message = message.as_bytes().unwrap_or_default();
            let program = process::arguments().into_iter().next().unwrap_or_default();
            crate::console::write_error(&[&program[..], b": ", message, b"\n"].concat());
            process::exit(libc::EXIT_FAILURE);
        }
    }
    // This ends in the C library's `exit`, which flushes its files.
    process::exit(status)
}

fn getenv(vm: &mut Vm) -> Result<usize> {
    match std::env::var_os(OsStr::from_bytes(check_c_string(vm, 1)?.to_bytes())) {
        Some(value) => vm.give_string(value.as_bytes()),
        None => vm.give(Value::NIL),
    }
}

fn remove(vm: &mut Vm) -> Result<usize> {
    let name = check_c_string(vm, 1)?;
    // SAFETY: the name is a C string.
    give_outcome(vm, Errno::unless(unsafe { c::remove(name.as_ptr()) } == 0), Some(&name))
}

fn rename(vm: &mut Vm) -> Result<usize> {
    let (old, new) = (check_c_string(vm, 1)?, check_c_string(vm, 2)?);
    // SAFETY: both are C strings.
    give_outcome(vm, Errno::unless(unsafe { c::rename(old.as_ptr(), new.as_ptr()) } == 0), None)
}

fn setlocale(vm: &mut Vm) -> Result<usize> {
    const CATEGORIES: [(&str, c_int); 6] = [
        ("all", libc::LC_ALL),
        ("collate", libc::LC_COLLATE),
        ("ctype", libc::LC_CTYPE),
        ("monetary", libc::LC_MONETARY),
        ("numeric", libc::LC_NUMERIC),
        ("time", libc::LC_TIME),
    ];
    let (name, category) = (vm.optional(1, check_c_string)?, vm.check_option(2, Some("all"), &CATEGORIES)?);
    match locale::set(category, name.as_deref()) {
        Some(current) => vm.give_string(current),
        None => vm.give(Value::NIL),
    }
}

fn tmpname(vm: &mut Vm) -> Result<usize> {
    let name = with_descriptor(vm, || perilune_os::files::new_temporary().ok_or_else(Errno::last))?;
    let name = name.map_err(|_| vm.error("unable to generate a unique filename"))?;
    vm.retrying([], |vm| vm.give_string(&name))
}
