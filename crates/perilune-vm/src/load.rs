//! Turning the bytes of a chunk into a function.

use crate::{Closure, Raised, Result, Status, Vm};
use perilune_bytecode::{Prototype, SIGNATURE, undump};
use perilune_compiler::{CompileError, Stream, compile_stream, compile_watched};
use std::cell::{Cell, RefCell};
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

/// The state, as the compiler's callbacks share it. They hold a compilation to its limits of time and memory.
struct Loading<'a> {
    vm: RefCell<&'a mut Vm>,
    /// The memory that the compiler has taken.
    size: Cell<usize>,
    failure: RefCell<Option<Raised>>,
}

impl<'a> Loading<'a> {
    fn new(vm: &'a mut Vm) -> Loading<'a> {
        Loading { vm: RefCell::new(vm), size: Cell::new(0), failure: RefCell::new(None) }
    }

    /// Tells whether to go on.
    fn step(&self, work: impl FnOnce(&mut Vm) -> Result<bool>) -> bool {
        let mut failure = self.failure.borrow_mut();
        failure.is_none() && work(&mut self.vm.borrow_mut()).map_err(|raised| *failure = Some(raised)) == Ok(true)
    }

    fn watch(&self, size: usize) -> bool {
        self.size.set(size);
        self.step(|vm| if vm.has_room_for(size) { vm.poll_host().map(|()| true) } else { Err(vm.memory_error()) })
    }

    fn finish(self, loaded: Loaded) -> Result<Loaded> {
        self.failure.into_inner().map_or(Ok(loaded), Err)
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
            let (dialect, nesting) = (self.dialect, self.syntax_nesting());
            let loading = Loading::new(self);
            let loaded = compile_watched(dialect, chunk, name, nesting, &mut |size| loading.watch(size));
            loading.finish(loaded)?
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
        let (dialect, nesting) = (self.dialect, self.syntax_nesting());
        let loading = Loading::new(self);
        let mut read = |text: &mut Vec<u8>| {
            loading.step(|vm| {
                let held = text.len() + loading.size.get();
                *vm.scratch_bytes() += held;
                let piece = first.take().map_or_else(|| next(vm), Ok);
                *vm.scratch_bytes() -= held;
                let piece = piece?;
                if !vm.has_room_for(held + piece.len()) || text.try_reserve(piece.len()).is_err() {
                    return Err(vm.memory_error());
                }
                text.extend_from_slice(piece);
                Ok(!piece.is_empty())
            })
        };
        let (stream, mut watch) = (Stream::new(&mut read), |size| loading.watch(size));
        let loaded = match is_binary {
            true => undump_stream(stream, name),
            false => compile_stream(dialect, stream, name, nesting, &mut watch),
        };
        let loaded = loading.finish(loaded)?;
        self.finish_loading(loaded)
    }

    /// Makes every load take only source text from now on, whatever its mode.
    pub fn refuse_binary_chunks(&mut self) {
        self.refuses_binary_chunks = true;
    }

    /// Checks that a chunk which starts so may be loaded, and tells whether it is binary.
    fn admit_chunk(&mut self, start: &[u8], mode: &[u8]) -> Result<bool> {
        let text_only: &[u8] = if mode.contains(&b't') { b"t" } else { b"" };
        let mode = if self.refuses_binary_chunks { text_only } else { mode };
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
            Err(CompileError::Stopped) => unreachable!("what stopped it has been raised"),
        }
    }
}
