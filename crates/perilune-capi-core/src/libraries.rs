//! The functions of `lualib.h`.

use crate::state::State;
use perilune_stdlib::Library;
use std::ffi::c_int;

fn open(state: State, library: Library) -> c_int {
    state.push(state.run(|vm| library.open(vm)));
    1
}

macro_rules! openers {
    ($($name:ident $library:ident)*) => {$(
        pub extern "C-unwind" fn $name(state: State) -> c_int {
            open(state, Library::$library)
        }
    )*};
}

openers! {
    luaopen_base Base  luaopen_package Package  luaopen_coroutine Coroutine  luaopen_table Table  luaopen_io Io
    luaopen_os Os  luaopen_string String  luaopen_math Math  luaopen_utf8 Utf8  luaopen_debug Debug
}

/// Also offers the extensions with which no script can crash the host.
#[inline]
pub extern "C-unwind" fn luaL_openlibs(state: State) {
    state.with_vm(|vm| perilune_stdlib::package::add_extension(vm, "jit.stats", perilune_jit::open_statistics));
    state.run(|vm| perilune_stdlib::open_all(vm).and_then(|()| perilune_ext::install(vm)));
}

/// A host that shuts scripts out of `package.loadlib` must not find them in `ffi`, so it has to ask for that.
#[inline]
pub extern "C-unwind" fn luaopen_ffi(state: State) -> c_int {
    state.with_vm(perilune_ext::install_ffi);
    state.push(state.run(perilune_ffi::open));
    1
}
