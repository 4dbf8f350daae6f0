//! Calls. Every frame, Lua or native, lives on its thread's stack: the function, and then its registers or values.
//!
//! The spare bytes of the function's slot hold a [`Link`] to the caller, so there is no other record of a call.
//! The *driver* runs frames until the one that it was started for returns. `pcall`, metamethods and iterators only
//! push a frame and go back to the driver, which is why a yield can cross them.

mod close;
mod coroutine;
mod driver;
pub(crate) mod exceptions;
mod host;
mod link;
mod outcall;
mod parked;
mod protect;
mod reset;
mod suspend;

pub(crate) use coroutine::PendingContinuation;
pub use coroutine::{Continuation, CoroutineStatus, Resumed};
pub(crate) use driver::FRAME_PUSHED;
pub use driver::Step;
pub use host::MAX_C_LEVELS;
pub use link::{Link, LinkKind};
pub(crate) use outcall::Outcall;
pub use outcall::Visit;
pub use parked::Resumer;
pub use protect::Handler;
pub(crate) use protect::Protection;
pub(crate) use reset::ClosedThread;
pub use suspend::RestOfNative;
