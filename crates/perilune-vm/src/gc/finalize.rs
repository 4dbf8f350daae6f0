//! The end of an object's life: its `__gc` call, and the release of what it owns outside the heap.

use super::trace::{Tracer, Typed};
use crate::heap::List;
use crate::object::{Kind, Object, ProtoObject, ThreadObject, flag};
use crate::{Event, Failure, Status, Value, Vm};

/// Dead objects are brought back to life this many at a time, which keeps the marker's queue short.
const MARKING_BATCH: usize = 1024;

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

    pub(super) fn bytes(&self) -> usize {
        self.objects.bytes()
    }

    pub(super) fn trim(&mut self, slack: usize) {
        self.objects.trim(slack);
    }

    /// Takes out the unmarked objects, oldest first.
    fn remove_unmarked(&mut self, major: bool) -> List<Object> {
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

    fn remove_all(&mut self) -> Vec<Object> {
        std::mem::take(&mut *std::mem::take(self).objects)
    }
}

impl std::ops::Deref for Generations {
    type Target = [Object];

    fn deref(&self) -> &[Object] {
        &self.objects
    }
}

impl Vm {
    /// Marks an object for finalization, if the metatable that it has just been given has a `__gc` field.
    #[inline]
    pub(crate) fn check_finalizer(&mut self, object: Object, metatable: crate::Table) {
        if !self.metamethod_in(metatable, Event::Gc).is_nil() && !object.has_flag(flag::FINALIZABLE) && !self.closing {
            if !self.dialect.finalizes_tables && object.kind() == Kind::Table {
                return;
            }
            object.set_flag(flag::FINALIZABLE);
            self.collector.finalizable.push(object);
            self.pace_for_finalizer();
        }
    }

    /// Queues the unreached objects that have finalizers, newest first, and brings them back to life.
    pub(super) fn resurrect(&mut self, major: bool) {
        let examined =
            self.collector.finalizable.len() - if major { 0 } else { self.collector.finalizable.first_young };
        let mut unreached = self.collector.finalizable.remove_unmarked(major);
        self.collector.statistics.counts.finalizable_examined += examined as u64;
        self.collector.statistics.counts.finalizable_dead += unreached.len() as u64;
        self.set_doomed_aside(&mut unreached);
        unreached.iter().for_each(|&object| self.count_revival(object));
        let mut marker = self.marker();
        for batch in unreached.chunks(MARKING_BATCH) {
            batch.iter().for_each(|&object| marker.object(object));
            marker.drain(usize::MAX);
        }
        self.queue_finalizers(std::mem::take(&mut unreached));
    }

    /// Queues the objects newest first. They may be most of the heap, so a long list is not copied.
    fn queue_finalizers(&mut self, mut objects: Vec<Object>) {
        objects.reverse();
        let queue = &mut self.collector.to_finalize;
        if queue.is_empty() && queue.capacity() < objects.len() {
            *queue = objects.into();
        } else {
            queue.reserve_exact(objects.len());
            queue.extend(objects);
        }
    }

    pub(crate) fn has_pending_finalizers(&self) -> bool {
        !self.collector.to_finalize.is_empty() && !self.collector.finalizing
    }

    /// Calls the queued finalizers, above the current top. Their errors become warnings.
    pub(crate) fn run_finalizers(&mut self) {
        if self.collector.finalizing {
            return;
        }
        self.collector.finalizing = true;
        while !self.is_aborting()
            && let Some(object) = self.collector.to_finalize.pop_front()
        {
            self.finalize(object);
            if let Err(raised) = self.poll_host() {
                let failure = self.take_error(raised);
                self.report_finalizer_failure(failure);
            }
        }
        self.collector.finalizing = false;
    }

    fn finalize(&mut self, object: Object) {
        object.clear_flag(flag::FINALIZABLE);
        self.collector.statistics.finalizers_run += 1;
        self.call_finalizer(Value::from_object(object).expect("only tables and userdata have finalizers"));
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
        let mut queued = std::mem::take(&mut self.collector.to_finalize);
        queued.iter().filter(|&&object| !self.holds_resource(object)).for_each(|o| o.clear_flag(flag::FINALIZABLE));
        queued.retain(|object| object.has_flag(flag::FINALIZABLE));
        self.collector.to_finalize = queued;
    }

    #[inline]
    pub fn note_start_of_call(&mut self) {
        self.collector.finalizable.first_of_call = self.collector.finalizable.len();
    }

    /// Drops the finalizers that tables were given since [`Vm::note_start_of_call`], if those tables are dead now.
    /// This is a safepoint, at which no Lua code runs.
    pub fn cancel_finalizers_of_call(&mut self) {
        let finalizable = &mut self.collector.finalizable;
        if finalizable[finalizable.first_of_call..].iter().any(|object| object.kind() == Kind::Table) {
            finalizable.forgets_call = true;
            self.collect_without_finalizers();
        }
    }

    /// Calls every finalizer that is still owed, as the state closes.
    pub(crate) fn finalize_everything(&mut self) {
        let all = self.collector.finalizable.remove_all();
        self.queue_finalizers(all);
        self.collector.finalizing = false;
        self.run_finalizers();
        // Any that are left have met a stop.
        self.cancel_due_finalizers();
        self.collector.finalizing = true;
        while let Some(object) = self.collector.to_finalize.pop_front() {
            self.finalize(object);
        }
        self.collector.finalizing = false;
    }

    pub(super) fn release_dead_owners(&mut self, major: bool) {
        self.collector.owners.remove_unmarked(major).iter().for_each(|&object| self.release(object));
    }

    pub(crate) fn release_all_owners(&mut self) {
        self.collector.owners.remove_all().into_iter().for_each(|object| self.release(object));
    }

    fn release(&mut self, object: Object) {
        match object.typed() {
            Typed::Thread(thread) => {
                // Compiled code may hold the address of a variable that now moves out of this stack.
                if thread.open_upvalues().any(|upvalue| upvalue.is_marked()) {
                    self.disturb();
                }
                thread.open_upvalues().for_each(|upvalue| upvalue.close());
                self.forget_calls_of(thread);
                thread.free_stack(&mut self.heap);
                thread.set_side_bytes(&self.collector.thread_records, 0);
                // SAFETY: the object is dead, and has just left the only list that names it.
                unsafe { (object.address() as *mut ThreadObject).drop_in_place() };
            }
            // SAFETY: as for a thread.
            Typed::Proto(_) => unsafe { (object.address() as *mut ProtoObject).drop_in_place() },
            Typed::Userdata(userdata) => {
                if let Some(drop) = userdata.class.and_then(|class| class.drop) {
                    // SAFETY: as for a thread; the class describes the data.
                    unsafe { drop(userdata.data()) };
                }
            }
            _ => {}
        }
    }
}
