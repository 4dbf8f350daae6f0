//! The `utf8` library.

pub mod coding;

use perilune_vm::{Leaf, Native, NativeInfo, Result, Table, Value, Vm};

use crate::operands::{LeafArguments, STRIDE, reserve_results, size_value};
use crate::scratch::build_string;
use coding::{MAX_CODE, decode, encode, is_continuation};

const INVALID: &str = "invalid UTF-8 code";
const MISPLACED: &str = "initial position is a continuation byte";

static FUNCTIONS: [(&str, NativeInfo); 5] = [
    ("char", NativeInfo::new(|vm| vm.repeatable(char)).with_leaf(char_leaf)),
    ("codepoint", NativeInfo::new(codepoint).with_leaf(codepoint_leaf)),
    ("codes", NativeInfo::new(|vm| vm.repeatable(codes))),
    ("len", NativeInfo::new(len)),
    ("offset", NativeInfo::new(offset)),
];

/// The iterators of `codes`: strict, and lax.
static ITERATORS: [NativeInfo; 2] = [
    NativeInfo::new(next_code::<false>).with_leaf(next_code_leaf::<false>),
    NativeInfo::new(next_code::<true>).with_leaf(next_code_leaf::<true>),
];

pub fn open(vm: &mut Vm) -> Result<Table> {
    let library = vm.new_library(&FUNCTIONS)?;
    let pattern = vm.new_string(b"[\0-\x7F\xC2-\xFD][\x80-\xBF]*")?;
    vm.raw_set_field(library, "charpattern", pattern).map(|()| library)
}

/// A position argument, counted from 1. One that counts back past the start is 0.
fn position(vm: &mut Vm, argument: usize, default: i64, text: &[u8]) -> Result<usize> {
    let given = vm.optional_integer(argument, default)?;
    Ok(if given < 0 { (text.len() + 1).saturating_sub(given.unsigned_abs() as usize) } else { given as usize })
}

fn as_code(integer: i64) -> Option<u32> {
    u32::try_from(integer).ok().filter(|&code| code <= MAX_CODE)
}

fn char(vm: &mut Vm) -> Result<usize> {
    let string = build_string(vm, |vm, out| {
        for position in 1..=vm.height() {
            let code = as_code(vm.check_integer(position)?);
            out.extend(encode(code.ok_or_else(|| vm.argument_error(position, "value out of range"))?, &mut [0; 6]));
        }
        Ok(())
    })?;
    vm.give(string)
}

fn char_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let code = as_code(call.integer(1)?).filter(|_| call.arguments().len() == 1)?;
    call.give(vm.new_string(encode(code, &mut [0; 6])).ok()?)
}

fn codepoint(vm: &mut Vm) -> Result<usize> {
    let string = vm.check_string(1)?;
    let text = string.bytes();
    let first = position(vm, 2, 1, text)?;
    let (end, lax) = (position(vm, 3, first as i64, text)?, vm.argument(4).is_truthy());
    vm.check_argument(2, first >= 1, "out of bounds")?;
    vm.check_argument(3, end <= text.len(), "out of bounds")?;
    let (mut at, given) = (first - 1, vm.height());
    if end.saturating_sub(at) > i32::MAX as usize {
        return Err(vm.error("string slice too long"));
    }
    reserve_results(vm, end.saturating_sub(at), "string slice too long")?;
    while at < end {
        let (code, length) = decode(&text[at..], lax).ok_or_else(|| vm.error(INVALID))?;
        vm.push(i64::from(code))?;
        at += length;
    }
    Ok(vm.height() - given)
}

fn codepoint_leaf(_: &mut Vm, call: Leaf) -> Option<usize> {
    let first = call.optional_integer(2, 1).filter(|_| call.arguments().len() <= 2)?;
    let (code, _) = decode(call.string(1)?.bytes().get((first as usize).wrapping_sub(1)..)?, false)?;
    call.give(i64::from(code))
}

fn len(vm: &mut Vm) -> Result<usize> {
    let string = vm.check_string(1)?;
    let text = string.bytes();
    let (first, end) = (position(vm, 2, 1, text)?, position(vm, 3, -1, text)?);
    vm.check_argument(2, (1..=text.len() + 1).contains(&first), "initial position out of bounds")?;
    vm.check_argument(3, end <= text.len(), "final position out of bounds")?;
    let (mut at, mut total, lax) = (first - 1, 0, vm.argument(4).is_truthy());
    while at < end {
        vm.poll_host()?;
        match coding::count(text, at, end.min(at + STRIDE), lax) {
            Ok((count, next)) => (total, at) = (total + count, next),
            Err(at) => return vm.push_all([Value::NIL, size_value(at + 1)]),
        }
    }
    vm.give(size_value(total))
}

fn offset(vm: &mut Vm) -> Result<usize> {
    let string = vm.check_string(1)?;
    let (text, nth) = (string.bytes(), vm.check_integer(2)?);
    let at = position(vm, 3, if nth >= 0 { 1 } else { text.len() as i64 + 1 }, text)?.wrapping_sub(1);
    vm.check_argument(3, at <= text.len(), "position out of bounds")?;
    let found = match nth {
        0 => Some(coding::character_start(text, at)),
        _ if is_continuation(text, at) => return Err(vm.error(MISPLACED)),
        _ => coding::step(text, at, nth - i64::from(nth > 0)),
    };
    let Some(at) = found.filter(|_| vm.dialect().offset_gives_end) else {
        return vm.give(found.map(|at| size_value(at + 1)));
    };
    let end = match text.get(at) {
        _ if is_continuation(text, at) => return Err(vm.error(MISPLACED)),
        Some(0x80..) => coding::next_start(text, at + 1).unwrap_or(text.len()),
        _ => at + 1,
    };
    vm.push_all([at + 1, end].map(size_value))
}

/// Every loop gets the same function, made on first use.
#[derive(Default)]
struct Iterators([std::cell::Cell<Option<Native>>; 2]);

fn codes(vm: &mut Vm) -> Result<usize> {
    let (string, lax) = (vm.check_string(1)?, usize::from(vm.argument(2).is_truthy()));
    vm.check_argument(1, !is_continuation(string.bytes(), 0), INVALID)?;
    let made = &vm.attachment::<Iterators>().0[lax];
    if made.get().is_none() {
        let iterator = vm.new_native(&ITERATORS[lax], &[])?;
        made.set(Some(vm.make_permanent(iterator)));
    }
    vm.push_all([made.get().into(), string.into(), 0.into()])
}

/// The position and code of the character after the one at `previous`, if there is one, or else an invalid sequence.
#[inline]
fn code_after(text: &[u8], previous: Value, lax: bool) -> Result<Option<[Value; 2]>, ()> {
    let from = previous.to_integer().unwrap_or(0) as usize;
    let Some(at) = coding::next_start(text, from) else { return Ok(None) };
    let (code, _) = decode(&text[at..], lax).filter(|&(_, length)| !is_continuation(text, at + length)).ok_or(())?;
    Ok(Some([size_value(at + 1), i64::from(code).into()]))
}

fn next_code<const LAX: bool>(vm: &mut Vm) -> Result<usize> {
    let next = code_after(vm.check_string(1)?.bytes(), vm.argument(2), LAX).map_err(|()| vm.error(INVALID))?;
    next.map_or(Ok(0), |results| vm.push_all(results))
}

fn next_code_leaf<const LAX: bool>(_: &mut Vm, call: Leaf) -> Option<usize> {
    code_after(call.string(1)?.bytes(), call.argument(2), LAX).ok()?.map_or(Some(0), |results| call.give_all(results))
}
