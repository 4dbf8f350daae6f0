//! C text to tokens. Nothing here fails: what is malformed becomes a token that no rule accepts.

use super::Parameter;
use crate::types::{Abi, Constant, TypeId};
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Void,
    Bool,
    Char,
    Short,
    Int,
    /// `__int8` and its kin, with the size.
    SizedInt(u8),
    Long,
    Float,
    Double,
    Complex,
    Signed,
    Unsigned,
    Const,
    Volatile,
    /// Means nothing to the layout or to a call: `restrict`, `inline`, `__cdecl`…
    Ignored,
    PointerSize(u8),
    Typedef,
    Static,
    /// `extern`, `auto` and `register`.
    Storage,
    Struct,
    Union,
    Enum,
    Attribute,
    Declspec,
    Alignas,
    Asm,
    Sizeof,
    Alignof,
    Typeof,
    StaticAssert,
}

fn keyword(word: &[u8]) -> Option<Keyword> {
    use Keyword::*;
    Some(match word {
        b"void" => Void,
        b"_Bool" | b"bool" => Bool,
        b"char" => Char,
        b"short" => Short,
        b"int" => Int,
        b"__int8" => SizedInt(1),
        b"__int16" => SizedInt(2),
        b"__int32" => SizedInt(4),
        b"__int64" => SizedInt(8),
        b"__int128" => SizedInt(16),
        b"long" => Long,
        b"float" => Float,
        b"double" => Double,
        b"_Complex" | b"complex" | b"__complex" | b"__complex__" => Complex,
        b"signed" | b"__signed" | b"__signed__" => Signed,
        b"unsigned" => Unsigned,
        b"const" | b"__const" | b"__const__" => Const,
        b"volatile" | b"__volatile" | b"__volatile__" => Volatile,
        b"restrict" | b"__restrict" | b"__restrict__" | b"inline" | b"__inline" | b"__inline__" | b"_Noreturn"
        | b"_Atomic" | b"__extension__" | b"__cdecl" | b"__fastcall" | b"__stdcall" | b"__thiscall" => Ignored,
        b"__ptr32" => PointerSize(4),
        b"__ptr64" => PointerSize(8),
        b"typedef" => Typedef,
        b"static" => Static,
        b"extern" | b"auto" | b"register" => Storage,
        b"struct" => Struct,
        b"union" => Union,
        b"enum" => Enum,
        b"__attribute" | b"__attribute__" => Attribute,
        b"__declspec" => Declspec,
        b"_Alignas" => Alignas,
        b"asm" | b"__asm" | b"__asm__" => Asm,
        b"sizeof" => Sizeof,
        b"_Alignof" | b"__alignof" | b"__alignof__" => Alignof,
        b"__typeof" | b"__typeof__" => Typeof,
        b"_Static_assert" => StaticAssert,
        _ => return None,
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symbol {
    Identifier,
    /// An identifier given for `$`, which never names a type.
    GivenName,
    Keyword(Keyword),
    Number(Constant),
    Character,
    String,
    Type(TypeId),
    Punctuation,
    Malformed(&'static str),
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub symbol: Symbol,
    pub text: &'a [u8],
    pub line: u32,
}

pub struct Lexer<'a> {
    rest: &'a [u8],
    line: u32,
    abi: Abi,
    pub parameters: &'a [Parameter<'a>],
}

/// Joins the lines that end in a backslash. Their newlines move to the end, so later lines keep their numbers.
pub fn splice_lines(source: &[u8]) -> Cow<'_, [u8]> {
    if !source.contains(&b'\\') {
        return source.into();
    }
    let mut joined = Vec::with_capacity(source.len());
    let mut owed = 0;
    for line in source.split_inclusive(|&byte| byte == b'\n') {
        if let Some(start) = line.strip_suffix(b"\\\n").or_else(|| line.strip_suffix(b"\\\r\n")) {
            joined.extend(start);
            owed += 1;
        } else {
            joined.extend(line);
            joined.extend(std::iter::repeat_n(b'\n', std::mem::take(&mut owed)));
        }
    }
    joined.into()
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// Whether what follows a `#` is a line marker or a pragma that has no effect here. Those may stand anywhere.
fn is_remark(directive: &[u8]) -> bool {
    let directive = directive.trim_ascii_start();
    match directive.strip_prefix(b"pragma") {
        Some(pragma) => !pragma.trim_ascii_start().starts_with(b"pack"),
        None => directive.starts_with(b"line") || directive.first().is_some_and(u8::is_ascii_digit),
    }
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8], parameters: &'a [Parameter<'a>], abi: Abi) -> Lexer<'a> {
        Lexer { rest: source.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(source), line: 1, abi, parameters }
    }

    fn take(&mut self, length: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.line += taken.iter().filter(|&&byte| byte == b'\n').count() as u32;
        taken
    }

    fn run(&self, accept: impl Fn(u8) -> bool) -> usize {
        self.rest.iter().take_while(|&&byte| accept(byte)).count()
    }

    fn skip_space(&mut self) {
        loop {
            let length = match self.rest {
                [b' ' | b'\t'..=b'\r', ..] => 1,
                [b'/', b'/', ..] => self.run(|byte| byte != b'\n'),
                [b'#', directive @ ..] if is_remark(directive) => self.run(|byte| byte != b'\n'),
                [b'/', b'*', body @ ..] => {
                    body.windows(2).position(|pair| pair == b"*/").map_or(self.rest.len(), |end| end + 4)
                }
                _ => return,
            };
            self.take(length);
        }
    }

    pub fn next_token(&mut self) -> Token<'a> {
        self.skip_space();
        let line = self.line;
        let (symbol, length) = match *self.rest {
            [] => return Token { symbol: Symbol::End, text: b"<eof>", line },
            [b'$', ..] => return self.parameter(),
            [b'0'..=b'9', ..] => {
                let length = self.run(|byte| is_word_byte(byte) || byte == b'.');
                (
                    number(&self.rest[..length], self.abi)
                        .map_or(Symbol::Malformed("malformed number"), Symbol::Number),
                    length,
                )
            }
            [first, ..] if is_word_byte(first) => {
                let length = self.run(is_word_byte);
                (keyword(&self.rest[..length]).map_or(Symbol::Identifier, Symbol::Keyword), length)
            }
            [quote @ (b'"' | b'\''), ..] => self.quoted(quote),
            [b'.', b'.', b'.', ..] => (Symbol::Punctuation, 3),
            [b'<' | b'>' | b'=' | b'!', b'=', ..] | [b'-', b'>', ..] => (Symbol::Punctuation, 2),
            [first @ (b'<' | b'>' | b'&' | b'|'), second, ..] if first == second => (Symbol::Punctuation, 2),
            _ => (Symbol::Punctuation, 1),
        };
        Token { symbol, text: self.take(length), line }
    }

    fn parameter(&mut self) -> Token<'a> {
        let text = self.take(1);
        let (symbol, text) = match self.parameters.split_off_first() {
            None => (Symbol::Malformed("wrong number of type parameters"), text),
            Some(&Parameter::Type(ty)) => (Symbol::Type(ty), text),
            Some(&Parameter::Name(name)) => (Symbol::GivenName, name),
            Some(&Parameter::Number(value)) => {
                let ty = if i32::try_from(value).is_ok() { TypeId::I32 } else { TypeId::I64 };
                (Symbol::Number(Constant { ty, value }), text)
            }
        };
        Token { symbol, text, line: self.line }
    }

    fn quoted(&self, quote: u8) -> (Symbol, usize) {
        let mut length = 1;
        loop {
            match self.rest.get(length) {
                None | Some(b'\n') => return (Symbol::Malformed("unfinished string"), length.min(self.rest.len())),
                Some(b'\\') => length += 2,
                Some(&byte) if byte != quote => length += 1,
                Some(b'"') => return (Symbol::String, length + 1),
                Some(_) => return (Symbol::Character, length + 1),
            }
        }
    }
}

