//! The module `perilune.memory`.

use super::{HeapSnapshot, write_snapshot};
use perilune_os::OsStrExt;
use perilune_stdlib::system::{Errno, check_c_string, give_outcome, with_descriptor};
use perilune_vm::{NativeInfo, Result, Value, Vm};
use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io;

static FUNCTIONS: [(&str, NativeInfo); 3] =
    [("snapshot", NativeInfo::new(snapshot)), ("report", NativeInfo::new(report)), ("growth", NativeInfo::new(growth))];

pub fn open(vm: &mut Vm) -> Result<Value> {
    vm.new_library(&FUNCTIONS).map(Value::from)
}

/// `snapshot(file)`
fn snapshot(vm: &mut Vm) -> Result<usize> {
    let path = check_c_string(vm, 1)?;
    let file = with_descriptor(vm, || Ok(File::create(OsStr::from_bytes(path.to_bytes()))?))?;
    let outcome = file.and_then(|mut file| Ok(write_snapshot(vm, &mut file)?));
    give_outcome(vm, outcome, Some(&path))
}

/// `report([file])`
fn report(vm: &mut Vm) -> Result<usize> {
    let path = vm.optional(1, check_c_string)?;
    match read(vm, path.as_deref()) {
        Ok(snapshot) => give_text(vm, snapshot.report()),
        Err(error) => give_failure(vm, error, path.as_deref()),
    }
}

/// `growth(earlier [, later])`
fn growth(vm: &mut Vm) -> Result<usize> {
    let (first, second) = (check_c_string(vm, 1)?, vm.optional(2, check_c_string)?);
    match (read(vm, Some(&first)), read(vm, second.as_deref())) {
        (Ok(earlier), Ok(later)) => give_text(vm, later.growth_since(&earlier)),
        (Err(error), _) => give_failure(vm, error, Some(&first)),
        (_, Err(error)) => give_failure(vm, error, second.as_deref()),
    }
}

/// The snapshot in a file, or else one of the heap as it is.
fn read(vm: &mut Vm, path: Option<&CStr>) -> io::Result<HeapSnapshot> {
    let Some(path) = path else {
        let mut bytes = Vec::new();
        return write_snapshot(vm, &mut bytes).and_then(|()| HeapSnapshot::read(&bytes[..]));
    };
    HeapSnapshot::read(File::open(OsStr::from_bytes(path.to_bytes()))?)
}

fn give_text(vm: &mut Vm, text: String) -> Result<usize> {
    vm.retrying([], |vm| vm.give_string(&text))
}

fn give_failure(vm: &mut Vm, error: io::Error, path: Option<&CStr>) -> Result<usize> {
    if let Some(number) = perilune_os::errno::of(&error) {
        return Errno(number).give(vm, path);
    }
    let (name, reason) = (path.map_or(&b"the heap"[..], CStr::to_bytes), error.to_string());
    let message = vm.retrying([], |vm| vm.new_joined_string(&[name, b": ", reason.as_bytes()]))?;
    vm.push_all([Value::NIL, message.into()])
}
