//! What compiled code calls.
//!
//! The functions of `operations` run no Lua code and never collect, so the caller's registers stay as they are; they
//! decline whatever they cannot do that way. Those of `transfer` hand control to the rest of the VM, and `exit` leaves
//! compiled code in the middle. `effects` declares what each of them may change.

mod c_data;
mod check;
pub mod effects;
mod exit;
mod extensions;
mod operations;
mod transfer;

pub use c_data::*;
pub use check::*;
pub use exit::*;
pub use extensions::*;
pub use operations::*;
pub use transfer::*;
