//! How calls to the operating system are made and reported.

use std::ffi::{CStr, CString, c_int};
use std::io;

use perilune_bytecode::{before_nul, to_c_string};
use perilune_os::errno;
use perilune_os::files::InputFile;
use perilune_os::process::Ending;
use perilune_vm::{Result, Value, Vm};

/// The error number of a failed call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Errno(pub c_int);

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Errno {
        Errno(errno::of(&error).unwrap_or(libc::EINVAL))
    }
}

impl Errno {
    pub fn last() -> Errno {
        Errno(errno::get())
    }

    /// The outcome of the call that has just been made.
    #[inline]
    pub fn unless(succeeded: bool) -> Result<(), Errno> {
        if succeeded { Ok(()) } else { Err(Errno::last()) }
    }

    pub fn message(self) -> Vec<u8> {
        if self.0 == 0 { b"(no extra info)".to_vec() } else { errno::message(self.0) }
    }

    /// Nil, the message and the number.
    pub fn results(self, vm: &mut Vm, name: Option<&CStr>) -> Result<[Value; 3]> {
        let (name, colon) = name.map_or((&[][..], &[][..]), |name| (name.to_bytes(), b": "));
        let message = vm.new_joined_string(&[name, colon, &self.message()])?;
        Ok([Value::NIL, message.into(), i64::from(self.0).into()])
    }

    /// Ends a native with those results.
    pub fn give(self, vm: &mut Vm, name: Option<&CStr>) -> Result<usize> {
        vm.retrying([], |vm| self.results(vm, name).and_then(|results| vm.push_all(results)))
    }
}

/// Runs `open`, and again after a collection if descriptors have run out, since dropped files may be holding them.
/// This is a safepoint, at which finalizers run.
pub fn with_descriptor<T>(vm: &mut Vm, open: impl Fn() -> Result<T, Errno>) -> Result<Result<T, Errno>> {
    match open() {
        Err(Errno(libc::EMFILE | libc::ENFILE | libc::ENOMEM)) if vm.collector.is_running() && !vm.is_finalizing() => {
            vm.collect_garbage();
            vm.leave_if_closed().map(|()| open())
        }
        outcome => Ok(outcome),
    }
}

/// Opens a file for reading, as [`with_descriptor`] does.
pub fn open_to_read(vm: &mut Vm, path: &[u8]) -> Result<Result<InputFile, Errno>> {
    // The name would be copied before the system could refuse it.
    if path.len() >= perilune_os::c::PATH_MAX {
        return Ok(Err(Errno(libc::ENAMETOOLONG)));
    }
    if let Some(contents) = crate::package::embedded_file(vm, path) {
        return with_descriptor(vm, || Ok(perilune_os::image::memory_file(contents)?.into()));
    }
    let path = perilune_bytecode::to_c_string(path);
    with_descriptor(vm, || InputFile::open(&path).map_err(Errno::from))
}

/// Returns true, or what went wrong with the file called `name`.
pub fn give_outcome(vm: &mut Vm, outcome: Result<(), Errno>, name: Option<&CStr>) -> Result<usize> {
    match outcome {
        Ok(()) => vm.give(true),
        Err(errno) => errno.give(vm, name),
    }
}

/// Returns how a process ended, given the status that `system` or `pclose` has just returned.
pub fn give_exit_status(vm: &mut Vm, status: c_int) -> Result<usize> {
    let (how, code) = match Ending::of(status) {
        // On Windows a process may also end with that status.
        _ if status == -1 && errno::get() != 0 => return Errno::last().give(vm, None),
        Ending::Signal(number) => ("signal", number),
        Ending::Exit(code) => ("exit", code),
    };
    vm.retrying([], |vm| {
        let how = vm.new_string(how.as_bytes())?;
        vm.push_all([(status == 0).then_some(true).into(), how.into(), i64::from(code).into()])
    })
}

/// A string argument as C sees it: up to its first zero. This is a safepoint.
pub fn check_c_string(vm: &mut Vm, position: usize) -> Result<CString> {
    let string = vm.check_string(position)?;
    let text = before_nul(string.bytes());
    vm.retrying([], |vm| vm.check_room_to_copy(text.len())).map(|()| to_c_string(text))
}
