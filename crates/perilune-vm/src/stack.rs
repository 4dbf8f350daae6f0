//! A thread's stack of values, and the current frame's view of it.
//!
//! Every slot always holds a value that is safe to read: each collection marks the slots below the top and clears
//! those above. The stack moves when it grows or shrinks, so a [`Slot`] is good only until the next push, call or
//! safepoint; longer-lived positions are indices.

use crate::call::{Link, LinkKind};
use crate::heap::Heap;
use crate::{Held, Raised, Result, Tag, Thread, Value, Vm};
use std::ops::{Add, Sub};
use std::ptr::NonNull;

/// The most slots that a thread may use.
pub const MAX_STACK: usize = 1_000_000;
/// Slots granted beyond that, so that a message handler can run after an overflow.
const HANDLER_ROOM: usize = 5_000;
/// Slots after the limit: room for the operands of a metamethod, or the results of a leaf.
pub const SPARE_SLOTS: usize = 16;
const INITIAL_SIZE: usize = 28;
/// The most slots that one compiled frame spans, with all that it inlines.
pub const MAX_COMPILED_EXTENT: usize = 700;

/// The address of a value on a stack.
///
/// Stores write the payload and the tag separately: the seven bytes after the tag hold the [`Link`] of a frame, and
/// must outlast the results that overwrite its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Slot(*mut Value);

impl Slot {
    pub(crate) const NULL: Slot = Slot(std::ptr::null_mut());

    /// The slot `offset` bytes further on.
    #[inline]
    pub(crate) fn at(self, offset: u16) -> Slot {
        Slot(self.0.wrapping_byte_add(offset.into()))
    }

    /// ```compile_fail,E0133
    /// perilune_vm::stack::Slot::from_address(8).get();
    /// ```
    ///
    /// # Safety
    /// `address` is that of a slot of a live stack, or of the value in a live upvalue.
    #[inline]
    pub unsafe fn from_address(address: usize) -> Slot {
        Slot(address as *mut Value)
    }

    #[inline]
    pub fn address(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn get(self) -> Value {
        Value { payload: self.payload(), tag: self.tag() }
    }

    #[inline]
    pub fn tag(self) -> Tag {
        // SAFETY: a slot is used only while it lies in its stack (see the module's docs).
        unsafe { (*self.0).tag }
    }

    #[inline]
    pub(crate) fn payload(self) -> u64 {
        // SAFETY: as in `tag`.
        unsafe { (*self.0).payload }
    }

    #[inline]
    pub fn set(self, value: impl Into<Value>) {
        let value = value.into();
        self.set_payload(value.payload);
        self.set_tag(value.tag);
    }

    #[inline]
    pub(crate) fn set_tag(self, tag: Tag) {
        // SAFETY: as in `tag`.
        unsafe { (*self.0).tag = tag };
    }

    #[inline]
    pub(crate) fn set_payload(self, payload: u64) {
        // SAFETY: as in `tag`.
        unsafe { (*self.0).payload = payload };
    }

    /// The link of the frame whose function is in this slot.
    #[inline]
    pub fn link(self) -> Link {
        // A result has usually just stored its tag, and a load that spanned that byte would stall.
        // SAFETY: as in `tag`; the second word of a slot is always initialized.
        let [low, high] = [9, 12].map(|offset| unsafe { self.0.byte_add(offset).cast::<u32>().read_unaligned() });
        Link::from_bits(u64::from(low << 8) | u64::from(high) << 32)
    }

    /// Gives the function in this slot the link of its frame.
    #[inline]
    pub fn link_frame(self, link: Link) {
        self.set_link(self.tag(), link);
    }

    /// [`Slot::link_frame`] for a caller that knows the tag, which shares a word with the link.
    #[inline]
    pub(crate) fn set_link(self, tag: Tag, link: Link) {
        // SAFETY: as in `tag`.
        unsafe { self.0.cast::<u64>().add(1).write(link.with_tag(tag)) };
    }

    /// The `count` values from this slot up.
    #[inline]
    pub fn values(&self, count: usize) -> &[Value] {
        // SAFETY: as in `tag`.
        unsafe { std::slice::from_raw_parts(self.0, count) }
    }

    /// The `count` values above this slot.
    #[inline]
    pub(crate) fn values_after(&self, count: usize) -> &[Value] {
        // SAFETY: as in `tag`.
        unsafe { std::slice::from_raw_parts(self.0.add(1), count) }
    }

    /// Copies `count` values from `source`, lowest first.
    #[inline]
    pub fn copy_down_from(self, source: Slot, count: usize) {
        for index in 0..count {
            // Counts are small, and an unrolled loop would only delay them.
            crate::value::keep_branch();
            (self + index).set((source + index).get());
        }
    }

    /// Sets the slots from this one up to `end` to nil.
    #[inline]
    pub fn clear_until(self, end: Slot) {
        let mut slot = self;
        while slot < end {
            // Volatile keeps this short loop from being unrolled into something long.
            // SAFETY: as in `tag`.
            unsafe { (&raw mut (*slot.0).tag).write_volatile(Tag::Nil) };
            slot = slot + 1;
        }
    }
}

impl Add<usize> for Slot {
    type Output = Slot;

