//! The buffer that a state lends to whichever native is building a string.

use std::cell::Cell;

use perilune_vm::{Result, Str, Value, Vm};

use crate::buffer::Buffer;

/// Larger storage goes back to the system after use.
const MAX_KEPT: usize = 256 * 1024;

/// Empty while it is lent, so a nested user starts its own.
#[derive(Default)]
struct Scratch(Cell<Vec<u8>>);

/// Runs `work` with an empty buffer, which cannot outgrow the state's memory limit.
#[inline]
pub fn with_buffer<T>(vm: &mut Vm, work: impl FnOnce(&mut Vm, &mut Buffer) -> T) -> T {
    let scratch = vm.attachment::<Scratch>();
    let mut buffer = Buffer::new(scratch.0.take(), vm.memory_room());
    let outcome = work(vm, &mut buffer);
    *vm.scratch_bytes() -= buffer.charged.get();
    let storage = buffer.into_storage();
    if storage.capacity() <= MAX_KEPT {
        scratch.0.set(storage);
    }
    outcome
}

/// The string that `write` puts in a buffer.
#[inline]
pub fn build_string(vm: &mut Vm, write: impl FnOnce(&mut Vm, &mut Buffer) -> Result<()>) -> Result<Str> {
    with_buffer(vm, |vm, buffer| {
        write(vm, buffer)?;
        buffer.to_string(vm)
    })
}

impl Buffer {
    /// What was written, or a memory error if some was lost.
    #[inline]
    pub fn to_string(&self, vm: &mut Vm) -> Result<Str> {
        self.charge(vm, 0);
        match self.bytes() {
            Some(bytes) => vm.new_string(bytes),
            None => Err(vm.memory_error()),
        }
    }

    /// Writes a string or a number, and tells whether the value is one.
    #[inline(always)]
    pub fn push_text(&mut self, vm: &Vm, value: Value) -> bool {
        match (value.as_string(), value.as_number()) {
            (Some(string), _) => self.push_string(string),
            (_, Some(number)) => self.push_number(&vm.number_text(number)),
            _ => return false,
        }
        true
    }

    /// A safepoint for a loop that writes here. It ends the loop once memory has run out.
    #[inline]
    pub fn poll(&self, vm: &mut Vm) -> Result<()> {
        let Some(bytes) = self.bytes() else { return Err(vm.memory_error()) };
        self.charge(vm, bytes.len());
        vm.poll()
    }

    #[inline]
    fn charge(&self, vm: &mut Vm, size: usize) {
        let total = vm.scratch_bytes();
        *total = *total - self.charged.replace(size) + size;
    }
}
