//! Colour, and text that cannot control the terminal.

use anstyle::{AnsiColor, Style};

pub const KEYWORD: Style = AnsiColor::Magenta.on_default();
pub const STRING: Style = AnsiColor::Green.on_default();
/// Numbers, booleans and nil.
pub const LITERAL: Style = AnsiColor::Yellow.on_default();
/// Values that have no literal, such as functions.
pub const OBJECT: Style = AnsiColor::Cyan.on_default();
/// Comments, line numbers, and marks for what is left out.
pub const ASIDE: Style = Style::new().dimmed();
pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const ADVICE: Style = AnsiColor::Cyan.on_default().bold();
pub const PLAIN: Style = Style::new();

/// Applies styles, or not.
#[derive(Clone, Copy)]
pub struct Painter {
    pub has_colour: bool,
}

impl Painter {
    /// For a stream that is known to be a terminal.
    pub fn for_terminal() -> Painter {
        Painter { has_colour: !anstyle_query::no_color() && anstyle_query::term_supports_color() }
    }

    /// What goes before and after text in this style.
    pub fn brackets(self, style: Style) -> [String; 2] {
        if self.has_colour { [format!("{style}"), format!("{style:#}")] } else { Default::default() }
    }

    pub fn paint(self, style: Style, text: &str) -> String {
        self.brackets(style).join(text)
    }
}

/// Controls, and the marks that reorder the text around them.
fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with Lua's escapes for what is unsafe or not UTF-8.
pub fn printable(bytes: &[u8]) -> String {
    escape(bytes, &[])
}

/// A literal for the string.
pub fn quoted(bytes: &[u8]) -> String {
    format!("\"{}\"", escape(bytes, &['"', '\\']))
}

fn escape(bytes: &[u8], special: &[char]) -> String {
    let (mut text, numeric) = (String::new(), |byte: &u8| format!("\\x{byte:02X}"));
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\n' => text.push_str("\\n"),
                '\r' => text.push_str("\\r"),
                '\t' => text.push_str("\\t"),
                _ if special.contains(&character) => text.extend(['\\', character]),
                _ if is_unsafe(character) => text.extend(character.to_string().as_bytes().iter().map(numeric)),
                _ => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().map(numeric));
    }
    text
}

/// At most `limit` bytes from the start, with no UTF-8 sequence cut in two.
pub fn start_of(bytes: &[u8], limit: usize) -> &[u8] {
    let is_boundary = |end: &usize| bytes.get(*end).is_none_or(|byte| byte & 0xC0 != 0x80);
    let limit = limit.min(bytes.len());
    &bytes[..(limit.saturating_sub(3)..=limit).rev().find(is_boundary).unwrap_or(limit)]
}
