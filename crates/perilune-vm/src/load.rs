//! Turning the bytes of a chunk into a function.

use crate::{Closure, Result, Status, Vm};
use perilune_bytecode::{SIGNATURE, undump};
use perilune_compiler::{CompileError, compile_in};
use std::sync::Arc;

impl Vm {
    /// Compiles source text or reads a binary chunk. `mode` has a `t` or a `b` for each kind that is allowed.
    ///
    /// A bad chunk is raised with [`Status::Syntax`]. Call this under [`Vm::protect_with`] and
    /// [`Handler::Inherited`](crate::call::Handler::Inherited) to get what `lua_load` gives.
    pub fn load(&mut self, chunk: &[u8], name: &[u8], mode: &[u8]) -> Result<Closure> {
        let is_binary = chunk.first() == SIGNATURE.first();
        let kind = if is_binary { "binary" } else { "text" };
        if !mode.contains(&kind.as_bytes()[0]) {
            let message = [b"attempt to load a ", kind.as_bytes(), b" chunk (mode is '", mode, b"')"].concat();
            return Err(self.raise_message(Status::Syntax, &message));
        }
        if self.c_levels == 0 {
            self.measure_machine_stack();
        }
        self.check_machine_stack()?;
        let loaded = if is_binary {
            undump(chunk, name).map_err(CompileError::Syntax)
        } else {
            compile_in(self.dialect, chunk, name, self.c_levels)
        };
        match loaded {
            Ok(function) => self.instantiate(Arc::new(function)),
            Err(CompileError::Syntax(message)) => Err(self.raise_message(Status::Syntax, &message)),
            Err(CompileError::TooDeep) => Err(self.runtime_error("C stack overflow")),
            Err(CompileError::TooMany(message)) => Err(self.runtime_error(message)),
        }
    }
}
