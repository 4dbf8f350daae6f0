//! Freezing a table with all that it reaches, so that every environment can share it.

use super::functions::is_bound;
use super::strings::is_fallback;
use perilune_vm::{Result, Table, Value, Vm};
use std::collections::HashSet;

/// Freezes the table, and the tables among its keys, values and metatables. After an error, none has been frozen.
pub fn freeze(vm: &mut Vm, root: Table) -> Result<()> {
    let (mut found, mut waiting) = (HashSet::<Table, foldhash::fast::RandomState>::default(), vec![root]);
    while let Some(table) = waiting.pop() {
        if table.is_frozen() || !found.insert(table) {
            continue;
        }
        let members = table.entries().flat_map(<[Value; 2]>::from);
        // Through these, one script could reach the template, which all later ones are copied from.
        if vm.globals().as_table() == Some(table) || table.entries().flat_map(<[Value; 2]>::from).any(is_bound) {
            return Err(vm.error("cannot freeze a table that reaches the globals, or a sandbox's 'load' or 'require'"));
        }
        waiting.extend(members.filter_map(|member| member.as_table()));
        waiting.extend(table.metatable().filter(|&metatable| !is_fallback(vm, metatable)));
    }
    for table in found {
        // Scripts would see this metatable, and could change it.
        if table.metatable().is_some_and(|metatable| is_fallback(vm, metatable)) {
            vm.set_metatable(table.into(), None);
        }
        vm.freeze(table);
    }
    Ok(())
}
