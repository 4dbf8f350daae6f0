//! The formats of `string.format`: reading conversions, and writing one value by one conversion.
//!
//! A format is read as it is used, in one pass. Its faults surface as Lua's do: after what comes before them.

mod float;
mod lenient;
pub mod literal;

use crate::buffer::Buffer;

/// The most bytes that may follow a `%`.
const MAX_SPEC: usize = 21;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormatError<'a> {
    TooLong,
    /// Holds what follows the `%`, as does the next.
    UnknownConversion(&'a [u8]),
    InvalidModifiers(&'a [u8]),
    ModifiedLiteral,
    /// The lenient style's only complaint.
    UnknownOption(&'a [u8]),
}

impl FormatError<'_> {
    /// Bytes, because it quotes the format.
    pub fn message(self) -> Vec<u8> {
        match self {
            Self::TooLong => b"invalid format (too long)".to_vec(),
            Self::UnknownConversion(text) => {
                [b"invalid conversion '%", text.strip_suffix(b"\0").unwrap_or(text), b"' to 'format'"].concat()
            }
            Self::InvalidModifiers(text) => [b"invalid conversion specification: '%", text, b"'"].concat(),
            Self::UnknownOption(text) => [b"invalid option '%", text, b"' to 'format'"].concat(),
            Self::ModifiedLiteral => b"specifier '%q' cannot have modifiers".to_vec(),
        }
    }
}

/// What a conversion does with its argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Char,
    Integer,
    HexFloat,
    Float,
    Pointer,
    Literal,
    String,
}

const LEFT: u8 = 1;
const PLUS: u8 = 2;
const SPACE: u8 = 4;
const ALTERNATE: u8 = 8;
const ZERO: u8 = 16;

/// One conversion, such as `%-5.2f`.
#[derive(Clone, Copy, Debug)]
pub struct Spec<'a> {
    /// What follows the `%`.
    text: &'a [u8],
    pub kind: Kind,
    letter: u8,
    flags: u8,
    width: u8,
    precision: Option<u8>,
    valid: bool,
}

/// Copies `format` to `out` up to its next conversion, and returns what follows that conversion's `%`.
#[inline(always)]
pub fn copy_text<'a>(mut format: &'a [u8], out: &mut Buffer) -> Option<&'a [u8]> {
    loop {
        let (text, rest) = format.split_at(format.iter().position(|&byte| byte == b'%').unwrap_or(format.len()));
        out.extend_within(format, 0..text.len());
        match rest {
            [] => return None,
            [_, b'%', rest @ ..] => format = rest,
            [_, rest @ ..] => return Some(rest),
        }
        out.push(b'%');
    }
}

impl<'a> Spec<'a> {
    /// Reads the conversion whose `%` comes just before `format`, and returns what follows it too.
    #[inline(always)]
    pub fn read(format: &'a [u8]) -> Result<(Spec<'a>, &'a [u8]), FormatError<'a>> {
        let is_modifier = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'+' | b' ' | b'#');
        let length = format.iter().take_while(is_modifier).count();
        if length >= MAX_SPEC {
            return Err(FormatError::TooLong);
        }
        let (text, rest) = format.split_at_checked(length + 1).ok_or(FormatError::UnknownConversion(format))?;
        let letter = text[length];
        let (kind, allowed_flags) = match letter {
            b'd' | b'i' => (Kind::Integer, LEFT | PLUS | SPACE | ZERO),
            b'u' => (Kind::Integer, LEFT | ZERO),
            b'o' | b'x' | b'X' => (Kind::Integer, LEFT | ALTERNATE | ZERO),
            b'e' | b'E' | b'f' | b'g' | b'G' => (Kind::Float, !0),
            b'a' | b'A' => (Kind::HexFloat, !0),
            b's' => (Kind::String, LEFT),
            b'c' => (Kind::Char, LEFT),
            b'p' => (Kind::Pointer, LEFT),
            b'q' if length == 0 => (Kind::Literal, 0),
            b'q' => return Err(FormatError::ModifiedLiteral),
            _ => return Err(FormatError::UnknownConversion(text)),
        };
        let mut spec = Spec { text, kind, letter, flags: 0, width: 0, precision: None, valid: true };
        if length > 0 {
            spec.valid = spec.read_modifiers(&text[..length]).is_empty()
                && spec.flags & !allowed_flags == 0
                && !(spec.precision.is_some() && matches!(kind, Kind::Char | Kind::Pointer));
        }
        Ok((spec, rest))
    }

