//! Turning the bytes of a chunk into a function.

use crate::heap::Charge;
use crate::{Closure, Failure, Held, Raised, Result, Status, Vm};
use perilune_bytecode::Prototype;
use perilune_bytecode::dialect::{Dialect, Wording};
use perilune_bytecode::luajit::{self, Refusal};
use perilune_bytecode::puc::{SIGNATURE, undump_pieces, undump_watched};
use perilune_compiler::{CompileError, Stream, compile_stream, compile_watched, skip_file_prefix};
use std::cell::RefCell;
use std::sync::Arc;

type Loaded = std::result::Result<Prototype, CompileError>;

const TEXT_STEP: usize = 64 * 1024;
const WITHIN_HEADROOM: usize = 1 << 20;

/// The state, as the compiler's callbacks share it. They hold a compilation to its limits of time and memory.
struct Loading<'a> {
    vm: RefCell<&'a mut Vm>,
    /// For the memory that the compiler has taken.
    compiler: Charge,
    /// Whether the caller is at a safepoint, so that a refusal can be met with a collection.
    may_collect: bool,
    failure: RefCell<Option<Raised>>,
}

impl<'a> Loading<'a> {
    fn new(vm: &'a mut Vm, may_collect: bool) -> Loading<'a> {
        Loading { compiler: vm.new_charge(), vm: RefCell::new(vm), may_collect, failure: RefCell::new(None) }
    }

    /// Tells whether to go on.
    fn step(&self, work: impl FnOnce(&mut Vm) -> Result<bool>) -> bool {
        let mut failure = self.failure.borrow_mut();
        failure.is_none() && work(&mut self.vm.borrow_mut()).map_err(|raised| *failure = Some(raised)) == Ok(true)
    }

    fn watch(&self, size: usize) -> bool {
        // The compiler's lists double without asking.
        let charge = |vm: &mut Vm| vm.charge(&self.compiler, size).and_then(|()| vm.check_system_has(size * 2));
        self.step(|vm| {
            if self.may_collect { vm.retrying([], charge) } else { charge(vm) }?;
            vm.poll_host().map(|()| true)
        })
    }

    fn finish(self, loaded: Loaded) -> Result<Loaded> {
        self.failure.into_inner().map_or(Ok(loaded), Err)
    }
}

fn bad_chunk(dialect: &Dialect, name: &[u8], detailed: Vec<u8>) -> CompileError {
    CompileError::Syntax(if dialect.loads_luajit_chunks { Refusal::Incompatible.message(name) } else { detailed })
}

fn load_luajit_chunk(chunk: &[u8], name: &[u8], watch: &mut dyn FnMut(usize) -> bool) -> Loaded {
    luajit::undump(chunk, name, watch).map_err(|refusal| CompileError::Syntax(refusal.message(name)))
}

/// Reads a binary chunk of either kind that the dialect has.
fn load_binary_pieces(
    dialect: &Dialect,
    read: &mut dyn FnMut(&mut Vec<u8>) -> bool,
    name: &[u8],
    watch: &mut dyn FnMut(usize) -> bool,
) -> Loaded {
    let (mut start, mut has_more) = (Vec::new(), true);
    while dialect.loads_luajit_chunks && has_more && (start.len() < 3 || start.starts_with(luajit::SIGNATURE)) {
        has_more = read(&mut start);
    }
    if start.starts_with(luajit::SIGNATURE) {
        return load_luajit_chunk(&start, name, watch);
    }
    let mut replay = |text: &mut Vec<u8>| {
        let is_first = !start.is_empty();
        text.append(&mut start);
        is_first || (has_more && read(text))
    };
    undump_pieces(dialect, &mut replay, name, watch).map_err(|message| bad_chunk(dialect, name, message))
}

/// Drops what a file may have before its source text.
fn skip_text_header(chunk: &[u8]) -> &[u8] {
    Some(skip_file_prefix(chunk)).filter(|rest| rest.first() != SIGNATURE.first()).unwrap_or(chunk)
}

impl Vm {
    /// Compiles source text or reads a binary chunk. `mode` has a `t` or a `b` for each kind that is allowed.
    ///
    /// A bad chunk is raised with [`Status::Syntax`]. Call this under [`Vm::protect_with`] and
    /// [`Handler::Inherited`](crate::call::Handler::Inherited) to get what `lua_load` gives.
    pub fn load(&mut self, chunk: &[u8], name: &[u8], mode: &[u8]) -> Result<Closure> {
        if !self.is_in_region() {
            return self.change_machine_stack(|vm| vm.load(chunk, name, mode));
        }
        let chunk = if self.dialect.every_chunk_may_have_header { skip_text_header(chunk) } else { chunk };
        let is_binary = self.admit_chunk(chunk, mode)?;
        let texts = self.new_charge();
        self.charge_for_texts(&texts, chunk.len(), name.len())?;
        let (dialect, nesting) = (self.dialect, self.syntax_nesting());
        let loading = Loading::new(self, false);
        let watch = &mut |size| loading.watch(size);
        let loaded = match is_binary {
            true if dialect.loads_luajit_chunks && chunk.starts_with(luajit::SIGNATURE) => {
                load_luajit_chunk(chunk, name, watch)
            }
            true => undump_watched(&dialect, chunk, name, watch).map_err(|message| bad_chunk(&dialect, name, message)),
            false => compile_watched(dialect, chunk, name, nesting, watch),
        };
        let loaded = loading.finish(loaded)?;
        drop(texts);
        let function = self.check_loaded(loaded)?;
        self.instantiate(function)
    }

