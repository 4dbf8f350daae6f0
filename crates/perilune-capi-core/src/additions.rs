//! The functions that Lua 5.5 adds. A program that loads modules built for it exports them too.

use crate::auxiliary::modules::{luaL_getsubtable, luaL_requiref};
use crate::core::lifecycle::AllocatorData;
use crate::core::push::lua_pushcclosure;
use crate::core::read::hand_over;
use crate::core::table::lua_setfield;
use crate::libraries::*;
use crate::state::{State, retrying};
use crate::types::{AllocateFn, CFunction, Out, REGISTRY_INDEX, Text};
use perilune_vm::heap::Allocator;
use perilune_vm::object::ExternalBytes;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::hash::{BuildHasher, RandomState};

/// Exports the functions of this module.
#[macro_export]
macro_rules! export_additions {
    () => {
        #[allow(non_snake_case, reason = "the C names")]
        mod c_additions {
            use std::ffi::{c_char, c_int, c_uint, c_void};
            use $crate::additions::NumberBuffer;
            use $crate::core::lifecycle::AllocatorData;
            use $crate::state::State;
            use $crate::types::{AllocateFn, Index, Text};

            $crate::export! {
                from $crate::additions;
                fn lua_numbertocstring(state: State, index: Index, buffer: NumberBuffer) -> c_uint;
                fn lua_pushexternalstring(
                    state: State, text: Text, length: usize, free: Option<AllocateFn>, data: AllocatorData
                ) -> *const c_char;
                fn luaL_alloc(unused: AllocatorData, block: AllocatorData, old_size: usize, size: usize) -> *mut c_void;
                fn luaL_makeseed(unused: Option<State>) -> c_uint;
                fn luaL_openselectedlibs(state: State, loaded: c_int, preloaded: c_int);
            }
        }
    };
}

/// Room for `LUA_N2SBUFFSZ` bytes.
#[repr(transparent)]
pub struct NumberBuffer(*mut [u8; 64]);

#[inline]
pub extern "C-unwind" fn lua_numbertocstring(state: State, index: c_int, buffer: NumberBuffer) -> c_uint {
    let Some(number) = state.value(index).as_number() else { return 0 };
    let text = state.with_vm(|vm| vm.number_text(number));
    let (bytes, target) = (text.as_bytes(), buffer.0.cast::<u8>());
    // SAFETY: the buffer is longer than the text of any number.
    unsafe {
        target.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        target.add(bytes.len()).write(0);
    }
    bytes.len() as c_uint + 1
}

#[inline]
pub extern "C-unwind" fn lua_pushexternalstring(
    state: State,
    text: Text,
    length: usize,
    free: Option<AllocateFn>,
    data: AllocatorData,
) -> *const c_char {
    require!(text.counted(length + 1)[length] == 0, "an external string does not end in a NUL");
    // SAFETY: the manual demands such bytes, and makes them Lua's to free even if this fails.
    let string = state.attempt(|vm| unsafe {
        let bytes = ExternalBytes::new(text.pointer().cast(), length, free.map(|free| (free, data.pointer())));
        retrying(vm, |vm| vm.new_external_string(bytes)).inspect_err(|_| bytes.give_back())
    });
    state.push(string);
    state.collect_if_due();
    hand_over(string, Out::UNWANTED)
}

#[inline]
pub extern "C-unwind" fn luaL_alloc(
    _: AllocatorData,
    block: AllocatorData,
    old_size: usize,
    size: usize,
) -> *mut c_void {
    let (allocate, data) = Allocator::default().parts();
    // SAFETY: C code passes null or a block of this allocator's.
    unsafe { allocate(data, block.pointer(), old_size, size) }
}

#[inline]
pub extern "C-unwind" fn luaL_makeseed(_: Option<State>) -> c_uint {
    RandomState::new().hash_one(()) as c_uint
}

/// In the order of their bits.
const LIBRARIES: [(&CStr, CFunction); 10] = [
    (c"_G", luaopen_base),
    (c"package", luaopen_package),
    (c"coroutine", luaopen_coroutine),
    (c"debug", luaopen_debug),
    (c"io", luaopen_io),
    (c"math", luaopen_math),
    (c"os", luaopen_os),
    (c"string", luaopen_string),
    (c"table", luaopen_table),
    (c"utf8", luaopen_utf8),
];

/// A host that asks for all the libraries gets the safe extensions too, as from 5.4's `luaL_openlibs`.
#[inline]
pub extern "C-unwind" fn luaL_openselectedlibs(state: State, loaded: c_int, preloaded: c_int) {
    state.extend_room(3);
    luaL_getsubtable(state, REGISTRY_INDEX, c"_PRELOAD".into());
    if (0..LIBRARIES.len()).all(|bit| loaded >> bit & 1 != 0) {
        luaL_openlibs(state);
    }
    for (bit, (name, open)) in LIBRARIES.into_iter().enumerate() {
        if loaded >> bit & 1 != 0 {
            luaL_requiref(state, name.into(), open, 1);
            state.discard(1);
        } else if preloaded >> bit & 1 != 0 {
            lua_pushcclosure(state, open, 0);
            lua_setfield(state, -2, name.into());
        }
    }
    state.discard(1);
}
