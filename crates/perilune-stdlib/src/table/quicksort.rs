//! The quicksort of `table.sort`.
//!
//! The sort is unstable and its comparator can watch it, so scripts depend on which elements are read, compared and
//! written, and in what order. All of that is Lua 5.4's, up to the point where a lopsided partition makes Lua draw
//! its pivots from the clock.

use std::hash::{BuildHasher, RandomState};

/// Spans shorter than this always take their middle element as the pivot.
const SHORT_SPAN: u32 = 100;

/// The places where the sort holds elements. The sequence keeps them, where a collector can see them if need be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hand {
    Left,
    Right,
    Pivot,
}

use Hand::{Left, Pivot, Right};

/// Elements numbered from 1. Even with an inconsistent order, the sort asks for none outside its range.
pub trait Sequence {
    type Error;

    fn load(&mut self, hand: Hand, index: u32) -> Result<(), Self::Error>;
    fn store(&mut self, index: u32, hand: Hand) -> Result<(), Self::Error>;
    fn less(&mut self, a: Hand, b: Hand) -> Result<bool, Self::Error>;
    /// The error for an order that contradicts itself.
    fn invalid_order(&mut self) -> Self::Error;
    /// Called before each partition, so that a long sort can be stopped.
    fn poll(&mut self) -> Result<(), Self::Error>;
}

/// Sorts elements `1..=length`, where `length` is below 2^31.
pub fn sort<S: Sequence>(sequence: &mut S, length: u32) -> Result<(), S::Error> {
    sort_span(sequence, 1, length, 0)
}

/// Recurses only into the smaller side, so at most 31 deep.
fn sort_span<S: Sequence>(sequence: &mut S, mut low: u32, mut high: u32, mut noise: u32) -> Result<(), S::Error> {
    while low < high {
        sequence.load(Left, low)?;
        sequence.load(Right, high)?;
        if sequence.less(Right, Left)? {
            exchange(sequence, (low, Right), (high, Left))?;
        }
        if high - low == 1 {
            break;
        }
        let middle = choose_pivot(low, high, noise);
        place_median(sequence, low, middle, high)?;
        if high - low == 2 {
            break;
        }
        sequence.poll()?;
        let split = partition(sequence, low, middle, high)?;
        let (below, above) = (split - low, high - split);
        if below < above {
            sort_span(sequence, low, split - 1, noise)?;
            low = split + 1;
        } else {
            sort_span(sequence, split + 1, high, noise)?;
            high = split - 1;
        }
        if high.saturating_sub(low) / 128 > below.min(above) {
            noise = RandomState::new().hash_one(split) as u32;
        }
    }
    Ok(())
}

/// An index in the middle half of the span. The remainder must be unsigned, or it would fall below.
fn choose_pivot(low: u32, high: u32, noise: u32) -> u32 {
    if noise == 0 || high - low < SHORT_SPAN {
        return low.midpoint(high);
    }
    let quarter = (high - low) / 4;
    low + quarter + (noise ^ low ^ high) % (2 * quarter)
}

/// Orders the element at `middle` between the two ends, which are in order.
#[inline(always)]
fn place_median<S: Sequence>(sequence: &mut S, low: u32, middle: u32, high: u32) -> Result<(), S::Error> {
    sequence.load(Left, middle)?;
    sequence.load(Right, low)?;
    if sequence.less(Left, Right)? {
        return exchange(sequence, (middle, Right), (low, Left));
    }
    sequence.load(Right, high)?;
    if sequence.less(Right, Left)? {
        exchange(sequence, (middle, Right), (high, Left))?;
    }
    Ok(())
}

