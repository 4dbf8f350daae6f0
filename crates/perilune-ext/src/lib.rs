//! What LuaJIT and OpenResty add to Lua, but for `ffi` itself: their modules, geometry, and LuaJIT's dialect.
//!
//! Internal to Perilune: nothing here is a stable API.
//!
//! # Safety
//!
//! Every function that takes a state is bound by [`perilune_vm`]'s contract, with or without `unsafe`: what it needs
//! after a safepoint, it leaves on the Lua stack. A script vouches for the pointers that it gives a buffer.

mod bit;
mod buffer;
mod exdata;
mod geometry;
pub mod jit;
pub mod luajit;
mod table;

pub use buffer::{DECODE_POINTERS, open as open_buffers};

use perilune_ffi::{Boxed, new_boxed};
use perilune_stdlib::fields::{LOADED, registry_table};
use perilune_stdlib::package::{OpenExtension, add_extension};
use perilune_vm::{NativeInfo, Result, Table, Value, Vm};
use std::cell::{Cell, OnceCell};

/// The modules with which no script can crash the process.
const SAFE_MODULES: [(&str, OpenExtension); 10] = [
    ("bit", bit::open),
    ("jit", jit::open),
    ("jit.opt", jit::open_options),
    ("string.buffer", buffer::open),
    ("table.new", |vm| function(vm, &table::NEW)),
    ("table.clear", |vm| function(vm, &table::CLEAR)),
    ("table.clone", |vm| function(vm, &table::CLONE)),
    ("table.isempty", |vm| function(vm, &table::IS_EMPTY)),
    ("table.isarray", |vm| function(vm, &table::IS_ARRAY)),
    ("table.nkeys", |vm| function(vm, &table::KEY_COUNT)),
];

/// The modules that deal in addresses.
const FFI_MODULES: [(&str, OpenExtension); 3] = [
    ("ffi", perilune_ffi::open),
    ("thread.exdata", |vm| function(vm, &exdata::FIRST)),
    ("thread.exdata2", |vm| function(vm, &exdata::SECOND)),
];

/// The modules that write files or tell addresses. LuaJIT has most of them as files, so none but the first is preloaded.
const REPORT_MODULES: [(&str, OpenExtension); 6] = [
    ("jit.util", jit::util::open),
    ("jit.bc", jit::bytecode::open),
    ("jit.v", jit::reports::open_verbose),
    ("jit.dump", jit::reports::open_listing),
    ("jit.p", jit::open_profiler),
    ("jit.zone", jit::open_zones),
];

#[derive(Default)]
struct FfiIsOffered(Cell<bool>);

/// Offers the safe modules to `require`, and puts geometry under `math` if that library is open.
pub fn install(vm: &mut Vm) -> Result<()> {
    offer_modules(vm);
    loaded_library(vm, "math")?.map_or(Ok(()), |math| geometry::open(vm, math))
}

pub fn offer_modules(vm: &mut Vm) {
    SAFE_MODULES.into_iter().for_each(|(name, open)| add_extension(vm, name, open));
}

/// Offers `ffi`, `thread.exdata` and the JIT's reports too, and lets string buffers give and take pointers.
pub fn install_ffi(vm: &mut Vm) {
    FFI_MODULES.into_iter().chain(REPORT_MODULES).for_each(|(name, open)| add_extension(vm, name, open));
    vm.attachment::<FfiIsOffered>().0.set(true);
}

fn function(vm: &mut Vm, info: &'static NativeInfo) -> Result<Value> {
    vm.new_native(info, &[]).map(Value::from)
}

/// The permanent table in `cell`, which `make` makes the first time.
#[inline]
fn once(vm: &mut Vm, cell: &OnceCell<Table>, make: impl FnOnce(&mut Vm) -> Result<Table>) -> Result<Table> {
    match cell.get() {
        Some(&table) => Ok(table),
        None => make(vm).map(|table| *cell.get_or_init(|| vm.make_permanent(table))),
    }
}

fn loaded_library(vm: &mut Vm, name: &str) -> Result<Option<Table>> {
    let loaded = registry_table(vm, LOADED)?;
    vm.raw_get_field(loaded, name).map(Value::as_table)
}

fn ffi_is_offered(vm: &mut Vm) -> bool {
    vm.attachment::<FfiIsOffered>().0.get()
}

fn require_ffi(vm: &mut Vm) -> Result<()> {
    if ffi_is_offered(vm) { Ok(()) } else { Err(vm.error("this state has no ffi")) }
}

/// An `int64_t`, which only a dialect without integers has to box.
fn int64(vm: &mut Vm, integer: i64) -> Result<Value> {
    if vm.dialect().has_integer_subtype { Ok(integer.into()) } else { new_boxed(vm, Boxed::Int64(integer)) }
}
