//! Writing strings and numbers.

use perilune_bytecode::number::NumberText;
use perilune_os::platform::{REPORTS_WRONG_MODE, nan_suffix};
use perilune_vm::numerals::localize;
use perilune_vm::{Leaf, Result, Value, Vm};

use super::stream::{File, Stream};
use crate::operands::{STRIDE, size_value};
use crate::system::Errno;

const MAX_LEAF_VALUES: usize = 64;

/// Unlike `tostring`, this may not mark a whole float with ".0".
#[inline]
fn with_text<T>(vm: &Vm, value: Value, consume: impl FnOnce(&[u8]) -> T) -> T {
    let Some(number) = value.as_number() else { return consume(value.as_bytes().unwrap_or_default()) };
    if !vm.dialect().has_integer_subtype || vm.dialect().write_marks_floats {
        return consume(vm.number_text(number).as_bytes());
    }
    let text = NumberText::new(number);
    let length = text.as_bytes().strip_suffix(b".0").unwrap_or(text.as_bytes()).len();
    let length = length + nan_suffix(number.to_float()).len();
    consume(&localize(number, text).as_bytes()[..length])
}

/// Writes strings and numbers. Small ones go together, since each call of the C library costs more than a copy.
#[inline]
fn write_all(vm: &Vm, file: File, values: &[Value], total: &mut usize) -> Result<(), Errno> {
    let mut write = |bytes: &[u8]| file.write_counting(bytes, total);
    if let &[only] = values {
        // Where it need not count the bytes, Lua writes a number by `fprintf`.
        let is_printed = || only.as_number().is_some() && !vm.dialect().write_counts_bytes;
        let is_untold = |errno: Errno| !REPORTS_WRONG_MODE && errno.0 == libc::EBADF && is_printed();
        return with_text(vm, only, write).map_err(|it| if is_untold(it) { Errno(0) } else { it });
    }
    let (mut gathered, mut length) = ([0; 128], 0);
    for &value in values {
        with_text(vm, value, |text| match gathered.get_mut(length..length + text.len()) {
            Some(space) => {
                space.copy_from_slice(text);
                length += text.len();
                Ok(())
            }
            None => write(&gathered[..std::mem::take(&mut length)]).and_then(|()| write(text)),
        })?;
    }
    write(&gathered[..length])
}

#[inline]
fn success(vm: &Vm, handle: Value) -> Value {
    if vm.dialect().write_gives_file { handle } else { Value::TRUE }
}

fn failure(vm: &Vm, [nil, message, code]: [Value; 3], total: usize) -> impl ExactSizeIterator<Item = Value> + use<> {
    [nil, message, code, size_value(total)].into_iter().take(3 + usize::from(vm.dialect().write_counts_bytes))
}

/// Writes the arguments from `first` on, and returns the handle.
pub fn write_arguments(vm: &mut Vm, handle: Value, file: File, first: usize) -> Result<usize> {
    let values = vm.held_frame_values().part(|values| &values[first - 1..]);
    let (mut outcome, mut total) = (Ok(()), 0);
    for value in values.iter().take_while(|value| value.is_text()) {
        vm.poll_host()?;
        outcome = outcome.and_then(|()| write_all(vm, file, std::slice::from_ref(value), &mut total));
    }
    let has_stopped = outcome.is_err() && vm.dialect().write_counts_bytes;
    if let Some(index) = values.iter().position(|value| !value.is_text()).filter(|_| !has_stopped) {
        return Err(vm.type_error(first + index, "string"));
    }
    match outcome {
        Ok(()) => vm.give(success(vm, handle)),
        Err(errno) => {
            vm.retrying([], |vm| errno.results(vm, None).and_then(|results| vm.push_all(failure(vm, results, total))))
        }
    }
}

#[inline]
pub fn write_in_leaf(vm: &mut Vm, call: Leaf, handle: Value, values: &[Value]) -> Option<usize> {
    // A leaf cannot poll.
    let is_quick = |value: &Value| value.as_string().map_or(value.is_text(), |text| text.len() <= STRIDE);
    let file =
        Stream::of(vm, handle)?.file().filter(|_| values.len() <= MAX_LEAF_VALUES && values.iter().all(is_quick))?;
    let mut total = 0;
    match write_all(vm, file, values, &mut total) {
        Ok(()) => call.give(success(vm, handle)),
        // It is too late to decline, even if there is no memory for the message.
        Err(errno) => {
            let results = errno.results(vm, None).unwrap_or([Value::NIL; 3]);
            call.give_all(failure(vm, results, total))
        }
    }
}
