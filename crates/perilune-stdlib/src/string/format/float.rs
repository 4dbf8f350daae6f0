//! Writing floats. Everyday `%f` and `%g` are rounded exactly in integer arithmetic; the C library does the rest.

use super::{ALTERNATE, MAX_SPEC, Spec, ZERO};
use crate::buffer::Buffer;
use crate::locale;

/// The most decimals whose scale, times a significand, fits in 127 bits.
const MAX_DECIMALS: usize = 22;

const SCALES: [u128; MAX_DECIMALS + 1] = {
    let (mut scales, mut decimals) = ([1; MAX_DECIMALS + 1], 1);
    while decimals <= MAX_DECIMALS {
        scales[decimals] = scales[decimals - 1] * 10;
        decimals += 1;
    }
    scales
};

/// The range that `%g` writes without an exponent, given enough precision. No entry is below the power that it
/// stands for, so comparing with them gives a float's true decimal exponent.
const POWERS_OF_TEN: [f64; 20] =
    [1e-4, 1e-3, 1e-2, 1e-1, 1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// The number `digits / 10^decimals`.
struct Decimal {
    digits: u64,
    decimals: usize,
}

impl Spec<'_> {
    /// Writes nothing for a conversion that fails [`Spec::check`] or is not for floats.
    pub fn write_float(&self, value: f64, out: &mut Buffer) {
        let precision = usize::from(self.precision.unwrap_or(6));
        let decimal = match self.letter {
            _ if !self.valid => return,
            b'f' | b'F' => Decimal::fixed(value.abs(), precision),
            b'g' | b'G' => Decimal::significant(value.abs(), precision.max(1)),
            b'a' | b'A' | b'e' | b'E' => None,
            _ => return,
        };
        match decimal {
            Some(decimal) if !self.has(ALTERNATE) && locale::decimal_point() == b'.' => {
                let sign = self.sign(value.is_sign_negative());
                self.write_padded(sign, 0, decimal.text(&mut [0; MAX_DECIMALS + 2]), self.has(ZERO), out);
            }
            _ => self.write_float_by_libc(value, out),
        }
    }

    fn write_float_by_libc(&self, value: f64, out: &mut Buffer) {
        let mut format = [0; MAX_SPEC + 2];
        format[0] = b'%';
        // Only flags that repeat can make it longer.
        let text = &self.text[self.text.len().saturating_sub(MAX_SPEC)..];
        format[1..=text.len()].copy_from_slice(text);
        // Room for the greatest float with 99 decimals.
        let mut text = [0u8; 448];
        // SAFETY: `format` is terminated, and holds one valid conversion of a double.
        let length = unsafe { perilune_os::c::print_float(&mut text, format.as_ptr().cast(), value) };
        out.extend(text.get(..length as usize).unwrap_or_default());
    }
}

impl Decimal {
    /// Rounds `magnitude` to `decimals` places, ties to even.
    fn fixed(magnitude: f64, decimals: usize) -> Option<Decimal> {
        if decimals > MAX_DECIMALS {
            return None;
        } else if magnitude == 0.0 {
            return Some(Decimal { digits: 0, decimals });
        }
        let bits = magnitude.to_bits();
        let significand = bits & ((1 << 52) - 1) | 1 << 52;
        let shift = 1075u64.checked_sub(bits >> 52).filter(|shift| (1..128).contains(shift))?;
        let scaled = u128::from(significand) * SCALES[decimals];
        let (whole, fraction, half) = (scaled >> shift, scaled & ((1 << shift) - 1), 1 << (shift - 1));
        let round_up = fraction > half || fraction == half && whole & 1 == 1;
        Some(Decimal { digits: (whole + u128::from(round_up)).try_into().ok()?, decimals })
    }

    /// Rounds `magnitude` to `precision` digits and drops trailing zeros, unless it needs an exponent.
    fn significant(magnitude: f64, precision: usize) -> Option<Decimal> {
        if magnitude == 0.0 {
            return Some(Decimal { digits: 0, decimals: 0 });
        }
        let above = POWERS_OF_TEN.iter().position(|&power| magnitude < power).filter(|&index| index > 0)?;
        let mut decimal = Decimal::fixed(magnitude, (precision + 4).checked_sub(above)?)?;
        if decimal.digits >= 10u64.checked_pow(precision as u32)? {
            return None;
        }
        while decimal.decimals > 0 && decimal.digits.is_multiple_of(10) {
            decimal = Decimal { digits: decimal.digits / 10, decimals: decimal.decimals - 1 };
        }
        Some(decimal)
    }

    fn text<'a>(&self, space: &'a mut [u8]) -> &'a [u8] {
        let (mut digits, mut start) = (self.digits, space.len());
        for place in 0.. {
            if place > self.decimals && digits == 0 {
                break;
            } else if place == self.decimals && place > 0 {
                start -= 1;
                space[start] = b'.';
            }
            start -= 1;
            space[start] = b'0' + (digits % 10) as u8;
            digits /= 10;
        }
        &space[start..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::xoshiro::Xoshiro;

    #[test]
    fn short_cuts_write_what_the_c_library_does() {
        let mut random = Xoshiro::new(1, 0);
        for _ in 0..100_000 {
            let flags = ["", "", "+", " ", "-12", "012", "+030", "9"][random.up_to(7) as usize];
            let format = format!("{flags}.{}{}", random.up_to(24), ["f", "g"][random.up_to(1) as usize]);
            let power = 10f64.powi(random.up_to(26) as i32 - 8);
            let magnitude = match random.up_to(4) {
                0 => f64::from_bits(random.bits()),
                1 => f64::from_bits(power.to_bits() + random.up_to(4) - 2),
                2 => random.up_to(4000) as f64 / 64.0,
                _ => random.float() * power,
            };
            let value = if random.up_to(3) == 0 { -magnitude } else { magnitude };
            let (spec, _) = Spec::read(format.as_bytes()).unwrap();
            let (mut ours, mut theirs) = (Buffer::default(), Buffer::default());
            spec.write_float(value, &mut ours);
            spec.write_float_by_libc(value, &mut theirs);
            assert_eq!(ours.bytes(), theirs.bytes(), "%{format} of {value:e}");
        }
    }
}