/// Splits the span around the element at `middle`, and returns where that ends up.
#[inline(always)]
fn partition<S: Sequence>(sequence: &mut S, low: u32, middle: u32, high: u32) -> Result<u32, S::Error> {
    // The pivot waits next to the top. It and the bottom element stop the scans, unless the order is inconsistent.
    let parked = high - 1;
    sequence.load(Pivot, middle)?;
    sequence.load(Right, parked)?;
    exchange(sequence, (middle, Right), (parked, Pivot))?;
    let (mut left, mut right) = (low, parked);
    loop {
        loop {
            left += 1;
            sequence.load(Left, left)?;
            if !sequence.less(Left, Pivot)? {
                break;
            } else if left == parked {
                return Err(sequence.invalid_order());
            }
        }
        loop {
            right -= 1;
            sequence.load(Right, right)?;
            if !sequence.less(Pivot, Right)? {
                break;
            } else if right < left {
                return Err(sequence.invalid_order());
            }
        }
        if right < left {
            exchange(sequence, (parked, Left), (left, Pivot))?;
            return Ok(left);
        }
        exchange(sequence, (left, Right), (right, Left))?;
    }
}

#[inline(always)]
fn exchange<S: Sequence>(sequence: &mut S, first: (u32, Hand), second: (u32, Hand)) -> Result<(), S::Error> {
    sequence.store(first.0, first.1)?;
    sequence.store(second.0, second.1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::xoshiro::Xoshiro;

    struct Numbers<F> {
        elements: Vec<u64>,
        hands: [u64; 3],
        less: F,
    }

    impl<F: FnMut(u64, u64) -> bool> Sequence for Numbers<F> {
        type Error = ();

        fn load(&mut self, hand: Hand, index: u32) -> Result<(), ()> {
            self.hands[hand as usize] = self.elements[index as usize - 1];
            Ok(())
        }
        fn store(&mut self, index: u32, hand: Hand) -> Result<(), ()> {
            self.elements[index as usize - 1] = self.hands[hand as usize];
            Ok(())
        }
        fn less(&mut self, a: Hand, b: Hand) -> Result<bool, ()> {
            Ok((self.less)(self.hands[a as usize], self.hands[b as usize]))
        }
        fn invalid_order(&mut self) {}
        fn poll(&mut self) -> Result<(), ()> {
            Ok(())
        }
    }

    fn sorted(elements: Vec<u64>, less: impl FnMut(u64, u64) -> bool) -> Result<Vec<u64>, ()> {
        let length = elements.len() as u32;
        let mut numbers = Numbers { elements, hands: [0; 3], less };
        sort(&mut numbers, length).map(|()| numbers.elements)
    }

    #[test]
    fn the_pivot_lies_in_the_middle_half() {
        assert_eq!(choose_pivot(1, 1921, 3_426_782_842), 731);
        let mut random = Xoshiro::new(1, 0);
        for _ in 0..100_000 {
            let limit = (1 << (random.up_to(28) + 2)) - 2;
            let low = 1 + random.up_to(limit) as u32;
            let high = low + 2 + random.up_to(limit) as u32;
            let quarter = (high - low) / 4;
            assert!((low + quarter..=high - quarter).contains(&choose_pivot(low, high, random.bits() as u32)));
        }
    }

    #[test]
    fn comparisons_come_in_lua_s_order() {
        let mut trace = 0u64;
        let record = |a, b| {
            trace = trace.wrapping_mul(1_000_003).wrapping_add(a * 1000 + b);
            a < b
        };
        assert!(sorted((1..=120).map(|i| i * 37 % 101).collect(), record).unwrap().is_sorted());
        assert_eq!(trace as i64, 446860001053549877);
    }

    #[test]
    fn shapes_that_need_random_pivots_are_sorted() {
        let reversed = (0..5000).rev().collect();
        let organ_pipe = (0..2500).chain((0..2500).rev()).collect();
        for elements in [reversed, organ_pipe] {
            let mut expected: Vec<u64> = Vec::clone(&elements);
            expected.sort();
            assert_eq!(sorted(elements, |a, b| a < b), Ok(expected));
        }
    }

    #[test]
    fn an_inconsistent_order_stays_in_range() {
        assert_eq!(sorted(vec![1; 5], |a, b| a <= b), Err(()));
        let mut random = Xoshiro::new(2, 0);
        for length in (0..40).cycle().take(4000) {
            if let Ok(mut elements) = sorted((0..length).collect(), |_, _| random.up_to(2) == 0) {
                elements.sort();
                assert!(elements.into_iter().eq(0..length));
            }
        }
    }
}
