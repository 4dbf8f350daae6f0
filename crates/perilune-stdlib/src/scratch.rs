//! The buffer that a state lends to whichever native is building a string.

use std::cell::Cell;

use perilune_vm::{Result, Str, Value, Vm};

use crate::buffer::Buffer;

/// Larger storage goes back to the system after use.
const MAX_KEPT: usize = 256 * 1024;

/// Empty while it is lent, so a nested user starts its own.
#[derive(Default)]
struct Scratch(Cell<Option<Box<Buffer>>>);

/// Runs `work` with an empty buffer, for which the state is charged.
#[inline]
pub fn with_buffer<T>(vm: &mut Vm, work: impl FnOnce(&mut Vm, &mut Buffer) -> T) -> T {
    let scratch = vm.attachment::<Scratch>();
    let mut buffer = scratch.0.take().unwrap_or_else(|| new_buffer(vm));
    buffer.rewind(0);
    buffer.allow(vm.memory_room());
    let outcome = work(vm, &mut buffer);
    if buffer.capacity() <= MAX_KEPT {
        scratch.0.set(Some(buffer));
    }
    outcome
}

#[cold]
fn new_buffer(vm: &mut Vm) -> Box<Buffer> {
    vm.add_cache::<Scratch>(|scratch| scratch.0.set(None));
    Box::new(Buffer::charged(vm.new_charge()))
}

/// The string that `write` puts in a buffer. This is a safepoint.
#[inline]
pub fn build_string(vm: &mut Vm, write: impl FnOnce(&mut Vm, &mut Buffer) -> Result<()>) -> Result<Str> {
    with_buffer(vm, |vm, buffer| {
        write(vm, buffer)?;
        buffer.finish(vm)
    })
}

impl Buffer {
    /// What was written, or a memory error if some was lost. Nothing more may be written.
    #[inline]
    pub fn to_string(&self, vm: &mut Vm) -> Result<Str> {
        // The storage is about to be freed, so the text need fit in a limit only once.
        if self.capacity() > MAX_KEPT {
            self.waive_charge();
        }
        match self.bytes() {
            Some(bytes) => vm.new_string(bytes),
            None => Err(vm.memory_error()),
        }
    }

    /// [`Buffer::to_string`] at a safepoint, where it can collect and try again.
    #[inline]
    pub fn finish(&self, vm: &mut Vm) -> Result<Str> {
        if self.overflowed() { Err(vm.memory_error()) } else { vm.retrying([], |vm| self.to_string(vm)) }
    }

    /// Runs `write`, which only writes here, as [`Vm::retrying`] does. It is for natives that cannot start again.
    #[inline(always)]
    pub fn retrying<T, const N: usize>(
        &mut self,
        vm: &mut Vm,
        held: [Value; N],
        mut write: impl FnMut(&mut Vm, &mut Buffer) -> T,
    ) -> Result<T> {
        let length = self.len();
        let outcome = write(vm, self);
        if self.overflowed() { self.write_again(vm, length, &held, write) } else { Ok(outcome) }
    }

    #[cold]
    #[inline(never)]
    fn write_again<T>(
        &mut self,
        vm: &mut Vm,
        length: usize,
        held: &[Value],
        mut write: impl FnMut(&mut Vm, &mut Buffer) -> T,
    ) -> Result<T> {
        vm.collect_holding(held);
        self.rewind(length);
        self.allow(vm.memory_room());
        let outcome = write(vm, self);
        if self.overflowed() { Err(vm.final_memory_error()) } else { Ok(outcome) }
    }

    /// [`Buffer::extend`] at a safepoint, for bytes that a collection leaves alone.
    #[inline(always)]
    pub fn append(&mut self, vm: &mut Vm, bytes: &[u8]) -> Result<()> {
        self.retrying(vm, [], |_, out| out.extend(bytes))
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

    /// A safepoint for a loop that writes here, and that may have called Lua.
    #[inline]
    pub fn poll(&mut self, vm: &mut Vm) -> Result<()> {
        if self.capacity() > MAX_KEPT {
            self.allow(vm.memory_room());
        }
        vm.poll()
    }
}
