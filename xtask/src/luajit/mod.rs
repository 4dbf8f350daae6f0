//! Runs OpenResty's two test suites on `perilune-luajit`, unmodified, and a program that uses ljsyscall.

mod cases;
mod files;

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use perilune_testkit::{Mode, Runtime};

use crate::flags::{Luajit, modes};
use crate::programs;

const TIMEOUT: Duration = Duration::from_secs(120);

pub fn run(flags: &Luajit, perilune: &Path) -> Result<()> {
    let files = programs::from_variable("LUAJIT_TESTS", "a checkout of openresty/luajit2-test-suite")?;
    let cases = programs::from_variable("LUAJIT2_TESTS", "the `t` folder of openresty/luajit2")?;
    let ljsyscall = programs::from_variable("LJSYSCALL", "the folder that holds ljsyscall's syscall.lua")?;
    let oracle = programs::luajit2()?;
    let (files, cases) = (files::Suite::prepare(&files, &oracle)?, cases::read(&cases)?);
    let mut failed = 0;
    for &mode in modes(&flags.jit, &Mode::JIT) {
        let runtime = Runtime::perilune(&perilune.with_file_name("perilune-luajit"), mode);
        for outcome in
            [cases::check(&cases, &runtime), files.check(&runtime), check_ljsyscall(&ljsyscall, &runtime, &oracle)]
        {
            failed += usize::from(outcome.is_err());
            println!("{mode}: {}", outcome.unwrap_or_else(|error| format!("FAILED: {error}")));
        }
    }
    ensure!(failed == 0, "{failed} runs failed");
    Ok(())
}

fn check_ljsyscall(library: &Path, runtime: &Runtime, oracle: &Runtime) -> Result<String> {
    let run = |runtime| {
        let scratch = tempfile::tempdir()?;
        std::fs::write(scratch.path().join("test.lua"), include_str!("ljsyscall.lua"))?;
        let mut command = command(runtime, scratch.path(), "test.lua");
        command.env("LUA_PATH", library.join("?.lua"));
        perilune_testkit::run(command, TIMEOUT)
    };
    let expected = run(oracle)?;
    expected.expect_success()?;
    run(runtime)?.expect_output(&expected.stdout).map(|()| "ljsyscall agrees".to_owned())
}

fn command(runtime: &Runtime, folder: &Path, script: &str) -> Command {
    let mut command = runtime.command();
    command.arg(script).current_dir(folder);
    command
}
