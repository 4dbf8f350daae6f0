//! The heap verifier: after a collection, everything reachable must be marked.

use super::trace::{Tracer, entry_positions, trace, trace_entries};
use crate::heap::HeapCell;
use crate::object::Object;
use crate::{Table, Vm};
use hashbrown::HashSet;

#[derive(Default)]
struct Verifier {
    seen: HashSet<Object>,
    queue: Vec<Object>,
    holder: Option<Object>,
}

impl Tracer for Verifier {
    fn object(&mut self, object: Object) {
        if self.seen.insert(object) {
            assert!(object.is_marked(), "{:?} refers to the dead object at {:#x}", self.holder, object.address());
            self.queue.push(object);
        }
    }

    fn part(&mut self, cell: HeapCell) {
        assert!(cell.is_marked(), "a part of {:?} is dead", self.holder);
    }

    fn entries(&mut self, table: Table) {
        assert!(table.shape().field_count() <= table.field_capacity.get().into(), "{table:?} lacks room for its shape");
        trace_entries(self, table, 0..entry_positions(table));
    }
}

impl Vm {
    /// Panics unless the collection that has just ended left the heap sound.
    pub(super) fn verify_heap(&self) {
        let mut verifier = Verifier::default();
        self.root_objects()
            .chain(self.collector.finalizers.owed.iter().chain(&self.collector.finalizers.due).copied())
            .for_each(|root| verifier.object(root));
        while let Some(object) = verifier.queue.pop() {
            verifier.holder = Some(object);
            trace(&mut verifier, object);
        }
    }
}
