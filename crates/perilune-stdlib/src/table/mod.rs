//! The `table` library.
//!
//! The general forms honour metamethods, one element at a time. The leaves move whole runs of a plain table's array.

mod concat;
pub mod quicksort;
mod sort;

use perilune_vm::{Event, Intrinsic, Leaf, NativeInfo, Result, Table, Value, Vm};

use crate::operands::LeafArguments;

static FUNCTIONS: [(&str, NativeInfo); 7] = [
    ("concat", NativeInfo::new(concat::concat).with_leaf(concat::concat_leaf)),
    ("insert", NativeInfo::new(insert).with_writing_leaf(insert_leaf).with_intrinsic(Intrinsic::TableInsert)),
    ("move", NativeInfo::new(move_elements)),
    ("pack", NativeInfo::new(|vm| vm.repeatable(pack)).with_leaf(pack_leaf)),
    ("remove", NativeInfo::new(remove).with_writing_leaf(remove_leaf).with_intrinsic(Intrinsic::TableRemove)),
    ("sort", NativeInfo::new(sort::sort)),
    ("unpack", NativeInfo::new(unpack).with_leaf(unpack_leaf).with_intrinsic(Intrinsic::TableUnpack)),
];

static CREATE: [(&str, NativeInfo); 1] =
    [("create", NativeInfo::new(|vm| vm.repeatable(create)).with_leaf(create_leaf))];

pub fn open(vm: &mut Vm) -> Result<Table> {
    let library = vm.new_library(&FUNCTIONS)?;
    if vm.dialect().has_table_create {
        vm.set_functions(library, &CREATE)?;
    }
    Ok(library)
}

fn created(vm: &mut Vm, elements: usize, others: usize) -> Result<Table> {
    let table = vm.new_table_hinted(elements, others)?;
    vm.reserve_hash_part(table).map(|()| table)
}

fn create(vm: &mut Vm) -> Result<usize> {
    let sizes = [vm.check_integer(1)?, vm.optional_integer(2, 0)?];
    for (position, size) in (1..).zip(sizes) {
        vm.check_argument(position, (0..=i32::MAX.into()).contains(&size), "out of range")?;
    }
    let table = created(vm, sizes[0] as usize, sizes[1] as usize)?;
    vm.give(table)
}

fn create_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let small = |size| u16::try_from(size).ok().map(usize::from);
    call.give(created(vm, small(call.integer(1)?)?, small(call.optional_integer(2, 0)?)?).ok()?)
}

const READ_WRITE_LENGTH: [Event; 3] = [Event::Index, Event::NewIndex, Event::Len];

/// An argument that is a table, or that acts as one by having all of `events`.
fn check_list(vm: &mut Vm, position: usize, events: &[Event]) -> Result<Value> {
    let list = vm.argument(position);
    if list.as_table().is_none() && vm.dialect().list_functions_are_raw {
        return Err(vm.type_error(position, "table"));
    }
    if list.as_table().is_none() && events.iter().any(|&event| vm.metamethod(list, event).is_nil()) {
        return Err(vm.type_error(position, "table"));
    }
    Ok(list)
}

/// The table, if the dialect has the function ignore its metamethods.
#[inline]
fn raw_list(vm: &Vm, list: Value) -> Option<Table> {
    list.as_table().filter(|_| vm.dialect().list_functions_are_raw)
}

fn list_length(vm: &mut Vm, list: Value) -> Result<i64> {
    raw_list(vm, list).map_or_else(|| vm.integer_length(list), |table| Ok(table.length()))
}

#[inline]
fn element(vm: &mut Vm, list: Value, key: i64) -> Result<Value> {
    raw_list(vm, list).map_or_else(|| vm.index(list, key), |table| Ok(table.get_integer(key)))
}

/// The value, if it is a table with no metamethod for any of `events`.
#[inline(always)]
fn plain_table<const N: usize>(vm: &Vm, value: Value, events: [Event; N]) -> Option<Table> {
    let lacks_all = |metatable| events.into_iter().all(|event| vm.metamethod_in(metatable, event).is_nil());
    value.as_table().filter(|table| table.metatable().is_none_or(lacks_all))
}

/// Copies `count` elements at once, if arrays hold both ranges and no metamethod could notice.
fn copy_plainly(vm: &mut Vm, source: Value, from: i64, target: Value, to: i64, count: i64) -> bool {
    match (plain_table(vm, source, [Event::Index]), plain_table(vm, target, [Event::NewIndex])) {
        (Some(source), Some(target)) => vm.array_copy(source, from, target, to, count as usize),
        _ => false,
    }
}

fn copy_element(vm: &mut Vm, source: Value, from: i64, target: Value, to: i64) -> Result<()> {
    let value = vm.index(source, from)?;
    vm.set_index_retrying(target, to, value)?;
    vm.poll()
}

/// Whether `1 <= position <= last`, with `last` taken as unsigned.
#[inline]
fn is_within(position: i64, last: i64) -> bool {
    (position as u64).wrapping_sub(1) < last as u64
}

