//! A fast Lua 5.4 runtime.

#[doc(hidden)]
pub mod coverage;
pub mod profiler;
#[doc(hidden)]
pub mod setup;
#[doc(hidden)]
pub mod system;
