//! Prototype to binary chunk.

use super::{HEADER, tag};
use crate::{Bytes, Constant, MAX_SHORT_STRING, Prototype};

/// The binary chunk of a function; `strip` leaves out its debug information.
pub fn dump(function: &Prototype, strip: bool) -> Vec<u8> {
    let mut writer = Writer { bytes: Vec::with_capacity(256), strip };
    for (field, _) in HEADER {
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
        entries + (4 + function.lines.anchors.len()) * ENTRY + function.code.len() * 5
    }
    without_source(function) + function.source.as_ref().map_or(0, |source| source.len())
}

struct Writer {
    bytes: Vec<u8>,
    strip: bool,
}

impl Writer {
    fn size(&mut self, size: usize) {
        let groups = size.checked_ilog2().unwrap_or(0) / 7;
        self.bytes.extend((1..=groups).rev().map(|group| (size >> (7 * group)) as u8 & 0x7f));
        self.bytes.push(size as u8 | 0x80);
    }

    fn int(&mut self, int: u32) {
        self.size(int as usize);
    }

    fn string(&mut self, string: Option<&Bytes>) {
        self.size(string.map_or(0, |string| string.len() + 1));
        self.bytes.extend_from_slice(string.map_or(&[], |string| string));
    }

    fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        self.size(items.len());
        items.iter().for_each(|item| write(self, item));
    }

    fn debug_list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        self.list(if self.strip { &[] } else { items }, write);
    }

    fn function(&mut self, function: &Prototype, parent_source: Option<&Bytes>) {
        let source = function.source.as_ref();
        self.string(source.filter(|_| !self.strip && source != parent_source));
        self.int(function.line_defined);
        self.int(function.last_line_defined);
        self.bytes.extend([function.param_count, function.is_vararg.into(), function.max_stack]);
        self.list(&function.code, |out, instruction| out.bytes.extend(instruction.0.to_ne_bytes()));
        self.list(&function.constants, Self::constant);
        self.list(&function.upvalues, |out, upvalue| {
            out.bytes.extend([upvalue.in_stack.into(), upvalue.index, upvalue.kind])
        });
        self.list(&function.children, |out, child| out.function(child, source));
        self.debug_list(&function.lines.steps, |out, &step| out.bytes.push(step as u8));
        self.debug_list(&function.lines.anchors, |out, anchor| {
            out.int(anchor.pc);
            out.int(anchor.line);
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
                self.bytes.extend(integer.to_ne_bytes());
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
