//! Shares out a range of addresses.

use std::collections::BTreeMap;
use std::ops::Range;

/// The ends of the free stretches, by their starts. No two touch.
pub struct Spaces(BTreeMap<usize, usize>);

impl Spaces {
    pub fn new(whole: Range<usize>) -> Spaces {
        Spaces([(whole.start, whole.end)].into())
    }

    pub fn take(&mut self, size: usize) -> Option<Range<usize>> {
        let (&start, &end) = self.0.iter().find(|&(start, end)| end - start >= size)?;
        self.0.remove(&start);
        self.0.extend((start + size < end).then_some((start + size, end)));
        Some(start..start + size)
    }

    pub fn give_back(&mut self, space: Range<usize>) {
        let end = self.0.remove(&space.end).unwrap_or(space.end);
        let before = self.0.range(..space.start).next_back().filter(|&(_, &end)| end == space.start);
        self.0.insert(before.map_or(space.start, |(&start, _)| start), end);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spaces_that_come_back_join_their_neighbours() {
        let mut spaces = Spaces::new(10..40);
        let [first, second, third] = [10; 3].map(|size| spaces.take(size).unwrap());
        assert_eq!((first.clone(), third.clone(), spaces.take(1)), (10..20, 30..40, None));
        spaces.give_back(first);
        spaces.give_back(third);
        assert_eq!(spaces.take(11), None);
        spaces.give_back(second);
        assert_eq!(spaces.take(30), Some(10..40));
    }
}
