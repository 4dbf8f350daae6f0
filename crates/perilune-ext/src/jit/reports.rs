//! `jit.v` and `jit.dump`, which switch on what `-jv` and `-jdump` show, and `jit.attach` and `jit.security`.

use perilune_jit::Engine;
use perilune_stdlib::system::{Errno, check_c_string};
use perilune_vm::{NativeInfo, Result, Type, Value, Vm};
use std::fs::File;

macro_rules! switches {
    ($is_listing:literal) => {
        [
            ("on", NativeInfo::new(|vm| start(vm, $is_listing))),
            ("start", NativeInfo::new(|vm| start(vm, $is_listing))),
            ("off", NativeInfo::new(|vm| Ok(switch(vm, $is_listing, false, None)))),
        ]
    };
}

static VERBOSE: [(&str, NativeInfo); 3] = switches!(false);
static LISTING: [(&str, NativeInfo); 3] = switches!(true);

pub fn open_verbose(vm: &mut Vm) -> Result<Value> {
    vm.new_library(&VERBOSE).map(Value::from)
}

pub fn open_listing(vm: &mut Vm) -> Result<Value> {
    vm.new_library(&LISTING).map(Value::from)
}

/// The name of a file follows `jit.dump`'s modes, which all show the same here. A dash stands for standard output.
fn start(vm: &mut Vm, is_listing: bool) -> Result<usize> {
    let (position, variable) = if is_listing { (2, "LUAJIT_DUMPFILE") } else { (1, "LUAJIT_VERBOSEFILE") };
    let given = vm.optional(position, check_c_string)?.map(|name| name.into_bytes());
    let name = given.or_else(|| std::env::var_os(variable).map(|name| name.into_encoded_bytes()));
    let file = name.map(|name| {
        let path: &std::ffi::OsStr = perilune_os::OsStrExt::from_bytes(&name);
        let file = if name == b"-" { perilune_os::files::standard_output() } else { File::create(path) };
        file.map_err(|error| vm.error_of_parts(&[&name, b": ", &Errno::from(error).message()]))
    });
    let file = file.transpose()?;
    Ok(switch(vm, is_listing, true, file))
}

fn switch(vm: &mut Vm, is_listing: bool, is_on: bool, file: Option<File>) -> usize {
    if let Some(engine) = Engine::of(vm) {
        let mut options = engine.options.borrow_mut();
        *(if is_listing { &mut options.listing } else { &mut options.verbose }) = is_on;
        engine.report_to(file);
    }
    0
}

/// Its events concern traces and LuaJIT's own bytecode, so none ever comes.
pub fn attach(vm: &mut Vm) -> Result<usize> {
    vm.check_type(1, Type::Function)?;
    vm.optional(2, Vm::check_string).map(|_| 0)
}

/// On LuaJIT's scales: seeds come from the system, strings have seeded hashes and no numbers, and code is never
/// writable while it can run.
pub fn security(vm: &mut Vm) -> Result<usize> {
    let level = vm.check_option(1, None, &[("prng", 1i64), ("strhash", 1), ("strid", 0), ("mcode", 1)])?;
    vm.give(level)
}
