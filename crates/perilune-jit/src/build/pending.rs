//! The paths that wait to be continued at an instruction.

use super::state::Edge;
use std::ops::Range;

/// Sorted with the earliest instruction last, where nearly all changes are, so that a long function takes linear time.
#[derive(Default)]
pub struct Pending(Vec<(usize, Edge)>);

impl Pending {
    fn span(&self, range: Range<usize>) -> Range<usize> {
        self.0.partition_point(|path| path.0 >= range.end)..self.0.partition_point(|path| path.0 >= range.start)
    }

    pub fn add(&mut self, pc: usize, edge: Edge) {
        self.0.insert(self.0.partition_point(|path| path.0 >= pc), (pc, edge));
    }

    pub fn earliest(&self, range: Range<usize>) -> Option<usize> {
        self.0[self.span(range)].last().map(|path| path.0)
    }

    /// Those for one instruction come in the order in which they were added.
    pub fn take(&mut self, range: Range<usize>) -> impl Iterator<Item = (usize, Edge)> {
        self.0.drain(self.span(range))
    }

    pub fn retain(&mut self, keep: impl Fn(&Edge) -> bool) {
        self.0.retain(|path| keep(&path.1));
    }

    pub fn edges(&mut self) -> impl Iterator<Item = &mut Edge> {
        self.0.iter_mut().map(|path| &mut path.1)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}
