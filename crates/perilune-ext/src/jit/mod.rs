//! The `jit` module.

mod gcstats;
mod options;
mod seed;

pub use options::{Flag, parse_flags};
use perilune_vm::{NativeInfo, Result, Tag, Value, Vm};

static FUNCTIONS: [(&str, NativeInfo); 6] = [
    ("on", NativeInfo::new(control)),
    ("off", NativeInfo::new(control)),
    ("flush", NativeInfo::new(|_| Ok(0))),
    ("status", NativeInfo::new(|vm| vm.give(vm.jit().is_some()))),
    ("gcstats", NativeInfo::new(gcstats::gcstats)),
    ("prngstate", NativeInfo::new(seed::prngstate)),
];

/// Programs parse this to learn which of LuaJIT's interfaces they have.
const VERSION: &str = concat!("LuaJIT 2.1.0 (Perilune ", env!("CARGO_PKG_VERSION"), ")");
const VERSION_NUMBER: i64 = 20199;

pub(crate) fn open(vm: &mut Vm) -> Result<Value> {
    let (module, options) = (vm.new_library(&FUNCTIONS)?, open_options(vm)?);
    let arch = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    for (field, text) in [("version", VERSION), ("os", "Linux"), ("arch", arch)] {
        let text = vm.new_string(text.as_bytes())?;
        vm.raw_set_field(module, field, text)?;
    }
    vm.raw_set_field(module, "version_num", VERSION_NUMBER)?;
    vm.raw_set_field(module, "opt", options).map(|()| module.into())
}

pub(crate) use options::open as open_options;

/// A state without a JIT has nothing to turn on or off.
fn control(vm: &mut Vm) -> Result<usize> {
    match vm.argument(1).tag() {
        Tag::Nil | Tag::True | Tag::Closure => Ok(0),
        _ => Err(vm.type_error(1, "function")),
    }
}
