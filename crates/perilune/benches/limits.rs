//! How soon runaway scripts stop, how much memory they reach, and what setting limits costs.
//!
//! `cargo bench -p perilune --bench limits [-- runaways|library|cost [FILTER]]`. It fails if a figure is out of bounds.

#[path = "../tests/runaways/mod.rs"]
mod suite;

use perilune::Lua;
use perilune_testkit::{Finished, repository};
use std::collections::BTreeMap;
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};
use suite::largest_calls::{Outcome, Scale, sweep, thread_time};
use suite::{Limit, Runaway};

const DEADLINE: Duration = Duration::from_millis(300);
const MAX_LATENESS: f64 = 50.0;
const MEMORY_CAP: usize = 64 << 20;
const MAX_RESIDENT: u64 = 2 * MEMORY_CAP as u64 + 30_000_000;
const MAX_COST: f64 = 1.03;
/// A busy machine only adds to a time, so the least of several counts.
const RUNS: usize = 3;
const COST_RUNS: usize = 9;

fn run(command: Command, patience: u64) -> Finished {
    perilune_testkit::run(command, Duration::from_secs(patience)).expect("the program starts")
}

/// The thread's CPU time in microseconds, when the deadline came.
static CPU_AT_DEADLINE: AtomicI64 = AtomicI64::new(0);

fn cpu_time() -> i64 {
    thread_time().as_micros() as i64
}

/// A signal reaches the main thread before it does any more work, however long it has to wait for a core.
#[cfg(unix)]
fn note_cpu_at_deadline() {
    extern "C" fn note(_: libc::c_int) {
        CPU_AT_DEADLINE.store(cpu_time(), Ordering::Relaxed);
    }
    let [it_interval, it_value] = [0, DEADLINE.as_micros() as _].map(|tv_usec| libc::timeval { tv_sec: 0, tv_usec });
    // SAFETY: the handler only reads a clock and stores to an atomic.
    unsafe {
        libc::signal(libc::SIGALRM, note as extern "C" fn(libc::c_int) as libc::sighandler_t);
        libc::setitimer(libc::ITIMER_REAL, &libc::itimerval { it_interval, it_value }, std::ptr::null_mut());
    }
}

/// Windows has no such signal, so the thread is taken to have had a core all along.
#[cfg(windows)]
fn note_cpu_at_deadline() {
    CPU_AT_DEADLINE.store(cpu_time() + DEADLINE.as_micros() as i64, Ordering::Relaxed);
}

/// In a process of its own: runs one script, and prints by how many milliseconds it overran, of wall and CPU time.
fn run_away(runaway: &Runaway) {
    let (lua, start) = (Lua::new(), Instant::now());
    note_cpu_at_deadline();
    match runaway.limit {
        Limit::Time => lua.set_deadline(start + DEADLINE).and_then(|()| lua.set_memory_limit(suite::AMPLE_MEMORY)),
        Limit::Memory => lua.set_memory_limit(MEMORY_CAP),
    }
    .expect("limits can be set");
    let error = lua.load(runaway.source).exec().expect_err("the script never ends");
    let cpu = (cpu_time() - CPU_AT_DEADLINE.load(Ordering::Relaxed)) as f64 / 1000.0;
    println!("{} {cpu}", start.elapsed().saturating_sub(DEADLINE).as_secs_f64() * 1000.0);
    assert_eq!(error.kind(), runaway.limit.error_kind(), "{error}");
    std::mem::forget(lua);
}

/// The script's figure, and whether that is within its bound.
fn measure(index: usize, runaway: &Runaway) -> Result<(String, bool), String> {
    let attempt = |patience| {
        let mut command = Command::new(std::env::current_exe().expect("this program has a path"));
        command.args(["child", &index.to_string()]);
        let finished = run(command, patience);
        finished.expect_success().map(|()| finished).map_err(|error| error.to_string())
    };
    if runaway.limit == Limit::Memory {
        let peak = attempt(120)?.peak_bytes;
        return Ok((format!("{} MB resident", peak / 1_000_000), peak < MAX_RESIDENT));
    }
    let mut least = vec![f64::INFINITY];
    for _ in 0..RUNS {
        if least[0] > MAX_LATENESS {
            let figures = String::from_utf8_lossy(&attempt(5)?.stdout).into_owned();
            let figures: Vec<f64> = figures.split_whitespace().map(|text| text.parse().expect("a number")).collect();
            least = if figures < least { figures } else { least };
        }
    }
    Ok((format!("{:.1} ms late, {:.1} ms of it running", least[0], least[1]), least[0] <= MAX_LATENESS))
}

