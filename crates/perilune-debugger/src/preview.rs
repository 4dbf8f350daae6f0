//! Values as short text. Tables are read raw, so looking at one runs none of the program's code.

use perilune_vm::{Event, Table, Value, Variant, Vm};
use std::fmt::Write;

/// How many bytes of a string are shown: inside a table, in a list of variables, and where it was asked for.
const NESTED: usize = 32;
pub const BRIEF: usize = 256;
pub const FULL: usize = 1 << 16;
const ENTRIES: usize = 6;

const KEYWORDS: [&str; 22] = [
    "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "goto", "if", "in", "local", "nil",
    "not", "or", "repeat", "return", "then", "true", "until", "while",
];

fn escape(bytes: &[u8], also: &[char]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            let _ = match character {
                '\n' => write!(text, "\\n"),
                '\r' => write!(text, "\\r"),
                '\t' => write!(text, "\\t"),
                _ if also.contains(&character) => write!(text, "\\{character}"),
                _ if character.is_ascii_control() => write!(text, "\\x{:02X}", character as u32),
                _ if character.is_control() => write!(text, "\\u{{{:X}}}", character as u32),
                _ => write!(text, "{character}"),
            };
        }
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02X}"));
    }
    text
}

/// One line of text, with Lua's escapes for control characters and for what is not UTF-8.
pub fn printable(bytes: &[u8]) -> String {
    escape(bytes, &[])
}

fn quoted(bytes: &[u8], most: usize) -> String {
    let is_inside_character = |&end: &usize| bytes.get(end).is_some_and(|byte| byte & 0xC0 == 0x80);
    let end = (most..most + 4).find(|end| !is_inside_character(end)).unwrap_or(most).min(bytes.len());
    let text = escape(&bytes[..end], &['"', '\\']);
    if end == bytes.len() { format!("\"{text}\"") } else { format!("\"{text}\"... ({} bytes)", bytes.len()) }
}

fn displayed(vm: &mut Vm, value: Value, may_call: bool) -> Option<Vec<u8>> {
    let display = |vm: &mut Vm| {
        vm.push(value)?;
        let text = if may_call { vm.display(value) } else { vm.display_plainly(value) }?;
        vm.pop();
        Ok(text.bytes()[..text.bytes().len().min(FULL)].to_vec())
    };
    vm.protect(display).ok()
}

/// A value in a form that needs no look inside it. This is not a safepoint.
fn outline(vm: &mut Vm, value: Value, most: usize) -> String {
    let plain = |vm: &mut Vm| displayed(vm, value, false).map_or(value.type_name().into(), |text| printable(&text));
    match value.variant() {
        Variant::String(string) => quoted(string.bytes(), most),
        Variant::Closure(closure) => {
            format!("function <{}:{}>", printable(&closure.proto.short_source()), closure.proto.bytecode.line_defined)
        }
        Variant::Thread(thread) => format!("{} ({})", plain(vm), vm.coroutine_status(thread).name()),
        _ => plain(vm),
    }
}

/// A table's key, as a constructor writes it. This is not a safepoint.
pub fn key(vm: &mut Vm, key: Value) -> String {
    let is_name = |text: &&str| {
        text.starts_with(|it: char| !it.is_ascii_digit())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && text.len() <= BRIEF
            && !KEYWORDS.contains(text)
    };
    match key.as_bytes().and_then(|bytes| str::from_utf8(bytes).ok()).filter(is_name) {
        Some(name) => name.to_owned(),
        None if key.as_closure().is_some() => format!("[function: {}]", vm.address_text(key.to_pointer() as usize)),
        None => format!("[{}]", outline(vm, key, BRIEF)),
    }
}

fn contents(vm: &mut Vm, table: Table) -> String {
    let (mut parts, mut items) = (Vec::new(), 0);
    for (name, value) in table.entries().take(ENTRIES) {
        let shown = match value.as_table() {
            Some(inner) if inner.entries().next().is_none() => "{}".to_owned(),
            Some(_) => "{...}".to_owned(),
            None => outline(vm, value, NESTED),
        };
        let is_item = name.as_integer() == Some(items + 1);
        items += i64::from(is_item);
        parts.push(if is_item { shown } else { format!("{} = {shown}", key(vm, name)) });
    }
    parts.extend(table.entries().nth(ENTRIES).map(|_| "...".to_owned()));
    format!("{{{}}}", parts.join(", "))
}

/// A value on one line, with up to `most` bytes of a string. Only a userdata's `__tostring` is called.
pub fn of(vm: &mut Vm, value: Value, most: usize) -> String {
    match value.variant() {
        Variant::Table(table) => contents(vm, table),
        Variant::Userdata(_) => match displayed(vm, value, true) {
            Some(text) => printable(&text[..text.len().min(most)]),
            None => "(a userdata whose __tostring fails)".into(),
        },
        _ => outline(vm, value, most),
    }
}

/// Like [`of`], but a string stands for itself.
pub fn as_text(vm: &mut Vm, value: Value) -> String {
    match value.as_bytes() {
        Some(bytes) => String::from_utf8_lossy(&bytes[..bytes.len().min(FULL)]).into_owned(),
        None => of(vm, value, FULL),
    }
}

/// An error, as its author meant it to be read. The value need not be rooted.
pub fn as_message(vm: &mut Vm, error: Value) -> String {
    if error.as_table().is_none() || vm.metamethod(error, Event::ToString).is_nil() {
        return as_text(vm, error);
    }
    displayed(vm, error, true)
        .map_or("(an error whose __tostring fails)".into(), |it| String::from_utf8_lossy(&it).into())
}
