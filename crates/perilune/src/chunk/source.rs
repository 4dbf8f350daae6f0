//! What [`Lua::load`](crate::Lua::load) takes.

use super::{Chunk, CompiledChunk, Source};
use crate::Result;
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
