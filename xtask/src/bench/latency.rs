//! Measures delays: the start-up, and the collector's longest pauses.

use std::fs;

use anyhow::{Context, Result};
use perilune_testkit::{Runtime, repository};

use super::measure::{Row, Sample, TIMEOUT, least};
use super::{Contender, Role};

/// A start takes about a millisecond, so it is tried this many times as often as a benchmark.
const STARTS_PER_RUN: usize = 30;

/// The kinds of heap in `pauses.lua`.
pub const HEAPS: [&str; 7] = ["array", "hash", "weak_values", "weak_keys", "coroutines", "strings", "finalizers"];

pub fn start_up(contenders: &[Contender], runs: usize) -> Row {
    least("start-up", runtimes(contenders), runs * STARTS_PER_RUN, |runtime| {
        let mut command = runtime.command();
        command.args(["-e", ""]);
        let finished = perilune_testkit::run(command, TIMEOUT)?;
        finished.expect_output(b"")?;
        Ok(Sample::of(&finished))
    })
}

/// The longest pause that `gc_live_heap.lua` sees. At a smaller scale a collector may finish no cycle.
pub fn stall(contenders: &[Contender], runs: usize) -> Row {
    least("stall", runtimes(contenders), runs, |runtime| {
        let record = fs::read(repository().join("bench/workloads/gc_live_heap.scale4.txt"))?;
        longest_stall(runtime, ["workloads/gc_live_heap.lua", "4"], &record)
    })
}

/// Perilune's longest pause while a large heap of one kind stays alive.
pub fn pause(heap: &str, contenders: &[Contender], runs: usize) -> Row {
    let perilune = runtimes(contenders).filter(|(role, _)| *role == Role::Perilune);
    least(heap, perilune, runs, |runtime| longest_stall(runtime, ["support/pauses.lua", heap], b"intact\n"))
}

fn runtimes(contenders: &[Contender]) -> impl Iterator<Item = (Role, &Runtime)> {
    contenders.iter().filter_map(|contender| Some((contender.role(), contender.runtime()?)))
}

/// Runs a script that watches the clock itself. The sample's time is the stall that it reports.
fn longest_stall(runtime: &Runtime, arguments: [&str; 2], record: &[u8]) -> Result<Sample> {
    let mut command = runtime.command();
    command.args(arguments).current_dir(repository().join("bench"));
    let finished = perilune_testkit::run(command, TIMEOUT)?;
    finished.expect_output(record)?;
    let stderr = String::from_utf8_lossy(&finished.stderr);
    let figure = stderr.split_once("longest stall ").and_then(|(_, rest)| rest.split_once(" ms"));
    let milliseconds: f64 = figure.context("it printed no stall")?.0.parse()?;
    Ok(Sample { seconds: milliseconds / 1e3, ..Sample::of(&finished) })
}
