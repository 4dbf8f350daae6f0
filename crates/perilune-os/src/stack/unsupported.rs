//! Other processors stay on one stack, and leave a C function only by its return.

use super::Outcome;

pub const FRAME_REGISTER: std::ffi::c_int = 0;
/// Where a landing pad finds the exception.
pub const EXCEPTION_REGISTER: std::ffi::c_int = 0;

pub fn landing_of_frame(_: usize) -> usize {
    0
}

pub unsafe fn landing_pad(data: usize, _: usize) -> usize {
    data
}

pub unsafe fn call_on(_: usize, _: usize, _: usize, _: *mut usize) {
    unreachable!("this processor cannot switch stacks")
}

/// # Safety
/// `function` is a C function that takes these arguments, or the first of them.
pub unsafe fn call_out(first: usize, second: usize, third: usize, function: usize, _: *mut usize, _: usize) -> Outcome {
    // SAFETY: the caller's promise.
    let function =
        unsafe { std::mem::transmute::<usize, extern "C-unwind" fn(usize, usize, usize) -> usize>(function) };
    Outcome { result: function(first, second, third), escaped: 0 }
}

/// # Safety
/// No call stores a landing, so none can be passed.
pub unsafe fn escape(_: usize) -> ! {
    unreachable!("this processor has no landings")
}

pub unsafe fn call_cancellable(argument: usize, function: usize) {
    // SAFETY: the caller passes a job and its entry.
    unsafe { call_out(argument, 0, 0, function, std::ptr::null_mut(), 0) };
}
