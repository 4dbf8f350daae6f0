//! Which integer keys a table keeps in its array. That decides what `#` says of a table with holes, and the order of
//! `pairs`.

/// The counts of a table's keys that could be in an array, by the power of two that would cover each.
pub type KeyCounts = [u32; 32];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArrayRule {
    /// An array is more than half full, and `#` looks just before its end first.
    Tight,
    /// An array is more than a quarter full, the key zero counts toward that, and `#` only bisects. A hash part has at
    /// least two nodes, and an open list leaves room for one more item.
    Roomy,
    /// An array is more than a third full, and changes only for a new integer key. `#` looks around the last border
    /// that it found, or at first around the middle. A hash part from which keys have gone gets a quarter more room.
    Hinted,
}

impl ArrayRule {
    /// The size of the array, and how many of the `integers` that were counted it holds.
    #[inline]
    pub fn array_for(self, counts: &KeyCounts, integers: usize) -> (usize, usize) {
        let (least_bits, share) = match self {
            ArrayRule::Tight => (0, 2),
            ArrayRule::Hinted => (0, 3),
            ArrayRule::Roomy => (1, 4),
        };
        let (mut covered, mut settled, mut best) = (0, 0, (0, 0));
        for (bits, &count) in counts.iter().enumerate().take_while(|(bits, _)| integers > (1 << bits) / share) {
            covered += count as usize;
            if bits >= least_bits {
                if covered > settled && covered > (1 << bits) / share {
                    best = (1 << bits, covered);
                }
                settled = covered;
            }
        }
        best
    }

    /// The size to which an array of `size` grows, for a constructor whose last call has brought its items to `count`.
    #[inline]
    pub fn size_for_open_list(self, size: usize, count: usize) -> usize {
        count + usize::from(self == ArrayRule::Roomy && count > (size + 1).max(2))
    }
}
