//! References that a host holds outside the heap.

use super::{Collector, Phase};
use crate::object::Object;
use std::rc::Rc;

/// The host's side of a collection. Its methods run inside the collector, so they must not use the state.
pub trait HostRoots {
    /// Adds the objects to keep. A minor collection needs only those that the host took since the last collection. A
    /// major one asks at its start and again in its atomic step. `owners` has every userdata with a destructor.
    fn gather(&self, major: bool, owners: &[Object], roots: &mut Vec<Object>);

    /// Marking is over, and the unmarked objects are about to be freed.
    fn forget_dead(&self, major: bool);
}

impl Collector {
    pub fn set_host_roots(&mut self, roots: Rc<dyn HostRoots>) {
        self.host_roots = Some(roots);
    }

    pub(super) fn gather_host_roots(&self, roots: &mut Vec<Object>) {
        if let Some(host) = &self.host_roots {
            host.gather(self.phase == Phase::Marking, &self.owners.userdata, roots);
        }
    }

    pub(super) fn forget_dead_host_roots(&self, major: bool) {
        if let Some(host) = &self.host_roots {
            host.forget_dead(major);
        }
    }
}
