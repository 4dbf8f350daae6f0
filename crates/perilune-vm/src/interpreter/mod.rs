//! The interpreter.
//!
//! `execute` runs any decoded instruction in full, and is the definition of what each one does: a first call runs on
//! it alone (`once`), and compiled code calls it for what it does not specialise. `dispatch` runs a private form of the code
//! (`op`, made by `translate`) and handles only the common cases itself. When a JIT takes a sample of a function,
//! its operations detour through `observe`, which records `feedback`.

mod code;
mod count;
mod dispatch;
mod execute;
pub mod feedback;
mod finish;
mod observe;
mod once;
mod op;
mod plans;
mod quick;
mod threading;
mod translate;
mod trap;
mod varargs;

pub use code::{Code, EAGER_RUNS, Tally};
pub use count::{Counts, CountsFor};
pub(crate) use op::Op;
