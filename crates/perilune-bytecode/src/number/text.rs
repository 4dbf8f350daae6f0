//! Number to text, as `tostring` writes it: C's `%g` for floats, with `.0` added if it looks like an integer.

use std::io::Write;

use super::parse::shift_to_nearest;
use super::{Number, float_to_integer};

/// The least integer with more than fourteen digits.
const TOO_MANY_DIGITS: u64 = 10u64.pow(14);

/// Every power of five whose product with a float's significand fits in 128 bits.
const POWERS_OF_FIVE: [u128; 32] = {
    let mut powers = [1; 32];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 5;
        index += 1;
    }
    powers
};

/// The text of a number, held without allocating.
#[derive(Clone, Copy)]
pub struct NumberText {
    bytes: [u8; 31],
    len: u8,
}

impl NumberText {
    const EMPTY: Self = Self { bytes: [0; 31], len: 0 };

    /// The text as Lua 5.4 writes it, with fourteen digits for a float.
    #[inline]
    pub fn new(number: Number) -> Self {
        let mut text = Self::EMPTY;
        match number {
            Number::Integer(integer) => match small_digits(integer) {
                Some((digits, count)) => {
                    text.bytes[..8].copy_from_slice(&digits.to_le_bytes());
                    text.len = count as u8;
                }
                None => text.push(itoa::Buffer::new().format(integer).as_bytes()),
            },
            Number::Float(float) => text.push_float::<14>(float, |_, _| true),
        }
        text
    }

    pub(crate) fn of_float<const PRECISION: i32>(float: f64) -> Self {
        let mut text = Self::EMPTY;
        text.push_float::<PRECISION>(float, |_, _| true);
        text
    }

    /// The text as Lua 5.5 writes it: with fifteen digits if those read back as the same float, or else seventeen.
    pub fn reading_back(float: f64) -> Self {
        let mut text = Self::EMPTY;
        text.push_float::<15>(float, |digits, exponent| decimal_value(digits, exponent - 14) == float.abs());
        text
    }

    /// The text as LuaJIT writes it: plain `%.14g` of the number as a double, and no sign on a NaN.
    #[inline]
    pub fn of_double(number: Number) -> Self {
        match number {
            Number::Integer(integer) if integer.unsigned_abs() < TOO_MANY_DIGITS => Self::new(number),
            _ => Self::of_wide_double(number.to_float()),
        }
    }

    #[inline(never)]
    fn of_wide_double(float: f64) -> Self {
        if let Some(whole) =
            float_to_integer(float).filter(|whole| (1..TOO_MANY_DIGITS).contains(&whole.unsigned_abs()))
        {
            return Self::new(Number::Integer(whole));
        }
        // A tie rounds away from zero, as the next double does. One has fifteen digits, so it has few binary places.
        let is_short = float.to_bits().trailing_zeros() >= 2 || float.abs() >= 1e15;
        let may_tie = is_short && (float * (1 << 22) as f64).fract() == 0.0;
        let is_tie = |(digits, _): (u128, i32)| digits.ilog10() == 14 && digits % 10 == 5;
        let float = match may_tie && crate::doubles::exact_decimal(float.abs()).is_some_and(is_tie) {
            true => f64::from_bits(float.to_bits() + 1),
            false => float,
        };
        let mut text = Self::new(Number::Float(if float.is_nan() { float.abs() } else { float }));
        if text.as_bytes().ends_with(b".0") {
            text.len -= 2;
        }
        text
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }

    #[inline]
    pub fn replace_point(&mut self, point: u8) {
        if point != b'.' {
            self.bytes.iter_mut().filter(|byte| **byte == b'.').for_each(|byte| *byte = point);
        }
    }

