//! The basic functions.

use super::{WeakMap, environment, run_original};
use perilune_bytecode::before_nul;
use perilune_bytecode::doubles::{narrow, parse_double, trim_spaces};
use perilune_bytecode::number::Number;
use perilune_stdlib::base::{assert_leaf, tostring_leaf};
use perilune_stdlib::fields::get_field;
use perilune_vm::native::Builtin;
use perilune_vm::{Event, Intrinsic, Leaf, NativeInfo, Result, Tag, Value, Vm};

pub static FUNCTIONS: [(&str, NativeInfo); 11] = [
    ("assert", NativeInfo::new(assert).with_leaf(assert_leaf).with_intrinsic(Intrinsic::Assert)),
    ("error", NativeInfo::new(error)),
    ("ipairs", NativeInfo::new(ipairs).with_leaf(ipairs_leaf).with_intrinsic(Intrinsic::Ipairs)),
    ("pairs", NativeInfo::new(pairs).with_leaf(pairs_leaf).with_intrinsic(Intrinsic::Pairs)),
    ("load", NativeInfo::new(environment::load::<4>)),
    ("loadfile", NativeInfo::new(environment::load::<3>)),
    ("loadstring", NativeInfo::new(environment::load::<4>)),
    ("newproxy", NativeInfo::new(newproxy)),
    ("print", NativeInfo::new(print)),
    ("tonumber", NativeInfo::new(tonumber).with_leaf(tonumber_leaf).with_intrinsic(Intrinsic::ToNumber)),
    ("tostring", NativeInfo::new(tostring).with_leaf(tostring_leaf).with_intrinsic(Intrinsic::ToString)),
];

/// A message that is text ends at a NUL. Any other is the last argument.
fn assert(vm: &mut Vm) -> Result<usize> {
    if vm.check_any(1)?.is_truthy() || vm.height() == 1 {
        return run_original(vm);
    }
    if !vm.argument(2).is_text() {
        return Err(vm.raise(vm.argument(vm.height())));
    }
    let message = vm.check_string(2)?;
    vm.retrying([], |vm| Err(vm.error(before_nul(message.bytes()))))
}

/// Whatever `__tostring` returns is the result.
fn tostring(vm: &mut Vm) -> Result<usize> {
    let method = vm.check_any(1).map(|value| vm.metamethod(value, Event::ToString))?;
    if method.is_nil() { run_original(vm) } else { vm.set_height(1).and_then(|()| vm.pass_call_to(method)) }
}

/// A number gets a position too.
fn error(vm: &mut Vm) -> Result<usize> {
    if vm.argument(1).is_text() && vm.optional_integer(2, 1)? > 0 {
        vm.check_string(1)?;
    }
    run_original(vm)
}

fn pairs(vm: &mut Vm) -> Result<usize> {
    let value = vm.check_any(1)?;
    let method = vm.metamethod(value, Event::Pairs);
    if !method.is_nil() && (vm.dialect().has_pairs_metamethod || value.is_c_data()) {
        return vm.set_height(1).and_then(|()| vm.pass_call_to(method));
    }
    vm.check_table(1)?;
    vm.push_all([vm.builtin(Builtin::Next).into(), value, Value::NIL])
}

fn pairs_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let table = call.argument(1).as_table().filter(|table| table.lacks_metamethod(Event::Pairs))?;
    call.give_all([vm.builtin(Builtin::Next).into(), table.into(), Value::NIL])
}

fn ipairs(vm: &mut Vm) -> Result<usize> {
    let value = vm.check_any(1)?;
    let may_ask = value.is_c_data() || (vm.dialect().has_pairs_metamethod && value.tag() != Tag::Table);
    if let Some(metatable) = vm.metatable_of(value).filter(|_| may_ask) {
        let method = vm.raw_get_field(metatable, "__ipairs")?;
        if !method.is_nil() {
            return vm.set_height(1).and_then(|()| vm.pass_call_to(method));
        }
    }
    vm.check_table(1)?;
    run_original(vm)
}

