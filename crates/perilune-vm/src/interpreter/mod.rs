//! The interpreter.
//!
//! `execute` runs any decoded instruction in full, and is the definition of what each one does: hooked code runs on
//! it alone, and compiled code calls it for what it does not specialise. `dispatch` runs a private form of the code
//! (`op`, made by `translate`) and handles only the common cases itself. While a JIT is waiting for a function to get
//! hot, its operations detour through `observe`, which records `feedback`.

mod code;
mod count;
mod dispatch;
mod execute;
pub mod feedback;
mod finish;
mod observe;
mod op;
mod quick;
mod threading;
mod translate;

pub use code::{Code, OBSERVED_RUNS};
pub use count::{Counts, CountsFor};
pub(crate) use op::Op;