fn insert(vm: &mut Vm) -> Result<usize> {
    let list = check_list(vm, 1, &READ_WRITE_LENGTH)?;
    let end = vm.integer_length(list)?.wrapping_add(1);
    let position = match vm.height() {
        2 => end,
        3 => vm.check_integer(2)?,
        _ => return Err(vm.error("wrong number of arguments to 'insert'")),
    };
    vm.check_argument(2, vm.height() == 2 || is_within(position, end), "position out of bounds")?;
    for key in (position..end).rev() {
        // Once the last element has moved, the array has grown if it had to.
        if key == end.wrapping_sub(2) && copy_plainly(vm, list, position, list, position + 1, key + 1 - position) {
            break;
        }
        copy_element(vm, list, key, list, key + 1)?;
    }
    vm.set_index_retrying(list, position, vm.argument(vm.height()))?;
    Ok(0)
}

pub fn insert_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    match *call.arguments() {
        [list, value] => {
            let table = plain_table(vm, list, [Event::NewIndex, Event::Len])?;
            vm.raw_set_integer(table, table.length().wrapping_add(1), value).ok()?;
        }
        [list, _, value] => {
            let (table, position) = (plain_table(vm, list, READ_WRITE_LENGTH)?, call.integer(2)?);
            let end = Some(table.length().wrapping_add(1)).filter(|&end| is_within(position, end))?;
            if position != end && !vm.array_copy(table, position, table, position + 1, (end - position) as usize) {
                return None;
            }
            vm.raw_set_integer(table, position, value).ok()?;
        }
        _ => return None,
    }
    Some(0)
}

fn remove(vm: &mut Vm) -> Result<usize> {
    let list = check_list(vm, 1, &READ_WRITE_LENGTH)?;
    let length = vm.integer_length(list)?;
    let position = vm.optional_integer(2, length)?;
    let is_valid = position == length || (position as u64).wrapping_sub(1) <= length as u64;
    vm.check_argument(2, is_valid, "position out of bounds")?;
    let removed = vm.index(list, position)?;
    vm.push(removed)?;
    for key in position..length {
        copy_element(vm, list, key + 1, list, key)?;
    }
    vm.set_index_retrying(list, position.max(length), Value::NIL)?;
    Ok(1)
}

pub fn remove_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let table = plain_table(vm, call.argument(1), READ_WRITE_LENGTH)?;
    let length = table.length();
    let position = call.optional_integer(2, length)?;
    let removed = table.get_integer(position);
    if position != length {
        let moved = (1..length).contains(&position)
            && vm.array_copy(table, position + 1, table, position, (length - position) as usize);
        moved.then_some(())?;
    }
    vm.raw_set_integer(table, length, Value::NIL).ok()?;
    call.give(removed)
}

fn move_elements(vm: &mut Vm) -> Result<usize> {
    let (first, last, to) = (vm.check_integer(2)?, vm.check_integer(3)?, vm.check_integer(4)?);
    let target_position = if vm.argument(5).is_nil() { 1 } else { 5 };
    let source = check_list(vm, 1, &[Event::Index])?;
    let target = check_list(vm, target_position, &[Event::NewIndex])?;
    if first <= last {
        let count = last.checked_sub(first).and_then(|span| span.checked_add(1));
        let count = count.ok_or_else(|| vm.argument_error(3, "too many elements to move"))?;
        vm.check_argument(4, to.checked_add(count - 1).is_some(), "destination wrap around")?;
        let backwards = first < to && to <= last && (target_position == 1 || vm.equals(source, target)?);
        if !copy_plainly(vm, source, first, target, to, count) {
            for step in 0..count {
                let offset = if backwards { count - 1 - step } else { step };
                copy_element(vm, source, first + offset, target, to + offset)?;
            }
        }
    }
    vm.give(target)
}

fn pack(vm: &mut Vm) -> Result<usize> {
    let table = vm.new_packed(&vm.held_frame_values())?;
    vm.give(table)
}

fn pack_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    call.give(vm.new_packed(call.arguments()).ok()?)
}

/// How many keys there are from `first` to `last`, or a count that no stack has room for.
#[inline]
fn count_between(first: i64, last: i64) -> usize {
    if first > last { 0 } else { last.abs_diff(first).saturating_add(1) as usize }
}

fn unpack(vm: &mut Vm) -> Result<usize> {
    let (list, first) = (vm.argument(1), vm.optional_integer(2, 1)?);
    let last = vm.optional(3, Vm::check_integer)?.map_or_else(|| vm.integer_length(list), Ok)?;
    let count = count_between(first, last);
    if !vm.try_reserve_collecting(count) {
        return Err(vm.error("too many results to unpack"));
    }
    if let Some(table) = plain_table(vm, list, [Event::Index]) {
        return vm.push_all((0..count).map(|offset| table.get_integer(first + offset as i64)));
    }
    for key in first..=last {
        vm.poll_host()?;
        let value = vm.index(list, key)?;
        vm.push(value)?;
    }
    Ok(count)
}

pub fn unpack_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let (table, first) = (plain_table(vm, call.argument(1), [Event::Index, Event::Len])?, call.optional_integer(2, 1)?);
    let last = if call.argument(3).is_nil() { table.length() } else { call.integer(3)? };
    call.give_all((0..count_between(first, last)).map(|offset| table.get_integer(first + offset as i64)))
}