    /// Like [`Vm::load`], for the pieces that `next` gives, up to an empty one. It may call Lua, and is not called
    /// again after an error in the chunk or the end of a binary one. A piece must outlast collections until the next
    /// call, for this is a safepoint.
    pub fn load_pieces(
        &mut self,
        name: &[u8],
        mode: &[u8],
        mut next: impl FnMut(&mut Vm) -> Result<Held<[u8]>>,
    ) -> Result<Closure> {
        if !self.is_in_region() {
            return self.change_machine_stack(|vm| vm.load_pieces(name, mode, next));
        }
        let mut first = Some(next(self)?);
        if self.dialect.every_chunk_may_have_header {
            let after_header = |piece: &Held<[u8]>| Some(piece.part(skip_text_header)).filter(|rest| !rest.is_empty());
            first = first.as_ref().and_then(after_header).or(first);
        }
        let is_binary = self.admit_chunk(first.as_deref().unwrap_or_default(), mode)?;
        let (dialect, nesting) = (self.dialect, self.syntax_nesting());
        let loading = Loading::new(self, true);
        let texts = loading.vm.borrow().new_charge();
        let mut read = |text: &mut Vec<u8>| {
            loading.step(|vm| {
                let piece = first.take().map_or_else(|| next(vm), Ok)?;
                vm.retrying([], |vm| {
                    let length = text.len() + piece.len();
                    vm.charge_for_texts(&texts, length, length + name.len())?;
                    text.try_reserve(piece.len()).map_err(|_| vm.memory_error())
                })?;
                text.extend_from_slice(&piece);
                Ok(!piece.is_empty())
            })
        };
        let watch = &mut |size| loading.watch(size);
        let loaded = match is_binary {
            true => load_binary_pieces(&dialect, &mut read, name, watch),
            false => compile_stream(dialect, Stream::new(&mut read), name, nesting, watch),
        };
        let loaded = loading.finish(loaded)?;
        drop(texts);
        let function = self.check_loaded(loaded)?;
        self.retrying([], |vm| vm.instantiate(function.clone()))
    }

    /// Charges for a copy of all the names and strings in a chunk of `length` bytes, and for `more`. A long string
    /// is copied a few times over before the compiler next asks, so the system must have room for that too.
    fn charge_for_texts(&mut self, texts: &Charge, length: usize, more: usize) -> Result<()> {
        if length + more < texts.bytes() + TEXT_STEP {
            return Ok(());
        }
        self.check_system_has(length * 4).and_then(|()| self.charge(texts, length + more))
    }

    fn check_system_has(&mut self, size: usize) -> Result<()> {
        if size < WITHIN_HEADROOM || perilune_os::memory::is_available(size) {
            Ok(())
        } else {
            Err(self.memory_error())
        }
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
        let is_fixed = is_binary && self.dialect.has_fixed_mode && mode.contains(&b'B');
        if !mode.contains(&kind.as_bytes()[0]) && !is_fixed {
            if self.dialect.runtime_errors == Wording::Terse {
                return Err(self.raise_message(Status::Syntax, b"attempt to load chunk with wrong mode"));
            }
            let message =
                self.new_joined_string(&[b"attempt to load a ", kind.as_bytes(), b" chunk (mode is '", mode, b"')"])?;
            return Err(self.raise_failure(Failure { status: Status::Syntax, value: message.into() }));
        }
        Ok(is_binary)
    }

    fn check_loaded(&mut self, loaded: Loaded) -> Result<Arc<Prototype>> {
        match loaded {
            Ok(function) => Ok(Arc::new(function)),
            Err(CompileError::Syntax(message)) => Err(self.raise_message(Status::Syntax, &message)),
            Err(CompileError::TooDeep) => Err(self.runtime_error("C stack overflow")),
            Err(CompileError::TooMany(message)) => Err(self.runtime_error(message)),
            Err(CompileError::Stopped) => unreachable!("what stopped it has been raised"),
        }
    }
}