fn runaways(filter: &str) -> bool {
    let mut all_hold = true;
    for (index, runaway) in suite::all().enumerate().filter(|(_, runaway)| runaway.name.contains(filter)) {
        let (figure, holds) = measure(index, &runaway).unwrap_or_else(|error| (error, false));
        println!("{:32} {figure}{}", runaway.name, if holds { "" } else { "  OUT OF BOUNDS" });
        all_hold &= holds;
    }
    all_hold
}

/// Prints each call that is out of bounds, or is the worst of its function so far and comes near.
fn library(filter: &str) -> bool {
    let time = Duration::from_millis(8);
    let (mut worst, mut stopped) = (BTreeMap::<String, f64>::new(), 0);
    // With the first size there is room for a copy.
    for size in [MEMORY_CAP / 8 * 3, MEMORY_CAP / 8 * 7] {
        let note = |Outcome { function, arguments, was_stopped, overrun }: Outcome| {
            let (late, known) = (overrun.as_secs_f64() * 1000.0, worst.entry(function.into()).or_default());
            if late > MAX_LATENESS.min(known.max(MAX_LATENESS / 2.0)) {
                let verdict = if late > MAX_LATENESS { "  OUT OF BOUNDS" } else { "" };
                println!("{function:24} {late:.1} ms late on {arguments} of {} MB{verdict}", size >> 20);
            }
            *known = late.max(*known);
            stopped += usize::from(was_stopped);
        };
        sweep(Lua::new(), &Scale { memory: MEMORY_CAP, size, count: 1 << 14, time }, filter, note)
            .expect("the sweep runs");
    }
    println!("{} functions were called, and {stopped} calls were stopped", worst.len());
    worst.values().all(|&late| late <= MAX_LATENESS)
}

fn cost(filter: &str) -> bool {
    let folders = ["bench/kernels", "bench/workloads"].map(|folder| repository().join(folder));
    let files = folders.iter().flat_map(|folder| folder.read_dir().expect("the benchmarks are there"));
    let mut scripts: Vec<_> = files.map(|entry| entry.expect("the folder can be read").path()).collect();
    scripts.retain(|path| path.extension() == Some("lua".as_ref()) && path.with_extension("out").exists());
    scripts.retain(|path| path.to_string_lossy().contains(filter));
    scripts.sort();
    let mut logarithms = Vec::new();
    for script in &scripts {
        let mut least = [Duration::MAX; 2];
        for turn in 0..2 * COST_RUNS {
            let mut command = Command::new(env!("CARGO_BIN_EXE_perilune"));
            let flags = [&[][..], &["--timeout", "1h", "--max-memory", "4G"]][turn % 2];
            command.args(flags).arg(script).current_dir(script.parent().expect("a script is in a folder"));
            let finished = run(command, 600);
            finished.expect_success().expect("the benchmark runs");
            least[turn % 2] = least[turn % 2].min(finished.cpu);
        }
        let ratio = least[1].div_duration_f64(least[0]);
        println!("{:32} {ratio:.3}", script.file_stem().unwrap_or_default().display());
        logarithms.push(ratio.ln());
    }
    let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
    println!("CPU time with limits, over that without: {mean:.3}");
    mean < MAX_COST
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let rest = arguments.get(1).map_or("", String::as_str);
    let holds = match arguments.first().map(String::as_str) {
        Some("child") => {
            run_away(&suite::all().nth(rest.parse().expect("an index")).expect("a script"));
            true
        }
        Some("runaways") => runaways(rest),
        Some("library") => library(rest),
        Some("cost") => cost(rest),
        Some(other) => panic!("there is no part called {other}"),
        None => runaways("") & library("") & cost(""),
    };
    if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
