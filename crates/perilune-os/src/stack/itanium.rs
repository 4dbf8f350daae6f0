//! Exceptions on the unwinder of the Itanium ABI, which Linux and macOS have.

use super::cpu::{EXCEPTION_REGISTER, FRAME_REGISTER, landing_of_frame};
use super::exceptions::{Header, is_caught_by};
use std::ffi::c_int;

const SEARCHING: c_int = 1;
const FORCED: c_int = 8;
const HANDLER_FOUND: c_int = 6;
const INSTALL_CONTEXT: c_int = 7;
const CONTINUE_UNWINDING: c_int = 8;

unsafe extern "C-unwind" {
    #[link_name = "_Unwind_RaiseException"]
    pub fn raise(exception: *mut Header) -> c_int;
    #[link_name = "_Unwind_DeleteException"]
    pub fn delete(exception: *mut Header);
    fn _Unwind_GetGR(context: usize, register: c_int) -> usize;
    fn _Unwind_SetGR(context: usize, register: c_int, value: usize);
    fn _Unwind_SetIP(context: usize, address: usize);
    fn _Unwind_GetLanguageSpecificData(context: usize) -> usize;
}

/// A Rust panic, and the cancellation of a thread, go on.
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")), expect(dead_code))]
pub(super) unsafe extern "C-unwind" fn personality(
    _: c_int,
    actions: c_int,
    _: u64,
    exception: usize,
    context: usize,
) -> c_int {
    // SAFETY: the unwinder passes an exception, and the context of a `call_out`, whose data is its pad.
    unsafe {
        let own = landing_of_frame(_Unwind_GetGR(context, FRAME_REGISTER));
        if actions & FORCED != 0 || !is_caught_by(exception as *const Header, own) {
            return CONTINUE_UNWINDING;
        } else if actions & SEARCHING != 0 {
            return HANDLER_FOUND;
        }
        _Unwind_SetGR(context, EXCEPTION_REGISTER, exception);
        _Unwind_SetIP(context, super::cpu::landing_pad(_Unwind_GetLanguageSpecificData(context), context));
    }
    INSTALL_CONTEXT
}
