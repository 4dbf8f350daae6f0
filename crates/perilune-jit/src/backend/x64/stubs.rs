//! The fixed pieces of machine code between Rust and compiled code.
//!
//! Compiled frames hold nothing that the Lua stack lacks whenever the runtime has control, so they are dropped by
//! resetting the stack pointer to that of the innermost [`enter`]. The stubs do so themselves, and never return to
//! code that may have been freed.

use super::{BASE, IS_MICROSOFT};
use crate::runtime::{self, Reply};
use perilune_os::unwind_directives;
use perilune_vm::Vm;
use perilune_vm::layout::{
    CLOSURE_PROTO, PROTO_ENTRY, THREAD_BASE, THREAD_TOP, VALUE_SIZE, VALUE_TAG, VM_DIRECT_CALL, VM_ENTRY_STACK,
    VM_THREAD,
};
use std::arch::naked_asm;

/// Every register at an exit. It lies on the machine stack, just under the frame.
#[repr(C)]
pub struct SavedRegisters {
    pub integers: [u64; 16],
    pub floats: [u64; 16],
    padding: u64,
    return_address: u64,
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

/// Puts the first two arguments in their registers. The count is in `rax`.
macro_rules! load_arguments {
    () => {
        "xor ecx, ecx
         mov rsi, [rbx]
         movzx r8d, byte ptr [rbx + 8]
         mov rdi, [rbx + 16]
         movzx r9d, byte ptr [rbx + 24]
         cmp rax, 1
         cmovb r8d, ecx
         cmovbe r9d, ecx"
    };
}

/// Puts them in their slots, for which the spare ones of any stack leave room.
macro_rules! store_arguments {
    () => {
        "mov [rbx], rsi; mov [rbx + 8], r8b; mov [rbx + 16], rdi; mov [rbx + 24], r9b"
    };
}

/// Starts the description of a stub's frame, for Windows' unwinder.
macro_rules! begin {
    ($name:literal) => {
        unwind_directives!(".Lperilune_", $name, ": .seh_proc .Lperilune_", $name)
    };
}

/// Says that the stack has just grown by so many bytes, which completes the frame.
macro_rules! allocated {
    ($bytes:literal) => {
        unwind_directives!(".seh_stackalloc ", $bytes, "\n.seh_endprologue")
    };
}

macro_rules! end {
    () => {
        unwind_directives!(".seh_endproc")
    };
}

const _: () = assert!(VALUE_SIZE == 16 && VALUE_TAG == 8);

/// Runs compiled code. Returns the count of its results, or [`Reply::UNWIND`].
///
/// # Safety
/// `entry` is live compiled code for the current frame, whose base is `base`.
#[unsafe(naked)]
pub unsafe extern "sysv64" fn enter(vm: *mut Vm, entry: usize, base: usize, count: usize) -> Reply {
    naked_asm!(
        begin!("enter"),
        ".irp register, rbp, rbx, r12, r13, r14, r15",
        "push \\register",
        unwind_directives!(".seh_pushreg \\register"),
        ".endr",
        "push qword ptr [rdi + {entry_stack}]",
        allocated!("8"),
        "mov [rdi + {entry_stack}], rsp",
        "mov r14, rdi",
        "mov rbx, rdx",
        "mov rax, rcx",
        "mov rdx, rsi",
        load_arguments!(),
        "call rdx",
        "mov [rbx - 16], rsi",
        "mov [rbx - 8], r8b",
        "mov rcx, [r14 + {thread}]",
        "mov [rcx + {base}], rbx",
        "jmp {unwind}",
        end!(),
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
pub unsafe extern "sysv64" fn reenter(vm: *mut Vm, words: *const usize, length: usize, count: usize) -> Reply {
    naked_asm!(
        begin!("reenter"),
        ".irp register, rbp, rbx, r12, r13, r14, r15",
        "push \\register",
        unwind_directives!(".seh_pushreg \\register"),
        ".endr",
        "push qword ptr [rdi + {entry_stack}]",
        allocated!("8"),
        "mov [rdi + {entry_stack}], rsp",
        "mov r14, rdi",
        "mov rax, rcx",
        "mov rcx, [r14 + {thread}]",
        "mov rbx, [rcx + {base}]",
        "2:",
        "push qword ptr [rsi + 8 * rdx - 8]",
        "dec rdx",
        "jnz 2b",
        "pop rcx",
        "jmp rcx",
        end!(),
        entry_stack = const VM_ENTRY_STACK,
        thread = const VM_THREAD,
        base = const THREAD_BASE,
    )
}

/// Returns `rax` from the innermost `enter`.
#[unsafe(naked)]
extern "sysv64" fn unwind() {
    naked_asm!(
        "mov rsp, [r14 + {entry_stack}]",
        "pop qword ptr [r14 + {entry_stack}]",
        ".irp register, r15, r14, r13, r12, rbx, rbp",
        "pop \\register",
        ".endr",
        "ret",
        entry_stack = const VM_ENTRY_STACK,
    )
}

/// Returns [`Reply::UNWIND`] from the innermost `enter`, from any depth.
///
/// # Safety
/// No frame since that call owns anything.
#[unsafe(naked)]
pub unsafe extern "sysv64" fn abandon(vm: *mut Vm) -> ! {
    naked_asm!(
        "mov r14, rdi",
        "mov rax, {code}",
        "jmp {unwind}",
        code = const Reply::UNWIND.0 as isize,
        unwind = sym unwind,
    )
}

/// Calls the function in `r11` by Microsoft's convention. Its arguments are up to six words, or up to four floats.
#[unsafe(naked)]
pub extern "sysv64" fn call_microsoft() {
    naked_asm!(
        begin!("call_microsoft"),
        "sub rsp, 56",
        allocated!("56"),
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        "mov r8, rdx",
        "mov r9, rcx",
        "mov rcx, rdi",
        "mov rdx, rsi",
        "call r11",
        "add rsp, 56",
        "ret",
        end!(),
    )
}

/// Calls the C function in `r11`, with what a callback needs to take the exit that `r10` names.
#[unsafe(naked)]
pub extern "sysv64" fn call_foreign() {
    naked_asm!(
        begin!("call_foreign"),
        "sub rsp, {size} - 8",
        allocated!("{size} - 8"),
        "mov [rsp + 24], rbx",
        "mov [rsp + 40], rbp",
        ".irp n, 10, 12, 13, 15",
        "mov [rsp + 8 * \\n], r\\n",
        ".endr",
        "mov [r14 + {direct_call}], rsp",
        // A variadic function wants a bound on the number of floats.
        "mov eax, 8",
        ".if {is_microsoft}",
        "call {call_microsoft}",
        ".else",
        "call r11",
        ".endif",
        "cmp [r14 + {direct_call}], rsp",
        "jne 2f",
        "mov qword ptr [r14 + {direct_call}], 0",
        "add rsp, {size} - 8",
        "ret",
        "2:",
        "mov rdi, r14",
        "mov rsi, rax",
        "call {finish}",
        "jmp {unwind}",
        end!(),
        size = const size_of::<SavedRegisters>(),
        direct_call = const VM_DIRECT_CALL,
        is_microsoft = const IS_MICROSOFT as u8,
        call_microsoft = sym call_microsoft,
        finish = sym runtime::finish_direct_call,
        unwind = sym unwind,
    )
}

/// Calls the function in `rax`, and unwinds if it says so.
#[unsafe(naked)]
pub extern "sysv64" fn call_fallible() {
    naked_asm!(
        begin!("call_fallible"),
        "push rax",
        allocated!("8"),
        "call rax",
        "pop rcx",
        "cmp rax, {code}",
        "je {unwind}",
        "ret",
        end!(),
        code = const Reply::UNWIND.0 as isize,
        unwind = sym unwind,
    )
}

/// Like `call_fallible`, and then takes the base from the thread, and a first result from under that. The sixth argument is the stack pointer.
#[unsafe(naked)]
pub extern "sysv64" fn call_runtime() {
    naked_asm!(
        begin!("call_runtime"),
        "mov r9, rsp",
        "push rax",
        allocated!("8"),
        "call rax",
        "pop rcx",
        "cmp rax, {code}",
        "je 2f",
        "mov rcx, [r14 + {thread}]",
        "mov rbx, [rcx + {base}]",
        "mov rsi, [rbx - 16]",
        "movzx r8d, byte ptr [rbx - 8]",
        "ret",
        // One mispredicted return here spares one for each Rust frame that a yield then leaves.
        "2:",
        "lea rcx, [rip + {unwind}]",
        "mov [rsp], rcx",
        "ret",
        end!(),
        code = const Reply::UNWIND.0 as isize,
        thread = const VM_THREAD,
        base = const THREAD_BASE,
        unwind = sym unwind,
    )
}

/// Like `call_runtime`, for code that has pushed its return address and jumped here.
#[unsafe(naked)]
pub extern "sysv64" fn call_yielding() {
    naked_asm!(
        begin!("call_yielding"),
        "mov r9, rsp",
        "push rax",
        allocated!("8"),
        "call rax",
        "cmp rax, {code}",
        "je {unwind}",
        "mov rcx, [r14 + {thread}]",
        "mov rbx, [rcx + {base}]",
        "pop rcx",
        "pop rcx",
        "jmp rcx",
        end!(),
        code = const Reply::UNWIND.0 as isize,
        thread = const VM_THREAD,
        base = const THREAD_BASE,
        unwind = sym unwind,
    )
}

/// The entry of a function that has no compiled code.
#[unsafe(naked)]
pub extern "sysv64" fn interpreter_entry() {
    naked_asm!(
        store_arguments!(),
        "mov rdi, r14",
        "mov rsi, rbx",
        "mov rdx, rax",
        "lea rcx, [rsp + 8]",
        "lea rax, [rip + {function}]",
        "jmp {call_runtime}",
        function = sym runtime::call_interpreter,
        call_runtime = sym call_runtime,
    )
}

/// Where a prologue goes when one of its checks fails, with the frame's extent in `rcx`.
#[unsafe(naked)]
pub extern "sysv64" fn refused_entry() {
    naked_asm!(
        begin!("refused_entry"),
        store_arguments!(),
        "mov r8, rcx",
        "mov rdi, r14",
        "mov rsi, rbx",
        "mov rdx, rax",
        "lea rcx, [rsp + 8]",
        "lea rax, [rip + {function}]",
        "push rax",
        allocated!("8"),
        "call {call_runtime}",
        "pop rdx",
        "cmp rax, {retry}",
        "je 2f",
        "ret",
        "2:",
        "mov rax, [rcx + {top}]",
        "sub rax, rbx",
        "shr rax, 4",
        load_arguments!(),
        "mov rcx, [rbx - {value_size}]",
        "mov rcx, [rcx + {proto}]",
        "jmp qword ptr [rcx + {entry}]",
        end!(),
        function = sym runtime::prepare_entry,
        call_runtime = sym call_runtime,
        retry = const Reply::RETRY.0 as isize,
        top = const THREAD_TOP,
        value_size = const VALUE_SIZE,
        proto = const CLOSURE_PROTO,
        entry = const PROTO_ENTRY,
    )
}

/// Takes exit number `rax` of the code whose owner is in `rcx`. Only a poll may come back.
#[unsafe(naked)]
pub extern "sysv64" fn exit() {
    naked_asm!(
        begin!("exit"),
        "sub rsp, {size} - 8",
        allocated!("{size} - 8"),
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rbx",
        "mov [rsp + 40], rbp",
        "mov [rsp + 48], rsi",
        "mov [rsp + 56], rdi",
        ".irp n, 8, 9, 10, 11, 12, 13, 14, 15",
        "mov [rsp + 8 * \\n], r\\n",
        ".endr",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13",
        "movsd [rsp + 128 + 8 * \\n], xmm\\n",
        ".endr",
        "mov rdi, r14",
        "mov rsi, rsp",
        "mov rdx, rax",
        "call {take_exit}",
        "test rax, rax",
        "jz 2f",
        // The frame, whose size is in `rax`, is done with.
        "lea rsp, [rsp + rax + {size}]",
        "mov rdi, r14",
        "lea rsi, [rsp + 8]",
        "lea rax, [rip + {continue_after_exit}]",
        "jmp {call_runtime}",
        "2:",
        "mov rdx, [rsp + 16]",
        "mov rsi, [rsp + 48]",
        "mov rdi, [rsp + 56]",
        ".irp n, 8, 9, 10, 11",
        "mov r\\n, [rsp + 8 * \\n]",
        ".endr",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13",
        "movsd xmm\\n, [rsp + 128 + 8 * \\n]",
        ".endr",
        "add rsp, {size} - 8",
        "ret",
        end!(),
        size = const size_of::<SavedRegisters>(),
        take_exit = sym runtime::take_exit,
        continue_after_exit = sym runtime::continue_after_exit,
        call_runtime = sym call_runtime,
    )
}
