//! Interning short strings.
//!
//! Their lengths vary without a pattern, so each branch on a length is a likely misprediction. A text is therefore
//! loaded into registers once, in one of two forms, and is hashed, compared and stored from there.

use super::Str;
use crate::heap::{HeapCell, List};
use crate::{Result, Value, Vm};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use perilune_bytecode::MAX_SHORT_STRING;
use perilune_bytecode::number::small_digits;
use smallvec::SmallVec;
use std::hash::BuildHasher;
use std::ops::Range;

const CHUNK: usize = size_of::<u128>();
const SHARDS: usize = 32;
const FIRST_CAPACITY: usize = 14;
const RECENT: usize = 512;

/// A text on its way into the table.
trait Text: Copy {
    fn len(self) -> usize;
    fn hash(self, seeds: &[u64; 6]) -> u32;
    /// # Safety
    /// `data` holds the bytes of an interned string of the same length.
    unsafe fn matches(self, data: *const u8) -> bool;
    /// # Safety
    /// `data` has room for the bytes and a NUL, rounded up to whole words.
    unsafe fn store(self, data: *mut u8);
}

#[inline(always)]
fn mix(chunk: u128, seeds: &[u64]) -> u64 {
    let product = u128::from(chunk as u64 ^ seeds[0]) * u128::from((chunk >> 64) as u64 ^ seeds[1]);
    product as u64 ^ (product >> 64) as u64
}

