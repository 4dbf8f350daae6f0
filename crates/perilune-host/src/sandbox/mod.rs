//! The sandbox.
//!
//! The state's globals are only a template, which no script can reach: each runs in a deep copy, which shares only
//! frozen tables. Copies are ordinary tables, so scripts run at full speed and may extend their own libraries. What
//! cannot be copied is either bound to the copy (`load`, `require`, the random generator), or kept out of reach (the
//! metatables of strings and userdata, the collector's settings).

mod copy;
mod freeze;
mod functions;
mod strings;

pub use freeze::freeze;

use crate::limits::Limits;
use copy::Copier;
use perilune_bytecode::dialect::RandomGenerator;
use perilune_stdlib::Library;
use perilune_stdlib::fields::{LOADED, registry_table};
use perilune_vm::{Closure, Result, Table, Value, Vm};

/// The registry's name for the sequence of the host's searchers. Each takes a module's name and an optional
/// environment, and returns the function that loads the module and its origin, or nothing.
pub const SEARCHERS: &str = "perilune.searchers";

/// The libraries that a sandbox may have. Of each it keeps only what is listed below, if anything is.
pub(crate) const LIBRARIES: [Library; 7] = {
    use Library::*;
    [Base, Coroutine, Table, Os, String, Math, Utf8]
};

#[rustfmt::skip]
const GLOBALS: [&str; 27] = [
    "_G", "_VERSION", "assert", "error", "ipairs", "next", "pairs", "pcall", "print", "rawequal", "rawget", "rawlen",
    "rawset", "select", "setmetatable", "tonumber", "tostring", "type", "xpcall",
    "coroutine", "math", "os", "string", "table", "utf8",
    // Only in LuaJIT's dialect.
    "bit", "unpack",
];
const OS: [&str; 4] = ["clock", "date", "difftime", "time"];

/// Removes the entries of `table` whose names `is_kept` refuses.
pub(crate) fn retain(vm: &mut Vm, table: Table, is_kept: impl Fn(&str) -> bool) -> Result<()> {
    for (key, _) in table.entries() {
        if !key.as_bytes().and_then(|name| str::from_utf8(name).ok()).is_some_and(&is_kept) {
            vm.raw_set(table, key, Value::NIL)?;
        }
    }
    Ok(())
}

pub(crate) fn loaded_library(vm: &mut Vm, library: Library) -> Result<Option<Table>> {
    let loaded = registry_table(vm, LOADED)?;
    Ok(vm.raw_get_field(loaded, library.name())?.as_table())
}

fn template(vm: &Vm) -> Table {
    vm.globals().as_table().expect("nothing in a sandbox can replace the globals")
}

/// Makes a sandbox of a state that has just been equipped.
pub(crate) fn install(vm: &mut Vm) -> Result<()> {
    vm.attachment::<Limits>().is_sandboxed.set(true);
    vm.refuse_binary_chunks();
    let (globals, loaded) = (template(vm), registry_table(vm, LOADED)?);
    retain(vm, globals, |name| GLOBALS.contains(&name))?;
    retain(vm, loaded, |name| GLOBALS.contains(&name))?;
    if let Some(os) = loaded_library(vm, Library::Os)? {
        retain(vm, os, |name| OS.contains(&name))?;
    }
    if let Some(string) = loaded_library(vm, Library::String)? {
        retain(vm, string, |name| name != "dump")?;
    }
    strings::install(vm)?;
    vm.set_functions(globals, &functions::SHARED)?;
    let [load, require] = functions::bind(vm, globals.into(), loaded.into())?;
    vm.raw_set_field(globals, "load", load)?;
    vm.raw_set_field(globals, "require", require)
}

/// A fresh copy of the globals.
pub fn new_environment(vm: &mut Vm) -> Result<Table> {
    let (globals, modules) = (template(vm), registry_table(vm, LOADED)?);
    let (environment, loaded) = (vm.clone_table(globals)?, vm.clone_table(modules)?);
    let mut copier = Copier::new(functions::bind(vm, environment.into(), loaded.into())?);
    copier.adopt(globals, environment);
    copier.adopt(modules, loaded);
    copier.finish(vm)?;
    give_own_generator(vm, environment, loaded).map(|()| environment)
}

/// Even a frozen `math` is copied for this, or one script could seed the numbers of another.
fn give_own_generator(vm: &mut Vm, environment: Table, loaded: Table) -> Result<()> {
    let name = Library::Math.name();
    let Some(math) = vm.raw_get_field(loaded, name)?.as_table() else { return Ok(()) };
    let own = if math.is_frozen() { vm.clone_table(math)? } else { math };
    match vm.dialect().random_generator {
        RandomGenerator::Xoshiro => perilune_stdlib::math::use_own_generator(vm, own)?,
        RandomGenerator::Tausworthe => perilune_ext::luajit::add_generator(vm, own)?,
    }
    if math.is_frozen() {
        vm.set_metatable(own.into(), math.metatable());
        vm.freeze(own);
        for holder in [environment, loaded] {
            if vm.raw_get_field(holder, name)?.as_table() == Some(math) {
                vm.raw_set_field(holder, name, own)?;
            }
        }
    }
    Ok(())
}

/// Gives a script that has just been loaded a fresh environment, if the state is a sandbox.
pub fn isolate(vm: &mut Vm, script: Closure) -> Result<()> {
    if vm.attachment::<Limits>().is_sandboxed.get() {
        let environment = new_environment(vm)?;
        vm.set_upvalue_of(script.into(), 0, environment.into());
    }
    Ok(())
}
