//! Cheaper finalizers, for a host that vouches for its own.
//!
//! A *direct* finalizer is called in a bare frame, with no protection and no driver. If the host also promises that
//! it never stores its userdata, the userdata is *doomed*: it is not brought back to life, its finalizer runs between
//! marking and sweeping, and the collection that found it dead frees it. Otherwise it would become old, and wait for
//! a major collection.

use super::trace::Tracer;
use super::{Collector, Occasion};
use crate::call::LinkKind;
use crate::object::{Object, flag};
use crate::{Event, NativeInfo, Value, Vm};

/// A host's promise about the finalizers of full userdata that are natives of one kind, with no upvalues: they
/// return nothing, raise no error and call no Lua code.
#[derive(Clone, Copy)]
pub struct DirectFinalizers {
    pub kind: &'static NativeInfo,
    pub never_resurrect: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DirectFinalizerCounts {
    pub calls: u64,
    /// Calls that broke the promise by returning values, or by raising an error.
    pub nonzero_results: u64,
    pub errors: u64,
    /// Finalizers that were called in the ordinary way, since the promise does not cover them.
    pub fallbacks: u64,
    /// Dead objects that were freed without being brought back to life, and those that had to be.
    pub nonresurrecting_frees: u64,
    pub nonresurrecting_fallbacks: u64,
}

#[derive(Default)]
pub(super) struct Direct {
    promise: Option<DirectFinalizers>,
    doomed: Vec<Object>,
    /// Set while the finalizers of doomed objects run, when no other collection can start.
    pub is_inside_collection: bool,
}

impl Direct {
    pub fn has_doomed(&self) -> bool {
        !self.doomed.is_empty()
    }
}

impl DirectFinalizers {
    fn cover(self, object: Value, finalizer: Value) -> bool {
        object.as_userdata().is_some()
            && finalizer.as_native().is_some_and(|native| native.is(self.kind) && native.upvalue_count() == 0)
    }
}

impl Collector {
    /// Returns the previous promise.
    pub fn set_direct_finalizers(&mut self, promise: Option<DirectFinalizers>) -> Option<DirectFinalizers> {
        std::mem::replace(&mut self.direct.promise, promise)
    }
}

impl Vm {
    /// Calls `finalizer` if the host's promise covers it, and tells whether it did.
    #[inline]
    pub(super) fn finalize_directly(&mut self, object: Value, finalizer: Value) -> bool {
        let Some(promise) = self.collector.direct.promise else { return false };
        if !promise.cover(object, finalizer) || !self.try_reserve(2) {
            self.collector.statistics.direct_finalizers.fallbacks += 1;
            return false;
        }
        let thread = self.thread;
        let (base, top, pc) = (thread.index_of(thread.base()), thread.index_of(thread.top()), thread.pc.get());
        self.push_reserved(finalizer);
        self.push_reserved(object);
        let outcome = self.push_frame(thread.top() - 2, LinkKind::Host).and_then(|()| (promise.kind.function)(self));
        thread.base.set(thread.slot_at(base));
        thread.set_top(thread.slot_at(top));
        thread.pc.set(pc);
        let counts = &mut self.collector.statistics.direct_finalizers;
        counts.calls += 1;
        match outcome {
            Ok(results) => counts.nonzero_results += u64::from(results != 0),
            Err(raised) => {
                counts.errors += 1;
                let failure = self.take_error(raised);
                self.warn_of_finalizer_error(failure.value);
            }
        }
        true
    }

    /// Takes the doomed objects out of `unreached`. One that another finalizer can still reach is not doomed.
    pub(super) fn set_doomed_aside(&mut self, unreached: &mut Vec<Object>) {
        let Some(promise) = self.collector.direct.promise.filter(|promise| promise.never_resurrect) else { return };
        let may_finalize = self.collector.occasion != Occasion::Shortage && !self.collector.finalizers.are_running;
        for &object in unreached.iter() {
            let value = Value::from_object(object).expect("only tables and userdata have finalizers");
            if !may_finalize || !promise.cover(value, self.metamethod(value, Event::Gc)) {
                self.marker().object(object);
            }
        }
        self.marker().converge();
        self.collector.direct.doomed.extend(unreached.extract_if(.., |object| !object.is_marked()));
        self.collector.statistics.direct_finalizers.nonresurrecting_fallbacks += unreached.len() as u64;
    }

    /// Runs the doomed objects' finalizers, while nothing dead has been freed yet, and marks what they stored.
    pub(super) fn finalize_doomed(&mut self) {
        let count = self.collector.direct.doomed.len() as u64;
        if count == 0 {
            return;
        }
        (self.collector.finalizers.are_running, self.collector.direct.is_inside_collection) = (true, true);
        while let Some(object) = self.collector.direct.doomed.pop() {
            object.clear_flag(flag::FINALIZABLE);
            self.call_finalizer(Value::from_object(object).into());
        }
        (self.collector.finalizers.are_running, self.collector.direct.is_inside_collection) = (false, false);
        self.collector.statistics.finalizers_run += count;
        self.collector.statistics.direct_finalizers.nonresurrecting_frees += count;
        self.disturb();

        self.remember(self.thread.object());
        self.mark_roots();
        self.collector.queues.requeue_remembered();
        let mut marker = self.marker();
        // What the finalizers gave finalizers of its own has not been found dead by this collection.
        for index in marker.collector.finalizers.old_count()..marker.collector.finalizers.owed.len() {
            marker.object(marker.collector.finalizers.owed[index]);
        }
        marker.converge();
        marker.clear_weak_values(0);
        marker.clear_weak_keys();
    }
}
