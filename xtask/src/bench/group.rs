//! The groups of the report, and what each is compared with.

use super::Role::{self, C, Interpreter, Lua, LuaJit};

pub struct Group {
    pub name: &'static str,
    pub title: &'static str,
    /// No other peer is run, since the slow ones decide how long a report takes.
    pub peers: &'static [Role],
    /// Multiplies `--runs`, for runs so short that noise weighs more.
    pub repeats: usize,
    /// The peer whose time is the group's unit in the chart, if the chart shows it.
    pub chart_unit: Option<Role>,
}

impl Group {
    const fn new(name: &'static str, title: &'static str, peers: &'static [Role]) -> Self {
        Self { name, title, peers, repeats: 1, chart_unit: None }
    }

    const fn charted(self, unit: Role) -> Self {
        Self { chart_unit: Some(unit), ..self }
    }
}

pub const RUNTIMES: &[Role] = &[Interpreter, Lua, LuaJit];

/// In the order of the report.
pub static GROUPS: [Group; 15] = [
    Group::new("libraries", "Real libraries", RUNTIMES).charted(Lua),
    Group::new("held_out", "Real libraries, held out from tuning", RUNTIMES).charted(Lua),
    Group::new("self_contained", "Self-contained workloads", RUNTIMES).charted(Lua),
    Group::new("awfy", "Are We Fast Yet", RUNTIMES).charted(Lua),
    Group::new("kernels", "Kernels", RUNTIMES).charted(Lua),
    Group::new("c_api", "C modules", &[Interpreter, Lua]).charted(Lua),
    Group { repeats: 5, ..Group::new("first_runs", "First runs", &[Interpreter, Lua]).charted(Lua) },
    Group::new("programs", "Outside programs", &[LuaJit]).charted(LuaJit),
    Group::new("luajit_bench", "LuaJIT's benchmarks", &[LuaJit]).charted(LuaJit),
    Group::new("luajit_style", "LuaJIT's style", &[LuaJit]),
    Group::new("extensions", "Extensions", &[LuaJit]),
    Group::new("ffi", "FFI", &[LuaJit]),
    Group::new("idioms", "Idioms", &[Lua, LuaJit]),
    Group::new("huge", "Huge functions", &[Interpreter]),
    Group::new("beside_c", "Beside C", &[C]),
];
