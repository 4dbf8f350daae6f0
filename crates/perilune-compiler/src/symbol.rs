//! Names and string literals, each kept once for the chunk and handled by number.

use std::borrow::Cow;

use foldhash::{HashMap, HashMapExt};
use perilune_bytecode::{Bytes, MAX_SHORT_STRING};

/// An index in [`Symbols`], above a bit that tells whether the text is a short string.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Symbol(u32);

impl Symbol {
    const PREDEFINED: [&[u8]; 4] = [b"_ENV", b"self", b"(for state)", b"break"];
    pub const ENV: Self = Self::new(0, true);
    pub const SELF: Self = Self::new(1, true);
    pub const FOR_STATE: Self = Self::new(2, true);
    pub const BREAK: Self = Self::new(3, true);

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

#[derive(Default)]
pub struct Symbols {
    texts: Vec<Bytes>,
    by_text: HashMap<Bytes, Symbol>,
}

impl Symbols {
    pub fn new(source_len: usize) -> Self {
        let expected = (source_len / 64).clamp(14, 4096);
        let mut symbols = Self { texts: Vec::with_capacity(expected), by_text: HashMap::with_capacity(expected) };
        for text in Symbol::PREDEFINED {
            symbols.intern(text);
        }
        symbols
    }

    /// Makes `_ENV` in the source an ordinary name, other than [`Symbol::ENV`].
    pub fn hide_environment(&mut self) {
        self.by_text.remove(&self.texts[Symbol::ENV.index()]);
    }

    #[inline]
    pub fn intern(&mut self, text: &[u8]) -> Symbol {
        self.by_text.get(text).copied().unwrap_or_else(|| self.insert(text))
    }

    fn insert(&mut self, text: &[u8]) -> Symbol {
        let symbol = Symbol::new(self.texts.len(), text.len() <= MAX_SHORT_STRING);
        let text = Bytes::from(text);
        self.texts.push(text.clone());
        self.by_text.insert(text, symbol);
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
