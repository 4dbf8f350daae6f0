//! The benchmarks: each folder under `bench` is a group, and Are We Fast Yet is one more.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use perilune_testkit::{Finished, Runtime, Script, find_scripts, repository};

use super::Role;
use crate::flags::selects;
use crate::programs;

/// Sizes at which the suite can verify its result, and at which 5.4.8 takes about a second (Havlak takes ten, but
/// has no smaller one).
const AWFY_SIZES: [(&str, u32); 14] = [
    ("Bounce", 1500),
    ("CD", 100),
    ("DeltaBlue", 8000),
    ("Havlak", 1),
    ("Json", 100),
    ("List", 2000),
    ("Mandelbrot", 750),
    ("NBody", 250_000),
    ("Permute", 1500),
    ("Queens", 2000),
    ("Richards", 40),
    ("Sieve", 4000),
    ("Storage", 600),
    ("Towers", 600),
];

/// The order of the report. Other groups follow, by name.
const LEADING_GROUPS: [&str; 5] = ["libraries", "held_out", "self_contained", "awfy", "kernels"];

pub struct Benchmark {
    pub group: String,
    pub name: String,
    source: Source,
}

enum Source {
    Script(Script),
    Awfy { folder: PathBuf, size: u32 },
}

impl Benchmark {
    pub fn path(&self) -> String {
        format!("{}/{}", self.group, self.name)
    }

    pub fn runs_on(&self, role: Role) -> bool {
        let Source::Script(script) = &self.source else { return true };
        let named = |peers: &Vec<String>| peers.iter().any(|peer| peer == role.key());
        match role {
            Role::Perilune => true,
            // The interpreter is only ever compared with 5.4.8.
            Role::Interpreter => self.runs_on(Role::Lua),
            Role::Lua | Role::LuaJit => script.directives.peers.as_ref().is_none_or(named),
        }
    }

    /// Runs it once, and fails unless its result is right.
    pub fn run(&self, runtime: &Runtime, timeout: Duration) -> Result<Finished> {
        match &self.source {
            Source::Script(script) if script.directives.needs.is_empty() => script.check(runtime, timeout),
            Source::Script(script) => script
                .check(runtime, timeout)
                .with_context(|| format!("(it needs Debian's {})", script.directives.needs.join(" and "))),
            Source::Awfy { folder, size } => {
                let mut command = runtime.command();
                command.args(["harness.lua", &self.name, "1", &size.to_string()]).current_dir(folder);
                let finished = perilune_testkit::run(command, timeout)?;
                finished.expect_success()?;
                // The harness asserts the result before it prints the total.
                ensure!(String::from_utf8_lossy(&finished.stdout).contains("Total Runtime"), "it printed no total");
                Ok(finished)
            }
        }
    }
}

pub fn scripts() -> Result<Vec<Benchmark>> {
    programs::build_benchmark_module()?;
    let benchmark = |script: Script| {
        let (folder, name) = script.name.split_once('/').with_context(|| format!("{} is in no group", script.name))?;
        let group = match folder {
            "workloads" if script.directives.needs.is_empty() => "self_contained",
            "workloads" => "libraries",
            other => other,
        };
        Ok(Benchmark { group: group.to_owned(), name: name.to_owned(), source: Source::Script(script) })
    };
    find_scripts(&repository().join("bench"))?.into_iter().map(benchmark).collect()
}

/// The benchmarks that the filters choose, by group. A suite that is chosen but missing is added to `problems`.
pub fn select(filters: &[String], problems: &mut Vec<String>) -> Result<Vec<Benchmark>> {
    let mut benchmarks = scripts()?;
    benchmarks.retain(|benchmark| selects(filters, &benchmark.path()));
    let awfy: Vec<_> = AWFY_SIZES.into_iter().filter(|(name, _)| selects(filters, &format!("awfy/{name}"))).collect();
    match programs::from_variable("AWFY", "the `benchmarks/Lua` folder of Are We Fast Yet") {
        Ok(folder) => benchmarks.extend(awfy.into_iter().map(|(name, size)| Benchmark {
            group: "awfy".to_owned(),
            name: name.to_owned(),
            source: Source::Awfy { folder: folder.clone(), size },
        })),
        Err(_) if awfy.is_empty() => {}
        Err(error) => problems.push(format!("Are We Fast Yet was not run: {error:#}")),
    }
    let rank = |group: &str| LEADING_GROUPS.iter().position(|leading| *leading == group).unwrap_or(usize::MAX);
    benchmarks.sort_by_key(|benchmark| (rank(&benchmark.group), benchmark.path()));
    Ok(benchmarks)
}

pub fn title(group: &str) -> &str {
    match group {
        "libraries" => "Real libraries",
        "held_out" => "Real libraries, held out from tuning",
        "self_contained" => "Self-contained workloads",
        "awfy" => "Are We Fast Yet",
        "c_api" => "C modules",
        "kernels" => "Kernels",
        "extensions" => "Extensions",
        "ffi" => "FFI",
        other => other,
    }
}
