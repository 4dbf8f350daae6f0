//! Long strings whose bytes stay in the host's memory.

use super::Str;
use crate::heap::AllocateFn;
use crate::{Result, Vm};
use perilune_bytecode::MAX_SHORT_STRING;
use std::ffi::c_void;

/// Bytes of the host's, and how to give them back.
#[derive(Clone, Copy)]
pub struct ExternalBytes {
    start: *const u8,
    length: usize,
    owner: Option<(AllocateFn, *mut c_void)>,
}

impl ExternalBytes {
    /// # Safety
    /// `length` bytes and a NUL stay unchanged at `start` until `owner` is asked to free them, or else for as long as
    /// the state lives. The owner does not use the state.
    pub unsafe fn new(start: *const u8, length: usize, owner: Option<(AllocateFn, *mut c_void)>) -> ExternalBytes {
        ExternalBytes { start, length, owner }
    }

    /// # Safety
    /// No string has the bytes, and they are not used or given back again.
    pub unsafe fn give_back(self) {
        if let Some((free, data)) = self.owner {
            // SAFETY: the promises of `new` and of the caller.
            unsafe { free(data, self.start.cast_mut().cast(), self.length + 1, 0) };
        }
    }
}

impl Str {
    /// # Safety
    /// The string is dead, and has just left the list of those that own external bytes.
    pub(crate) unsafe fn give_back_bytes(self) {
        // SAFETY: such a string is followed by its record.
        unsafe { self.tail::<ExternalBytes>().read().give_back() };
    }
}

impl Vm {
    /// A string that takes over the bytes. A short one is interned like any other, and gives them back at once.
    ///
    /// # Safety
    /// Unless this fails, the caller does not use the bytes again.
    pub unsafe fn new_external_string(&mut self, bytes: ExternalBytes) -> Result<Str> {
        if bytes.length <= MAX_SHORT_STRING {
            // SAFETY: the promises of `ExternalBytes::new` and of the caller.
            return unsafe {
                self.new_string(std::slice::from_raw_parts(bytes.start, bytes.length)).inspect(|_| bytes.give_back())
            };
        }
        let string = self.new_string_object(bytes.length, size_of::<ExternalBytes>())?;
        string.data.set(bytes.start);
        // SAFETY: the tail has room for the record, and is aligned for words.
        unsafe { string.tail::<ExternalBytes>().write(bytes) };
        if bytes.owner.is_some() {
            self.collector.owners.strings.push(string.object());
            // The heap does not show these bytes, but only a collection frees them.
            self.charge_removed_allocation(bytes.length);
        }
        Ok(string)
    }
}
