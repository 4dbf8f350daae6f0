//! `string.pack`, `string.unpack` and `string.packsize`.

use std::cell::RefCell;

use perilune_vm::rules::start_offset;
use perilune_vm::{Result, Value, Vm};

use super::pack::{self, Culprit, Kind, Layout, PackError, Record, Unpacked};
use crate::operands::{reserve_results, size_value};
use crate::scratch::build_string;

/// `operand` is the position of the value being packed, or of the data being unpacked.
fn checked<T>(vm: &mut Vm, operand: usize, outcome: Result<T, PackError>) -> Result<T> {
    outcome.map_err(|error| match error.culprit() {
        Culprit::None => vm.error(error.message()),
        Culprit::Format => vm.argument_error(1, error.message()),
        Culprit::Operand => vm.argument_error(operand, error.message()),
    })
}

pub fn pack(vm: &mut Vm) -> Result<usize> {
    let format = vm.check_string(1)?;
    let mut layout = Layout::new(format.bytes(), vm.dialect().max_built_size);
    // The first missing value is reported as nil.
    vm.push(Value::NIL)?;
    let string = build_string(vm, |vm, out| {
        let mut position = 2;
        while let Some(written) = out.bytes().map(<[u8]>::len)
            && let Some(field) = checked(vm, position, layout.next_field(written))?
        {
            vm.poll_host()?;
            vm.check_argument(
                position - 1,
                field.padding + field.size <= i64::MAX as usize - written,
                "result too long",
            )?;
            out.fill(0, field.padding);
            let outcome = match field.kind {
                Kind::Filler => {
                    out.fill(0, field.size);
                    continue;
                }
                Kind::Float => {
                    field.write_float(vm.check_float(position)?, out);
                    Ok(())
                }
                Kind::Signed | Kind::Unsigned => field.write_integer(vm.check_integer(position)?, out),
                Kind::Fixed | Kind::Counted | Kind::Terminated => {
                    field.write_string(vm.check_string(position)?.bytes(), out)
                }
            };
            checked(vm, position, outcome)?;
            position += 1;
        }
        Ok(())
    })?;
    vm.give(string)
}

pub fn packsize(vm: &mut Vm) -> Result<usize> {
    let string = vm.check_string(1)?;
    let (format, mut raised) = (string.bytes(), None);
    let size =
        pack::size(format, vm.dialect().max_built_size, || vm.poll_host().map_err(|stop| raised = Some(stop)).is_ok());
    raised.map_or(Ok(()), Err)?;
    let size = checked(vm, 1, size)?;
    vm.give(size_value(size))
}

/// The formats that were last given to `unpack`.
#[derive(Default)]
struct Records(RefCell<Vec<Record>>);

const MAX_RECORDS: usize = 8;

/// Pushes all the results, unless the format or the data is unusual.
#[inline]
fn unpack_record(vm: &mut Vm, format: &[u8], data: &[u8], start: usize) -> Option<usize> {
    let records = vm.attachment::<Records>();
    let mut records = records.0.borrow_mut();
    let index = records.iter().position(|record| record.is_for(format)).or_else(|| {
        records.truncate(MAX_RECORDS - 1);
        records.push(Record::new(format)?);
        Some(records.len() - 1)
    })?;
    // One that is found moves up, and so outlasts those that only pass.
    let index = index.checked_sub(1).inspect(|&before| records.swap(before, index)).unwrap_or(0);
    let (numbers, size) = records[index].read(data)?;
    vm.try_reserve(numbers.len() + 1).then_some(())?;
    let count = vm.push_all(numbers).ok()?;
    vm.push(size_value(start + size + 1)).ok().map(|()| count + 1)
}

pub fn unpack(vm: &mut Vm) -> Result<usize> {
    let (format, data) = (vm.check_string(1)?, vm.check_string(2)?);
    let (mut layout, data) = (Layout::new(format.bytes(), vm.dialect().max_built_size), data.bytes());
    let start = start_offset(vm.optional_integer(3, 1)?, data.len());
    let mut rest = data.get(start..).ok_or_else(|| vm.argument_error(3, "initial position out of string"))?;
    if let Some(count) = unpack_record(vm, format.bytes(), rest, start) {
        return Ok(count);
    }
    let given = vm.height();
    while let Some(field) = checked(vm, 2, layout.next_field(data.len() - rest.len()))? {
        vm.poll_host()?;
        let unpacked = checked(vm, 2, field.read(&mut rest))?;
        reserve_results(vm, 2, "too many results")?;
        let value: Value = match unpacked {
            Some(Unpacked::Integer(integer)) => integer.into(),
            Some(Unpacked::Float(float)) => float.into(),
            Some(Unpacked::String(bytes)) => vm.new_string(bytes)?.into(),
            None => continue,
        };
        vm.push(value)?;
    }
    vm.push(size_value(data.len() - rest.len() + 1))?;
    Ok(vm.height() - given)
}
