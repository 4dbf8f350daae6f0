//! Leaving a C function by an exception, so that C++ runs its destructors, and catching those that C++ throws.
//!
//! The frame of [`call_out`](super::call_out) has a personality routine and a landing pad, which cost a call nothing.
//! No exception gets past that frame, so none meets compiled code.

use super::cpu::{EXCEPTION_REGISTER, FRAME_REGISTER, landing_of_frame};
use std::any::Any;
use std::ffi::c_int;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

const OUR_CLASS: u64 = u64::from_be_bytes(*b"PERILUNE");
const SEARCHING: c_int = 1;
const FORCED: c_int = 8;
const HANDLER_FOUND: c_int = 6;
const INSTALL_CONTEXT: c_int = 7;
const CONTINUE_UNWINDING: c_int = 8;

static ARE_IN_USE: AtomicBool = AtomicBool::new(false);

/// `_Unwind_Exception`.
#[repr(C, align(16))]
struct Header {
    class: u64,
    destroy: Option<unsafe extern "C" fn(c_int, *mut Header)>,
    private: [usize; 2],
}

#[repr(C)]
struct Exception {
    header: Header,
    landing: Option<usize>,
    cargo: Rc<dyn Any>,
}

unsafe extern "C-unwind" {
    fn _Unwind_RaiseException(exception: *mut Header) -> c_int;
    fn _Unwind_DeleteException(exception: *mut Header);
    fn _Unwind_GetGR(context: usize, register: c_int) -> usize;
    fn _Unwind_SetGR(context: usize, register: c_int, value: usize);
    fn _Unwind_SetIP(context: usize, address: usize);
    fn _Unwind_GetLanguageSpecificData(context: usize) -> usize;
}

/// From now on errors are exceptions, in every state of this copy of the runtime: its hosts all expect one ABI.
pub fn use_exceptions() {
    ARE_IN_USE.store(true, Ordering::Relaxed);
}

#[inline]
pub fn are_in_use() -> bool {
    ARE_IN_USE.load(Ordering::Relaxed)
}

/// Unwinds to the call that stored `landing`, or without one to whatever catches it first. Returns if nothing does, or
/// if a frame on the way has no tables to unwind it by.
///
/// # Safety
/// That call is still under way, and every frame since may be unwound.
pub unsafe fn throw(landing: Option<usize>, cargo: Rc<dyn Any>) {
    unsafe extern "C" fn destroy(_: c_int, exception: *mut Header) {
        // SAFETY: it was boxed below, and is destroyed once.
        drop(unsafe { Box::from_raw(exception.cast::<Exception>()) });
    }
    let header = Header { class: OUR_CLASS, destroy: Some(destroy), private: [0; 2] };
    let exception = Box::into_raw(Box::new(Exception { header, landing, cargo })).cast();
    // SAFETY: the caller's promise. If nothing catches it, it is still ours.
    unsafe {
        _Unwind_RaiseException(exception);
        _Unwind_DeleteException(exception);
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
        unsafe { _Unwind_RaiseException(exception.0) };
        drop(std::mem::ManuallyDrop::into_inner(exception));
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        // SAFETY: it is ours alone.
        unsafe { _Unwind_DeleteException(self.0) }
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

/// A Rust panic, and the cancellation of a thread, go on.
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")), expect(dead_code))]
pub(super) unsafe extern "C-unwind" fn personality(
    _: c_int,
    actions: c_int,
    class: u64,
    exception: usize,
    context: usize,
) -> c_int {
    let is_of_cxx = class.to_be_bytes()[4..7] == *b"C++";
    // SAFETY: the unwinder passes an exception of that class, and the context of a `call_out`, whose data is its pad.
    unsafe {
        let is_caught = match class {
            OUR_CLASS => {
                let own = landing_of_frame(_Unwind_GetGR(context, FRAME_REGISTER));
                (*(exception as *const Exception)).landing.is_none_or(|landing| landing == own)
            }
            _ => is_of_cxx && are_in_use(),
        };
        if !is_caught || actions & FORCED != 0 {
            return CONTINUE_UNWINDING;
        } else if actions & SEARCHING != 0 {
            return HANDLER_FOUND;
        }
        _Unwind_SetGR(context, EXCEPTION_REGISTER, exception);
        _Unwind_SetIP(context, super::cpu::landing_pad(_Unwind_GetLanguageSpecificData(context), context));
    }
    INSTALL_CONTEXT
}
