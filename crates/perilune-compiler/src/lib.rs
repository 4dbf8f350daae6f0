//! Lua source to bytecode. Internal to Perilune: this API may change in any release.
//!
//! The output is that of `luac` 5.4.8 (but for one fault, in `scope::labels`) or 5.5.0, and so is the first error.
//! Both depend on how far the input had been read when each instruction was made, so the compiler works in one
//! pass, with no syntax tree: `parser` pulls tokens from `lexer`, looks names up in `scope`, and drives `emit`.
//! It is part of the front end: with `perilune_bytecode::puc`, it alone knows the encoding.

#![forbid(unsafe_code)]

mod emit;
mod error;
mod file;
mod lexer;
mod parser;
mod scope;
mod symbol;

pub use error::CompileError;
pub use file::skip_file_prefix;
use lexer::Lexer;
pub use lexer::{Reader, Stream};
use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::{Prototype, before_nul};
use std::cell::{Cell, RefCell};

/// Compiles a chunk of source text.
///
/// `nesting` is the number of C levels that the caller is in. Each level of syntax counts as one more, and the
/// 200th is an error; that also bounds the compiler's use of the stack.
pub fn compile(source: &[u8], chunk_name: &[u8], nesting: u32) -> Result<Prototype, CompileError> {
    compile_in(Dialect::LUA_54, source, chunk_name, nesting)
}

/// Like [`compile`], for any dialect.
pub fn compile_in(dialect: Dialect, source: &[u8], chunk_name: &[u8], nesting: u32) -> Result<Prototype, CompileError> {
    compile_watched(dialect, source, chunk_name, nesting, &mut |_| true)
}

/// Called now and then with about how many bytes of memory the compilation has taken. It goes on if this is true.
pub type Watch<'a> = &'a mut dyn FnMut(usize) -> bool;

/// Like [`compile_in`], for a host that limits time or memory.
pub fn compile_watched(
    dialect: Dialect,
    source: &[u8],
    chunk_name: &[u8],
    nesting: u32,
    watch: Watch,
) -> Result<Prototype, CompileError> {
    compile_either(dialect, source, None, chunk_name, nesting, watch)
}

/// Like [`compile_watched`], reading no further than the first error.
pub fn compile_stream<'a>(
    dialect: Dialect,
    source: Stream<'a>,
    chunk_name: &[u8],
    nesting: u32,
    watch: Watch<'a>,
) -> Result<Prototype, CompileError> {
    compile_either(dialect, &[], Some(source), chunk_name, nesting, watch)
}

fn compile_either(
    dialect: Dialect,
    source: &[u8],
    stream: Option<Stream>,
    chunk_name: &[u8],
    nesting: u32,
    watch: Watch,
) -> Result<Prototype, CompileError> {
    // The parser asks the watch between tokens, and knows the size. The lexer asks inside a long one.
    let (watch, last_size) = (RefCell::new(watch), Cell::new(0));
    let may_go_on = || watch.borrow_mut()(last_size.get());
    let mut watch = |size| {
        last_size.set(size);
        may_go_on()
    };
    let mut lexer = Lexer::new(dialect, source, &may_go_on);
    lexer.stream = stream.map(|stream| Box::new(stream.shortened()));
    parser::Parser::new(lexer, before_nul(chunk_name).into(), nesting, &mut watch).compile()
}
