//! LuaJIT's dialect: 5.4's libraries, changed into 5.1's.
//!
//! What a library cannot change is a rule of `perilune_bytecode::dialect`.

mod base;
mod builtins;
pub mod collector;
mod coroutine;
mod debug;
pub mod environment;
mod math;
mod module;
mod system;
mod table;

pub use math::add_generator;

use crate::loaded_library;
use foldhash::HashMap;
use module::{PATHS_FOR_51, PATHS_FOR_54};
use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::doubles::BoxedNumeral;
use perilune_ffi::{Boxed, new_boxed};
use perilune_stdlib::fields::{LOADED, get_field, registry_table, set_field};
use perilune_stdlib::package::Setting;
use perilune_stdlib::{Library, open_libraries};
use perilune_vm::native::NativeFn;
use perilune_vm::{Intrinsic, NativeInfo, Result, Table, Value, Vm};
use std::cell::RefCell;

type Functions = &'static [(&'static str, NativeInfo)];

static STRING_FUNCTIONS: [(&str, NativeInfo); 1] = [(
    "len",
    NativeInfo::new(|vm| vm.set_height(1).and_then(|()| run_original(vm)))
        .with_leaf(perilune_stdlib::string::len_leaf)
        .with_intrinsic(Intrinsic::StringLen),
)];

/// Each library, the functions that it gains or has replaced, and the names that it loses. Programs test for those to
/// learn whether there are integers.
static CHANGES: [(&str, Functions, &[&str]); 12] = [
    ("_G", &base::FUNCTIONS, &["warn", "utf8"]),
    ("_G", &environment::GLOBAL_FUNCTIONS, &[]),
    ("_G", &table::GLOBAL_FUNCTIONS, &[]),
    ("_G", &collector::FUNCTIONS, &[]),
    ("coroutine", &coroutine::FUNCTIONS, &["close"]),
    ("debug", &debug::FUNCTIONS, &["setcstacklimit"]),
    ("debug", &environment::DEBUG_FUNCTIONS, &[]),
    ("io", &system::IO_FUNCTIONS, &[]),
    ("math", &math::FUNCTIONS, &["type", "tointeger", "ult", "maxinteger", "mininteger"]),
    ("os", &system::OS_FUNCTIONS, &[]),
    ("string", &STRING_FUNCTIONS, &["pack", "packsize", "unpack"]),
    ("table", &table::FUNCTIONS, &[]),
];

/// What a library has only with the additions from 5.2.
const ADDITIONS: [(&str, &[&str]); 3] =
    [("_G", &["rawlen"]), ("table", &["pack", "unpack"]), ("debug", &["getuservalue", "setuservalue"])];

/// Turns a new state to a form of the dialect.
pub fn speak(vm: &mut Vm, dialect: Dialect) {
    vm.set_dialect(dialect, Some(box_numeral));
}

/// For a state whose libraries and extensions are installed, and that has loaded no chunk.
pub fn adapt_libraries(vm: &mut Vm) -> Result<()> {
    Library::ALL.into_iter().try_for_each(|library| adapt(vm, library, &PATHS_FOR_54))?;
    let loaded = registry_table(vm, LOADED)?;
    vm.raw_set_field(loaded, "utf8", Value::NIL)?;
    if loaded_library(vm, "_G")?.is_some() {
        open_bit(vm).and_then(|_| open_jit(vm))?;
    }
    Ok(())
}

/// Opens a library as LuaJIT's function for it does, for a state that loads C modules built for LuaJIT.
pub fn open_library(vm: &mut Vm, library: Library) -> Result<Value> {
    if loaded_library(vm, library.name())?.is_none() {
        open_libraries(vm, &[library])?;
        adapt(vm, library, &PATHS_FOR_51)?;
        let has_geometry = || std::env::var_os("PERILUNE_GEOMETRY").is_some_and(|value| value == "1");
        if let Some(math) = loaded_library(vm, "math")?.filter(|_| library == Library::Math && has_geometry()) {
            crate::geometry::open(vm, math)?;
        }
    }
    loaded_library(vm, library.name()).map(Value::from)
}

