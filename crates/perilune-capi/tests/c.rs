//! Runs the C programs under `tests/c`, whose records are Lua 5.4.8's.

use anyhow::{Result, ensure};
use perilune_testkit::Mode;
use perilune_testkit::c_programs::{Reference, Suite, host, run, trial};

static SUITE: Suite = Suite {
    folder: env!("CARGO_MANIFEST_DIR"),
    borrows_from: None,
    scratch: env!("CARGO_TARGET_TMPDIR"),
    dll: "lua54.dll",
    reference,
};

/// The cases of `misuse.c`, and the complaint for each.
const MISUSES: [(&str, &str); 10] = [
    ("pop", "not enough values on the stack"),
    ("index", "invalid index"),
    ("overflow", "stack overflow (lua_checkstack is missing)"),
    ("results", "not enough values on the stack"),
    ("call", "not enough values on the stack"),
    ("table", "table expected"),
    ("buffer", "the stack is unbalanced around a buffer"),
    ("close", "a to-be-closed slot is moved"),
    ("states", "values are moved between independent states"),
    ("suspended", "a call on a suspended or dead thread"),
];

fn main() -> Result<()> {
    // Nothing else here refers to the crate, which would then not be linked.
    std::hint::black_box(perilune_capi::perilune_use_exceptions as *const ());
    let misuse = trial("a_debug_build_reports_misuse", misuse_is_reported);
    SUITE.main(vec![misuse.with_ignored_flag(!cfg!(debug_assertions))])
}

fn reference() -> Result<Reference> {
    Reference::beside_program("LUA_REFERENCE")
}

fn misuse_is_reported() -> Result<()> {
    let program = SUITE.build_for_perilune(&SUITE.path("tests/c/support/misuse.c"), "perilune")?;
    for (case, complaint) in MISUSES {
        let mut command = host(&[], Mode::On)?;
        command.env("MISUSE", case).env("RUST_BACKTRACE", "0");
        let finished = run(command, &program)?;
        let reported = String::from_utf8_lossy(&finished.stderr).contains(&format!("C API misuse: {complaint}"));
        ensure!(reported && !finished.succeeded(), "{case}: {}", finished.ending());
    }
    Ok(())
}
