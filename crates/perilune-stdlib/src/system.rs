//! How calls to the operating system are made and reported.

use std::ffi::{CStr, CString, c_int};

use perilune_bytecode::to_c_string;
use perilune_os::errno;
use perilune_os::process::Ending;
use perilune_vm::{Result, Value, Vm};

/// The error number of a failed call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Errno(pub c_int);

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
        let prefix = name.map_or(Vec::new(), |name| [name.to_bytes(), b": "].concat());
        let message = vm.new_string(&[prefix, self.message()].concat())?;
        Ok([Value::NIL, message.into(), i64::from(self.0).into()])
    }

    pub fn give(self, vm: &mut Vm, name: Option<&CStr>) -> Result<usize> {
        let results = self.results(vm, name)?;
        vm.push_all(results)
    }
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
        _ if status == -1 => return Errno::last().give(vm, None),
        Ending::Signal(number) => ("signal", number),
        Ending::Exit(code) => ("exit", code),
    };
    let how = vm.new_string(how.as_bytes())?;
    vm.push_all([(status == 0).then_some(true).into(), how.into(), i64::from(code).into()])
}

/// A string argument as C sees it: up to its first zero.
pub fn check_c_string(vm: &mut Vm, position: usize) -> Result<CString> {
    Ok(to_c_string(vm.check_string(position)?.bytes()))
}
