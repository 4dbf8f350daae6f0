//! The front end for LuaJIT's binary chunks: version 2, as its 64-bit builds write them.
//!
//! A function is `read`, its registers are renumbered by a `plan`, and it is `translate`d to the operations that source
//! compiles to. The same verifier then checks it as any other chunk, so nothing here is trusted, and every tier runs it
//! as it runs source.

mod instruction;
mod plan;
mod read;
mod translate;

use crate::{Bytes, Prototype, before_nul};
use read::Reader;

pub const SIGNATURE: &[u8] = b"\x1bLJ";

const VERSION: u8 = 2;
const IS_STRIPPED: usize = 2;
const USES_FFI: usize = 4;
/// A call leaves a free register after its function.
const HAS_WIDE_FRAMES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Incompatible,
    Malformed,
}

impl Refusal {
    pub fn message(self, chunk_name: &[u8]) -> Vec<u8> {
        let name = match before_nul(chunk_name) {
            [b'@' | b'=', rest @ ..] => rest,
            name if name.first() == SIGNATURE.first() => b"(binary)",
            name => name,
        };
        let kind = if self == Refusal::Incompatible { "incompatible" } else { "malformed" };
        [name, b": cannot load ", kind.as_bytes(), b" bytecode"].concat()
    }
}

/// `watch` is called now and then with about how many bytes have been taken. The reading goes on if it is true.
pub fn undump(bytes: &[u8], chunk_name: &[u8], watch: &mut dyn FnMut(usize) -> bool) -> Result<Prototype, Refusal> {
    let mut reader = Reader::new(bytes);
    let (source, is_stripped) = header(&mut reader, chunk_name).ok_or(Refusal::Incompatible)?;
    functions(reader, &source, is_stripped, watch).ok_or(Refusal::Malformed)
}

/// How long the chunk at the start of some bytes is. `byte_at` is asked for none past its end.
pub fn length_of(byte_at: impl Fn(usize) -> u8) -> usize {
    let mut position = SIGNATURE.len() + 1;
    let count = |position: &mut usize| {
        let bytes = std::iter::repeat_with(|| byte_at(std::mem::replace(position, *position + 1)));
        read::varint(bytes).unwrap_or(0) as usize
    };
    if count(&mut position) & IS_STRIPPED == 0 {
        position = count(&mut position) + position;
    }
    while let length @ 1.. = count(&mut position) {
        position += length;
    }
    position
}

fn header(reader: &mut Reader, chunk_name: &[u8]) -> Option<(Bytes, bool)> {
    (reader.take(SIGNATURE.len())? == SIGNATURE && reader.byte()? == VERSION).then_some(())?;
    let flags = reader.count().filter(|flags| flags & !(IS_STRIPPED | USES_FFI) == HAS_WIDE_FRAMES)?;
    let is_stripped = flags & IS_STRIPPED != 0;
    let source =
        if is_stripped { before_nul(chunk_name) } else { reader.count().and_then(|length| reader.take(length))? };
    Some((source.into(), is_stripped))
}

/// Each function comes after those that are nested in it.
fn functions(
    mut reader: Reader,
    source: &Bytes,
    is_stripped: bool,
    watch: &mut dyn FnMut(usize) -> bool,
) -> Option<Prototype> {
    /// About what becomes of a byte, while it is translated and afterwards.
    const PASSING_GROWTH: usize = 96;
    const LASTING_GROWTH: usize = 32;
    let (mut waiting, mut size) = (Vec::new(), 0);
    while !reader.is_at_end()
        && let length @ 1.. = reader.count()?
    {
        let bytes = reader.take(length)?;
        watch(size + length * PASSING_GROWTH).then_some(())?;
        let function = read::function(bytes, source, is_stripped, &mut waiting)?;
        size += function.plain_size * LASTING_GROWTH;
        waiting.push(translate::function(function)?);
    }
    let main = waiting.pop().filter(|_| waiting.is_empty() && reader.is_at_end())?;
    Some(main.function)
}
