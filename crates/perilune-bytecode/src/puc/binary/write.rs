//! Prototype to binary chunk.

use std::collections::HashMap;

use super::numbering::write_55;
use super::{ChunkFormat, flag, tag};
use crate::{Bytes, Constant, MAX_SHORT_STRING, Prototype};

/// The binary chunk of a function, in the format that it was made for; `strip` leaves out its debug information.
pub fn dump(function: &Prototype, format: ChunkFormat, strip: bool) -> Vec<u8> {
    let is_55 = format == ChunkFormat::Lua55;
    let mut writer = Writer { bytes: Vec::with_capacity(256), strip, is_55, ..Writer::default() };
    for &(field, _) in format.header() {
        writer.bytes.extend(field);
    }
    writer.bytes.push(function.upvalues.len() as u8);
    writer.function(function, None);
    writer.bytes
}

/// The most bytes that [`dump`] gives for a function.
pub fn dump_size_bound(function: &Prototype) -> usize {
    fn without_source(function: &Prototype) -> usize {
        /// A tag, a length and a number or two.
        const ENTRY: usize = 16;
        let texts = function.constants.iter().map(|constant| match constant {
            Constant::String(text) => text.len(),
            _ => 0,
        });
        let locals = function.locals.iter().map(|local| local.name.len());
        let upvalues = function.upvalues.iter().map(|upvalue| upvalue.name.as_ref().map_or(0, |name| name.len()));
        let children = function.children.iter().map(|child| without_source(child));
        let entries: usize = texts.chain(locals).chain(upvalues).chain(children).map(|size| ENTRY + size).sum();
        entries + (6 + function.lines.anchors.len()) * ENTRY + function.code.len() * 5
    }
    without_source(function) + function.source.as_ref().map_or(0, |source| source.len())
}

#[derive(Default)]
struct Writer {
    bytes: Vec<u8>,
    strip: bool,
    is_55: bool,
    /// The number of each string so far, if the format refers back to them.
    strings: HashMap<Bytes, u64>,
    /// The same for long ones, by address: every function has the chunk's name, which may be its whole text.
    long_strings: HashMap<*const u8, u64>,
}

impl Writer {
    fn unsigned(&mut self, value: u64) {
        let (groups, mark) = (value.checked_ilog2().unwrap_or(0) / 7, u8::from(self.is_55) << 7);
        self.bytes.extend((1..=groups).rev().map(|group| (value >> (7 * group)) as u8 & 0x7f | mark));
        self.bytes.push((value as u8 | 0x80) ^ mark);
    }

    fn size(&mut self, size: usize) {
        self.unsigned(size as u64);
    }

    fn int(&mut self, int: u32) {
        self.unsigned(int.into());
    }

    fn string(&mut self, string: Option<&Bytes>) {
        if self.is_55 {
            return self.shared_string(string);
        }
        self.size(string.map_or(0, |string| string.len() + 1));
        self.bytes.extend_from_slice(string.map_or(&[], |string| string));
    }

    fn shared_string(&mut self, string: Option<&Bytes>) {
        let Some(string) = string else { return self.bytes.extend([0, 0]) };
        let new = self.strings.len() as u64 + 1;
        let mut by_text = || *self.strings.entry(string.clone()).or_insert(new);
        let is_long = string.len() > MAX_SHORT_STRING;
        let number =
            if is_long { *self.long_strings.entry(string.as_ptr()).or_insert_with(by_text) } else { by_text() };
        if number == new {
            self.size(string.len() + 1);
            self.bytes.extend_from_slice(string);
            self.bytes.push(0);
        } else {
            self.bytes.push(0);
            self.unsigned(number);
        }
    }

    fn align(&mut self) {
        self.bytes.resize(self.bytes.len().next_multiple_of(if self.is_55 { 4 } else { 1 }), 0);
    }

    fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        self.size(items.len());
        items.iter().for_each(|item| write(self, item));
    }

    fn debug_list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        self.list(if self.strip { &[] } else { items }, write);
    }

    fn function(&mut self, function: &Prototype, parent_source: Option<&Bytes>) {
        let source = function.source.as_ref().filter(|_| !self.strip);
        if !self.is_55 {
            self.string(source.filter(|_| source != parent_source));
        }
        self.int(function.line_defined);
        self.int(function.last_line_defined);
        let flags = match (function.is_vararg, function.gathers_varargs) {
            (_, true) => flag::VARARG_TABLE,
            (true, _) => flag::VARARGS_ASIDE,
            _ => 0,
        };
        self.bytes.extend([function.param_count, flags, function.max_stack]);
        self.size(function.code.len());
        self.align();
        for &word in &function.code {
            self.bytes.extend(if self.is_55 { write_55(word) } else { word.0 }.to_ne_bytes());
        }
        self.list(&function.constants, Self::constant);
        self.list(&function.upvalues, |out, upvalue| {
            out.bytes.extend([upvalue.in_stack.into(), upvalue.index, upvalue.kind])
        });
        self.list(&function.children, |out, child| out.function(child, source));
        if self.is_55 {
            self.string(source);
        }
        self.debug_list(&function.lines.steps, |out, &step| out.bytes.push(step as u8));
        self.debug_list(&function.lines.anchors, |out, anchor| {
            out.align();
            for number in [anchor.pc, anchor.line] {
                if out.is_55 { out.bytes.extend(number.to_ne_bytes()) } else { out.int(number) }
            }
        });
        self.debug_list(&function.locals, |out, local| {
            out.string(Some(&local.name));
            out.int(local.start_pc);
            out.int(local.end_pc);
        });
        self.debug_list(&function.upvalues, |out, upvalue| out.string(upvalue.name.as_ref()));
    }

    fn constant(&mut self, constant: &Constant) {
        match constant {
            Constant::Nil => self.bytes.push(tag::NIL),
            Constant::Boolean(boolean) => self.bytes.push(if *boolean { tag::TRUE } else { tag::FALSE }),
            Constant::Integer(integer) => {
                self.bytes.push(tag::INTEGER);
                if self.is_55 {
                    self.unsigned((integer << 1 ^ integer >> 63) as u64);
                } else {
                    self.bytes.extend(integer.to_ne_bytes());
                }
            }
            Constant::Float(float) => {
                self.bytes.push(tag::FLOAT);
                self.bytes.extend(float.to_ne_bytes());
            }
            Constant::Boxed(numeral) => {
                let (form, bits) = numeral.to_parts();
                self.bytes.extend([tag::BOXED, form]);
                self.bytes.extend(bits.to_ne_bytes());
            }
            Constant::String(string) => {
                self.bytes.push(if string.len() <= MAX_SHORT_STRING { tag::SHORT_STRING } else { tag::LONG_STRING });
                self.string(Some(string));
            }
        }
    }
}
