//! The line of source that an error is about.

use crate::terminal::style::{self, Painter, printable, start_of};
use crate::terminal::tokens::highlight;
use bstr::ByteSlice;
use perilune_bytecode::puc::SIGNATURE;
use perilune_compiler::skip_file_prefix;
use perilune_os::OsStrExt;
use perilune_vm::Vm;
use std::ffi::OsStr;
use std::fs;

const MAX_FILE: u64 = 16 << 20;
/// Of a longer line, only the start is shown.
const MAX_LINE: usize = 160;
/// `error` can blame a caller, but seldom a distant one.
const MAX_LEVELS: usize = 20;

/// The files that may be read.
#[derive(Default)]
pub enum Readable {
    #[default]
    Any,
    Only(Option<Vec<u8>>),
}

pub struct Place {
    /// The chunk's name: `@` and a file, `=` and a label, or else its text.
    chunk: Vec<u8>,
    line: u32,
    /// What to call the chunk, if the message does not.
    label: Option<Vec<u8>>,
}

/// A place, with the text of its chunk.
pub struct Source {
    pub text: Vec<u8>,
    pub line: u32,
    label: Option<Vec<u8>>,
}

/// Splits `name:12: rest` into its three parts.
fn split_position(message: &[u8]) -> Option<(&[u8], u32, &[u8])> {
    let first_line = message.lines().next()?;
    first_line.find_iter(":").find_map(|colon| {
        let after = &message[colon + 1..];
        let (digits, rest) = after.split_at(after.iter().take_while(|byte| byte.is_ascii_digit()).count());
        Some((&message[..colon], digits.to_str().ok()?.parse().ok()?, rest.strip_prefix(b": ")?))
    })
}

/// An error that is passed on, as by `coroutine.wrap`, gains a position at its start. The last is where it began.
fn first_position(message: &[u8]) -> Option<(&[u8], u32)> {
    let of_module = message.strip_prefix(b"error loading module ").and_then(|rest| rest.split_once_str(":\n\t"));
    let outermost = split_position(of_module.map_or(message, |(_, cause)| cause));
    // Further in, text with a space is more likely prose that mentions a place.
    let inner = |&(_, _, rest): &(_, _, _)| split_position(rest).filter(|(name, ..)| !name.contains(&b' '));
    std::iter::successors(outermost, inner).last().map(|(name, line, _)| (name, line))
}

impl Place {
    /// The place that the message names, or else that of the innermost Lua function.
    pub fn of_throw(vm: &Vm, message: &[u8]) -> Option<Place> {
        let mut places = vm.thread().frames().take(MAX_LEVELS).filter_map(|frame| {
            let proto = frame.function().as_closure()?.proto;
            Some((proto.bytecode.source.clone()?, frame.line()?, proto.short_source()))
        });
        let Some((name, line)) = first_position(message) else {
            return places.next().map(|(chunk, line, label)| Place { chunk: chunk.to_vec(), line, label: Some(label) });
        };
        // A message has only the end of a long path.
        let running = places.find(|(.., label)| label == name);
        running.map(|(chunk, ..)| Place { chunk: chunk.to_vec(), line, label: None }).or(Place::named_in(message))
    }

    pub fn named_in(message: &[u8]) -> Option<Place> {
        first_position(message).map(|(name, line)| Place { chunk: [b"@", name].concat(), line, label: None })
    }

    pub fn read(self, readable: &Readable) -> Option<Source> {
        let text = match &self.chunk[..] {
            [b'=', ..] => return None,
            [b'@', path @ ..] => read_file(path, readable)?,
            _ => self.chunk,
        };
        (!text.starts_with(&SIGNATURE[..1])).then_some(Source { text, line: self.line, label: self.label })
    }
}

/// Reading a pipe or a device could block, or take input away.
fn read_file(path: &[u8], readable: &Readable) -> Option<Vec<u8>> {
    if matches!(readable, Readable::Only(script) if script.as_deref() != Some(path)) {
        return None;
    }
    let path = OsStr::from_bytes(path);
    fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= MAX_FILE)?;
    Some(skip_file_prefix(&fs::read(path).ok()?).to_vec())
}

/// Lua ends a line at `\n` or `\r`, or at a pair of the two.
fn line_of(mut text: &[u8], number: u32) -> Option<&[u8]> {
    for _ in 0..number.checked_sub(1)? {
        text = match &text[text.find_byteset("\r\n")?..] {
            [b'\r', b'\n', rest @ ..] | [b'\n', b'\r', rest @ ..] | [_, rest @ ..] => rest,
            [] => return None,
        };
    }
    Some(&text[..text.find_byteset("\r\n").unwrap_or(text.len())])
}

impl Source {
    /// The line, after its number.
    pub fn excerpt(&self, painter: Painter) -> Option<String> {
        let line = Some(line_of(&self.text, self.line)?.trim_ascii()).filter(|line| !line.is_empty())?;
        let shown = start_of(line, MAX_LINE);
        let label = self.label.as_ref().map_or(String::new(), |label| printable(label) + ":");
        let margin = painter.paint(style::ASIDE, &format!("{label}{} |", self.line));
        let code = highlight(painter, &printable(&shown.replace("\t", " ")));
        Some(format!("{margin} {code}{}", if shown.len() < line.len() { "..." } else { "" }))
    }
}
