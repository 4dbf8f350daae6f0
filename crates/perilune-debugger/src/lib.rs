//! The debugger. Internal to Perilune: nothing here is a stable API.
//!
//! Breakpoints and steps are *traps* on single instructions, so all other code runs as it would, compiled. No hook is
//! used, and a script keeps its own.
//!
//! | part | runs on | job |
//! |---|---|---|
//! | [`Control`] | any thread | What the user wants: breakpoints, stops on errors, a pause. |
//! | `session` | the state's | Turns that into traps, and decides at each whether to stop. |
//! | [`Stop`] | the state's | Looks at, and changes, a stopped program. |
//! | [`Frontend`] | both | Talks to the user: [`dap`], or the `perilune` program's terminal. |
//!
//! # Safety
//!
//! Every function that takes a state is bound by [`perilune_vm`]'s contract, with or without `unsafe`.

#![warn(missing_docs)]

mod breakpoint;
mod control;
pub mod dap;
mod evaluate;
mod failure;
mod places;
mod preview;
mod session;
mod sources;
mod step;
mod stop;
mod variable;

pub use breakpoint::{Breakpoint, BreakpointRequest, SourceFile};
pub use control::{Control, ErrorStops, Frontend, Settings};
pub use preview::printable;
pub use session::{announce_script, attach};
pub use sources::Source;
pub use step::{Resume, Stride};
pub use stop::{Cause, FrameView, Scope, ScopeKind, Selection, Stop, ThreadView, ValueView};

/// A failure, in words for the user.
pub type Outcome<T> = Result<T, String>;

/// Locks a mutex whose value is whole between any two statements, so that a panic cannot have spoilt it.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
