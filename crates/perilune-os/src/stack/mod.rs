//! Machine stacks of our own, and the ways between them and a host's.
//!
//! [`Segment::run`] moves to a segment, and leaves a *door* on the stack that it came from. [`call_out`] calls a C
//! function beneath that door, and leaves a *landing*, to which [`escape`] returns. So C code only ever runs on the
//! host's stack. An unwinder goes from such a function straight to the door's frame: a C++ exception or a thread's
//! cancellation meets none of the frames on the segment, some of which are compiled code that it could not cross.

#[cfg_attr(all(target_arch = "x86_64", unix), path = "x86_64.rs")]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "riscv64", path = "riscv64.rs")]
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")), path = "unsupported.rs")]
mod cpu;

pub mod exceptions;

#[cfg(unix)]
mod itanium;
#[cfg(windows)]
mod seh;

pub use cpu::{call_out, escape};
/// Leaves C code as `longjmp` would.
#[cfg(unix)]
pub use escape as long_jump;
#[cfg(windows)]
pub use seh::long_jump;

use crate::process::ForkHandlers;
use std::cell::Cell;
use std::collections::BTreeSet;
#[cfg(unix)]
use std::ffi::c_int;
use std::ffi::c_void;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// Whether this processor has segments and [`escape`].
pub const CAN_SWITCH: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"));

/// What [`call_out`] gives, in two registers.
#[repr(C)]
pub struct Outcome {
    pub result: usize,
    /// Not zero if the function was left by [`escape`], or by an exception.
    pub escaped: usize,
}

impl Outcome {
    /// Says that the result is an exception, which has been caught.
    pub const CAUGHT: usize = 2;
}

#[inline(always)]
pub fn pointer() -> usize {
    let marker = MaybeUninit::<u8>::uninit();
    marker.as_ptr() as usize
}

/// Lies at the top of a segment.
#[repr(C, align(16))]
pub struct Header {
    /// The door of the innermost [`Segment::run`].
    pub door: Cell<usize>,
    /// Free for the segment's user to make a list with.
    pub next: Cell<Option<Segment>>,
    /// The top, the committed limit and the bottom of the stack that is not in use: this one, or the door's.
    #[cfg(windows)]
    pub(crate) other_limits: Cell<[usize; 3]>,
}

/// A stack, which is good until it is unmapped. Only the pages that are touched take memory. It has no guard page,
/// which would cost each two of the 65,000 mappings that a process may have: its user checks the depth.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Segment(NonNull<Header>);

/// The headers of the process's segments.
type Mapped = MutexGuard<'static, BTreeSet<usize>>;

