//! What a sandboxed state and a fresh environment cost.

use crate::cases::cpu_time;
use perilune::{Lua, Table};

const ENVIRONMENTS: usize = 20_000;

/// A request that allocates a few megabytes, and runs long enough to be compiled.
const WORK: &str = "
    local total = 0
    for round = 1, 20 do
      local rows = {}
      for i = 1, 500 do rows[i] = { id = i, name = ('row %d'):format(i + round), tags = { i, round } } end
      table.sort(rows, function(a, b) return a.name < b.name end)
      for _, row in ipairs(rows) do total = total + #row.name:gsub('%d', '<%0>') end
    end
    return total";

fn resident_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").expect("this is Linux");
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB"));
    kibibytes.and_then(|number| number.parse::<usize>().ok()).expect("the kernel reports it") * 1024
}

/// The resident bytes of each state: when it is fresh, and after work and a collection.
pub fn state_sizes(count: usize) -> [usize; 2] {
    let work = |lua: &Lua| lua.load(WORK).exec().and_then(|()| lua.gc_collect()).unwrap();
    // What the process needs only once.
    work(&Lua::sandboxed());
    let before = resident_bytes();
    let states: Vec<Lua> = (0..count).map(|_| Lua::sandboxed()).collect();
    let fresh = resident_bytes();
    states.iter().for_each(work);
    [fresh, resident_bytes()].map(|bytes| bytes.saturating_sub(before) / count)
}

/// The CPU time of a fresh environment beside so many frozen tables, in nanoseconds. Collecting it is included.
pub fn environment_time(tables: usize) -> f64 {
    let lua = Lua::sandboxed();
    let source = "local all = {} for i = 1, ... do all['key' .. i] = { id = i } end return all";
    let shared: Table = lua.load(source).call(tables).unwrap();
    shared.freeze().and_then(|()| lua.globals().set("shared", shared)).unwrap();
    let run = || cpu_time(|| (0..ENVIRONMENTS).for_each(|_| drop(lua.create_environment().unwrap())));
    (0..5).map(|_| run()).fold(f64::INFINITY, f64::min) / ENVIRONMENTS as f64
}
