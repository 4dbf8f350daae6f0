//! Offering a running state to clients, on a Unix socket.

use super::client::{self, Role};
use super::wire::{self, Writer};
use crate::{Control, attach, lock};
use perilune_os::debugging::{Connection, PrivateListener};
use perilune_os::signal::spawn_without_signals;
use perilune_vm::Vm;
use std::io::{self, BufReader};
use std::net::Shutdown;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

/// How long the server waits for a client that it is getting rid of.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Visit {
    client: Option<Arc<Connection>>,
    /// Whether the client has attached and set its breakpoints.
    is_ready: bool,
    is_closed: bool,
}

struct Shared {
    listener: PrivateListener,
    control: Arc<Control>,
    visit: Mutex<Visit>,
    changed: Condvar,
}

/// A socket on which clients can attach to a state, one at a time. Dropping it ends the session, and removes the file.
pub struct Server(Arc<Shared>);

impl Server {
    /// Only this process's user can connect. A sandbox is refused.
    pub fn listen(vm: &mut Vm, path: &Path) -> io::Result<Server> {
        let control = Control::new(*vm.dialect());
        attach(vm, &control)?;
        let listener = PrivateListener::bind(path).inspect_err(|_| control.is_retired.store(true, Ordering::SeqCst))?;
        let server = Server(Arc::new(Shared { listener, control, visit: Mutex::default(), changed: Condvar::new() }));
        let shared = server.0.clone();
        spawn_without_signals("perilune-dap", move || shared.accept_clients())?;
        Ok(server)
    }

    /// Waits until a client has attached and set its breakpoints, and tells whether one has.
    pub fn wait_for_client(&self, timeout: Option<Duration>) -> bool {
        self.0.wait_until(timeout.unwrap_or(Duration::MAX), |visit| visit.is_ready)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.listener.close();
        // The client's thread takes this for the end of its input, and says that the program has ended.
        self.0.update(|visit| {
            visit.is_closed = true;
            visit.client.iter().for_each(|client| _ = client.shutdown(Shutdown::Read));
        });
        if !self.0.wait_until(PATIENCE, |visit| visit.client.is_none()) {
            lock(&self.0.visit).client.iter().for_each(|client| _ = client.shutdown(Shutdown::Both));
        }
        self.0.control.is_retired.store(true, Ordering::SeqCst);
    }
}

impl Shared {
    fn update(&self, change: impl FnOnce(&mut Visit)) {
        change(&mut lock(&self.visit));
        self.changed.notify_all();
    }

    fn wait_until(&self, timeout: Duration, condition: fn(&Visit) -> bool) -> bool {
        let waited = self.changed.wait_timeout_while(lock(&self.visit), timeout, |visit| !condition(visit));
        condition(&waited.unwrap_or_else(PoisonError::into_inner).0)
    }

    fn accept_clients(self: Arc<Self>) {
        while !lock(&self.visit).is_closed {
            match self.listener.accept() {
                Ok(connection) => self.admit(Arc::new(connection)),
                // The process may be out of descriptors for a while.
                Err(_) => _ = self.wait_until(PATIENCE, |visit| visit.is_closed),
            }
        }
    }

    fn admit(self: &Arc<Self>, connection: Arc<Connection>) {
        // A client that has just left may still be on its way out.
        if !self.wait_until(PATIENCE / 4, |visit| visit.client.is_none()) {
            return turn_away(&connection);
        }
        match &mut *lock(&self.visit) {
            Visit { is_closed: true, .. } => return,
            visit => visit.client = Some(connection.clone()),
        }
        let leave = |visit: &mut Visit| (visit.client, visit.is_ready) = (None, false);
        let (shared, waiter) = (self.clone(), self.clone());
        let spawned = spawn_without_signals("perilune-dap", move || {
            let ready = move || waiter.update(|visit| visit.is_ready = true);
            client::serve(&shared.control, &connection, Role::Attach(Box::new(ready)));
            let _ = connection.shutdown(Shutdown::Both);
            shared.update(leave);
        });
        spawned.unwrap_or_else(|_| self.update(leave));
    }
}

fn turn_away(connection: &Connection) {
    let _ = connection.set_read_timeout(Some(PATIENCE));
    if let Some(Ok(request)) = wire::read_request(&mut BufReader::new(connection)) {
        Writer::new(connection).send(wire::response(&request, Err("another client is attached".into())));
    }
}
