//! A fast Lua 5.4 runtime.

#[doc(hidden)]
pub mod setup;
