//! Metatables, raw access and traversal.

use perilune_vm::call::Continuation;
use perilune_vm::native::Builtin;
use perilune_vm::{Event, Intrinsic, Leaf, NativeInfo, Result, Table, Value, Vm};

pub const GETMETATABLE: NativeInfo =
    NativeInfo::new(getmetatable).with_leaf(getmetatable_leaf).with_intrinsic(Intrinsic::GetMetatable);
pub const SETMETATABLE: NativeInfo =
    NativeInfo::new(setmetatable).with_writing_leaf(setmetatable_leaf).with_intrinsic(Intrinsic::SetMetatable);
pub const RAWEQUAL: NativeInfo = NativeInfo::new(rawequal).with_leaf(rawequal_leaf).with_intrinsic(Intrinsic::RawEqual);
pub const RAWLEN: NativeInfo = NativeInfo::new(rawlen).with_leaf(rawlen_leaf).with_intrinsic(Intrinsic::RawLen);
pub const RAWGET: NativeInfo = NativeInfo::new(rawget).with_leaf(rawget_leaf).with_intrinsic(Intrinsic::RawGet);
pub const RAWSET: NativeInfo =
    NativeInfo::new(|vm| vm.repeatable(rawset)).with_writing_leaf(rawset_leaf).with_intrinsic(Intrinsic::RawSet);
pub const PAIRS: NativeInfo = NativeInfo::new(pairs).with_leaf(pairs_leaf).with_intrinsic(Intrinsic::Pairs);
pub const IPAIRS: NativeInfo = NativeInfo::new(ipairs).with_leaf(ipairs_leaf).with_intrinsic(Intrinsic::Ipairs);

/// The metatable, or what it shows in its place.
#[inline]
fn public_metatable(vm: &Vm, value: Value) -> Value {
    let Some(metatable) = vm.metatable_of(value) else { return Value::NIL };
    Some(vm.metamethod_in(metatable, Event::Metatable)).filter(|shown| !shown.is_nil()).unwrap_or(metatable.into())
}

fn getmetatable(vm: &mut Vm) -> Result<usize> {
    let value = vm.check_any(1)?;
    vm.give(public_metatable(vm, value))
}

fn getmetatable_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    call.give(public_metatable(vm, *call.arguments().first()?))
}

#[inline]
fn as_metatable(value: Value) -> Option<Option<Table>> {
    if value.is_nil() { Some(None) } else { value.as_table().map(Some) }
}

pub(crate) fn check_metatable(vm: &mut Vm, position: usize) -> Result<Option<Table>> {
    let given = vm.frame_values().get(position - 1).copied();
    given.and_then(as_metatable).ok_or_else(|| vm.kind_error(position, "nil or table", "nil or table"))
}

#[inline]
fn set_unless_protected(vm: &mut Vm, table: Table, metatable: Option<Table>) -> Option<Table> {
    vm.metamethod(table.into(), Event::Metatable).is_nil().then(|| {
        vm.set_metatable(table.into(), metatable);
        table
    })
}

fn setmetatable(vm: &mut Vm) -> Result<usize> {
    let (table, metatable) = (vm.check_table(1)?, check_metatable(vm, 2)?);
    vm.check_not_frozen(table)?;
    set_unless_protected(vm, table, metatable).ok_or_else(|| vm.error("cannot change a protected metatable"))?;
    vm.give(table)
}

fn setmetatable_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let &[table, metatable] = call.arguments() else { return None };
    call.give(set_unless_protected(vm, table.as_table().filter(|table| !table.is_frozen())?, as_metatable(metatable)?)?)
}

fn rawequal(vm: &mut Vm) -> Result<usize> {
    let equal = vm.check_any(1)?.raw_equals(vm.check_any(2)?);
    vm.give(equal)
}

fn rawequal_leaf(_: &mut Vm, call: Leaf) -> Option<usize> {
    let &[left, right] = call.arguments() else { return None };
    call.give(left.raw_equals(right))
}

#[inline]
fn raw_length(value: Value) -> Option<i64> {
    value.as_table().map(Table::length).or_else(|| Some(value.as_string()?.len() as i64))
}

fn rawlen(vm: &mut Vm) -> Result<usize> {
    let length = raw_length(vm.argument(1)).ok_or_else(|| vm.type_error(1, "table or string"))?;
    vm.give(length)
}

fn rawlen_leaf(_: &mut Vm, call: Leaf) -> Option<usize> {
    call.give(raw_length(call.argument(1))?)
}

fn rawget(vm: &mut Vm) -> Result<usize> {
    let value = vm.check_table(1)?.get(vm.check_any(2)?);
    vm.give(value)
}

fn rawget_leaf(_: &mut Vm, call: Leaf) -> Option<usize> {
    let &[table, key] = call.arguments() else { return None };
    call.give(table.as_table()?.get(key))
}

fn rawset(vm: &mut Vm) -> Result<usize> {
    let (table, key, value) = (vm.check_table(1)?, vm.check_any(2)?, vm.check_any(3)?);
    vm.raw_set(table, key, value)?;
    vm.give(table)
}

fn rawset_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let &[table, key, value] = call.arguments() else { return None };
    vm.raw_set(table.as_table()?, key, value).ok()?;
    call.give(table)
}

#[inline]
fn traversal(vm: &Vm, value: Value) -> impl ExactSizeIterator<Item = Value> + use<> {
    [vm.builtin(Builtin::Next).into(), value, Value::NIL, Value::NIL].into_iter().take(vm.dialect().pairs_results)
}

fn pairs(vm: &mut Vm) -> Result<usize> {
    let value = vm.check_any(1)?;
    let method = vm.metamethod(value, Event::Pairs);
    if method.is_nil() {
        return vm.push_all(traversal(vm, value));
    }
    vm.push_all([method, value])?;
    let count = vm.dialect().pairs_results;
    vm.call_yieldable(1, Some(count), Continuation { function: |_, _, [count, _]| Ok(count), data: [count, 0] })
}

fn pairs_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let value = call.arguments().first().copied().filter(|&value| vm.metamethod(value, Event::Pairs).is_nil())?;
    call.give_all(traversal(vm, value))
}

fn ipairs(vm: &mut Vm) -> Result<usize> {
    let value = vm.check_any(1)?;
    vm.push_all([vm.builtin(Builtin::IpairsStep).into(), value, 0.into()])
}

fn ipairs_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    call.give_all([vm.builtin(Builtin::IpairsStep).into(), *call.arguments().first()?, 0.into()])
}
