//! Shortens a numeral of any length to one that reads as the same number.
//!
//! A conversion cannot be interrupted, and a script can make a numeral as long as memory allows. So the text is only
//! scanned, a block at a time, and the digits that cannot matter are dropped.

use super::is_space;

/// A shorter text is read as it is.
pub const LONG: usize = 2048;
/// More digits than any double needs to be rounded correctly.
const SIGNIFICANT: usize = 800;
const BLOCK: usize = 64;

/// Splits off the leading bytes that are `wanted`. The test of a whole block compiles to vector instructions.
#[inline(always)]
fn split_run(text: &[u8], wanted: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    let is_whole = |block: &&[u8; BLOCK]| block.iter().fold(true, |all, &byte| all & wanted(byte));
    let start = text.as_chunks().0.iter().take_while(is_whole).count() * BLOCK;
    text.split_at(start + text[start..].iter().take_while(|&&byte| wanted(byte)).count())
}

fn without_zeros(digits: &[u8]) -> &[u8] {
    split_run(digits, |byte| byte == b'0').1
}

fn split_sign(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(matches!(text, [b'+' | b'-', ..]).into())
}

fn split_digits(text: &[u8], is_hex: bool) -> (&[u8], &[u8]) {
    let is_digit = |byte: u8| byte.wrapping_sub(b'0') < 10;
    if is_hex {
        split_run(text, |byte| is_digit(byte) | ((byte | 0x20).wrapping_sub(b'a') < 6))
    } else {
        split_run(text, is_digit)
    }
}

/// The exponent that `text` starts with, and what follows it.
fn split_exponent(text: &[u8]) -> Option<(i64, &[u8])> {
    /// Fifteen digits are more than any string's length can make up for.
    const MOST_DIGITS: usize = 15;
    let (sign, text) = split_sign(text);
    let (digits, rest) = split_digits(text, false);
    digits.first()?;
    let size =
        without_zeros(digits).iter().take(MOST_DIGITS).fold(0, |size, digit| size * 10 + i64::from(digit - b'0'));
    Some((if sign == b"-" { -size } else { size }, rest))
}

/// A text shorter than [`LONG`], or nothing if this is no numeral.
#[cold]
pub fn abridge(text: &[u8]) -> Option<Vec<u8>> {
    let is_blank = |text| split_run(text, is_space).1.is_empty();
    let (sign, body) = split_sign(split_run(text, is_space).1);
    let is_hex = matches!(body, [b'0', b'x' | b'X', ..]);
    let (prefix, digits) = body.split_at(if is_hex { 2 } else { 0 });
    let (whole, rest) = split_digits(digits, is_hex);
    if is_blank(rest) && !whole.is_empty() {
        let kept = if is_hex { &whole[whole.len().saturating_sub(16)..] } else { without_zeros(whole) };
        if kept.len() <= SIGNIFICANT {
            return Some([sign, prefix, b"0", kept].concat());
        }
    }
    let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), |rest| split_digits(rest, is_hex));
    let (mark, digit_weight) = if is_hex { ('p', 4) } else { ('e', 1) };
    let (exponent, rest) = match rest {
        [letter, rest @ ..] if char::from(letter.to_ascii_lowercase()) == mark => split_exponent(rest)?,
        _ => (0, rest),
    };
    whole.first().or(fraction.first()).filter(|_| is_blank(rest))?;

    // The point goes before the first digit that is not zero.
    let whole = without_zeros(whole);
    let significant = if whole.is_empty() { without_zeros(fraction) } else { fraction };
    let shift = whole.len() as i64 - (fraction.len() - significant.len()) as i64;
    let (mut digits, mut is_exact) = (Vec::new(), true);
    for part in [whole, significant] {
        let (kept, dropped) = part.split_at(part.len().min(SIGNIFICANT - digits.len()));
        digits.extend(kept);
        is_exact &= without_zeros(dropped).is_empty();
    }
    let ending = format!("{}{mark}{}", u8::from(!is_exact), exponent + shift * digit_weight);
    Some([sign, prefix, b"0.", &digits, ending.as_bytes()].concat())
}

#[cfg(test)]
mod tests {
    use super::super::parse::parse_in_full;
    use super::*;

    #[test]
    fn the_number_stays_the_same() {
        let [zeros, nines, spaces] = ["0", "9", " "].map(|text| text.repeat(900));
        let wholes = ["", "0", "7", "9007199254740993", "9223372036854775808", "fF", &zeros, &nines];
        let fractions = ["", ".", ".5", &format!(".{zeros}"), &format!(".{zeros}1"), &format!(".{nines}"), ". 1"];
        let exponents = ["", "e", "e-900", "E+901", "p-3600", "P4", &format!("e{zeros}2"), &format!("e-{nines}"), "x"];
        for start in ["", "-", "+0x", &format!("{spaces}-0X"), &zeros, "- "] {
            for (whole, fraction) in wholes.iter().flat_map(|whole| fractions.map(|fraction| (whole, fraction))) {
                for exponent in exponents {
                    let text = format!("{start}{whole}{fraction}{exponent}{spaces}");
                    let short = abridge(text.as_bytes()).inspect(|short| assert!(short.len() < LONG));
                    let [got, expected] =
                        [short.and_then(|short| parse_in_full(&short)), parse_in_full(text.as_bytes())];
                    assert_eq!(format!("{got:?}"), format!("{expected:?}"), "{text}");
                }
            }
        }
    }
}
