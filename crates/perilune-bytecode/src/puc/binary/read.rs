//! Binary chunk to prototype. The bytes are not trusted: lists grow only as their items are read, so memory is
//! bounded by the size of the chunk, whatever its counts claim.

use std::borrow::Cow;
use std::sync::Arc;

use super::numbering::read_55;
use super::{ChunkFormat, SIGNATURE, flag, tag};
use crate::dialect::Dialect;
use crate::doubles::BoxedNumeral;
use crate::lines::Anchor;
use crate::puc::{Word, verify};
use crate::{Bytes, Constant, LineTableBuilder, LocalInfo, Prototype, UpvalueInfo, before_nul};

/// Deeper than the compiler can nest functions, even in an error handler or when `luac` joins files.
const MAX_DEPTH: u32 = 250;
const TRUNCATED: &str = "truncated chunk";

/// About what is made of one entry in a list, of a function, and of an instruction while it is verified.
const BYTES_PER_ENTRY: usize = 64;
const BYTES_PER_FUNCTION: usize = 320;
const BYTES_PER_INSTRUCTION: usize = 24;
const BYTES_PER_WATCH: usize = 64 * 1024;

/// Called now and then with about how many bytes the reading takes, beyond its strings. It goes on if this is true.
type Watch<'a> = &'a mut dyn FnMut(usize) -> bool;

type Result<T> = std::result::Result<T, &'static str>;

/// Reads and verifies a binary chunk. The error is the whole message. Bytes after the chunk are ignored.
pub fn undump(dialect: &Dialect, bytes: &[u8], chunk_name: &[u8]) -> std::result::Result<Prototype, Vec<u8>> {
    undump_watched(dialect, bytes, chunk_name, &mut |_| true)
}

/// Like [`undump`], for a host that limits time or memory.
pub fn undump_watched(
    dialect: &Dialect,
    bytes: &[u8],
    chunk_name: &[u8],
    watch: Watch,
) -> std::result::Result<Prototype, Vec<u8>> {
    read(Reader::new(dialect, bytes, watch), chunk_name)
}

/// Like [`undump_watched`], for a chunk that arrives in pieces. `more` appends the next, or tells that there is none. It is
/// asked for nothing past the chunk's end, where another may begin.
pub fn undump_pieces(
    dialect: &Dialect,
    more: &mut dyn FnMut(&mut Vec<u8>) -> bool,
    chunk_name: &[u8],
    watch: Watch,
) -> std::result::Result<Prototype, Vec<u8>> {
    read(Reader { more: Some(more), ..Reader::new(dialect, &[], watch) }, chunk_name)
}

/// Reads a chunk that this very program has dumped, and keeps as safe as its own code. It is not verified, since that
/// takes as long as compiling it would.
pub fn undump_own(dialect: &Dialect, bytes: &[u8]) -> Option<Prototype> {
    let watch = &mut |_| true;
    Reader { verifies: false, ..Reader::new(dialect, bytes, watch) }.chunk(b"").ok()
}

fn read(mut reader: Reader, chunk_name: &[u8]) -> std::result::Result<Prototype, Vec<u8>> {
    reader.chunk(chunk_name).map_err(|reason| {
        let name = match before_nul(chunk_name) {
            [b'@' | b'=', name @ ..] => name,
            name if name.first() == SIGNATURE.first() => b"binary string",
            name => name,
        };
        [name, b": bad binary format (", reason.as_bytes(), b")"].concat()
    })
}

type More<'chunk> = &'chunk mut dyn FnMut(&mut Vec<u8>) -> bool;

struct Reader<'chunk> {
    dialect: &'chunk Dialect,
    bytes: Cow<'chunk, [u8]>,
    position: usize,
    more: Option<More<'chunk>>,
    watch: Watch<'chunk>,
    size: usize,
    verifies: bool,
    /// Those so far, if the format refers back to them.
    strings: Vec<Bytes>,
}

impl<'chunk> Reader<'chunk> {
    fn new(dialect: &'chunk Dialect, bytes: &'chunk [u8], watch: Watch<'chunk>) -> Self {
        let (bytes, strings) = (bytes.into(), Vec::new());
        Reader { dialect, bytes, position: 0, more: None, watch, size: 0, verifies: true, strings }
    }

    #[inline]
    fn is_55(&self) -> bool {
        self.dialect.chunk_format == ChunkFormat::Lua55
    }

