//! The same host code on Perilune and on mlua with Lua 5.4: `cargo run --release` in this folder.
//!
//! mlua is built without its `send` feature, which is its fastest form. The two take turns, and the least CPU time of
//! each counts. The program fails if a figure is out of bounds.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::Instant;

const ROUNDS: usize = 15;
const CALLS: i64 = 300_000;
const STATES: i64 = 300;
const MAX_STATE_BYTES: usize = 256 * 1024;
const MIN_SPEEDUP: f64 = 1.8;

/// A name, the most that Perilune may take of mlua's time, and how many operations a run does.
type Spec = (&'static str, f64, i64);
type Case = (Spec, Box<dyn Fn()>);

macro_rules! cases {
    ($runtime:ident) => {{
        use $runtime::{Function, Lua, UserData, UserDataFields, UserDataMethods};

        struct Counter<const HAS_FIELDS: bool>(i64);

        impl<const HAS_FIELDS: bool> UserData for Counter<HAS_FIELDS> {
            fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
                if HAS_FIELDS {
                    fields.add_field_method_get("count", |_, this| Ok(this.0));
                }
            }

            fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
                methods.add_method("plus", |_, this, amount: i64| Ok(this.0 + amount));
                methods.add_method_mut("set", |_, this, count: i64| Ok(std::mem::replace(&mut this.0, count)));
            }
        }

        let lua: &'static Lua = Box::leak(Box::new(Lua::new()));
        let globals = lua.globals();
        globals.set("add", lua.create_function(|_, (a, b): (i64, i64)| Ok(a + b)).unwrap()).unwrap();
        globals.set("length", lua.create_function(|_, text: String| Ok(text.len())).unwrap()).unwrap();
        globals.set("plain", Counter::<false>(1)).unwrap();
        globals.set("with_fields", Counter::<true>(1)).unwrap();

        // Each step must add one to `n`.
        let from_lua = |name, step: &str| -> Case {
            let source = format!("local n = 0 for _ = 1, {CALLS} do {step} end return n");
            let function = lua.load(source).into_function().unwrap();
            ((name, 0.7, CALLS), Box::new(move || assert_eq!(function.call::<i64>(()).unwrap(), CALLS)))
        };
        let from_rust = |name, source: &str, step: fn(&Function, i64) -> i64| -> Case {
            let function: Function = lua.load(source).eval().unwrap();
            ((name, 0.7, CALLS), Box::new(move || assert_eq!((0..CALLS).fold(0, |n, _| step(&function, n)), CALLS)))
        };
        let new_states = || (0..STATES).for_each(|_| drop(black_box(Lua::new())));
        [
            from_rust("Rust calls Lua", "function(a, b) return a + b end", |f, n| f.call((n, 1)).unwrap()),
            from_rust("Rust calls Lua, with a string", "function(n, s) return n + #s - 4 end", |f, n| {
                f.call((n, "hello")).unwrap()
            }),
            from_lua("Lua calls Rust", "n = add(n, 1)"),
            from_lua("Lua calls Rust, with a string", "n = n + length('hello') - 4"),
            from_lua("userdata method", "n = plain:plus(n)"),
            from_lua("userdata method that mutates", "n = n + plain:set(1)"),
            from_lua("method of a userdata with fields", "n = with_fields:plus(n)"),
            from_lua("userdata field", "n = n + with_fields.count"),
            (("new state, made and closed", 2.0, STATES), Box::new(new_states)),
        ]
    }};
}

/// The CPU time that `run` takes, in nanoseconds.
fn cpu_time(run: impl FnOnce()) -> f64 {
    let now = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a `timespec`.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
    };
    let start = now();
    run();
    now() - start
}

/// All that a new state takes from the allocator, used or not.
fn state_bytes() -> usize {
    // SAFETY: `mallinfo2` only reads the allocator's counters.
    let allocated = || Some(unsafe { libc::mallinfo2() }).map_or(0, |info| info.uordblks + info.hblkhd);
    let before = allocated();
    let states: Vec<_> = (0..100).map(|_| perilune::Lua::new()).collect();
    (allocated() - before) / states.len()
}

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
    println!("| operation | Perilune, ns | mlua, ns | ratio |\n|---|--:|--:|--:|");
    for (((name, bound, count), ours), (_, theirs)) in cases!(perilune).into_iter().zip(cases!(mlua)) {
        let [ours, theirs] = least_in_turns(|| [cpu_time(&ours), cpu_time(&theirs)]).map(|time| time / count as f64);
        println!("| {name} | {ours:.1} | {theirs:.1} | {:.2}{} |", ours / theirs, verdict(ours / theirs <= bound));
    }
    let bytes = state_bytes();
    println!("\nA new state allocates {} KB.{}", bytes / 1024, verdict(bytes <= MAX_STATE_BYTES));

    let [one_wall, one_cpu, two_wall, two_cpu] =
        least_in_turns(|| [work_on(1), work_on(2)].as_flattened().try_into().unwrap());
    let speedup = 2.0 * one_wall / two_wall;
    println!("Two threads give {speedup:.2} times the throughput of one.{}", verdict(speedup >= MIN_SPEEDUP));
    println!("By CPU time, which a busy machine disturbs less, {:.2} times.", 2.0 * one_cpu / two_cpu);
    if all_hold { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
