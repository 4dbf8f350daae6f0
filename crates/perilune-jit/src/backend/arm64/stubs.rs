//! The fixed pieces of machine code between Rust and compiled code.
//!
//! Compiled frames are dropped by resetting the stack pointer to that of the innermost [`enter`]. The stubs do so
//! themselves, and never return to code that may have been freed. They reach each other only by unconditional branches,
//! which the linker can stretch.

use super::BASE;
use crate::runtime::{self, Reply};
use perilune_os::kept_registers;
use perilune_vm::Vm;
use perilune_vm::layout::{
    CLOSURE_PROTO, PROTO_ENTRY, THREAD_BASE, THREAD_TOP, VALUE_SIZE, VALUE_TAG, VM_DIRECT_CALL, VM_ENTRY_STACK,
    VM_THREAD,
};
use std::arch::naked_asm;

/// Every register at an exit. It lies on the machine stack, just under the frame.
#[repr(C)]
pub struct SavedRegisters {
    pub integers: [u64; 32],
    pub floats: [u64; 32],
}

impl SavedRegisters {
    pub fn base(&self) -> usize {
        self.integers[usize::from(BASE)] as usize
    }

    /// The owner and the exit, in those that `call_foreign` has saved.
    pub fn foreign_call(&self) -> u64 {
        self.integers[10]
    }

    pub fn spill_slot(&self, slot: u32) -> u64 {
        let frame = std::ptr::from_ref(self) as usize + size_of::<SavedRegisters>();
        // SAFETY: only the stubs make one of these, and the frame of the code that called them follows it.
        unsafe { (frame as *const u64).add(slot as usize).read() }
    }
}

/// Applies `str` or `ldr` to the registers that compiled code can have at an exit, and their [`SavedRegisters`].
#[rustfmt::skip]
macro_rules! saved_registers {
    ($op:literal) => {
        concat!(
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 19, 21, 22, 23, 24, 25, 26, 27, 28, 30\n",
            $op, " x\\n, [sp, #8 * \\n]\n",
            ".endr\n",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, ",
            "16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29\n",
            $op, " d\\n, [sp, #256 + 8 * \\n]\n",
            ".endr",
        )
    };
}

/// Makes the frame that [`unwind`] pops, and takes the state from `x0` and a count from `x3`.
macro_rules! begin_run {
    () => {
        concat!(
            "stp x29, x30, [sp, #-176]!\n",
            "mov x29, sp\n",
            kept_registers!("stp"),
            "ldr x15, [x0, #{entry_stack}]\n",
            "str x15, [sp, #160]\n",
            "str x29, [x0, #{entry_stack}]\n",
            "mov x20, x0\n",
            "mov x14, x3",
        )
    };
}

