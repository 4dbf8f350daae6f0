//! Tables that no program can change, so that scripts which must stay apart can share them.
//!
//! Every store tests the flag, and a fast path that finds it leaves the error to the general one. Compiled code does
//! without the test until the state freezes its first table.

use super::Table;
use crate::object::flag;
use crate::watch::WatchKey;
use crate::{Raised, Result, Vm};

impl Table {
    #[inline(always)]
    pub fn is_frozen(self) -> bool {
        self.has_flag(flag::FROZEN)
    }
}

impl Vm {
    /// Fixes the entries and the metatable of one table, for good.
    pub fn freeze(&mut self, table: Table) {
        if !std::mem::replace(&mut self.tables.has_frozen, true) {
            self.fire_watch(WatchKey::NoFrozenTables);
        }
        table.set_flag(flag::FROZEN);
    }

    pub fn has_frozen_tables(&self) -> bool {
        self.tables.has_frozen
    }

    #[inline]
    pub fn check_not_frozen(&mut self, table: Table) -> Result<()> {
        if table.is_frozen() { Err(self.frozen_error()) } else { Ok(()) }
    }

    #[cold]
    fn frozen_error(&mut self) -> Raised {
        const MESSAGE: &str = "attempt to modify a frozen table";
        if self.in_native_frame() { self.error(MESSAGE) } else { self.runtime_error(MESSAGE) }
    }
}
