//! The Debug Adapter Protocol.
//!
//! A `client` is served by two threads. One reads its requests, and answers those that need no state, so that a
//! blocked script or an idle host does not hold up the editor. The state's own thread answers the rest while it is
//! stopped (`inspect`). A host offers this on a [`Server`]; the `perilune` program gets it by [`launch`].

mod client;
mod inspect;
mod launch;
mod relay;
mod server;
mod wire;

pub use launch::{Launch, launch};
pub use server::Server;
