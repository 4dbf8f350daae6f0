//! Conversions in the style that refuses no modifier, and rounds ties away from zero.

use perilune_bytecode::doubles::exact_decimal;

use super::{ALTERNATE, FormatError, Kind, SPACE, Spec, ZERO};
use crate::buffer::Buffer;

const SIGNIFICAND_BITS: u32 = 52;
const HEX_PLACES: usize = 13;

impl<'a> Spec<'a> {
    /// Like [`Spec::read`]. What it gives has passed [`Spec::check`].
    pub fn read_leniently(format: &'a [u8]) -> Result<(Spec<'a>, &'a [u8]), FormatError<'a>> {
        let mut spec =
            Spec { text: b"", kind: Kind::String, letter: 0, flags: 0, width: 0, precision: None, valid: true };
        let length = format.len() - spec.read_modifiers(format).len();
        let (text, rest) = format.split_at_checked(length + 1).ok_or(FormatError::UnknownOption(format))?;
        (spec.text, spec.letter) = (text, text[length]);
        spec.kind = match spec.letter {
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => Kind::Integer,
            b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => Kind::Float,
            b'a' | b'A' => Kind::HexFloat,
            b's' => Kind::String,
            b'c' => Kind::Char,
            b'p' => Kind::Pointer,
            b'q' => Kind::Literal,
            ..b' ' => return Err(FormatError::UnknownOption(&text[..length])),
            _ => return Err(FormatError::UnknownOption(text)),
        };
        spec.precision = spec.precision.filter(|_| spec.kind != Kind::Char);
        Ok((spec, rest))
    }

    pub fn write_float_leniently(&self, value: f64, out: &mut Buffer) {
        let magnitude = value.abs();
        let (prefix, mut body) = match self.kind {
            _ if !value.is_finite() => ("", if value.is_nan() { "nan" } else { "inf" }.to_owned()),
            Kind::HexFloat => ("0x", self.hexadecimal(magnitude)),
            _ => match self.rounded_tie(magnitude) {
                Some(text) => ("", text),
                None => return self.write_float(value, out),
            },
        };
        let sign: &[u8] = match value.is_nan() {
            true if self.has(SPACE) => b" ",
            true => b"",
            false => self.sign(value.is_sign_negative()),
        };
        let mut prefix = [sign, prefix.as_bytes()].concat();
        if self.letter.is_ascii_uppercase() {
            body.make_ascii_uppercase();
            prefix.make_ascii_uppercase();
        }
        self.write_padded(&prefix, 0, body.as_bytes(), self.has(ZERO) && value.is_finite(), out);
    }

    /// The text of a magnitude that rounding to even would take down by exactly a half.
    fn rounded_tie(&self, magnitude: f64) -> Option<String> {
        let (exact, scale) = exact_decimal(magnitude).filter(|(digits, _)| digits % 20 == 5)?;
        let (precision, letter) = (i32::from(self.precision.unwrap_or(6)), self.letter.to_ascii_lowercase());
        let kept = exact.ilog10() as i32;
        let is_tie = match letter {
            b'f' => precision == -scale - 1,
            b'e' => precision + 1 == kept,
            _ => precision.max(1) == kept,
        };
        let digits = is_tie.then(|| (exact / 10 + 1).to_string())?;
        let exponent = digits.len() as i32 + scale;
        if letter == b'e' || (letter == b'g' && !(-4..kept).contains(&exponent)) {
            return Some(format!("{}e{exponent:+03}", self.with_point(&digits, 1)));
        }
        let decimals = (-scale - 1) as usize;
        let padded = format!("{digits:0>0$}", decimals + 1);
        Some(self.with_point(&padded, padded.len() - decimals))
    }

    /// The digits after `0x`. The first is a one even for a denormal.
    fn hexadecimal(&self, magnitude: f64) -> String {
        let bits = magnitude.to_bits();
        let (mut significand, exponent) = match bits >> SIGNIFICAND_BITS {
            0 if bits == 0 => (0, 0),
            0 => (bits << (SIGNIFICAND_BITS - bits.ilog2()), i64::from(bits.ilog2()) - 1074),
            biased => (bits & ((1 << SIGNIFICAND_BITS) - 1) | 1 << SIGNIFICAND_BITS, biased as i64 - 1023),
        };
        let places = self.precision.map(usize::from);
        if let Some(places @ ..HEX_PLACES) = places {
            significand += 1 << (4 * (HEX_PLACES - places) - 1);
        }
        let digits = format!("{significand:014x}{}", "0".repeat(places.unwrap_or(0)));
        let length = places.map_or(digits.trim_end_matches('0').len().max(1), |places| places + 1);
        format!("{}p{exponent:+}", self.with_point(&digits[..length], 1))
    }

    fn with_point(&self, digits: &str, whole: usize) -> String {
        let (whole, fraction) = digits.split_at(whole);
        if fraction.is_empty() && !self.has(ALTERNATE) { whole.to_owned() } else { format!("{whole}.{fraction}") }
    }
}