fn ipairs_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    call.give_all([vm.builtin(Builtin::IpairsStep).into(), call.argument(1).as_table()?.into(), 0.into()])
}

#[derive(Default)]
struct ProxyMetatables(WeakMap);

fn newproxy(vm: &mut Vm) -> Result<usize> {
    let (model, known) = (vm.argument(1), &vm.attachment::<ProxyMetatables>().0);
    let proxy = vm.new_userdata(0, 0)?;
    let metatable = match model.tag() {
        Tag::Nil | Tag::False => return vm.give(proxy),
        Tag::True => vm.new_table().and_then(|metatable| known.set(vm, metatable, true).map(|()| metatable))?,
        _ => {
            let shared = vm.metatable_of(model).filter(|&metatable| known.get(metatable).is_truthy());
            shared.ok_or_else(|| vm.argument_error(1, "boolean or proxy expected"))?
        }
    };
    // A script gives a proxy its `__gc` afterwards, but 5.4 looks for one only as the metatable is set.
    let finalizer = vm.metamethod_in(metatable, Event::Gc);
    vm.raw_set(metatable, vm.event_name(Event::Gc), true)?;
    vm.set_metatable(proxy.into(), Some(metatable));
    vm.raw_set(metatable, vm.event_name(Event::Gc), finalizer)?;
    vm.give(proxy)
}

/// Uses the global `tostring`, if a script has replaced it.
fn print(vm: &mut Vm) -> Result<usize> {
    let (globals, count) = (environment::of_thread(vm, vm.thread()), vm.height());
    let convert = get_field(vm, globals, "tostring")?;
    let is_standard = convert.as_native().is_some_and(|it| matches!(it.info.intrinsic, Intrinsic::ToString));
    let is_plain = |value: &Value| vm.metamethod(*value, Event::ToString).is_nil();
    if !is_standard || !vm.frame_values().iter().all(is_plain) {
        vm.push(convert)?;
        for position in 1..=count {
            let text = vm.call_for_value(convert, &[vm.argument(position)])?;
            if !text.is_text() {
                return Err(vm.error("'tostring' must return a string to 'print'"));
            }
            vm.replace(position, text);
        }
        vm.pop();
    }
    run_original(vm)
}

#[inline]
fn to_double(value: Value) -> Option<Number> {
    value.as_number().or_else(|| parse_double(value.as_string()?.bytes()))
}

fn tonumber(vm: &mut Vm) -> Result<usize> {
    let base = vm.optional_integer(2, 10)?;
    if base == 10 {
        let value = vm.check_any(1)?;
        let number = to_double(value).or_else(|| Some(narrow(vm.c_data_number(value, false)?.to_float())));
        return vm.give(number);
    }
    let string = vm.check_string(1)?;
    vm.check_argument(2, (2..=36).contains(&base), "base out of range")?;
    let (sign, digits) = match trim_spaces(before_nul(string.bytes())) {
        [b'-', digits @ ..] => (-1.0, digits),
        [b'+', digits @ ..] | digits => (1.0, digits),
    };
    let digits = match digits {
        [b'0', b'x' | b'X', rest @ ..] if base == 16 => rest,
        _ => digits,
    };
    let mut magnitude = Some(0u64).filter(|_| !digits.is_empty());
    for part in digits.chunks(1 << 16) {
        vm.poll_host()?;
        let append = |total: u64, &digit: &u8| {
            let total =
                total.saturating_mul(base as u64).saturating_add(char::from(digit).to_digit(base as u32)?.into());
            Some(total.min(u64::MAX >> (64 - 8 * perilune_os::platform::ABI.size_of_long())))
        };
        magnitude = magnitude.and_then(|total| part.iter().try_fold(total, append));
    }
    vm.give(magnitude.map(|magnitude| narrow(sign * magnitude as f64)))
}

fn tonumber_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    match *call.arguments() {
        [value] if value.is_c_data() => call.give(narrow(vm.c_data_number(value, false)?.to_float())),
        [value] => call.give(to_double(value)),
        _ => None,
    }
}
