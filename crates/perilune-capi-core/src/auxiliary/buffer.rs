//! `luaL_Buffer`. It takes one slot of the stack: a light userdata while the bytes fit in the struct, and then the
//! full userdata that holds them.

use crate::core::read::{lua_tolstring, userdata_address};
use crate::state::State;
use crate::types::{Out, Text};
use perilune_vm::Value;
use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;

const INLINE_SIZE: usize = 1024;

/// The macros of `lauxlib.h` use the first three fields.
#[repr(C)]
struct Fields {
    bytes: Cell<*mut u8>,
    capacity: Cell<usize>,
    length: Cell<usize>,
    state: State,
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
    #[inline(always)]
    fn fields(&self) -> &Fields {
        // SAFETY: C code has passed the buffer to `luaL_buffinit`, and does not use it during a call.
        unsafe { &(*self.0).fields }
    }

    fn contents(&self) -> &[u8] {
        // SAFETY: this many bytes have been written.
        unsafe { std::slice::from_raw_parts(self.fields().bytes.get(), self.fields().length.get()) }
    }

    fn require_slot_at(self, index: c_int) {
        let is_ours = |address| address == self.0.cast() || address == self.fields().bytes.get().cast();
        require!(
            is_ours(userdata_address(self.fields().state.value(index))),
            "the stack is unbalanced around a buffer"
        );
    }

    /// Room for `count` more bytes. The buffer's slot is at `index`.
    #[inline(always)]
    fn space(self, count: usize, index: c_int) -> *mut u8 {
        self.require_slot_at(index);
        if self.fields().capacity.get() - self.fields().length.get() < count {
            self.grow(count, index);
        }
        self.fields().bytes.get().wrapping_add(self.fields().length.get())
    }

    #[cold]
    fn grow(self, count: usize, index: c_int) {
        let Fields { bytes, capacity, length, state } = self.fields();
        let length = length.get();
        let limit = state.with_vm(|vm| vm.dialect().max_buffer_size);
        let needed = length.checked_add(count).filter(|&needed| needed <= limit);
        let needed = needed.unwrap_or_else(|| state.fail(|vm| vm.error(vm.dialect().messages.buffer_too_large)));
        let storage = state.allocate(|vm| vm.new_userdata(needed.max(capacity.get() * 2), 0));
        // SAFETY: the new block is larger than the contents.
        unsafe { storage.data().copy_from_nonoverlapping(bytes.get(), length) };
        bytes.set(storage.data());
        capacity.set(storage.size());
        state.set(index, storage.into());
    }

    #[inline(always)]
    fn add(self, bytes: &[u8], index: c_int) {
        // SAFETY: there is room for them. Growing frees nothing, so they may even be the buffer's own.
        unsafe { self.space(bytes.len(), index).copy_from(bytes.as_ptr(), bytes.len()) };
        self.commit(bytes.len());
    }

    #[inline(always)]
    fn commit(self, count: usize) {
        self.fields().length.update(|length| length + count);
    }
}

#[inline]
pub extern "C-unwind" fn luaL_buffinit(state: State, buffer: Buffer) {
    // SAFETY: C code passes the address of a `luaL_Buffer`, which may be uninitialized.
    unsafe {
        let bytes = Cell::new((&raw mut (*buffer.0).inline).cast());
        (&raw mut (*buffer.0).fields).write(Fields { bytes, capacity: INLINE_SIZE.into(), length: 0.into(), state });
    }
    state.push(Value::light_userdata(buffer.0.cast()));
}

#[inline]
pub extern "C-unwind" fn luaL_buffinitsize(state: State, buffer: Buffer, size: usize) -> *mut u8 {
    luaL_buffinit(state, buffer);
    buffer.space(size, -1)
}

#[inline]
pub extern "C-unwind" fn luaL_prepbuffsize(buffer: Buffer, size: usize) -> *mut u8 {
    buffer.space(size, -1)
}

#[inline]
pub extern "C-unwind" fn luaL_addlstring(buffer: Buffer, text: Text, length: usize) {
    if length > 0 {
        buffer.add(text.counted(length), -1);
    }
}

#[inline]
pub extern "C-unwind" fn luaL_addstring(buffer: Buffer, text: Text) {
    luaL_addlstring(buffer, text, text.bytes().len());
}

#[inline]
pub extern "C-unwind" fn luaL_addvalue(buffer: Buffer) {
    let state = buffer.fields().state;
    if state.value(-1).as_string().is_none() {
        lua_tolstring(state, -1, Out::UNWANTED);
    }
    buffer.add(state.value(-1).as_bytes().unwrap_or_default(), -2);
    state.discard(1);
}

#[inline]
pub extern "C-unwind" fn luaL_addgsub(buffer: Buffer, text: Text, pattern: Text, replacement: Text) {
    let (mut rest, pattern) = (text.bytes(), pattern.bytes());
    while let Some(position) = memchr::memmem::find(rest, pattern).filter(|_| !pattern.is_empty()) {
        buffer.add(&rest[..position], -1);
        buffer.add(replacement.bytes(), -1);
        rest = &rest[position + pattern.len()..];
    }
    buffer.add(rest, -1);
}

#[inline]
pub extern "C-unwind" fn luaL_pushresult(buffer: Buffer) {
    buffer.require_slot_at(-1);
    let state = buffer.fields().state;
    state.set(-1, state.allocate(|vm| vm.new_string(buffer.contents())).into());
    state.collect_if_due();
}

#[inline]
pub extern "C-unwind" fn luaL_pushresultsize(buffer: Buffer, size: usize) {
    buffer.commit(size);
    luaL_pushresult(buffer);
}

#[inline]
pub extern "C-unwind" fn luaL_gsub(state: State, text: Text, pattern: Text, replacement: Text) -> *const c_char {
    let mut storage = MaybeUninit::uninit();
    let buffer = Buffer(storage.as_mut_ptr());
    luaL_buffinit(state, buffer);
    luaL_addgsub(buffer, text, pattern, replacement);
    luaL_pushresult(buffer);
    lua_tolstring(state, -1, Out::UNWANTED)
}
