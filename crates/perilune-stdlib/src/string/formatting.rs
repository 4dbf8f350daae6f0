//! `string.format`.

use perilune_bytecode::dialect::FormatStyle;
use perilune_vm::{Event, Leaf, Result, Str, Value, Variant, Vm};

use super::format::{FormatError, Kind, Spec, copy_text, literal};
use crate::buffer::Buffer;
use crate::operands::{LeafArguments, STRIDE};
use crate::scratch::{build_string, with_buffer};

/// A leaf cannot poll, so it takes no longer a format, and looks into no longer a string.
const MAX_LEAF_TEXT: usize = 2048;

pub fn format(vm: &mut Vm) -> Result<usize> {
    let string = format_arguments(vm, 1)?;
    vm.give(string)
}

/// Formats the current native's arguments after the format, which is at `position`.
pub fn format_arguments(vm: &mut Vm, mut position: usize) -> Result<Str> {
    let string = vm.check_string(position)?;
    let (mut format, given) = (string.bytes(), vm.height());
    build_string(vm, |vm, out| {
        while let Some(conversion) = next_conversion(vm, format, out)? {
            position += 1;
            vm.check_argument(position, position <= given || is_lenient(vm), "no value")?;
            let spec;
            (spec, format) = checked(vm, read_spec(vm, conversion))?;
            vm.check_any(position)?;
            convert(vm, &spec, position, out)?;
        }
        Ok(())
    })
}

/// [`copy_text`], for text of any length.
#[inline]
fn next_conversion<'a>(vm: &mut Vm, mut format: &'a [u8], out: &mut Buffer) -> Result<Option<&'a [u8]>> {
    loop {
        vm.poll_host()?;
        let Some(window) = format.get(..STRIDE) else { break };
        let (length, skipped) = match memchr::memchr(b'%', window) {
            None => (STRIDE, 0),
            Some(at) if format.get(at + 1) == Some(&b'%') => (at + 1, 1),
            Some(_) => break,
        };
        out.append(vm, &format[..length])?;
        format = &format[length + skipped..];
    }
    out.retrying(vm, [], |_, out| copy_text(format, out))
}

#[inline]
fn is_lenient(vm: &Vm) -> bool {
    vm.dialect().format_style == FormatStyle::Lenient
}

#[inline(always)]
fn read_spec<'a>(vm: &Vm, conversion: &'a [u8]) -> Result<(Spec<'a>, &'a [u8]), FormatError<'a>> {
    if is_lenient(vm) { Spec::read_leniently(conversion) } else { Spec::read(conversion) }
}

#[inline(always)]
fn write_float(vm: &Vm, spec: &Spec, value: f64, out: &mut Buffer) {
    if is_lenient(vm) { spec.write_float_leniently(value, out) } else { spec.write_float(value, out) }
}

fn checked<T>(vm: &mut Vm, outcome: Result<T, FormatError>) -> Result<T> {
    outcome.map_err(|error| vm.error(error.message()))
}

/// Whether a bad argument or bad modifiers are reported first depends on the conversion.
fn convert(vm: &mut Vm, spec: &Spec, position: usize, out: &mut Buffer) -> Result<()> {
    if spec.kind == Kind::Literal
        && let Some(long) = vm.argument(position).as_string().filter(|text| text.len() > STRIDE)
    {
        return quote_in_parts(vm, long.bytes(), out);
    }
    if convert_by_dialect(vm, spec, position, out)? {
        return Ok(());
    }
    if matches!(spec.kind, Kind::Char | Kind::HexFloat) {
        checked(vm, spec.check())?;
    }
    let value = vm.argument(position);
    match spec.kind {
        Kind::String => {
            let text = vm.display_retrying(value)?;
            let is_valid = !spec.has_modifiers() || !text.bytes().contains(&0);
            vm.check_argument(position, is_valid, "string contains zeros")?;
            out.retrying(vm, [text.into()], |_, out| spec.write_string(text.bytes(), out))?;
        }
        Kind::Literal if matches!(value.variant(), Variant::Nil | Variant::Boolean(_)) => {
            let text = vm.display_retrying(value)?;
            out.retrying(vm, [text.into()], |_, out| out.extend(text.bytes()))?;
        }
        _ => out.retrying(vm, [], |vm, out| convert_without_lua(vm, spec, position, out))??,
    }
    checked(vm, spec.check())
}

