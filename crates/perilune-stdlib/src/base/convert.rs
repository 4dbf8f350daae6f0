//! `type`, `tostring` and `tonumber`.

use crate::operands::STRIDE;
use perilune_bytecode::number::is_space;
use perilune_vm::{Event, Intrinsic, Leaf, NativeInfo, Result, Str, Type, Value, Vm};

pub const TYPE: NativeInfo = NativeInfo::new(type_of).with_leaf(type_leaf).with_intrinsic(Intrinsic::Type);
pub const TOSTRING: NativeInfo = NativeInfo::new(tostring).with_leaf(tostring_leaf).with_intrinsic(Intrinsic::ToString);
pub const TONUMBER: NativeInfo = NativeInfo::new(tonumber).with_leaf(tonumber_leaf).with_intrinsic(Intrinsic::ToNumber);

#[inline]
fn type_name(vm: &mut Vm, value: Value) -> Result<Str> {
    match value.as_userdata().and_then(|userdata| userdata.class?.type_name) {
        Some(name) => vm.new_string(name.as_bytes()),
        None => Ok(vm.type_name(value.lua_type())),
    }
}

fn type_of(vm: &mut Vm) -> Result<usize> {
    let value = vm.check_any(1)?;
    let name = type_name(vm, value)?;
    vm.give(name)
}

fn type_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    call.give(type_name(vm, *call.arguments().first()?).ok()?)
}

fn tostring(vm: &mut Vm) -> Result<usize> {
    let value = vm.check_any(1)?;
    let text = vm.display_retrying(value)?;
    vm.give(text)
}

pub fn tostring_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let value = call.arguments().first().copied().filter(|&value| vm.metamethod(value, Event::ToString).is_nil())?;
    call.give(vm.display_plainly(value).ok()?)
}

fn tonumber(vm: &mut Vm) -> Result<usize> {
    let Some(base) = vm.optional(2, Vm::check_integer)? else {
        let value = vm.check_any(1)?;
        let number = value.to_number().or_else(|| vm.c_data_number(value, false));
        return vm.give(number);
    };
    vm.check_type(1, Type::String)?;
    let text = vm.check_string(1)?;
    vm.check_argument(2, BASES.contains(&base), "base out of range")?;
    let mut raised = None;
    let integer =
        parse_in_base(text.bytes(), base as u32, || vm.poll_host().map_err(|stop| raised = Some(stop)).is_ok());
    raised.map_or_else(|| vm.give(integer), Err)
}

fn tonumber_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    match *call.arguments() {
        [value] => call.give(value.to_number().or_else(|| vm.c_data_number(value, false))),
        [text, base] => {
            let base = base.as_integer().filter(|base| BASES.contains(base))?;
            call.give(parse_in_base(text.as_string().filter(|text| text.len() <= STRIDE)?.bytes(), base as u32, || {
                true
            }))
        }
        _ => None,
    }
}

const BASES: std::ops::RangeInclusive<i64> = 2..=36;

/// An integer with an optional sign, between optional spaces. It wraps around. A long one is given up unless `go_on`.
fn parse_in_base(mut text: &[u8], base: u32, mut go_on: impl FnMut() -> bool) -> Option<i64> {
    let is_blank = |bytes: &[u8]| bytes.iter().all(|&byte| is_space(byte));
    while text.len() > STRIDE {
        go_on().then_some(())?;
        text = match (text.split_at(STRIDE), text.split_at(text.len() - STRIDE)) {
            ((start, rest), _) if is_blank(start) => rest,
            (_, (rest, end)) if is_blank(end) => rest,
            _ => break,
        };
    }
    let text = &text[text.iter().position(|&byte| !is_space(byte))?..];
    let text = &text[..text.len() - text.iter().rev().position(|&byte| !is_space(byte))?];
    let (sign, digits) = match text {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    let append = |total: i64, &digit: &u8| {
        Some(total.wrapping_mul(base.into()).wrapping_add(char::from(digit).to_digit(base)?.into()))
    };
    let magnitude =
        digits.chunks(STRIDE).try_fold(0, |total, part| go_on().then(|| part.iter().try_fold(total, append))?)?;
    (!digits.is_empty()).then_some(magnitude.wrapping_mul(sign))
}
