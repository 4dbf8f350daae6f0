//! Charging for the lists and tables that the runtime keeps beside the heap, and shrinking them after a peak.
//!
//! They grow where no failure can be reported, so they are measured afterwards: at each collection, and as often as
//! that while the collector is stopped. They grow only with the objects, so the charge lags by a nursery at most.

use crate::Vm;

impl Vm {
    pub(super) fn audit_lists(&mut self) {
        let collector = &self.collector;
        let lists = collector.queues.bytes() + collector.finalizers.bytes() + collector.owners.bytes();
        collector.lists.set(lists + self.strings.bytes() + self.tables.transitions.bytes() + self.heap.list_bytes());
    }

    /// After a major collection. Each list keeps room for `slack` bytes more than it holds.
    pub(super) fn trim_lists(&mut self, slack: usize) {
        self.collector.queues.trim(slack);
        self.collector.finalizers.trim(slack);
        self.collector.owners.trim(slack);
        self.strings.trim(slack);
    }
}
