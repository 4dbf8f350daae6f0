//! LuaJIT's dialect: 5.4's libraries, changed into 5.1's.
//!
//! What a library cannot change is a rule of `perilune_bytecode::dialect`.

mod base;
mod debug;
mod environment;
mod math;
mod module;
mod system;
mod table;

pub use math::add_generator;

use crate::loaded_library;
use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::doubles::BoxedNumeral;
use perilune_ffi::{Boxed, new_boxed};
use perilune_stdlib::fields::{LOADED, registry_table};
use perilune_vm::native::NativeFn;
use perilune_vm::{NativeData, NativeInfo, Result, Table, Value, Vm};
use std::cell::RefCell;

type Functions = &'static [(&'static str, NativeInfo)];

/// Each library, the functions that it gains or has replaced, and the names that it loses. Programs test for those to
/// learn whether there are integers.
static CHANGES: [(&str, Functions, &[&str]); 11] = [
    ("_G", &base::FUNCTIONS, &["warn", "utf8"]),
    ("_G", &environment::GLOBAL_FUNCTIONS, &[]),
    ("_G", &table::GLOBAL_FUNCTIONS, &[]),
    ("coroutine", &base::COROUTINE_FUNCTIONS, &["close"]),
    ("debug", &debug::FUNCTIONS, &["setcstacklimit"]),
    ("debug", &environment::DEBUG_FUNCTIONS, &[]),
    ("io", &system::IO_FUNCTIONS, &[]),
    ("math", &math::FUNCTIONS, &["type", "tointeger", "ult", "maxinteger", "mininteger"]),
    ("os", &system::OS_FUNCTIONS, &[]),
    ("string", &[], &["pack", "packsize", "unpack"]),
    ("table", &table::FUNCTIONS, &[]),
];

/// Turns a state to the dialect. Its libraries and extensions are installed, and it has loaded no chunk.
pub fn adopt(vm: &mut Vm) -> Result<()> {
    vm.set_dialect(Dialect::LUAJIT, Some(box_numeral));
    for &(name, functions, lost) in &CHANGES {
        let Some(library) = loaded_library(vm, name)? else { continue };
        replace_functions(vm, library, functions)?;
        lost.iter().try_for_each(|name| vm.raw_set_field(library, name, Value::NIL))?;
    }
    loaded_library(vm, "math")?.map_or(Ok(()), |math| add_generator(vm, math))?;
    system::adapt_files(vm)?;
    module::adapt_package(vm)?;
    let loaded = registry_table(vm, LOADED)?;
    vm.raw_set_field(loaded, "utf8", Value::NIL)?;
    let Some(globals) = loaded_library(vm, "_G")? else { return Ok(()) };
    for (name, module) in [("bit", crate::bit::open(vm)?), ("jit", crate::jit::open(vm)?)] {
        vm.raw_set_field(loaded, name, module)?;
        vm.raw_set_field(globals, name, module)?;
    }
    let (version, load) = (vm.new_string(b"Lua 5.1")?, vm.raw_get_field(globals, "load")?);
    vm.raw_set_field(globals, "loadstring", load)?;
    vm.raw_set_field(globals, "_VERSION", version)
}

fn box_numeral(vm: &mut Vm, numeral: BoxedNumeral) -> Result<Value> {
    let boxed = match numeral {
        BoxedNumeral::Signed(integer) => Boxed::Int64(integer),
        BoxedNumeral::Unsigned(integer) => Boxed::Uint64(integer),
        BoxedNumeral::Imaginary(bits) => Boxed::Complex(0.0, f64::from_bits(bits)),
    };
    new_boxed(vm, boxed)
}

/// The functions of 5.4 that were replaced. A replacement's data is its index here.
#[derive(Default)]
struct Originals(RefCell<Vec<NativeFn>>);

fn replace_functions(vm: &mut Vm, library: Table, functions: Functions) -> Result<()> {
    for (name, info) in functions {
        let replacement = vm.new_native(info, &[])?;
        if let Some(original) = vm.raw_get_field(library, name)?.as_native() {
            let originals = vm.attachment::<Originals>();
            let mut originals = originals.0.borrow_mut();
            originals.push(original.info.function);
            replacement.data.set(NativeData::Index(originals.len() - 1));
        }
        vm.raw_set_field(library, name, replacement)?;
    }
    Ok(())
}

/// Runs the function that the current one replaced, in the same frame, so that its errors name the right place.
fn run_original(vm: &mut Vm) -> Result<usize> {
    let index = vm.current_native().data.get().index();
    let original = vm.attachment::<Originals>().0.borrow()[index];
    original(vm)
}

/// The result at `index`, from zero, of the `count` that a native has pushed.
fn result(vm: &Vm, count: usize, index: usize) -> Value {
    vm.frame_values()[vm.height() - count..].get(index).copied().unwrap_or(Value::NIL)
}

/// A permanent table that holds its keys weakly.
#[derive(Default)]
struct WeakMap(std::cell::OnceCell<Table>);

impl WeakMap {
    fn get(&self, key: impl Into<Value>) -> Value {
        self.0.get().map(|table| table.get(key)).into()
    }

    fn set(&self, vm: &mut Vm, key: impl Into<Value>, value: impl Into<Value>) -> Result<()> {
        let table = crate::once(vm, &self.0, |vm| {
            let (table, metatable, mode) = (vm.new_table()?, vm.new_table()?, vm.new_string(b"k")?);
            vm.raw_set_field(metatable, "__mode", mode)?;
            vm.set_metatable(table.into(), Some(metatable));
            Ok(table)
        })?;
        vm.raw_set(table, key, value)
    }
}
