//! The grammar, by recursive descent. Each rule consumes its tokens and has their code emitted as it goes.

mod assignment;
mod constructor;
mod control;
mod expression;
mod function;
mod globals;
mod item_kinds;
mod statement;

use perilune_bytecode::{Bytes, Prototype};

use crate::emit::Emitter;
use crate::error::{Fault, Result};
use crate::lexer::{Fixed, Lexer, Token};
use crate::scope::{Attribute, Scopes};
use crate::symbol::Symbol;
use crate::{CompileError, Watch};

/// The C level at which Lua raises "C stack overflow".
const MAX_DEPTH: u32 = 200;
/// The handler of that error starts beyond the limit, and may go on to this one.
const MAX_DEPTH_IN_HANDLER: u32 = 220;

const TOKENS_PER_WATCH: usize = 1024;
/// Code, lines and constants come to less than this. A function and a new name or constant each cost more.
const BYTES_PER_TOKEN: usize = 24;
const BYTES_PER_FUNCTION: usize = 320;
const BYTES_PER_SYMBOL: usize = 128;

pub struct Parser<'source> {
    lexer: Lexer<'source>,
    /// A name that has been read past, to see what follows it. It is the current token until it is consumed.
    held_name: Option<Symbol>,
    code: Emitter,
    scopes: Scopes,
    chunk_name: Bytes,
    depth: u32,
    tokens: usize,
    functions: usize,
    watch: Watch<'source>,
}

impl<'source> Parser<'source> {
    pub fn new(lexer: Lexer<'source>, chunk_name: Bytes, depth: u32, watch: Watch<'source>) -> Self {
        let code = Emitter::new(lexer.dialect);
        Self {
            lexer,
            held_name: None,
            code,
            scopes: Scopes::default(),
            chunk_name,
            depth,
            tokens: 0,
            functions: 0,
            watch,
        }
    }

    pub fn compile(mut self) -> std::result::Result<Prototype, CompileError> {
        self.main_function().map_err(|fault| fault.locate(&self.chunk_name, &self.lexer, self.code.line))
    }

    #[inline]
    fn token(&self) -> Token {
        self.held_name.map_or(self.lexer.token(), Token::Name)
    }

    #[inline]
    fn line(&self) -> u32 {
        self.lexer.line()
    }

    #[inline]
    fn advance(&mut self) -> Result {
        self.tokens += 1;
        if self.tokens.is_multiple_of(TOKENS_PER_WATCH) && !self.may_go_on() {
            return Err(Fault::stopped());
        }
        self.code.line = self.line();
        if self.held_name.take().is_some() { Ok(()) } else { self.lexer.advance() }
    }

    #[cold]
    fn may_go_on(&mut self) -> bool {
        let symbols = (self.lexer.symbols.count() + self.code.number_count()) * BYTES_PER_SYMBOL;
        (self.watch)(self.tokens * BYTES_PER_TOKEN + self.functions * BYTES_PER_FUNCTION + symbols)
    }

    /// Whether the token after the current one, which is `name`, is `expected`.
    fn name_is_followed_by(&mut self, name: Symbol, expected: Fixed) -> Result<bool> {
        self.lexer.advance()?;
        let found = self.at(expected);
        self.held_name = Some(name);
        Ok(found)
    }

    #[inline]
    fn at(&self, expected: Fixed) -> bool {
        matches!(self.token(), Token::Fixed(token) if token == expected)
    }

    #[inline]
    fn accept(&mut self, expected: Fixed) -> Result<bool> {
        let found = self.at(expected);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn expect(&mut self, expected: Fixed) -> Result {
        if self.accept(expected)? { Ok(()) } else { Err(missing(expected, None)) }
    }

    /// Expects the token that closes `opener`, which is on `line`.
    fn expect_closing(&mut self, expected: Fixed, opener: Fixed, line: u32) -> Result {
        if self.accept(expected)? {
            Ok(())
        } else {
            Err(missing(expected, (line != self.line()).then_some((opener, line))))
        }
    }

    fn name(&mut self) -> Result<Symbol> {
        let Token::Name(name) = self.token() else { return Err(missing_class("<name>")) };
        self.advance()?;
        Ok(name)
    }

    /// Counts a level of nesting, which the caller takes off `depth` when it is done.
    #[inline]
    fn descend(&mut self) -> Result {
        self.depth = self.depth.saturating_add(1);
        if self.depth == MAX_DEPTH || self.depth >= MAX_DEPTH_IN_HANDLER { Err(Fault::too_deep()) } else { Ok(()) }
    }

    #[inline]
    fn declare(&mut self, name: Symbol, attribute: Attribute) -> Result {
        self.scopes.declare(name, attribute, &self.code)
    }

    fn activate(&mut self, count: usize) -> Result {
        self.scopes.activate(count, &mut self.code, &self.lexer.symbols)
    }
}

#[cold]
fn missing_class(class: &str) -> Fault {
    Fault::near_token(format!("{class} expected")).or_tersely(Fault::near_token(format!("'{class}' expected")))
}

#[cold]
fn missing(expected: Fixed, opener: Option<(Fixed, u32)>) -> Fault {
    Fault::near_token(match opener {
        Some((opener, line)) => format!("{expected} expected (to close {opener} at line {line})"),
        None => format!("{expected} expected"),
    })
}
