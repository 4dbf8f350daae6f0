//! Runs the test suite of Lua 5.4.8 or 5.5.0, unmodified.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use perilune_testkit::{Mode, Runtime};

use crate::flags::{Suite, modes};
use crate::programs;

const TIMEOUT: Duration = Duration::from_secs(1800);
/// The suite takes a locale whose name is accepted to be installed. musl accepts any, so there Lua itself fails it.
const ONLY_THE_C_LOCALE: &str = "local set = os.setlocale function os.setlocale(name, ...) return (name or 'C') == 'C' and set(name, ...) or nil end";
const LAST_LINES: usize = 10;
/// What the complete suite loads.
const C_MODULES: [&str; 5] = ["libs/lib1.so", "libs/lib11.so", "libs/lib2.so", "libs/lib21.so", "libs/lib2-v2.so"];

pub fn run(flags: &Suite, perilune: &Path) -> Result<()> {
    let (variable, release) = if flags.lua55 { ("LUA55_TESTS", "5.5.0") } else { ("LUA_TESTS", "5.4.8") };
    let suite = programs::from_variable(variable, &format!("the `testes` folder of Lua {release}"))?;
    ensure!(suite.join("all.lua").is_file(), "{variable} names a folder without all.lua");
    if flags.complete {
        programs::require_prepared(variable, &suite, &C_MODULES)?;
    }
    let mut failed = 0;
    for &mode in modes(&flags.jit, &Mode::JIT) {
        // The suite writes beside its files, so each run gets a copy.
        let scratch = tempfile::tempdir()?;
        let copy = scratch.path().join("testes");
        copy_writable(&suite, &copy)?;
        // The suite starts the program again, with no options, so the program's name must choose the dialect.
        let program = if flags.lua55 { scratch.path().join("lua5.5") } else { perilune.to_owned() };
        if flags.lua55 {
            perilune_os::files::make_alias(perilune, &program)?;
        }
        let mut command = Runtime::perilune(&program, mode).command();
        if !flags.complete {
            command.arg("-e_U=true");
        }
        if perilune_testkit::platform::is("musl") {
            command.args(["-e", ONLY_THE_C_LOCALE]);
        }
        command.arg("all.lua").current_dir(&copy);

        let finished = perilune_testkit::run(command, TIMEOUT)?;
        let stdout = String::from_utf8_lossy(&finished.stdout);
        let lines: Vec<&str> = stdout.lines().collect();
        if finished.succeeded() && lines.iter().any(|line| line.starts_with("final OK")) {
            println!("{mode}: final OK in {:.1} s of CPU time", finished.cpu.as_secs_f64());
        } else {
            failed += 1;
            let last = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
            println!("{mode}: FAILED\n{last}\n{}", finished.ending());
        }
    }
    ensure!(failed == 0, "the suite failed in {failed} modes");
    Ok(())
}

/// Follows links, and leaves permissions behind.
fn copy_writable(from: &Path, to: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(from).follow_links(true) {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() { fs::create_dir(copy) } else { fs::write(copy, fs::read(entry.path())?) }?;
    }
    Ok(())
}
