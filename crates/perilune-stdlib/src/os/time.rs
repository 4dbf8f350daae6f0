//! Clocks and calendars.

use std::ffi::c_int;

use libc::tm;
use perilune_bytecode::before_nul;
use perilune_os::c;
use perilune_os::platform::{HAS_C99_DATES, HAS_NEGATIVE_TIMES};
use perilune_vm::{Result, Value, Vm};

use crate::buffer::Buffer;
use crate::operands::optional_bytes;
use crate::scratch::build_string;

/// A numeric field of a date table.
struct Field {
    name: &'static str,
    place: fn(&mut tm) -> &mut c_int,
    /// What Lua's number has more than C's.
    bias: i64,
    default: Option<c_int>,
}

/// `os.time` reads the first six.
const FIELDS: [Field; 8] = [
    Field { name: "year", place: |date| &mut date.tm_year, bias: 1900, default: None },
    Field { name: "month", place: |date| &mut date.tm_mon, bias: 1, default: None },
    Field { name: "day", place: |date| &mut date.tm_mday, bias: 0, default: None },
    Field { name: "hour", place: |date| &mut date.tm_hour, bias: 0, default: Some(12) },
    Field { name: "min", place: |date| &mut date.tm_min, bias: 0, default: Some(0) },
    Field { name: "sec", place: |date| &mut date.tm_sec, bias: 0, default: Some(0) },
    Field { name: "yday", place: |date| &mut date.tm_yday, bias: 1, default: None },
    Field { name: "wday", place: |date| &mut date.tm_wday, bias: 1, default: None },
];

const MAX_MODIFIERS: usize = 5;

/// The processor time used so far, in seconds, to the microsecond.
pub fn clock() -> f64 {
    perilune_os::time::processor_time().as_micros() as f64 / 1e6
}

fn now() -> i64 {
    // SAFETY: with null, the time is only returned.
    unsafe { libc::time(std::ptr::null_mut()) }
}

fn blank_date() -> tm {
    // SAFETY: a `tm` is integers and a pointer that may be null.
    unsafe { std::mem::zeroed() }
}

pub fn difftime(vm: &mut Vm) -> Result<usize> {
    let (end, start) = (vm.check_integer(1)?, vm.check_integer(2)?);
    let difference = if HAS_NEGATIVE_TIMES || end.min(start) >= 0 { i128::from(end) - i128::from(start) } else { 0 };
    vm.give(difference as f64)
}

pub fn time(vm: &mut Vm) -> Result<usize> {
    let Some(table) = vm.optional(1, Vm::check_table)?.map(Value::from) else { return vm.give(now()) };
    let mut date = blank_date();
    for field in &FIELDS[..6] {
        *(field.place)(&mut date) = read_field(vm, table, field)?;
    }
    let daylight = get(vm, table, "isdst")?;
    date.tm_isdst = if daylight.is_nil() { -1 } else { daylight.is_truthy().into() };
    // SAFETY: the pointer is to a `tm`.
    let time = unsafe { c::mktime(&mut date) };
    if !vm.dialect().dates_go_unchecked {
        write_fields(vm, table, date)?;
    }
    if time == -1 { unrepresentable(vm, "time") } else { vm.give(time) }
}

fn unrepresentable(vm: &mut Vm, what: &str) -> Result<usize> {
    if vm.dialect().dates_go_unchecked {
        return vm.give(Value::NIL);
    }
    Err(vm.error(format!("{what} result cannot be represented in this installation")))
}

fn get(vm: &mut Vm, table: Value, name: &str) -> Result<Value> {
    let key = vm.retrying([], |vm| vm.new_string(name.as_bytes()))?;
    vm.index(table, key)
}

fn read_field(vm: &mut Vm, table: Value, field: &Field) -> Result<c_int> {
    let value = get(vm, table, field.name)?;
    let value = match vm.dialect().dates_go_unchecked {
        true => vm.to_number(value).map(|number| i64::from(number.to_float() as i32)).into(),
        false => value,
    };
    let outcome = match value.to_integer() {
        Some(integer) => integer.saturating_sub(field.bias).try_into().map_err(|_| "is out-of-bound"),
        None if value.is_nil() => field.default.ok_or("missing in date table"),
        None => Err("is not an integer"),
    };
    outcome.map_err(|complaint| vm.error(format!("field '{}' {complaint}", field.name)))
}

fn write_fields(vm: &mut Vm, table: Value, mut date: tm) -> Result<()> {
    let daylight = (date.tm_isdst >= 0).then(|| ("isdst", Value::from(date.tm_isdst > 0)));
    let numbers = FIELDS.iter().map(|field| (field.name, (i64::from(*(field.place)(&mut date)) + field.bias).into()));
    numbers.chain(daylight).try_for_each(|(name, value)| {
        let key = vm.retrying([], |vm| vm.new_string(name.as_bytes()))?;
        vm.set_index_retrying(table, key, value)
    })
}

pub fn date(vm: &mut Vm) -> Result<usize> {
    let (format, time) = (optional_bytes(vm, 1, b"%c")?, vm.optional(2, Vm::check_integer)?.unwrap_or_else(now));
    let universal = format.strip_prefix(b"!");
    let Some(date) = perilune_os::time::date_at(time, universal.is_some()) else {
        return unrepresentable(vm, "date");
    };
    let format = universal.unwrap_or(&format);
    if before_nul(format) == b"*t" {
        let table = vm.new_table_sized(0, FIELDS.len() + 1)?;
        vm.push(table)?;
        return write_fields(vm, table.into(), date).map(|()| 1);
    }
    let text = build_string(vm, |vm, out| write_date(vm, format, &date, out))?;
    vm.give(text)
}

/// Takes the conversions that Lua does on this system, unless the dialect passes on any.
fn write_date(vm: &mut Vm, mut format: &[u8], date: &tm, out: &mut Buffer) -> Result<()> {
    while let Some(at) = memchr::memchr(b'%', format).filter(|_| !out.overflowed()) {
        vm.poll_host()?;
        out.extend(&format[..at]);
        let length = match &format[at + 1..] {
            rest if vm.dialect().dates_go_unchecked => {
                let is_modifier = |byte: &&u8| byte.is_ascii_digit() || b"_-^#EO".contains(byte);
                1 + rest.len().min(1 + rest.iter().take(MAX_MODIFIERS).take_while(is_modifier).count())
            }
            [letter, ..] if b"aAbBcdHIjmMpSUwWxXyYzZ%".contains(letter) => 2,
            [b'#', letter, ..] if !HAS_C99_DATES && b"cxdHIjmMSUwWyY".contains(letter) => 3,
            [letter, ..] if HAS_C99_DATES && b"CDeFgGhnrRtTuV".contains(letter) => 2,
            [b'E', letter, ..] if HAS_C99_DATES && b"cCxXyY".contains(letter) => 3,
            [b'O', letter, ..] if HAS_C99_DATES && b"deHImMSuUVwWy".contains(letter) => 3,
            _ => return Err(vm.argument_error_of_parts(1, &[b"invalid conversion specifier '", &format[at..], b"'"])),
        };
        let (mut conversion, mut text) = ([0u8; MAX_MODIFIERS + 3], [0u8; 250]);
        conversion[..length].copy_from_slice(&format[at..at + length]);
        // SAFETY: the conversion is a C string, and the size is that of `text`.
        let size = unsafe { c::strftime(text.as_mut_ptr().cast(), text.len(), conversion.as_ptr().cast(), date) };
        out.extend(&text[..size]);
        format = &format[at + length..];
    }
    out.extend(format);
    Ok(())
}
