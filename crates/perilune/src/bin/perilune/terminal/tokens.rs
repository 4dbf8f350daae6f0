//! Lua's tokens, roughly. Unlike the compiler's lexer this keeps comments, and takes text that is still being typed.

use super::style::{self, Painter};

pub const KEYWORDS: [&str; 22] = [
    "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "goto", "if", "in", "local", "nil",
    "not", "or", "repeat", "return", "then", "true", "until", "while",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Name,
    Keyword,
    Number,
    String,
    Comment,
    Space,
    /// One character.
    Symbol,
}

#[derive(Clone, Copy)]
pub struct Token<'text> {
    pub kind: Kind,
    pub start: usize,
    pub text: &'text str,
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(is_name_character)
        && !KEYWORDS.contains(&text)
}

/// Tokens that together make up the whole text.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let (start, (kind, length)) = (end, first_token(&text[end..])?);
        end += length;
        Some(Token { kind, start, text: &text[start..end] })
    })
}

/// Those that the parser sees.
pub fn significant_tokens(text: &str) -> Vec<Token<'_>> {
    tokens(text).filter(|token| !matches!(token.kind, Kind::Space | Kind::Comment)).collect()
}

fn first_token(text: &str) -> Option<(Kind, usize)> {
    let run = |belongs: fn(char) -> bool| text.len() - text.trim_start_matches(belongs).len();
    Some(match text.chars().next()? {
        '-' if text.starts_with("--") => {
            let line = || text.find('\n').unwrap_or(text.len());
            (Kind::Comment, long_bracket(&text[2..]).map_or_else(line, |length| 2 + length))
        }
        '[' => long_bracket(text).map_or((Kind::Symbol, 1), |length| (Kind::String, length)),
        quote @ ('"' | '\'') => (Kind::String, short_string(text, quote)),
        '0'..='9' => (Kind::Number, run(|character| is_name_character(character) || character == '.')),
        // LuaJIT's names may hold any character beyond ASCII.
        first if is_name_character(first) || !first.is_ascii() => {
            let length = run(|character| is_name_character(character) || !character.is_ascii());
            (if KEYWORDS.contains(&&text[..length]) { Kind::Keyword } else { Kind::Name }, length)
        }
        first if first.is_ascii_whitespace() => (Kind::Space, run(|character| character.is_ascii_whitespace())),
        _ => (Kind::Symbol, 1),
    })
}

fn long_bracket(text: &str) -> Option<usize> {
    let after_level = text.strip_prefix('[')?.trim_start_matches('=');
    let body = after_level.strip_prefix('[')?;
    let closer = format!("]{}]", &text[1..text.len() - after_level.len()]);
    Some(body.find(&closer).map_or(text.len(), |end| text.len() - body.len() + end + closer.len()))
}

fn short_string(text: &str, quote: char) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((index, character)) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            _ if character == quote => return index + 1,
            _ => {}
        }
    }
    text.len()
}

pub fn highlight(painter: Painter, source: &str) -> String {
    let style = |token: Token| match token.kind {
        Kind::Keyword if matches!(token.text, "nil" | "true" | "false") => style::LITERAL,
        Kind::Keyword => style::KEYWORD,
        Kind::Number => style::LITERAL,
        Kind::String => style::STRING,
        Kind::Comment => style::ASIDE,
        Kind::Name | Kind::Space | Kind::Symbol => style::PLAIN,
    };
    tokens(source).map(|token| painter.paint(style(token), token.text)).collect()
}
