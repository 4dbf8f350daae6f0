//! The tokens that LuaJIT's dialect reads otherwise.

use perilune_bytecode::doubles::{BoxedNumeral, parse_double};

use super::{Fixed, IS_WORD_BYTE, Lexer, Token};
use crate::error::{Fault, Result};

fn is_word_byte(byte: u8) -> bool {
    IS_WORD_BYTE[usize::from(byte)] || !byte.is_ascii()
}

impl Lexer<'_> {
    /// The token that starts here, unless it is read as in 5.4.
    #[inline(never)]
    pub(super) fn luajit_token(&mut self) -> Result<Option<Token>> {
        // The operators of 5.3 must not compile: libraries try them to learn whether there are integers.
        let single = match *self.rest() {
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => return self.luajit_numeral().map(Some),
            [first, ..] if is_word_byte(first) => return Ok(Some(self.luajit_word()?)),
            [b'/', b'/', ..] => Token::Fixed(Fixed::Slash),
            [b'<', b'<', ..] => Token::Fixed(Fixed::Less),
            [b'>', b'>', ..] => Token::Fixed(Fixed::Greater),
            [b'~', b'=', ..] => return Ok(None),
            [mark @ (b'&' | b'|' | b'~'), ..] => Token::Stray(mark),
            _ => return Ok(None),
        };
        self.position += 1;
        Ok(Some(single))
    }

    /// A name may hold any byte past ASCII, and may be `goto`.
    fn luajit_word(&mut self) -> Result<Token> {
        let word = self.skip_while(is_word_byte)?;
        let keyword = Fixed::keyword(word).filter(|&keyword| keyword != Fixed::Goto);
        Ok(keyword.map_or_else(|| Token::Name(self.symbols.intern(word)), Token::Fixed))
    }

    fn luajit_numeral(&mut self) -> Result<Token> {
        let exponent_mark = if matches!(self.rest(), [b'0', b'x' | b'X', ..]) { b'p' } else { b'e' };
        while let Some(byte) = self.peek().filter(|&byte| is_word_byte(byte) || byte == b'.') {
            self.position += 1;
            if byte.to_ascii_lowercase() == exponent_mark {
                self.position += usize::from(matches!(self.peek(), Some(b'+' | b'-')));
            }
        }
        let text = &self.source[self.token_start..self.position];
        let boxed = || BoxedNumeral::parse(text).map(|_| Token::Boxed(self.symbols.intern(text)));
        let token = parse_double(text).map(Token::Number).or_else(boxed);
        token.ok_or_else(|| Fault::near_text("malformed number", text))
    }
}
