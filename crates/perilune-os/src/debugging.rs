//! What a debugger needs: a private channel, a child whose streams are apart from the protocol, and Ctrl-C as a pause.

use std::ffi::c_int;
use std::io::PipeReader;

pub use crate::system::debugging::*;

/// Which of the two processes [`split`] has returned in.
pub enum Side {
    /// The original, which keeps its standard streams.
    Parent {
        /// The other process.
        child: Child,
        /// Leads to it.
        connection: Connection,
        /// Its standard output and standard error.
        output: [PipeReader; 2],
    },
    /// The copy, whose standard input is empty. No program that it starts inherits the connection.
    Child(Connection),
}

/// How a [`Child`] ended.
pub enum Ending {
    /// With this status.
    Exited(c_int),
    /// By this signal.
    Killed(c_int),
}