#[inline(always)]
fn narrow(hash: u64) -> u32 {
    (hash.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
}

/// Fewer than sixteen bytes, padded with zeros. So are the words of the string that is made from it.
#[derive(Clone, Copy)]
struct Tiny {
    bytes: u128,
    length: usize,
}

impl Tiny {
    #[inline(always)]
    fn new(text: &[u8]) -> Tiny {
        let length = text.len();
        let bytes = if let (Some(&first), Some(&last)) = (text.first_chunk(), text.last_chunk()) {
            let rest = u64::from_le_bytes(last) >> 8 >> (8 * (15 - length));
            u128::from(u64::from_le_bytes(first)) | u128::from(rest) << 64
        } else if let (Some(&first), Some(&last)) = (text.first_chunk(), text.last_chunk()) {
            (u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << (8 * (length - 4))).into()
        } else if length > 0 {
            [0, length / 2, length - 1].iter().fold(0, |word, &at| word | u64::from(text[at]) << (8 * at)).into()
        } else {
            0
        };
        Tiny { bytes, length }
    }

    #[inline(always)]
    fn start_of(chunk: [u8; CHUNK], length: usize) -> Tiny {
        Tiny { bytes: u128::from_le_bytes(chunk) & !(u128::MAX << (8 * length)), length }
    }

    /// The text of a string or an integer, if it is short enough.
    #[inline(always)]
    fn of(value: Value) -> Option<Tiny> {
        let Some(string) = value.as_string() else {
            return small_digits(value.as_integer()?).map(|(digits, length)| Tiny { bytes: digits.into(), length });
        };
        let length = Some(string.len()).filter(|&length| length < CHUNK)?;
        // SAFETY: the string is tiny, so `store` wrote these words.
        let [low, last] = [0, length / 8].map(|word| u64::from_le(unsafe { string.tail::<u64>().add(word).read() }));
        let high = std::hint::select_unpredictable(length < 8, 0, last);
        Some(Tiny { bytes: u128::from(low) | u128::from(high) << 64, length })
    }

    /// The bytes, and in the last place their count.
    #[inline(always)]
    fn key(self) -> [u64; 2] {
        [self.bytes as u64, (self.bytes >> 64) as u64 | (self.length as u64) << 56]
    }

    /// The first word and the one that holds the NUL, which may be the same, with their offsets.
    #[inline(always)]
    fn words(self) -> [(usize, u64); 2] {
        let (low, high) = (self.bytes as u64, (self.bytes >> 64) as u64);
        [(0, low.to_le()), (self.length & 8, std::hint::select_unpredictable(self.length < 8, low, high).to_le())]
    }
}

impl Text for Tiny {
    #[inline(always)]
    fn len(self) -> usize {
        self.length
    }

    #[inline(always)]
    fn hash(self, seeds: &[u64; 6]) -> u32 {
        narrow(mix(self.bytes | (self.length as u128) << 120, seeds))
    }

    #[inline(always)]
    unsafe fn matches(self, data: *const u8) -> bool {
        // SAFETY: `store` wrote these words of that string.
        self.words().iter().all(|&(offset, word)| unsafe { data.add(offset).cast::<u64>().read() } == word)
    }

    #[inline(always)]
    unsafe fn store(self, data: *mut u8) {
        // SAFETY: the caller's promise.
        self.words().iter().for_each(|&(offset, word)| unsafe { data.add(offset).cast::<u64>().write(word) });
    }
}

/// From sixteen bytes on, as three chunks that overlap.
#[derive(Clone, Copy)]
struct Overlapping {
    chunks: [u128; 3],
    length: usize,
}

impl Overlapping {
    #[inline(always)]
    fn new(text: &[u8]) -> Overlapping {
        const { assert!(MAX_SHORT_STRING <= 3 * CHUNK) };
        let [first, middle, last] = Self::offsets(text.len());
        let chunk = |at: usize| text[at..].first_chunk().map_or(0, |&chunk| u128::from_ne_bytes(chunk));
        Overlapping { chunks: [chunk(first), chunk(middle), chunk(last)], length: text.len() }
    }

    #[inline(always)]
    fn offsets(length: usize) -> [usize; 3] {
        [0, (length - CHUNK) / 2, length - CHUNK]
    }
}

impl Text for Overlapping {
    #[inline(always)]
    fn len(self) -> usize {
        self.length
    }

    #[inline(always)]
    fn hash(self, seeds: &[u64; 6]) -> u32 {
        let [first, middle, last] = self.chunks;
        narrow(mix(first, seeds) ^ mix(middle, &seeds[2..]) ^ mix(last, &seeds[4..]) ^ self.length as u64)
    }

    #[inline(always)]
    unsafe fn matches(self, data: *const u8) -> bool {
        let offsets = Self::offsets(self.length);
        // SAFETY: each chunk lies within the length.
        let difference =
            |index: usize| unsafe { data.add(offsets[index]).cast::<u128>().read_unaligned() ^ self.chunks[index] };
        difference(0) | difference(1) | difference(2) == 0
    }

    #[inline(always)]
    unsafe fn store(self, data: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe {
            for (at, chunk) in Self::offsets(self.length).into_iter().zip(self.chunks) {
                data.add(at).cast::<u128>().write_unaligned(chunk);
            }
            data.add(self.length).write(0);
        }
    }
}

/// The table uses the top bits of a hash as well as the bottom ones.
#[inline(always)]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Chosen by bits that the shard itself does not use until it holds a million strings.
#[inline(always)]
fn shard_of(hash: u32) -> usize {
    (hash >> 20) as usize % SHARDS
}

fn hash_of(string: &Str) -> u64 {
    widen(string.short_hash())
}

/// Nothing if the system has no room. The hashes are read many at a time, since each misses the cache.
fn half_full_copy(shard: &HashTable<Str>) -> Option<HashTable<Str>> {
    let (mut copy, mut strings) = (HashTable::new(), shard.iter().peekable());
    copy.try_reserve((shard.len() * 2).max(FIRST_CAPACITY), hash_of).ok()?;
    while strings.peek().is_some() {
        let batch: SmallVec<[_; 64]> = strings.by_ref().take(64).map(|string| (hash_of(string), *string)).collect();
        batch.into_iter().for_each(|(hash, string)| _ = copy.insert_unique(hash, string, hash_of));
    }
    Some(copy)
}

/// A short string is never large, so its mark is found without touching it.
#[inline(always)]
fn cell_of(string: Str) -> HeapCell {
    // SAFETY: a string leaves the table before its cell is freed.
    unsafe { HeapCell::new(string.address(), false) }
}

type Recent = [([u64; 2], Option<Str>); RECENT];

/// The interned strings, held weakly.
pub(crate) struct StringTable {
    /// A table that grows visits all its strings at once, so there are many, and each stall is short.
    shards: [HashTable<Str>; SHARDS],
    /// Those made since the last collection: all that a minor one can free.
    young: List<(Str, u32)>,
    /// Tiny strings that were lately asked for, by hash. Finding one here takes one load, and in a shard four.
    /// It would be a fifth of a small state, so it comes once it has been missed as often as it has places.
    recent: Option<Box<Recent>>,
    misses_without_recent: usize,
    seeds: [u64; 6],
    /// What the shards take beyond their first size.
    shard_bytes: usize,
    /// How many shards at the start are still to be swept. A string that is found or made in one of them is marked.
    unswept: usize,
}

impl Default for StringTable {
    fn default() -> StringTable {
        let entropy = RandomState::default();
        let seeds = std::array::from_fn(|index| entropy.hash_one(entropy.hash_one(index)));
        StringTable {
            shards: std::array::from_fn(|_| HashTable::with_capacity(FIRST_CAPACITY)),
            young: List::default(),
            recent: None,
            misses_without_recent: 0,
            seeds,
            shard_bytes: 0,
            unswept: 0,
        }
    }
}

impl StringTable {
    #[inline(always)]
    fn shard(shards: &mut [HashTable<Str>; SHARDS], hash: u32) -> &mut HashTable<Str> {
        &mut shards[shard_of(hash)]
    }

    fn recent_strings(&mut self) -> impl Iterator<Item = &mut Option<Str>> {
        self.recent.iter_mut().flat_map(|recent| recent.iter_mut().map(|(_, string)| string))
    }

    #[cold]
    fn miss_recent(&mut self) {
        self.misses_without_recent += 1;
        if self.misses_without_recent == RECENT {
            self.recent = Some(Box::new([([0; 2], None); RECENT]));
        }
    }

    pub fn bytes(&self) -> usize {
        self.shard_bytes + self.young.bytes()
    }

    /// Gives back the room that a peak left, but for about `slack` bytes.
    pub fn trim(&mut self, slack: usize) {
        let spare = (slack / size_of::<Str>() / SHARDS).max(FIRST_CAPACITY);
        for shard in self.shards.iter_mut().filter(|shard| shard.capacity() > spare + shard.len() * 8) {
            if let Some(smaller) = half_full_copy(shard) {
                self.shard_bytes -= shard.allocation_size().saturating_sub(smaller.allocation_size());
                *shard = smaller;
            }
        }
        self.young.trim(slack);
    }

    pub fn len(&self) -> usize {
        self.shards.iter().map(HashTable::len).sum()
    }

    /// Leaves it to [`StringTable::sweep`] to remove the strings that have no mark.
    pub fn begin_sweep(&mut self) {
        self.unswept = SHARDS;
        self.young.clear();
        self.recent_strings().for_each(|string| *string = None);
    }

    /// Looks at whole shards, of about `budget` strings together. Tells how much of that is left, if any.
    pub fn sweep(&mut self, budget: usize) -> Option<usize> {
        let mut examined = 0;
        while self.unswept > 0 && examined <= budget {
            self.unswept -= 1;
            examined += self.shards[self.unswept].len();
            self.shards[self.unswept].retain(|string| cell_of(*string).is_marked());
        }
        budget.checked_sub(examined)
    }

    /// Returns how many it looked at.
    pub fn remove_dead(&mut self, major: bool) -> usize {
        let examined = if major { self.len() } else { self.young.len() };
        if major {
            self.begin_sweep();
            self.sweep(usize::MAX);
        } else if examined > 0 {
            for &(string, hash) in self.young.iter().filter(|&&(string, _)| !cell_of(string).is_marked()) {
                if let Ok(entry) = Self::shard(&mut self.shards, hash).find_entry(widen(hash), |&other| other == string)
                {
                    entry.remove();
                }
            }
            self.young.clear();
            self.recent_strings().for_each(|string| *string = string.filter(|&it| cell_of(it).is_marked()));
        }
        examined
    }
}

impl Vm {
    /// The short string with these bytes, if there is one.
    pub fn interned(&self, bytes: &[u8]) -> Option<Str> {
        let hash = match bytes.len() {
            ..CHUNK => Tiny::new(bytes).hash(&self.strings.seeds),
            CHUNK..=MAX_SHORT_STRING => Overlapping::new(bytes).hash(&self.strings.seeds),
            _ => return None,
        };
        let found = self.strings.shards[shard_of(hash)].find(widen(hash), |string| string.bytes() == bytes).copied();
        found.filter(|&string| shard_of(hash) >= self.strings.unswept || cell_of(string).is_marked())
    }

    /// The one string with these bytes, of which there are few enough.
    #[inline(never)]
    pub(super) fn intern(&mut self, bytes: &[u8]) -> Result<Str> {
        if bytes.len() < CHUNK { self.intern_tiny(Tiny::new(bytes)) } else { self.intern_overlapping(bytes) }
    }

    #[inline(never)]
    fn intern_overlapping(&mut self, bytes: &[u8]) -> Result<Str> {
        let text = Overlapping::new(bytes);
        self.find_or_add(text, text.hash(&self.strings.seeds))
    }

    #[inline(always)]
    fn intern_tiny(&mut self, text: Tiny) -> Result<Str> {
        let hash = text.hash(&self.strings.seeds);
        match self.strings.recent.as_ref().map(|recent| recent[hash as usize % RECENT]) {
            Some((key, Some(string))) if key == text.key() => Ok(string),
            _ => self.intern_unfamiliar(text, hash),
        }
    }

    #[inline(never)]
    fn intern_unfamiliar(&mut self, text: Tiny, hash: u32) -> Result<Str> {
        let string = self.find_or_add(text, hash)?;
        match &mut self.strings.recent {
            Some(recent) => recent[hash as usize % RECENT] = (text.key(), Some(string)),
            None => self.strings.miss_recent(),
        }
        Ok(string)
    }

    /// A string of the bytes in `range`. It is quicker than [`Vm::new_string`] where more bytes follow them.
    #[inline]
    pub fn new_string_within(&mut self, source: &[u8], range: Range<usize>) -> Result<Str> {
        match source[range.start..].first_chunk() {
            Some(chunk) if (2..CHUNK).contains(&range.len()) => self.intern_start(chunk, range.len()),
            _ => self.new_string(&source[range]),
        }
    }

    /// The values joined, if they are strings and small integers, and the result is tiny.
    #[inline(always)]
    pub(crate) fn join_tiny(&mut self, values: &[Value]) -> Option<Result<Str>> {
        let mut joined = Tiny { bytes: 0, length: 0 };
        for &value in values {
            let piece = Tiny::of(value).filter(|piece| joined.length + piece.length < CHUNK)?;
            joined =
                Tiny { bytes: joined.bytes | piece.bytes << (8 * joined.length), length: joined.length + piece.length };
        }
        Some(self.intern_tiny(joined))
    }

    #[inline(never)]
    fn intern_start(&mut self, chunk: &[u8; CHUNK], length: usize) -> Result<Str> {
        self.intern_tiny(Tiny::start_of(*chunk, length))
    }

    #[inline(always)]
    fn find_or_add(&mut self, text: impl Text, hash: u32) -> Result<Str> {
        // SAFETY: the string is interned, so its bytes follow it, and it has the text's length.
        let same = |string: &Str| string.len() == text.len() && unsafe { text.matches(string.tail()) };
        let string = match StringTable::shard(&mut self.strings.shards, hash).find(widen(hash), same) {
            Some(&string) => string,
            None => self.add_string(text, hash)?,
        };
        if shard_of(hash) < self.strings.unswept {
            self.spare_from_sweep(string);
        }
        Ok(string)
    }

    #[cold]
    #[inline(never)]
    fn spare_from_sweep(&mut self, string: Str) {
        self.heap.mark(cell_of(string));
    }

    #[cold]
    #[inline(never)]
    fn grow_shard(&mut self, hash: u32) -> Result<()> {
        let shard = StringTable::shard(&mut self.strings.shards, hash);
        let before = shard.allocation_size();
        let Some(roomier) = half_full_copy(shard) else { return Err(self.memory_error()) };
        let after = roomier.allocation_size();
        *shard = roomier;
        self.strings.shard_bytes = (self.strings.shard_bytes + after).saturating_sub(before);
        // All the shards grow at about the same time, which is too much to leave for the next collection to find.
        self.collector.lists.set(self.collector.lists.bytes() + after.saturating_sub(before));
        Ok(())
    }

    #[inline(always)]
    fn add_string(&mut self, text: impl Text, hash: u32) -> Result<Str> {
        let shard = StringTable::shard(&mut self.strings.shards, hash);
        if shard.len() == shard.capacity() {
            self.grow_shard(hash)?;
        }
        let string = self.new_string_object(text.len(), (text.len() | 7) + 1)?;
        string.data.set(string.tail());
        string.hash.set(hash);
        // SAFETY: the tail has just that room.
        unsafe { text.store(string.tail()) };
        StringTable::shard(&mut self.strings.shards, hash).insert_unique(widen(hash), string, hash_of);
        self.strings.young.push((string, hash));
        Ok(string)
    }
}

#[cfg(test)]
mod tests {
    use crate::Vm;

    #[test]
    fn strings_are_one_exactly_when_their_bytes_are() {
        let mut vm = Vm::new(Default::default()).unwrap();
        let source: Vec<u8> = (1..=80).collect();
        for length in 0..=40 {
            let string = vm.new_string(&source[..length]).unwrap();
            assert_eq!(string.bytes(), &source[..length]);
            assert_eq!(vm.new_string_within(&source, 0..length).unwrap(), string);
            for place in 0..length {
                let mut other = source[..length].to_vec();
                other[place] = 0;
                assert_eq!(vm.new_string(&other).unwrap().bytes(), other);
            }
            assert_eq!(vm.new_string(&vec![0; length]).unwrap().len(), length);
        }
    }
}
