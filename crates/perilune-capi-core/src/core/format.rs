//! `lua_pushfstring`.

use super::read::hand_over;
use crate::arch::VaList;
use crate::state::{State, retrying};
use crate::types::{Out, Text};
use perilune_bytecode::number::Number;
use perilune_bytecode::push_utf8;
use perilune_os::platform::pointer_text;
use perilune_vm::{Result, Vm};
use std::ffi::{c_char, c_int, c_long, c_void};

/// The variable arguments of a call. The format says what each one is.
#[repr(transparent)]
pub struct Arguments<'a>(VaList<'a>);

impl Arguments<'_> {
    pub fn next_integer<T: Copy>(&mut self) -> T {
        // SAFETY: C code passed a `T` here, which on a little-endian machine starts its slot.
        unsafe { self.0.next_integer().cast::<T>().read() }
    }

    pub fn next_float(&mut self) -> f64 {
        // SAFETY: C code passed a `double` here.
        unsafe { self.0.next_float().cast::<f64>().read() }
    }
}

pub fn append_formatted(vm: &mut Vm, text: &mut Vec<u8>, format: Text, mut arguments: Arguments) -> Result<()> {
    let number = |text: &mut Vec<u8>, number| text.extend(vm.number_text(number).as_bytes());
    let mut format = format.bytes().iter().copied();
    text.reserve(format.len() + 32);
    while let Some(byte) = format.next() {
        if byte != b'%' {
            text.push(byte);
            continue;
        }
        match format.next().unwrap_or(0) {
            b's' => text.extend(arguments.next_integer::<Text>().optional().unwrap_or(b"(null)")),
            b'c' => text.push(arguments.next_integer::<c_int>() as u8),
            b'd' => number(text, Number::Integer(arguments.next_integer::<c_int>().into())),
            b'I' => number(text, Number::Integer(arguments.next_integer())),
            b'f' => number(text, Number::Float(arguments.next_float())),
            b'p' => text.extend(pointer_text(arguments.next_integer::<*const c_void>().addr()).bytes()),
            b'U' => push_utf8(text, arguments.next_integer::<c_long>() as u32 & 0x7FFF_FFFF),
            b'%' => text.push(b'%'),
            other if vm.dialect().pushfstring_keeps_unknown_options => text.extend([b'%', other]),
            other => {
                return Err(vm.runtime_error([b"invalid option '%", &[other][..], b"' to 'lua_pushfstring'"].concat()));
            }
        }
    }
    Ok(())
}

/// Pushes the string that `write` builds.
pub fn push_written(state: State, write: impl FnOnce(&mut Vm, &mut Vec<u8>) -> Result<()>) -> *const c_char {
    let string = state.attempt(|vm| {
        let mut text = Vec::new();
        write(vm, &mut text)?;
        retrying(vm, |vm| vm.new_string(&text))
    });
    state.push(string);
    state.collect_if_due();
    hand_over(string, Out::UNWANTED)
}

pub extern "C-unwind" fn push_formatted(state: State, format: Text, arguments: Arguments) -> *const c_char {
    push_written(state, |vm, text| append_formatted(vm, text, format, arguments))
}

#[inline]
pub extern "C-unwind" fn lua_pushvfstring(state: State, format: Text, arguments: Arguments) -> *const c_char {
    push_formatted(state, format, arguments)
}
