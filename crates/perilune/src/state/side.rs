//! Tables in the registry, for what the API attaches to objects that have no room for it.

use super::Context;
use crate::{Result, Table};

#[derive(Clone, Copy)]
pub enum Side {
    /// The values that the host has stored by name. Every other table has weak keys.
    Named,
    /// For each userdata that has some, the table of its user values.
    UserValues,
    /// The hook of each thread, and under `true` that of all.
    Hooks,
    /// The future that each coroutine is waiting for, between two calls of `resume`.
    Futures,
    /// The empty tables that `serde` made from sequences, and under `true` the array metatable.
    #[cfg(feature = "serde")]
    Sequences,
}

impl Context<'_> {
    pub(crate) fn side_table(self, side: Side) -> Result<Table> {
        let name = match side {
            Side::Named => "perilune.named",
            Side::UserValues => "perilune.user values",
            Side::Hooks => "perilune.hooks",
            Side::Futures => "perilune.futures",
            #[cfg(feature = "serde")]
            Side::Sequences => "perilune.sequences",
        };
        let registered = self.allocate(|vm| perilune_stdlib::fields::registry_table(vm, name))?;
        let table = Table(self.root(registered));
        if registered.metatable().is_none() && !matches!(side, Side::Named) {
            table.set_metatable(Some(self.lua().create_table_from([("__mode", "k")])?))?;
        }
        Ok(table)
    }
}
