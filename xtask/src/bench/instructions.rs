//! Counts instructions beside another build. A clock cannot show a change of a few percent on a shared machine.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, ensure};
use perilune_testkit::{Mode, Runtime};

use super::catalog::{self, Benchmark};
use super::{Contender, Role};
use crate::flags::Bench;

const TIMEOUT: Duration = Duration::from_secs(1800);

fn count(benchmark: &Benchmark, program: &Path) -> Result<f64> {
    let report = tempfile::NamedTempFile::new()?;
    let destination = format!("--cachegrind-out-file={}", report.path().display());
    let valgrind = ["valgrind", "--quiet", "--tool=cachegrind", "--cache-sim=no", &destination];
    let runtime = Runtime::perilune(program, Mode::On).under(&valgrind);
    let outcome = benchmark.run(&Contender::Runtime(Role::Perilune, runtime), TIMEOUT);
    outcome.with_context(|| format!("{} failed on {}, under valgrind", program.display(), benchmark.path()))?;
    let report = fs::read_to_string(report.path())?;
    Ok(report.lines().find_map(|line| line.strip_prefix("summary: ")).context("valgrind gave no total")?.parse()?)
}

pub fn run(flags: &Bench, perilune: &Path, baseline: &Path) -> Result<()> {
    let baseline = &fs::canonicalize(baseline).with_context(|| baseline.display().to_string())?;
    let mut problems = Vec::new();
    let benchmarks = catalog::select(&flags.filters, &mut problems)?;
    ensure!(problems.is_empty(), "{}", problems.join("\n"));
    ensure!(!benchmarks.is_empty(), "no benchmark matches");
    for group in benchmarks.chunk_by(|a, b| a.group.name == b.group.name) {
        println!("\n| {} | millions | baseline | ratio |\n|---|--:|--:|--:|", group[0].group.title);
        let mut logarithms = 0.0;
        for benchmark in group {
            let (ours, theirs) = thread::scope(|scope| {
                let theirs = scope.spawn(|| count(benchmark, baseline));
                anyhow::Ok((count(benchmark, perilune)?, theirs.join().map_err(|_| anyhow!("a worker panicked"))??))
            })?;
            logarithms += (ours / theirs).ln();
            println!("| {} | {:.0} | {:.0} | {:.3} |", benchmark.name, ours / 1e6, theirs / 1e6, ours / theirs);
        }
        println!("| geomean | | | {:.3} |", (logarithms / group.len() as f64).exp());
    }
    Ok(())
}
