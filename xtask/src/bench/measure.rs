//! Takes the measurements. Contenders take turns, so that a slow spell of the machine falls on all of them.

use std::time::Duration;

use anyhow::{Error, Result};
use perilune_testkit::Finished;

use super::catalog::Benchmark;
use super::{Contender, Role};

pub const TIMEOUT: Duration = Duration::from_secs(300);

pub struct Sample {
    pub seconds: f64,
    pub peak_bytes: u64,
    pub jit: Option<JitStats>,
}

impl Sample {
    pub fn of(finished: &Finished) -> Self {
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

    pub fn has(&self, role: Role) -> bool {
        !matches!(self.cell(role), Cell::NotApplicable)
    }

    pub fn ratio(&self, role: Role, base: Role) -> Option<f64> {
        Some(self.sample(role)?.seconds / self.sample(base)?.seconds)
    }
}

/// The ratios of the rows that both run. There are none if one failed: a figure for the survivors would flatter.
fn ratios(rows: &[Row], role: Role, base: Role) -> Option<Vec<f64>> {
    let shared = rows.iter().filter(|row| row.has(role) && row.has(base));
    shared.map(|row| row.ratio(role, base)).collect::<Option<Vec<_>>>().filter(|ratios| !ratios.is_empty())
}

pub fn geomean(rows: &[Row], role: Role, base: Role) -> Option<f64> {
    let ratios = ratios(rows, role, base)?;
    Some((ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp())
}

pub fn worst(rows: &[Row], role: Role, base: Role) -> Option<f64> {
    ratios(rows, role, base)?.into_iter().reduce(f64::max)
}

pub fn benchmark(benchmark: &Benchmark, contenders: &[Contender], runs: usize) -> Row {
    let able = contenders.iter().map(|contender| (contender.role(), contender));
    let able = able.filter(|(role, _)| benchmark.runs_on(*role));
    least(&benchmark.name, able, runs * benchmark.group.repeats, |contender| {
        Ok(Sample::of(&benchmark.run(contender, TIMEOUT)?))
    })
}

pub fn least<'a, T: 'a>(
    name: &str,
    contenders: impl Iterator<Item = (Role, &'a T)>,
    runs: usize,
    measure: impl Fn(&T) -> Result<Sample>,
) -> Row {
    let mut cells: Vec<_> = contenders.map(|(role, contender)| (role, contender, Cell::NotApplicable)).collect();
    for _ in 0..runs {
        for (_, contender, cell) in cells.iter_mut().filter(|(.., cell)| !matches!(cell, Cell::Failed(_))) {
            match measure(contender) {
                Ok(sample) if matches!(cell, Cell::Measured(best) if best.seconds <= sample.seconds) => {}
                Ok(sample) => *cell = Cell::Measured(sample),
                Err(error) => *cell = Cell::Failed(error),
            }
        }
    }
    Row { name: name.to_owned(), cells: cells.into_iter().map(|(role, _, cell)| (role, cell)).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_skips_what_does_not_apply_but_not_what_failed() {
        let timed = |seconds| Cell::Measured(Sample { seconds, peak_bytes: 0, jit: None });
        let row = |cell| Row { name: String::new(), cells: vec![(Role::Perilune, cell), (Role::Lua, timed(2.0))] };
        let rows = [row(timed(0.5)), row(timed(2.0)), row(Cell::NotApplicable), row(Cell::Failed(Error::msg("wrong")))];
        assert!((geomean(&rows[..3], Role::Perilune, Role::Lua).unwrap() - 0.5).abs() < 1e-12);
        assert_eq!(geomean(&rows, Role::Perilune, Role::Lua), None);
        assert_eq!(worst(&rows[..3], Role::Perilune, Role::Lua), Some(1.0));
        assert_eq!(worst(&rows, Role::Perilune, Role::Lua), None);
        assert_eq!(geomean(&rows, Role::Perilune, Role::LuaJit), None);
    }

    #[test]
    fn stats_are_found_among_other_output() {
        let stats = JitStats::parse("warning\njit: compiled=3 deopts=1 compile_us=250\n").unwrap();
        assert_eq!((stats.compiled, stats.deopts, stats.compile_us), (3, 1, 250));
    }
}
