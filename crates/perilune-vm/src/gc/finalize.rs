//! The end of an object's life: its `__gc` call.

use super::{Collector, Phase};
use crate::object::{Kind, Object, flag};
use crate::{Event, Failure, Status, Value, Vm};

/// More than a program can make between two steps.
const FINALIZERS_PER_STEP: usize = 4096;
/// The statistics describe at most this many of one collection's revived objects, since each must be read.
const COUNTED_REVIVALS: usize = 1 << 15;

impl Vm {
    /// Marks an object for finalization, if the metatable that it has just been given has a `__gc` field.
    #[inline]
    pub(crate) fn check_finalizer(&mut self, object: Object, metatable: crate::Table) {
        if !self.metamethod_in(metatable, Event::Gc).is_nil() && self.collector.finalizers.would_take(object) {
            if !self.dialect.finalizes_tables && object.kind() == Kind::Table {
                return;
            }
            self.take_finalizable(object);
        }
    }

    /// Has a userdata finalized by whatever `__gc` its metatable has when it dies, as in Lua 5.1.
    #[inline]
    pub fn owe_finalizer(&mut self, userdata: crate::Userdata) {
        if self.collector.finalizers.would_take(userdata.object()) {
            self.take_finalizable(userdata.object());
        }
    }

    #[inline]
    fn take_finalizable(&mut self, object: Object) {
        let Collector { finalizers, pace, .. } = &mut self.collector;
        finalizers.take(object);
        if pace.note_finalizer(&self.heap, finalizers.owed.young_count() == 1) {
            self.request_collection();
        }
    }

    /// Queues the unreached objects that have finalizers, newest first. Marking then brings them back to life.
    pub(super) fn separate_unreached(&mut self, major: bool) {
        let owed = &mut self.collector.finalizers.owed;
        let examined = if major { owed.len() } else { owed.young_count() };
        let mut unreached = owed.remove_unmarked(major);
        self.collector.statistics.counts.finalizable_examined += examined as u64;
        self.collector.statistics.counts.finalizable_dead += unreached.len() as u64;
        self.set_doomed_aside(&mut unreached);
        unreached.iter().take(COUNTED_REVIVALS).for_each(|&object| self.count_revival(object));
        self.collector.finalizers.make_due(std::mem::take(&mut unreached));
    }

    /// Whether the objects that have just been queued are better brought back to life in steps. The program must not
    /// find a dead object under a weak key meanwhile, when it is gone from the weak values.
    pub(super) fn may_revive_in_steps(&self) -> bool {
        let Collector { finalizers, queues, direct, .. } = &self.collector;
        finalizers.unmarked > if self.heap.stress { 1 } else { FINALIZERS_PER_STEP }
            && !direct.has_doomed()
            && !queues.has_unreached_weak_key()
    }

    /// Calls the queued finalizers, above the current top. Their errors become warnings.
    pub(crate) fn run_finalizers(&mut self) {
        self.run_up_to(usize::MAX);
    }

    /// Like [`Vm::run_finalizers`], but leaves some of a great many for the next steps, unless memory is short.
    pub(crate) fn run_some_finalizers(&mut self) {
        self.run_up_to(if self.collector.pace.awaits_finalizers { usize::MAX } else { FINALIZERS_PER_STEP });
        if self.collector.finalizers.are_pending() {
            self.collector.pace.hasten(&self.heap);
        }
    }

    fn run_up_to(&mut self, mut left: usize) {
        // The weak tables that only revived objects lead to are cleared when marking ends, and finalizers read them.
        let is_reviving = self.collector.phase == Phase::Marking && self.collector.has_revived;
        if self.collector.finalizers.are_running || is_reviving {
            return;
        }
        self.collector.finalizers.are_running = true;
        while left > 0
            && !self.is_aborting()
            && let Some(object) = self.collector.finalizers.due.pop_front()
        {
            left -= 1;
            self.finalize(object);
            if let Err(raised) = self.poll_host() {
                let failure = self.take_error(raised);
                self.report_finalizer_failure(failure);
            }
        }
        self.collector.finalizers.are_running = false;
    }

    fn finalize(&mut self, object: Object) {
        object.clear_flag(flag::FINALIZABLE);
        self.collector.statistics.finalizers_run += 1;
        let object = Value::from_object(object).expect("only tables and userdata have finalizers");
        if !(self.collector.finalizers.spares_c_data && object.is_c_data()) {
            self.call_finalizer(object);
        }
    }

    /// Whether the object is a userdata with a native finalizer. That frees something of the host's or the system's,
    /// and may write what is still buffered, so no stop cancels it.
    fn holds_resource(&self, object: Object) -> bool {
        let userdata = Value::from_object(object).filter(|_| object.kind() == Kind::Userdata);
        userdata.is_some_and(|userdata| self.metamethod(userdata, Event::Gc).as_native().is_some())
    }

    pub(super) fn call_finalizer(&mut self, object: Value) {
        let finalizer = self.metamethod(object, Event::Gc);
        self.count_finalizer(finalizer);
        if finalizer.is_nil() || self.finalize_directly(object, finalizer) {
            return;
        }
        let thread = self.thread;
        let hooks_were_blocked = thread.hook.blocked.replace(true);
        let outer = thread.finalizer_frame.replace(thread.index_of(thread.base()));
        self.handlers.skips_safepoint = object.as_userdata().is_some() && finalizer.as_native().is_some();
        let outcome = self.protect(|vm| vm.call_with(finalizer, &[object], Some(0)));
        self.handlers.skips_safepoint = false;
        thread.finalizer_frame.set(outer);
        thread.hook.blocked.set(hooks_were_blocked);
        if let Err(failure) = outcome {
            self.report_finalizer_failure(failure);
        }
    }

    fn report_finalizer_failure(&mut self, failure: Failure) {
        if failure.status != Status::Abort {
            self.warn_of_finalizer_error(failure.value);
        }
    }

    pub(super) fn warn_of_finalizer_error(&mut self, error: Value) {
        self.collector.statistics.counts.finalizer_errors += 1;
        let message = error.as_bytes().unwrap_or(b"error object is not a string");
        for piece in [&b"error in "[..], b"__gc", b" (", message] {
            self.warn(piece, true);
        }
        self.warn(b")", false);
    }

    /// Drops the queued calls of finalizers, but for those that free resources.
    pub fn cancel_due_finalizers(&mut self) {
        let mut queued = std::mem::take(&mut self.collector.finalizers.due);
        queued.iter().filter(|&&object| !self.holds_resource(object)).for_each(|o| o.clear_flag(flag::FINALIZABLE));
        queued.retain(|object| object.has_flag(flag::FINALIZABLE));
        self.collector.finalizers.due = queued;
    }

    /// Drops the finalizers that tables were given since [`Collector::note_start_of_call`], if those tables are dead
    /// now. This is a safepoint, at which no Lua code runs.
    pub fn cancel_finalizers_of_call(&mut self) {
        if self.collector.finalizers.owed.forget_tables_of_call() {
            self.collect_without_finalizers();
        }
    }

    /// Calls every finalizer that is still owed, as the state closes.
    pub(crate) fn finalize_everything(&mut self) {
        self.collector.finalizers.make_all_due();
        self.collector.has_revived = false;
        self.collector.finalizers.are_running = false;
        self.run_finalizers();
        // Any that are left have met a stop.
        self.cancel_due_finalizers();
        self.collector.finalizers.are_running = true;
        while let Some(object) = self.collector.finalizers.due.pop_front() {
            self.finalize(object);
        }
        self.collector.finalizers.are_running = false;
    }
}
