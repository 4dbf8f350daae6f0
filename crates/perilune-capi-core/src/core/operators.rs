//! The language's operators, on values of the stack.

use super::push::push_bytes;
use crate::index::misuse;
use crate::state::State;
use perilune_bytecode::number::ArithOp;
use perilune_vm::rules::Order;
use std::ffi::c_int;

#[inline]
pub extern "C-unwind" fn lua_arith(state: State, operator: c_int) {
    let operator = *ArithOp::ALL.get(operator as usize).unwrap_or_else(|| misuse("invalid operator"));
    let count = if matches!(operator, ArithOp::Unm | ArithOp::BNot) { 1 } else { 2 };
    let (left, right) = (state.value(-count), state.value(-1));
    let result = state.run(|vm| vm.arithmetic(operator, left, right));
    state.replace_last(count as usize, result);
}

#[inline]
pub extern "C-unwind" fn lua_rawequal(state: State, left: c_int, right: c_int) -> c_int {
    state.get(left).zip(state.get(right)).is_some_and(|(left, right)| left.raw_equals(right)).into()
}

#[inline]
pub extern "C-unwind" fn lua_compare(state: State, left: c_int, right: c_int, operator: c_int) -> c_int {
    let Some((left, right)) = state.get(left).zip(state.get(right)) else { return 0 };
    let holds = state.run(|vm| match operator {
        0 => vm.equals(left, right),
        1 => vm.compare(Order::Less, left, right),
        2 => vm.compare(Order::LessEqual, left, right),
        _ => misuse("invalid operator"),
    });
    holds.into()
}

#[inline]
pub extern "C-unwind" fn lua_concat(state: State, count: c_int) {
    state.require_values(count);
    let count = count as usize;
    let first = || state.thread().top() - count;
    match count {
        0 => _ = push_bytes(state, b""),
        1 => {}
        _ if first().values(count).iter().all(|operand| operand.is_text()) => {
            let joined = state.allocate(|vm| vm.join(first().values(count)));
            state.replace_last(count, joined.into());
        }
        _ => state.run_consuming(count, |vm| vm.concatenate(count)),
    }
    state.collect_if_due();
}

#[inline]
pub extern "C-unwind" fn lua_len(state: State, index: c_int) {
    let value = state.value(index);
    state.push(state.run(|vm| vm.length(value)));
}
