//! Names and string literals, each kept once for the chunk and handled by number.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use perilune_bytecode::{Bytes, MAX_SHORT_STRING};

/// An index in [`Symbols`], above a bit that tells whether the text is a short string.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Symbol(u32);

impl Symbol {
    const PREDEFINED: [&[u8]; 3] = [b"_ENV", b"self", b"break"];
    pub const ENV: Self = Self::new(0, true);
    pub const SELF: Self = Self::new(1, true);
    pub const BREAK: Self = Self::new(2, true);

    const fn new(index: usize, is_short: bool) -> Self {
        Self((index as u32) << 1 | is_short as u32)
    }

    fn index(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_short(self) -> bool {
        self.0 & 1 == 1
    }
}

/// A text of fewer than sixteen bytes, padded with zeros, with its length in the last place. Nearly every name is one,
/// and so is hashed and compared as two words.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Packed([u64; 2]);

impl Packed {
    pub const MAX_LENGTH: usize = 15;

    /// The first `length` bytes of a little-endian chunk.
    #[inline]
    pub const fn start_of(chunk: u128, length: usize) -> Packed {
        let bytes = chunk & !(u128::MAX << (8 * length));
        Packed([bytes as u64, (bytes >> 64) as u64 | (length as u64) << 56])
    }

    pub const fn new(text: &[u8]) -> Packed {
        let mut chunk = [0; 16];
        chunk.split_at_mut(text.len()).0.copy_from_slice(text);
        Packed::start_of(u128::from_le_bytes(chunk), text.len())
    }

    /// The first eight bytes.
    pub const fn head(self) -> u64 {
        self.0[0]
    }
}

#[derive(Default)]
pub struct Symbols {
    texts: Vec<Bytes>,
    packed: HashTable<(Packed, Symbol)>,
    long: HashTable<Symbol>,
    hasher: RandomState,
}

impl Symbols {
    pub fn new(source_len: usize) -> Self {
        static PREDEFINED: LazyLock<[Bytes; Symbol::PREDEFINED.len()]> =
            LazyLock::new(|| Symbol::PREDEFINED.map(Bytes::from));
        let expected = (source_len / 128).clamp(14, 1792);
        let (texts, packed) = (Vec::with_capacity(expected), HashTable::with_capacity(expected));
        let mut symbols = Self { texts, packed, ..Self::default() };
        PREDEFINED.iter().for_each(|text| _ = symbols.insert_packed(Packed::new(text), text.clone()));
        symbols
    }

    #[inline]
    fn hash(hasher: &RandomState, Packed([low, high]): Packed) -> u64 {
        hasher.hash_one(u128::from(low) | u128::from(high) << 64)
    }

    /// Makes `_ENV` in the source an ordinary name, other than [`Symbol::ENV`].
    pub fn hide_environment(&mut self) {
        self.packed.retain(|(_, symbol)| *symbol != Symbol::ENV);
    }

    pub fn intern(&mut self, text: &[u8]) -> Symbol {
        if text.len() <= Packed::MAX_LENGTH {
            return self.intern_packed(Packed::new(text), text);
        }
        let (hash, texts) = (self.hasher.hash_one(text), &mut self.texts);
        if let Some(&symbol) = self.long.find(hash, |symbol| *texts[symbol.index()] == *text) {
            return symbol;
        }
        let symbol = Symbol::new(texts.len(), text.len() <= MAX_SHORT_STRING);
        texts.push(text.into());
        self.long.insert_unique(hash, symbol, |other| self.hasher.hash_one(&*texts[other.index()]));
        symbol
    }

    #[inline]
    pub fn intern_packed(&mut self, packed: Packed, text: &[u8]) -> Symbol {
        match self.packed.find(Self::hash(&self.hasher, packed), |entry| entry.0 == packed) {
            Some(&(_, symbol)) => symbol,
            None => self.insert_packed(packed, text.into()),
        }
    }

    #[inline(never)]
    fn insert_packed(&mut self, packed: Packed, text: Bytes) -> Symbol {
        let (symbol, hash) = (Symbol::new(self.texts.len(), true), |packed| Self::hash(&self.hasher, packed));
        self.packed.insert_unique(hash(packed), (packed, symbol), |entry| hash(entry.0));
        self.texts.push(text);
        symbol
    }

    pub fn count(&self) -> usize {
        self.texts.len()
    }

    pub fn text(&self, symbol: Symbol) -> &Bytes {
        &self.texts[symbol.index()]
    }

    /// An identifier, for a message.
    pub fn name(&self, symbol: Symbol) -> Cow<'_, str> {
        String::from_utf8_lossy(self.text(symbol))
    }
}

/// Maps symbols to positions in some list, without hashing.
#[derive(Default)]
pub struct SymbolIndex(Vec<Option<u32>>);

impl SymbolIndex {
    pub fn get(&self, symbol: Symbol) -> Option<usize> {
        self.0.get(symbol.index()).copied().flatten().map(|position| position as usize)
    }

    pub fn replace(&mut self, symbol: Symbol, position: Option<usize>) -> Option<usize> {
        let previous = self.get(symbol);
        if symbol.index() >= self.0.len() {
            self.0.resize((symbol.index() + 16).next_power_of_two(), None);
        }
        self.0[symbol.index()] = position.map(|position| position as u32);
        previous
    }
}
