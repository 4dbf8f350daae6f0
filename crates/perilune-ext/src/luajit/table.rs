//! The `table` library, which ignores metamethods and takes positions outside the list.

use perilune_bytecode::number::Number;
use perilune_stdlib::table::{insert_leaf, remove_leaf, unpack_leaf};
use perilune_vm::{Intrinsic, Leaf, NativeInfo, Result, Table, Type, Value, Vm};

const UNPACK: NativeInfo = NativeInfo::new(unpack).with_leaf(unpack_leaf).with_intrinsic(Intrinsic::TableUnpack);

pub static GLOBAL_FUNCTIONS: [(&str, NativeInfo); 1] = [("unpack", UNPACK)];

pub static FUNCTIONS: [(&str, NativeInfo); 7] = [
    ("foreach", NativeInfo::new(foreach)),
    ("foreachi", NativeInfo::new(foreachi)),
    ("getn", NativeInfo::new(getn).with_leaf(|_, call| call.give(call.argument(1).as_table()?.length()))),
    ("insert", NativeInfo::new(insert).with_writing_leaf(insert_leaf).with_intrinsic(Intrinsic::TableInsert)),
    ("maxn", NativeInfo::new(maxn)),
    ("remove", NativeInfo::new(remove).with_writing_leaf(remove_existing).with_intrinsic(Intrinsic::TableRemove)),
    ("unpack", UNPACK),
];

/// The most values that `unpack` gives.
const MAX_UNPACKED: usize = 8000;

fn getn(vm: &mut Vm) -> Result<usize> {
    let table = vm.check_table(1)?;
    vm.give(table.length())
}

fn maxn(vm: &mut Vm) -> Result<usize> {
    let keys = vm.check_table(1)?.entries().filter_map(|(key, _)| key.as_number());
    vm.give(keys.fold(Number::Integer(0), |most, key| if key.to_float() > most.to_float() { key } else { most }))
}

/// Calls the second argument on each entry, until it gives something.
fn visit(vm: &mut Vm, entries: impl Iterator<Item = (Value, Value)>) -> Result<usize> {
    let function = vm.check_type(2, Type::Function)?;
    for (key, value) in entries {
        let answer = vm.call_for_value(function, &[key, value])?;
        if !answer.is_nil() {
            return vm.give(answer);
        }
    }
    Ok(0)
}

fn foreach(vm: &mut Vm) -> Result<usize> {
    let table = vm.check_table(1)?;
    visit(vm, table.entries())
}

fn foreachi(vm: &mut Vm) -> Result<usize> {
    let table = vm.check_table(1)?;
    visit(vm, (1..=table.length()).map(|key| (key.into(), table.get_integer(key))))
}

fn copy(vm: &mut Vm, table: Table, from: i64, to: i64) -> Result<()> {
    vm.retrying([], |vm| vm.raw_set_integer(table, to, table.get_integer(from)))?;
    vm.poll()
}

fn insert(vm: &mut Vm) -> Result<usize> {
    let table = vm.check_table(1)?;
    let end = table.length().saturating_add(1);
    let position = match vm.height() {
        2 => end,
        3 => vm.check_integer(2)?,
        _ => return Err(vm.error("wrong number of arguments to 'insert'")),
    };
    (position..end).rev().try_for_each(|key| copy(vm, table, key, key + 1))?;
    vm.retrying([], |vm| vm.raw_set_integer(table, position, vm.argument(vm.height()))).map(|()| 0)
}

fn remove(vm: &mut Vm) -> Result<usize> {
    let table = vm.check_table(1)?;
    let length = table.length();
    let position = vm.optional_integer(2, length)?;
    if !(1..=length).contains(&position) {
        return Ok(0);
    }
    vm.push(table.get_integer(position))?;
    (position..length).try_for_each(|key| copy(vm, table, key + 1, key))?;
    vm.raw_set_integer(table, length, Value::NIL).map(|()| 1)
}

fn remove_existing(vm: &mut Vm, call: Leaf) -> Option<usize> {
    match call.argument(1).as_table()?.length() {
        0 => call.argument(2).is_nil().then_some(0),
        _ => remove_leaf(vm, call),
    }
}

fn unpack(vm: &mut Vm) -> Result<usize> {
    let table = vm.check_table(1)?;
    let (first, last) = (vm.optional_integer(2, 1)?, vm.optional_integer(3, table.length())?);
    let count = if first > last { 0 } else { last.abs_diff(first).saturating_add(1) as usize };
    if count > MAX_UNPACKED || !vm.try_reserve_collecting(count) {
        return Err(vm.error("too many results to unpack"));
    }
    vm.push_all((0..count).map(|offset| table.get_integer(first + offset as i64)))
}
