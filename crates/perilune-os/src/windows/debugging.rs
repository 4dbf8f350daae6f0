//! What a debugger needs: a private pipe, a child whose streams are apart from the protocol, and Ctrl-C as a pause.

use super::{c, check, own, pipe};
use crate::debugging::{Ending, Side};
use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, PipeReader};
use std::os::windows::io::{AsRawHandle, IntoRawHandle, OwnedHandle};
use std::path::PathBuf;
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, ptr, thread};
use windows_sys::Win32::Foundation::{HANDLE, HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Console::{GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
    TerminateJobObject,
};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;

pub use super::pipe::{Connection, PrivateListener};

/// Tells a child that it is one, and has the number of the handle that leads to its parent.
const VARIABLE: &str = "PERILUNE_DEBUGGER_HANDLE";
/// What a child that was killed is said to have died of, as on Unix.
const SIGKILL: c_int = 9;
/// An unnamed pipe cannot be waited for.
const POLLING_INTERVAL: Duration = Duration::from_millis(2);

/// A process in a job of its own.
pub struct Child {
    process: RefCell<process::Child>,
    job: OwnedHandle,
    is_killed: Cell<bool>,
}

fn set_inherited(handle: HANDLE, is_inherited: bool) -> io::Result<()> {
    // SAFETY: the call checks the handle.
    check(unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, is_inherited.into()) })
}

/// Starts the program again with the same arguments, so that the child comes here too. It dies with its parent.
///
/// # Safety
/// The process has no other thread.
pub unsafe fn split() -> io::Result<Side> {
    if let Some(handle) = env::var(VARIABLE).ok().and_then(|number| number.parse::<usize>().ok()) {
        set_inherited(handle as HANDLE, false)?;
        // SAFETY: the caller's promise. The parent made the handle for this, and the stream has not been used yet.
        unsafe {
            env::remove_var(VARIABLE);
            // The C runtime cannot buffer by lines.
            c::setvbuf(c::stdout(), ptr::null_mut(), libc::_IONBF, 0);
            c::setvbuf(c::stderr(), ptr::null_mut(), libc::_IONBF, 0);
            return Connection::new(own(handle as HANDLE)?).map(Side::Child);
        }
    }
    let name = PathBuf::from(format!("perilune-{:016x}", RandomState::new().hash_one(process::id())));
    let (near, far) = (pipe::create(&name, true)?, pipe::open(&name)?);
    set_inherited(far.as_raw_handle(), true)?;
    for stream in [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE] {
        // SAFETY: the call takes only a number.
        let _ = set_inherited(unsafe { GetStdHandle(stream) }, false);
    }
    let (output, errors, job) = (io::pipe()?, io::pipe()?, new_job()?);
    let mut command = Command::new(env::current_exe()?);
    command.args(env::args_os().skip(1)).env(VARIABLE, far.as_raw_handle().addr().to_string());
    let mut process = command.stdin(Stdio::null()).stdout(output.1).stderr(errors.1).spawn()?;
    // SAFETY: both handles are open. The child starts nothing until it has been sent a request.
    check(unsafe { AssignProcessToJobObject(job.as_raw_handle(), process.as_raw_handle()) })
        .inspect_err(|_| _ = process.kill())?;
    let child = Child { process: process.into(), job, is_killed: false.into() };
    Ok(Side::Parent { child, connection: Connection::new(near)?, output: [output.0, errors.0] })
}

/// A job whose processes end when it is closed.
fn new_job() -> io::Result<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let (size, limits) = (size_of_val(&limits) as u32, ptr::from_ref(&limits).cast());
    // SAFETY: the handle is new, and the limits have the size that is given.
    unsafe {
        let job = own(CreateJobObjectW(ptr::null(), ptr::null()))?;
        check(SetInformationJobObject(job.as_raw_handle(), JobObjectExtendedLimitInformation, limits, size))?;
        Ok(job)
    }
}

/// Has standard input come from `file`.
pub fn set_standard_input(file: &File) -> io::Result<()> {
    let handle = file.try_clone()?.into_raw_handle();
    // SAFETY: the descriptor takes the handle, and is closed once it has been copied.
    c::forgiving(|| unsafe {
        let descriptor = libc::open_osfhandle(handle as isize, libc::O_RDONLY | libc::O_TEXT);
        let outcome = if libc::dup2(descriptor, 0) == 0 { Ok(()) } else { Err(super::errno::last_error()) };
        libc::close(descriptor);
        outcome
    })
}

impl Child {
    /// Kills it, and the programs that it has started.
    pub fn kill(&self) {
        self.is_killed.set(true);
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.job.as_raw_handle(), libc::EXIT_FAILURE as u32) };
    }

    /// How it has ended, if it has.
    pub fn ending(&self) -> Option<Ending> {
        let status = self.process.borrow_mut().try_wait().ok()??.code()?;
        Some(if self.is_killed.get() { Ending::Killed(SIGKILL) } else { Ending::Exited(status) })
    }
}

/// Nothing if the pipe is empty and has no writer.
fn peek(pipe: &PipeReader) -> Option<usize> {
    let (pipe, mut count) = (pipe.as_raw_handle(), 0);
    // SAFETY: the call writes only to the local.
    let succeeded = unsafe { PeekNamedPipe(pipe, ptr::null_mut(), 0, ptr::null_mut(), &mut count, ptr::null_mut()) };
    (succeeded != 0).then_some(count as usize)
}

/// Waits until one of the pipes can be read without blocking, or for `timeout`. Tells which can.
pub fn wait_readable<const N: usize>(pipes: [Option<&PipeReader>; N], timeout: Duration) -> [bool; N] {
    let started = Instant::now();
    loop {
        let ready = pipes.map(|pipe| pipe.is_some_and(|pipe| peek(pipe) != Some(0)));
        if ready.contains(&true) || started.elapsed() >= timeout {
            return ready;
        }
        thread::sleep(POLLING_INTERVAL);
    }
}

/// How many bytes wait in a pipe.
pub fn bytes_waiting(pipe: &PipeReader) -> usize {
    peek(pipe).unwrap_or(0)
}

/// Has the next Ctrl-C call `handler`, and the one after it end the process.
///
/// # Safety
/// The handler does only what a signal handler may.
pub unsafe fn pause_on_next_interrupt(handler: extern "C" fn(c_int)) {
    // SAFETY: the caller's promise.
    unsafe { super::signal::on_next_interrupt(Some(handler)) }
}
