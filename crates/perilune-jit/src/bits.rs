//! A set of small numbers.

use smallvec::SmallVec;
use std::ops::Range;

#[derive(Default)]
pub struct Bits(SmallVec<[u64; 6]>);

impl Clone for Bits {
    /// One copy, where the derived form would push word by word.
    fn clone(&self) -> Bits {
        Bits(SmallVec::from_slice(&self.0))
    }
}

impl Bits {
    pub fn contains(&self, member: usize) -> bool {
        self.word(member / 64) >> (member % 64) & 1 != 0
    }

    pub fn insert(&mut self, member: usize) {
        self.reach(member + 1);
        self.0[member / 64] |= 1 << (member % 64);
    }

    pub fn footprint(&self) -> usize {
        size_of_val(&*self.0)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    fn word(&self, index: usize) -> u64 {
        self.0.get(index).copied().unwrap_or(0)
    }

    fn reach(&mut self, end: usize) {
        if self.0.len() * 64 < end {
            self.0.resize(end.div_ceil(64), 0);
        }
    }

    pub fn intersect(&mut self, other: &Bits) {
        self.0.truncate(other.0.len());
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= other);
    }

    /// Removes the members of `doomed` that are not in `spared`.
    pub fn subtract(&mut self, doomed: &Bits, spared: &Bits) {
        for (index, (word, doomed)) in self.0.iter_mut().zip(&doomed.0).enumerate() {
            *word &= !doomed | spared.word(index);
        }
    }

    pub fn is_within(&self, other: &Bits) -> bool {
        self.0.iter().enumerate().all(|(index, word)| word & !other.word(index) == 0)
    }

    /// Each word that a range touches, and the range's bits in it.
    fn masks(range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
        let (first, last) = (range.start / 64, (range.end - 1) / 64);
        (first..last + 1).map(move |index| {
            let low = if index == first { u64::MAX << (range.start % 64) } else { u64::MAX };
            (index, if index == last { low & u64::MAX >> (63 - (range.end - 1) % 64) } else { low })
        })
    }

    /// The range is not empty.
    pub fn insert_range(&mut self, range: Range<usize>) {
        self.reach(range.end);
        Bits::masks(range).for_each(|(index, mask)| self.0[index] |= mask);
    }

    /// The range is not empty.
    pub fn overlaps(&self, range: Range<usize>) -> bool {
        let (words, last) = (&self.0[..], (range.end - 1) / 64);
        let (mut index, mut mask) = (range.start / 64, u64::MAX << (range.start % 64));
        while let Some(word) = words.get(index) {
            if index == last {
                return word & mask & u64::MAX >> (63 - (range.end - 1) % 64) != 0;
            } else if word & mask != 0 {
                return true;
            }
            (index, mask) = (index + 1, u64::MAX);
        }
        false
    }
}
