//! The natives that the VM itself knows: it runs their loops and their frames.

use super::{Intrinsic, Leaf, NativeInfo};
use crate::call::Handler;
use crate::{Result, Type, Value, Vm};
use perilune_bytecode::dialect::Wording;

#[derive(Clone, Copy)]
pub enum Builtin {
    Next,
    /// The iterator that `ipairs` returns.
    IpairsStep,
    Pcall,
    Xpcall,
}

impl Builtin {
    pub const ALL: [Builtin; 4] = [Builtin::Next, Builtin::IpairsStep, Builtin::Pcall, Builtin::Xpcall];

    pub fn info(self) -> &'static NativeInfo {
        static INFOS: [NativeInfo; 4] = [
            NativeInfo::new(next).with_leaf(next_leaf).with_intrinsic(Intrinsic::Next),
            NativeInfo::new(ipairs_step).with_leaf(ipairs_step_leaf).with_intrinsic(Intrinsic::IpairsStep),
            NativeInfo::new(pcall).with_intrinsic(Intrinsic::Pcall),
            NativeInfo::new(xpcall).with_intrinsic(Intrinsic::Xpcall),
        ];
        &INFOS[self as usize]
    }
}

fn next(vm: &mut Vm) -> Result<usize> {
    let table = vm.check_table(1)?;
    match vm.next_entry(table, vm.argument(2)) {
        Ok(Some((key, value))) => vm.push_all([key, value]),
        Ok(None) => vm.give(Value::NIL),
        Err(_) => Err(vm.runtime_error("invalid key to 'next'")),
    }
}

fn next_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    match vm.next_entry(call.argument(1).as_table()?, call.argument(2)).ok()? {
        Some((key, value)) => call.give_all([key, value]),
        None => call.give(Value::NIL),
    }
}

fn ipairs_step(vm: &mut Vm) -> Result<usize> {
    let key = vm.check_integer(2)?.wrapping_add(1);
    let value =
        if vm.dialect.ipairs_is_raw { vm.check_table(1)?.get_integer(key) } else { vm.index(vm.argument(1), key)? };
    if value.is_nil() { vm.give(value) } else { vm.push_all([key.into(), value]) }
}

fn ipairs_step_leaf(_: &mut Vm, call: Leaf) -> Option<usize> {
    let (table, key) = (call.argument(1).as_table()?, call.argument(2).as_integer()?.wrapping_add(1));
    match table.get_integer(key) {
        value if !value.is_nil() => call.give_all([key.into(), value]),
        _ => table.metatable().map_or_else(|| call.give(Value::NIL), |_| None),
    }
}

fn pcall(vm: &mut Vm) -> Result<usize> {
    vm.check_any(1)?;
    vm.begin_protected_call(1, Handler::None)
}

fn xpcall(vm: &mut Vm) -> Result<usize> {
    if vm.dialect.runtime_errors == Wording::Terse {
        vm.check_any(1)?;
    }
    let (function, handler) = (vm.argument(1), vm.check_type(2, Type::Function)?);
    vm.replace(1, handler);
    vm.replace(2, function);
    vm.begin_protected_call(2, Handler::At(1))
}
