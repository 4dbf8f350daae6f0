//! Turning the bytes of a chunk into a function.

use crate::{Closure, Result, Status, Vm};
use perilune_bytecode::{Prototype, SIGNATURE, undump};
use perilune_compiler::{CompileError, Stream, compile_in, compile_stream};
use std::sync::Arc;

type Loaded = std::result::Result<Prototype, CompileError>;

fn undump_stream(mut stream: Stream, name: &[u8]) -> Loaded {
    loop {
        match undump(stream.text(), name) {
            Err(message) if message.ends_with(b"(truncated chunk)") && stream.extend(0) => {}
            loaded => return loaded.map_err(CompileError::Syntax),
        }
    }
}

impl Vm {
    /// Compiles source text or reads a binary chunk. `mode` has a `t` or a `b` for each kind that is allowed.
    ///
    /// A bad chunk is raised with [`Status::Syntax`]. Call this under [`Vm::protect_with`] and
    /// [`Handler::Inherited`](crate::call::Handler::Inherited) to get what `lua_load` gives.
    pub fn load(&mut self, chunk: &[u8], name: &[u8], mode: &[u8]) -> Result<Closure> {
        let loaded = if self.admit_chunk(chunk, mode)? {
            undump(chunk, name).map_err(CompileError::Syntax)
        } else {
            compile_in(self.dialect, chunk, name, self.syntax_nesting())
        };
        self.finish_loading(loaded)
    }

    /// Like [`Vm::load`], for the pieces that `next` gives, up to an empty one. It may call Lua, and is not called
    /// again after an error in the chunk or the end of a binary one.
    pub fn load_pieces<'a>(
        &mut self,
        name: &[u8],
        mode: &[u8],
        mut next: impl FnMut(&mut Vm) -> Result<&'a [u8]>,
    ) -> Result<Closure> {
        let mut first = Some(next(self)?);
        let is_binary = self.admit_chunk(first.unwrap_or_default(), mode)?;
        let (dialect, nesting, mut failure) = (self.dialect, self.syntax_nesting(), None);
        let mut read = |text: &mut Vec<u8>| {
            let appended = first.take().map_or_else(|| next(self), Ok).and_then(|piece| {
                if !self.has_room_for(text.len() + piece.len()) || text.try_reserve(piece.len()).is_err() {
                    return Err(self.memory_error());
                }
                text.extend_from_slice(piece);
                Ok(!piece.is_empty())
            });
            appended.map_err(|raised| failure = Some(raised)) == Ok(true)
        };
        let stream = Stream::new(&mut read);
        let loaded =
            if is_binary { undump_stream(stream, name) } else { compile_stream(dialect, stream, name, nesting) };
        failure.map_or_else(|| self.finish_loading(loaded), Err)
    }

    /// Checks that a chunk which starts so may be loaded, and tells whether it is binary.
    fn admit_chunk(&mut self, start: &[u8], mode: &[u8]) -> Result<bool> {
        let is_binary = start.first() == SIGNATURE.first();
        let kind = if is_binary { "binary" } else { "text" };
        if !mode.contains(&kind.as_bytes()[0]) {
            let message = [b"attempt to load a ", kind.as_bytes(), b" chunk (mode is '", mode, b"')"].concat();
            return Err(self.raise_message(Status::Syntax, &message));
        }
        if self.c_levels == 0 {
            self.measure_machine_stack();
        }
        self.check_machine_stack().map(|()| is_binary)
    }

    fn finish_loading(&mut self, loaded: Loaded) -> Result<Closure> {
        match loaded {
            Ok(function) => self.instantiate(Arc::new(function)),
            Err(CompileError::Syntax(message)) => Err(self.raise_message(Status::Syntax, &message)),
            Err(CompileError::TooDeep) => Err(self.runtime_error("C stack overflow")),
            Err(CompileError::TooMany(message)) => Err(self.runtime_error(message)),
        }
    }
}
