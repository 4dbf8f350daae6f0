//! Which objects are owed a call of `__gc`, and which of them are dead and due for it.

use super::generations::Generations;
use crate::object::{Object, flag};
use std::collections::VecDeque;
use std::ops::Range;

#[derive(Default)]
pub(crate) struct Finalizers {
    pub(super) owed: Generations,
    pub(super) due: VecDeque<Object>,
    /// How many at the back of that queue are still to be marked, at most.
    pub(super) unmarked: usize,
    /// Nothing is collected while one runs.
    pub(super) are_running: bool,
    /// Whether the state is closing, so that no more objects are taken.
    pub is_closed: bool,
    /// Whether the objects that are left were all made by the finalizers of a closing state.
    pub spares_c_data: bool,
}

impl Finalizers {
    pub(super) fn old_count(&self) -> usize {
        self.owed.first_young
    }

    pub fn are_pending(&self) -> bool {
        !self.due.is_empty() && !self.are_running
    }

    #[inline]
    pub(super) fn would_take(&self, object: Object) -> bool {
        !object.has_flag(flag::FINALIZABLE) && !self.is_closed
    }

    #[inline]
    pub(super) fn take(&mut self, object: Object) {
        object.set_flag(flag::FINALIZABLE);
        self.owed.push(object);
    }

    /// Queues the objects newest first. They may be most of the heap, so a long list is not copied.
    pub(super) fn make_due(&mut self, mut objects: Vec<Object>) {
        objects.reverse();
        self.unmarked += objects.len();
        let queue = &mut self.due;
        if queue.is_empty() && queue.capacity() < objects.len() {
            *queue = objects.into();
        } else {
            queue.reserve_exact(objects.len());
            queue.extend(objects);
        }
    }

    /// Takes the places in `due` of the next objects that are still to be marked.
    pub(super) fn take_unmarked(&mut self, most: usize) -> Range<usize> {
        let count = self.unmarked.min(self.due.len());
        self.unmarked = count.saturating_sub(most);
        self.due.len() - count..self.due.len() - self.unmarked
    }

    pub(super) fn make_all_due(&mut self) {
        let all = self.owed.remove_all();
        self.make_due(all);
    }

    pub(super) fn bytes(&self) -> usize {
        self.owed.bytes() + self.due.capacity() * size_of::<Object>()
    }

    pub(super) fn trim(&mut self, slack: usize) {
        self.owed.trim(slack);
        self.due.shrink_to(self.due.len() + slack / size_of::<Object>());
    }
}
