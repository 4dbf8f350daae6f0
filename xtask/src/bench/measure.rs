//! Takes the measurements. Contenders take turns, so that a slow spell of the machine falls on all of them.

use std::time::Duration;

use anyhow::{Context, Error, Result};
use perilune_testkit::{Finished, repository};

use super::catalog::Benchmark;
use super::{Contender, Role};

pub const TIMEOUT: Duration = Duration::from_secs(300);

/// A start takes about a millisecond, so it is tried this many times as often as a benchmark.
const STARTS_PER_RUN: usize = 30;

pub struct Sample {
    pub seconds: f64,
    pub peak_bytes: u64,
    pub jit: Option<JitStats>,
}

impl Sample {
    fn of(finished: &Finished) -> Self {
        let jit = JitStats::parse(&String::from_utf8_lossy(&finished.stderr));
        Self { seconds: finished.cpu.as_secs_f64(), peak_bytes: finished.peak_bytes, jit }
    }
}

/// The line that `PERILUNE_JIT_DEBUG=stats` prints.
pub struct JitStats {
    pub compiled: u64,
    pub deopts: u64,
    pub compile_us: u64,
}

impl JitStats {
    fn parse(stderr: &str) -> Option<Self> {
        let line = stderr.lines().rev().find_map(|line| line.strip_prefix("jit: "))?;
        let field = |name| line.split(' ').find_map(|item| item.strip_prefix(name)?.parse().ok());
        Some(Self { compiled: field("compiled=")?, deopts: field("deopts=")?, compile_us: field("compile_us=")? })
    }
}

pub enum Cell {
    /// The run with the least time.
    Measured(Sample),
    Failed(Error),
    NotApplicable,
}

pub struct Row {
    pub name: String,
    pub cells: Vec<(Role, Cell)>,
}

impl Row {
    pub fn cell(&self, role: Role) -> &Cell {
        self.cells.iter().find(|(other, _)| *other == role).map_or(&Cell::NotApplicable, |(_, cell)| cell)
    }

    pub fn sample(&self, role: Role) -> Option<&Sample> {
        if let Cell::Measured(sample) = self.cell(role) { Some(sample) } else { None }
    }

    pub fn ratio(&self, role: Role, base: Role) -> Option<f64> {
        Some(self.sample(role)?.seconds / self.sample(base)?.seconds)
    }
}

/// There is none unless every row has both times: a mean of the survivors would flatter.
pub fn geomean(rows: &[Row], role: Role, base: Role) -> Option<f64> {
    let sum: f64 = rows.iter().map(|row| row.ratio(role, base).map(f64::ln)).sum::<Option<_>>()?;
    Some((sum / rows.len() as f64).exp())
}

pub fn benchmark(benchmark: &Benchmark, contenders: &[Contender], runs: usize) -> Row {
    let able: Vec<&Contender> = contenders.iter().filter(|contender| benchmark.runs_on(contender.role)).collect();
    least(&benchmark.name, able, runs, |contender| Ok(Sample::of(&benchmark.run(&contender.runtime, TIMEOUT)?)))
}

pub fn start_up(contenders: &[Contender], runs: usize) -> Row {
    least("start-up", contenders, runs * STARTS_PER_RUN, |contender| {
        let mut command = contender.runtime.command();
        command.args(["-e", ""]);
        let finished = perilune_testkit::run(command, TIMEOUT)?;
        finished.expect_output(b"")?;
        Ok(Sample::of(&finished))
    })
}

/// The longest pause that `gc_live_heap.lua` sees. At a smaller scale a collector may finish no cycle.
pub fn stall(contenders: &[Contender], runs: usize) -> Row {
    least("stall", contenders, runs, |contender| {
        let mut command = contender.runtime.command();
        command.args(["gc_live_heap.lua", "4"]).current_dir(repository().join("bench/workloads"));
        let finished = perilune_testkit::run(command, TIMEOUT)?;
        finished.expect_output(&std::fs::read(
            perilune_testkit::repository().join("bench/workloads/gc_live_heap.scale4.txt"),
        )?)?;
        let stderr = String::from_utf8_lossy(&finished.stderr);
        let figure = stderr.split_once("longest stall ").and_then(|(_, rest)| rest.split_once(" ms"));
        let milliseconds: f64 = figure.context("it printed no stall")?.0.parse()?;
        Ok(Sample { seconds: milliseconds / 1e3, ..Sample::of(&finished) })
    })
}

fn least<'a>(
    name: &str,
    contenders: impl IntoIterator<Item = &'a Contender>,
    runs: usize,
    measure: impl Fn(&Contender) -> Result<Sample>,
) -> Row {
    let mut cells: Vec<_> = contenders.into_iter().map(|contender| (contender, Cell::NotApplicable)).collect();
    for _ in 0..runs {
        for (contender, cell) in cells.iter_mut().filter(|(_, cell)| !matches!(cell, Cell::Failed(_))) {
            match measure(contender) {
                Ok(sample) if matches!(cell, Cell::Measured(best) if best.seconds <= sample.seconds) => {}
                Ok(sample) => *cell = Cell::Measured(sample),
                Err(error) => *cell = Cell::Failed(error),
            }
        }
    }
    Row { name: name.to_owned(), cells: cells.into_iter().map(|(contender, cell)| (contender.role, cell)).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_geomean_needs_every_row() {
        let timed = |seconds| Cell::Measured(Sample { seconds, peak_bytes: 0, jit: None });
        let row = |cell| Row { name: String::new(), cells: vec![(Role::Perilune, cell), (Role::Lua, timed(2.0))] };
        let rows = [row(timed(0.5)), row(timed(2.0)), row(Cell::Failed(Error::msg("wrong")))];
        assert!((geomean(&rows[..2], Role::Perilune, Role::Lua).unwrap() - 0.5).abs() < 1e-12);
        assert_eq!(geomean(&rows, Role::Perilune, Role::Lua), None);
    }

    #[test]
    fn stats_are_found_among_other_output() {
        let stats = JitStats::parse("warning\njit: compiled=3 deopts=1 compile_us=250\n").unwrap();
        assert_eq!((stats.compiled, stats.deopts, stats.compile_us), (3, 1, 250));
    }
}
