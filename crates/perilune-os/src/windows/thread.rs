//! Watching a thread from another.

use super::check;
use std::io;
use std::os::windows::io::{AsRawHandle, BorrowedHandle, OwnedHandle};
use std::time::Duration;
use windows_sys::Win32::Foundation::{FILETIME, HANDLE};
use windows_sys::Win32::System::Diagnostics::Debug::{
    CONTEXT, CONTEXT_CONTROL_AMD64, CONTEXT_INTEGER_AMD64, GetThreadContext,
};
use windows_sys::Win32::System::Threading::{GetCurrentThread, GetThreadTimes, ResumeThread, SuspendThread};

/// The system wants more alignment than the declaration has.
#[repr(C, align(16))]
#[derive(Default)]
pub(crate) struct Context(pub CONTEXT);

pub struct Thread(OwnedHandle);

/// The processor time that a thread has used. It advances by the system's tick.
pub fn time_of(thread: HANDLE) -> Duration {
    let [mut created, mut ended, mut system, mut user] = [FILETIME::default(); 4];
    // SAFETY: the call checks the handle, and writes only to the locals.
    unsafe { GetThreadTimes(thread, &mut created, &mut ended, &mut system, &mut user) };
    let units = |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    Duration::from_nanos((units(system) + units(user)) * 100)
}

impl Thread {
    pub fn current() -> io::Result<Thread> {
        // SAFETY: the handle that means "this thread" is always good, and its copy names this one from anywhere.
        unsafe { BorrowedHandle::borrow_raw(GetCurrentThread()) }.try_clone_to_owned().map(Thread)
    }

    pub fn time(&self) -> Duration {
        time_of(self.0.as_raw_handle())
    }

    /// Shows `look` the registers of the thread, which does not run meanwhile. It may hold any lock, even the heap's.
    pub fn while_stopped<T>(&self, look: impl FnOnce(&CONTEXT) -> T) -> io::Result<T> {
        let (handle, mut context) = (self.0.as_raw_handle(), Context::default());
        context.0.ContextFlags = CONTEXT_CONTROL_AMD64 | CONTEXT_INTEGER_AMD64;
        // SAFETY: the handle is open, and the context is aligned. Getting it waits until the thread has stopped.
        unsafe {
            check((SuspendThread(handle) != u32::MAX).into())?;
            let seen = check(GetThreadContext(handle, &mut context.0)).map(|()| look(&context.0));
            ResumeThread(handle);
            seen
        }
    }
}
