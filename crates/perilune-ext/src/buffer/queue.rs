//! The bytes of a string buffer: written at the back and consumed from the front.
//!
//! They lie in an object of the Lua heap, so the collector counts and frees them. That object is either a block that
//! only this buffer knows, or a string or cdata that it has borrowed and copies before it writes.

use perilune_vm::object::UserdataClass;
use perilune_vm::{Held, Result, Table, Userdata, Value, Vm};
use std::cell::Cell;

/// As in LuaJIT. Lengths in the serialization format rely on it.
pub const MAX_LENGTH: usize = 0x7fff_ff00;
const MIN_CAPACITY: usize = 32;

/// What a buffer's encodings may refer to by number. Each table maps both ways.
#[derive(Clone, Copy, Default)]
pub struct Dictionaries {
    pub strings: Option<Table>,
    pub metatables: Option<Table>,
}

/// `read <= write`, and `start` has at least `write` readable bytes and `capacity` writable ones.
struct State {
    owner: Cell<Value>,
    start: Cell<*mut u8>,
    read: Cell<usize>,
    write: Cell<usize>,
    /// Zero while the bytes are borrowed.
    capacity: Cell<usize>,
    dictionaries: Dictionaries,
}

pub static CLASS: UserdataClass = UserdataClass { trace: Some(trace), ..UserdataClass::PLAIN };

unsafe fn trace(data: *mut u8, visit: &mut dyn FnMut(Value)) {
    // SAFETY: the collector passes the data of a userdata of this class.
    let state = unsafe { &*data.cast::<State>() };
    [state.owner.get(), state.dictionaries.strings.into(), state.dictionaries.metatables.into()]
        .into_iter()
        .for_each(visit);
}

/// A handle to a buffer, valid as other handles are.
#[derive(Clone, Copy, PartialEq)]
pub struct Queue(Userdata);

impl From<Queue> for Value {
    fn from(queue: Queue) -> Value {
        queue.0.into()
    }
}

impl Queue {
    pub fn new(vm: &mut Vm, dictionaries: Dictionaries) -> Result<Queue> {
        // SAFETY: it is filled below.
        let userdata = unsafe { vm.new_userdata_of_class(size_of::<State>(), &CLASS) }?;
        let (owner, start) = (Cell::new(Value::NIL), Cell::new(std::ptr::dangling_mut()));
        let [read, write, capacity] = Default::default();
        // SAFETY: the userdata is new, aligned and of this size.
        unsafe { userdata.data().cast::<State>().write(State { owner, start, read, write, capacity, dictionaries }) };
        Ok(Queue(userdata))
    }

    #[inline]
    pub fn from_value(value: Value) -> Option<Queue> {
        value.as_userdata().filter(|userdata| userdata.is(&CLASS)).map(Queue)
    }

    #[inline]
    fn state(&self) -> &State {
        // SAFETY: `new` wrote one into every userdata of the class.
        unsafe { &*self.0.data().cast() }
    }

    pub fn dictionaries(self) -> Dictionaries {
        self.state().dictionaries
    }

    #[inline]
    pub fn len(self) -> usize {
        self.state().write.get() - self.state().read.get()
    }

    #[inline]
    pub fn front(self) -> *mut u8 {
        self.state().start.get().wrapping_add(self.state().read.get())
    }

    #[inline]
    pub fn back(self) -> *mut u8 {
        self.state().start.get().wrapping_add(self.state().write.get())
    }

    /// The contents. The slice does not outlast a write to the buffer or a safepoint.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the invariant of `State`.
        unsafe { std::slice::from_raw_parts(self.front(), self.len()) }
    }

    /// The same, for a caller that has no place to keep the buffer.
    #[inline]
    pub fn held_bytes(self) -> Held<[u8]> {
        // SAFETY: as in `bytes`.
        unsafe { Held::new(self.bytes()) }
    }

    /// How many bytes can be written without moving any.
    #[inline]
    pub fn room(self) -> usize {
        self.state().capacity.get().saturating_sub(self.state().write.get())
    }

    /// Drops up to `count` bytes from the front.
    #[inline]
    pub fn consume(self, count: usize) {
        if count < self.len() {
            self.state().read.update(|read| read + count);
        } else {
            self.state().read.set(0);
            self.state().write.set(0);
        }
    }

    /// Drops bytes from the back, leaving at most `length`.
    pub fn truncate(self, length: usize) {
        self.state().write.set(self.state().read.get() + length.min(self.len()));
    }

    /// Takes in `count` bytes of the room, and tells whether there were as many.
    pub fn commit(self, count: usize) -> bool {
        (count <= self.room()).then(|| self.state().write.update(|write| write + count)).is_some()
    }

    #[inline]
    pub fn reserve(self, vm: &mut Vm, count: usize) -> Result<()> {
        if count <= self.room() { Ok(()) } else { self.make_room(vm, count) }
    }

    #[inline(never)]
    fn make_room(self, vm: &mut Vm, count: usize) -> Result<()> {
        let (state, length) = (self.state(), self.len());
        let needed = Some(length.saturating_add(count)).filter(|&needed| needed <= MAX_LENGTH);
        let needed = needed.ok_or_else(|| vm.memory_error())?;
        // Sliding down costs no more than what was consumed, which keeps a long-lived queue linear.
        if needed <= state.capacity.get() && length <= state.read.get() {
            // SAFETY: both ranges lie within the capacity.
            unsafe { state.start.get().copy_from(self.front(), length) };
            state.read.set(0);
            state.write.set(length);
            return Ok(());
        }
        let capacity = needed.max(length * 2).max(MIN_CAPACITY).next_power_of_two().min(MAX_LENGTH);
        let block = vm.new_userdata(capacity, 0)?;
        // SAFETY: the block is new and has `capacity` bytes. The rest is cleared, since `commit` may expose it.
        unsafe {
            block.data().copy_from_nonoverlapping(self.front(), length);
            block.data().add(length).write_bytes(0, capacity - length);
            self.adopt(vm, block.into(), block.data(), length);
        }
        state.capacity.set(capacity);
        Ok(())
    }

    /// Replaces the contents by bytes that are only read.
    ///
    /// # Safety
    /// `start` has `length` bytes for as long as `owner` lives.
    pub unsafe fn adopt(self, vm: &mut Vm, owner: Value, start: *const u8, length: usize) {
        let state = self.state();
        state.owner.set(owner);
        state.start.set(if start.is_null() { std::ptr::dangling_mut() } else { start.cast_mut() });
        state.read.set(0);
        state.write.set(length);
        state.capacity.set(0);
        vm.barrier(self.0.object(), owner);
    }

    pub fn free(self, vm: &mut Vm) {
        // SAFETY: there are no bytes.
        unsafe { self.adopt(vm, Value::NIL, std::ptr::null(), 0) };
    }

    /// Appends bytes that are not the buffer's own. On failure nothing has changed.
    #[inline]
    pub fn put(self, vm: &mut Vm, bytes: &[u8]) -> Result<()> {
        self.reserve(vm, bytes.len())?;
        // SAFETY: there is room for them.
        unsafe { self.back().copy_from(bytes.as_ptr(), bytes.len()) };
        self.state().write.update(|write| write + bytes.len());
        Ok(())
    }
}
