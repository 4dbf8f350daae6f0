//! String literals: quoted with escapes, or in long brackets.

use perilune_bytecode::number::is_space;
use perilune_bytecode::push_utf8;

use super::{Lexer, Token};
use crate::error::{Fault, Result};

fn count_equals(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| byte == b'=').count()
}

/// The width of the opening long bracket that `text` starts with, if it does.
pub(super) fn bracket_width(text: &[u8]) -> Option<usize> {
    let inside = text.strip_prefix(b"[")?;
    let level = count_equals(inside);
    (inside.get(level) == Some(&b'[')).then_some(level + 2)
}

impl Lexer<'_> {
    #[inline(never)]
    pub(super) fn long_string(&mut self) -> Result<Token> {
        let rest = self.rest();
        let Some(width) = bracket_width(rest) else {
            let opening = &rest[..=count_equals(&rest[1..])];
            self.position += opening.len();
            return Err(Fault::near_text("invalid long string delimiter", opening));
        };
        let mut contents = Vec::new();
        self.long_bracket(width, "string", |piece| contents.extend_from_slice(piece))?;
        Ok(Token::String(self.symbols.intern(&contents)))
    }

    /// Passes a long string or comment, handing its contents to `keep` with every line ending made `\n`.
    pub(super) fn long_bracket(&mut self, width: usize, what: &str, mut keep: impl FnMut(&[u8])) -> Result {
        let first_line = self.line;
        self.position += width;
        if matches!(self.peek(), Some(b'\n' | b'\r')) {
            self.newline()?;
        }
        loop {
            self.heed_watch()?;
            let rest = self.rest();
            let Some(stop) = memchr::memchr3(b']', b'\n', b'\r', rest) else {
                self.position = self.source.len();
                let fault = Fault::plain(format!("unfinished long {what} (starting at line {first_line}) near <eof>"));
                return Err(fault.or_tersely(Fault::near_text(&format!("unfinished long {what}"), b"<eof>")));
            };
            keep(&rest[..stop]);
            self.position += stop;
            if rest[stop] != b']' {
                keep(b"\n");
                self.newline()?;
                continue;
            }
            let run = 1 + count_equals(&rest[stop + 1..]);
            self.position += run;
            if run + 1 == width && self.peek() == Some(b']') {
                self.position += 1;
                return Ok(());
            }
            keep(&rest[stop..stop + run]);
        }
    }

    #[inline(never)]
    pub(super) fn quoted_string(&mut self, delimiter: u8) -> Result<Token> {
        self.position += 1;
        self.decoded.clear();
        loop {
            let plain = self.skip_while(|byte| byte != delimiter && !matches!(byte, b'\\' | b'\n' | b'\r'))?;
            match self.peek() {
                None => {
                    let fault = Fault::plain("unfinished string near <eof>");
                    return Err(fault.or_tersely(Fault::near_text("unfinished string", b"<eof>")));
                }
                Some(b'\n' | b'\r') => return Err(self.string_fault("unfinished string", plain)),
                Some(b'\\') => {
                    self.decoded.extend_from_slice(plain);
                    let start = self.position;
                    self.position += 1;
                    self.escape(start)?;
                    self.heed_watch()?;
                }
                Some(_) => {
                    self.position += 1;
                    if self.decoded.is_empty() {
                        return Ok(Token::String(self.symbols.intern(plain)));
                    }
                    self.decoded.extend_from_slice(plain);
                    return Ok(Token::String(self.symbols.intern(&self.decoded)));
                }
            }
        }
    }

    /// Decodes the escape whose backslash, at `start`, has been passed.
    pub(super) fn escape(&mut self, start: usize) -> Result {
        let Some(letter) = self.peek() else { return Ok(()) };
        let byte = match letter {
            b'\n' | b'\r' => {
                self.decoded.push(b'\n');
                return self.newline();
            }
            b'0'..=b'9' => return self.decimal_escape(start),
            b'x' => return self.hex_escape(start),
            b'u' => return self.unicode_escape(start),
            b'z' => return self.space_escape(),
            b'a' => 0x07,
            b'b' => 0x08,
            b't' => b'\t',
            b'n' => b'\n',
            b'v' => 0x0b,
            b'f' => 0x0c,
            b'r' => b'\r',
            b'\\' | b'"' | b'\'' => letter,
            _ => return Err(self.escape_fault("invalid escape sequence", start)),
        };
        self.position += 1;
        self.decoded.push(byte);
        Ok(())
    }

    fn space_escape(&mut self) -> Result {
        self.position += 1;
        loop {
            match self.peek() {
                Some(b'\n' | b'\r') => self.newline()?,
                Some(byte) if is_space(byte) => {
                    _ = self.skip_while(|byte| is_space(byte) && !matches!(byte, b'\n' | b'\r'))?
                }
                _ => return Ok(()),
            }
        }
    }

    fn decimal_escape(&mut self, start: usize) -> Result {
        let mut value = 0;
        for _ in 0..3 {
            let Some(digit) = self.peek_digit(10) else { break };
            value = value * 10 + digit;
            self.position += 1;
        }
        let byte = u8::try_from(value).map_err(|_| self.escape_fault("decimal escape too large", start))?;
        self.decoded.push(byte);
        Ok(())
    }

    fn hex_escape(&mut self, start: usize) -> Result {
        self.position += 1;
        let value = self.hex_digit(start)? << 4 | self.hex_digit(start)?;
        self.decoded.push(value as u8);
        Ok(())
    }

    fn unicode_escape(&mut self, start: usize) -> Result {
        self.position += 1;
        self.escape_brace(b'{', "missing '{'", start)?;
        let mut code_point = self.hex_digit(start)?;
        while let Some(digit) = self.peek_digit(16) {
            if code_point > self.dialect.max_code_point >> 4 {
                return Err(self.escape_fault("UTF-8 value too large", start));
            }
            code_point = code_point << 4 | digit;
            self.position += 1;
            self.heed_watch()?;
        }
        self.escape_brace(b'}', "missing '}'", start)?;
        push_utf8(&mut self.decoded, code_point);
        Ok(())
    }

    fn escape_brace(&mut self, brace: u8, message: &str, start: usize) -> Result {
        if self.peek() != Some(brace) {
            return Err(self.escape_fault(message, start));
        }
        self.position += 1;
        Ok(())
    }

    fn peek_digit(&self, radix: u32) -> Option<u32> {
        char::from(self.peek()?).to_digit(radix)
    }

    fn hex_digit(&mut self, start: usize) -> Result<u32> {
        let digit = self.peek_digit(16).ok_or_else(|| self.escape_fault("hexadecimal digit expected", start))?;
        self.position += 1;
        Ok(digit)
    }

    /// Quotes the escape up to and including the byte at fault.
    fn escape_fault(&self, message: &str, start: usize) -> Fault {
        self.string_fault(message, &self.source[start..self.source.len().min(self.position + 1)])
            .or_tersely(self.string_fault("invalid escape sequence", b""))
    }

    fn string_fault(&self, message: &str, undecoded: &[u8]) -> Fault {
        Fault::near_text(message, &[&[self.source[self.token_start]], &self.decoded[..], undecoded].concat())
    }
}
