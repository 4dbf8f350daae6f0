//! Internal to Perilune, with no stable API.
//!
//! What the test runner and `cargo xtask` have in common: finding Lua scripts and their records, reading their
//! directives, and running them under a given runtime in a fixed environment.

#![deny(unsafe_code)]

pub mod c_modules;
#[allow(unsafe_code, reason = "it loads C programs")]
pub mod c_programs;
pub mod platform;
mod process;
mod runtime;
mod script;
mod transcript;

use std::path::Path;

pub use process::{Finished, run, run_redirected, short_diff};
pub use runtime::{Mode, Runtime};
pub use script::{Directives, Oracle, Script, find_scripts};
pub use transcript::Transcript;

/// The root of the repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate lies two folders below the root")
}
