//! Named fields, read and written as Lua code would: through metamethods.

use perilune_vm::{Result, Value, Vm};

/// The registry's name for `package.loaded`.
pub const LOADED: &str = "_LOADED";
/// The registry's name for `package.preload`.
pub const PRELOAD: &str = "_PRELOAD";
/// A true value under this name in the registry has the libraries ignore environment variables.
pub const NO_ENVIRONMENT: &str = "LUA_NOENV";

pub fn get_field(vm: &mut Vm, object: impl Into<Value>, name: impl AsRef<[u8]>) -> Result<Value> {
    let key = vm.new_string(name.as_ref())?;
    vm.index(object.into(), key)
}

pub fn set_field(vm: &mut Vm, object: impl Into<Value>, name: impl AsRef<[u8]>, value: impl Into<Value>) -> Result<()> {
    let key = vm.new_string(name.as_ref())?;
    vm.set_index(object.into(), key, value)
}

/// The table of that name in the registry, made if there is none.
pub fn registry_table(vm: &mut Vm, name: &str) -> Result<perilune_vm::Table> {
    if let Some(table) = vm.raw_get_field(vm.registry(), name)?.as_table() {
        return Ok(table);
    }
    let table = vm.new_dictionary(0)?;
    vm.raw_set_field(vm.registry(), name, table).map(|()| table)
}
