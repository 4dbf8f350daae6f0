//! Loading code.

#[cfg(feature = "macros")]
pub(crate) mod capturing;
mod compiled;
mod source;

pub use compiled::CompiledChunk;
pub(crate) use compiled::CompiledChunks;
pub use source::{AsChunk, ChunkSource};

use crate::convert::Deferred;
use crate::state::Context;
use crate::{AsyncThread, Error, ErrorKind, FromLuaMulti, Function, IntoLua, IntoLuaMulti, Lua, Result, Table, Value};
use perilune_bytecode::puc::SIGNATURE;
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
    Compiled(CompiledChunk),
}

impl Source<'_> {
    fn bytes(&self) -> &[u8] {
        match self {
            Source::Given(bytes) => bytes,
            Source::File(bytes) => skip_file_prefix(bytes),
            Source::Compiled(compiled) => compiled.source(),
        }
    }

    fn kind(&self) -> ChunkMode {
        if self.bytes().first() == SIGNATURE.first() { ChunkMode::Binary } else { ChunkMode::Text }
    }
}

#[track_caller]
fn place_of_call() -> String {
    format!("@{}:{}", Location::caller().file(), Location::caller().line())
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
    pub fn load<'a, Kind>(&'a self, source: impl ChunkSource<'a, Kind>) -> Chunk<'a> {
        let (nothing, name) = (Ok(Source::File(Vec::new())), place_of_call().into_bytes());
        source.fill(Chunk { lua: self, source: nothing, name, mode: None, environment: None })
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
    /// Defers [`Chunk::into_function`] until there is a state.
    #[track_caller]
    pub fn wrap<'a>(source: impl AsChunk<'a>) -> impl IntoLua {
        let name = place_of_call();
        Deferred(move |lua: &Lua| lua.load(&source.into_chunk()).set_name(name).into_function().map(Value::Function))
    }

    /// Its name. Bytes that are not UTF-8 are replaced.
    pub fn name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.name)
    }

    /// The table that [`Chunk::set_environment`] has given it.
    pub fn environment(&self) -> Option<&Table> {
        self.environment.as_ref()
    }

    /// The kind that [`Chunk::set_mode`] has chosen, or else the one that it looks like.
    pub fn mode(&self) -> ChunkMode {
        self.mode.unwrap_or_else(|| self.source.as_ref().map_or(ChunkMode::Text, Source::kind))
    }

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
        self.lua.enter(|_| self.function(true)?.call(()))
    }

    /// Runs the chunk with `arguments` as its `...`.
    pub fn call<R: FromLuaMulti>(self, arguments: impl IntoLuaMulti) -> Result<R> {
        self.lua.enter(|_| self.function(false)?.call(arguments))
    }

    /// Like [`Chunk::exec`], for a chunk that calls async functions.
    pub fn exec_async(self) -> AsyncThread<()> {
        self.call_async(())
    }

    /// Like [`Chunk::eval`], for a chunk that calls async functions.
    pub fn eval_async<R: FromLuaMulti>(self) -> AsyncThread<R> {
        AsyncThread::call(self.function(true), ())
    }

    /// Like [`Chunk::call`], for a chunk that calls async functions.
    pub fn call_async<R: FromLuaMulti>(self, arguments: impl IntoLuaMulti) -> AsyncThread<R> {
        AsyncThread::call(self.function(false), arguments)
    }

    /// Compiles the chunk without running it.
    pub fn into_function(self) -> Result<Function> {
        self.function(false)
    }

    /// Compiles the chunk for many runs, with its name and mode but not its environment. `eval` then only calls it.
    pub fn compile(self) -> Result<CompiledChunk> {
        let compiled = match self.source? {
            Source::Compiled(compiled) => compiled,
            source => CompiledChunk::new(source.bytes(), &self.name, self.mode),
        };
        self.lua.enter(|context| compiled.instantiate(context).map(drop)).map(|()| compiled)
    }

    fn function(&self, prefers_expression: bool) -> Result<Function> {
        let source = self.source.as_ref().map_err(Error::clone)?;
        self.lua.enter(|context| {
            let function = match source {
                // One of the wrong kind is refused as its source would be.
                Source::Compiled(compiled) if self.mode() == source.kind() => compiled.instantiate(context)?,
                _ => self.closure(context, source.bytes(), prefers_expression)?,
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

    fn closure(&self, context: Context, source: &[u8], prefers_expression: bool) -> Result<perilune_vm::Closure> {
        let compile = |source: &[u8]| context.compile(source, &self.name, self.mode);
        let may_be_expression = prefers_expression && source.first() != SIGNATURE.first();
        match may_be_expression.then(|| compile(&[b"return ", source].concat())) {
            Some(Err(error)) if error.kind() == ErrorKind::Syntax => compile(source),
            Some(outcome) => outcome,
            None => compile(source),
        }
    }
}

impl Context<'_> {
    fn compile(self, source: &[u8], name: &[u8], mode: Option<ChunkMode>) -> Result<perilune_vm::Closure> {
        let mode: &[u8] = match mode {
            Some(ChunkMode::Text) => b"t",
            Some(ChunkMode::Binary) => b"b",
            None => b"bt",
        };
        // Compiling changes nothing, so it can be tried again once garbage has made room.
        self.allocate(|vm| vm.protect(|vm| vm.load(source, name, mode)).map_err(|error| vm.raise_failure(error)))
    }
}
