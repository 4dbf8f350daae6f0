//! Finds Perilune, its peers and the outside suites. All paths are absolute, since scripts run in their own folders.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use perilune_testkit::{Runtime, repository};

use crate::install;

/// The given program, or else the release build, brought up to date.
pub fn perilune(given: Option<&Path>) -> Result<PathBuf> {
    if let Some(given) = given {
        ensure!(given.is_file(), "--perilune: {} is not a file", given.display());
        return Ok(path::absolute(given)?);
    }
    let status = Command::new(env!("CARGO"))
        .args(["build", "--release", "--bin", "perilune", "--bin", "perilune-luajit", "--target-dir"])
        .arg(target_folder()?)
        .current_dir(repository())
        .status()?;
    ensure!(status.success(), "cannot build perilune");
    Ok(target_folder()?.join(format!("release/perilune{}", perilune_os::platform::PROGRAM_SUFFIX)))
}

/// Builds the C module that the `c_api` benchmarks load, beside its source.
pub fn build_benchmark_module(api: &install::Api) -> Result<()> {
    let mut compiler = install::c_compiler();
    compiler.args(["-O2", "-shared", "-fPIC", "-o", "crossing.so", "crossing.c", "-I"]).arg(api.headers());
    install::succeed(compiler.current_dir(repository().join("bench/c_api/support")))
}

/// Builds a benchmark's twin in C. Lua rounds every product, so C may not fuse them if it is to print the same.
pub fn build_c_twin(source: &Path, program: &Path) -> Result<()> {
    install::succeed(install::c_compiler().args(["-O2", "-ffp-contract=off", "-o"]).args([program, source]).arg("-lm"))
}

/// The first line that the C compiler prints for `--version`.
pub fn c_compiler_version() -> Result<String> {
    Ok(output_of(install::c_compiler().arg("--version"))?.lines().next().unwrap_or_default().to_owned())
}

pub fn target_folder() -> Result<PathBuf> {
    Ok(path::absolute(env::var_os("CARGO_TARGET_DIR").map_or_else(|| repository().join("target"), PathBuf::from))?)
}

/// The target that cargo builds for by default.
pub fn host_target() -> Result<String> {
    let rustc = env::var_os("RUSTC").unwrap_or("rustc".into());
    Ok(output_of(Command::new(rustc).args(["--print", "host-tuple"]))?.trim().to_owned())
}

/// What a command that must succeed prints.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("{command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

pub fn reference() -> Result<Runtime> {
    release_of_lua("LUA_REFERENCE", "Lua 5.4.8")
}

pub fn reference_55() -> Result<Runtime> {
    release_of_lua("LUA55_REFERENCE", "Lua 5.5.0")
}

/// Other releases print other things, so the version is checked.
fn release_of_lua(variable: &str, release: &str) -> Result<Runtime> {
    let runtime = Runtime::lua(&from_variable(variable, &format!("the `lua` program of {release}"))?);
    let version = version(&runtime)?;
    ensure!(version == release, "{variable} must be {release}, not `{version}`");
    Ok(runtime)
}

pub fn luajit() -> Result<Runtime> {
    Ok(Runtime::luajit(&from_variable("LUAJIT", "the program of LuaJIT 2.1")?))
}

pub fn luajit2() -> Result<Runtime> {
    Ok(Runtime::luajit(&from_variable("LUAJIT2", "the program of OpenResty's LuaJIT")?))
}

/// The first two words that `-v` prints.
pub fn version(runtime: &Runtime) -> Result<String> {
    let mut command = runtime.command();
    command.arg("-v");
    let finished = perilune_testkit::run(command, Duration::from_secs(60))?;
    Ok(String::from_utf8_lossy(&finished.stdout)
        .split_whitespace()
        .take(2)
        .collect::<Vec<_>>()
        .join(" ")
        .replace(',', ""))
}

pub fn from_variable(name: &str, meaning: &str) -> Result<PathBuf> {
    let path = env::var_os(name).with_context(|| format!("{name} is not set; it names {meaning}"))?;
    fs::metadata(&path).with_context(|| format!("{name} names {}", path.display()))?;
    Ok(path::absolute(path)?)
}

/// Fails unless the outside suite in `folder`, which `variable` names, comes with these compiled files.
pub fn require_prepared(variable: &str, folder: &Path, files: &[&str]) -> Result<()> {
    let missing: Vec<&str> = files.iter().copied().filter(|file| !folder.join(file).is_file()).collect();
    ensure!(missing.is_empty(), "{variable} names a folder without {}; see docs/testing.md", missing.join(", "));
    Ok(())
}
