//! The storage of a table's array and fields: nine bytes a value.
//!
//! The pointer is to the middle. Tags go up from it and payloads go down, so neither position depends on the
//! capacity, and one register reaches both.

use crate::{Tag, Value};
use std::mem::MaybeUninit;

/// Whatever comes out of assembly is initialized, which takes no instruction. A test for nil instead costs the
/// interpreter up to a fifth, and clearing the payloads would touch every page of a new array.
///
/// # Safety
/// Unless `tag` is nil, `payload` is initialized and goes with it.
#[inline(always)]
unsafe fn value_of(tag: Tag, payload: MaybeUninit<u64>) -> Value {
    let bits: u64;
    // SAFETY: there are no instructions, and a nil may have any payload.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) payload => bits, options(pure, nomem, nostack, preserves_flags));
    }
    // SAFETY: the caller's promise.
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    unsafe {
        bits = if tag == Tag::Nil { 0 } else { payload.assume_init() };
    }
    Value { tag, payload: bits }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Slots(*mut u8);

impl Slots {
    pub const EMPTY: Slots = Slots(std::ptr::dangling_mut::<u64>().cast());

    /// The bytes for `capacity` values. Tags are padded to a whole word.
    #[inline]
    pub const fn size_for(capacity: usize) -> usize {
        capacity * 8 + capacity.next_multiple_of(8)
    }

    /// Lays out `capacity` nils, and leaves their payloads uninitialized.
    ///
    /// # Safety
    /// `start` is aligned and owns [`Slots::size_for`] bytes.
    #[inline]
    pub unsafe fn initialize(start: usize, capacity: usize) -> Slots {
        let slots = Slots((start + capacity * 8) as *mut u8);
        // SAFETY: the caller's promise; zero is the tag of nil.
        unsafe {
            match capacity {
                0 => {}
                1..=8 => slots.0.cast::<u64>().write(0),
                9..=32 => {
                    let last = capacity.next_multiple_of(8) - 16;
                    [0, last].into_iter().for_each(|at| slots.0.add(at).cast::<[u64; 2]>().write([0; 2]));
                }
                _ => slots.0.write_bytes(0, capacity.next_multiple_of(8)),
            }
        }
        slots
    }

    #[inline]
    pub fn start(self, capacity: usize) -> usize {
        self.0 as usize - capacity * 8
    }

    #[inline]
    fn payload(self, index: usize) -> *mut u64 {
        self.0.cast::<u64>().wrapping_sub(index + 1)
    }

    /// # Safety
    /// `index` is below the capacity.
    #[inline]
    pub unsafe fn get(self, index: usize) -> Value {
        // SAFETY: the caller's promise. Only a nil's payload may never have been written.
        unsafe {
            value_of(self.0.add(index).cast::<Tag>().read(), self.payload(index).cast::<MaybeUninit<u64>>().read())
        }
    }

    /// # Safety
    /// `index` is below the capacity.
    #[inline]
    pub unsafe fn set(self, index: usize, value: Value) {
        // SAFETY: the caller's promise.
        unsafe {
            self.0.add(index).write(value.tag as u8);
            self.payload(index).write(value.payload);
        }
    }

    /// # Safety
    /// `count` is at most the capacity, and the slice is dropped before the next store.
    #[inline]
    pub unsafe fn tags<'a>(self, count: usize) -> &'a [Tag] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(self.0.cast(), count) }
    }

    /// Copies the first `count` values of other slots.
    ///
    /// # Safety
    /// Both have that capacity.
    #[inline]
    pub unsafe fn copy_start_from(self, source: Slots, count: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            match count {
                0 => {}
                2 => self.copy_from(0, source, 0, 2),
                3 => self.copy_from(0, source, 0, 3),
                4 => self.copy_from(0, source, 0, 4),
                8 => self.copy_from(0, source, 0, 8),
                _ => self.copy_from(0, source, 0, count),
            }
        }
    }

    /// Copies `count` values. The ranges may overlap.
    ///
    /// # Safety
    /// Both ranges are within their capacities.
    #[inline]
    pub unsafe fn copy_from(self, to: usize, source: Slots, from: usize, count: usize) {
        if count > 0 {
            // SAFETY: the caller's promise.
            unsafe {
                self.0.add(to).copy_from(source.0.add(from), count);
                self.payload(to + count - 1).copy_from(source.payload(from + count - 1), count);
            }
        }
    }
}
