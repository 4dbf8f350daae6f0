//! `jit.opt.start` and `-O`, under LuaJIT's names.

use perilune_jit::{Engine, Options, Pass};
use perilune_stdlib::fields::{LOADED, registry_table};
use perilune_vm::tier::Thresholds;
use perilune_vm::{NativeInfo, Result, Value, Vm};

static FUNCTIONS: [(&str, NativeInfo); 1] = [("start", NativeInfo::new(start))];

const DEFAULT_LEVEL: u8 = 3;

/// Each flag, the level from which it is on, and the passes that it stands for. What has none cannot be turned off.
const OPTIMIZATIONS: [(&str, u8, &[Pass]); 12] = [
    ("fold", 1, &[]),
    ("cse", 1, &[Pass::Redundancy]),
    ("dce", 1, &[Pass::Dead]),
    ("fwd", 1, &[Pass::Redundancy]),
    ("dse", 3, &[]),
    ("narrow", 2, &[]),
    ("loop", 2, &[Pass::Peel, Pass::Hoist]),
    ("abc", 3, &[]),
    ("sink", 3, &[Pass::Escape]),
    ("fuse", 3, &[]),
    ("fma", 4, &[]),
    ("inline", 1, &[Pass::Inline]),
];

#[rustfmt::skip]
const PARAMETERS: [&str; 15] = [
    "maxtrace", "maxrecord", "maxirconst", "maxside", "maxsnap", "minstitch", "hotloop", "hotexit", "tryside",
    "instunroll", "loopunroll", "callunroll", "recunroll", "sizemcode", "maxmcode",
];

#[derive(Clone, Copy, Debug)]
pub enum Flag {
    Level(u8),
    Optimization(&'static [Pass], bool),
    Parameter(&'static str, u32),
}

fn set_passes(options: &mut Options, passes: &[Pass], are_on: bool) {
    options.skipped.retain(|pass| !passes.contains(pass));
    options.skipped.extend(passes.iter().filter(|_| !are_on));
}

/// The flags that stand for passes, all of which are on.
pub(super) fn enabled_optimizations(options: &Options) -> Vec<&'static str> {
    let is_on = |passes: &[Pass]| !passes.is_empty() && passes.iter().all(|&pass| options.runs(pass));
    OPTIMIZATIONS.into_iter().filter(|(.., passes)| is_on(passes)).map(|(name, ..)| name).collect()
}

impl Flag {
    /// A state without a JIT has nothing to set.
    pub fn apply(self, vm: &mut Vm) {
        let Some(engine) = Engine::of(vm) else { return };
        let mut options = engine.options.borrow_mut();
        match self {
            Flag::Level(level) => {
                OPTIMIZATIONS.iter().for_each(|&(_, least, passes)| set_passes(&mut options, passes, level >= least));
            }
            Flag::Optimization(passes, are_on) => set_passes(&mut options, passes, are_on),
            Flag::Parameter("hotloop", count) => {
                let turns = count.clamp(1, u16::MAX.into()) as u16;
                options.thresholds = Thresholds { calls: 2 * u32::from(turns), turns, payback: 0 };
                // The functions that are running have already taken the old threshold.
                let running = vm
                    .thread()
                    .frames()
                    .filter_map(|frame| frame.function().as_closure()?.proto.held().try_part(|proto| proto.code()));
                running.for_each(|code| code.set_all_turns_left(turns));
            }
            Flag::Parameter("hotexit", count) => options.exit_limit = count.max(1),
            Flag::Parameter("maxmcode", kibibytes) => options.code_limit = kibibytes as usize * 1024,
            Flag::Parameter(..) => {}
        }
    }
}

/// What follows `-O`: flags between commas.
pub fn parse_flags(text: &[u8]) -> Option<Vec<Flag>> {
    if text.is_empty() {
        Some(vec![Flag::Level(DEFAULT_LEVEL)])
    } else {
        text.split(|&byte| byte == b',').map(parse_flag).collect()
    }
}

fn parse_flag(text: &[u8]) -> Option<Flag> {
    const LONGEST: usize = 256;
    let text = str::from_utf8(Some(text).filter(|text| text.len() <= LONGEST)?).ok()?;
    if let [digit @ b'0'..=b'9'] = text.as_bytes() {
        return Some(Flag::Level(digit - b'0'));
    }
    if let Some((name, value)) = text.split_once('=') {
        return Some(Flag::Parameter(PARAMETERS.into_iter().find(|known| *known == name)?, value.parse().ok()?));
    }
    let disabled = ["-", "no-", "no"].into_iter().find_map(|prefix| text.strip_prefix(prefix));
    let name = disabled.unwrap_or(text.strip_prefix('+').unwrap_or(text));
    Some(Flag::Optimization(OPTIMIZATIONS.into_iter().find(|(known, ..)| *known == name)?.2, disabled.is_none()))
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
    if vm.height() == 0 {
        Flag::Level(DEFAULT_LEVEL).apply(vm);
    }
    for position in 1..=vm.height() {
        let string = vm.check_string(position)?;
        let text = string.bytes();
        parse_flag(text)
            .ok_or_else(|| vm.error_of_parts(&[b"unknown or malformed optimization flag '", text, b"'"]))?
            .apply(vm);
    }
    Ok(0)
}
