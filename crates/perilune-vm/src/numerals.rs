//! Numbers as text at run time, where the locale chooses the decimal point. Source code always has a full stop.

use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::number::{self, Number, NumberText};
use perilune_os::locale::decimal_point;
use perilune_os::platform::nan_suffix;

/// The longest numeral with another point that is read.
const MAX_LOCAL_NUMERAL: usize = 4096;

/// Gives the text of `number` the locale's point, and the C library's spelling of a NaN.
#[inline]
pub fn localize(number: Number, mut text: NumberText) -> NumberText {
    if let Number::Float(float) = number {
        text.replace_point(decimal_point());
        if let suffix @ [_, ..] = nan_suffix(float) {
            text.push(suffix);
        }
    }
    text
}

/// Out of line, so that writing an integer stays short enough to be in line.
#[inline(never)]
pub(crate) fn local_text(dialect: &Dialect, float: f64) -> NumberText {
    localize(Number::Float(float), dialect.number_text(Number::Float(float)))
}

/// Reads a numeral with either a full stop or the locale's point.
#[inline]
pub fn parse(text: &[u8]) -> Option<Number> {
    number::parse(text).or_else(|| parse_local(text))
}

#[cold]
fn parse_local(text: &[u8]) -> Option<Number> {
    let point = Some(decimal_point()).filter(|&point| point != b'.' && text.len() <= MAX_LOCAL_NUMERAL)?;
    let (at, mut plain) = (text.iter().position(|&byte| byte == point)?, text.to_vec());
    plain[at] = b'.';
    number::parse(&plain)
}
