//! Times Perilune as Lua 5.5 beside itself as Lua 5.4.

use std::path::Path;

use anyhow::{Result, ensure};
use perilune_testkit::Mode;

use super::catalog::{self, Benchmark};
use super::measure::TIMEOUT;
use super::{Contender, Role};
use crate::flags::Bench;
use crate::install::{LUA_55_API, LUA_API};
use crate::programs;
use crate::trial::Language;

pub fn run(flags: &Bench, perilune: &Path) -> Result<()> {
    let mut problems = Vec::new();
    let mut benchmarks = catalog::select(&flags.filters, &mut problems)?;
    benchmarks.retain(|benchmark| !benchmark.is_in_luajits_dialect());
    ensure!(problems.is_empty(), "{}", problems.join("\n"));
    ensure!(!benchmarks.is_empty(), "no benchmark matches");
    let reference = Contender::Runtime(Role::Lua, programs::reference_55()?);
    for group in benchmarks.chunk_by(|a, b| a.group.name == b.group.name) {
        println!("\n| {} | as 5.5, s | as 5.4, s | ratio |\n|---|--:|--:|--:|", group[0].group.title);
        let mut logarithms = Vec::new();
        for benchmark in group {
            match least_times(benchmark, perilune, flags.runs.unwrap_or(3) * benchmark.group.repeats) {
                Ok([new, old]) => {
                    logarithms.push((new / old).ln());
                    println!("| {} | {new:.3} | {old:.3} | {:.3} |", benchmark.name, new / old);
                }
                // It may assign to a loop's variable, print a float, or load a C module that is built for 5.4.
                Err(_) if fails_on(&reference, benchmark) => println!("| {} | not for 5.5 | | |", benchmark.name),
                Err(error) => problems.push(format!("{} failed: {error:#}", benchmark.path())),
            }
        }
        if !logarithms.is_empty() {
            println!("| geomean | | | {:.3} |", (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp());
        }
    }
    programs::build_benchmark_module(&LUA_API)?;
    ensure!(problems.is_empty(), "{}", problems.join("\n"));
    Ok(())
}

/// One that needs an extension fails there in any case, which tells nothing.
fn fails_on(reference: &Contender, benchmark: &Benchmark) -> bool {
    (benchmark.runs_on(Role::Lua) || benchmark.is_outside()) && benchmark.run(reference, TIMEOUT).is_err()
}

fn least_times(benchmark: &Benchmark, perilune: &Path, runs: usize) -> Result<[f64; 2]> {
    let mut least = [f64::INFINITY; 2];
    for _ in 0..runs {
        for (time, (language, api)) in least.iter_mut().zip([(Language::Lua55, LUA_55_API), (Language::Lua54, LUA_API)])
        {
            if benchmark.group.name == "c_api" {
                programs::build_benchmark_module(&api)?;
            }
            let contender = Contender::Runtime(Role::Perilune, language.perilune(perilune, Mode::On));
            *time = time.min(benchmark.run(&contender, TIMEOUT)?.cpu.as_secs_f64());
        }
    }
    Ok(least)
}
