//! Deep copies of tables.

use super::strings::is_fallback;
use perilune_vm::{Native, Result, Table, Value, Vm};
use std::collections::HashMap;

/// About as many tables as the libraries have.
const USUAL: usize = 14;

/// Copies values with all the tables that they reach but frozen ones, keeping cycles and sharing. It reaches no
/// safepoint, so what it has made needs no roots.
pub struct Copier {
    /// Functions that stand for every native of their kind.
    bound: [Native; 2],
    copies: HashMap<Table, Table, foldhash::fast::RandomState>,
    /// Copies that still refer to the originals' tables.
    shallow: Vec<(Table, Table)>,
}

impl Copier {
    pub fn new(bound: [Native; 2]) -> Copier {
        Copier {
            bound,
            copies: HashMap::with_capacity_and_hasher(USUAL, Default::default()),
            shallow: Vec::with_capacity(USUAL),
        }
    }

    /// Has `copy` stand for `original`, as it is.
    pub fn substitute(&mut self, original: Table, copy: Table) {
        self.copies.insert(original, copy);
    }

    /// Has `copy`, a clone of `original`, stand for it, and be completed by [`Copier::finish`].
    pub fn adopt(&mut self, original: Table, copy: Table) {
        self.substitute(original, copy);
        self.shallow.push((original, copy));
    }

    /// What stands for a value. A table's copy is complete only after [`Copier::finish`].
    #[inline(always)]
    pub fn start(&mut self, vm: &mut Vm, value: Value) -> Result<Value> {
        match (value.as_native(), value.as_table()) {
            (Some(native), _) => {
                Ok(self.bound.into_iter().find(|bound| native.is(bound.info)).unwrap_or(native).into())
            }
            (_, Some(table)) if !table.is_frozen() => self.copy_of(vm, table),
            _ => Ok(value),
        }
    }

    fn copy_of(&mut self, vm: &mut Vm, table: Table) -> Result<Value> {
        if !self.copies.contains_key(&table) {
            self.adopt(table, vm.clone_table(table)?);
        }
        Ok(self.copies[&table].into())
    }

    pub fn finish(mut self, vm: &mut Vm) -> Result<()> {
        while let Some((original, copy)) = self.shallow.pop() {
            for (key, value) in original.entries() {
                let (new_key, new_value) = (self.start(vm, key)?, self.start(vm, value)?);
                if new_key.payload() != key.payload() {
                    vm.raw_set(copy, key, Value::NIL)?;
                }
                if new_key.payload() != key.payload() || new_value.payload() != value.payload() {
                    vm.raw_set(copy, new_key, new_value)?;
                }
            }
            let metatable = self.start(vm, original.metatable().filter(|&it| !is_fallback(vm, it)).into())?;
            vm.set_metatable(copy.into(), metatable.as_table());
        }
        Ok(())
    }
}
