//! Threads: a stack, and the state of the calls on it.

use super::{Gc, Header, Kind, Upvalue};
use crate::call::{Outcall, PendingContinuation, Protection};
use crate::debug::HookState;
use crate::heap::Charge;
use crate::stack::Slot;
use crate::tier::Parked;
use crate::{Result, Status, Vm};
use perilune_os::stack::Segment;
use std::cell::{Cell, RefCell};
use std::ptr::NonNull;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadStatus {
    /// Running, resuming another thread, not yet started, or finished.
    Ok,
    Yielded,
    /// Ended by an error. Its frames stay, for tracebacks.
    Failed(Status),
}

/// Positions in these records are indices into the stack, which stay right when it moves.
#[derive(Default)]
pub(crate) struct Records {
    pub protections: Vec<Protection>,
    pub continuations: Vec<PendingContinuation>,
    /// The slots of to-be-closed variables, in ascending order.
    pub to_close: Vec<u32>,
}

#[repr(C)]
pub struct ThreadObject {
    header: Header,
    pub(crate) status: Cell<ThreadStatus>,
    /// The index of the instruction that the current frame is running, if that is a Lua function.
    pub(crate) pc: Cell<u32>,
    /// The first register or argument of the current frame. Its function is in the slot below.
    pub(crate) base: Cell<Slot>,
    /// The first free slot. In a Lua frame, meaningful only around calls and at safepoints.
    pub(crate) top: Cell<Slot>,
    /// The end of the usable slots. A few more follow, so that small pushes need no check.
    pub(crate) limit: Cell<Slot>,
    pub(crate) start: Cell<Slot>,
    pub(crate) first_open_upvalue: Cell<Option<Upvalue>>,
    pub(crate) hook: HookState,
    /// The stack never shrinks below this many slots.
    pub(crate) pinned_size: Cell<u32>,
    /// How many calls on this thread cannot be yielded across.
    pub(crate) unyieldable: Cell<u32>,
    /// How many values the pending yield passes.
    pub(crate) yielded: Cell<u32>,
    /// The base of the frame that is calling a finalizer, which names it in tracebacks.
    pub(crate) finalizer_frame: Cell<u32>,
    /// The function slot of a coroutine's body.
    /// Zero unless the thread has been entered in a way that lets it close itself.
    pub(crate) body_slot: Cell<u32>,
    /// The top of a Lua frame that was made to yield.
    pub(crate) preempted_top: Cell<u32>,
    pub parked: Parked,
    pub(crate) records: RefCell<Records>,
    /// The bytes of those two, as the collector last found them.
    side_bytes: Cell<u32>,
    /// While the thread closes itself, the base of the highest frame that is ending. Scripts see none of those.
    pub(crate) ending_frame: Cell<u32>,
    /// While the thread runs, its resumer, if that will relay a suspension.
    pub(crate) relay: Cell<Option<Thread>>,
    /// Whether the thread is suspended and waits for its resumer to go on.
    pub(crate) is_relayed: Cell<bool>,
    /// Whether it was suspended inside a call that lets no other yield through.
    pub(crate) only_suspends: Cell<bool>,
    pub(crate) outcall: Cell<Option<NonNull<Outcall>>>,
    /// The list of the segments taken by calls that began on this thread, and have not returned.
    pub(crate) segments: Cell<Option<Segment>>,
    /// Free for the C API and the extensions. A new thread starts with the words of the one that made it.
    pub host_data: [Cell<usize>; ThreadObject::HOST_WORDS],
    /// What a `lua_State *` points to, which a new thread inherits too. The extra space must be the word before it.
    state_word: Cell<usize>,
}

impl ThreadObject {
    pub const HOST_WORDS: usize = 3;
    /// The C API's extra space: the one word that a new thread takes from the main thread instead.
    pub const EXTRA_SPACE_WORD: usize = Self::HOST_WORDS - 1;
    /// How far into a thread [`Thread::state_word`] points.
    pub const STATE_WORD_OFFSET: usize = std::mem::offset_of!(ThreadObject, state_word);
}

pub type Thread = Gc<ThreadObject>;

impl ThreadObject {
    pub(crate) fn new(header: Header) -> ThreadObject {
        ThreadObject {
            header,
            status: Cell::new(ThreadStatus::Ok),
            pc: Cell::new(0),
            base: Cell::new(Slot::NULL),
            top: Cell::new(Slot::NULL),
            limit: Cell::new(Slot::NULL),
            start: Cell::new(Slot::NULL),
            first_open_upvalue: Cell::new(None),
            hook: HookState::default(),
            pinned_size: Cell::new(0),
            unyieldable: Cell::new(0),
            yielded: Cell::new(0),
            finalizer_frame: Cell::new(0),
            body_slot: Cell::new(0),
            preempted_top: Cell::new(0),
            parked: Parked::default(),
            records: RefCell::default(),
            side_bytes: Cell::new(0),
            ending_frame: Cell::new(0),
            relay: Cell::new(None),
            is_relayed: Cell::new(false),
            only_suspends: Cell::new(false),
            outcall: Cell::new(None),
            segments: Cell::new(None),
            host_data: Default::default(),
            state_word: Cell::new(0),
        }
    }
}

impl Thread {
    #[inline]
    pub fn status(self) -> ThreadStatus {
        self.status.get()
    }

    /// The thread as a `lua_State *`. The word is zero until the C API stores an address of its own there.
    #[inline]
    pub fn state_word(self) -> NonNull<usize> {
        NonNull::from(&self.state_word).cast()
    }

    #[inline]
    pub fn is_yieldable(self) -> bool {
        self.unyieldable.get() == 0
    }

    /// Brings `total` up to date with what the thread keeps beside its stack, less any room that a peak left.
    pub(crate) fn audit(self, total: &Charge) {
        fn trimmed<T>(list: &mut Vec<T>) -> usize {
            if list.capacity() > 32 + list.len() * 4 {
                list.shrink_to(list.len() * 2);
            }
            list.capacity() * size_of::<T>()
        }
        let Records { protections, continuations, to_close } = &mut *self.records.borrow_mut();
        let parked = self.parked.words.borrow().capacity() * size_of::<usize>();
        self.set_side_bytes(total, trimmed(protections) + trimmed(continuations) + trimmed(to_close) + parked);
    }

    pub(crate) fn set_side_bytes(self, total: &Charge, bytes: usize) {
        let before = self.side_bytes.replace(bytes as u32) as usize;
        if bytes != before {
            total.set(total.bytes() - before + self.side_bytes.get() as usize);
        }
    }

    /// Whether any function is active on the thread.
    #[inline]
    pub fn has_frames(self) -> bool {
        self.base.get() != self.start.get() + 1
    }
}

impl Vm {
    /// A thread with an empty stack, which inherits the current thread's hook.
    pub fn new_thread(&mut self) -> Result<Thread> {
        let thread = self.new_object(Kind::Thread, 0, ThreadObject::new)?;
        thread.allocate_stack(&mut self.heap).ok_or_else(|| self.memory_error())?;
        self.collector.owners.threads.push(thread.object());
        self.request_collection_if_due();
        thread.hook.inherit(&self.thread.hook);
        thread.host_data.iter().zip(&self.thread.host_data).for_each(|(word, parent)| word.set(parent.get()));
        thread.state_word.set(self.thread.state_word.get());
        let extra_space = ThreadObject::EXTRA_SPACE_WORD;
        thread.host_data[extra_space].set(self.main_thread.host_data[extra_space].get());
        Ok(thread)
    }
}
