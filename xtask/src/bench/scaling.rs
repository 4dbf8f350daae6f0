//! Checks that ten times the size of a job costs about ten times the time and memory.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use perilune_testkit::{Finished, Mode, Runtime, repository};

use super::measure::TIMEOUT;
use crate::flags::{Bench, selects};
use crate::programs;

/// Linear cost gives 10 and quadratic cost 100. Caches and tables that double in size account for the slack.
const MAX_GROWTH: f64 = 30.0;
/// For a job that keeps nothing, whose name says so.
const MAX_STEADY_GROWTH: f64 = 1.25;

fn run_jobs(runtime: &Runtime, arguments: &[&str]) -> Result<Finished> {
    let mut command = runtime.command();
    command.arg(repository().join("xtask/src/bench/scaling.lua")).args(arguments);
    let finished = perilune_testkit::run(command, TIMEOUT)?;
    finished.expect_success().with_context(|| format!("{runtime} failed on {arguments:?}"))?;
    Ok(finished)
}

/// The quickest run of a job at its size, and at ten times that.
struct Growth {
    small: Finished,
    large: Finished,
}

impl Growth {
    fn measure(runtime: &Runtime, job: &str, size: u64, runs: usize) -> Result<Self> {
        let quickest = |size: u64| {
            let all = (0..runs).map(|_| run_jobs(runtime, &[job, &size.to_string()])).collect::<Result<Vec<_>>>()?;
            all.into_iter().min_by_key(|finished| finished.cpu).context("--runs must be at least 1")
        };
        Ok(Self { small: quickest(size)?, large: quickest(10 * size)? })
    }

    fn time(&self) -> f64 {
        self.large.cpu.div_duration_f64(self.small.cpu)
    }

    fn memory(&self) -> f64 {
        self.large.peak_bytes as f64 / self.small.peak_bytes as f64
    }

    fn cells(&self) -> String {
        format!("{:.3} | {:.1} | {:.1}", self.large.cpu.as_secs_f64(), self.time(), self.memory())
    }
}

pub fn run(flags: &Bench, perilune: &Path) -> Result<()> {
    let (perilune, lua) = (Runtime::perilune(perilune, Mode::On), programs::reference()?);
    let runs = flags.runs.unwrap_or(3);
    let listing = String::from_utf8(run_jobs(&lua, &[])?.stdout)?;
    let jobs = listing.lines().filter_map(|line| line.split_once('\t'));
    let jobs: Vec<_> = jobs.filter(|(job, _)| selects(&flags.filters, job)).collect();
    ensure!(!jobs.is_empty(), "no job matches");

    println!("The cost at ten times the size: in CPU seconds, and as a multiple of the cost at the first size.\n");
    println!("| job | size | seconds | time | memory | 5.4.8's seconds | time | memory |\n|---{}|", "|--:".repeat(7));
    let mut steep = Vec::new();
    for (job, size) in jobs {
        let size: u64 = size.parse()?;
        let (ours, theirs) = (Growth::measure(&perilune, job, size, runs)?, Growth::measure(&lua, job, size, runs)?);
        ours.large.expect_output(&theirs.large.stdout).with_context(|| format!("`{job}` differs from 5.4.8"))?;
        println!("| {job} | {size} | {} | {} |", ours.cells(), theirs.cells());
        let most_memory = if job.starts_with("steady:") { MAX_STEADY_GROWTH } else { MAX_GROWTH };
        if ours.time() > MAX_GROWTH || ours.memory() > most_memory {
            steep.push(job);
        }
    }
    ensure!(steep.is_empty(), "these grow too fast: {}", steep.join("; "));
    Ok(())
}