    #[inline]
    fn add(self, count: usize) -> Slot {
        Slot(self.0.wrapping_add(count))
    }
}

impl Sub<usize> for Slot {
    type Output = Slot;

    #[inline]
    fn sub(self, count: usize) -> Slot {
        Slot(self.0.wrapping_sub(count))
    }
}

impl Sub for Slot {
    type Output = usize;

    #[inline]
    fn sub(self, lower: Slot) -> usize {
        (self.0 as usize - lower.0 as usize) / size_of::<Value>()
    }
}

fn bytes_for(size: usize) -> usize {
    (size + SPARE_SLOTS) * size_of::<Value>()
}

impl Thread {
    #[inline]
    pub fn index_of(self, slot: Slot) -> u32 {
        (slot - self.start.get()) as u32
    }

    #[inline]
    pub fn slot_at(self, index: u32) -> Slot {
        self.start.get() + index as usize
    }

    /// The first register or argument of the current frame.
    #[inline]
    pub fn base(self) -> Slot {
        self.base.get()
    }

    /// The first free slot.
    #[inline]
    pub fn top(self) -> Slot {
        self.top.get()
    }

    /// Moves the top within the stack, without clearing anything.
    #[inline]
    pub fn set_top(self, top: Slot) {
        self.top.set(top);
    }

    /// The index of the current frame's instruction.
    #[inline]
    pub fn pc(self) -> usize {
        self.pc.get() as usize
    }

    /// Makes a frame that compiled code has written the current one.
    #[inline]
    pub fn set_frame(self, base: Slot, pc: u32) {
        self.base.set(base);
        self.pc.set(pc);
    }

    /// Whether a slot is in this thread's stack.
    pub fn holds(self, slot: Slot) -> bool {
        (self.start.get()..self.limit.get()).contains(&slot)
    }

    /// Whether the slots below `end` can be used without growing the stack.
    #[inline]
    pub fn reaches(self, end: Slot) -> bool {
        end <= self.limit.get()
    }

    pub(crate) fn stack_size(self) -> usize {
        self.limit.get() - self.start.get()
    }

    /// Gives a new thread its stack, with the empty frame that all others stand on.
    pub(crate) fn allocate_stack(self, heap: &mut Heap) -> Option<()> {
        self.resize_stack(heap, INITIAL_SIZE)?;
        self.start.get().set_link(Tag::Nil, Link::new(LinkKind::Root, 0, 0));
        self.base.set(self.start.get() + 1);
        self.top.set(self.base.get());
        Some(())
    }