#[cold]
fn quote_in_parts(vm: &mut Vm, text: &[u8], out: &mut Buffer) -> Result<()> {
    out.append(vm, b"\"")?;
    for rest in (0..text.len()).step_by(STRIDE).map(|start| &text[start..]) {
        out.retrying(vm, [], |_, out| literal::write_escaped(rest, rest.len().min(STRIDE), out))?;
        vm.poll_host()?;
    }
    out.append(vm, b"\"")
}

fn convert_without_lua(vm: &mut Vm, spec: &Spec, position: usize, out: &mut Buffer) -> Result<()> {
    let value = vm.argument(position);
    match spec.kind {
        Kind::Char => spec.write_string(&[vm.check_integer(position)? as u8], out),
        Kind::Integer => match vm.c_data_number(value, true).and_then(|number| number.to_integer()) {
            Some(integer) => spec.write_integer(integer, out),
            None => spec.write_integer(vm.check_integer(position)?, out),
        },
        Kind::Float | Kind::HexFloat => vm.check_float(position).map(|value| write_float(vm, spec, value, out))?,
        Kind::Pointer => spec.write_pointer(value.to_pointer() as usize, out),
        Kind::Literal | Kind::String => match value.variant() {
            Variant::String(string) => literal::write_string(string.bytes(), out),
            Variant::Integer(integer) => literal::write_integer(integer, out),
            Variant::Float(float) => literal::write_float(float, out),
            _ => return Err(vm.argument_error(position, "value has no literal form")),
        },
    }
    Ok(())
}

/// The conversions that a rule of the dialect changes. Tells whether this was one.
#[inline]
fn convert_by_dialect(vm: &mut Vm, spec: &Spec, position: usize, out: &mut Buffer) -> Result<bool> {
    match spec.kind {
        Kind::Literal | Kind::String if is_lenient(vm) => {
            let text = vm.display_retrying(vm.argument(position))?;
            out.retrying(vm, [text.into()], |_, out| match spec.kind {
                Kind::Literal => literal::write_string(text.bytes(), out),
                _ => spec.write_string(text.bytes(), out),
            })?;
        }
        Kind::Pointer if is_lenient(vm) => {
            let text = vm.address_text(vm.argument(position).to_pointer() as usize);
            out.append(vm, text.as_bytes())?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

pub fn format_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let string = call.string(1).filter(|format| format.len() <= MAX_LEAF_TEXT)?;
    let mut format = string.bytes();
    let strings_are_plain = vm.metamethod(call.argument(1), Event::ToString).is_nil();
    let string = with_buffer(vm, |vm, out| {
        let mut values = call.arguments()[1..].iter();
        while let Some(conversion) = copy_text(format, out) {
            let value = *values.next()?;
            match (conversion, value.as_string(), value.as_integer()) {
                ([b's', rest @ ..], Some(string), _) if strings_are_plain => {
                    out.push_string(string);
                    format = rest;
                }
                ([b'd', rest @ ..], _, Some(integer)) => {
                    out.push_integer(integer);
                    format = rest;
                }
                _ => format = convert_plainly(vm, conversion, value, out)?,
            }
        }
        out.to_string(vm).ok()
    })?;
    call.give(string)
}

/// Returns what follows the conversion. Declines one that is faulty, or that needs a metamethod or a coercion.
#[inline(never)]
fn convert_plainly<'a>(vm: &mut Vm, conversion: &'a [u8], value: Value, out: &mut Buffer) -> Option<&'a [u8]> {
    let (spec, rest) = read_spec(vm, conversion).ok()?;
    spec.check().ok()?;
    match spec.kind {
        Kind::Char => spec.write_string(&[value.as_number()?.to_integer()? as u8], out),
        Kind::Integer => spec.write_integer(value.as_number()?.to_integer()?, out),
        Kind::Float | Kind::HexFloat => write_float(vm, &spec, value.as_number()?.to_float(), out),
        Kind::Pointer => return None,
        _ if value.as_string().is_some_and(|text| text.len() > MAX_LEAF_TEXT) => return None,
        Kind::Literal => literal::write_string(value.as_string()?.bytes(), out),
        Kind::String if !vm.metamethod(value, Event::ToString).is_nil() => return None,
        Kind::String if !spec.has_modifiers() && out.push_text(vm, value) => {}
        Kind::String => spec.write_string(
            Some(vm.display(value).ok()?.bytes()).filter(|text| text.len() <= MAX_LEAF_TEXT && !text.contains(&0))?,
            out,
        ),
    }
    Some(rest)
}
