//! Exceptions on Windows' structured exception handling.
//!
//! Ours are raised as GCC's runtime raises its own, with no need of that runtime. So MinGW's C++ runs its destructors
//! and may catch them, and so does Microsoft's if it was compiled with `/EHa`, as LuaJIT asks.

use super::Outcome;
use super::cpu::{Frame, after_unwinding, escape};
use super::exceptions::{Header, are_in_use, is_caught_by};
use crate::system::Context;
use std::ffi::{CStr, c_int, c_void};
use std::ptr;
use windows_sys::Win32::Foundation::STATUS_LONGJUMP;
use windows_sys::Win32::System::Diagnostics::Debug::{
    CONTEXT, EXCEPTION_CONTINUE_EXECUTION, EXCEPTION_EXECUTE_HANDLER, EXCEPTION_POINTERS, EXCEPTION_RECORD,
    RtlCaptureContext, UnhandledExceptionFilter,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetCurrentThreadStackLimits, TerminateProcess};

const THROWN_BY_GCC: i32 = i32::from_be_bytes(*b" GCC");
const THROWN_BY_MICROSOFT: i32 = i32::from_be_bytes(*b"\xE0msc");
const UNWINDING: u32 = 0x2;
const TARGET_OF_UNWINDING: u32 = 0x20;
const CONTINUE_EXECUTION: c_int = 0;
const CONTINUE_SEARCH: c_int = 1;

#[link(name = "kernel32")]
unsafe extern "system-unwind" {
    fn RaiseException(code: i32, flags: u32, count: u32, arguments: *const usize);
    fn RtlUnwindEx(
        frame: usize,
        target: *const (),
        record: *mut EXCEPTION_RECORD,
        result: usize,
        scratch: *mut CONTEXT,
        history: *mut c_void,
    ) -> !;
}

/// Returns if nothing catches it and the program lets it go on, as those of MinGW do.
pub(super) unsafe fn raise(exception: *mut Header) {
    // SAFETY: the caller passes an exception of its own.
    unsafe {
        (*exception).private = Default::default();
        RaiseException(THROWN_BY_GCC, 0, 1, &(exception as usize));
    }
}

pub(super) unsafe fn delete(exception: *mut Header) {
    const FOREIGN_EXCEPTION_CAUGHT: c_int = 1;
    // SAFETY: the caller passes an exception of its own.
    unsafe { (*exception).destroy.inspect(|destroy| destroy(FOREIGN_EXCEPTION_CAUGHT, exception)) };
}

/// Like [`escape`], as C's `longjmp` does it here: `__finally` blocks run, and the destructors of Microsoft's C++.
///
/// # Safety
/// That call is still under way, and every frame since may be unwound.
pub unsafe fn long_jump(landing: usize) -> ! {
    /// C's `jmp_buf`.
    #[repr(C, align(16))]
    struct Buffer([usize; 32]);
    let (mut context, mut stack_end, target) = (Context::default(), 0, after_unwinding::<1> as *const ());
    // SAFETY: the caller's promise. The system restores registers from the buffer, of which the target needs only two.
    unsafe {
        let frame = (*(landing as *const Frame)).beneath;
        GetCurrentThreadStackLimits(&mut 0, &mut stack_end);
        if !(super::pointer()..stack_end).contains(&frame) {
            escape(landing);
        }
        RtlCaptureContext(&mut context.0);
        let mut buffer = Buffer([0; 32]);
        let float_controls = context.0.MxCsr as usize | usize::from(context.0.Anonymous.FltSave.ControlWord) << 32;
        (buffer.0[0], buffer.0[2], buffer.0[10], buffer.0[11]) = (frame, frame, target as usize, float_controls);
        let mut record = EXCEPTION_RECORD { ExceptionCode: STATUS_LONGJUMP, NumberParameters: 1, ..Default::default() };
        record.ExceptionInformation[0] = &raw const buffer as usize;
        RtlUnwindEx(frame, target, &mut record, 0, &mut context.0, ptr::null_mut())
    }
}

