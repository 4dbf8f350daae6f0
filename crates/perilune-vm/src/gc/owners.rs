//! The objects that own something outside the heap, which is released when they die.

use super::generations::Generations;
use super::trace::Typed;
use crate::heap::HeapCell;
use crate::object::{Object, ProtoObject, ThreadObject};
use crate::{Proto, Thread, Vm};

/// A list for each kind, so that the atomic step need not read an object to learn that it is of no interest.
#[derive(Default)]
pub(crate) struct Owners {
    pub threads: Generations,
    pub protos: Generations,
    /// Those with Rust values.
    pub userdata: Generations,
    /// Those whose bytes are the host's to free.
    pub strings: Generations,
}

impl Owners {
    fn lists(&mut self) -> [&mut Generations; 4] {
        [&mut self.threads, &mut self.protos, &mut self.userdata, &mut self.strings]
    }

    pub(super) fn count(&self) -> usize {
        self.threads.len() + self.protos.len() + self.userdata.len() + self.strings.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.threads.bytes() + self.protos.bytes() + self.userdata.bytes() + self.strings.bytes()
    }

    pub(super) fn trim(&mut self, slack: usize) {
        self.lists().into_iter().for_each(|list| list.trim(slack / 4));
    }

    /// The thread at `index` of its list, if it has no mark.
    pub(super) fn unmarked_thread(&self, index: usize) -> Option<Thread> {
        let object = self.threads[index];
        // SAFETY: the list has only threads that have not been freed, and a thread is never large.
        unsafe { (!HeapCell::new(object.address(), false).is_marked()).then(|| object.cast()) }
    }

    /// Every thread that has not been released, dead or alive.
    pub fn all_threads(&self) -> impl Iterator<Item = Thread> + Clone {
        // SAFETY: the list has only threads.
        self.threads.iter().map(|object| unsafe { object.cast() })
    }

    pub(super) fn marked_protos(&self) -> impl Iterator<Item = Proto> {
        // SAFETY: the list has only prototypes.
        self.protos.iter().filter(|object| object.is_marked()).map(|object| unsafe { object.cast() })
    }

    /// Leaves the dead to [`Vm::release_some_owners`].
    pub(super) fn begin_sweep(&mut self) {
        self.lists().into_iter().for_each(Generations::begin_sweep);
    }
}

impl Vm {
    pub(super) fn release_dead_owners(&mut self, major: bool) {
        let dead = self.collector.owners.lists().map(|list| list.remove_unmarked(major));
        dead.iter().flat_map(|list| list.iter()).for_each(|&object| self.release(object));
    }

    /// Looks at up to `most` owners that were there when the sweep began, and tells how many more it could have,
    /// if none is left.
    pub(crate) fn release_some_owners(&mut self, most: usize) -> Option<usize> {
        for left in (0..most).rev() {
            let list = self.collector.owners.lists().into_iter().find(|list| list.is_being_swept());
            let Some(dead) = list.map(Generations::sweep_one) else { return Some(left) };
            dead.into_iter().for_each(|dead| self.release(dead));
        }
        None
    }

    pub(crate) fn release_all_owners(&mut self) {
        let all = self.collector.owners.lists().map(Generations::remove_all);
        all.into_iter().flatten().for_each(|object| self.release(object));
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
            // SAFETY: as for a thread.
            Typed::String(string) => unsafe { string.give_back_bytes() },
            _ => {}
        }
    }
}
