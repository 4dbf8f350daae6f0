//! The functions of `lualib.h`. Each library registers itself, as in Lua 5.1.

use crate::types::Lua;
use perilune_bytecode::luajit::{SIGNATURE, length_of};
use perilune_bytecode::{before_nul, to_c_string};
use perilune_ext::luajit::{open_bit, open_jit, open_library};
use perilune_stdlib::Library;
use perilune_stdlib::fields::{LOADED, get_field, registry_table};
use perilune_vm::{Held, NativeInfo, Result, Value, Vm};
use std::ffi::c_int;

macro_rules! openers {
    ($($name:ident $open:expr;)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C-unwind" fn $name(lua: Lua) -> c_int {
            let state = lua.state();
            state.push(state.run($open));
            1
        }
        perilune_os::export_functions!($name);
    )*};
}

openers! {
    luaopen_package open_package;
    luaopen_table |vm| open_library(vm, Library::Table);
    luaopen_io |vm| open_library(vm, Library::Io);
    luaopen_os |vm| open_library(vm, Library::Os);
    luaopen_string |vm| open_library(vm, Library::String);
    luaopen_math |vm| open_library(vm, Library::Math);
    luaopen_debug |vm| open_library(vm, Library::Debug);
    luaopen_bit open_bit;
    luaopen_jit open_jit;
    luaopen_ffi open_ffi;
    luaopen_string_buffer perilune_ext::open_buffers;
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaopen_base(lua: Lua) -> c_int {
    let state = lua.state();
    for library in [Library::Base, Library::Coroutine] {
        state.push(state.run(|vm| open_library(vm, library)));
    }
    2
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_openlibs(lua: Lua) {
    lua.state().run(open_all);
}

pub fn open_all(vm: &mut Vm) -> Result<()> {
    for library in Library::ALL.into_iter().filter(|&library| library != Library::Utf8) {
        if library == Library::Package { open_package(vm) } else { open_library(vm, library) }?;
    }
    open_bit(vm).and_then(|_| open_jit(vm)).map(drop)
}

fn open_ffi(vm: &mut Vm) -> Result<Value> {
    let (module, loaded) = (perilune_ffi::open(vm)?, registry_table(vm, LOADED)?);
    vm.raw_set_field(loaded, "ffi", module).map(|()| module)
}

fn open_package(vm: &mut Vm) -> Result<Value> {
    let package = open_library(vm, Library::Package)?;
    let Some(loaders) = get_field(vm, package, "loaders")?.as_table() else { return Ok(package) };
    let searcher = vm.new_native(&PRELOADED, &[loaders.get_integer(1)])?;
    vm.raw_set_integer(loaders, 1, searcher.into()).map(|()| package)
}

/// Looks in `package.preload`, by the searcher that is its upvalue, and then for bytecode that the program exports.
static PRELOADED: NativeInfo = NativeInfo::new(|vm| {
    let name = vm.check_string(1)?;
    let found = vm.call_for_value(vm.current_native().upvalue(0), &[name.into()])?;
    vm.push(found)?;
    let name = before_nul(name.bytes());
    let Some(start) = exported_bytecode(name).filter(|_| !found.is_function()) else { return Ok(1) };
    // SAFETY: the symbol is a whole chunk, in a part of the program that stays, and no byte past its end is read.
    let loader = unsafe {
        let is_luajits = std::slice::from_raw_parts(start, SIGNATURE.len()) == SIGNATURE;
        // A chunk of our own format tells its end only to who reads it, so that one goes byte by byte.
        let (mut length, mut next) = (if is_luajits { length_of(|offset| *start.add(offset)) } else { 1 }, start);
        vm.load_pieces(name, b"b", |_| {
            let piece = Held::new(std::ptr::slice_from_raw_parts(next, length));
            (next, length) = (next.add(length), usize::from(!is_luajits));
            Ok(piece)
        })?
    };
    vm.give(loader)
});

fn exported_bytecode(module: &[u8]) -> Option<*const u8> {
    let module =
        module.splitn(2, |&byte| byte == b'-').last()?.iter().map(|&byte| if byte == b'.' { b'_' } else { byte });
    let symbol = to_c_string(&b"luaJIT_BC_".iter().copied().chain(module).collect::<Vec<_>>());
    Some(perilune_os::library::Library::PROGRAM.symbol(&symbol).ok()?.cast().as_ptr())
}

perilune_os::export_functions!(luaopen_base luaL_openlibs);
