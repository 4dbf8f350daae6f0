//! C modules: which symbol opens one, and the hook through which the C API links them.

use crate::system::open_to_read;
use perilune_bytecode::before_nul;
use perilune_vm::{Result, Value, Vm};
use std::cell::Cell;

/// What came of looking for a function in a shared library. The failures carry the system's message.
pub enum Linked {
    Found(Value),
    NoLibrary(Vec<u8>),
    NoSymbol(Vec<u8>),
}

/// Links the library at `path`, and finds the C function `symbol`. With no symbol, it makes the library's names
/// global and finds `true`. Neither name holds a NUL.
pub type CLoader = fn(vm: &mut Vm, path: &[u8], symbol: Option<&[u8]>) -> Result<Linked>;

#[derive(Default)]
struct Installed(Cell<Option<CLoader>>);

/// Lets `package.loadlib` and the C searchers load libraries.
pub fn set_c_loader(vm: &mut Vm, loader: CLoader) {
    vm.attachment::<Installed>().0.set(Some(loader));
}

fn link(vm: &mut Vm, path: &[u8], symbol: Option<&[u8]>) -> Result<Linked> {
    vm.check_room_to_copy(path.len() + symbol.map_or(0, <[u8]>::len))?;
    // The system's loader does not say why it fails, so this frees a descriptor beforehand if none is left.
    drop(open_to_read(vm, b"/")?);
    match vm.attachment::<Installed>().0.get() {
        Some(loader) => loader(vm, path, symbol),
        None => Ok(Linked::NoLibrary(b"dynamic libraries not enabled; check your Lua installation".to_vec())),
    }
}

/// Finds the function that opens `module`. Of a name with a hyphen, the part before it is tried, then the part after.
pub fn link_module(vm: &mut Vm, path: &[u8], module: &[u8]) -> Result<Linked> {
    let mut linked = Linked::NoSymbol(Vec::new());
    for part in module.splitn(2, |&byte| byte == b'-') {
        if matches!(linked, Linked::NoSymbol(_)) {
            let name = part.iter().map(|&byte| if byte == b'.' { b'_' } else { byte });
            linked = link(vm, path, Some(&b"luaopen_".iter().copied().chain(name).collect::<Vec<_>>()))?;
        }
    }
    Ok(linked)
}

pub(super) fn loadlib(vm: &mut Vm) -> Result<usize> {
    let (path, symbol) = (vm.check_string(1)?, vm.check_string(2)?);
    let (path, symbol) = (before_nul(path.bytes()), before_nul(symbol.bytes()));
    let (message, stage) = match link(vm, path, Some(symbol).filter(|symbol| !symbol.starts_with(b"*")))? {
        Linked::Found(function) => return vm.give(function),
        Linked::NoLibrary(message) if vm.attachment::<Installed>().0.get().is_none() => (message, "absent"),
        Linked::NoLibrary(message) => (message, "open"),
        Linked::NoSymbol(message) => (message, "init"),
    };
    let results = [Value::NIL, vm.new_string(&message)?.into(), vm.new_string(stage.as_bytes())?.into()];
    vm.push_all(results)
}
