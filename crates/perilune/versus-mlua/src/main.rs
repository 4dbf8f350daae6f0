//! The same host code on Perilune and on mlua with Lua 5.4: `cargo run --release` here.
//!
//! mlua is built without its `send` feature, which is its fastest form. The two take turns, and the least CPU time of
//! each counts. The program fails if a figure is out of bounds.

#[macro_use]
mod cases;
mod tenants;

use cases::cpu_time;
use std::process::ExitCode;
use std::time::Instant;

const ROUNDS: usize = 15;
const MAX_STATE_BYTES: [usize; 2] = [64 * 1024, 128 * 1024];
const MAX_ENVIRONMENT_NANOSECONDS: f64 = 10_000.0;
const MIN_SPEEDUP: f64 = 1.8;

/// The wall time, and the most CPU time of any thread, for `threads` threads that each do the same job in a state.
fn work_on(threads: usize) -> [f64; 2] {
    let job = || {
        let lua = perilune::Lua::new();
        let add = lua.create_function(|_, (a, b): (i64, i64)| Ok(a + b)).unwrap();
        let source = "local add = ... return function(n)
            local words = {} for i = 1, 20 do words[i] = 'w' .. add(n, i) end return #table.concat(words) end";
        let handler: perilune::Function = lua.load(source).call(add).unwrap();
        (0..30_000).for_each(|n| assert!(handler.call::<i64>(n).unwrap() >= 40));
    };
    let start = Instant::now();
    let workers: Vec<_> = (0..threads).map(|_| std::thread::spawn(move || cpu_time(job))).collect();
    let cpu = workers.into_iter().map(|worker| worker.join().unwrap()).fold(0.0, f64::max);
    [start.elapsed().as_secs_f64(), cpu]
}

fn least_in_turns<const N: usize>(measure: impl Fn() -> [f64; N]) -> [f64; N] {
    (0..ROUNDS).map(|_| measure()).fold([f64::INFINITY; N], |least, new| std::array::from_fn(|i| least[i].min(new[i])))
}

fn main() -> ExitCode {
    let mut all_hold = true;
    let mut verdict = |holds: bool| {
        all_hold &= holds;
        if holds { "" } else { " OUT OF BOUNDS" }
    };
    // First, while the allocator has no freed memory to hide it in.
    for (when, (bytes, bound)) in
        ["fresh", "after work"].into_iter().zip(tenants::state_sizes(1000).into_iter().zip(MAX_STATE_BYTES))
    {
        println!("A sandboxed state, {when}: {:.1} KB resident.{}", bytes as f64 / 1024.0, verdict(bytes <= bound));
    }
    for tables in [0, 10_000, 1_000_000] {
        let time = tenants::environment_time(tables);
        let holds = verdict(time <= MAX_ENVIRONMENT_NANOSECONDS);
        println!("A fresh environment beside {tables} frozen tables: {:.1} µs.{holds}", time / 1000.0);
    }
    println!("\n| operation | Perilune, ns | mlua, ns | ratio |\n|---|--:|--:|--:|");
    for (((name, bound, count), ours), (_, theirs)) in cases!(perilune).into_iter().zip(cases!(mlua)) {
        let [ours, theirs] = least_in_turns(|| [cpu_time(&ours), cpu_time(&theirs)]).map(|time| time / count as f64);
        println!("| {name} | {ours:.1} | {theirs:.1} | {:.2}{} |", ours / theirs, verdict(ours / theirs <= bound));
    }

    let [one_wall, one_cpu, two_wall, two_cpu] =
        least_in_turns(|| [work_on(1), work_on(2)].as_flattened().try_into().unwrap());
    let speedup = 2.0 * one_wall / two_wall;
    println!("\nTwo threads give {speedup:.2} times the throughput of one.{}", verdict(speedup >= MIN_SPEEDUP));
    println!("By CPU time, which a busy machine disturbs less, {:.2} times.", 2.0 * one_cpu / two_cpu);
    if all_hold { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
