//! Numbers where a dialect has only doubles, as LuaJIT's does.
//!
//! Such a dialect keeps integers all the same, for their speed as counters and keys, but no script can tell: an
//! operation whose result as a double would differ gives that double.

use crate::number::{self, ArithError, ArithOp, Number, is_space};
use std::fmt;

/// Integers from minus this up to just below it add, subtract and leave remainders exactly as doubles do. Up
/// to twice this, `bit` takes the same bits of them as of doubles.
pub const EXACT_LIMIT: i64 = 1 << 50;

/// No program lives to go from the limit to twice it in steps as small as this.
pub const SMALL_STEP: u64 = 1 << 8;

#[inline]
fn is_exact(integer: i64) -> bool {
    (-EXACT_LIMIT..EXACT_LIMIT).contains(&integer)
}

/// A double, as an integer if nothing is lost by that.
#[inline]
pub fn narrow(double: f64) -> Number {
    let integer = double as i64;
    let is_same = (integer as f64).to_bits() == double.to_bits() && is_exact(integer);
    if is_same { Number::Integer(integer) } else { Number::Float(double) }
}

/// The result of an operator on two integers, where doubles would give the very same.
#[inline]
pub fn exact_result(op: ArithOp, left: i64, right: i64) -> Option<i64> {
    match op {
        ArithOp::Add => left.checked_add(right),
        ArithOp::Sub => left.checked_sub(right),
        // A zero would be negative.
        ArithOp::Mul => left.checked_mul(right).filter(|&product| product != 0 || left | right >= 0),
        ArithOp::Unm => left.checked_neg().filter(|_| left != 0),
        ArithOp::Mod => (right != 0 && is_exact(left) && is_exact(right)).then(|| number::int_mod(left, right)),
        _ => None,
    }
    .filter(|&result| is_exact(result))
}

#[inline]
pub fn arith_as_doubles(op: ArithOp, left: Number, right: Number) -> Result<Number, ArithError> {
    if let (Number::Integer(left), Number::Integer(right)) = (left, right)
        && let Some(result) = exact_result(op, left, right)
    {
        return Ok(Number::Integer(result));
    }
    let (left, right) = (left.to_float(), right.to_float());
    match op {
        ArithOp::Mod => Ok(Number::Float(left - (left / right).floor() * right)),
        _ => number::arith(op, Number::Float(left), Number::Float(right)),
    }
}

/// A positive double as `digits * 10^exponent`, exactly and with no trailing zero, if the digits fit.
pub fn exact_decimal(magnitude: f64) -> Option<(u128, i32)> {
    let bits = magnitude.is_normal().then(|| magnitude.to_bits())?;
    let significand = bits & ((1 << 52) - 1) | 1 << 52;
    let zeros = significand.trailing_zeros();
    let (mut digits, mut twos) = (u128::from(significand >> zeros), (bits >> 52) as i32 - 1075 + zeros as i32);
    if twos < 0 {
        return Some((digits.checked_mul(5u128.checked_pow(twos.unsigned_abs())?)?, twos));
    }
    let mut exponent = 0;
    while twos > 0 && digits.is_multiple_of(5) {
        (digits, twos, exponent) = (digits / 5, twos - 1, exponent + 1);
    }
    Some((digits.checked_mul(1u128.checked_shl(twos as u32)?)?, exponent))
}

pub fn trim_spaces(text: &[u8]) -> &[u8] {
    let text = &text[text.iter().take_while(|&&byte| is_space(byte)).count()..];
    &text[..text.len() - text.iter().rev().take_while(|&&byte| is_space(byte)).count()]
}

