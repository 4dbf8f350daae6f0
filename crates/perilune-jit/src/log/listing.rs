//! A compilation as text: its bytecode, its IR and its machine code, each under the source lines that it came from.

use super::{disassembler, place};
use crate::backend::Assembled;
use crate::ir::{Graph, Node};
use perilune_vm::Proto;
use std::fmt::{self, Display, Formatter};

pub struct Listing<'a> {
    pub format: perilune_bytecode::puc::ChunkFormat,
    pub graph: &'a Graph,
    pub assembled: &'a Assembled,
    pub proto: Proto,
    /// Where the code was installed.
    pub address: usize,
}

/// Writes a heading unless it repeats the last one.
#[derive(Default)]
struct Headings {
    last: String,
}

impl Headings {
    fn write(&mut self, f: &mut Formatter<'_>, heading: Option<String>) -> fmt::Result {
        let Some(heading) = heading.filter(|heading| *heading != self.last) else { return Ok(()) };
        self.last = heading;
        writeln!(f, "  -- {}", self.last)
    }
}

impl Listing<'_> {
    fn origin(&self, node: Node) -> Option<String> {
        let (proto, pc) = self.graph.origin(node).map(|origin| (origin.proto, origin.pc as usize))?;
        Some(place(proto, Some(pc)) + if proto == self.proto { "" } else { " (inlined)" })
    }

    fn bytecode(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut functions = vec![self.proto];
        for proto in self.graph.nodes().filter_map(|node| Some(self.graph.origin(node)?.proto)) {
            if !functions.contains(&proto) {
                functions.push(proto);
            }
        }
        for proto in functions {
            let mut text = Vec::new();
            perilune_bytecode::puc::list_instructions(&proto.bytecode, self.format, &mut text)
                .map_err(|_| fmt::Error)?;
            let note = if proto == self.proto { "" } else { " (inlined)" };
            write!(f, "---- bytecode of {}{note}\n{}", place(proto, None), String::from_utf8_lossy(&text))?;
        }
        Ok(())
    }

    fn ir(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "---- IR")?;
        let mut headings = Headings::default();
        self.graph.print(f, |f, node| headings.write(f, self.origin(node)))
    }

    fn machine_code(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "---- machine code")?;
        let Assembled { bytes, code_size, marks, .. } = self.assembled;
        let (mut headings, mut marks, mut offset) = (Headings::default(), marks.iter().peekable(), 0);
        headings.write(f, Some("entry".into()))?;
        while offset < *code_size {
            if let Some((_, node)) = std::iter::from_fn(|| marks.next_if(|mark| mark.0 <= offset)).last() {
                headings.write(f, node.map_or(Some("out of line".into()), |node| self.origin(node)))?;
            }
            let end = marks.peek().map_or(*code_size, |mark| mark.0);
            let (length, text) = disassembler::decode(&bytes[offset..end], self.address + offset);
            writeln!(f, "  {:x}  {text}", self.address + offset)?;
            offset += length;
        }
        let pool = code_size.next_multiple_of(8);
        for (index, &word) in bytes[pool..].as_chunks().0.iter().enumerate() {
            headings.write(f, Some("constants".into()))?;
            let value = u64::from_le_bytes(word);
            write!(f, "  {:x}  {value:#x}", self.address + pool + index * 8)?;
            match self.graph.symbols.iter().find(|symbol| symbol.0 as u64 == value) {
                Some((_, name)) => writeln!(f, "  ; {name}")?,
                None => writeln!(f)?,
            }
        }
        Ok(())
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.bytecode(f)?;
        self.ir(f)?;
        self.machine_code(f)
    }
}
