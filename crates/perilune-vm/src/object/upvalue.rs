//! Upvalues: variables that closures share. One is *open* while its variable is still a slot of a thread's stack.

use super::{Gc, Header, Kind, Thread, flag};
use crate::stack::Slot;
use crate::{Result, Value, Vm};
use std::cell::Cell;

#[repr(C)]
pub struct UpvalueObject {
    header: Header,
    /// The stack slot, or `closed`.
    pub(crate) location: Cell<Slot>,
    /// While open, the payload links the thread's open upvalues, from the highest slot down.
    pub(crate) closed: Cell<Value>,
}

pub type Upvalue = Gc<UpvalueObject>;

impl Upvalue {
    #[inline]
    pub fn get(self) -> Value {
        self.location.get().get()
    }

    /// Notes that the upvalue is assigned through a closure.
    #[inline]
    pub fn note_assigned(self) {
        self.set_flag(flag::ASSIGNED);
    }

    /// Notes that the frame which owns the open upvalue cannot assign to it any more.
    pub fn note_settled(self) {
        self.set_flag(flag::SETTLED);
    }

    #[inline]
    fn own_slot(self) -> Slot {
        // SAFETY: this is the value in the upvalue.
        unsafe { Slot::from_address(self.closed.as_ptr() as usize) }
    }

    /// The stack slot of an open upvalue.
    #[inline]
    pub fn open_slot(self) -> Option<Slot> {
        Some(self.location.get()).filter(|&slot| slot != self.own_slot())
    }

    #[inline]
    fn next_open(self) -> Option<Upvalue> {
        let address = self.closed.get().payload as usize;
        // SAFETY: an open upvalue's payload is zero or the next one in its thread's list.
        (address != 0).then(|| unsafe { Gc::from_address(address) })
    }

    #[inline]
    fn set_next_open(self, next: Option<Upvalue>) {
        self.closed.set(Value { payload: next.map_or(0, Gc::address) as u64, ..Value::NIL });
    }

    #[inline]
    pub(crate) fn close(self) {
        self.closed.set(self.get());
        self.location.set(self.own_slot());
    }
}

impl Thread {
    /// The open upvalues, from the highest slot down. The one just returned may be closed.
    pub(crate) fn open_upvalues(self) -> impl Iterator<Item = Upvalue> {
        std::iter::successors(self.first_open_upvalue.get(), |upvalue| upvalue.next_open())
    }
}

impl Vm {
    #[inline]
    pub fn new_upvalue(&mut self, value: Value) -> Result<Upvalue> {
        let make = |header| UpvalueObject { header, location: Cell::new(Slot::NULL), closed: Cell::new(value) };
        let upvalue = self.new_object(Kind::Upvalue, 0, make)?;
        upvalue.location.set(upvalue.own_slot());
        Ok(upvalue)
    }

    /// The open upvalue for a slot of the current thread.
    #[inline]
    pub(crate) fn capture(&mut self, slot: Slot) -> Result<Upvalue> {
        self.capture_with(slot, |vm| vm.new_upvalue(Value::NIL))
    }

    /// Like [`Vm::capture`], given a cell for the upvalue in case there is none yet.
    ///
    /// # Safety
    /// `cell` has just been allocated with an upvalue's size.
    #[inline]
    pub unsafe fn capture_in(&mut self, slot: Slot, cell: usize) -> Upvalue {
        let (header, closed) = (Header::new(Kind::Upvalue, 0), Cell::new(Value::NIL));
        // SAFETY: the caller's promise.
        let Ok(upvalue) = self.capture_with(slot, |_| unsafe {
            (cell as *mut UpvalueObject).write(UpvalueObject { header, location: Cell::new(slot), closed });
            Ok::<_, std::convert::Infallible>(Gc::from_address(cell))
        });
        upvalue
    }

    #[inline(always)]
    fn capture_with<E>(&mut self, slot: Slot, make: impl FnOnce(&mut Vm) -> Result<Upvalue, E>) -> Result<Upvalue, E> {
        let (mut above, mut below) = (None, self.thread.first_open_upvalue.get());
        while let Some(upvalue) = below.filter(|upvalue| upvalue.location.get() >= slot) {
            if upvalue.location.get() == slot {
                return Ok(upvalue);
            }
            (above, below) = (below, upvalue.next_open());
        }
        let upvalue = make(self)?;
        upvalue.location.set(slot);
        upvalue.set_next_open(below);
        match above {
            Some(above) => above.set_next_open(Some(upvalue)),
            None => self.thread.first_open_upvalue.set(Some(upvalue)),
        }
        Ok(upvalue)
    }

    /// Closes the current thread's upvalues from `level` up.
    #[inline]
    pub fn close_upvalues(&mut self, level: Slot) {
        while let Some(upvalue) = self.thread.first_open_upvalue.get().filter(|open| open.location.get() >= level) {
            self.thread.first_open_upvalue.set(upvalue.next_open());
            upvalue.close();
            self.barrier(upvalue.object(), upvalue.closed.get());
        }
    }

    #[inline]
    pub fn set_upvalue(&mut self, upvalue: Upvalue, value: Value) {
        if upvalue.has_flag(flag::WATCHED) {
            self.upvalue_changed(upvalue);
        }
        upvalue.note_assigned();
        upvalue.location.get().set(value);
        self.barrier(upvalue.object(), value);
    }
}
