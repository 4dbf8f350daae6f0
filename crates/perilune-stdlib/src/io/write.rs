//! Writing strings and numbers.

use perilune_bytecode::number::{Number, NumberText};
use perilune_vm::numerals::localize;
use perilune_vm::{Leaf, Result, Value, Vm};

use super::stream::{File, Stream};
use crate::operands::STRIDE;
use crate::system::Errno;

const MAX_LEAF_VALUES: usize = 64;

/// Unlike `tostring`, this does not mark a whole float with ".0".
fn write_number(file: File, number: Number) -> Result<(), Errno> {
    let text = NumberText::new(number);
    let length = text.as_bytes().strip_suffix(b".0").unwrap_or(text.as_bytes()).len();
    file.write(&localize(number, text).as_bytes()[..length])
}

/// Writes the values up to the first that is neither a string nor a number.
#[inline]
fn write_all(file: File, values: &[Value]) -> Result<(), Errno> {
    values.iter().take_while(|value| value.is_text()).try_for_each(|value| match value.as_string() {
        Some(string) => file.write(string.bytes()),
        None => value.as_number().map_or(Ok(()), |number| write_number(file, number)),
    })
}

/// Writes the arguments from `first` on, and returns the handle.
pub fn write_arguments(vm: &mut Vm, handle: Value, file: File, first: usize) -> Result<usize> {
    let values = vm.held_frame_values().part(|values| &values[first - 1..]);
    let mut outcome = Ok(());
    for value in values.iter().take_while(|value| value.is_text()) {
        vm.poll_host()?;
        outcome = outcome.and_then(|()| write_all(file, std::slice::from_ref(value)));
    }
    if let Some(index) = values.iter().position(|value| !value.is_text()) {
        return Err(vm.type_error(first + index, "string"));
    }
    match outcome {
        Ok(()) => vm.give(handle),
        Err(errno) => errno.give(vm, None),
    }
}

#[inline]
pub fn write_in_leaf(vm: &mut Vm, call: Leaf, handle: Value, values: &[Value]) -> Option<usize> {
    // A leaf cannot poll.
    let is_quick = |value: &Value| value.as_string().map_or(value.is_text(), |text| text.len() <= STRIDE);
    let file =
        Stream::of(vm, handle)?.file().filter(|_| values.len() <= MAX_LEAF_VALUES && values.iter().all(is_quick))?;
    match write_all(file, values) {
        Ok(()) => call.give(handle),
        // It is too late to decline, even if there is no memory for the message.
        Err(errno) => call.give_all(errno.results(vm, None).unwrap_or([Value::NIL; 3])),
    }
}
