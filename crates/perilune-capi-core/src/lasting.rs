//! C strings for the debug interface. The names in a chunk have no NUL after them, so C code gets copies, which last
//! for as long as any function of that chunk does.

use foldhash::{HashMap, HashSet};
use perilune_vm::Value;
use std::ffi::c_char;
use std::sync::{Arc, Weak};

#[derive(Default)]
struct Names(HashSet<Box<[u8]>>);

impl Names {
    fn get(&mut self, name: &[u8]) -> *const c_char {
        let name = terminated(name);
        if let Some(kept) = self.0.get(&name) {
            return kept.as_ptr().cast();
        }
        let pointer = name.as_ptr().cast();
        self.0.insert(name);
        pointer
    }
}

struct Chunk {
    /// Also keeps the address from being used again.
    original: Weak<[u8]>,
    source: Box<[u8]>,
    names: Names,
}

#[derive(Default)]
pub struct LastingTexts {
    /// By the address of the source that a chunk's functions share.
    chunks: HashMap<usize, Chunk>,
    /// Bytes of source that were alive at the last sweep, and that have been copied since.
    live_bytes: usize,
    new_bytes: usize,
    /// For C functions and stripped chunks.
    others: Names,
}

impl LastingTexts {
    /// The source of `function`, which is `source`.
    pub fn source(&mut self, function: Value, source: &[u8]) -> *const c_char {
        match self.chunk_of(function) {
            Some(chunk) => chunk.source.as_ptr().cast(),
            None => self.others.get(source),
        }
    }

    /// A name that `function` uses.
    pub fn name(&mut self, function: Value, name: &[u8]) -> *const c_char {
        match self.chunk_of(function) {
            Some(chunk) => chunk.names.get(name),
            None => self.others.get(name),
        }
    }

    fn chunk_of(&mut self, function: Value) -> Option<&mut Chunk> {
        const OVERHEAD: usize = 256;
        let proto = function.as_closure()?.proto;
        let source = proto.bytecode.source.as_ref()?;
        if self.new_bytes > self.live_bytes + 64 * OVERHEAD {
            self.chunks.retain(|_, chunk| chunk.original.strong_count() > 0);
            self.live_bytes = self.chunks.values().map(|chunk| chunk.source.len() + OVERHEAD).sum();
            self.new_bytes = 0;
        }
        Some(self.chunks.entry(source.as_ptr() as usize).or_insert_with(|| {
            self.new_bytes += source.len() + OVERHEAD;
            Chunk { original: Arc::downgrade(source), source: terminated(source), names: Names::default() }
        }))
    }
}

pub fn terminated(text: &[u8]) -> Box<[u8]> {
    [text, b"\0"].concat().into()
}
