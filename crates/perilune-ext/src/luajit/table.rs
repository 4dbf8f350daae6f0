//! The `table` library, which ignores metamethods and takes positions outside the list.

use super::run_original;
use perilune_bytecode::number::Number;
use perilune_stdlib::table::{insert_leaf, remove_leaf, unpack_leaf};
use perilune_vm::call::Continuation;
use perilune_vm::{Intrinsic, Leaf, NativeInfo, Result, Status, Table, Type, Value, Vm};

const UNPACK: NativeInfo = NativeInfo::new(unpack).with_leaf(unpack_leaf).with_intrinsic(Intrinsic::TableUnpack);

pub static GLOBAL_FUNCTIONS: [(&str, NativeInfo); 1] = [("unpack", UNPACK)];

pub static FUNCTIONS: [(&str, NativeInfo); 8] = [
    ("foreach", NativeInfo::new(foreach)),
    ("foreachi", NativeInfo::new(foreachi)),
    ("getn", NativeInfo::new(getn).with_leaf(|_, call| call.give(call.argument(1).as_table()?.length()))),
    ("insert", NativeInfo::new(insert).with_writing_leaf(insert_leaf).with_intrinsic(Intrinsic::TableInsert)),
    ("maxn", NativeInfo::new(maxn)),
    ("move", NativeInfo::new(move_elements)),
    ("remove", NativeInfo::new(remove).with_writing_leaf(remove_existing).with_intrinsic(Intrinsic::TableRemove)),
    ("unpack", UNPACK),
];

/// In place of a length, for a visit that is not by index.
const EVERY_ENTRY: usize = usize::MAX;

/// The most values that `unpack` gives.
const MAX_UNPACKED: usize = 8000;

/// The first argument of a function that takes `count`, and to which one that is missing is nil.
fn check_subject(vm: &mut Vm, count: usize) -> Result<Table> {
    vm.set_height(count)?;
    vm.check_table(1)
}

fn getn(vm: &mut Vm) -> Result<usize> {
    let table = check_subject(vm, 1)?;
    vm.give(table.length())
}

fn maxn(vm: &mut Vm) -> Result<usize> {
    let keys = vm.check_table(1)?.entries().filter_map(|(key, _)| key.as_number());
    vm.give(keys.fold(Number::Integer(0), |most, key| if key.to_float() > most.to_float() { key } else { most }))
}

/// Calls the second argument on each entry from a position on, until it gives something. It may yield.
fn visit(vm: &mut Vm, [mut position, length]: [usize; 2]) -> Result<usize> {
    let (table, function) = (check_subject(vm, 2)?, vm.check_type(2, Type::Function)?);
    loop {
        let entry = if length == EVERY_ENTRY {
            table.entry_from(&mut position)
        } else {
            position += 1;
            (position <= length).then(|| ((position as i64).into(), table.get_integer(position as i64)))
        };
        let Some((key, value)) = entry else { return Ok(0) };
        vm.set_height(2)?;
        vm.push_all([function, key, value])?;
        vm.call_yieldable(2, Some(1), Continuation { function: go_on_visiting, data: [position, length] })?;
        if !vm.argument(3).is_nil() {
            return Ok(1);
        }
    }
}

fn go_on_visiting(vm: &mut Vm, _: Status, progress: [usize; 2]) -> Result<usize> {
    if vm.argument(3).is_nil() { visit(vm, progress) } else { Ok(1) }
}

fn foreach(vm: &mut Vm) -> Result<usize> {
    visit(vm, [0, EVERY_ENTRY])
}

fn foreachi(vm: &mut Vm) -> Result<usize> {
    let length = check_subject(vm, 2)?.length();
    visit(vm, [0, length as usize])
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

fn move_elements(vm: &mut Vm) -> Result<usize> {
    let source = check_subject(vm, 5)?;
    let (first, last, to) = (vm.check_integer(2)?, vm.check_integer(3)?, vm.check_integer(4)?);
    let target = vm.optional(5, Vm::check_table)?.unwrap_or(source);
    if source.metatable().is_none() && target.metatable().is_none() {
        return run_original(vm);
    }
    let backwards = first < to && to <= last && source == target;
    for key in first..=last {
        let key = if backwards { last.wrapping_sub(key).wrapping_add(first) } else { key };
        vm.retrying([], |vm| {
            vm.raw_set_integer(target, to.wrapping_add(key).wrapping_sub(first), source.get_integer(key))
        })?;
        vm.poll()?;
    }
    vm.give(target)
}

fn remove(vm: &mut Vm) -> Result<usize> {
    let table = check_subject(vm, 2)?;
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
