//! The length of a table: a *border*, a key that is present (or zero) and is followed by an absent one.
//!
//! A table with holes has several. The first search finds the one that the dialect's reference finds; later ones start from the last.

use super::Table;
use crate::Tag;
use perilune_bytecode::dialect::ArrayRule;

/// Under a rule whose `#` only bisects, an array this short is searched anew each time.
const UNHINTED_SIZE: usize = 8;

impl Table {
    #[inline]
    pub fn length(self) -> i64 {
        let (tags, hint) = (self.array_tags(), self.border_hint.get() as usize);
        match tags.last() {
            // Appending is by far the commonest reason for the border to have moved.
            Some(Tag::Nil)
                if hint > 0 && matches!(tags.get(hint..=hint + 1), Some(&[last, Tag::Nil]) if last != Tag::Nil) =>
            {
                self.border_hint.set(hint as u32 + 1);
                hint as i64 + 1
            }
            Some(Tag::Nil)
                if hint > 0 && matches!(tags.get(hint - 1..=hint), Some(&[last, Tag::Nil]) if last != Tag::Nil) =>
            {
                hint as i64
            }
            Some(Tag::Nil) => self.border_in_array(tags, hint) as i64,
            _ if self.hash_part().size() == 0 => tags.len() as i64,
            _ => self.border_after_array(),
        }
    }

    /// The array's last element is nil.
    fn border_in_array(self, tags: &[Tag], hint: usize) -> usize {
        let present = |key: usize| key == 0 || tags[key - 1] != Tag::Nil;
        let is_border = |key: usize| key < tags.len() && present(key) && !present(key + 1);
        let only_bisects = self.shape().array_rule.get() == ArrayRule::Roomy;
        let border = match hint {
            1.. if is_border(hint - 1) => hint - 1,
            _ if !only_bisects && tags.len() >= 2 && present(tags.len() - 1) => tags.len() - 1,
            _ => bisect(0, tags.len() as u64, |key| present(key as usize)) as usize,
        };
        if !only_bisects || tags.len() > UNHINTED_SIZE {
            self.border_hint.set(border as u32);
        }
        border
    }

    fn border_after_array(self) -> i64 {
        let present = |key: u64| !self.get_integer(key as i64).is_nil();
        let size = self.array_size() as u64;
        if !present(size + 1) {
            return size as i64;
        }
        let mut low = if self.shape().array_rule.get() == ArrayRule::Roomy { size + 1 } else { size.max(1) };
        loop {
            let high = (low * 2).min(i64::MAX as u64);
            if !present(high) {
                return bisect(low, high, present) as i64;
            }
            if high == i64::MAX as u64 {
                return i64::MAX;
            }
            low = high;
        }
    }
}

/// A border between `low`, which is present, and `high`, which is not.
fn bisect(mut low: u64, mut high: u64, present: impl Fn(u64) -> bool) -> u64 {
    while high - low > 1 {
        let middle = (low + high) / 2;
        if present(middle) { low = middle } else { high = middle }
    }
    low
}
