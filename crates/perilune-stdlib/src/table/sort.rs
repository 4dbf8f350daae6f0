//! `table.sort`.

use std::cmp::Ordering;

use perilune_vm::rules::Order;
use perilune_vm::{Raised, Result, Str, Table, Type, Value, Vm};

use super::quicksort::{self, Hand, Sequence};
use super::{READ_WRITE_LENGTH, check_list, element, list_length, plain_table, raw_list};

/// These keep each step of a plain sort, which cannot poll, to a few hundredths of a second.
const MAX_PLAIN: usize = 1 << 20;
const MAX_PLAIN_STRING: usize = 256;
const MAX_PART: usize = 1 << 16;

/// The frame holds the list, the comparator, and then the three hands.
const FIRST_HAND: usize = 3;

pub fn sort(vm: &mut Vm) -> Result<usize> {
    let list = check_list(vm, 1, &READ_WRITE_LENGTH)?;
    let length = list_length(vm, list)?;
    if length <= 1 {
        return Ok(0);
    }
    vm.check_argument(1, length < i32::MAX.into(), "array too big")?;
    let comparator = vm.optional(2, |vm, position| vm.check_type(position, Type::Function))?;
    let table = plain_table(vm, list, READ_WRITE_LENGTH);
    if let Some(sorted) = table.filter(|_| comparator.is_none()).and_then(|t| sort_plainly(vm, t, length as usize)) {
        return sorted.map(|()| 0);
    }
    vm.retrying([], |vm| vm.set_height(2).and_then(|()| vm.set_height(FIRST_HAND + 2)))?;
    quicksort::sort(&mut List { vm, list, comparator, hands: [Value::NIL; 3] }, length as u32)?;
    Ok(0)
}

/// Sorts an array of one type in which equal elements cannot be told apart, so that any method gives Lua's result.
fn sort_plainly(vm: &mut Vm, table: Table, length: usize) -> Option<Result<()>> {
    fn sort_as<T: Copy + Into<Value>>(
        vm: &mut Vm,
        table: Table,
        length: usize,
        read: impl Fn(Value) -> Option<T>,
        order: impl Fn(&T, &T) -> Ordering + Copy,
    ) -> Option<Result<()>> {
        read(table.array_get(1)?)?;
        // With no room for a copy, the list is sorted in place.
        let mut elements = Vec::new();
        (vm.has_room_for(length * size_of::<T>()) && elements.try_reserve_exact(length).is_ok()).then_some(())?;
        for key in 1..=length as i64 {
            elements.push(read(table.array_get(key)?)?);
        }
        let sorted = sort_in_parts(vm, &mut elements, order);
        (1..).zip(elements).for_each(|(key, element)| _ = vm.array_set(table, key, element.into()));
        Some(sorted)
    }
    if length > MAX_PLAIN || table.is_frozen() {
        return None;
    }
    let is_distinct = |float: &f64| !float.is_nan() && float.to_bits() != (-0.0f64).to_bits();
    let collates = crate::locale::collates();
    let is_quick = |string: &Str| string.len() <= MAX_PLAIN_STRING && !collates;
    sort_as(vm, table, length, Value::as_integer, i64::cmp)
        .or_else(|| sort_as(vm, table, length, |value| value.as_float().filter(is_distinct), f64::total_cmp))
        .or_else(|| {
            sort_as(vm, table, length, |value| value.as_string().filter(is_quick), |a, b| a.bytes().cmp(b.bytes()))
        })
}

/// Splits a long list at its median, so that the host can stop the script between the halves.
fn sort_in_parts<T>(vm: &mut Vm, elements: &mut [T], order: impl Fn(&T, &T) -> Ordering + Copy) -> Result<()> {
    vm.poll_host()?;
    if elements.len() <= MAX_PART {
        elements.sort_unstable_by(order);
        return Ok(());
    }
    let (below, _, above) = elements.select_nth_unstable_by(elements.len() / 2, order);
    sort_in_parts(vm, below, order).and_then(|()| sort_in_parts(vm, above, order))
}

/// Any list, in any order. A comparator can change the list, so each access looks at it afresh.
struct List<'a> {
    vm: &'a mut Vm,
    list: Value,
    comparator: Option<Value>,
    hands: [Value; 3],
}

impl Sequence for List<'_> {
    type Error = Raised;

    #[inline(always)]
    fn load(&mut self, hand: Hand, index: u32) -> Result<()> {
        let element = self.list.as_table().and_then(|table| table.array_get(index.into()));
        let value = match element {
            Some(value) if !value.is_nil() => value,
            _ => self.load_slowly(index)?,
        };
        self.hands[hand as usize] = value;
        self.vm.replace(FIRST_HAND + hand as usize, value);
        Ok(())
    }

    #[inline(always)]
    fn store(&mut self, index: u32, hand: Hand) -> Result<()> {
        let (key, value) = (i64::from(index), self.hands[hand as usize]);
        match self.list.as_table() {
            Some(table) if table.metatable().is_none() && self.vm.array_set(table, key, value) => Ok(()),
            _ => match raw_list(self.vm, self.list) {
                Some(table) => self.vm.retrying([], |vm| vm.raw_set_integer(table, key, value)),
                None => self.vm.set_index_retrying(self.list, key, value),
            },
        }
    }

    #[inline(always)]
    fn less(&mut self, a: Hand, b: Hand) -> Result<bool> {
        self.compare(self.hands[a as usize], self.hands[b as usize])
    }

    fn invalid_order(&mut self) -> Raised {
        self.vm.error("invalid order function for sorting")
    }

    fn poll(&mut self) -> Result<()> {
        self.vm.poll()
    }
}

impl List<'_> {
    #[inline(never)]
    fn load_slowly(&mut self, index: u32) -> Result<Value> {
        element(self.vm, self.list, index.into())
    }

    #[inline(never)]
    fn compare(&mut self, a: Value, b: Value) -> Result<bool> {
        match self.comparator {
            Some(comparator) => Ok(self.vm.call_back(comparator, &[a, b])?.is_truthy()),
            None => self.vm.poll_host().and_then(|()| self.vm.compare(Order::Less, a, b)),
        }
    }
}
