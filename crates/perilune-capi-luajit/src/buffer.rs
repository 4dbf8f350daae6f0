//! `luaL_Buffer`. What no longer fits in the struct waits on the stack, as strings that get shorter toward the top.

use crate::types::Lua;
use perilune_capi_core::core::operators::lua_concat;
use perilune_capi_core::core::push::push_bytes;
use perilune_capi_core::core::read::lua_tolstring;
use perilune_capi_core::core::stack::lua_rotate;
use perilune_capi_core::types::{Out, Text};
use std::cell::Cell;
use std::ffi::c_int;

const INLINE_SIZE: usize = perilune_os::platform::STREAM_BUFFER_SIZE;

/// The macros of `lauxlib.h` use `end`.
#[repr(C)]
struct Fields {
    end: Cell<*mut u8>,
    pieces: Cell<c_int>,
    lua: Lua,
}

#[repr(C)]
struct Storage {
    fields: Fields,
    inline: [u8; INLINE_SIZE],
}

/// A `luaL_Buffer *`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Buffer(*mut Storage);

impl Buffer {
    fn fields(&self) -> &Fields {
        // SAFETY: C code has passed the buffer to `luaL_buffinit`, and does not use it during a call.
        unsafe { &(*self.0).fields }
    }

    fn start(self) -> *mut u8 {
        self.0.cast::<u8>().wrapping_add(std::mem::offset_of!(Storage, inline))
    }

    fn contents(&self) -> &[u8] {
        // SAFETY: the bytes up to `end` have been written.
        unsafe { std::slice::from_raw_parts(self.start(), self.fields().end.get() as usize - self.start() as usize) }
    }

    /// Tells whether there was room.
    fn try_to_add(self, bytes: &[u8]) -> bool {
        let has_room = bytes.len() <= INLINE_SIZE - self.contents().len();
        if has_room {
            // SAFETY: there is room for them.
            unsafe { self.fields().end.get().copy_from(bytes.as_ptr(), bytes.len()) };
            self.fields().end.update(|end| end.wrapping_add(bytes.len()));
        }
        has_room
    }

    /// Pushes what is in the struct as one more piece.
    fn spill(self) {
        push_bytes(self.fields().lua.state(), self.contents());
        self.fields().end.set(self.start());
        self.fields().pieces.update(|pieces| pieces + 1);
    }

    /// Joins pieces until each is more than twice as long as the next, so that they are few and copying stays cheap.
    fn settle(self) {
        let (state, pieces) = (self.fields().lua.state(), &self.fields().pieces);
        let length = |index| state.value(index).as_string().map_or(0, |piece| piece.len());
        while pieces.get() > 1 && length(-2) <= 2 * length(-1) {
            lua_concat(state, 2);
            pieces.update(|pieces| pieces - 1);
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_buffinit(lua: Lua, buffer: Buffer) {
    // SAFETY: C code passes the address of a `luaL_Buffer`, which may be uninitialized.
    unsafe { (&raw mut (*buffer.0).fields).write(Fields { end: buffer.start().into(), pieces: 0.into(), lua }) };
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_prepbuffer(buffer: Buffer) -> *mut u8 {
    if !buffer.contents().is_empty() {
        buffer.spill();
        buffer.settle();
    }
    buffer.start()
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_addlstring(buffer: Buffer, text: Text, length: usize) {
    if !buffer.try_to_add(text.counted(length)) {
        buffer.spill();
        push_bytes(buffer.fields().lua.state(), text.counted(length));
        buffer.fields().pieces.update(|pieces| pieces + 1);
        buffer.settle();
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_addstring(buffer: Buffer, text: Text) {
    luaL_addlstring(buffer, text, text.bytes().len());
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_addvalue(buffer: Buffer) {
    let state = buffer.fields().lua.state();
    if state.value(-1).as_string().is_none() {
        lua_tolstring(state, -1, Out::UNWANTED);
    }
    if buffer.try_to_add(state.value(-1).as_bytes().unwrap_or_default()) {
        return state.discard(1);
    }
    buffer.spill();
    lua_rotate(state, -2, 1);
    buffer.fields().pieces.update(|pieces| pieces + 1);
    buffer.settle();
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_pushresult(buffer: Buffer) {
    buffer.spill();
    lua_concat(buffer.fields().lua.state(), buffer.fields().pieces.replace(1));
}

perilune_os::export_functions! {
    luaL_buffinit luaL_prepbuffer luaL_addlstring luaL_addstring luaL_addvalue luaL_pushresult
}
