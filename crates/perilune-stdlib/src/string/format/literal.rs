//! `%q`: values as Lua source that reads back the same.

use crate::buffer::Buffer;
use crate::locale;
use perilune_os::platform::{C_LIBRARY, CLibrary};

pub fn write_string(text: &[u8], out: &mut Buffer) {
    out.push(b'"');
    write_escaped(text, text.len(), out);
    out.push(b'"');
}

/// Writes the first `length` bytes of what is left of a string.
pub fn write_escaped(text: &[u8], length: usize, out: &mut Buffer) {
    let ascii_only = locale::has_plain_characters();
    let is_control = |byte: u8| if ascii_only { byte.is_ascii_control() } else { locale::in_class(b'c', byte) };
    let (mut text, after) = text.split_at(length);
    while let Some(at) = text.iter().position(|&byte| byte == b'"' || byte == b'\\' || is_control(byte)) {
        out.extend(&text[..at]);
        out.push(b'\\');
        let byte = text[at];
        text = &text[at + 1..];
        match byte {
            b'"' | b'\\' | b'\n' => out.push(byte),
            // All three digits, or the one that follows would join the escape.
            _ if text.first().or(after.first()).is_some_and(u8::is_ascii_digit) => {
                out.extend(&[byte / 100, byte / 10 % 10, byte % 10].map(|digit| b'0' + digit));
            }
            _ => out.push_integer(byte.into()),
        }
    }
    out.extend(text);
}

pub fn write_integer(value: i64, out: &mut Buffer) {
    // In decimal, the least integer would read back as a float.
    if value == i64::MIN { out.extend(b"0x8000000000000000") } else { out.push_integer(value) }
}

/// Writes `%a`'s form, with a point whatever the locale.
pub fn write_float(value: f64, out: &mut Buffer) {
    if value.is_nan() {
        return out.extend(b"(0/0)");
    } else if value.is_sign_negative() {
        out.push(b'-');
    }
    if value.is_infinite() {
        return out.extend(b"1e9999");
    }
    // These libraries put a one before the point even of a subnormal number.
    let is_scaled = value.is_subnormal() && matches!(C_LIBRARY, CLibrary::Musl | CLibrary::Apple);
    let (value, scale) = if is_scaled { (value * 2f64.powi(64), 64) } else { (value, 0) };
    let bits = value.abs().to_bits();
    let exponent = if bits == 0 { 0 } else { (bits >> 52).max(1) as i64 - 1023 - scale };
    let digits = format!("{}.{:013x}", u8::from(value.is_normal()), bits & ((1 << 52) - 1));
    out.extend(format!("0x{}p{exponent:+}", digits.trim_end_matches('0').trim_end_matches('.')).as_bytes());
}
