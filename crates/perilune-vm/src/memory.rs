//! Memory as natives and hosts see it: the limit, charges for what lies outside the heap, and refusals.
//!
//! Allocation never collects, so a refusal is met in two ways. A small request is served from a reserve, and the next
//! safepoint collects (see [`crate::heap`]). A request that is too large for that fails, and the step that made it is
//! run again after a collection, by [`Vm::retrying`].

use crate::heap::{Allocator, Charge, Purpose};
use crate::native::NativeFn;
use crate::{Raised, Result, Status, Value, Vm};

/// Copies that are smaller than this, and are soon freed, fit in the heap's headroom.
const NEGLIGIBLE: usize = 64 * 1024;

impl Vm {
    /// Bytes in use, exact to the object. Compiled code is not counted.
    pub fn memory_used(&self) -> usize {
        self.heap.used_bytes()
    }

    /// `usize::MAX` if there is none.
    pub fn memory_limit(&self) -> usize {
        self.heap.limit
    }

    /// The bytes that the limit still allows.
    #[inline]
    pub fn memory_room(&self) -> usize {
        self.heap.room()
    }

    pub fn allocator(&self) -> Allocator {
        self.heap.ledger.allocator()
    }

    /// The new allocator must be able to free the blocks of the old one.
    pub fn set_allocator(&mut self, allocator: Allocator) {
        self.heap.ledger.set_allocator(allocator);
    }

    /// A charge of no bytes yet, for a buffer or a cache. Limits count it, and `collectgarbage("count")` does not.
    pub fn new_charge(&self) -> Charge {
        Charge::new(&self.heap.ledger, Purpose::Work)
    }

    /// A charge of no bytes yet, for what an object owns and frees. It counts as the object's own bytes do.
    pub fn new_object_charge(&self) -> Charge {
        Charge::new(&self.heap.ledger, Purpose::Object)
    }

    /// Sets a charge for memory that is about to be taken, unless the limit, the allocator or the system refuses.
    pub fn charge(&mut self, charge: &Charge, bytes: usize) -> Result<()> {
        let is_granted = self.heap.try_charge(charge, bytes);
        self.request_collection_if_due();
        if is_granted { Ok(()) } else { Err(self.memory_error()) }
    }

    /// Whether `size` bytes may be taken outside the heap, and freed before any Lua code runs.
    pub fn has_room_for(&self, size: usize) -> bool {
        size <= self.heap.room() && (size < NEGLIGIBLE || self.new_charge().try_set(size))
    }

    /// Raises a memory error unless there is room for a few passing copies of `size` bytes, such as a message takes.
    #[inline]
    pub fn check_room_to_copy(&mut self, size: usize) -> Result<()> {
        if size < NEGLIGIBLE || self.has_room_for(size.saturating_mul(3)) { Ok(()) } else { Err(self.memory_error()) }
    }

    /// Runs `step`, and once more after a collection if it was refused memory. It must change nothing that a second
    /// run would change again. This is a safepoint, at which no Lua code runs: `held` keeps what is not on a stack.
    ///
    /// A refusal inside a function that the step calls is passed on, since that function has begun.
    #[inline(always)]
    pub fn retrying<T, const N: usize>(
        &mut self,
        held: [Value; N],
        mut step: impl FnMut(&mut Vm) -> Result<T>,
    ) -> Result<T> {
        let frame = self.thread.index_of(self.thread.base());
        match step(self) {
            Ok(result) => Ok(result),
            Err(raised) => self.retry(raised, frame, &held, step),
        }
    }

    #[cold]
    #[inline(never)]
    fn retry<T>(
        &mut self,
        raised: Raised,
        frame: u32,
        held: &[Value],
        mut step: impl FnMut(&mut Vm) -> Result<T>,
    ) -> Result<T> {
        if !self.is_refusal(&raised) || self.thread.index_of(self.thread.base()) != frame {
            return Err(raised);
        }
        self.collect_holding(held);
        step(self).map_err(|raised| self.give_up(raised))
    }

    /// Runs a native that calls no Lua code, and has no effect before its last allocation, as [`Vm::retrying`] does.
    #[inline(always)]
    pub fn repeatable(&mut self, native: NativeFn) -> Result<usize> {
        let height = self.height();
        native(self).or_else(|raised| self.repeat(raised, native, height))
    }

    #[cold]
    #[inline(never)]
    fn repeat(&mut self, raised: Raised, native: NativeFn, height: usize) -> Result<usize> {
        if !self.is_refusal(&raised) || !self.in_native_frame() {
            return Err(raised);
        }
        self.set_height(height)?;
        self.collect_without_finalizers();
        native(self).map_err(|raised| self.give_up(raised))
    }

    /// [`Vm::collect_without_finalizers`], keeping some values that are on no stack.
    pub fn collect_holding(&mut self, held: &[Value]) {
        let count = self.roots.permanent.len();
        self.roots.permanent.extend(held.iter().filter_map(|value| value.as_object()));
        self.collect_without_finalizers();
        self.roots.permanent.truncate(count);
    }

    /// Whether memory was refused, and no collection has been tried for it yet.
    pub fn is_refusal(&self, raised: &Raised) -> bool {
        self.pending_status(raised) == Status::Memory && self.error.is_refusal
    }

    /// A memory error for which a collection has been tried.
    #[cold]
    pub fn final_memory_error(&mut self) -> Raised {
        let raised = self.memory_error();
        self.give_up(raised)
    }

    /// Keeps the steps around this one from collecting again for the same error.
    pub fn give_up(&mut self, raised: Raised) -> Raised {
        self.error.is_refusal = false;
        raised
    }
}