fn mapped() -> Mapped {
    static MAPPED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
    MAPPED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps other threads out of the list while one forks, or the child could find it locked for good.
fn guard_forks() -> bool {
    thread_local!(static HELD: Cell<Option<Mapped>> = const { Cell::new(None) });
    extern "C" fn hold() {
        HELD.set(Some(mapped()));
    }
    extern "C" fn release() {
        HELD.take();
    }
    static IS_GUARDED: LazyLock<bool> = LazyLock::new(|| {
        ForkHandlers { before: Some(hold), in_parent: Some(release), in_child: Some(release) }.install().is_ok()
    });
    *IS_GUARDED
}

impl std::ops::Deref for Segment {
    type Target = Header;

    #[inline(always)]
    fn deref(&self) -> &Header {
        // SAFETY: zeroes are a header, and no copy of a segment is used once it is unmapped.
        unsafe { self.0.as_ref() }
    }
}

impl Segment {
    pub const SIZE: usize = 2 << 20;

    pub fn map() -> Option<Segment> {
        guard_forks().then_some(())?;
        let start = crate::memory::map_stack(Self::SIZE)?;
        let header = NonNull::new(start.wrapping_byte_add(Self::SIZE - size_of::<Header>()).cast())?;
        mapped().insert(header.addr().get());
        #[cfg(windows)]
        Segment(header)
            .other_limits
            .set([0, crate::memory::FIRST_STACK_BYTES, Self::SIZE].map(|depth| start.addr() + Self::SIZE - depth));
        Some(Segment(header))
    }

    /// The segment that the caller is running on, if any. This takes a lock.
    pub fn current() -> Option<Segment> {
        let here = guard_forks().then(pointer)?;
        let header = *mapped().range(here..here + Self::SIZE - size_of::<Header>()).next()?;
        NonNull::new(header as *mut Header).map(Segment)
    }

    /// # Safety
    /// Nothing will run on the segment, or use a copy of it, again.
    pub unsafe fn unmap(self) {
        mapped().remove(&self.addresses().end);
        // SAFETY: the caller's promise.
        unsafe { crate::memory::unmap_stack(self.addresses().start as *mut c_void, Self::SIZE) };
    }

    /// Where frames may lie.
    #[inline(always)]
    pub fn addresses(self) -> Range<usize> {
        let end = self.0.addr().get();
        end + size_of::<Header>() - Self::SIZE..end
    }

    /// Runs `body` with its frames beneath `top`.
    ///
    /// # Safety
    /// `top` is the segment's end or a landing on it, and nothing else uses the part beneath until `body` returns.
    #[inline(always)]
    pub unsafe fn run<T>(self, top: usize, body: impl FnOnce() -> T) -> T {
        // Windows unwinds only within one stack, so a panic is carried over.
        #[cfg(windows)]
        let body = || std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
        let (mut job, outer) = (Job::new(body), self.door.get());
        // SAFETY: the caller's promise, and a job's entry takes the job.
        unsafe { cpu::call_on(&raw mut job as usize, job.entry(), top, self.door.as_ptr()) };
        self.door.set(outer);
        // SAFETY: the entry has returned.
        let result = unsafe { job.result.assume_init() };
        #[cfg(windows)]
        let result = result.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        result
    }
}

/// A closure that is called from assembly. It has no destructor, so the frame that holds it needs no unwinding.
struct Job<F, T> {
    body: ManuallyDrop<F>,
    result: MaybeUninit<T>,
}

impl<F: FnOnce() -> T, T> Job<F, T> {
    #[inline(always)]
    fn new(body: F) -> Self {
        Job { body: ManuallyDrop::new(body), result: MaybeUninit::uninit() }
    }

    /// A C function that takes the job's address. It may be called once, and sets the result.
    #[inline(always)]
    fn entry(&self) -> usize {
        extern "C-unwind" fn run<F: FnOnce() -> T, T>(job: &mut Job<F, T>) {
            // SAFETY: this is the one call.
            job.result.write(unsafe { ManuallyDrop::take(&mut job.body) }());
        }
        run::<F, T> as *const () as usize
    }
}

/// Makes a call to the C library at which the thread may be cancelled. `body` must own nothing that has a destructor.
#[inline(always)]
pub fn cancellable<T>(body: impl FnOnce() -> T) -> T {
    let mut job = Job::new(body);
    // SAFETY: a job's entry takes the job, and has set the result when it returns.
    unsafe {
        cpu::call_cancellable(&raw mut job as usize, job.entry());
        job.result.assume_init()
    }
}

/// The personality routine of the frame that [`cancellable`] makes. It takes a cancellation on to the door.
#[cfg(all(unix, any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")))]
unsafe extern "C-unwind" fn leave_segment(_: c_int, actions: c_int, _: u64, exception: usize, _: usize) -> c_int {
    const FORCE_UNWIND: c_int = 8;
    const CONTINUE_UNWIND: c_int = 8;
    unsafe extern "C-unwind" {
        fn _Unwind_Resume(exception: usize) -> !;
    }
    if let Some(segment) = Segment::current().filter(|_| actions & FORCE_UNWIND != 0) {
        // SAFETY: this is running on the segment, so its door is open. The frames on it are never returned to.
        unsafe { call_out(exception, 0, 0, _Unwind_Resume as *const () as usize, &mut 0, segment.door.get()) };
    }
    CONTINUE_UNWIND
}
