//! Text to number, for numerals, `tonumber` and string coercion.

use super::Number;
use super::abridge::{LONG, abridge};

/// White space as Lua sees it: unlike `u8::is_ascii_whitespace`, this includes the vertical tab.
#[inline]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Reads a whole string as a numeral, with an optional sign and white space around it.
#[inline]
pub fn parse(text: &[u8]) -> Option<Number> {
    // No run of this many digits overflows.
    if (1..=18).contains(&text.len())
        && let Some(integer) = text.iter().try_fold(0, |value, &byte| Some(value * 10 + digit(byte, 10)?))
    {
        return Some(Number::Integer(integer as i64));
    }
    if text.len() < LONG { parse_in_full(text) } else { parse_long(text) }
}

#[cold]
fn parse_long(text: &[u8]) -> Option<Number> {
    parse_in_full(&abridge(text)?)
}

pub(super) fn parse_in_full(text: &[u8]) -> Option<Number> {
    let start = text.iter().position(|&byte| !is_space(byte))?;
    let end = text.iter().rposition(|&byte| !is_space(byte))?;
    let (negative, body) = split_sign(&text[start..=end]);
    let float = match body {
        [b'0', b'x' | b'X', digits @ ..] => match hex_integer(digits) {
            Some(integer) => return Some(signed_integer(integer, negative)),
            None => hex_float(digits)?,
        },
        [b'0'..=b'9' | b'.', ..] => match decimal_integer(body) {
            Some(integer) if integer <= i64::MAX as u64 + u64::from(negative) => {
                return Some(signed_integer(integer, negative));
            }
            _ => str::from_utf8(body).ok()?.parse().ok()?,
        },
        _ => return None,
    };
    Some(Number::Float(if negative { -float } else { float }))
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

fn signed_integer(magnitude: u64, negative: bool) -> Number {
    Number::Integer(if negative { magnitude.wrapping_neg() } else { magnitude } as i64)
}

fn digit(byte: u8, radix: u32) -> Option<u64> {
    char::from(byte).to_digit(radix).map(u64::from)
}

fn decimal_integer(digits: &[u8]) -> Option<u64> {
    digits.iter().try_fold(0u64, |value, &byte| value.checked_mul(10)?.checked_add(digit(byte, 10)?))
}

/// Hexadecimal integers wrap around instead of becoming floats.
fn hex_integer(digits: &[u8]) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0u64, |value, &byte| Some(value << 4 | digit(byte, 16)?))
}

fn hex_float(text: &[u8]) -> Option<f64> {
    let (digits, mut exponent) = match text.iter().position(|byte| matches!(byte, b'p' | b'P')) {
        Some(at) => (&text[..at], binary_exponent(&text[at + 1..])?),
        None => (text, 0),
    };
    let (whole, fraction) = match digits.iter().position(|&byte| byte == b'.') {
        Some(at) => (&digits[..at], &digits[at + 1..]),
        None => (digits, &[][..]),
    };
    whole.first().or(fraction.first())?;
    exponent -= 4 * fraction.len() as i64;
    let mut mantissa = 0u64;
    for &byte in whole.iter().chain(fraction) {
        let digit = digit(byte, 16)?;
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // Far below the last bit kept, a digit matters only to break a tie.
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    Some(nearest_float(mantissa, exponent))
}

fn binary_exponent(text: &[u8]) -> Option<i64> {
    /// More than any string's digits can make up for.
    const SATURATED: u64 = 1 << 56;
    let (negative, digits) = split_sign(text);
    digits.first()?;
    let value = digits.iter().try_fold(0, |value, &byte| Some(SATURATED.min(value * 10 + digit(byte, 10)?)))? as i64;
    Some(if negative { -value } else { value })
}

/// `mantissa * 2^exponent`, rounded once.
fn nearest_float(mantissa: u64, exponent: i64) -> f64 {
    let Some(top_bit) = mantissa.checked_ilog2() else { return 0.0 };
    let magnitude = exponent + i64::from(top_bit);
    if magnitude > 1023 {
        return f64::INFINITY;
    }
    let last_bit = (magnitude - 52).max(-1074);
    let significand = match last_bit - exponent {
        dropped @ ..=0 => mantissa << -dropped,
        dropped => shift_to_nearest(mantissa.into(), dropped.min(127) as u32),
    };
    // The significand's leading bit, and any carry out of it, add to the exponent field.
    f64::from_bits((((last_bit + 1074) as u64) << 52) + significand)
}

/// `value / 2^count` rounded to nearest, ties to even, for a count in `1..128`.
#[inline]
pub(super) fn shift_to_nearest(value: u128, count: u32) -> u64 {
    let kept = (value >> count) as u64;
    let (dropped, half) = (value << (128 - count), 1 << 127);
    kept + u64::from(dropped > half || dropped == half && kept & 1 == 1)
}
