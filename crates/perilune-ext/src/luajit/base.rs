//! The basic functions and coroutines.

use super::{WeakMap, environment, result, run_original};
use perilune_bytecode::doubles::{narrow, parse_double};
use perilune_bytecode::number::Number;
use perilune_stdlib::fields::get_field;
use perilune_vm::native::Builtin;
use perilune_vm::{Event, Intrinsic, Leaf, NativeInfo, Result, Tag, Value, Vm};

pub static FUNCTIONS: [(&str, NativeInfo); 9] = [
    ("error", NativeInfo::new(error)),
    ("gcinfo", NativeInfo::new(|vm| vm.give((vm.memory_used() / 1024) as i64))),
    ("ipairs", NativeInfo::new(ipairs).with_leaf(ipairs_leaf).with_intrinsic(Intrinsic::Ipairs)),
    ("pairs", NativeInfo::new(pairs).with_leaf(pairs_leaf).with_intrinsic(Intrinsic::Pairs)),
    ("load", NativeInfo::new(environment::load::<4>)),
    ("loadfile", NativeInfo::new(environment::load::<3>)),
    ("newproxy", NativeInfo::new(newproxy)),
    ("print", NativeInfo::new(print)),
    ("tonumber", NativeInfo::new(tonumber).with_leaf(tonumber_leaf).with_intrinsic(Intrinsic::ToNumber)),
];

pub static COROUTINE_FUNCTIONS: [(&str, NativeInfo); 1] =
    [("running", NativeInfo::new(|vm| vm.give(Some(vm.thread()).filter(|&thread| thread != vm.main_thread()))))];

/// A number gets a position too.
fn error(vm: &mut Vm) -> Result<usize> {
    if vm.argument(1).is_text() && vm.optional_integer(2, 1)? > 0 {
        vm.check_string(1)?;
    }
    run_original(vm)
}

fn pairs(vm: &mut Vm) -> Result<usize> {
    if vm.metamethod(vm.argument(1), Event::Pairs).is_nil() {
        vm.check_table(1)?;
    }
    run_original(vm)
}

fn pairs_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let table = call.argument(1).as_table().filter(|table| table.lacks_metamethod(Event::Pairs))?;
    call.give_all([vm.builtin(Builtin::Next).into(), table.into(), Value::NIL])
}

fn ipairs(vm: &mut Vm) -> Result<usize> {
    if let Some(metatable) = vm.metatable_of(vm.argument(1)).filter(|_| vm.argument(1).tag() != Tag::Table) {
        let method = vm.raw_get_field(metatable, "__ipairs")?;
        if !method.is_nil() {
            return vm.call_with(method, &[vm.argument(1)], Some(3));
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
    if !perilune_stdlib::base::is_tostring(convert) {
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
    let (value, base) = (vm.check_any(1)?, vm.optional_integer(2, 10)?);
    if base == 10 {
        let number = to_double(value).or_else(|| Some(narrow(vm.c_data_number(value, false)?.to_float())));
        return vm.give(number);
    }
    let string = vm.check_string(1)?;
    let text = string.bytes().trim_ascii();
    if let (16, [b'0', b'x' | b'X', digits @ ..]) = (base, text) {
        let digits = vm.new_string(digits)?;
        vm.replace(1, digits);
    }
    let count = run_original(vm)?;
    let is_negative = text.starts_with(b"-");
    let number = result(vm, count, 0).as_integer().map(|n| if is_negative { n as f64 } else { n as u64 as f64 });
    vm.give(number.map(narrow))
}

fn tonumber_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    match *call.arguments() {
        [value] if value.is_c_data() => call.give(narrow(vm.c_data_number(value, false)?.to_float())),
        [value] => call.give(to_double(value)),
        _ => None,
    }
}
