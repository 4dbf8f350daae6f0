//! The functions that take strings apart and put them together byte by byte.

use perilune_vm::rules::span;
use perilune_vm::{Leaf, Result, Str, Value, Vm};

use crate::locale;
use crate::operands::{LeafArguments, optional_bytes, reserve_results, size_value};
use crate::scratch::build_string;

pub fn len(vm: &mut Vm) -> Result<usize> {
    let length = vm.check_string(1)?.len();
    vm.give(size_value(length))
}

pub fn len_leaf(_: &mut Vm, call: Leaf) -> Option<usize> {
    call.give(size_value(call.string(1)?.len()))
}

pub fn sub(vm: &mut Vm) -> Result<usize> {
    let string = vm.check_string(1)?;
    let range = span(vm.check_integer(2)?, vm.optional_integer(3, -1)?, string.len());
    let part = vm.substring(string, range)?;
    vm.give(part)
}

pub fn sub_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let string = call.argument(1).as_string()?;
    let range = span(call.integer(2)?, call.optional_integer(3, -1)?, string.len());
    call.give(vm.substring(string, range).ok()?)
}

#[inline]
fn codes(bytes: &[u8]) -> impl ExactSizeIterator<Item = Value> {
    bytes.iter().map(|&byte| i64::from(byte).into())
}

pub fn byte(vm: &mut Vm) -> Result<usize> {
    let string = vm.check_string(1)?;
    let bytes = string.bytes();
    let first = vm.optional_integer(2, 1)?;
    let bytes = &bytes[span(first, vm.optional_integer(3, first)?, bytes.len())];
    if bytes.len() > i32::MAX as usize {
        return Err(vm.error("string slice too long"));
    }
    reserve_results(vm, bytes.len(), "string slice too long")?;
    vm.push_all(codes(bytes))
}

pub fn byte_leaf(_: &mut Vm, call: Leaf) -> Option<usize> {
    let (string, first) = (call.string(1)?, call.optional_integer(2, 1)?);
    let (bytes, last) = (string.bytes(), call.optional_integer(3, first)?);
    match bytes.get((first as usize).wrapping_sub(1)) {
        Some(&byte) if first == last => call.give(i64::from(byte)),
        _ => call.give_all(codes(&bytes[span(first, last, bytes.len())])),
    }
}

pub fn char(vm: &mut Vm) -> Result<usize> {
    let string = build_string(vm, |vm, out| {
        for position in 1..=vm.height() {
            let code = u8::try_from(vm.check_integer(position)?);
            out.push(code.map_err(|_| vm.argument_error(position, vm.dialect().messages.invalid_byte))?);
        }
        Ok(())
    })?;
    vm.give(string)
}

pub fn char_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let mut space = [0; 16];
    let bytes = space.get_mut(..call.arguments().len())?;
    for (byte, position) in bytes.iter_mut().zip(1..) {
        *byte = call.integer(position)?.try_into().ok()?;
    }
    call.give(vm.new_string(bytes).ok()?)
}

/// A copy of `bytes`, changed in place.
#[inline]
fn transformed(vm: &mut Vm, bytes: &[u8], transform: impl FnOnce(&mut [u8])) -> Result<Str> {
    vm.new_string_with(bytes.len(), |space| transform(space.put(bytes)))
}

#[inline]
fn recased<const UPPER: bool>(vm: &mut Vm, string: Str) -> Result<Str> {
    let changes = |byte: &u8| if UPPER { byte.is_ascii_lowercase() } else { byte.is_ascii_uppercase() };
    if string.is_short() && locale::has_plain_characters() && !string.bytes().iter().any(changes) {
        return Ok(string);
    }
    transformed(vm, string.bytes(), if UPPER { locale::make_uppercase } else { locale::make_lowercase })
}

pub fn recase<const UPPER: bool>(vm: &mut Vm) -> Result<usize> {
    let string = vm.check_string(1)?;
    let string = recased::<UPPER>(vm, string)?;
    vm.give(string)
}

pub fn recase_leaf<const UPPER: bool>(vm: &mut Vm, call: Leaf) -> Option<usize> {
    call.give(recased::<UPPER>(vm, call.argument(1).as_string()?).ok()?)
}

pub fn reverse(vm: &mut Vm) -> Result<usize> {
    let string = vm.check_string(1)?;
    let string = transformed(vm, string.bytes(), <[u8]>::reverse)?;
    vm.give(string)
}

/// The length of a repetition, unless it is too great.
fn repeated_length(vm: &Vm, text: &[u8], count: i64, separator: &[u8]) -> Option<usize> {
    let total = (text.len() + separator.len()).checked_mul(count.max(0) as usize)?;
    (total <= vm.dialect().max_built_size.min(vm.dialect().max_buffer_size))
        .then(|| total.saturating_sub(separator.len()))
}

fn repeated(vm: &mut Vm, text: &[u8], separator: &[u8], length: usize) -> Result<Str> {
    vm.new_string_with(length, |space| {
        if length > 0 {
            space.put(text);
        }
        if length > text.len() && !separator.is_empty() {
            space.put(separator);
        }
        space.repeat_to_end();
    })
}

pub fn rep(vm: &mut Vm) -> Result<usize> {
    let (text, count, separator) = (vm.check_string(1)?, vm.check_integer(2)?, optional_bytes(vm, 3, b"")?);
    let (text, separator) = (text.bytes(), &*separator);
    let length = repeated_length(vm, text, count, separator).ok_or_else(|| vm.error("resulting string too large"))?;
    let string = repeated(vm, text, separator, length)?;
    vm.give(string)
}

pub fn rep_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let (text, separator) = (call.string(1)?, if call.argument(3).is_nil() { None } else { Some(call.string(3)?) });
    let (text, separator) = (text.bytes(), separator.as_ref().map_or(&[][..], Str::bytes));
    let length = repeated_length(vm, text, call.integer(2)?, separator)?;
    call.give(repeated(vm, text, separator, length).ok()?)
}
