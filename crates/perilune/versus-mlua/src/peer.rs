//! Times one case on mlua. It is a program of its own, since PUC Lua and Perilune both define the C API's symbols.

#[macro_use]
mod cases;

fn main() {
    let case: usize = std::env::args().nth(1).and_then(|index| index.parse().ok()).expect("the index of a case");
    let (_, run) = &cases!(mlua)[case];
    // The first run warms up, as earlier rounds do for Perilune.
    run();
    println!("{}", cases::cpu_time(run));
}
