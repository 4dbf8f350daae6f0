//! The parser of C declarations: recursive descent, straight into [`Types`].

mod attribute;
mod declaration;
mod declarator;
mod expression;
mod lexer;
mod specifier;
mod tagged;

use crate::types::{TypeId, Types};
use lexer::{Keyword, Lexer, Symbol, Token};
use std::fmt;

/// Bounds the parser's use of the machine stack.
const MAX_NESTING: u32 = 100;
const BAD_TYPE: &str = "invalid C type";
const BAD_SIZE: &str = "size of C type is unknown or too large";

/// What stands for a `$`.
#[derive(Clone, Copy, Debug)]
pub enum Parameter<'a> {
    Type(TypeId),
    Name(&'a [u8]),
    Number(i64),
}

#[derive(Debug, PartialEq, Eq)]
pub struct ParseError(String);

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ParseError {}

type Result<T> = std::result::Result<T, ParseError>;

/// A type that was written out.
#[derive(Clone, Copy, Debug)]
pub struct TypeName {
    pub ty: TypeId,
    /// The text has the body of a struct, union or enum, so parsing it again would not give this type.
    pub defines: bool,
}

/// Adds the declarations in `source`: all of them, or none.
pub fn declarations(types: &mut Types, source: &[u8], parameters: &[Parameter]) -> Result<()> {
    parse(types, source, parameters, |parser| parser.declarations())
}

pub fn type_name(types: &mut Types, source: &[u8], parameters: &[Parameter]) -> Result<TypeName> {
    parse(types, source, parameters, |parser| {
        parser.declares_tags = false;
        let ty = parser.type_name()?;
        Ok(TypeName { ty, defines: parser.defines })
    })
}

fn parse<T>(
    types: &mut Types,
    source: &[u8],
    parameters: &[Parameter],
    rule: impl FnOnce(&mut Parser) -> Result<T>,
) -> Result<T> {
    let source = lexer::splice_lines(source);
    types.transaction(|types| {
        let mut lexer = Lexer::new(&source, parameters, types.abi);
        let (token, next) = (lexer.next_token(), lexer.next_token());
        let mut parser = Parser {
            types,
            lexer,
            token,
            next,
            nesting: 0,
            declares_tags: true,
            defines: false,
            open_bodies: Vec::new(),
            pack: None,
            saved_packs: Vec::new(),
        };
        let parsed = rule(&mut parser)?;
        if parser.token.symbol != Symbol::End {
            return parser.fail("'<eof>' expected");
        }
        if !parser.lexer.parameters.is_empty() {
            return parser.fail("wrong number of type parameters");
        }
        Ok(parsed)
    })
}

struct Parser<'a> {
    types: &'a mut Types,
    lexer: Lexer<'a>,
    token: Token<'a>,
    next: Token<'a>,
    nesting: u32,
    /// Whether mentioning an unknown tag declares it.
    declares_tags: bool,
    defines: bool,
    /// The structs, unions and enums whose bodies are being read.
    open_bodies: Vec<TypeId>,
    pack: Option<u32>,
    saved_packs: Vec<Option<u32>>,
}

impl Token<'_> {
    fn is(&self, punctuation: &str) -> bool {
        self.symbol == Symbol::Punctuation && self.text == punctuation.as_bytes()
    }

    fn shown(&self) -> String {
        String::from_utf8_lossy(&self.text[..self.text.len().min(80)]).into_owned()
    }

    fn error(&self, message: String) -> ParseError {
        ParseError(if self.line > 1 { format!("{message} at line {}", self.line) } else { message })
    }

    fn fail<T>(&self, problem: &str) -> Result<T> {
        let problem = if let Symbol::Malformed(own) = self.symbol { own } else { problem };
        Err(self.error(format!("{problem} near '{}'", self.shown())))
    }

    /// For a problem that is about this name, not merely near it.
    fn reject<T>(&self, problem: &str) -> Result<T> {
        Err(self.error(format!("{problem} '{}'", self.shown())))
    }
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Token<'a> {
        let next = std::mem::replace(&mut self.next, self.lexer.next_token());
        std::mem::replace(&mut self.token, next)
    }

    fn fail<T>(&self, problem: &str) -> Result<T> {
        self.token.fail(problem)
    }

    fn accept(&mut self, punctuation: &str) -> bool {
        let found = self.token.is(punctuation);
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, punctuation: &str) -> Result<()> {
        if self.accept(punctuation) { Ok(()) } else { self.fail(&format!("'{punctuation}' expected")) }
    }

    fn keyword(&self) -> Option<Keyword> {
        if let Symbol::Keyword(keyword) = self.token.symbol { Some(keyword) } else { None }
    }

    fn accept_name(&mut self) -> Option<Token<'a>> {
        matches!(self.token.symbol, Symbol::Identifier | Symbol::GivenName).then(|| self.advance())
    }

    fn name(&mut self) -> Result<Token<'a>> {
        self.accept_name().map_or_else(|| self.fail("'<identifier>' expected"), Ok)
    }

    /// The bytes of one or more adjacent strings.
    fn strings(&mut self) -> Result<Vec<u8>> {
        if self.token.symbol != Symbol::String {
            return self.fail("'<string>' expected");
        }
        let mut bytes = Vec::new();
        while self.token.symbol == Symbol::String {
            bytes.extend(lexer::unquote(self.advance().text));
        }
        Ok(bytes)
    }

    /// Skips past the `close` that matches an `open` already read.
    fn skip_group(&mut self, open: &str, close: &str) -> Result<()> {
        let mut depth = 0usize;
        while self.token.symbol != Symbol::End && (depth > 0 || !self.token.is(close)) {
            let token = self.advance();
            depth = depth + usize::from(token.is(open)) - usize::from(token.is(close));
        }
        self.expect(close)
    }

    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return self.fail("chunk has too many syntax levels");
        }
        self.nesting += 1;
        let parsed = rule(self);
        self.nesting -= 1;
        parsed
    }
}
