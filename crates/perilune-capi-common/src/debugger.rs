//! The debugger's socket, for a C host.

use perilune_capi_core::state::State;
use perilune_capi_core::types::Text;
use perilune_debugger::dap::Server;
use perilune_os::OsStrExt;
use std::cell::RefCell;
use std::ffi::{OsStr, c_int};
use std::io::{self, ErrorKind};
use std::time::Duration;

/// The server closes with the state.
#[derive(Default)]
struct Listening(RefCell<Option<Server>>);

fn error_number(error: &io::Error) -> c_int {
    perilune_os::errno::of(error).unwrap_or(match error.kind() {
        ErrorKind::PermissionDenied => libc::EPERM,
        ErrorKind::ResourceBusy => libc::EBUSY,
        // The only path that is refused before the system sees it.
        _ => libc::ENAMETOOLONG,
    })
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_debuglisten(state: State, path: Text) -> c_int {
    state.with_vm(|vm| {
        let server = path.optional().map(|path| Server::listen(vm, OsStr::from_bytes(path).as_ref())).transpose();
        server.map(|server| vm.attachment::<Listening>().0.replace(server)).map_or_else(|it| error_number(&it), |_| 0)
    })
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_debugwait(state: State, milliseconds: c_int) -> c_int {
    let timeout = u64::try_from(milliseconds).ok().map(Duration::from_millis);
    let listening = state.with_vm(|vm| vm.attachment::<Listening>());
    listening.0.borrow().as_ref().is_some_and(|server| server.wait_for_client(timeout)).into()
}

perilune_os::export_functions!(lua_debuglisten lua_debugwait);
