//! Offering a state to a debugger.

use crate::{Error, ErrorContext, Lua, Result};
use perilune_debugger::dap::Server;
use std::path::Path;
use std::time::Duration;

/// A socket on which an editor can attach to a state, from [`Lua::listen_for_debugger`].
///
/// Dropping it ends the session, lets a stopped script go on, and removes the socket.
#[must_use = "the socket closes when this is dropped"]
pub struct DebugServer(Server);

impl DebugServer {
    /// Waits until a client has attached and set its breakpoints, or with `None` for good. Tells whether one has.
    pub fn wait_for_client(&self, timeout: impl Into<Option<Duration>>) -> bool {
        self.0.wait_for_client(timeout.into())
    }
}

impl std::fmt::Debug for DebugServer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DebugServer").finish_non_exhaustive()
    }
}

impl Lua {
    /// Speaks the Debug Adapter Protocol on a new Unix socket, which only this process's user can open.
    ///
    /// A client can run any code in the state. While it has a script stopped, the call that runs the script waits, and
    /// its time limits go on counting. This fails for a sandbox, for a state that is already listening, and if `path`
    /// is taken by anything but a socket of this user's that nothing listens on.
    ///
    /// ```
    /// # let path = std::env::temp_dir().join(format!("perilune-example-{}.sock", std::process::id()));
    /// let lua = perilune::Lua::new();
    /// let server = lua.listen_for_debugger(&path)?;
    /// let is_attached = server.wait_for_client(std::time::Duration::from_millis(10));
    /// lua.load("answer = 42").set_name("@answer.lua").exec()?;
    /// # assert!(!is_attached);
    ///
    /// assert!(perilune::Lua::sandboxed().listen_for_debugger(&path).is_err());
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn listen_for_debugger(&self, path: impl AsRef<Path>) -> Result<DebugServer> {
        let path = path.as_ref();
        let server = self.enter(|context| Ok(context.with_vm(|vm| Server::listen(vm, path))))?;
        let server = server.map_err(Error::external);
        server.map(DebugServer).with_context(|_| format!("cannot listen for a debugger on {}", path.display()))
    }
}
