//! The benchmarks: the scripts under `bench`, the jobs that are listed there, and Are We Fast Yet.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use perilune_testkit::{Finished, Script, find_scripts, repository};

use super::group::{GROUPS, Group};
use super::job::{self, Job};
use super::{Contender, Role};
use crate::flags::selects;
use crate::install::LUA_API;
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

pub struct Benchmark {
    pub group: &'static Group,
    pub name: String,
    source: Source,
}

enum Source {
    Script(Script),
    Job(Job),
    Awfy { folder: PathBuf, size: u32 },
}

impl Benchmark {
    pub fn path(&self) -> String {
        format!("{}/{}", self.group.name, self.name)
    }

    pub fn runs_on(&self, role: Role) -> bool {
        let named = match &self.source {
            Source::Script(script) => script.directives.peers.as_ref(),
            Source::Job(_) | Source::Awfy { .. } => None,
        };
        // A script that suits 5.4.8 suits the interpreter.
        let key = if role == Role::Interpreter { Role::Lua.key() } else { role.key() };
        let suits = named.is_none_or(|peers| peers.iter().any(|peer| peer == key));
        role == Role::Perilune || (self.group.peers.contains(&role) && suits)
    }

    pub fn is_outside(&self) -> bool {
        !matches!(self.source, Source::Script(_))
    }

    pub fn is_in_luajits_dialect(&self) -> bool {
        match &self.source {
            Source::Script(script) => script.directives.flags.iter().any(|flag| flag.starts_with("--luajit")),
            Source::Job(job) => job.reference == Role::LuaJit,
            Source::Awfy { .. } => false,
        }
    }

    /// Runs it once, and fails unless its result is right.
    pub fn run(&self, contender: &Contender, timeout: Duration) -> Result<Finished> {
        let Some(runtime) = contender.runtime() else { return self.run_c_twin(timeout) };
        match &self.source {
            Source::Job(job) => job.run(contender.role(), runtime, timeout),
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

    /// Builds and runs `name.c`, which shares the record of `name.lua`.
    fn run_c_twin(&self, timeout: Duration) -> Result<Finished> {
        let Source::Script(script) = &self.source else { bail!("only a script can have a twin in C") };
        let folder = tempfile::tempdir()?;
        let program = folder.path().join("twin");
        programs::build_c_twin(&script.path.with_extension("c"), &program)?;
        let finished = perilune_testkit::run(Command::new(program), timeout)?;
        finished.expect_output(&script.record()?)?;
        Ok(finished)
    }
}

fn group(name: &str) -> Result<&'static Group> {
    GROUPS.iter().find(|group| group.name == name).with_context(|| format!("`{name}` is not a known group"))
}

pub fn scripts() -> Result<Vec<Benchmark>> {
    programs::build_benchmark_module(&LUA_API)?;
    let benchmark = |script: Script| {
        let (folder, name) = script.name.split_once('/').with_context(|| format!("{} is in no group", script.name))?;
        let group = group(match folder {
            "workloads" if script.directives.needs.is_empty() => "self_contained",
            "workloads" => "libraries",
            other => other,
        })?;
        Ok(Benchmark { group, name: name.to_owned(), source: Source::Script(script) })
    };
    find_scripts(&repository().join("bench"))?.into_iter().map(benchmark).collect()
}

/// The benchmarks that the filters choose, by group. A suite that is chosen but missing is added to `problems`.
pub fn select(filters: &[String], problems: &mut Vec<String>) -> Result<Vec<Benchmark>> {
    let mut benchmarks = scripts()?;
    benchmarks.retain(|benchmark| selects(filters, &benchmark.path()));
    let awfy: Vec<_> = AWFY_SIZES.into_iter().filter(|(name, _)| selects(filters, &format!("awfy/{name}"))).collect();
    let awfy_group = group("awfy")?;
    match programs::from_variable("AWFY", "the `benchmarks/Lua` folder of Are We Fast Yet") {
        Ok(folder) => benchmarks.extend(awfy.into_iter().map(|(name, size)| Benchmark {
            group: awfy_group,
            name: name.to_owned(),
            source: Source::Awfy { folder: folder.clone(), size },
        })),
        Err(_) if awfy.is_empty() => {}
        Err(error) => problems.push(format!("Are We Fast Yet was not run: {error:#}")),
    }
    for group in &GROUPS {
        let mut jobs = job::list(group.name)?;
        jobs.retain(|job| selects(filters, &format!("{}/{}", group.name, job.name)));
        match programs::from_variable("PROGRAMS", "a folder with checkouts of the outside programs") {
            Ok(checkouts) => benchmarks.extend(jobs.into_iter().map(|job| Benchmark {
                group,
                name: job.name.clone(),
                source: Source::Job(job.within(&checkouts)),
            })),
            Err(_) if jobs.is_empty() => {}
            Err(error) => problems.push(format!("{} was not run: {error:#}", group.name)),
        }
    }
    let rank = |name| GROUPS.iter().position(|group| group.name == name);
    benchmarks.sort_by_key(|benchmark| (rank(benchmark.group.name), benchmark.path()));
    Ok(benchmarks)
}
