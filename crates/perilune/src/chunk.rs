//! Loading code.

use crate::state::Context;
use crate::{AsyncThread, Error, ErrorKind, FromLuaMulti, Function, IntoLuaMulti, Lua, Result, Table};
use perilune_bytecode::lua54::SIGNATURE;
use perilune_compiler::skip_file_prefix;
use perilune_os::OsStrExt;
use std::borrow::Cow;
use std::panic::Location;
use std::path::Path;

/// Which kind of chunk to accept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChunkMode {
    /// Source text.
    Text,
    /// Bytecode, from [`Function::dump`], `string.dump`, `perilunec` or `luac`.
    Binary,
}

/// Code that is ready to be compiled and run, from [`Lua::load`] or [`Lua::load_file`].
#[must_use = "a chunk does nothing until it is run"]
#[derive(Debug)]
pub struct Chunk<'a> {
    lua: &'a Lua,
    source: Result<Source<'a>>,
    name: Vec<u8>,
    mode: Option<ChunkMode>,
    environment: Option<Table>,
}

#[derive(Debug)]
enum Source<'a> {
    Given(Cow<'a, [u8]>),
    /// With its byte order mark and `#` line, if it has them.
    File(Vec<u8>),
}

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

impl Lua {
    /// Prepares a chunk. Unless it is given a name, messages call it after the place of this call.
    ///
    /// ```
    /// let lua = perilune::Lua::new();
    /// lua.load("function square(x) return x * x end").exec()?;
    /// assert_eq!(lua.load("square(12)").eval::<i64>()?, 144);
    /// assert_eq!(lua.load("return square(...)").call::<f64>(0.5)?, 0.25);
    /// # Ok::<(), perilune::Error>(())
    /// ```
    #[track_caller]
    pub fn load<'a>(&'a self, source: impl AsChunk<'a>) -> Chunk<'a> {
        let caller = Location::caller();
        let name = format!("@{}:{}", caller.file(), caller.line()).into_bytes();
        Chunk { lua: self, source: Ok(Source::Given(source.into_chunk())), name, mode: None, environment: None }
    }

    /// Reads a chunk from a file, skipping a byte order mark and a first line that starts with `#`. A failure to read
    /// it is reported when the chunk is used.
    pub fn load_file(&self, path: impl AsRef<Path>) -> Chunk<'_> {
        let path = path.as_ref();
        let unreadable = |error| Error::external(error).context(format_args!("cannot read {}", path.display()));
        let (source, name) = (std::fs::read(path).map_err(unreadable), [b"@", path.as_os_str().as_bytes()].concat());
        Chunk { lua: self, source: source.map(Source::File), name, mode: None, environment: None }
    }
}

impl Chunk<'_> {
    /// Names the chunk, by Lua's rules: messages show `@name` as a file, `=name` as it is, and any other as a quotation.
    pub fn set_name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into().into_bytes();
        self
    }

    /// Accepts only one kind of chunk. By default both are accepted, except in a sandbox, which takes only text.
    pub fn set_mode(mut self, mode: ChunkMode) -> Self {
        self.mode = Some(mode);
        self
    }

    /// Makes a table the chunk's `_ENV`. By default that is the globals, or in a sandbox a fresh copy of them.
    pub fn set_environment(mut self, environment: Table) -> Self {
        self.environment = Some(environment);
        self
    }

    /// Runs the chunk.
    pub fn exec(self) -> Result<()> {
        self.call(())
    }

    /// Evaluates the chunk as a list of expressions if it is one, and otherwise runs it for what it returns.
    pub fn eval<R: FromLuaMulti>(self) -> Result<R> {
        self.lua.enter(|_| self.compile(true)?.call(()))
    }

    /// Runs the chunk with `arguments` as its `...`.
    pub fn call<R: FromLuaMulti>(self, arguments: impl IntoLuaMulti) -> Result<R> {
        self.lua.enter(|_| self.compile(false)?.call(arguments))
    }

    /// Like [`Chunk::exec`], for a chunk that calls async functions.
    pub fn exec_async(self) -> AsyncThread<()> {
        self.call_async(())
    }

    /// Like [`Chunk::eval`], for a chunk that calls async functions.
    pub fn eval_async<R: FromLuaMulti>(self) -> AsyncThread<R> {
        AsyncThread::new(self.compile(true).and_then(|body| self.lua.create_thread(body)), ())
    }

    /// Like [`Chunk::call`], for a chunk that calls async functions.
    pub fn call_async<R: FromLuaMulti>(self, arguments: impl IntoLuaMulti) -> AsyncThread<R> {
        AsyncThread::new(self.compile(false).and_then(|body| self.lua.create_thread(body)), arguments)
    }

    /// Compiles the chunk without running it.
    pub fn into_function(self) -> Result<Function> {
        self.compile(false)
    }

    fn compile(&self, prefers_expression: bool) -> Result<Function> {
        let source = match self.source.as_ref().map_err(Error::clone)? {
            Source::Given(bytes) => bytes,
            Source::File(bytes) => skip_file_prefix(bytes),
        };
        self.lua.enter(|context| {
            let may_be_expression = prefers_expression && source.first() != SIGNATURE.first();
            let function = match may_be_expression.then(|| self.load(context, &[b"return ", source].concat())) {
                Some(Err(error)) if error.kind() != ErrorKind::Syntax => return Err(error),
                Some(Ok(function)) => function,
                _ => self.load(context, source)?,
            };
            context.push(function)?;
            let environment = match &self.environment {
                Some(environment) => context.keep(environment)?,
                None if context.limits().is_sandboxed() => {
                    context.allocate(perilune_host::sandbox::new_environment)?.into()
                }
                None => return Ok(Function(context.root(function))),
            };
            context.with_vm(|vm| vm.set_upvalue_of(function.into(), 0, environment));
            Ok(Function(context.root(function)))
        })
    }

    fn load(&self, context: Context, source: &[u8]) -> Result<perilune_vm::Closure> {
        let mode: &[u8] = match self.mode {
            Some(ChunkMode::Text) => b"t",
            Some(ChunkMode::Binary) => b"b",
            None => b"bt",
        };
        // Compiling changes nothing, so it can be tried again once garbage has made room.
        context
            .allocate(|vm| vm.protect(|vm| vm.load(source, &self.name, mode)).map_err(|error| vm.raise_failure(error)))
    }
}
