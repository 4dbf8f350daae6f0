//! Lists of objects that need something done when they die.

use crate::heap::{HeapCell, List};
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
    /// Whether any has been large. Otherwise their marks are found without reading them.
    has_large: bool,
    /// How many at the start are still to be swept.
    unswept: usize,
}

impl Generations {
    pub fn push(&mut self, object: Object) {
        self.has_large |= object.cell().is_large();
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
        let (start, has_large) = (if major { 0 } else { self.first_young }, self.has_large);
        let cell = |object: &Object| match has_large {
            true => object.cell(),
            // SAFETY: an object leaves the list before its cell is freed, and none in the list is large.
            false => unsafe { HeapCell::new(object.address(), false) },
        };
        let is_dead = |object: &Object| !cell(object).is_marked();
        let earlier =
            self.objects.get(start..self.first_of_call).unwrap_or_default().iter().filter(|it| is_dead(it)).count();
        let mut unmarked = List::default();
        // The smaller part is the one to be copied.
        if major && self.objects.iter().step_by(16).filter(|object| is_dead(object)).count() > self.objects.len() / 32 {
            std::mem::swap(&mut unmarked, &mut self.objects);
            unmarked.extract_if(.., |object| !is_dead(object)).for_each(|object| self.objects.push(object));
        } else {
            self.objects.extract_if(start.., |object| is_dead(object)).for_each(|object| unmarked.push(object));
        }
        self.first_of_call -= earlier;
        if std::mem::take(&mut self.forgets_call) {
            let tables = unmarked.extract_if(earlier.., |object| object.kind() == Kind::Table);
            tables.for_each(|table| table.clear_flag(flag::FINALIZABLE));
        }
        self.first_young = self.objects.len();
        unmarked
    }

    /// Makes all the objects old, and leaves it to [`Generations::sweep_one`] to take out the unmarked.
    pub(super) fn begin_sweep(&mut self) {
        (self.unswept, self.first_young) = (self.objects.len(), self.objects.len());
    }

    pub(super) fn is_being_swept(&self) -> bool {
        self.unswept > 0
    }

    /// Looks at one more object, and takes it out if it is unmarked. That changes the order of the rest.
    pub(super) fn sweep_one(&mut self) -> Option<Object> {
        self.unswept -= 1;
        (!self.objects[self.unswept].is_marked()).then(|| {
            self.first_young -= 1;
            self.objects.swap(self.unswept, self.first_young);
            self.objects.swap_remove(self.first_young)
        })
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
