//! Names and numbers as the reports show them.

use std::borrow::Cow;
use std::fmt::Write;

/// Bytes that are not UTF-8 become Lua's escapes, so that different names stay different.
pub fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::from).unwrap_or_else(|_| {
        let mut text = String::new();
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02X}"));
        }
        text.into()
    })
}

/// Text that stays on its line, and gives a terminal no orders.
pub fn printable(text: &str) -> String {
    let is_unsafe = |it: char| it.is_control() || matches!(it, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|it| if is_unsafe(it) { it.escape_default().to_string() } else { it.to_string() }).collect()
}

/// In powers of 1024, as `--max-memory` takes them.
pub fn size(bytes: i64) -> String {
    match (bytes.unsigned_abs().max(1).ilog2() / 10).min(4) as usize {
        0 => format!("{bytes} B"),
        power => format!("{:.1} {}", bytes as f64 / 1024f64.powi(power as i32), ["KB", "MB", "GB", "TB"][power - 1]),
    }
}

pub fn count(number: i64) -> String {
    let digits = number.unsigned_abs().to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    [if number < 0 { "-" } else { "" }, &groups.collect::<Vec<_>>().join(",")].concat()
}

/// With its sign, even if that is a plus.
pub fn change(number: i64, show: fn(i64) -> String) -> String {
    [if number < 0 { "" } else { "+" }, &show(number)].concat()
}

pub fn share(part: i64, whole: i64) -> String {
    format!("{:.1}%", part as f64 * 100.0 / whole.max(1) as f64)
}

/// Appends a line of a table: figures in columns, and then a name.
pub fn push_row(text: &mut String, figures: &[&str], name: &str) {
    figures.iter().for_each(|figure| _ = write!(text, "{figure:>11} "));
    _ = writeln!(text, " {}", printable(name));
}
