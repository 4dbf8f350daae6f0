//! `jit.opt.start` and `-O`, under LuaJIT's names.

use perilune_stdlib::fields::{LOADED, registry_table};
use perilune_vm::{NativeInfo, Result, Value, Vm};

static FUNCTIONS: [(&str, NativeInfo); 1] = [("start", NativeInfo::new(start))];

const OPTIMIZATIONS: [&str; 11] = ["fold", "cse", "dce", "fwd", "dse", "narrow", "loop", "abc", "sink", "fuse", "fma"];

#[rustfmt::skip]
const PARAMETERS: [&str; 15] = [
    "maxtrace", "maxrecord", "maxirconst", "maxside", "maxsnap", "minstitch", "hotloop", "hotexit", "tryside",
    "instunroll", "loopunroll", "callunroll", "recunroll", "sizemcode", "maxmcode",
];

#[derive(Clone, Copy, Debug)]
pub enum Flag {
    Level(u8),
    Optimization(&'static str, bool),
    Parameter(&'static str, u32),
}

impl Flag {
    /// A state without a JIT has nothing to set.
    pub fn apply(self, _: &mut Vm) {}
}

/// What follows `-O`: flags between commas.
pub fn parse_flags(text: &[u8]) -> Option<Vec<Flag>> {
    if text.is_empty() {
        Some(vec![Flag::Level(3)])
    } else {
        text.split(|&byte| byte == b',').map(parse_flag).collect()
    }
}

fn parse_flag(text: &[u8]) -> Option<Flag> {
    let text = str::from_utf8(text).ok()?;
    if let [digit @ b'0'..=b'9'] = text.as_bytes() {
        return Some(Flag::Level(digit - b'0'));
    }
    if let Some((name, value)) = text.split_once('=') {
        return Some(Flag::Parameter(PARAMETERS.into_iter().find(|known| *known == name)?, value.parse().ok()?));
    }
    let disabled = ["-", "no-", "no"].into_iter().find_map(|prefix| text.strip_prefix(prefix));
    let name = disabled.unwrap_or(text.strip_prefix('+').unwrap_or(text));
    Some(Flag::Optimization(OPTIMIZATIONS.into_iter().find(|known| *known == name)?, disabled.is_none()))
}

/// `jit.opt` and `require "jit.opt"` are one table.
pub fn open(vm: &mut Vm) -> Result<Value> {
    if let Some(module) = crate::loaded_library(vm, "jit.opt")? {
        return Ok(module.into());
    }
    let (module, loaded) = (vm.new_library(&FUNCTIONS)?, registry_table(vm, LOADED)?);
    vm.raw_set_field(loaded, "jit.opt", module).map(|()| module.into())
}

fn start(vm: &mut Vm) -> Result<usize> {
    for position in 1..=vm.height() {
        let text = vm.check_string(position)?.bytes();
        parse_flag(text).ok_or_else(|| vm.error([b"unknown or malformed optimization flag '", text, b"'"].concat()))?;
    }
    Ok(0)
}
