//! Chunks that have captured Rust variables.

use super::{Chunk, ChunkSource, Source};
use crate::{Lua, Result, Table};

/// What `chunk!` makes: source text, and what stores the variables that it has captured in a table.
pub struct Capturing<F>(pub &'static str, pub F);

impl<'a, F: FnOnce(&Table) -> Result<()>> ChunkSource<'a, Table> for Capturing<F> {
    fn fill(self, chunk: Chunk<'a>) -> Chunk<'a> {
        let environment = environment_with(chunk.lua, self.1);
        let source = environment.as_ref().map(|_| Source::Given(self.0.as_bytes().into())).map_err(Clone::clone);
        Chunk { source, environment: environment.ok(), ..chunk }
    }
}

/// A table of captured variables, in front of the environment that the chunk would have had.
fn environment_with(lua: &Lua, capture: impl FnOnce(&Table) -> Result<()>) -> Result<Table> {
    let is_sandboxed = lua.enter(|context| Ok(context.limits().is_sandboxed()))?;
    let (own, globals) = (lua.create_table()?, if is_sandboxed { lua.create_environment()? } else { lua.globals() });
    capture(&own)?;
    own.set_metatable(Some(lua.create_table_from([("__index", &globals), ("__newindex", &globals)])?))?;
    Ok(own)
}
