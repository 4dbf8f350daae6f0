//! What the table extensions and vectors call.

use super::Attempt;
use perilune_vm::object::flag;
use perilune_vm::{Table, Vm};

/// Declines sizes that might raise an error.
pub extern "C" fn new_sized_table(vm: &mut Vm, elements: usize, others: usize) -> Option<Table> {
    (elements | others < 1 << 24).then(|| vm.new_table_sized(elements, others).ok())?
}

pub extern "C" fn clone_table(vm: &mut Vm, table: Table) -> Option<Table> {
    vm.clone_table(table).ok()
}

/// Declines a table whose clearing would fire watchpoints.
pub extern "C" fn clear_table(vm: &mut Vm, table: Table) -> Attempt {
    (!table.has_flag(flag::WATCHED | flag::FROZEN)).then(|| vm.clear_table(table)).is_some().into()
}

pub extern "C" fn sine(angle: f64) -> f64 {
    angle.sin()
}

pub extern "C" fn cosine(angle: f64) -> f64 {
    angle.cos()
}