    /// Reads flags, a width and a precision, in that order, and returns the rest.
    fn read_modifiers<'text>(&mut self, mut rest: &'text [u8]) -> &'text [u8] {
        while let [flag, after @ ..] = rest {
            self.flags |= match flag {
                b'-' => LEFT,
                b'+' => PLUS,
                b' ' => SPACE,
                b'#' => ALTERNATE,
                b'0' => ZERO,
                _ => break,
            };
            rest = after;
        }
        self.width = two_digits(&mut rest);
        if let [b'.', after @ ..] = rest {
            rest = after;
            self.precision = Some(two_digits(&mut rest));
        }
        rest
    }

    #[inline]
    pub fn has_modifiers(&self) -> bool {
        self.text.len() > 1
    }

    /// Apart from [`Spec::read`], because Lua checks some arguments before their modifiers.
    #[inline]
    pub fn check(&self) -> Result<(), FormatError<'a>> {
        if self.valid { Ok(()) } else { Err(FormatError::InvalidModifiers(self.text)) }
    }

    #[inline]
    pub fn write_string(&self, text: &[u8], out: &mut Buffer) {
        if !self.has_modifiers() {
            return out.extend(text);
        }
        let length = self.precision.map_or(text.len(), |precision| text.len().min(precision.into()));
        self.write_padded(b"", 0, &text[..length], false, out);
    }

    /// Writes an address, where zero stands for a value that has none.
    pub fn write_pointer(&self, address: usize, out: &mut Buffer) {
        match address {
            0 => self.write_string(b"(null)", out),
            _ => self.write_string(perilune_os::platform::pointer_text(address).as_bytes(), out),
        }
    }

    #[inline]
    pub fn write_integer(&self, value: i64, out: &mut Buffer) {
        if self.text == b"d" { out.push_integer(value) } else { self.write_any_integer(value, out) }
    }

    fn write_any_integer(&self, value: i64, out: &mut Buffer) {
        let (mut decimal, mut binary) = (itoa::Buffer::new(), [0; 22]);
        let unsigned = value as u64;
        let marked = |mark: &'static [u8]| if self.has(ALTERNATE) && value != 0 { mark } else { b"" };
        let (prefix, mut digits) = match self.letter {
            b'x' => (marked(b"0x"), power_of_two_digits(unsigned, b"0123456789abcdef", &mut binary)),
            b'X' => (marked(b"0X"), power_of_two_digits(unsigned, b"0123456789ABCDEF", &mut binary)),
            b'o' => (&b""[..], power_of_two_digits(unsigned, b"01234567", &mut binary)),
            b'u' => (&b""[..], decimal.format(unsigned).as_bytes()),
            _ => (self.sign(value < 0), decimal.format(value.unsigned_abs()).as_bytes()),
        };
        if value == 0 && self.precision == Some(0) {
            digits = b"";
        }
        let mut zeros = usize::from(self.precision.unwrap_or(0)).saturating_sub(digits.len());
        if self.letter == b'o' && self.has(ALTERNATE) && digits != b"0" {
            zeros = zeros.max(1);
        }
        self.write_padded(prefix, zeros, digits, self.has(ZERO) && self.precision.is_none(), out);
    }

    fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    fn sign(&self, negative: bool) -> &'static [u8] {
        match negative {
            true => b"-",
            false if self.has(PLUS) => b"+",
            false if self.has(SPACE) => b" ",
            false => b"",
        }
    }

    fn write_padded(&self, prefix: &[u8], zeros: usize, body: &[u8], pad_with_zeros: bool, out: &mut Buffer) {
        let padding = usize::from(self.width).saturating_sub(prefix.len() + zeros + body.len());
        let (before, zeros, after) = match pad_with_zeros {
            _ if self.has(LEFT) => (0, zeros, padding),
            true => (0, zeros + padding, 0),
            false => (padding, zeros, 0),
        };
        out.fill(b' ', before);
        prefix.iter().for_each(|&byte| out.push(byte));
        out.fill(b'0', zeros);
        out.extend(body);
        out.fill(b' ', after);
    }
}

fn two_digits(text: &mut &[u8]) -> u8 {
    let (digits, rest) = text.split_at(text.iter().take(2).take_while(|byte| byte.is_ascii_digit()).count());
    *text = rest;
    digits.iter().fold(0, |value, digit| value * 10 + (digit - b'0'))
}

fn power_of_two_digits<'a, const BASE: usize>(mut value: u64, alphabet: &[u8; BASE], space: &'a mut [u8]) -> &'a [u8] {
    let mut start = space.len();
    loop {
        start -= 1;
        space[start] = alphabet[(value % BASE as u64) as usize];
        value /= BASE as u64;
        if value == 0 {
            return &space[start..];
        }
    }
}
