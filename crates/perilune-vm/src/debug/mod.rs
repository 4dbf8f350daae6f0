//! Looking at running code: frames, names, tracebacks and hooks.

mod frame;
mod hook;
mod traceback;

pub use frame::{Frame, FunctionInfo};
pub use hook::{Hook, HookEvent, HookFn, HookState, mask};
