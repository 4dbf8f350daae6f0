//! Strings. Short ones are interned, so they compare by address; long ones compare by content.
//!
//! A long string that keeps being extended by `..` moves into a buffer with room to spare. The next extension writes
//! after it in place, and both strings share the bytes, which makes `s = s .. x` linear.

use super::{Filler, Gc, Header, Kind, Object, flag};
use crate::{Held, Result, Value, Vm};
use foldhash::fast::RandomState;
use perilune_bytecode::MAX_SHORT_STRING;
use perilune_bytecode::number::Number;
use std::cell::Cell;
use std::ffi::c_char;
use std::hash::{BuildHasher, Hasher};
use std::mem::MaybeUninit;

/// Below this length, copying a string costs less than sharing it.
const MIN_BUFFERED: usize = 256;

/// The bytes and a NUL follow the object. For a buffered string, its buffer follows instead.
#[repr(C)]
pub struct StringObject {
    header: Header,
    /// Zero in a new string, and otherwise free for the libraries to find what they cached about it.
    pub memo: Cell<u16>,
    pub(crate) hash: Cell<u32>,
    pub(crate) length: usize,
    pub(crate) data: Cell<*const u8>,
}

pub type Str = Gc<StringObject>;

#[repr(C)]
struct BufferObject {
    header: Header,
    /// The length of the longest string in the buffer; a NUL follows it.
    used: Cell<usize>,
    /// How far `used` may grow. Sealing lowers it to `used`, so that the NUL stays.
    capacity: Cell<usize>,
}

impl Str {
    /// The bytes, which stay in place for as long as the string lives.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: `data` points to `length` bytes that never change and that the string keeps alive.
        unsafe { std::slice::from_raw_parts(self.data.get(), self.length) }
    }

    /// The bytes, for a caller that has no place to keep the string.
    #[inline]
    pub fn held_bytes(self) -> Held<[u8]> {
        // SAFETY: as in `bytes`.
        unsafe { Held::new(self.bytes()) }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.length
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.length == 0
    }

    #[inline]
    pub fn is_short(self) -> bool {
        self.length <= MAX_SHORT_STRING
    }

    /// The hash of a short string.
    #[inline]
    pub fn short_hash(self) -> u32 {
        self.hash.get()
    }

    /// The hash of any string. A long one needs no seed from its state: equal lengths alone do not collide.
    #[inline]
    pub(crate) fn any_hash(self) -> u32 {
        if !self.is_short() && !self.has_flag(flag::HASHED) {
            self.hash_long();
        }
        self.hash.get()
    }

    #[inline(never)]
    fn hash_long(self) {
        static SEED: std::sync::LazyLock<RandomState> = std::sync::LazyLock::new(RandomState::default);
        let mut hasher = SEED.build_hasher();
        hasher.write(self.bytes());
        let hash = hasher.finish();
        self.hash.set((hash ^ (hash >> 32)) as u32);
        self.set_flag(flag::HASHED);
    }

    /// The room that [`Str::copy_to`] needs beyond the string's length.
    pub const COPY_SLACK: usize = 16;

    /// Copies the bytes, and perhaps some rubbish after them, which spares most strings a branch on their length.
    ///
    /// # Safety
    /// `target` has room for [`Str::COPY_SLACK`] more bytes than the string has.
    #[inline(always)]
    pub unsafe fn copy_to(self, target: *mut u8) {
        // SAFETY: the caller's promise. A short string's bytes take at least a word of their cell, and the heap
        // owns the word after every cell.
        unsafe {
            if self.length <= Self::COPY_SLACK {
                target.copy_from_nonoverlapping(self.data.get(), Self::COPY_SLACK);
            } else {
                target.copy_from_nonoverlapping(std::hint::black_box(self.data.get()), self.length);
            }
        }
    }

    #[inline]
    pub fn equals(self, other: Str) -> bool {
        self == other || (!self.is_short() && self.bytes() == other.bytes())
    }

    fn buffers(&self) -> Option<&[Cell<Option<Gc<BufferObject>>>; 2]> {
        // SAFETY: `new_buffered` puts the pair after every string with this flag.
        self.has_flag(flag::BUFFERED).then(|| unsafe { &*self.tail() })
    }

    /// The buffers that hold this string's bytes: the one it was made in, and the copy that was made for C.
    pub(crate) fn referenced_buffers(self) -> impl Iterator<Item = Object> {
        let buffers = self.buffers().map_or([None; 2], |buffers| buffers.each_ref().map(Cell::get));
        buffers.into_iter().flatten().map(Gc::object)
    }
}

impl Vm {
    #[inline]
    pub fn new_string(&mut self, bytes: &[u8]) -> Result<Str> {
        match *bytes {
            [byte] => self.byte_string(byte),
            _ if bytes.len() <= MAX_SHORT_STRING => self.intern(bytes),
            _ => self.new_long_string(bytes),
        }
    }

    #[inline(never)]
    fn new_long_string(&mut self, bytes: &[u8]) -> Result<Str> {
        self.new_flat(bytes.len(), |space| _ = space.put(bytes))
    }

    /// A string of `length` bytes that `fill` writes in place. It must write all of them.
    pub fn new_string_with(&mut self, length: usize, fill: impl FnOnce(&mut Filler)) -> Result<Str> {
        if length > MAX_SHORT_STRING {
            return self.new_flat(length, fill);
        }
        self.new_string(Filler::fill(&mut [MaybeUninit::uninit(); MAX_SHORT_STRING][..length], fill))
    }

