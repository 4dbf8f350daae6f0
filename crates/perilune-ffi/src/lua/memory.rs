//! Every read and write of C memory.
//!
//! Nothing here can be checked. An address is inside a live cdata, or else the script computed it, and by using `ffi`
//! a script vouches for its pointers as a C program does. That promise is the reason for each `unsafe` below.

use crate::types::{Bits, Scalar};
use std::ffi::CStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address(pub u64);

impl Address {
    pub const NULL: Address = Address(0);

    pub fn of<T>(pointer: *const T) -> Address {
        Address(pointer as u64)
    }

    #[inline]
    pub fn pointer<T>(self) -> *mut T {
        self.0 as *mut T
    }

    #[inline]
    pub fn offset(self, bytes: impl Into<i64>) -> Address {
        Address(self.0.wrapping_add_signed(bytes.into()))
    }

    /// The value, extended to a word.
    #[inline]
    pub fn load(self, scalar: Scalar) -> u64 {
        // SAFETY: the script's promise.
        scalar.extend(unsafe {
            match scalar.size() {
                1 => self.pointer::<u8>().read().into(),
                2 => self.pointer::<u16>().read_unaligned().into(),
                4 => self.pointer::<u32>().read_unaligned().into(),
                _ => self.pointer::<u64>().read_unaligned(),
            }
        })
    }

    /// The pointer that is stored here.
    #[inline]
    pub fn follow(self) -> Address {
        Address(self.load(Scalar::U64))
    }

    #[inline]
    pub fn store(self, scalar: Scalar, word: u64) {
        // SAFETY: the script's promise.
        unsafe {
            match scalar.size() {
                1 => self.pointer::<u8>().write(word as u8),
                2 => self.pointer::<u16>().write_unaligned(word as u16),
                4 => self.pointer::<u32>().write_unaligned(word as u32),
                _ => self.pointer::<u64>().write_unaligned(word),
            }
        }
    }

    fn load_span(self, bits: Bits) -> u128 {
        self.bytes(bits.span()).iter().rev().fold(0, |span, &byte| span << 8 | u128::from(byte))
    }

    pub fn load_bits(self, bits: Bits, signed: bool) -> u64 {
        let unused = 64 - bits.width;
        let high = ((self.load_span(bits) >> bits.shift) as u64) << unused;
        if signed { (high as i64 >> unused) as u64 } else { high >> unused }
    }

    pub fn store_bits(self, bits: Bits, word: u64) {
        let mask = ((1 << bits.width) - 1) << bits.shift;
        let span = self.load_span(bits) & !mask | u128::from(word) << bits.shift & mask;
        self.copy_from(Address::of(span.to_le_bytes().as_ptr()), bits.span());
    }

    /// The ranges may overlap.
    #[inline]
    pub fn copy_from(self, source: Address, length: usize) {
        // SAFETY: the script's promise.
        unsafe { libc::memmove(self.pointer(), source.pointer(), length) };
    }

    #[inline]
    pub fn fill(self, byte: u8, length: usize) {
        // SAFETY: the script's promise.
        unsafe { libc::memset(self.pointer(), byte.into(), length) };
    }

    #[inline]
    pub fn bytes(&self, length: usize) -> &[u8] {
        // SAFETY: the script's promise, which an empty range does not need.
        if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.pointer(), length) } }
    }

    /// The bytes before the first zero.
    pub fn c_string(&self) -> &[u8] {
        // SAFETY: the script's promise.
        unsafe { CStr::from_ptr(self.pointer()) }.to_bytes()
    }
}
