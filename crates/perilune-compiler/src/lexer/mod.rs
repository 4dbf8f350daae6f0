//! Source bytes to tokens.

mod luajit;
mod runs;
mod stream;
mod string;
mod token;

use perilune_bytecode::dialect::{Dialect, Tokens, Wording};
use perilune_bytecode::number;
pub use stream::{Reader, Stream};
pub use token::{Fixed, Token};

use crate::error::{Fault, Result, quote};
use crate::symbol::{Packed, Symbols};

const MAX_LINE: u32 = i32::MAX as u32 - 1;

/// A token, or the space between two, may be as long as memory allows. The watch is asked after this many bytes.
const BYTES_PER_WATCH: usize = 1 << 16;

const IS_WORD_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || byte as u8 == b'_';
        byte += 1;
    }
    table
};

fn stray_name(byte: u8) -> String {
    if byte.is_ascii_control() { format!("char({byte})") } else { char::from(byte).into() }
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\x0b' | b'\x0c')
}

pub struct Lexer<'source> {
    source: &'source [u8],
    /// Takes the place of `source`, if there is one.
    pub stream: Option<Box<Stream<'source>>>,
    position: usize,
    /// The line of `position`.
    line: u32,
    /// The latest token read, and where it starts.
    token: Token,
    token_start: usize,
    /// The contents of a string that differ from their source.
    decoded: Vec<u8>,
    pub symbols: Symbols,
    pub dialect: Dialect,
    may_go_on: &'source dyn Fn() -> bool,
    /// The position at which that was last asked.
    watched_at: usize,
}

impl<'source> Lexer<'source> {
    pub fn new(dialect: Dialect, source: &'source [u8], may_go_on: &'source dyn Fn() -> bool) -> Self {
        let mut symbols = Symbols::new(source.len());
        if !dialect.environment_has_name {
            symbols.hide_environment();
        }
        let token = Token::EndOfInput;
        Self {
            source,
            stream: None,
            position: 0,
            line: 1,
            token,
            token_start: 0,
            decoded: Vec::new(),
            symbols,
            dialect,
            may_go_on,
            watched_at: 0,
        }
    }

    #[inline]
    fn heed_watch(&mut self) -> Result {
        if self.position < self.watched_at + BYTES_PER_WATCH { Ok(()) } else { self.ask_watch() }
    }

    #[cold]
    fn ask_watch(&mut self) -> Result {
        self.watched_at = self.position;
        if (self.may_go_on)() { Ok(()) } else { Err(Fault::stopped()) }
    }

    #[inline]
    pub fn token(&self) -> Token {
        self.token
    }

    /// The line on which the latest token ends.
    #[inline]
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The latest token as an error message shows it. A NUL byte is not shown.
    pub fn describe_token(&self) -> Option<Vec<u8>> {
        let spelling =
            &self.stream.as_ref().map_or(self.source, |stream| stream.text())[self.token_start..self.position];
        let is_terse = self.dialect.syntax_errors == Wording::Terse;
        Some(match self.token {
            Token::EndOfInput if is_terse => b"'<eof>'".to_vec(),
            Token::Stray(byte @ 1..) if is_terse => format!("'{}'", stray_name(byte)).into(),
            Token::EndOfInput => b"<eof>".to_vec(),
            Token::Stray(0) => return None,
            Token::Stray(byte) if !byte.is_ascii_graphic() => format!("'<\\{byte}>'").into(),
            Token::String(contents) => {
                let width = string::bracket_width(spelling).unwrap_or(1);
                let (open, close) = (&spelling[..width], &spelling[spelling.len() - width..]);
                quote(&[open, self.symbols.text(contents), close].concat())
            }
            _ => quote(spelling),
        })
    }

    #[inline]
    pub fn advance(&mut self) -> Result {
        let Some(mut stream) = self.stream.take() else { return self.scan() };
        let outcome = self.advance_in(&mut stream);
        self.stream = Some(stream);
        outcome
    }

    fn scan(&mut self) -> Result {
        self.token = loop {
            self.position += usize::from(self.peek() == Some(b' '));
            if self.peek().is_some_and(is_blank) {
                self.position += self.chunk().map_or(0, runs::leading_spaces);
                self.skip_while(is_blank)?;
            }
            self.token_start = self.position;
            if let Tokens::WithBoxedNumerals = self.dialect.tokens
                && let Some(token) = self.luajit_token()?
            {
                break token;
            }
            match *self.rest() {
                [] => break Token::EndOfInput,
                [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => break self.word()?,
                [b'\n' | b'\r', ..] => self.newline()?,
                [b'-', b'-', ..] => self.comment()?,
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => break self.numeral()?,
                [delimiter @ (b'"' | b'\''), ..] => break self.quoted_string(delimiter)?,
                [b'[', b'[' | b'=', ..] => break self.long_string()?,
                [first, ref after @ ..] => {
                    let mark = punctuation(first, after);
                    self.position += mark.map_or(1, |mark| mark.text().len());
                    break mark.map_or(Token::Stray(first), Token::Fixed);
                }
            }
        };
        Ok(())
    }

    #[inline]
    fn rest(&self) -> &'source [u8] {
        &self.source[self.position..]
    }

