//! Times Perilune beside its peers. Every timed run has its result checked.

mod catalog;
mod chart;
mod group;
mod hosts;
pub mod instructions;
mod job;
mod latency;
pub mod lua55;
mod measure;
mod report;
pub mod scaling;

use std::fs;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use perilune_testkit::{Mode, Runtime};

use crate::flags::{Bench, selects};
use crate::{install, programs};
use group::Group;
use measure::{Cell, Row, TIMEOUT};

/// A column of the report.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Perilune,
    Interpreter,
    Lua,
    LuaJit,
    C,
}

impl Role {
    const ALL: [Role; 5] = [Role::Perilune, Role::Interpreter, Role::Lua, Role::LuaJit, Role::C];
    const PEERS: [Role; 4] = [Role::Interpreter, Role::Lua, Role::LuaJit, Role::C];

    /// Its name in `--peers` and in a script's `peers` directive.
    fn key(self) -> &'static str {
        match self {
            Role::Perilune => "on",
            Role::Interpreter => "off",
            Role::Lua => "lua",
            Role::LuaJit => "luajit",
            Role::C => "cc",
        }
    }

    fn title(self) -> &'static str {
        match self {
            Role::Perilune => "Perilune",
            Role::Interpreter => "JIT off",
            Role::Lua => "Lua 5.4.8",
            Role::LuaJit => "LuaJIT",
            Role::C => "C",
        }
    }

    fn contender(self, perilune: &Path) -> Result<Contender> {
        let runtime = match self {
            // The counts are kept in any case: the option only prints them at the end.
            Role::Perilune => Runtime::perilune(perilune, Mode::On).with_debug("stats"),
            Role::Interpreter => Runtime::perilune(perilune, Mode::Off),
            Role::Lua => programs::reference()?,
            Role::LuaJit => programs::luajit()?,
            Role::C => return programs::c_compiler_version().map(|_| Contender::C),
        };
        Ok(Contender::Runtime(self, runtime))
    }
}

enum Contender {
    Runtime(Role, Runtime),
    /// Runs a script's twin in C.
    C,
}

impl Contender {
    fn role(&self) -> Role {
        if let Contender::Runtime(role, _) = self { *role } else { Role::C }
    }

    fn runtime(&self) -> Option<&Runtime> {
        if let Contender::Runtime(_, runtime) = self { Some(runtime) } else { None }
    }
}

struct Results {
    group: &'static Group,
    rows: Vec<Row>,
}

impl Results {
    fn roles(&self) -> Vec<Role> {
        Role::ALL.into_iter().filter(|role| self.rows.iter().any(|row| row.has(*role))).collect()
    }
}

pub fn run(flags: &Bench, perilune: &Path) -> Result<()> {
    let runs = flags.runs.unwrap_or(3);
    ensure!(runs > 0, "--runs must be at least 1");
    // What could not be measured. The rest is still reported, and then the command fails.
    let mut problems = Vec::new();
    let benchmarks = catalog::select(&flags.filters, &mut problems)?;
    let (start_up, stall) = (selects(&flags.filters, "start-up"), selects(&flags.filters, "stall"));
    let mut heaps = latency::HEAPS.to_vec();
    heaps.retain(|heap| selects(&flags.filters, &format!("pauses/{heap}")));
    let mut hosts = hosts::HOSTS.to_vec();
    hosts.retain(|host| selects(&flags.filters, &format!("hosts/{host}")));
    let is_empty = benchmarks.is_empty() && heaps.is_empty() && hosts.is_empty() && !start_up && !stall;
    ensure!(!is_empty || !problems.is_empty(), "no benchmark matches");

    let is_needed = |role: &Role| {
        *role == Role::Perilune
            || ((start_up || stall) && group::RUNTIMES.contains(role))
            || benchmarks.iter().any(|benchmark| benchmark.runs_on(*role))
    };
    let mut contenders = Vec::new();
    for role in roles(flags.peers.as_deref())?.into_iter().filter(is_needed) {
        match role.contender(perilune) {
            Ok(contender) => contenders.push(contender),
            Err(error) => problems.push(format!("{} was not run: {error:#}", role.title())),
        }
    }

    report::heading(&contenders, runs)?;
    let mut groups = Vec::new();
    for members in benchmarks.chunk_by(|a, b| a.group.name == b.group.name) {
        let rows = members.iter().map(|benchmark| measure::benchmark(benchmark, &contenders, runs)).collect();
        let results = Results { group: members[0].group, rows };
        report::group(&results);
        groups.push(results);
    }
    let start_up = start_up.then(|| latency::start_up(&contenders, runs));
    let stall = stall.then(|| latency::stall(&contenders, runs));
    report::latencies(start_up.as_ref(), stall.as_ref());
    let pauses: Vec<Row> = heaps.iter().map(|heap| latency::pause(heap, &contenders, runs)).collect();
    report::pauses(&pauses);
    let hosts = if hosts.is_empty() { Vec::new() } else { time_hosts(&hosts, runs)? };

    let others = start_up.iter().chain(&stall).chain(&pauses).chain(&hosts);
    for row in groups.iter().flat_map(|group| &group.rows).chain(others) {
        for (role, cell) in &row.cells {
            if let Cell::Failed(error) = cell {
                problems.push(format!("{} failed on {}: {error:#}", role.title(), row.name));
            }
        }
    }
    if let Some(path) = &flags.chart {
        match chart::draw(&groups) {
            Ok(svg) => fs::write(path, svg)?,
            Err(error) => problems.push(format!("no chart was drawn: {error:#}")),
        }
    }
    ensure!(problems.is_empty(), "the report is incomplete\n{}", problems.join("\n"));
    Ok(())
}

fn time_hosts(names: &[&str], runs: usize) -> Result<Vec<Row>> {
    let folder = install::libraries::build("release")?;
    let rows: Vec<Row> = names.iter().map(|host| hosts::time(host, &folder, runs)).collect();
    report::hosts(&rows);
    if names.contains(&"nginx") {
        report::worker_memory(&hosts::worker_memory(Some(&folder))?, &hosts::worker_memory(None)?);
    }
    Ok(rows)
}

fn roles(peers: Option<&str>) -> Result<Vec<Role>> {
    let keys: Vec<&str> = match peers {
        None => Role::PEERS.map(Role::key).to_vec(),
        Some("none") => vec![],
        Some(list) => list.split(',').collect(),
    };
    if let Some(unknown) = keys.iter().find(|key| !Role::PEERS.map(Role::key).contains(key)) {
        bail!("--peers takes off, lua, luajit and cc, or none; not `{unknown}`");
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
            let contender = Contender::Runtime(Role::Perilune, Runtime::perilune(perilune, mode));
            if let Err(error) = benchmark.run(&contender, TIMEOUT) {
                failed += 1;
                println!("FAILED {} with the JIT {mode}: {error:#}", benchmark.path());
            }
        }
    }
    ensure!(failed == 0, "{failed} runs failed");
    println!("{} benchmarks print their records with the JIT off, on and eager", benchmarks.len());
    Ok(())
}
