//! Times Perilune beside its peers. Every timed run has its result checked.

mod catalog;
mod chart;
pub mod instructions;
mod measure;
mod report;
pub mod scaling;

use std::fs;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use perilune_testkit::{Mode, Runtime};

use crate::flags::{Bench, selects};
use crate::programs;
use measure::{Cell, Row, TIMEOUT};

/// A column of the report.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Perilune,
    Interpreter,
    Lua,
    LuaJit,
}

impl Role {
    const PEERS: [Role; 3] = [Role::Interpreter, Role::Lua, Role::LuaJit];

    /// Its name in `--peers` and in a script's `peers` directive.
    fn key(self) -> &'static str {
        match self {
            Role::Perilune => "on",
            Role::Interpreter => "off",
            Role::Lua => "lua",
            Role::LuaJit => "luajit",
        }
    }

    fn title(self) -> &'static str {
        match self {
            Role::Perilune => "Perilune",
            Role::Interpreter => "JIT off",
            Role::Lua => "Lua 5.4.8",
            Role::LuaJit => "LuaJIT",
        }
    }

    fn runtime(self, perilune: &Path) -> Result<Runtime> {
        match self {
            Role::Perilune => Ok(Runtime::perilune(perilune, Mode::On).with_debug("stats")),
            Role::Interpreter => Ok(Runtime::perilune(perilune, Mode::Off)),
            Role::Lua => programs::reference(),
            Role::LuaJit => programs::luajit(),
        }
    }
}

struct Contender {
    role: Role,
    runtime: Runtime,
}

struct Group {
    name: String,
    rows: Vec<Row>,
}

pub fn run(flags: &Bench, perilune: &Path) -> Result<()> {
    let runs = flags.runs.unwrap_or(3);
    ensure!(runs > 0, "--runs must be at least 1");
    // What could not be measured. The rest is still reported, and then the command fails.
    let mut problems = Vec::new();
    let mut contenders = Vec::new();
    for role in roles(flags.peers.as_deref())? {
        match role.runtime(perilune) {
            Ok(runtime) => contenders.push(Contender { role, runtime }),
            Err(error) => problems.push(format!("{} was not run: {error:#}", role.title())),
        }
    }
    let roles: Vec<Role> = contenders.iter().map(|contender| contender.role).collect();
    let benchmarks = catalog::select(&flags.filters, &mut problems)?;
    let (start_up, stall) = (selects(&flags.filters, "start-up"), selects(&flags.filters, "stall"));
    ensure!(!benchmarks.is_empty() || start_up || stall || !problems.is_empty(), "no benchmark matches");

    report::heading(&contenders, runs)?;
    let mut groups = Vec::new();
    for members in benchmarks.chunk_by(|a, b| a.group == b.group) {
        let rows = members.iter().map(|benchmark| measure::benchmark(benchmark, &contenders, runs)).collect();
        let group = Group { name: members[0].group.clone(), rows };
        report::group(&group, &roles);
        groups.push(group);
    }
    let start_up = start_up.then(|| measure::start_up(&contenders, runs));
    let stall = stall.then(|| measure::stall(&contenders, runs));
    report::latencies(start_up.as_ref(), stall.as_ref(), &roles);

    for row in groups.iter().flat_map(|group| &group.rows).chain(&start_up).chain(&stall) {
        for (role, cell) in &row.cells {
            if let Cell::Failed(error) = cell {
                problems.push(format!("{} failed on {}: {error:#}", role.title(), row.name));
            }
        }
    }
    if let Some(path) = &flags.chart {
        match chart::draw(&groups, &roles) {
            Ok(svg) => fs::write(path, svg)?,
            Err(error) => problems.push(format!("no chart was drawn: {error:#}")),
        }
    }
    ensure!(problems.is_empty(), "the report is incomplete\n{}", problems.join("\n"));
    Ok(())
}

fn roles(peers: Option<&str>) -> Result<Vec<Role>> {
    let keys: Vec<&str> = match peers {
        None => Role::PEERS.map(Role::key).to_vec(),
        Some("none") => vec![],
        Some(list) => list.split(',').collect(),
    };
    if let Some(unknown) = keys.iter().find(|key| !Role::PEERS.map(Role::key).contains(key)) {
        bail!("--peers takes off, lua and luajit, or none; not `{unknown}`");
    }
    Ok([Role::Perilune].into_iter().chain(Role::PEERS.into_iter().filter(|role| keys.contains(&role.key()))).collect())
}

/// Runs each script under `bench` once in every JIT mode, for its output alone.
pub fn check(flags: &Bench, perilune: &Path) -> Result<()> {
    let mut benchmarks = catalog::scripts()?;
    benchmarks.retain(|benchmark| selects(&flags.filters, &benchmark.path()));
    ensure!(!benchmarks.is_empty(), "no benchmark matches");
    let mut failed = 0;
    for benchmark in &benchmarks {
        for mode in Mode::JIT {
            if let Err(error) = benchmark.run(&Runtime::perilune(perilune, mode), TIMEOUT) {
                failed += 1;
                println!("FAILED {} with the JIT {mode}: {error:#}", benchmark.path());
            }
        }
    }
    ensure!(failed == 0, "{failed} runs failed");
    println!("{} benchmarks print their records with the JIT off, on and eager", benchmarks.len());
    Ok(())
}
