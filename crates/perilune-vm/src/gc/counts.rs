//! Finer counts of the collector's work, which `jit.gcstats` shows.

use crate::heap::HeapCounts;
use crate::object::{Kind, Object};
use crate::{Event, NativeData, Value, Variant, Vm};

#[derive(Clone, Copy, Debug, Default)]
pub struct GcCounts {
    pub complete_collections: u64,
    pub objects_scanned: u64,
    pub bytes_marked: u64,
    pub strings_swept: u64,
    pub weak_tables: u64,
    pub weak_entries_cleared: u64,
    /// Stores that marked what was stored, and those that queued the object stored into.
    pub forward_barriers: u64,
    pub backward_barriers: u64,
    pub upvalue_barriers: u64,
    pub kept_for_the_jit: u64,
    /// How often a collection made compiled frames hand over to the interpreter.
    pub disturbances: u64,
    pub finalizable_examined: u64,
    pub finalizable_dead: u64,
    /// Finalizers by kind: Lua functions, the libraries' own, the host's without and with upvalues, and the rest.
    pub lua_finalizers: u64,
    pub library_finalizers: u64,
    pub bare_host_finalizers: u64,
    pub closure_host_finalizers: u64,
    pub other_finalizers: u64,
    pub finalizer_errors: u64,
    /// Userdata brought back to life to be finalized, and the state of their metatables and finalizers then.
    pub userdata_revived: u64,
    pub metatables_revived: u64,
    pub metatables_alive: u64,
    pub finalizers_revived: u64,
    pub finalizers_alive: u64,
    pub finalizers_not_objects: u64,
}

impl Vm {
    pub fn heap_counts(&self) -> HeapCounts {
        self.heap.counts()
    }

    pub(super) fn count_finalizer(&mut self, finalizer: Value) {
        let is_hosts = |data| matches!(data, NativeData::CFunction(_) | NativeData::HostClosure(_));
        let counts = &mut self.collector.statistics.counts;
        *match finalizer.variant() {
            Variant::Nil => return,
            Variant::Closure(_) => &mut counts.lua_finalizers,
            Variant::Native(native) if !is_hosts(native.data.get()) => &mut counts.library_finalizers,
            Variant::Native(native) if native.upvalue_count() == 0 => &mut counts.bare_host_finalizers,
            Variant::Native(_) => &mut counts.closure_host_finalizers,
            _ => &mut counts.other_finalizers,
        } += 1;
    }

    /// `object` is dead, and is about to be marked for its finalizer.
    pub(super) fn count_revival(&mut self, object: Object) {
        let userdata = Value::from_object(object).filter(|_| object.kind() == Kind::Userdata);
        let Some(metatable) = userdata.and_then(|userdata| self.metatable_of(userdata)) else { return };
        let finalizer = self.metamethod_in(metatable, Event::Gc).as_object();
        let counts = &mut self.collector.statistics.counts;
        counts.userdata_revived += 1;
        *if metatable.is_marked() { &mut counts.metatables_alive } else { &mut counts.metatables_revived } += 1;
        *match finalizer {
            Some(finalizer) if finalizer.is_marked() => &mut counts.finalizers_alive,
            Some(_) => &mut counts.finalizers_revived,
            None => &mut counts.finalizers_not_objects,
        } += 1;
    }
}
