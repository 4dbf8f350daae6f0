//! The four standard searchers. The upvalue of each is the `package` table.

use super::c_modules::{Linked, link_module};
use super::embedded::has_embedded_files;
use super::{check_name, complaint_opening, path};
use crate::chunk::{ANY_MODE, load_file};
use crate::fields::{PRELOAD, get_field};
use perilune_bytecode::before_nul;
use perilune_os::platform::SEPARATOR;
use perilune_vm::{NativeInfo, Raised, Result, Str, Value, Vm};

pub static ALL: [NativeInfo; 4] =
    [NativeInfo::new(preloaded), NativeInfo::new(lua_file), NativeInfo::new(c_library), NativeInfo::new(c_root)];

fn preloaded(vm: &mut Vm) -> Result<usize> {
    let name = check_name(vm)?;
    let preload = if vm.dialect().searchers_are_of_51 {
        let preload = get_field(vm, vm.current_native().upvalue(0), "preload")?;
        preload.as_table().ok_or_else(|| vm.error("'package.preload' must be a table"))?.into()
    } else {
        get_field(vm, vm.registry(), PRELOAD)?
    };
    let loader = vm.index(preload, name)?;
    if loader.is_nil() {
        return give_joined(vm, &[complaint_opening(vm), b"no field package.preload['", name.bytes(), b"']"]);
    }
    vm.give(loader)?;
    give_joined(vm, &[b":preload:"]).map(|_| 2)
}

fn give_joined(vm: &mut Vm, parts: &[&[u8]]) -> Result<usize> {
    let text = vm.retrying([], |vm| vm.new_joined_string(parts))?;
    vm.give(text)
}

/// Pushes the name of the module's file and returns it, or else pushes the list of those that were tried.
fn find_file(vm: &mut Vm, module: &[u8], setting: &path::Setting) -> Result<Option<Str>> {
    let path = get_field(vm, vm.current_native().upvalue(0), setting.field)?;
    let path = vm.coerce_to_string(path)?;
    let path = path.ok_or_else(|| vm.error(format!("'package.{}' must be a string", setting.field)))?;
    // Such a program has its modules too, and its message for a missing one is clearer without "no file ''".
    if path.is_empty() && has_embedded_files(vm) {
        return vm.give(Value::NIL).map(|_| None);
    }
    vm.give(path)?;
    let found = vm.retrying([], |vm| path::search(vm, module, path.bytes(), b".", SEPARATOR.as_bytes()))?;
    vm.pop();
    vm.push(found.unwrap_or_else(|tried| tried))?;
    Ok(found.ok())
}

fn broken_module(vm: &mut Vm, name: Str, file: Str, reason: &[u8]) -> Raised {
    let parts =
        [b"error loading module '", name.bytes(), b"' from file '", file.bytes(), b"':\n\t", before_nul(reason)];
    vm.error_of_parts(&parts)
}

fn lua_file(vm: &mut Vm) -> Result<usize> {
    let name = check_name(vm)?;
    let Some(file) = find_file(vm, name.bytes(), &path::LUA_MODULES)? else { return Ok(1) };
    match load_file(vm, Some(file.bytes()), ANY_MODE) {
        Ok(loader) => vm.push_all([loader.into(), file.into()]),
        Err(error) => {
            let reason = vm.coerce_to_string(error.message())?;
            Err(broken_module(vm, name, file, reason.as_ref().map_or(b"(null)", Str::bytes)))
        }
    }
}

fn c_library(vm: &mut Vm) -> Result<usize> {
    let name = check_name(vm)?;
    let Some(file) = find_file(vm, name.bytes(), &path::C_MODULES)? else { return Ok(1) };
    match link_module(vm, file.bytes(), name.bytes())? {
        Linked::Found(loader) => vm.push_all([loader, file.into()]),
        Linked::NoLibrary(reason) | Linked::NoSymbol(reason) => Err(broken_module(vm, name, file, &reason)),
    }
}

/// Looks for `a.b.c` in the library of `a`.
fn c_root(vm: &mut Vm) -> Result<usize> {
    let name = check_name(vm)?;
    let Some(dot) = memchr::memchr(b'.', name.bytes()) else { return Ok(0) };
    let Some(file) = find_file(vm, &name.bytes()[..dot], &path::C_MODULES)? else { return Ok(1) };
    match link_module(vm, file.bytes(), name.bytes())? {
        Linked::Found(loader) => vm.push_all([loader, file.into()]),
        Linked::NoLibrary(reason) => Err(broken_module(vm, name, file, &reason)),
        Linked::NoSymbol(_) => {
            give_joined(vm, &[complaint_opening(vm), b"no module '", name.bytes(), b"' in file '", file.bytes(), b"'"])
        }
    }
}
