//! The modules that are each one function on tables. None of them consults a metatable.

use perilune_intrinsics::Extension;
use perilune_vm::object::flag;
use perilune_vm::{Leaf, NativeInfo, Result, Table, Tag, Value, Vm};

pub static NEW: NativeInfo =
    NativeInfo::new(|vm| vm.repeatable(new)).with_leaf(new_leaf).with_intrinsic(Extension::TableNew.tag());
pub static CLEAR: NativeInfo =
    NativeInfo::new(clear).with_writing_leaf(clear_leaf).with_intrinsic(Extension::TableClear.tag());
pub static CLONE: NativeInfo =
    NativeInfo::new(|vm| vm.repeatable(clone)).with_leaf(clone_leaf).with_intrinsic(Extension::TableClone.tag());

macro_rules! queries {
    ($($name:ident $query:ident $intrinsic:ident)*) => {$(
        pub static $name: NativeInfo = NativeInfo::new(|vm| vm.check_table(1).and_then(|table| vm.give($query(table))))
            .with_leaf(|_, call| call.give($query(call.argument(1).as_table()?)))
            .with_intrinsic(Extension::$intrinsic($query).tag());
    )*};
}

queries! {
    IS_EMPTY is_empty TablePredicate
    IS_ARRAY is_array TablePredicate
    KEY_COUNT key_count TableCount
}

fn entries_past_array(table: Table) -> impl Iterator<Item = (Value, Value)> {
    let mut position = table.array_size();
    std::iter::from_fn(move || table.entry_from(&mut position))
}

extern "C" fn is_empty(table: Table) -> bool {
    table.entries().next().is_none()
}

/// As in OpenResty, any whole numbers will do for keys: there may be holes.
extern "C" fn is_array(table: Table) -> bool {
    entries_past_array(table)
        .all(|(key, _)| key.tag() == Tag::Integer || key.as_float().is_some_and(|float| float.round() == float))
}

extern "C" fn key_count(table: Table) -> i64 {
    (table.array_tags().iter().filter(|&&tag| tag != Tag::Nil).count() + entries_past_array(table).count()) as i64
}

fn new(vm: &mut Vm) -> Result<usize> {
    let (elements, others) = (vm.check_integer(1)?, vm.check_integer(2)?);
    let table = vm.new_table_sized(elements.max(0) as usize, others.max(0) as usize)?;
    vm.give(table)
}

fn new_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let size = |position| u16::try_from(call.argument(position).as_integer()?).ok().map(usize::from);
    call.give(vm.new_table_sized(size(1)?, size(2)?).ok()?)
}

fn clear(vm: &mut Vm) -> Result<usize> {
    let table = vm.check_table(1)?;
    vm.check_not_frozen(table)?;
    vm.clear_table(table);
    Ok(0)
}

fn clear_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    // Clearing a watched table invalidates code, which a leaf must not do.
    let table = call.argument(1).as_table().filter(|table| !table.has_flag(flag::WATCHED | flag::FROZEN))?;
    vm.clear_table(table);
    Some(0)
}

fn clone(vm: &mut Vm) -> Result<usize> {
    let source = vm.check_table(1)?;
    let copy = if vm.argument(2).is_truthy() { clone_deeply(vm, source)? } else { vm.clone_table(source)? };
    vm.give(copy)
}

fn clone_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let source = call.argument(1).as_table().filter(|_| !call.argument(2).is_truthy())?;
    call.give(vm.clone_table(source).ok()?)
}

/// Copies each table among the values once, so that sharing and cycles carry over. Keys are kept as they are.
fn clone_deeply(vm: &mut Vm, root: Table) -> Result<Table> {
    let (copies, result) = (vm.new_table()?, vm.clone_table(root)?);
    vm.raw_set(copies, root, result)?;
    let mut unfinished = vec![result];
    while let Some(table) = unfinished.pop() {
        for (key, value) in table.entries() {
            vm.poll_host()?;
            let Some(inner) = value.as_table() else { continue };
            if copies.get(inner).is_nil() {
                let copy = vm.clone_table(inner)?;
                vm.raw_set(copies, inner, copy)?;
                unfinished.push(copy);
            }
            vm.raw_set(table, key, copies.get(inner))?;
        }
    }
    Ok(result)
}
