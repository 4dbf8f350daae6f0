//! Looking at running code: frames, names, tracebacks and hooks.

mod debugger;
mod frame;
mod hook;
mod sample;
mod traceback;

pub use debugger::Debugger;
pub use frame::{Frame, FunctionInfo};
pub use hook::HOOK_MARGIN;
pub(crate) use hook::QuickRole;
pub use hook::{Hook, HookEvent, HookFn, HookState, mask};
pub use sample::{SampleObserver, Spender};
