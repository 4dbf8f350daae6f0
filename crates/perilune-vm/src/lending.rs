//! How code that is called without the state reaches it: a host's, C's, or a callback's.
//!
//! Such code keeps a [`VmAddress`], and borrows the state for one closure at a time. Whoever has the state *lends* it
//! before calling such code. A borrow made meanwhile then comes from the lender's, as an argument would, so only one
//! `&mut Vm` is ever in use. Debug builds check that.
//!
//! Two things still overlap a borrow. Other threads and signal handlers raise [`Interrupts`], and calls on fibers may
//! end in any order. So the state is `!Unpin`, which keeps the compiler from taking a reference to it for unique:
//!
//! ```compile_fail,E0277
//! fn require_unpin<T: Unpin>() {}
//! require_unpin::<perilune_vm::Vm>();
//! ```

use crate::interrupt::Interrupts;
use crate::{Held, Vm};
use std::ptr;

/// Where a state is. It is valid until the state is dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct VmAddress(usize);

/// Ends a borrow, even one that a panic leaves.
struct Borrow<'a>(&'a mut Vm);

impl Drop for Borrow<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.note_borrowed(false);
    }
}

impl VmAddress {
    /// Takes the state out of its box, until [`VmAddress::into_box`].
    pub fn leak(vm: Box<Vm>) -> VmAddress {
        VmAddress(Box::into_raw(vm).expose_provenance())
    }

    /// # Safety
    /// The address came from [`VmAddress::leak`], and nothing uses the state but through the box any more.
    pub unsafe fn into_box(self) -> Box<Vm> {
        // SAFETY: the caller's promise.
        unsafe { Box::from_raw(self.pointer()) }
    }

    #[inline(always)]
    pub fn pointer(self) -> *mut Vm {
        ptr::with_exposed_provenance_mut(self.0)
    }

    /// # Safety
    /// The state lives, no other system thread is using it, and whoever has borrowed it has lent it.
    #[inline(always)]
    pub unsafe fn borrow<T>(self, body: impl FnOnce(&mut Vm) -> T) -> T {
        // SAFETY: the caller's promise.
        let vm = unsafe { &mut *self.pointer() };
        let was_borrowed = vm.note_borrowed(true);
        assert!(!was_borrowed, "the state is borrowed twice");
        let borrow = Borrow(vm);
        body(borrow.0)
    }

    /// The running thread, for a signal handler that has interrupted the state.
    pub fn current_thread(self) -> crate::Thread {
        // SAFETY: the field is one word, and always holds a live thread.
        unsafe { (&raw const (*self.pointer()).thread).read_volatile() }
    }

    /// The part of the state that needs no borrow.
    pub fn interrupts(self) -> Held<Interrupts> {
        // SAFETY: they are atomics, and stay in place for as long as the address is valid.
        unsafe { Held::new(&raw const (*self.pointer()).interrupts) }
    }
}

impl Vm {
    #[inline(always)]
    pub fn address(&mut self) -> VmAddress {
        VmAddress(ptr::from_mut(self).expose_provenance())
    }

    /// Runs code that may borrow the state by its address.
    #[inline(always)]
    pub fn lend<T>(&mut self, body: impl FnOnce(VmAddress) -> T) -> T {
        let was_borrowed = self.note_borrowed(false);
        let result = body(self.address());
        self.note_borrowed(was_borrowed);
        result
    }

    /// Tells whether it was. Release builds keep no record.
    #[inline(always)]
    fn note_borrowed(&mut self, is_borrowed: bool) -> bool {
        cfg!(debug_assertions) && std::mem::replace(&mut self.is_borrowed, is_borrowed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lent_state_can_be_borrowed() {
        let mut vm = Vm::new(Default::default()).unwrap();
        // SAFETY: the state lives, and is lent for each borrow.
        vm.lend(|address| unsafe { address.borrow(|vm| vm.lend(|_| address.borrow(|vm| vm.push(7)))) }).unwrap();
        assert_eq!(vm.pop().as_integer(), Some(7));
    }

    #[test]
    #[cfg(debug_assertions)]
    #[should_panic = "borrowed twice"]
    fn a_second_borrow_is_caught() {
        // SAFETY: the second borrow fails before it is used.
        Vm::new(Default::default()).unwrap().lend(|address| unsafe { address.borrow(|_| address.borrow(|_| ())) });
    }
}