    /// The text and the padding after it, for those who copy a fixed size.
    #[inline]
    pub fn padded(&self) -> &[u8; 31] {
        &self.bytes
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes[self.len.into()..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len() as u8;
    }

    /// `suffices` is asked about the digits and the exponent of the first. If they do not, there are seventeen.
    #[inline(never)]
    fn push_float<const PRECISION: i32>(&mut self, float: f64, suffices: impl FnOnce(u64, i32) -> bool) {
        if float.is_sign_negative() {
            self.push(b"-");
        }
        let float = float.abs();
        if !float.is_finite() {
            return self.push(if float.is_nan() { b"nan" } else { b"inf" });
        }
        let mut buffer = itoa::Buffer::new();
        if let Some(whole) = float_to_integer(float).filter(|&whole| whole < 10i64.pow(PRECISION as u32)) {
            self.push(buffer.format(whole).as_bytes());
            return self.push(b".0");
        }
        let ((digits, exponent), precision) = match round::<PRECISION>(float) {
            (digits, exponent) if suffices(digits, exponent) => ((digits, exponent), PRECISION),
            _ => (round::<17>(float), 17),
        };
        let digits = buffer.format(digits).as_bytes();
        let significant = digits.iter().rposition(|&digit| digit != b'0').map_or(1, |last| last + 1);
        match exponent {
            -4..0 => {
                self.push(&b"0.000"[..(1 - exponent) as usize]);
                self.push(&digits[..significant]);
            }
            0.. if exponent < precision => {
                let whole = exponent as usize + 1;
                self.push(&digits[..whole]);
                self.push(b".");
                self.push(if significant > whole { &digits[whole..significant] } else { b"0" });
            }
            _ => self.push_scientific(&digits[..significant], exponent),
        }
    }

    fn push_scientific(&mut self, digits: &[u8], exponent: i32) {
        self.push(&digits[..1]);
        if digits.len() > 1 {
            self.push(b".");
            self.push(&digits[1..]);
        }
        self.push(if exponent < 0 { b"e-" } else { b"e+" });
        if exponent.abs() < 10 {
            self.push(b"0");
        }
        self.push(itoa::Buffer::new().format(exponent.abs()).as_bytes());
    }
}

/// The text of a natural number of up to eight digits, from the lowest byte up and padded with zeros, and its length.
#[inline]
pub fn small_digits(integer: i64) -> Option<(u64, usize)> {
    let digits = eight_digits(u64::try_from(integer).ok().filter(|&natural| natural < 100_000_000)?);
    let zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
    Some(((digits | u64::from_le_bytes([b'0'; 8])) >> (8 * zeros), 8 - zeros))
}

/// A digit in each byte, the first in the lowest. Each step divides all its lanes at once, and none branches.
#[inline]
fn eight_digits(value: u64) -> u64 {
    let fours = (value / 10_000) | (value % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x7F_0000_007F;
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = ((twos * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | (twos - tens * 10) << 8
}

/// The float nearest to `digits` times ten to the `exponent`. There are at most fifteen digits, so they convert exactly.
fn decimal_value(digits: u64, exponent: i32) -> f64 {
    // So does such a power of ten, and then one division rounds rightly.
    if let -22..=0 = exponent {
        return digits as f64 / (POWERS_OF_FIVE[-exponent as usize] as u64 as f64 * f64::from(1 << -exponent));
    }
    format!("{digits}e{exponent}").parse().expect("it is a numeral")
}

/// The first `PRECISION` digits of a positive float, and the decimal exponent of the first.
#[inline]
fn round<const PRECISION: i32>(float: f64) -> (u64, i32) {
    round_by_scaling::<PRECISION>(float).unwrap_or_else(|| round_by_formatting(float, PRECISION as usize))
}

/// By exact integer arithmetic. `None` outside about 1e-15 to 1e14.
#[inline]
fn round_by_scaling<const PRECISION: i32>(float: f64) -> Option<(u64, i32)> {
    let binary_exponent = (float.to_bits() >> 52) as i32 - 1023;
    let significand = u128::from(float.to_bits() & ((1 << 52) - 1) | 1 << 52);
    // Times log10(2), rounded down: the decimal exponent, or one less.
    let mut exponent = (binary_exponent * 78913) >> 18;
    loop {
        let scale = PRECISION - 1 - exponent;
        let scaled = significand * POWERS_OF_FIVE.get(usize::try_from(scale).ok()?)?;
        let digits = shift_to_nearest(scaled, u32::try_from(51 - binary_exponent - scale).ok()? + 1);
        if digits < 10u64.pow(PRECISION as u32) {
            return Some((digits, exponent));
        }
        exponent += 1;
    }
}

/// For any positive float, more slowly.
#[cold]
fn round_by_formatting(float: f64, precision: usize) -> (u64, i32) {
    let mut buffer = [b' '; 24];
    write!(&mut buffer[..], "{float:.*e}", precision - 1).expect("the longest float takes 23 bytes");
    let value = |text: &[u8]| {
        text.iter().filter(|byte| byte.is_ascii_digit()).fold(0, |value, digit| value * 10 + u64::from(digit - b'0'))
    };
    let (digits, exponent) = buffer.split_at(precision + 2);
    let sign = if exponent[0] == b'-' { -1 } else { 1 };
    (value(digits), sign * value(exponent) as i32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_have_their_decimal_digits() {
        let halves = (0..10_000).flat_map(|half| [half, half * 10_000, half * 10_001, 99_999_999 - half]);
        for integer in halves.chain([-1, 100_000_000, i64::MIN, i64::MAX]) {
            assert_eq!(NumberText::new(Number::Integer(integer)).as_bytes(), integer.to_string().as_bytes());
        }
    }
}