    fn resize_stack(self, heap: &mut Heap, size: usize) -> Option<()> {
        let new = heap.allocate_external(bytes_for(size))?.as_ptr();
        let old = self.start.get();
        let kept = if old == Slot::NULL { 0 } else { bytes_for(size.min(self.stack_size())) };
        // SAFETY: both stacks have `kept` bytes, and zero bytes are nil.
        unsafe {
            if kept > 0 {
                new.copy_from_nonoverlapping(old.0.cast(), kept);
            }
            new.add(kept).write_bytes(0, bytes_for(size) - kept);
        }
        let new = Slot(new.cast());
        self.open_upvalues().for_each(|upvalue| upvalue.location.update(|slot| new + (slot - old)));
        self.base.update(|slot| new + (slot - old));
        self.top.update(|slot| new + (slot - old));
        self.free_stack(heap);
        self.start.set(new);
        self.limit.set(new + size);
        Some(())
    }

    pub(crate) fn free_stack(self, heap: &mut Heap) {
        if let Some(memory) = NonNull::new(self.start.get().0.cast()) {
            // SAFETY: `resize_stack` allocated it with this size, and the caller replaces or forgets it.
            unsafe { heap.free_external(memory, bytes_for(self.stack_size())) };
        }
    }

    /// Gives back a stack that is mostly unused, or that overflowed. Tells whether the stack moved.
    pub(crate) fn shrink_stack(self, heap: &mut Heap) -> bool {
        // Lower frames can reach above the top, but by no more than one compiled frame spans.
        let used = (self.index_of(self.top()) as usize + MAX_COMPILED_EXTENT).max(self.pinned_size.get() as usize);
        let oversized = self.stack_size() > used * 3 || (self.stack_size() > MAX_STACK && used <= MAX_STACK);
        oversized && self.resize_stack(heap, (used * 2).min(MAX_STACK)).is_some()
    }
}

impl Vm {
    /// How many values the current frame holds: at first, a native's arguments.
    #[inline]
    pub fn height(&self) -> usize {
        self.thread.top() - self.thread.base()
    }

    /// Drops values from the current frame, or adds nils to it.
    pub fn set_height(&mut self, height: usize) -> Result<()> {
        self.reserve(height.saturating_sub(self.height()))?;
        let top = self.thread.base() + height;
        self.thread.top().clear_until(top);
        self.thread.top.set(top);
        Ok(())
    }

    /// The values of the current frame. Whatever can move the stack ends the borrow:
    ///
    /// ```compile_fail,E0502
    /// fn first(vm: &mut perilune_vm::Vm) -> perilune_vm::Value {
    ///     let values = vm.frame_values();
    ///     vm.collect_if_requested();
    ///     values[0]
    /// }
    /// ```
    #[inline]
    pub fn frame_values(&self) -> &[Value] {
        // SAFETY: the frame lies in the stack, which moves only while the state is borrowed for writing.
        unsafe { std::slice::from_raw_parts(self.thread.base().0, self.height()) }
    }

    /// The same, for a caller that allocates meanwhile. Like a [`Slot`], it does not outlast a push, a call or a
    /// safepoint.
    #[inline]
    pub fn held_frame_values(&self) -> Held<[Value]> {
        // SAFETY: the stack stays in place until then.
        unsafe { Held::new(self.frame_values()) }
    }

    /// Replaces the value at `position` in the current frame, counted from 1.
    #[inline]
    pub fn replace(&mut self, position: usize, value: impl Into<Value>) {
        assert!((1..=self.height()).contains(&position));
        (self.thread.base() + (position - 1)).set(value);
    }

    /// Moves the values from `position` up by one, and puts `value` there.
    pub fn insert(&mut self, position: usize, value: impl Into<Value>) -> Result<()> {
        assert!((1..=self.height() + 1).contains(&position));
        self.push(Value::NIL)?;
        let target = self.thread.base() + (position - 1);
        let mut slot = self.thread.top() - 1;
        while slot > target {
            slot.set((slot - 1).get());
            slot = slot - 1;
        }
        target.set(value);
        Ok(())
    }

    /// Pushes a value, growing the stack if it must.
    #[inline]
    pub fn push(&mut self, value: impl Into<Value>) -> Result<()> {
        self.reserve(1)?;
        self.push_reserved(value.into());
        Ok(())
    }

