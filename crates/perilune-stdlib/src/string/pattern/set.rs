//! Sets of bytes, as the compiler combines them.

use std::ops::{BitAnd, BitOr, Not};

use crate::locale;

/// A set of bytes, laid out for a vector table look-up: the top bit of a byte picks one of two tables, its low four
/// bits pick an entry, and the other three pick a bit of that entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSet([u128; 2]);

impl ByteSet {
    pub const EMPTY: ByteSet = ByteSet([0; 2]);
    pub const ALL: ByteSet = ByteSet([!0; 2]);

    pub const fn of(byte: u8) -> ByteSet {
        Self::EMPTY.with(byte)
    }

    pub const fn with(mut self, byte: u8) -> ByteSet {
        self.0[(byte >> 7) as usize] |= 1 << ((byte & 15) * 8 + (byte >> 4 & 7));
        self
    }

    const fn with_range(mut self, first: u8, last: u8) -> ByteSet {
        let mut byte = first as usize;
        while byte <= last as usize {
            self = self.with(byte as u8);
            byte += 1;
        }
        self
    }

    /// The bytes from `first` to `last`. Unlike the constant methods this takes no loop, as a set may be long.
    #[inline]
    pub fn between(first: u8, last: u8) -> ByteSet {
        static BELOW: [ByteSet; 257] = {
            let (mut sets, mut byte) = ([ByteSet::EMPTY; 257], 0);
            while byte < 256 {
                sets[byte + 1] = sets[byte].with(byte as u8);
                byte += 1;
            }
            sets
        };
        BELOW[usize::from(last) + 1] & !BELOW[usize::from(first)]
    }

    /// The set that `%` and `letter` stand for, if they name a class.
    pub fn named(letter: u8) -> Option<ByteSet> {
        const fn range(first: u8, last: u8) -> ByteSet {
            ByteSet::EMPTY.with_range(first, last)
        }
        let name = letter.to_ascii_lowercase();
        let mut set = match name {
            b'a' => const { range(b'a', b'z').with_range(b'A', b'Z') },
            b'c' => const { range(0, 31).with(127) },
            b'd' => const { range(b'0', b'9') },
            b'g' => const { range(b'!', b'~') },
            b'l' => const { range(b'a', b'z') },
            b'p' => const { range(b'!', b'/').with_range(b':', b'@').with_range(b'[', b'`').with_range(b'{', b'~') },
            b's' => const { range(b'\t', b'\r').with(b' ') },
            b'u' => const { range(b'A', b'Z') },
            b'w' => const { range(b'a', b'z').with_range(b'A', b'Z').with_range(b'0', b'9') },
            b'x' => const { range(b'a', b'f').with_range(b'A', b'F').with_range(b'0', b'9') },
            b'z' => const { range(0, 0) },
            _ => return None,
        };
        if !locale::has_plain_characters() {
            set = (0..=255).filter(|&byte| locale::in_class(name, byte)).fold(Self::EMPTY, Self::with);
        }
        Some(if letter == name { set } else { !set })
    }

    pub fn contains(self, byte: u8) -> bool {
        self.meets(Self::of(byte))
    }

    pub fn meets(self, other: ByteSet) -> bool {
        self & other != Self::EMPTY
    }

    /// The member of a set that has exactly one.
    pub fn only_member(self) -> Option<u8> {
        if self.0[0].count_ones() + self.0[1].count_ones() != 1 {
            return None;
        }
        let half = u8::from(self.0[0] == 0);
        let bit = self.0[usize::from(half)].trailing_zeros() as u8;
        Some(half << 7 | (bit & 7) << 4 | bit >> 3)
    }

    pub fn nibble_tables(self) -> [[u8; 16]; 2] {
        self.0.map(u128::to_le_bytes)
    }
}

impl BitOr for ByteSet {
    type Output = ByteSet;
    fn bitor(self, other: ByteSet) -> ByteSet {
        ByteSet([self.0[0] | other.0[0], self.0[1] | other.0[1]])
    }
}

impl BitAnd for ByteSet {
    type Output = ByteSet;
    fn bitand(self, other: ByteSet) -> ByteSet {
        ByteSet([self.0[0] & other.0[0], self.0[1] & other.0[1]])
    }
}

impl Not for ByteSet {
    type Output = ByteSet;
    fn not(self) -> ByteSet {
        ByteSet([!self.0[0], !self.0[1]])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn named_classes_are_the_c_library_s() {
        for letter in *b"acdglpsuwxz" {
            let set = ByteSet::named(letter).unwrap();
            assert!((0..=255).all(|byte| set.contains(byte) == locale::in_class(letter, byte)));
            assert_eq!(ByteSet::named(letter.to_ascii_uppercase()), Some(!set));
        }
    }

    #[test]
    fn a_single_member_is_recovered() {
        assert!((0..=255).all(|byte| ByteSet::of(byte).only_member() == Some(byte)));
        assert_eq!(ByteSet::of(1).with(200).only_member(), None);
    }
}
