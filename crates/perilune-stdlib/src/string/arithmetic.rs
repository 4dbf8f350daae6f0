//! The metamethods by which strings that read as numbers take part in arithmetic.

use perilune_bytecode::number::ArithOp;
use perilune_vm::{Event, NativeInfo, Result, Value, Vm};

pub static METAMETHODS: [(&str, NativeInfo); 8] = [
    ("__add", NativeInfo::new(|vm| operate(vm, ArithOp::Add))),
    ("__sub", NativeInfo::new(|vm| operate(vm, ArithOp::Sub))),
    ("__mul", NativeInfo::new(|vm| operate(vm, ArithOp::Mul))),
    ("__mod", NativeInfo::new(|vm| operate(vm, ArithOp::Mod))),
    ("__pow", NativeInfo::new(|vm| operate(vm, ArithOp::Pow))),
    ("__div", NativeInfo::new(|vm| operate(vm, ArithOp::Div))),
    ("__idiv", NativeInfo::new(|vm| operate(vm, ArithOp::IDiv))),
    ("__unm", NativeInfo::new(|vm| operate(vm, ArithOp::Unm))),
];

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
