//! Windows on x86-64. A door and a landing are frames of one layout.
//!
//! The system grows a stack, and unwinds it, only within the limits that the thread's environment block has. So each
//! switch exchanges those with the ones in the segment's header. The functions here follow System V, which has their
//! callers save the ten vector registers that Microsoft's convention preserves. Those that they call follow Microsoft's.

use super::{Header, Outcome, seh};
use std::arch::naked_asm;
use std::mem::offset_of;

/// What lies in a door or a landing, under the saved registers.
#[repr(C)]
pub struct Frame {
    /// The home of a callee's four arguments.
    shadow: [usize; 4],
    /// The segment on the other side, or null for a call that stays on its stack.
    header: *const Header,
    /// That of the call out which is running beneath this frame.
    pub landing: usize,
    /// In a landing, the frame that the call runs beneath: itself, or the door.
    pub beneath: usize,
}

const _: () = assert!(size_of::<Frame>() == 56 && offset_of!(Frame, header) == 32 && offset_of!(Frame, beneath) == 48);
const _: () = assert!(offset_of!(Header, door) == 0 && offset_of!(Header, other_limits) == 16);

macro_rules! open_frame {
    () => {
        ".irp register, rbp, rbx, r12, r13, r14, r15
        push \\register
        .seh_pushreg \\register
        .endr
        sub rsp, 56
        .seh_stackalloc 56"
    };
}

macro_rules! close_frame {
    () => {
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp; ret"
    };
}

/// Exchanges `StackBase`, `StackLimit` and `DeallocationStack` with those in the header at `r8`.
macro_rules! exchange_limits {
    () => {
        "movups xmm0, gs:[8]
        mov r10, gs:[0x1478]
        movups xmm1, [r8 + 16]
        mov r11, [r8 + 32]
        movups gs:[8], xmm1
        mov gs:[0x1478], r11
        movups [r8 + 16], xmm0
        mov [r8 + 32], r10"
    };
}

/// Leaves the landing at `rbp`.
macro_rules! land {
    () => {
        concat!(
            "mov r8, [rbp + 32]\ntest r8, r8\njz 3f\n",
            exchange_limits!(),
            "\n3: mov rsp, rbp\nadd rsp, 56\n",
            close_frame!()
        )
    };
}

/// Calls `function` with the stack pointer at `top`, having stored the door in `door`, which starts a header.
#[unsafe(naked)]
pub unsafe extern "sysv64-unwind" fn call_on(argument: usize, function: usize, top: usize, door: *mut usize) {
    naked_asm!(
        ".Lperilune_call_on: .seh_proc .Lperilune_call_on",
        open_frame!(),
        "mov rbp, rsp",
        ".seh_setframe rbp, 0",
        ".seh_endprologue",
        "mov [rcx], rsp",
        "mov [rsp + 32], rcx",
        "mov r8, rcx",
        exchange_limits!(),
        "mov rsp, rdx",
        "mov rcx, rdi",
        "call {first_frame}",
        "mov r8, [rbp + 32]",
        exchange_limits!(),
        "lea rsp, [rbp + 56]",
        close_frame!(),
        ".seh_endproc",
        first_frame = sym first_frame,
    )
}

/// Calls the function in `rsi`. No search for a handler gets beyond a segment, so this reports what none has taken.
#[unsafe(naked)]
extern "C" fn first_frame() {
    naked_asm!(
        ".Lperilune_first_frame: .seh_proc .Lperilune_first_frame",
        ".seh_handler {handler}, @except",
        "sub rsp, 40",
        ".seh_stackalloc 40",
        ".seh_endprologue",
        "call rsi",
        // A frame that is in its epilogue has no handler.
        "nop",
        "add rsp, 40",
        "ret",
        ".seh_endproc",
        handler = sym seh::report_unhandled,
    )
}

/// Calls `function` with three integer arguments, beneath `door` unless that is zero, having stored the landing.
///
/// # Safety
/// `function` is a C function that takes those arguments, or the first of them. Nothing else is beneath the door.
#[unsafe(naked)]
pub unsafe extern "sysv64-unwind" fn call_out(
    first: usize,
    second: usize,
    third: usize,
    function: usize,
    landing: *mut usize,
    door: usize,
) -> Outcome {
    naked_asm!(
        ".Lperilune_call_out: .seh_proc .Lperilune_call_out",
        ".seh_handler {handler}, @except, @unwind",
        open_frame!(),
        ".seh_endprologue",
        "mov [r8], rsp",
        "mov rbp, rsp",
        "mov qword ptr [rsp + 32], 0",
        "test r9, r9",
        "jz 2f",
        "mov r8, [r9 + 32]",
        "mov [rsp + 32], r8",
        exchange_limits!(),
        // To an unwinder, this frame is now whichever the stack pointer is at.
        "mov rsp, r9",
        "2:",
        "mov [rsp + 40], rbp",
        "mov [rbp + 48], rsp",
        "mov rax, rcx",
        "mov r8, rdx",
        "mov rcx, rdi",
        "mov rdx, rsi",
        "call rax",
        "xor edx, edx",
        land!(),
        ".seh_endproc",
        handler = sym seh::catch,
    )
}

/// Returns from the [`call_out`] that stored `landing`.
///
/// # Safety
/// That call is still under way, and no frame since owns anything.
#[unsafe(naked)]
pub unsafe extern "sysv64" fn escape(landing: usize) -> ! {
    naked_asm!("mov rbp, rdi", "mov edx, 1", land!())
}

/// Where an unwinding to the frame of [`call_out`] goes on, with the result in `rax`.
#[unsafe(naked)]
pub extern "C" fn after_unwinding<const ESCAPED: usize>() {
    naked_asm!("mov rbp, [rsp + 40]", "mov edx, {escaped}", land!(), escaped = const ESCAPED)
}

/// Windows cancels no thread.
#[inline(always)]
pub unsafe fn call_cancellable(argument: usize, function: usize) {
    // SAFETY: the caller passes a job and its entry.
    unsafe { std::mem::transmute::<usize, extern "C-unwind" fn(usize)>(function)(argument) }
}
