//! What marking has yet to do.

use super::sift::Sieve;
use super::weak::Weakness;
use crate::Table;
use crate::heap::List;
use crate::object::{Object, flag};

#[derive(Default)]
pub(super) struct Queues {
    /// Marked objects that are still to be scanned.
    pub gray: List<Object>,
    /// Big tables whose entries are still to be marked, and how far the current one has got.
    pub big_tables: List<Table>,
    pub slice: Option<(Table, usize)>,
    /// Scanned objects that have been written to since.
    remembered: List<Object>,
    /// The weak tables that the atomic step must look at whole.
    pub weak_tables: List<(Table, Weakness)>,
    pub sieve: Sieve,
    /// Empty between uses, and kept for its room.
    pub roots: Vec<Object>,
}

impl Queues {
    #[inline]
    pub fn remember(&mut self, owner: Object) {
        if owner.has_flag(flag::BARRIER) {
            owner.clear_flag(flag::BARRIER);
            self.remembered.push(owner);
        }
    }

    pub fn remembered_count(&self) -> usize {
        self.remembered.len()
    }

    /// Queues the objects that were written to. One without a mark will be scanned if it is reached.
    pub fn requeue_remembered(&mut self) {
        self.remembered.drain(..).filter(|object| object.is_marked()).for_each(|object| self.gray.push(object));
    }

    pub fn clear(&mut self) {
        self.gray.clear();
        self.big_tables.clear();
        self.slice = None;
        self.remembered.clear();
        self.weak_tables.clear();
        self.sieve.clear();
    }

    pub fn bytes(&self) -> usize {
        let lists = self.gray.bytes() + self.remembered.bytes() + self.big_tables.bytes() + self.weak_tables.bytes();
        lists + self.sieve.bytes() + self.roots.capacity() * size_of::<Object>()
    }

    pub fn trim(&mut self, slack: usize) {
        self.gray.trim(slack);
        self.remembered.trim(slack);
        self.big_tables.trim(slack);
        self.weak_tables.trim(slack);
        self.sieve.trim(slack);
        self.roots.shrink_to(slack / size_of::<Object>());
    }
}