    /// Pushes into room that is known to be there: reserved, or among the spare slots.
    #[inline]
    pub(crate) fn push_reserved(&mut self, value: Value) {
        let top = self.thread.top();
        debug_assert!(top < self.thread.limit.get() + SPARE_SLOTS);
        top.set(value);
        self.thread.top.set(top + 1);
    }

    #[inline]
    pub fn push_all(&mut self, values: impl IntoIterator<Item = Value, IntoIter: ExactSizeIterator>) -> Result<usize> {
        let values = values.into_iter();
        let count = values.len();
        self.reserve(count)?;
        values.take(count).for_each(|value| self.push_reserved(value));
        Ok(count)
    }

    #[inline]
    pub fn pop(&mut self) -> Value {
        assert!(self.thread.top() > self.thread.base());
        self.thread.top.update(|top| top - 1);
        self.thread.top().get()
    }

    /// Makes room for `count` more values, or raises "stack overflow".
    #[inline]
    pub fn reserve(&mut self, count: usize) -> Result<()> {
        if count <= MAX_STACK && self.thread.reaches(self.thread.top() + count) {
            Ok(())
        } else {
            self.grow_stack(count)
        }
    }

    /// Makes room for `count` more values if that is possible, without raising an error.
    pub fn try_reserve(&mut self, count: usize) -> bool {
        let thread = self.thread;
        let needed = (thread.index_of(thread.top()) as usize).saturating_add(count);
        if needed <= thread.stack_size() {
            return true;
        }
        let size = (thread.stack_size() * 2).max(needed).min(MAX_STACK);
        let grown = needed <= size && thread.resize_stack(&mut self.heap, size).is_some();
        self.request_collection_if_due();
        grown
    }

    /// Like [`Vm::try_reserve`], and if memory is refused, collects and tries again. This is a safepoint then.
    #[inline]
    pub fn try_reserve_collecting(&mut self, count: usize) -> bool {
        self.try_reserve(count) || self.reserve_after_collection(count)
    }

    #[cold]
    fn reserve_after_collection(&mut self, count: usize) -> bool {
        (self.thread.index_of(self.thread.top()) as usize).saturating_add(count) <= MAX_STACK && {
            self.collect_without_finalizers();
            self.try_reserve(count)
        }
    }

    /// Like [`Vm::try_reserve`], and the room outlasts collections, as C code expects.
    pub fn try_reserve_for_good(&mut self, count: usize) -> bool {
        let reserved = self.try_reserve(count);
        if reserved {
            let size = self.thread.index_of(self.thread.top() + count);
            self.thread.pinned_size.update(|pinned| pinned.max(size));
        }
        reserved
    }

    #[cold]
    #[inline(never)]
    fn grow_stack(&mut self, count: usize) -> Result<()> {
        if self.try_reserve(count) { Ok(()) } else { Err(self.stack_error(count)) }
    }

    /// The error for a failure to reserve `count` slots.
    #[cold]
    pub(crate) fn stack_error(&mut self, count: usize) -> Raised {
        let thread = self.thread;
        if thread.stack_size() > MAX_STACK {
            return self.error_in_handler();
        }
        let within_limit = (thread.index_of(thread.top()) as usize).saturating_add(count) <= MAX_STACK;
        if within_limit || thread.resize_stack(&mut self.heap, MAX_STACK + HANDLER_ROOM).is_none() {
            return self.memory_error();
        }
        self.runtime_error("stack overflow")
    }

    /// Takes back the room that an overflow granted, once its error has been caught.
    pub(crate) fn end_stack_overflow(&mut self) {
        let thread = self.thread;
        if thread.stack_size() > MAX_STACK && !thread.shrink_stack(&mut self.heap) {
            let used = thread.frames().next().map_or(0, |frame| thread.index_of(frame.base()) as usize);
            if used.max(thread.index_of(thread.top()) as usize) + 300 <= MAX_STACK {
                self.disturb();
                thread.resize_stack(&mut self.heap, MAX_STACK);
            }
        }
    }
}
