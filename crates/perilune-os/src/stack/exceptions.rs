//! Leaving a C function by an exception, so that C++ runs its destructors, and catching those that C++ throws.
//!
//! The frame of [`call_out`](super::call_out) has a personality routine and a landing pad, which cost a call nothing.
//! No exception gets past that frame, so none meets compiled code.

#[cfg(unix)]
pub(super) use super::itanium::personality;
#[cfg(unix)]
use super::itanium::{delete, raise};
#[cfg(windows)]
use super::seh::{delete, raise};
use std::any::Any;
use std::ffi::c_int;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

const OUR_CLASS: u64 = u64::from_be_bytes(*b"PERILUNE");

static ARE_IN_USE: AtomicBool = AtomicBool::new(false);

/// `_Unwind_Exception`.
#[repr(C, align(16))]
pub(super) struct Header {
    class: u64,
    pub destroy: Option<unsafe extern "C" fn(c_int, *mut Header)>,
    pub private: [usize; if cfg!(windows) { 6 } else { 2 }],
}

impl Header {
    /// Stands for an exception of C++'s that has had to be destroyed.
    #[cfg(windows)]
    pub fn of_lost_cxx_exception() -> *mut Header {
        new_exception(u64::from_be_bytes(*b"LOSTC++\0"), None, Rc::new(()))
    }
}

#[repr(C)]
struct Exception {
    header: Header,
    landing: Option<usize>,
    cargo: Rc<dyn Any>,
}

/// From now on errors are exceptions, in every state of this copy of the runtime: its hosts all expect one ABI.
pub fn use_exceptions() {
    ARE_IN_USE.store(true, Ordering::Relaxed);
}

#[inline]
pub fn are_in_use() -> bool {
    ARE_IN_USE.load(Ordering::Relaxed)
}

fn new_exception(class: u64, landing: Option<usize>, cargo: Rc<dyn Any>) -> *mut Header {
    unsafe extern "C" fn destroy(_: c_int, exception: *mut Header) {
        // SAFETY: it was boxed below, and is destroyed once.
        drop(unsafe { Box::from_raw(exception.cast::<Exception>()) });
    }
    let header = Header { class, destroy: Some(destroy), private: Default::default() };
    Box::into_raw(Box::new(Exception { header, landing, cargo })).cast()
}

/// Unwinds to the call that stored `landing`, or without one to whatever catches it first. Returns if nothing does, or
/// if a frame on the way has no tables to unwind it by.
///
/// # Safety
/// That call is still under way, and every frame since may be unwound.
pub unsafe fn throw(landing: Option<usize>, cargo: Rc<dyn Any>) {
    let exception = new_exception(OUR_CLASS, landing, cargo);
    // SAFETY: the caller's promise. If nothing catches it, it is still ours.
    unsafe {
        raise(exception);
        delete(exception);
    }
}

/// An exception of C++'s that has been caught, and can be thrown on.
pub struct Foreign(*mut Header);

impl Foreign {
    /// Returns if nothing catches it.
    ///
    /// # Safety
    /// As for [`throw`], with the innermost call out.
    pub unsafe fn throw(self) {
        let exception = std::mem::ManuallyDrop::new(self);
        // SAFETY: the caller's promise. Whoever catches it owns it.
        unsafe { raise(exception.0) };
        drop(std::mem::ManuallyDrop::into_inner(exception));
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        // SAFETY: it is ours alone.
        unsafe { delete(self.0) }
    }
}

/// Ends one of our exceptions that has been caught, and gives its cargo.
///
/// # Safety
/// It is the result of a call that [was left by one](super::Outcome::CAUGHT).
pub unsafe fn end(exception: usize) -> Result<Rc<dyn Any>, Foreign> {
    let exception = exception as *mut Exception;
    // SAFETY: the caller's promise, and the class tells what follows the header.
    unsafe {
        let owner = Foreign(exception.cast());
        if (*exception).header.class == OUR_CLASS { Ok((*exception).cargo.clone()) } else { Err(owner) }
    }
}

/// Whether the call that stored `own` takes the exception. A Rust panic goes on.
///
/// # Safety
/// The exception is in flight.
pub(super) unsafe fn is_caught_by(exception: *const Header, own: usize) -> bool {
    // SAFETY: the caller's promise, and the class tells what follows the header.
    unsafe {
        match (*exception).class {
            OUR_CLASS => (*exception.cast::<Exception>()).landing.is_none_or(|landing| landing == own),
            class => class.to_be_bytes()[4..7] == *b"C++" && are_in_use(),
        }
    }
}