/// The handler of the frame of `call_out`. A Rust panic goes on.
pub(super) unsafe extern "C-unwind" fn catch(record: &mut EXCEPTION_RECORD, frame: &Frame) -> c_int {
    let (address, target) = (ptr::from_ref(frame).addr(), after_unwinding::<{ Outcome::CAUGHT }> as *const ());
    let is_searching = record.ExceptionFlags & UNWINDING == 0;
    // SAFETY: the code tells what the arguments are. The exception lives on until it has been caught.
    unsafe {
        let exception = match record.ExceptionCode {
            THROWN_BY_GCC if is_searching => {
                let exception = record.ExceptionInformation[0] as *mut Header;
                if !is_caught_by(exception, frame.landing) {
                    return CONTINUE_SEARCH;
                }
                // Each frame that runs destructors stops the unwinding, and then starts it again from these.
                let way_on = [address, target as usize, 0];
                (&mut (*exception).private)[1..4].copy_from_slice(&way_on);
                record.ExceptionInformation[1..4].copy_from_slice(&way_on);
                record.NumberParameters = 4;
                exception
            }
            THROWN_BY_MICROSOFT
                if is_searching && are_in_use() && Thrown::of(record).is_some_and(Thrown::is_of_cxx) =>
            {
                Header::of_lost_cxx_exception()
            }
            THROWN_BY_MICROSOFT if record.ExceptionFlags & TARGET_OF_UNWINDING != 0 => {
                Thrown::of(record).inspect(|thrown| thrown.destroy());
                return CONTINUE_SEARCH;
            }
            _ => return CONTINUE_SEARCH,
        };
        RtlUnwindEx(address, target, record, exception as usize, &mut Context::default().0, ptr::null_mut())
    }
}

/// An exception of Microsoft's C++. It lies on its thrower's stack, so it cannot be kept and thrown on.
#[derive(Clone, Copy)]
struct Thrown {
    object: usize,
    /// A `ThrowInfo`, whose fields are offsets from `image`.
    facts: *const u32,
    image: usize,
}

impl Thrown {
    fn of(record: &EXCEPTION_RECORD) -> Option<Thrown> {
        let [_, object, facts, image, ..] = record.ExceptionInformation;
        (record.NumberParameters >= 4 && facts != 0).then_some(Thrown { object, facts: facts as *const u32, image })
    }

    /// Rust's panics have the same form.
    fn is_of_cxx(self) -> bool {
        let at = |offset: u32| (self.image + offset as usize) as *const u32;
        // SAFETY: the fourth field lists the types that can catch it. Each has a descriptor, which ends in its name.
        unsafe {
            let first_type = at(*at(*self.facts.add(3)).add(1));
            CStr::from_ptr(at(*first_type.add(1)).add(4).cast()) != c"rust_panic"
        }
    }

    /// # Safety
    /// Nothing uses the object again.
    unsafe fn destroy(self) {
        // SAFETY: the second field is the destructor, if there is one.
        unsafe {
            if let offset @ 1.. = *self.facts.add(1) {
                std::mem::transmute::<usize, extern "C" fn(usize)>(self.image + offset as usize)(self.object);
            }
        }
    }
}

/// The handler of a segment's first frame, which does what that of a thread's does.
pub(super) unsafe extern "C" fn report_unhandled(record: *mut EXCEPTION_RECORD, _: usize, at: *mut CONTEXT) -> c_int {
    // SAFETY: the system passes both to a handler.
    unsafe {
        match UnhandledExceptionFilter(&EXCEPTION_POINTERS { ExceptionRecord: record, ContextRecord: at }) {
            EXCEPTION_CONTINUE_EXECUTION => return CONTINUE_EXECUTION,
            EXCEPTION_EXECUTE_HANDLER => _ = TerminateProcess(GetCurrentProcess(), (*record).ExceptionCode as u32),
            _ => {}
        }
    }
    CONTINUE_SEARCH
}
