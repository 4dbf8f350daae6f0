//! A pool of sandboxed states, from which any thread takes one to run an untrusted script.

use perilune::{Lua, Result};
use std::sync::Mutex;
use std::time::Duration;

const JOBS: [&str; 5] = [
    "local sum = 0 for n = 1, 10000000 do sum = sum + n % 7 end return sum",
    "while true do end",
    "string.rep = nil return 'tampered'",
    "local text = 'x' while true do text = text .. text end",
    "return string.rep('ab', 3)",
];

#[derive(Default)]
struct Pool {
    idle: Mutex<Vec<Lua>>,
}

impl Pool {
    fn new_state() -> Result<Lua> {
        let lua = Lua::sandboxed();
        lua.set_time_limit(Duration::from_millis(500))?;
        lua.set_memory_limit(32 << 20)?;
        Ok(lua)
    }

    fn run(&self, source: &str) -> Result<String> {
        let idle = self.idle.lock().unwrap().pop();
        let lua = idle.map_or_else(Pool::new_state, Ok)?;
        let outcome = lua.load(source).set_name("=job").call(());
        // This runs any finalizers that the script left, so that the next one does not pay for them.
        if lua.gc_collect().is_ok() {
            self.idle.lock().unwrap().push(lua);
        }
        outcome
    }
}

fn main() {
    let (pool, queue) = (Pool::default(), Mutex::new(JOBS.iter().enumerate()));
    let next_job = || queue.lock().unwrap().next();
    std::thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| {
                while let Some((number, source)) = next_job() {
                    println!("job {number}: {}", pool.run(source).unwrap_or_else(|error| format!("failed: {error}")));
                }
            });
        }
    });
}
