//! Times the hosts of `tests/hosts` on our `libluajit-5.1.so.2` and on the system's.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use perilune_testkit::{Finished, repository};

use super::Role;
use super::measure::{Row, Sample, TIMEOUT, least};

pub const HOSTS: [&str; 4] = ["neovim", "neovim_start", "love", "nginx"];
/// Each is 10,000 requests.
const ROUNDS: usize = 12;

/// `folder` holds our library.
pub fn time(host: &str, folder: &Path, runs: usize) -> Row {
    let libraries = [(Role::Perilune, Some(folder)), (Role::LuaJit, None)];
    least(host, libraries.iter().map(|(role, library)| (*role, library)), runs, |library| {
        let finished = run(host, *library, 0)?;
        let seconds = figures(&finished, "host:").concat().into_iter().reduce(|sum, time| sum + time);
        Ok(Sample { seconds: seconds.context("it printed no time")?, ..Sample::of(&finished) })
    })
}

/// The resident megabytes of nginx's worker after each round of requests.
pub fn worker_memory(library: Option<&Path>) -> Result<Vec<f64>> {
    Ok(figures(&run("nginx", library, ROUNDS)?, "resident:").concat().iter().map(|size| size / 1024.0).collect())
}

fn run(host: &str, library: Option<&Path>, rounds: usize) -> Result<Finished> {
    let folder = repository().join("tests/hosts");
    let mut command = Command::new(folder.join("run"));
    command.arg(host).args(library).env("ROUNDS", rounds.to_string());
    let finished = perilune_testkit::run(command, TIMEOUT)?;
    finished.expect_output(&fs::read(folder.join(host).join("record.out"))?).map(|()| finished)
}

/// The numbers on each line of standard error that starts with `label`.
fn figures(finished: &Finished, label: &str) -> Vec<Vec<f64>> {
    let numbers = |line: &str| Some(line.strip_prefix(label)?.split_whitespace().flat_map(str::parse).collect());
    String::from_utf8_lossy(&finished.stderr).lines().filter_map(numbers).collect()
}
