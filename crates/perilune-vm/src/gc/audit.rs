//! Charging for the lists and tables that the runtime keeps beside the heap, and shrinking them after a peak.
//!
//! They grow where no failure can be reported, so they are measured afterwards: at each collection, and as often as
//! that while the collector is stopped. They grow only with the objects, so the charge lags by a nursery at most.

use crate::Vm;

impl Vm {
    pub(super) fn audit_lists(&mut self) {
        let collector = &self.collector;
        let marking = collector.gray.bytes() + collector.remembered.bytes() + collector.big_tables.bytes();
        let ending = collector.weak_tables.bytes() + collector.finalizable.bytes() + collector.owners.bytes();
        let queued = (collector.to_finalize.capacity() + self.root_scratch.capacity()) * size_of::<usize>();
        let tables = self.strings.bytes() + self.transitions.bytes() + self.heap.list_bytes();
        collector.lists.set(marking + ending + queued + tables);
    }

    /// After a major collection. Each list keeps room for `slack` bytes more than it holds.
    pub(super) fn trim_lists(&mut self, slack: usize) {
        let collector = &mut self.collector;
        [&mut collector.gray, &mut collector.remembered].into_iter().for_each(|list| list.trim(slack));
        [&mut collector.finalizable, &mut collector.owners].into_iter().for_each(|list| list.trim(slack));
        collector.big_tables.trim(slack);
        collector.weak_tables.trim(slack);
        collector.to_finalize.shrink_to(collector.to_finalize.len() + slack / size_of::<usize>());
        self.root_scratch.shrink_to(slack / size_of::<usize>());
        self.strings.trim(slack);
    }
}
