//! The length of a table: a *border*, a key that is present (or zero) and is followed by an absent one.
//!
//! A table with holes has several. The first search finds the one that the dialect's reference finds; later ones start from the last.

use super::Table;
use crate::Tag;
use foldhash::fast::FixedState;
use perilune_bytecode::dialect::ArrayRule;
use std::hash::BuildHasher;

/// Under a rule whose `#` only bisects, an array this short is searched anew each time.
const UNHINTED_SIZE: usize = 8;
/// How far from a hint a border is looked for one key at a time.
const VICINITY: u64 = 4;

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
            Some(_) if self.shape().array_rule.get() == ArrayRule::Hinted && hint != tags.len() => {
                self.border_near_hint()
            }
            _ if self.hash_part().size() == 0 => tags.len() as i64,
            _ => self.border_after_array(),
        }
    }

    /// The search of [`ArrayRule::Hinted`], in an array that is not empty. A hint of zero stands for the middle.
    #[inline(never)]
    fn border_near_hint(self) -> i64 {
        let tags = self.array_tags();
        let (size, present) = (tags.len() as u64, |key: u64| tags[key as usize - 1] != Tag::Nil);
        let start = Some(self.border_hint.get().into()).filter(|&hint| hint > 0).unwrap_or(size / 2).clamp(1, size);
        let border = if present(start) {
            let end = size.min(start + VICINITY);
            let nearby = (start..end).find(|&key| !present(key + 1));
            nearby.unwrap_or_else(|| if present(size) { size } else { bisect(end, size, present) })
        } else {
            let end = start.saturating_sub(VICINITY).max(1);
            (end..start).rev().find(|&key| present(key)).unwrap_or_else(|| bisect(0, end, present))
        };
        self.border_hint.set(border.max(1) as u32);
        if border == size && self.hash_part().size() > 0 { self.border_after_array() } else { border as i64 }
    }

    /// The array's last element is nil.
    fn border_in_array(self, tags: &[Tag], hint: usize) -> usize {
        if self.shape().array_rule.get() == ArrayRule::Hinted {
            return self.border_near_hint() as usize;
        }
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
        let rule = self.shape().array_rule.get();
        let mut low = if rule == ArrayRule::Tight { size.max(1) } else { size + 1 };
        let (mut high, mut noise) = (low * 2, 0);
        if rule == ArrayRule::Hinted {
            // With steps that cannot be foreseen, no few keys can be chosen to give a huge length.
            noise = FixedState::default().hash_one(self.object().address());
            high = low + 1 + (noise & (size.next_power_of_two() - 1));
            noise = noise.reverse_bits();
        }
        loop {
            if !present(high) {
                return bisect(low, high, present) as i64;
            }
            if high == i64::MAX as u64 {
                return i64::MAX;
            }
            (low, high, noise) = (high, (high * 2 + (noise & 1)).min(i64::MAX as u64), noise >> 1);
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