    /// The string that `parts` make together.
    pub fn new_joined_string(&mut self, parts: &[&[u8]]) -> Result<Str> {
        self.new_string_with(parts.iter().map(|part| part.len()).sum(), |space| {
            parts.iter().for_each(|part| _ = space.put(part));
        })
    }

    #[inline]
    pub fn byte_string(&mut self, byte: u8) -> Result<Str> {
        if let Some(string) = self.roots.byte_strings[usize::from(byte)] {
            return Ok(string);
        }
        let string = self.intern(&[byte])?;
        self.roots.byte_strings[usize::from(byte)] = Some(string);
        Ok(string)
    }

    /// Makes every one-byte string, so that compiled code can load them without a check.
    pub fn make_byte_strings(&mut self) -> Result<()> {
        (0..=u8::MAX).try_for_each(|byte| self.byte_string(byte).map(drop))
    }

    pub fn has_byte_strings(&self) -> bool {
        self.roots.byte_strings.iter().all(Option::is_some)
    }

    /// A number as `tostring` writes it.
    pub fn number_to_string(&mut self, number: Number) -> Result<Str> {
        if let Some(string) = self.join_tiny(&[number.into()]) {
            return string;
        }
        let text = self.number_text(number);
        self.new_string_within(text.padded(), 0..text.as_bytes().len())
    }

    /// A string as it is, or a number as text; nothing for other values.
    #[inline]
    pub fn coerce_to_string(&mut self, value: Value) -> Result<Option<Str>> {
        match value.as_number() {
            Some(number) => self.number_to_string(number).map(Some),
            None => Ok(value.as_string()),
        }
    }

    #[inline]
    pub(super) fn new_string_object(&mut self, length: usize, tail: usize) -> Result<Str> {
        let (memo, hash, data) = (Cell::new(0), Cell::new(0), Cell::new(std::ptr::null()));
        self.new_object(Kind::String, tail, |header| StringObject { header, memo, hash, length, data })
    }

    #[inline]
    fn new_flat(&mut self, length: usize, fill: impl FnOnce(&mut Filler)) -> Result<Str> {
        let string = self.new_string_object(length, length.saturating_add(1))?;
        let data = string.tail::<u8>();
        string.data.set(data);
        // SAFETY: the tail has room for the bytes and the NUL.
        unsafe {
            data.add(length).write(0);
            Filler::fill(std::slice::from_raw_parts_mut(data.cast(), length), fill);
        }
        Ok(string)
    }

    /// `prefix` followed by `added` bytes that `fill` writes.
    pub(crate) fn extend_string(&mut self, prefix: Str, added: usize, fill: impl FnOnce(&mut Filler)) -> Result<Str> {
        let length = prefix.len().saturating_add(added);
        if prefix.len() < MIN_BUFFERED || !prefix.has_flag(flag::JOINED) {
            let string = self.new_string_with(length, |space| {
                space.put(prefix.bytes());
                fill(space);
            })?;
            string.set_flag(flag::JOINED);
            return Ok(string);
        }
        let current = prefix.buffers().and_then(|buffers| buffers[0].get());
        let buffer = match current {
            Some(buffer) if buffer.used.get() == prefix.len() && length <= buffer.capacity.get() => buffer,
            // Another string already extends this one: it is a common prefix rather than an accumulator.
            Some(buffer) if buffer.used.get() != prefix.len() => self.new_buffer(prefix.bytes(), length)?,
            _ => self.new_buffer(prefix.bytes(), length.saturating_add(length / 2))?,
        };
        let string = self.new_string_object(length, 2 * size_of::<usize>())?;
        string.set_flag(flag::JOINED | flag::BUFFERED);
        let data = buffer.tail::<u8>();
        string.data.set(data);
        buffer.used.set(length);
        // SAFETY: the string's tail holds two handles; the buffer has room for `length` bytes and a NUL, and no
        // string yet covers those after the prefix.
        unsafe {
            string.tail::<[Option<Gc<BufferObject>>; 2]>().write([Some(buffer), None]);
            data.add(length).write(0);
            Filler::fill(std::slice::from_raw_parts_mut(data.add(prefix.len()).cast(), added), fill);
        }
        Ok(string)
    }

    fn new_buffer(&mut self, start: &[u8], capacity: usize) -> Result<Gc<BufferObject>> {
        let make = |header| BufferObject { header, used: Cell::new(start.len()), capacity: Cell::new(capacity) };
        let buffer = self.new_object(Kind::Buffer, capacity.saturating_add(1), make)?;
        // SAFETY: the tail has room for `capacity` bytes, at least as many as `start` has, and a NUL.
        unsafe {
            buffer.tail::<u8>().copy_from_nonoverlapping(start.as_ptr(), start.len());
            buffer.tail::<u8>().add(start.len()).write(0);
        }
        Ok(buffer)
    }

    /// The string's bytes with a NUL after them, in place for as long as the string lives.
    #[inline]
    pub fn c_string(&mut self, string: Str) -> Result<*const c_char> {
        if let Some([original, copy]) = string.buffers()
            && let (Some(buffer), None) = (original.get(), copy.get())
        {
            if buffer.used.get() == string.len() {
                buffer.capacity.set(string.len());
            } else {
                let own = self.new_buffer(string.bytes(), string.len())?;
                copy.set(Some(own));
                string.data.set(own.tail());
                self.remember(string.object());
            }
        }
        Ok(string.data.get().cast())
    }
}
