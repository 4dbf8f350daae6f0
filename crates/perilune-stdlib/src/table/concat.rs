//! `table.concat`.

use perilune_vm::{Event, Leaf, Result, Vm};

use super::{check_list, count_between, element, list_length, plain_table};
use crate::buffer::Buffer;
use crate::operands::{LeafArguments, optional_bytes};
use crate::scratch::{build_string, with_buffer};

/// A leaf cannot poll, so it leaves longer lists to the general form.
const MAX_LEAF_ELEMENTS: usize = 1 << 16;

pub fn concat(vm: &mut Vm) -> Result<usize> {
    let list = check_list(vm, 1, &[Event::Index, Event::Len])?;
    let length = list_length(vm, list)?;
    let separator = optional_bytes(vm, 2, b"")?;
    let (first, last) = (vm.optional_integer(3, 1)?, vm.optional_integer(4, length)?);
    let string = build_string(vm, |vm, out| {
        for key in first..=last {
            let value = element(vm, list, key)?;
            let write = |vm: &mut Vm, out: &mut Buffer| {
                let is_text = out.push_text(vm, value);
                out.extend(if key == last { b"" } else { &separator });
                is_text
            };
            if !out.retrying(vm, [value], write)? {
                let found = value.type_name();
                return Err(vm.error(format!("invalid value ({found}) at index {key} in table for 'concat'")));
            }
            out.poll(vm)?;
        }
        Ok(())
    })?;
    vm.give(string)
}

pub fn concat_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let table = plain_table(vm, call.argument(1), [Event::Len])?;
    let separator = if call.argument(2).is_nil() { None } else { Some(call.argument(2).as_string()?) };
    let (first, last) = (call.optional_integer(3, 1)?, call.optional_integer(4, table.length())?);
    let count = Some(count_between(first, last)).filter(|&count| count <= MAX_LEAF_ELEMENTS)?;
    if let Some(only) = table.get_integer(first).as_string().filter(|_| count == 1) {
        return call.give(only);
    }
    let string = with_buffer(vm, |vm, out| {
        for offset in 0..count {
            if let Some(separator) = separator.filter(|_| offset > 0) {
                out.push_string(separator);
            }
            out.push_text(vm, table.get_integer(first + offset as i64)).then_some(())?;
        }
        out.to_string(vm).ok()
    })?;
    call.give(string)
}
