//! Sets of bytes, as the matcher tests and scans for them.

use super::set::ByteSet;

pub struct Class {
    members: [bool; 256],
    set: ByteSet,
}

impl Class {
    pub fn new(set: ByteSet) -> Class {
        let tables = set.nibble_tables();
        let mut members = [false; 256];
        for (high, row) in members.chunks_exact_mut(16).enumerate() {
            for (member, bits) in row.iter_mut().zip(tables[high >> 3]) {
                *member = bits & 1 << (high & 7) != 0;
            }
        }
        Class { members, set }
    }

    pub fn members(&self) -> [bool; 256] {
        self.members
    }

    pub fn set(&self) -> ByteSet {
        self.set
    }

    #[inline(always)]
    pub fn contains(&self, byte: u8) -> bool {
        self.members[usize::from(byte)]
    }

    /// The offset of the first member at or after `from`, or the subject's length.
    #[inline(always)]
    pub fn next_member(&self, subject: &[u8], from: usize) -> usize {
        self.scan::<true>(subject, from)
    }

    /// Where the run of members that starts at `from` ends.
    #[inline(always)]
    pub fn run_end(&self, subject: &[u8], from: usize) -> usize {
        self.scan::<false>(subject, from)
    }

    #[inline(always)]
    fn scan<const WANTED: bool>(&self, subject: &[u8], mut at: usize) -> usize {
        // Many scans end where they start. For the rest, one vector step beats a loop whose exit is mispredicted.
        match subject.get(at) {
            Some(&byte) if self.contains(byte) != WANTED => at += 1,
            _ => return at,
        }
        #[cfg(target_arch = "x86_64")]
        if subject.len() >= vector::WIDTH && std::arch::is_x86_feature_detected!("ssse3") {
            // SAFETY: the processor has the feature.
            return unsafe { vector::scan::<WANTED>(&self.set, subject, at) };
        }
        while subject.get(at).is_some_and(|&byte| self.contains(byte) != WANTED) {
            at += 1;
        }
        at
    }
}

#[cfg(target_arch = "x86_64")]
mod vector {
    use std::arch::x86_64::*;

    use super::ByteSet;

    pub const WIDTH: usize = 16;

    #[inline(always)]
    fn load(bytes: &[u8; WIDTH]) -> __m128i {
        // SAFETY: the reference covers the sixteen bytes, and the load needs no alignment.
        unsafe { _mm_loadu_si128(bytes.as_ptr().cast()) }
    }

    /// The first offset from `at` whose membership is `WANTED`, or the subject's length, which is at least `WIDTH`.
    #[target_feature(enable = "ssse3")]
    pub fn scan<const WANTED: bool>(set: &ByteSet, subject: &[u8], mut at: usize) -> usize {
        let [low, high] = set.nibble_tables().map(|table| load(&table));
        let bit_of_row = _mm_set1_epi64x(0x8040_2010_0804_0201_u64 as i64);
        let hits = |block: &[u8; WIDTH]| {
            let bytes = load(block);
            // A shuffle gives zero for an index whose top bit is set, so each byte reads only its own table.
            let flipped = _mm_xor_si128(bytes, _mm_set1_epi8(i8::MIN));
            let entries = _mm_or_si128(_mm_shuffle_epi8(low, bytes), _mm_shuffle_epi8(high, flipped));
            let bits = _mm_shuffle_epi8(bit_of_row, _mm_and_si128(_mm_srli_epi16::<4>(bytes), _mm_set1_epi8(7)));
            let expected = if WANTED { bits } else { _mm_setzero_si128() };
            _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_and_si128(entries, bits), expected)) as u32
        };
        while let Some(block) = subject[at..].first_chunk() {
            match hits(block) {
                0 => at += WIDTH,
                found => return at + found.trailing_zeros() as usize,
            }
        }
        // The last block overlaps bytes already passed, and a hit just beyond it stands for the end.
        let left = subject.len() - at;
        let found = subject.last_chunk().map_or(0, hits) | 1 << WIDTH;
        at + (found >> (WIDTH - left)).trailing_zeros() as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scans_stop_at_every_byte_and_offset() {
        for byte in 0..=255u8 {
            let (only, others) = (Class::new(ByteSet::of(byte)), Class::new(!ByteSet::of(byte)));
            let length = usize::from(byte) % 50 + 1;
            for place in 0..length {
                let mut subject: Vec<u8> = (0..length).map(|i| byte ^ 1 << (i % 8)).collect();
                subject[place] = byte;
                for from in 0..=length {
                    let expected = if from <= place { place } else { length };
                    assert_eq!(only.next_member(&subject, from), expected);
                    assert_eq!(others.run_end(&subject, from), expected);
                }
            }
        }
    }
}
