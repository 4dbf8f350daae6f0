//! The metamethods by which strings that read as numbers take part in arithmetic.

use perilune_bytecode::number::ArithOp;
use perilune_vm::{Event, Intrinsic, NativeInfo, Result, Value, Vm};

macro_rules! metamethods {
    ($($name:literal $op:ident)*) => {
        [$(($name, NativeInfo::new(|vm| operate(vm, ArithOp::$op)).with_intrinsic(Intrinsic::StringArithmetic(ArithOp::$op))),)*]
    };
}

pub static METAMETHODS: [(&str, NativeInfo); 8] = metamethods! {
    "__add" Add "__sub" Sub "__mul" Mul "__mod" Mod "__pow" Pow "__div" Div "__idiv" IDiv "__unm" Unm
};

fn operate(vm: &mut Vm, op: ArithOp) -> Result<usize> {
    let left = vm.argument(1);
    // Called by hand with one number, the metamethod takes it for both operands.
    let right = if vm.height() == 1 { left.to_number().into() } else { vm.argument(2) };
    let result = match (left.to_number(), right.to_number()) {
        (Some(_), Some(right)) if op == ArithOp::Unm => vm.arithmetic(op, right.into(), right.into())?,
        (Some(left), Some(right)) => vm.arithmetic(op, left.into(), right.into())?,
        _ => ask_right_operand(vm, op.into(), left, right)?,
    };
    vm.give(result)
}

fn ask_right_operand(vm: &mut Vm, event: Event, left: Value, right: Value) -> Result<Value> {
    let metamethod = vm.metamethod(right, event);
    if right.as_string().is_none() && !metamethod.is_nil() {
        return vm.call_for_value(metamethod, &[left, right]);
    }
    let (operation, left, right) = (&event.name()[2..], left.type_name(), right.type_name());
    Err(vm.error(format!("attempt to {operation} a '{left}' with a '{right}'")))
}
