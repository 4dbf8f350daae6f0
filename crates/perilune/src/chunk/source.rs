//! What [`Lua::load`](crate::Lua::load) takes.

use super::{Chunk, CompiledChunk, Source};
use crate::{Lua, Result, Table};
use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// Source text or bytecode: a string or bytes, owned or borrowed.
pub trait AsChunk<'a> {
    /// The bytes of the chunk.
    fn into_chunk(self) -> Cow<'a, [u8]>;
}

impl<'a, T: AsRef<[u8]> + ?Sized> AsChunk<'a> for &'a T {
    fn into_chunk(self) -> Cow<'a, [u8]> {
        Cow::Borrowed(self.as_ref())
    }
}

impl<'a> AsChunk<'a> for String {
    fn into_chunk(self) -> Cow<'a, [u8]> {
        Cow::Owned(self.into_bytes())
    }
}

impl<'a> AsChunk<'a> for Vec<u8> {
    fn into_chunk(self) -> Cow<'a, [u8]> {
        Cow::Owned(self)
    }
}

/// Whatever can be loaded: any [`AsChunk`], the `Path` of a file, a [`CompiledChunk`], what
/// [`Function::dump`](crate::Function::dump) returns, or what `chunk!` makes.
///
/// `Kind` only tells these apart, and is always inferred.
pub trait ChunkSource<'a, Kind> {
    /// Gives an empty chunk its source.
    #[doc(hidden)]
    fn fill(self, chunk: Chunk<'a>) -> Chunk<'a>;
}

impl<'a, T: AsChunk<'a>> ChunkSource<'a, Vec<u8>> for T {
    fn fill(self, chunk: Chunk<'a>) -> Chunk<'a> {
        Chunk { source: Ok(Source::Given(self.into_chunk())), ..chunk }
    }
}

macro_rules! paths {
    ($($path:ty),*) => {$(
        impl<'a> ChunkSource<'a, PathBuf> for $path {
            fn fill(self, chunk: Chunk<'a>) -> Chunk<'a> {
                chunk.lua.load_file(self)
            }
        }
    )*};
}

paths!(&Path, PathBuf, &PathBuf);

impl<'a> ChunkSource<'a, CompiledChunk> for &CompiledChunk {
    fn fill(self, chunk: Chunk<'a>) -> Chunk<'a> {
        Chunk { source: Ok(Source::Compiled(self.clone())), name: self.name().into(), ..chunk }
    }
}

/// An error is reported when the chunk is used.
impl<'a> ChunkSource<'a, Result<()>> for &'a Result<Vec<u8>> {
    fn fill(self, chunk: Chunk<'a>) -> Chunk<'a> {
        Chunk { source: self.as_ref().map(|bytes| Source::Given(bytes.into())).map_err(Clone::clone), ..chunk }
    }
}

/// What `chunk!` makes: source text, and what stores the variables that it has captured in a table.
#[doc(hidden)]
pub struct Capturing<F>(pub &'static str, pub Option<F>);

impl<'a, F: FnOnce(&Table) -> Result<()>> ChunkSource<'a, Table> for Capturing<F> {
    fn fill(self, chunk: Chunk<'a>) -> Chunk<'a> {
        let environment = self.1.map(|capture| environment_with(chunk.lua, capture)).transpose();
        let source = environment.as_ref().map(|_| Source::Given(self.0.as_bytes().into())).map_err(Clone::clone);
        Chunk { source, environment: environment.ok().flatten(), ..chunk }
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