    /// The next sixteen bytes, if there are that many.
    #[inline]
    fn chunk(&self) -> Option<u128> {
        self.rest().first_chunk().map(|&chunk| u128::from_le_bytes(chunk))
    }

    #[inline]
    fn peek(&self) -> Option<u8> {
        self.source.get(self.position).copied()
    }

    #[inline]
    fn skip_while(&mut self, accept: impl Fn(u8) -> bool) -> Result<&'source [u8]> {
        let start = self.position;
        for part in self.rest().chunks(BYTES_PER_WATCH) {
            if let Some(count) = part.iter().position(|&byte| !accept(byte)) {
                self.position += count;
                break;
            }
            self.position += part.len();
            self.heed_watch()?;
        }
        Ok(&self.source[start..self.position])
    }

    /// Passes one line ending of any convention.
    #[inline]
    fn newline(&mut self) -> Result {
        self.position += if matches!(self.rest(), [b'\r', b'\n', ..] | [b'\n', b'\r', ..]) { 2 } else { 1 };
        self.line += 1;
        self.heed_watch()?;
        if self.line > MAX_LINE { Err(Fault::plain("chunk has too many lines")) } else { Ok(()) }
    }

    #[inline(never)]
    fn comment(&mut self) -> Result {
        self.position += 2;
        let rest = self.rest();
        match string::bracket_width(rest) {
            Some(width) => self.long_bracket(width, "comment", |_| {})?,
            None => self.position += memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
        }
        Ok(())
    }

    #[inline]
    fn word(&mut self) -> Result<Token> {
        let Some((chunk, length @ ..=Packed::MAX_LENGTH)) = self.chunk().map(|chunk| (chunk, runs::name_length(chunk)))
        else {
            return self.long_word();
        };
        let (packed, text) = (Packed::start_of(chunk, length), &self.rest()[..length]);
        self.position += length;
        Ok(Fixed::packed_keyword(packed)
            .map_or_else(|| Token::Name(self.symbols.intern_packed(packed, text)), Token::Fixed))
    }

    #[inline(never)]
    fn long_word(&mut self) -> Result<Token> {
        let word = self.skip_while(|byte| IS_WORD_BYTE[usize::from(byte)])?;
        Ok(Fixed::keyword(word).map_or_else(|| Token::Name(self.symbols.intern(word)), Token::Fixed))
    }

    /// Takes all that could belong to a numeral and one letter more, so that `3x` is an error and not two tokens.
    #[inline(never)]
    fn numeral(&mut self) -> Result<Token> {
        self.position += usize::from(self.peek() == Some(b'.'));
        let is_hex = matches!(self.rest(), [b'0', b'x' | b'X', ..]);
        self.position += if is_hex { 2 } else { 1 };
        let exponent_mark = if is_hex { b'p' } else { b'e' };
        while let Some(byte) = self.peek().filter(|&byte| IS_WORD_BYTE[usize::from(byte)] || byte == b'.') {
            self.position += 1;
            self.heed_watch()?;
            if byte.to_ascii_lowercase() == exponent_mark {
                self.position += usize::from(matches!(self.peek(), Some(b'+' | b'-')));
            } else if !byte.is_ascii_hexdigit() && byte != b'.' {
                break;
            }
        }
        let text = &self.source[self.token_start..self.position];
        number::parse(text).map(Token::Number).ok_or_else(|| Fault::near_text("malformed number", text))
    }
}

#[inline]
fn punctuation(first: u8, after: &[u8]) -> Option<Fixed> {
    Some(match (first, after) {
        (b'+', _) => Fixed::Plus,
        (b'-', _) => Fixed::Minus,
        (b'*', _) => Fixed::Star,
        (b'/', [b'/', ..]) => Fixed::DoubleSlash,
        (b'/', _) => Fixed::Slash,
        (b'%', _) => Fixed::Percent,
        (b'^', _) => Fixed::Caret,
        (b'#', _) => Fixed::Hash,
        (b'&', _) => Fixed::Ampersand,
        (b'|', _) => Fixed::Bar,
        (b'~', [b'=', ..]) => Fixed::NotEqual,
        (b'~', _) => Fixed::Tilde,
        (b'<', [b'<', ..]) => Fixed::ShiftLeft,
        (b'<', [b'=', ..]) => Fixed::LessEqual,
        (b'<', _) => Fixed::Less,
        (b'>', [b'>', ..]) => Fixed::ShiftRight,
        (b'>', [b'=', ..]) => Fixed::GreaterEqual,
        (b'>', _) => Fixed::Greater,
        (b'=', [b'=', ..]) => Fixed::Equal,
        (b'=', _) => Fixed::Assign,
        (b'(', _) => Fixed::OpenParen,
        (b')', _) => Fixed::CloseParen,
        (b'{', _) => Fixed::OpenBrace,
        (b'}', _) => Fixed::CloseBrace,
        (b'[', _) => Fixed::OpenBracket,
        (b']', _) => Fixed::CloseBracket,
        (b':', [b':', ..]) => Fixed::DoubleColon,
        (b':', _) => Fixed::Colon,
        (b';', _) => Fixed::Semicolon,
        (b',', _) => Fixed::Comma,
        (b'.', [b'.', b'.', ..]) => Fixed::Ellipsis,
        (b'.', [b'.', ..]) => Fixed::Concat,
        (b'.', _) => Fixed::Dot,
        _ => return None,
    })
}
