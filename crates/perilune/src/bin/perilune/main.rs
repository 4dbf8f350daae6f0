//! `perilune`: runs Lua programs, with the options, messages and exit statuses of `lua` 5.4 or 5.5.

// Rust's own start-up would ignore SIGPIPE, here and in every child process, and it takes time.
#![no_main]

mod bundle;
mod coverage;
mod debugger;
mod jit_reports;
mod limits;
mod memory_reports;
mod options;
mod repl;
mod reports;
mod respawn;
mod session;
mod terminal;

use bundle::Bundle;
use options::Options;
use perilune_host::setup::Setup;
use perilune_stdlib::console;
// C modules find the API in the program.
use perilune_capi as _;
use std::ffi::{c_char, c_int};

// With that feature the library has them, and is linked only if it is named.
#[cfg(feature = "c-api")]
use perilune as _;
#[cfg(all(not(feature = "c-api"), any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")))]
perilune_capi::export_additions!();

/// Returning to the C library flushes every open stream.
#[unsafe(no_mangle)]
unsafe extern "C" fn main(count: c_int, words: *const *const c_char) -> c_int {
    // SAFETY: only the C library calls this.
    unsafe { perilune_os::process::note_arguments(count, words) };
    perilune_os::process::prepare_program();
    let arguments = perilune_os::process::arguments();
    let succeeded = match Bundle::options_or_else(arguments, |all| Options::parse(all).map(respawn::pass_on_dialect)) {
        Ok(Options { notice: Some(show), setup, .. }) => {
            show(&setup);
            true
        }
        Ok(options) if options.bundle_request.is_made() => bundle::make(&options),
        Ok(options) if options.memory.to_read.is_some() => memory_reports::show_report(&options),
        Ok(mut options) => debugger::prepare(&mut options) && session::run(options),
        Err(usage) => {
            console::write_error(&usage);
            false
        }
    };
    if succeeded { libc::EXIT_SUCCESS } else { libc::EXIT_FAILURE }
}

fn print_version(setup: &Setup) {
    let (own, release) = (env!("CARGO_PKG_VERSION"), setup.spoken().rules().release);
    let text = format!("Perilune {own}, an implementation of Lua {release}, the language of Lua.org, PUC-Rio\n");
    console::write_output(text.as_bytes());
    console::flush_output();
}
