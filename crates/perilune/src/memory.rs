//! Heap snapshots: see [`Lua::write_heap_snapshot`].

pub use perilune_host::memory::HeapSnapshot;

use crate::{Lua, Result};
use perilune_host::memory::write_snapshot;
use std::io::Write;

impl Lua {
    /// Writes every live object, in the `.heapsnapshot` form that Chrome's DevTools and [`HeapSnapshot::read`] open.
    ///
    /// It runs no Lua code and no collection, and may be called from a callback, where it also names the locals of the
    /// active functions. The snapshot holds the start of every string, so it may hold secrets.
    ///
    /// ```
    /// let (lua, mut file) = (perilune::Lua::new(), Vec::new());
    /// lua.write_heap_snapshot(&mut file)?;
    /// assert!(file.starts_with(br#"{"snapshot":"#));
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn write_heap_snapshot(&self, mut output: impl Write) -> Result<()> {
        // The host's writer may use the state, so it gets nothing until the walk is over.
        let mut bytes = Vec::new();
        self.enter(|context| Ok(context.with_vm(|vm| write_snapshot(vm, &mut bytes))?))?;
        Ok(output.write_all(&bytes).and_then(|()| output.flush())?)
    }

    /// Like [`Lua::write_heap_snapshot`], straight to a file, which spares holding the snapshot in memory.
    pub fn save_heap_snapshot(&self, path: impl AsRef<std::path::Path>) -> Result<()> {
        let mut file = std::fs::File::create(path)?;
        self.enter(|context| Ok(context.with_vm(|vm| write_snapshot(vm, &mut file))?))
    }

    /// Takes a snapshot, for its text reports.
    ///
    /// ```
    /// let lua = perilune::Lua::new();
    /// let before = lua.heap_snapshot()?;
    /// lua.load("seen = {} for i = 1, 1000 do seen[i] = { id = i } end").exec()?;
    /// assert!(lua.heap_snapshot()?.growth_since(&before).contains("_G.seen"));
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn heap_snapshot(&self) -> Result<HeapSnapshot> {
        let mut bytes = Vec::new();
        self.enter(|context| Ok(context.with_vm(|vm| write_snapshot(vm, &mut bytes))?))?;
        Ok(HeapSnapshot::read(&bytes[..])?)
    }
}