/// An integer literal has the first type that holds it, among those that its base and suffix allow.
fn number(text: &[u8], abi: Abi) -> Option<Constant> {
    let text = str::from_utf8(text).ok()?.to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let (unsigned, is_wide) = match &text[digits.len()..] {
        "" => (false, false),
        "u" => (true, false),
        "l" => (false, abi.size_of_long() == 8),
        "ul" | "lu" => (true, abi.size_of_long() == 8),
        "ll" => (false, true),
        "ull" | "llu" => (true, true),
        _ => return None,
    };
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    let value = u64::from_str_radix(digits, radix).ok()?;
    let ty = if !is_wide && !unsigned && i32::try_from(value).is_ok() {
        TypeId::I32
    } else if !is_wide && (unsigned || radix != 10) && u32::try_from(value).is_ok() {
        TypeId::U32
    } else if !unsigned && i64::try_from(value).is_ok() {
        TypeId::I64
    } else {
        TypeId::U64
    };
    Some(Constant { ty, value: value as i64 })
}

/// The bytes that a string or character token stands for.
pub fn unquote(text: &[u8]) -> Vec<u8> {
    let mut rest = &text[1..text.len() - 1];
    let mut bytes = Vec::new();
    let digits = |rest: &mut &[u8], radix: u32, most: usize| {
        let values = rest.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
        let (count, value) =
            values.fold((0, 0u32), |(count, value), digit| (count + 1, (value * radix + digit) & 0xFF));
        *rest = &rest[count..];
        value as u8
    };
    while let Some(&byte) = rest.split_off_first() {
        bytes.push(match rest.first() {
            Some(b'0'..=b'7') if byte == b'\\' => digits(&mut rest, 8, 3),
            Some(&escape) if byte == b'\\' => {
                rest = &rest[1..];
                match escape {
                    b'x' => digits(&mut rest, 16, usize::MAX),
                    b'e' => 27,
                    _ => b"abtnvfr".iter().position(|&letter| letter == escape).map_or(escape, |index| index as u8 + 7),
                }
            }
            _ => byte,
        });
    }
    bytes
}
