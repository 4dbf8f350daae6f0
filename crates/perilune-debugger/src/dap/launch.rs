//! Starting a program for a client on standard input and output.
//!
//! The process forks, or on Windows starts itself again. The child runs the script, and has the protocol on a socket. The parent relays it, so nothing that
//! the script, a C module or another program reads or writes can mix with it, and it outlives `os.exit` and a crash.

use super::client::{self, Role};
use super::relay;
use crate::breakpoint::explain;
use crate::{Control, Outcome};
use perilune_os::debugging::{Side, set_standard_input, split};
use perilune_os::signal::spawn_without_signals;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::{env, io};

/// The arguments of the request `launch`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    /// The script.
    pub program: String,
    /// Its arguments.
    #[serde(default)]
    pub args: Vec<String>,
    /// Whether to run it with no debugger.
    #[serde(default)]
    pub no_debug: bool,
    #[serde(default)]
    pub(super) stop_on_entry: bool,
    cwd: Option<String>,
    /// A variable with no value is removed.
    #[serde(default)]
    env: BTreeMap<String, Option<String>>,
    /// A file for the script to read.
    stdin: Option<String>,
}

impl Launch {
    /// Gives the process its folder, input and environment, unless anything is wrong with the request.
    pub(super) fn prepare(self) -> Outcome<Launch> {
        let folder = Path::new(self.cwd.as_deref().filter(|cwd| !cwd.is_empty()).unwrap_or("."));
        let complain =
            |what: &str, name: &Path, error| format!("cannot use the {what} {}: {}", name.display(), explain(&error));
        let open = |what, name: &str| {
            let file = File::open(folder.join(name)).and_then(|file| match file.metadata()?.is_dir() {
                true => Err(io::ErrorKind::IsADirectory.into()),
                false => Ok(file),
            });
            file.map_err(|error| complain(what, Path::new(name), error))
        };
        folder.join(".").metadata().map_err(|error| complain("folder", folder, error))?;
        open("program", &self.program)?;
        let input = self.stdin.as_deref().map(|name| open("input", name)).transpose()?;
        for (name, value) in &self.env {
            if name.is_empty() || name.contains(['=', '\0']) || value.as_ref().is_some_and(|it| it.contains('\0')) {
                return Err(format!("cannot set the environment variable {name:?}"));
            }
        }
        input.map_or(Ok(()), |file| set_standard_input(&file)).map_err(|error| explain(&error))?;
        env::set_current_dir(folder).map_err(|error| complain("folder", folder, error))?;
        for (name, value) in &self.env {
            // SAFETY: the only other thread is waiting for this launch.
            unsafe { value.as_ref().map_or_else(|| env::remove_var(name), |value| env::set_var(name, value)) };
        }
        Ok(self)
    }
}

/// Speaks the protocol on standard input and output. This returns only in the process that is to run the script, once
/// the client has launched it and has set its breakpoints.
///
/// # Safety
/// The process has no other thread.
pub unsafe fn launch(control: &Arc<Control>) -> io::Result<Launch> {
    // SAFETY: the caller's promise.
    match unsafe { split() }? {
        Side::Parent { child, connection, output } => relay::run(child, connection, output).map(|never| match never {}),
        Side::Child(connection) => {
            let (control, (start, started)) = (control.clone(), mpsc::channel());
            spawn_without_signals("perilune-dap", move || client::serve(&control, &connection, Role::Launch(start)))?;
            started.recv().map_err(|_| io::Error::other("the client has left"))
        }
    }
}