/// Puts the first two arguments in their registers. The count is in `x14`.
macro_rules! load_arguments {
    () => {
        "ldr x6, [x19]
         ldrb w7, [x19, #8]
         ldr x8, [x19, #16]
         ldrb w9, [x19, #24]
         cmp x14, #1
         csel x7, xzr, x7, lo
         csel x9, xzr, x9, ls"
    };
}

/// Puts them in their slots, for which the spare ones of any stack leave room.
macro_rules! store_arguments {
    () => {
        "str x6, [x19]
         strb w7, [x19, #8]
         str x8, [x19, #16]
         strb w9, [x19, #24]"
    };
}

/// Puts a symbol's address in `x14`. The two formats of object files spell that differently.
#[cfg(not(target_vendor = "apple"))]
macro_rules! load_address {
    ($symbol:literal) => {
        concat!("adrp x14, ", $symbol, "\nadd x14, x14, :lo12:", $symbol)
    };
}

#[cfg(target_vendor = "apple")]
macro_rules! load_address {
    ($symbol:literal) => {
        concat!("adrp x14, ", $symbol, "@PAGE\nadd x14, x14, ", $symbol, "@PAGEOFF")
    };
}

const _: () = assert!(VALUE_SIZE == 16 && VALUE_TAG == 8);

/// Runs compiled code. Returns the count of its results, or [`Reply::UNWIND`].
///
/// # Safety
/// `entry` is live compiled code for the current frame, whose base is `base`.
#[unsafe(naked)]
pub unsafe extern "C" fn enter(vm: *mut Vm, entry: usize, base: usize, count: usize) -> Reply {
    naked_asm!(
        begin_run!(),
        "mov x19, x2",
        load_arguments!(),
        "blr x1",
        "stur x6, [x19, #-16]",
        "sturb w7, [x19, #-8]",
        "ldr x15, [x20, #{thread}]",
        "str x19, [x15, #{base}]",
        "mov x0, x14",
        "b {unwind}",
        entry_stack = const VM_ENTRY_STACK,
        thread = const VM_THREAD,
        base = const THREAD_BASE,
        unwind = sym unwind,
    )
}

/// Like [`enter`], but copies `length` words of compiled frames to the stack, and returns `count` results to the last.
///
/// # Safety
/// The words are those from the return address of a `call_runtime` up to its `enter`, and their code is still good.
#[unsafe(naked)]
pub unsafe extern "C" fn reenter(vm: *mut Vm, words: *const usize, length: usize, count: usize) -> Reply {
    naked_asm!(
        begin_run!(),
        "ldr x15, [x20, #{thread}]",
        "ldr x19, [x15, #{base}]",
        "add x2, x1, x2, lsl #3",
        "2:",
        "ldp x3, x4, [x2, #-16]!",
        "stp x3, x4, [sp, #-16]!",
        "cmp x2, x1",
        "b.hi 2b",
        "add sp, sp, #16",
        "br x3",
        entry_stack = const VM_ENTRY_STACK,
        thread = const VM_THREAD,
        base = const THREAD_BASE,
    )
}

/// Returns `x0` from the innermost `enter`.
#[unsafe(naked)]
extern "C" fn unwind() {
    naked_asm!(
        "ldr x15, [x20, #{entry_stack}]",
        "mov sp, x15",
        "ldr x15, [sp, #160]",
        "str x15, [x20, #{entry_stack}]",
        kept_registers!("ldp"),
        "ldp x29, x30, [sp], #176",
        "ret",
        entry_stack = const VM_ENTRY_STACK,
    )
}

/// Returns [`Reply::UNWIND`] from the innermost `enter`, from any depth.
///
/// # Safety
/// No frame since that call owns anything.
#[unsafe(naked)]
pub unsafe extern "C" fn abandon(vm: *mut Vm) -> ! {
    naked_asm!(
        "mov x20, x0",
        "mov x0, #-{negated_code}",
        "b {unwind}",
        negated_code = const Reply::UNWIND.0.wrapping_neg(),
        unwind = sym unwind,
    )
}

/// Calls the C function in `x9`, with what a callback needs to take the exit that `x10` names.
#[unsafe(naked)]
pub extern "C" fn call_foreign() {
    naked_asm!(
        "sub sp, sp, #{size}",
        ".irp n, 10, 19, 21, 22, 23, 24, 25, 26, 27, 28, 30",
        "str x\\n, [sp, #8 * \\n]",
        ".endr",
        ".irp n, 8, 9, 10, 11, 12, 13, 14, 15",
        "str d\\n, [sp, #256 + 8 * \\n]",
        ".endr",
        "mov x10, sp",
        "str x10, [x20, #{direct_call}]",
        "blr x9",
        "ldr x10, [x20, #{direct_call}]",
        "cmp sp, x10",
        "b.ne 2f",
        "str xzr, [x20, #{direct_call}]",
        "ldr x30, [sp, #240]",
        "add sp, sp, #{size}",
        "ret",
        "2:",
        "mov x1, x0",
        "mov x0, x20",
        "bl {finish}",
        "b {unwind}",
        size = const size_of::<SavedRegisters>(),
        direct_call = const VM_DIRECT_CALL,
        finish = sym runtime::finish_direct_call,
        unwind = sym unwind,
    )
}

/// Calls the function in `x14`, and unwinds if it says so. The result is in `x14`.
#[unsafe(naked)]
pub extern "C" fn call_fallible() {
    naked_asm!(
        "str x30, [sp, #-16]!",
        "blr x14",
        "ldr x30, [sp], #16",
        "cmn x0, #{negated_code}",
        "b.eq 2f",
        "mov x14, x0",
        "ret",
        "2:",
        "b {unwind}",
        negated_code = const Reply::UNWIND.0.wrapping_neg(),
        unwind = sym unwind,
    )
}

/// Like `call_fallible`, and then takes the base from the thread, which it leaves in `x15`, and a first result from
/// under the base. The sixth argument is the stack pointer.
#[unsafe(naked)]
pub extern "C" fn call_runtime() {
    naked_asm!(
        "str x30, [sp, #-16]!",
        "mov x5, sp",
        "blr x14",
        "ldr x30, [sp], #16",
        "cmn x0, #{negated_code}",
        "b.eq 2f",
        "mov x14, x0",
        "ldr x15, [x20, #{thread}]",
        "ldr x19, [x15, #{base}]",
        "ldur x6, [x19, #-16]",
        "ldurb w7, [x19, #-8]",
        "ret",
        "2:",
        "b {unwind}",
        negated_code = const Reply::UNWIND.0.wrapping_neg(),
        thread = const VM_THREAD,
        base = const THREAD_BASE,
        unwind = sym unwind,
    )
}

/// The entry of a function that has no compiled code.
#[unsafe(naked)]
pub extern "C" fn interpreter_entry() {
    naked_asm!(
        store_arguments!(),
        "mov x0, x20",
        "mov x1, x19",
        "mov x2, x14",
        "mov x3, sp",
        load_address!("{function}"),
        "b {call_runtime}",
        function = sym runtime::call_interpreter,
        call_runtime = sym call_runtime,
    )
}

/// Where a prologue goes when one of its checks fails, with the frame's extent in `x15`.
#[unsafe(naked)]
pub extern "C" fn refused_entry() {
    naked_asm!(
        store_arguments!(),
        "mov x0, x20",
        "mov x1, x19",
        "mov x2, x14",
        "mov x3, sp",
        "mov x4, x15",
        load_address!("{function}"),
        "str x30, [sp, #-16]!",
        "bl {call_runtime}",
        "ldr x30, [sp], #16",
        "cmn x14, #{negated_retry}",
        "b.eq 2f",
        "ret",
        "2:",
        "ldr x14, [x15, #{top}]",
        "sub x14, x14, x19",
        "lsr x14, x14, #4",
        load_arguments!(),
        "ldur x15, [x19, #-{value_size}]",
        "ldr x15, [x15, #{proto}]",
        "ldr x15, [x15, #{entry}]",
        "br x15",
        function = sym runtime::prepare_entry,
        call_runtime = sym call_runtime,
        negated_retry = const Reply::RETRY.0.wrapping_neg(),
        top = const THREAD_TOP,
        value_size = const VALUE_SIZE,
        proto = const CLOSURE_PROTO,
        entry = const PROTO_ENTRY,
    )
}

/// Takes exit number `x14` of the code whose owner is in `x15`. Only a poll may come back.
#[unsafe(naked)]
pub extern "C" fn exit() {
    naked_asm!(
        "sub sp, sp, #{size}",
        saved_registers!("str"),
        "mov x0, x20",
        "mov x1, sp",
        "mov x2, x14",
        "mov x3, x15",
        "bl {take_exit}",
        "cbz x0, 2f",
        // The frame, whose size is in `x0`, is done with but for its return address.
        "add x1, sp, #{size}",
        "add x1, x1, x0",
        "ldur x30, [x1, #-8]",
        "mov sp, x1",
        "mov x0, x20",
        load_address!("{continue_after_exit}"),
        "b {call_runtime}",
        "2:",
        saved_registers!("ldr"),
        "add sp, sp, #{size}",
        "ret",
        size = const size_of::<SavedRegisters>(),
        take_exit = sym runtime::take_exit,
        continue_after_exit = sym runtime::continue_after_exit,
        call_runtime = sym call_runtime,
    )
}
