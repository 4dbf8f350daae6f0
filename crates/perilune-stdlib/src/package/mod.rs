//! The `package` library and `require`.

mod c_modules;
mod embedded;
mod extensions;
mod overlap;
mod path;
mod searchers;

pub use c_modules::{CLoader, Linked, link_module, set_c_loader};
pub(crate) use embedded::embedded_file;
pub use embedded::{FindEmbedded, set_embedded_files};
pub use extensions::{OpenExtension, add_extension, extension_names, find_loader as find_extension};
pub use overlap::{first_result, note_unfinished_load};
pub use path::{C_MODULES, Setting};

use crate::fields::{LOADED, PRELOAD, get_field, registry_table, set_field};
use crate::scratch::with_buffer;
use perilune_bytecode::before_nul;
use perilune_vm::call::RestOfNative;
use perilune_vm::{NativeInfo, Result, Str, Table, Value, Vm};

static FUNCTIONS: [(&str, NativeInfo); 2] = [
    ("loadlib", NativeInfo::new(c_modules::loadlib)),
    ("searchpath", NativeInfo::new(|vm| vm.repeatable(path::searchpath))),
];

/// The bits of the number that stands for a module that is loading, where a dialect has one.
const LOADING: u64 = 1 << 63 | b's' as u64;

/// Its upvalue is the `package` table.
static REQUIRE: NativeInfo = NativeInfo::new(require);

/// Makes the `package` table, and the global `require`.
pub fn open(vm: &mut Vm) -> Result<Table> {
    let package = vm.new_dictionary(8)?;
    vm.set_functions(package, &FUNCTIONS)?;
    let searchers = searchers::ALL.iter().map(|info| vm.new_native(info, &[package.into()]).map(Value::from));
    let searchers = searchers.collect::<Result<Vec<_>>>()?;
    let searchers = vm.new_sequence(&searchers)?;
    vm.raw_set_field(package, "searchers", searchers)?;
    for setting in [&path::LUA_MODULES, &path::C_MODULES] {
        let path = setting.initial_value(vm)?;
        vm.raw_set_field(package, setting.field, path)?;
    }
    let config = vm.new_string(perilune_os::platform::PACKAGE_CONFIG.as_bytes())?;
    vm.raw_set_field(package, "config", config)?;
    for (field, name) in [("loaded", LOADED), ("preload", PRELOAD)] {
        let table = registry_table(vm, name)?;
        vm.raw_set_field(package, field, table)?;
    }
    let require = vm.new_native(&REQUIRE, &[package.into()])?;
    vm.push(package)?;
    set_field(vm, vm.globals(), "require", require)?;
    vm.pop();
    Ok(package)
}

/// What a searcher's complaint starts with.
fn complaint_opening(vm: &Vm) -> &'static [u8] {
    if vm.dialect().searchers_are_of_51 { b"\n\t" } else { b"" }
}

/// The first argument, as C would read it. It takes that argument's place.
fn check_name(vm: &mut Vm) -> Result<Str> {
    let given = vm.check_string(1)?;
    let name = before_nul(given.bytes());
    let name = if name.len() == given.len() { given } else { vm.new_string(name)? };
    vm.replace(1, name);
    Ok(name)
}

fn require(vm: &mut Vm) -> Result<usize> {
    let given = vm.check_string(1)?;
    let name = check_name(vm)?;
    vm.set_height(1)?;
    vm.push(given)?;
    let loaded = get_field(vm, vm.registry(), LOADED)?;
    vm.push(loaded)?;
    let module = vm.index(loaded, name)?;
    if is_mark(vm, module) {
        return Err(vm.error_of_parts(&[b"loop or previous error loading module '", name.bytes(), b"'"]));
    } else if module.is_truthy() {
        return vm.give(module);
    }
    let (loader, data) = find_loader(vm, name)?;
    vm.push_all([data, loader])?;
    if vm.dialect().require_detects_loops {
        vm.set_index_retrying(loaded, name, f64::from_bits(LOADING))?;
    }
    let shown = vm.push_all([given.into(), data].into_iter().take(values_shown(vm)))?;
    vm.call_suspendable::<Register>(shown, 1).inspect_err(|_| {
        // Other tasks would take the mark for a loop, and it would stay if this one were dropped.
        if note_unfinished_load(vm)
            && let Some(loaded) = loaded.as_table().filter(|loaded| is_mark(vm, loaded.get(name)))
        {
            _ = vm.raw_set(loaded, name, Value::NIL);
        }
    })
}

fn is_mark(vm: &Vm, value: Value) -> bool {
    vm.dialect().require_detects_loops && value.as_float().is_some_and(|it| it.to_bits() == LOADING)
}

fn values_shown(vm: &Vm) -> usize {
    if vm.dialect().require_passes_loader_data { 2 } else { 1 }
}

/// The rest of `require`. The frame has the name and the loaded modules at 1 and 3, and ends in the loader's data and
/// its result.
struct Register;

impl RestOfNative for Register {
    fn run(vm: &mut Vm, was_suspended: bool) -> Result<usize> {
        let [name, loaded, data, module] = [1, 3, vm.height() - 1, vm.height()].map(|position| vm.argument(position));
        let module = first_result(vm, [loaded, name], module, was_suspended)?;
        if !module.is_nil() {
            vm.set_index_retrying(loaded, name, module)?;
        }
        let mut module = vm.index(loaded, name)?;
        if module.is_nil() || is_mark(vm, module) {
            module = Value::TRUE;
            vm.set_index_retrying(loaded, name, module)?;
        }
        vm.push_all([module, data].into_iter().take(values_shown(vm)))
    }
}

/// Asks each searcher in turn for a loader and its data, and then the extensions.
fn find_loader(vm: &mut Vm, name: Str) -> Result<(Value, Value)> {
    let field = vm.dialect().searchers_field;
    let searchers = get_field(vm, vm.current_native().upvalue(0), field)?;
    let searchers = searchers.as_table().ok_or_else(|| vm.error(format!("'package.{field}' must be a table")))?;
    vm.push(searchers)?;
    with_buffer(vm, |vm, reasons| {
        for searcher in (1..).map(|index| searchers.get_integer(index)).take_while(|searcher| !searcher.is_nil()) {
            vm.call_with(searcher, &[name.into()], Some(2))?;
            let (data, found) = (vm.pop(), vm.pop());
            if found.is_function() {
                return Ok((found, data));
            }
            if found.is_text() {
                reasons.retrying(vm, [found], |vm, reasons| {
                    reasons.extend(if vm.dialect().searchers_are_of_51 { b"" } else { b"\n\t" });
                    reasons.push_text(vm, found)
                })?;
            }
        }
        let reasons = before_nul(reasons.bytes().unwrap_or_default());
        vm.retrying([], |vm| {
            let loader = extensions::find_loader(vm, name.bytes())?;
            loader.ok_or_else(|| vm.error_of_parts(&[b"module '", name.bytes(), b"' not found:", reasons]))
        })
    })
}
