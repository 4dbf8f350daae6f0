//! Lists of objects that need something done when they die.

use crate::heap::List;
use crate::object::{Kind, Object, flag};

/// Objects in the order of their arrival, of which a minor collection needs to look only at the recent ones.
#[derive(Default)]
pub(crate) struct Generations {
    objects: List<Object>,
    pub(super) first_young: usize,
    /// Where the objects of the host's current call start, if it has said so.
    first_of_call: usize,
    /// Whether the next collection is to forget the tables among them that it finds dead.
    forgets_call: bool,
}

impl Generations {
    pub fn push(&mut self, object: Object) {
        self.objects.push(object);
    }

    pub(super) fn young_count(&self) -> usize {
        self.objects.len() - self.first_young
    }

    #[inline]
    pub(super) fn note_start_of_call(&mut self) {
        self.first_of_call = self.objects.len();
    }

    /// Has the next collection forget the dead tables of the host's current call. Tells whether it has any tables.
    pub(super) fn forget_tables_of_call(&mut self) -> bool {
        let has_tables = self.objects[self.first_of_call..].iter().any(|object| object.kind() == Kind::Table);
        self.forgets_call |= has_tables;
        has_tables
    }

    pub(super) fn bytes(&self) -> usize {
        self.objects.bytes()
    }

    pub(super) fn trim(&mut self, slack: usize) {
        self.objects.trim(slack);
    }

    /// Takes out the unmarked objects, oldest first.
    pub(super) fn remove_unmarked(&mut self, major: bool) -> List<Object> {
        let (start, mut unmarked) = (if major { 0 } else { self.first_young }, List::default());
        let earlier = self.objects.get(start..self.first_of_call).unwrap_or_default();
        let earlier = earlier.iter().filter(|object| !object.is_marked()).count();
        self.objects.extract_if(start.., |object| !object.is_marked()).for_each(|object| unmarked.push(object));
        self.first_of_call -= earlier;
        if std::mem::take(&mut self.forgets_call) {
            let tables = unmarked.extract_if(earlier.., |object| object.kind() == Kind::Table);
            tables.for_each(|table| table.clear_flag(flag::FINALIZABLE));
        }
        self.first_young = self.objects.len();
        unmarked
    }

    pub(super) fn remove_all(&mut self) -> Vec<Object> {
        std::mem::take(&mut *std::mem::take(self).objects)
    }
}

impl std::ops::Deref for Generations {
    type Target = [Object];

    fn deref(&self) -> &[Object] {
        &self.objects
    }
}
