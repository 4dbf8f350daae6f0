//! `module`, and the `package` table.

use super::environment;
use crate::{FFI_MODULES, SAFE_MODULES, ffi_is_offered, loaded_library};
use perilune_os::platform::{LUAJIT_CPATH, LUAJIT_PATH};
use perilune_stdlib::fields::{LOADED, PRELOAD, get_field, registry_table, set_field};
use perilune_stdlib::package::{C_MODULES, OpenExtension, Setting, find_extension};
use perilune_vm::{NativeData, NativeInfo, Result, Table, Value, Vm};

static MODULE: [(&str, NativeInfo); 1] = [("module", NativeInfo::new(module))];
static SEE_ALL: [(&str, NativeInfo); 1] = [("seeall", NativeInfo::new(see_all))];

/// Its data is the module's place among [`built_in`]. A function on tables also joins that library, and one
/// on threads the globals.
static PRELOADER: NativeInfo = NativeInfo::new(|vm| {
    let (name, open) = built_in().nth(vm.current_native().data.get().index()).expect("`adapt_package` counted it");
    let module = open(vm)?;
    if let (Some(field), Some(library)) = (name.strip_prefix("table."), loaded_library(vm, "table")?) {
        vm.raw_set_field(library, field, module)?;
    } else if let Some(global) = name.strip_prefix("thread.") {
        set_field(vm, vm.globals(), global, module)?;
    }
    vm.give(module)
});

const LUA_MODULES: Setting = Setting { field: "path", variables: &["LUA_PATH"], default: LUAJIT_PATH };

/// By the C API that the process has, which its C modules must be built for.
pub const PATHS_FOR_54: [Setting; 2] = [LUA_MODULES, Setting { variables: &["LUA_CPATH"], ..C_MODULES }];
pub const PATHS_FOR_51: [Setting; 2] =
    [LUA_MODULES, Setting { field: "cpath", variables: &["LUA_CPATH"], default: LUAJIT_CPATH }];

fn built_in() -> impl Iterator<Item = (&'static str, OpenExtension)> {
    SAFE_MODULES.into_iter().chain(FFI_MODULES)
}

pub fn adapt_package(vm: &mut Vm, package: Table, paths: &[Setting; 2]) -> Result<()> {
    vm.set_functions(package, &SEE_ALL)?;
    vm.globals().as_table().map_or(Ok(()), |globals| vm.set_functions(globals, &MODULE))?;
    let searchers = vm.raw_get_field(package, "searchers")?;
    vm.raw_set_field(package, "loaders", searchers)?;
    vm.raw_set_field(package, "searchers", Value::NIL)?;
    for setting in paths {
        let path = setting.initial_value(vm)?;
        vm.raw_set_field(package, setting.field, path)?;
    }
    let preload = registry_table(vm, PRELOAD)?;
    let offered = if ffi_is_offered(vm) { usize::MAX } else { SAFE_MODULES.len() };
    let is_loaded = |name| ["bit", "jit", "jit.opt"].contains(&name);
    for (place, (name, _)) in built_in().enumerate().take(offered).filter(|(_, (name, _))| !is_loaded(*name)) {
        let loader = vm.new_native(&PRELOADER, &[])?;
        loader.data.set(NativeData::Index(place));
        vm.raw_set_field(preload, name, loader)?;
    }
    for name in ["jit.profile", "jit.util"] {
        let loader = find_extension(vm, name.as_bytes())?.map(|(loader, _)| loader);
        vm.raw_set_field(preload, name, loader)?;
    }
    Ok(())
}

/// The table at a dotted name among the globals, made where there is none.
fn global_table(vm: &mut Vm, name: &[u8]) -> Result<Table> {
    let conflict = |vm: &mut Vm| vm.error([b"name conflict for module '", name, b"'"].concat());
    let mut table = environment::of_thread(vm, vm.thread()).as_table().ok_or_else(|| conflict(vm))?;
    for part in name.split(|&byte| byte == b'.') {
        let key = vm.new_string(part)?;
        if table.get(key).is_nil() {
            let inner = vm.new_table()?;
            vm.raw_set(table, key, inner)?;
        }
        table = table.get(key).as_table().ok_or_else(|| conflict(vm))?;
    }
    Ok(table)
}

fn module(vm: &mut Vm) -> Result<usize> {
    let (name, given, loaded) = (vm.check_string(1)?, vm.height(), registry_table(vm, LOADED)?);
    let module = loaded.get(name).as_table().map_or_else(|| global_table(vm, name.bytes()), Ok)?;
    vm.raw_set(loaded, name, module)?;
    vm.push(module)?;
    if get_field(vm, module, "_NAME")?.is_nil() {
        set_field(vm, module, "_M", module)?;
        set_field(vm, module, "_NAME", name)?;
        let prefix = name.bytes().iter().rposition(|&byte| byte == b'.').map_or(0, |dot| dot + 1);
        let prefix = vm.new_string(&name.bytes()[..prefix])?;
        set_field(vm, module, "_PACKAGE", prefix)?;
    }
    let caller = vm.levels(vm.thread()).nth(1).and_then(|frame| frame.function().as_closure());
    let caller = caller.ok_or_else(|| vm.error("no calling Lua function"))?;
    environment::set_for_closure(vm, caller, module)?;
    for position in 2..=given {
        vm.call_with(vm.argument(position), &[module.into()], Some(0))?;
    }
    Ok(0)
}

fn see_all(vm: &mut Vm) -> Result<usize> {
    let module = vm.check_table(1)?;
    let metatable = module.metatable().map_or_else(|| vm.new_table(), Ok)?;
    let globals = environment::of_thread(vm, vm.thread());
    vm.raw_set_field(metatable, "__index", globals)?;
    vm.check_not_frozen(module)?;
    vm.set_metatable(module.into(), Some(metatable));
    Ok(0)
}