/// Reads a whole string as LuaJIT does: nothing wraps, and `0b101`, `inf` and `nan` are numbers.
#[inline]
pub fn parse_double(text: &[u8]) -> Option<Number> {
    const FEW_DIGITS: usize = 15;
    if (1..=FEW_DIGITS).contains(&text.len()) && text.iter().all(u8::is_ascii_digit) {
        return Some(Number::Integer(text.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'))));
    }
    parse_any_double(text)
}

fn parse_any_double(text: &[u8]) -> Option<Number> {
    let text = trim_spaces(text);
    let (sign, body) = match text {
        [b'-', body @ ..] => (-1.0, body),
        [b'+', body @ ..] => (1.0, body),
        _ => (1.0, text),
    };
    let magnitude = match body {
        [b'0', b'b' | b'B', digits @ ..] => unsigned(digits, 2)? as f64,
        [b'0', b'x' | b'X', digits @ ..] if digits.len() > 15 && digits.iter().all(u8::is_ascii_hexdigit) => {
            number::parse(&[body, b"p0"].concat())?.to_float()
        }
        [b'0'..=b'9' | b'.', ..] => {
            Some(number::parse(body)?.to_float()).filter(|value| value.is_normal() || !has_vast_exponent(body))?
        }
        _ if body.eq_ignore_ascii_case(b"inf") || body.eq_ignore_ascii_case(b"infinity") => f64::INFINITY,
        _ if body.eq_ignore_ascii_case(b"nan") => return Some(Number::Float(-f64::NAN)),
        _ => return None,
    };
    // A numeral written as a float stays one, so that the sums which start from it keep one type.
    Some(if body.contains(&b'.') { Number::Float(sign * magnitude) } else { narrow(sign * magnitude) })
}

/// LuaJIT takes no numeral with an exponent of 2^20 or more, either way.
#[cold]
fn has_vast_exponent(numeral: &[u8]) -> bool {
    let mark = if matches!(numeral, [b'0', b'x' | b'X', ..]) { b'p' } else { b'e' };
    let mut exponent =
        numeral.iter().skip_while(|byte| byte.to_ascii_lowercase() != mark).filter(|byte| byte.is_ascii_digit());
    exponent
        .try_fold(0, |size, digit| Some(size * 10 + u32::from(digit - b'0')).filter(|&size| size < 1 << 20))
        .is_none()
}

fn unsigned(digits: &[u8], radix: u32) -> Option<u64> {
    digits.first().filter(|first| first.is_ascii_alphanumeric())?;
    u64::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

/// A numeral with the suffix `LL`, `ULL` or `i`, which stands for a cdata.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BoxedNumeral {
    Signed(i64),
    Unsigned(u64),
    /// The bits of the imaginary part.
    Imaginary(u64),
}

impl BoxedNumeral {
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let integer = |suffix: &[u8]| match text.strip_suffix(suffix)? {
            [b'0', b'x', digits @ ..] => unsigned(digits, 16),
            [b'0', b'b', digits @ ..] => unsigned(digits, 2),
            digits => unsigned(digits, 10),
        };
        let imaginary = || Some(Self::Imaginary(parse_double(text.strip_suffix(b"i")?)?.to_float().to_bits()));
        let signed = || integer(b"ll").map(|bits| Self::Signed(bits as i64));
        integer(b"ull").or_else(|| integer(b"llu")).map(Self::Unsigned).or_else(signed).or_else(imaginary)
    }

    /// The three forms by number, as binary chunks store them.
    pub(crate) fn to_parts(self) -> (u8, u64) {
        match self {
            Self::Signed(integer) => (0, integer as u64),
            Self::Unsigned(integer) => (1, integer),
            Self::Imaginary(bits) => (2, bits),
        }
    }

    pub(crate) fn from_parts(form: u8, bits: u64) -> Option<Self> {
        [Self::Signed(bits as i64), Self::Unsigned(bits), Self::Imaginary(bits)].get(usize::from(form)).copied()
    }

    #[must_use]
    pub fn negated(self) -> Self {
        match self {
            Self::Signed(integer) => Self::Signed(integer.wrapping_neg()),
            Self::Unsigned(integer) => Self::Unsigned(integer.wrapping_neg()),
            Self::Imaginary(bits) => Self::Imaginary((-f64::from_bits(bits)).to_bits()),
        }
    }
}

impl fmt::Display for BoxedNumeral {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Signed(integer) => write!(f, "{integer}LL"),
            Self::Unsigned(integer) => write!(f, "{integer}ULL"),
            Self::Imaginary(bits) => write!(f, "{}i", f64::from_bits(bits)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::NumberText;

    #[test]
    fn integers_compute_as_their_doubles_do() {
        let edges = [0, 1, 3, 7, 1 << 26, 1 << 31, EXACT_LIMIT - 1, EXACT_LIMIT, (1 << 53) - 1, 1 << 62, i64::MIN];
        let integers = || edges.into_iter().flat_map(|edge| [edge, edge.wrapping_neg()]);
        for op in [ArithOp::Add, ArithOp::Sub, ArithOp::Mul, ArithOp::Mod, ArithOp::Unm] {
            for (left, right) in integers().flat_map(|left| integers().map(move |right| (left, right))) {
                let result = |wrap: fn(i64) -> Number| {
                    NumberText::of_double(arith_as_doubles(op, wrap(left), wrap(right)).unwrap()).as_bytes().to_vec()
                };
                assert_eq!(result(Number::Integer), result(|n| Number::Float(n as f64)), "{op:?} {left} {right}");
            }
        }
    }
}