pub fn open_bit(vm: &mut Vm) -> Result<Value> {
    crate::bit::open(vm).and_then(|module| publish(vm, "bit", module))
}

pub fn open_jit(vm: &mut Vm) -> Result<Value> {
    let (module, loaded) = (crate::jit::open(vm)?, registry_table(vm, LOADED)?);
    let options = get_field(vm, module, "opt")?;
    vm.raw_set_field(loaded, "jit.opt", options)?;
    builtins::number_library(vm, "jit.opt")?;
    publish(vm, "jit", module)
}

fn publish(vm: &mut Vm, name: &str, module: Value) -> Result<Value> {
    let loaded = registry_table(vm, LOADED)?;
    vm.raw_set_field(loaded, name, module)?;
    builtins::number_library(vm, name)?;
    set_field(vm, vm.globals(), name, module).map(|()| module)
}

/// Turns one of 5.4's libraries into the dialect's, if it is open.
fn adapt(vm: &mut Vm, library: Library, paths: &[Setting; 2]) -> Result<()> {
    let name = library.name();
    let Some(table) = loaded_library(vm, name)? else { return Ok(()) };
    if library == Library::Base {
        let (load, version) = (vm.raw_get_field(table, "load")?, vm.new_string(b"Lua 5.1")?);
        vm.raw_set_field(table, "loadstring", load)?;
        vm.raw_set_field(table, "_VERSION", version)?;
    }
    let lacks_additions = !vm.dialect().has_functions_of_52;
    let additions = ADDITIONS.iter().filter(|(owner, _)| *owner == name && lacks_additions).flat_map(|it| it.1);
    let changes = || CHANGES.iter().filter(|(owner, ..)| *owner == name);
    changes().try_for_each(|(_, functions, _)| replace_functions(vm, table, functions))?;
    changes().flat_map(|it| it.2).chain(additions).try_for_each(|lost| vm.raw_set_field(table, lost, Value::NIL))?;
    match library {
        Library::Math => add_generator(vm, table)?,
        Library::Io => system::adapt_files(vm)?,
        Library::Package => module::adapt_package(vm, table, paths)?,
        _ => {}
    }
    builtins::number_library(vm, name)
}

fn box_numeral(vm: &mut Vm, numeral: BoxedNumeral) -> Result<Value> {
    let boxed = match numeral {
        BoxedNumeral::Signed(integer) => Boxed::Int64(integer),
        BoxedNumeral::Unsigned(integer) => Boxed::Uint64(integer),
        BoxedNumeral::Imaginary(bits) => Boxed::Complex(0.0, f64::from_bits(bits)),
    };
    new_boxed(vm, boxed)
}

/// The functions of 5.4 that were replaced, by the kind of their replacements, which C code may copy.
#[derive(Default)]
struct Originals(RefCell<HashMap<*const NativeInfo, NativeFn>>);

fn replace_functions(vm: &mut Vm, library: Table, functions: Functions) -> Result<()> {
    for (name, info) in functions {
        let replacement = vm.new_native(info, &[])?;
        if let Some(original) = vm.raw_get_field(library, name)?.as_native() {
            vm.attachment::<Originals>().0.borrow_mut().insert(info, original.info.function);
        }
        vm.raw_set_field(library, name, replacement)?;
    }
    Ok(())
}

/// Runs the function that the current one replaced, in the same frame, so that its errors name the right place.
fn run_original(vm: &mut Vm) -> Result<usize> {
    let kind = std::ptr::from_ref(vm.current_native().info);
    let original = vm.attachment::<Originals>().0.borrow().get(&kind).copied();
    original.ok_or_else(|| vm.error("the library of this built-in function is not open"))?(vm)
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
