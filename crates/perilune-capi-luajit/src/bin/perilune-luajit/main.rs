//! `perilune-luajit`: runs Lua programs, with the options, messages and exit statuses of `luajit`, and its C modules.

// Rust's own start-up would ignore SIGPIPE, here and in every child process, and it takes time.
#![no_main]

mod options;
mod repl;
mod session;

use options::Options;
use perilune_stdlib::console;
use std::ffi::{c_char, c_int};

/// Returning to the C library flushes every open stream.
#[unsafe(no_mangle)]
unsafe extern "C" fn main(count: c_int, words: *const *const c_char) -> c_int {
    // SAFETY: only the C library calls this.
    unsafe { perilune_os::process::note_arguments(count, words) };
    perilune_os::process::prepare_program();
    let arguments = perilune_os::process::arguments();
    let succeeded = Options::parse(arguments).map(session::run).inspect_err(|usage| console::write_error(usage));
    if succeeded == Ok(true) { libc::EXIT_SUCCESS } else { libc::EXIT_FAILURE }
}
