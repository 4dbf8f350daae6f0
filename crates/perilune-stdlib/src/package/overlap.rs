//! Loads of one module that overlap, since the host has suspended one task and run another.
//!
//! Each task runs the module, for it could wait for ever on a task that nobody polls. All get the first result.

use crate::fields::registry_table;
use perilune_vm::{Result, Value, Vm};
use std::cell::Cell;

/// The registry's name for a table with weak keys, from what each load has given to its module's name.
const RESULTS: &str = "PERILUNE_MODULE_RESULTS";

#[derive(Default)]
struct HasSuspendedLoad(Cell<bool>);

/// Called when a module's loader has not returned. Tells whether that is for a suspension.
pub fn note_unfinished_load(vm: &mut Vm) -> bool {
    let is_suspending = vm.is_suspending();
    vm.attachment::<HasSuspendedLoad>().0.update(|before| before || is_suspending);
    is_suspending
}

/// What stands for a module whose loader has given `own`: the result of a load that has overtaken it, if there is one.
pub fn first_result(vm: &mut Vm, [loaded, name]: [Value; 2], own: Value, was_suspended: bool) -> Result<Value> {
    if !vm.existing_attachment::<HasSuspendedLoad>().is_some_and(|it| it.0.get()) {
        return Ok(own);
    }
    let results = registry_table(vm, RESULTS)?;
    if results.metatable().is_none() {
        let (metatable, mode) = (vm.new_table()?, vm.new_string(b"k")?);
        vm.raw_set_field(metatable, "__mode", mode)?;
        vm.set_metatable(results.into(), Some(metatable));
    }
    let known = loaded.as_table().map_or(Value::NIL, |loaded| loaded.get(name));
    if was_suspended && results.get(known).raw_equals(name) {
        return Ok(known);
    }
    // Any other value has no identity, and would never leave the table.
    if own.as_table().is_some() || own.is_function() || own.as_userdata().is_some() {
        vm.raw_set(results, own, name)?;
    }
    Ok(own)
}
