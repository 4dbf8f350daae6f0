//! The `jit` module.

pub(crate) mod bytecode;
pub mod control;
mod gcstats;
mod options;
pub(crate) mod reports;
mod seed;
pub(crate) mod util;

use control::{Switch, control};
pub use options::{Flag, parse_flags};
use perilune_os::platform::{PROCESSOR_NAME, SYSTEM_NAME};
use perilune_vm::{NativeInfo, Result, Value, Vm};

static FUNCTIONS: [(&str, NativeInfo); 8] = [
    ("attach", NativeInfo::new(reports::attach)),
    ("security", NativeInfo::new(reports::security)),
    ("on", NativeInfo::new(|vm| control(vm, Switch::On))),
    ("off", NativeInfo::new(|vm| control(vm, Switch::Off))),
    ("flush", NativeInfo::new(|vm| control(vm, Switch::Flush))),
    ("status", NativeInfo::new(control::status)),
    ("gcstats", NativeInfo::new(gcstats::gcstats)),
    ("prngstate", NativeInfo::new(seed::prngstate)),
];

/// Programs parse this to learn which of LuaJIT's interfaces they have.
const VERSION: &str = concat!("LuaJIT 2.1.0 (Perilune ", env!("CARGO_PKG_VERSION"), ")");
const VERSION_NUMBER: i64 = 20199;

pub(crate) fn open(vm: &mut Vm) -> Result<Value> {
    let (module, options) = (vm.new_library(&FUNCTIONS)?, open_options(vm)?);
    for (field, text) in [("version", VERSION), ("os", SYSTEM_NAME), ("arch", PROCESSOR_NAME)] {
        let text = vm.new_string(text.as_bytes())?;
        vm.raw_set_field(module, field, text)?;
    }
    vm.raw_set_field(module, "version_num", VERSION_NUMBER)?;
    vm.raw_set_field(module, "opt", options).map(|()| module.into())
}

pub(crate) fn open_zones(vm: &mut Vm) -> Result<Value> {
    run_module(vm, include_str!("zone.lua"), "=jit.zone")
}

pub(crate) fn open_profiler(vm: &mut Vm) -> Result<Value> {
    run_module(vm, include_str!("p.lua"), "=jit.p")
}

fn run_module(vm: &mut Vm, source: &str, name: &str) -> Result<Value> {
    let chunk = vm.load(source.as_bytes(), name.as_bytes(), b"t")?;
    vm.call_for_value(chunk.into(), &[])
}

pub(crate) use options::open as open_options;