    #[inline]
    fn take(&mut self, count: usize) -> Result<&[u8]> {
        while self.bytes.len() - self.position < count {
            if !self.more.as_mut().is_some_and(|more| more(self.bytes.to_mut())) {
                return Err(TRUNCATED);
            }
        }
        self.position += count;
        Ok(&self.bytes[self.position - count..self.position])
    }

    #[inline]
    fn account(&mut self, bytes: usize) -> Result<()> {
        let before = self.size / BYTES_PER_WATCH;
        self.size += bytes;
        if self.size / BYTES_PER_WATCH == before || (self.watch)(self.size) { Ok(()) } else { Err("stopped") }
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N)?.first_chunk().copied().ok_or(TRUNCATED)
    }

    fn byte(&mut self) -> Result<u8> {
        self.array().map(|[byte]| byte)
    }

    fn unsigned(&mut self, limit: u64) -> Result<u64> {
        let (mut value, is_55) = (0, self.is_55());
        loop {
            let byte = self.byte()?;
            if value >= (limit >> 7) + u64::from(is_55) {
                return Err("integer overflow");
            }
            value = value << 7 | u64::from(byte & 0x7f);
            if (byte & 0x80 != 0) != is_55 {
                return Ok(value);
            }
        }
    }

    fn int(&mut self) -> Result<u32> {
        self.unsigned(i32::MAX as u64).map(|int| int as u32)
    }

    fn string(&mut self) -> Result<Option<Bytes>> {
        if self.is_55() {
            return self.shared_string();
        }
        let length = self.unsigned(usize::MAX as u64)?.checked_sub(1);
        length.map(|length| self.take(length as usize).map(Bytes::from)).transpose()
    }

    fn shared_string(&mut self) -> Result<Option<Bytes>> {
        let size = self.unsigned(isize::MAX as u64)? as usize;
        if size == 0 {
            let index = self.unsigned(u64::MAX)?.checked_sub(1);
            return index
                .map(|index| self.strings.get(index as usize).cloned().ok_or("invalid string index"))
                .transpose();
        }
        self.account(BYTES_PER_ENTRY)?;
        let string = Bytes::from(&self.take(size)?[..size - 1]);
        self.strings.push(string.clone());
        Ok(Some(string))
    }

    fn align(&mut self) -> Result<()> {
        self.take(if self.is_55() { self.position.next_multiple_of(4) - self.position } else { 0 }).map(drop)
    }

    fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items: Vec<T> =
            (0..self.int()?).map(|_| self.account(BYTES_PER_ENTRY).and_then(|()| read(self))).collect::<Result<_>>()?;
        items.shrink_to_fit();
        Ok(items)
    }

    fn packed_list<T, const N: usize>(&mut self, decode: impl Fn([u8; N]) -> T) -> Result<Vec<T>> {
        let count = self.int()?;
        self.packed_items(count, decode)
    }

    fn packed_items<T, const N: usize>(&mut self, count: u32, decode: impl Fn([u8; N]) -> T) -> Result<Vec<T>> {
        let length = (count as usize).saturating_mul(N);
        let start = self.position;
        self.take(length)?;
        self.account(length / N * size_of::<T>())?;
        Ok(self.bytes[start..self.position].as_chunks().0.iter().map(|&item| decode(item)).collect())
    }

    fn chunk(&mut self, name: &[u8]) -> Result<Prototype> {
        for &(field, complaint) in self.dialect.chunk_format.header() {
            if self.take(field.len())? != field {
                return Err(complaint);
            }
        }
        let upvalue_count = self.byte()?;
        let source = self.dialect.stripped_code_is_on_line_zero.then(|| before_nul(name).into());
        let mut main = Prototype { source, ..Prototype::default() };
        self.function(&mut main, 0)?;
        if main.upvalues.len() != upvalue_count.into() {
            return Err(if self.is_55() { "corrupted chunk" } else { "wrong number of upvalues" });
        }
        Ok(main)
    }

    /// Fills in `function`, whose source is its parent's to begin with.
    fn function(&mut self, function: &mut Prototype, depth: u32) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err("functions nested too deeply");
        }
        self.before_children(function)?;
        for _ in 0..self.int()? {
            let mut child = Prototype { source: function.source.clone(), ..Prototype::default() };
            self.function(&mut child, depth + 1)?;
            function.children.push(Arc::new(child));
        }
        self.debug_tables(function)?;
        self.account(BYTES_PER_FUNCTION + function.code.len() * BYTES_PER_INSTRUCTION)?;
        if self.dialect.stripped_code_is_on_line_zero && function.lines.is_empty() {
            let mut lines = LineTableBuilder::new(function.line_defined);
            function.code.iter().for_each(|_| lines.push(0));
            function.lines = lines.finish();
            for (index, upvalue) in function.upvalues.iter_mut().enumerate() {
                upvalue.name = Some(if index == 0 { b"_ENV"[..].into() } else { Bytes::default() });
            }
        }
        if self.verifies { verify(function, self.dialect) } else { Ok(()) }
    }

    #[inline(never)]
    fn before_children(&mut self, function: &mut Prototype) -> Result<()> {
        if !self.is_55() {
            function.source = self.string()?.or(function.source.take());
        }
        function.line_defined = self.int()?;
        function.last_line_defined = self.int()?;
        function.param_count = self.byte()?;
        let (flags, max_stack, length) = (self.byte()?, self.byte()?, self.int()?);
        (function.is_vararg, function.max_stack) = (flags != 0, max_stack);
        self.align()?;
        function.code = if self.is_55() {
            function.is_vararg = flags & (flag::VARARGS_ASIDE | flag::VARARG_TABLE) != 0;
            function.gathers_varargs = flags & flag::VARARG_TABLE != 0;
            self.packed_items(length, |bytes| read_55(u32::from_ne_bytes(bytes), function))?
        } else {
            self.packed_items(length, |bytes| Word(u32::from_ne_bytes(bytes)))?
        };
        function.constants = self.list(Self::constant)?;
        function.upvalues = self.packed_list(|[in_stack, index, kind]| UpvalueInfo {
            name: None,
            in_stack: in_stack != 0,
            index,
            kind,
        })?;
        Ok(())
    }

    fn constant(&mut self) -> Result<Constant> {
        Ok(match self.byte()? {
            tag::NIL => Constant::Nil,
            tag::FALSE => Constant::Boolean(false),
            tag::TRUE => Constant::Boolean(true),
            tag::INTEGER if self.is_55() => {
                let folded = self.unsigned(u64::MAX)?;
                Constant::Integer((folded >> 1) as i64 ^ -(folded as i64 & 1))
            }
            tag::INTEGER => Constant::Integer(i64::from_ne_bytes(self.array()?)),
            tag::BOXED if !self.is_55() => {
                let ([form], bits) = (self.array()?, u64::from_ne_bytes(self.array()?));
                Constant::Boxed(BoxedNumeral::from_parts(form, bits).ok_or("bad format for constant numeral")?)
            }
            tag::FLOAT => Constant::Float(f64::from_ne_bytes(self.array()?)),
            tag::SHORT_STRING | tag::LONG_STRING => {
                Constant::String(self.string()?.ok_or("bad format for constant string")?)
            }
            _ => return Err(if self.is_55() { "invalid constant" } else { "unknown type of constant" }),
        })
    }

    fn anchors(&mut self) -> Result<Vec<Anchor>> {
        if !self.is_55() {
            return self.list(|reader| Ok(Anchor { pc: reader.int()?, line: reader.int()? }));
        }
        let count = self.int()?;
        if count > 0 {
            self.align()?;
        }
        self.packed_items(count, |[a, b, c, d, line @ ..]: [u8; 8]| Anchor {
            pc: u32::from_ne_bytes([a, b, c, d]),
            line: u32::from_ne_bytes(line),
        })
    }

    #[inline(never)]
    fn debug_tables(&mut self, function: &mut Prototype) -> Result<()> {
        if self.is_55() {
            function.source = self.string()?;
        }
        function.lines.steps = self.packed_list(i8::from_ne_bytes)?;
        function.lines.anchors = self.anchors()?;
        function.locals = self.list(|reader| {
            let name = reader.string()?.ok_or("local variable without a name")?;
            Ok(LocalInfo { name, start_pc: reader.int()?, end_pc: reader.int()? })
        })?;
        if self.int()? != 0 {
            for upvalue in &mut function.upvalues {
                upvalue.name = self.string()?;
            }
        }
        Ok(())
    }
}
