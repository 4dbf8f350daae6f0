//! The `bit` module: operations on 32 bits with signed results, and on 64 where an operand is a cdata.

use perilune_ffi::{Boxed, integer_operand, is_cdata, new_boxed};
use perilune_intrinsics::Extension;
use perilune_intrinsics::bit::{BitOp, float_to_bits};
use perilune_vm::{Leaf, NativeInfo, Result, Value, Vm};

macro_rules! operations {
    ($($name:literal $op:ident)*) => {
        [$(($name, NativeInfo::new(|vm| general(vm, BitOp::$op))
            .with_leaf(|_, call| leaf(call, BitOp::$op))
            .with_intrinsic(Extension::Bit(BitOp::$op).tag())),)*
        ("tohex", NativeInfo::new(|vm| vm.repeatable(to_hex)))]
    };
}

static FUNCTIONS: [(&str, NativeInfo); 12] = operations! {
    "tobit" Truncate "bnot" Not "bswap" Swap "band" And "bor" Or "bxor" Xor
    "lshift" ShiftLeft "rshift" ShiftRight "arshift" ShiftRightSigned "rol" RotateLeft "ror" RotateRight
};

pub fn open(vm: &mut Vm) -> Result<Value> {
    vm.new_library(&FUNCTIONS).map(Value::from)
}

macro_rules! apply {
    ($name:ident $signed:ty, $unsigned:ty) => {
        /// A unary operation ignores `right`. A count is taken modulo the width.
        #[inline(always)]
        fn $name(op: BitOp, left: $signed, right: $signed) -> $signed {
            let count = right as u32;
            match op {
                BitOp::Truncate => left,
                BitOp::Not => !left,
                BitOp::Swap => left.swap_bytes(),
                BitOp::And => left & right,
                BitOp::Or => left | right,
                BitOp::Xor => left ^ right,
                BitOp::ShiftLeft => left.wrapping_shl(count),
                BitOp::ShiftRight => (left as $unsigned).wrapping_shr(count) as $signed,
                BitOp::ShiftRightSigned => left.wrapping_shr(count),
                BitOp::RotateLeft => left.rotate_left(count),
                BitOp::RotateRight => left.rotate_right(count),
            }
        }
    };
}

apply!(apply_narrow i32, u32);
apply!(apply_wide i64, u64);

#[inline(always)]
fn narrow_bits(value: Value) -> Option<i32> {
    value.as_integer().map(|integer| integer as i32).or_else(|| value.as_float().map(float_to_bits))
}

#[inline(always)]
fn leaf(call: Leaf, op: BitOp) -> Option<usize> {
    let (&first, rest) = call.arguments().get(..op.operand_count(call.arguments().len()))?.split_first()?;
    let mut result = narrow_bits(first)?;
    if op.is_unary() {
        result = apply_narrow(op, result, 0);
    }
    for &operand in rest {
        result = apply_narrow(op, result, narrow_bits(operand)?);
    }
    call.give(i64::from(result))
}

/// The type of a result, in order of rank.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Width {
    Narrow,
    Signed,
    Unsigned,
}

fn width_of(vm: &mut Vm, position: usize) -> Width {
    match integer_operand(vm, vm.argument(position)) {
        None => Width::Narrow,
        Some((_, false)) => Width::Signed,
        Some((_, true)) => Width::Unsigned,
    }
}

fn check_bits(vm: &mut Vm, position: usize, width: Width) -> Result<i64> {
    let value = vm.argument(position);
    if is_cdata(value) {
        return integer_operand(vm, value)
            .map(|(bits, _)| bits as i64)
            .ok_or_else(|| vm.type_error(position, "number"));
    }
    let number = Value::from(vm.check_number(position)?);
    Ok(match (number.as_float(), width) {
        (None, _) => number.payload() as i64,
        (Some(float), Width::Narrow) => float_to_bits(float).into(),
        (Some(float), _) => float as i128 as i64,
    })
}

fn general(vm: &mut Vm, op: BitOp) -> Result<usize> {
    let count = op.operand_count(vm.height());
    let ranked = if op.is_variadic() { count } else { usize::from(op != BitOp::Truncate) };
    let width = (1..=ranked).map(|position| width_of(vm, position)).max().unwrap_or(Width::Narrow);
    let apply = |left: i64, right: i64| match width {
        Width::Narrow => apply_narrow(op, left as i32, right as i32).into(),
        _ => apply_wide(op, left, right),
    };
    let mut result = check_bits(vm, 1, width)?;
    if op.is_unary() {
        result = apply(result, 0);
    }
    for position in 2..=count {
        result = apply(result, check_bits(vm, position, if op.is_variadic() { width } else { Width::Narrow })?);
    }
    let result = match width {
        Width::Narrow => i64::from(result as i32).into(),
        Width::Signed => crate::int64(vm, result)?,
        Width::Unsigned => new_boxed(vm, Boxed::Uint64(result as u64))?,
    };
    vm.give(result)
}

fn to_hex(vm: &mut Vm) -> Result<usize> {
    const MOST_DIGITS: u32 = 254;
    let width = width_of(vm, 1);
    let (mask, default) = if width == Width::Narrow { (u32::MAX.into(), 8) } else { (u64::MAX, 16) };
    let bits = check_bits(vm, 1, width)? as u64 & mask;
    let wanted = if vm.height() < 2 { default } else { check_bits(vm, 2, Width::Narrow)? as i32 };
    let alphabet = if wanted < 0 { b"0123456789ABCDEF" } else { b"0123456789abcdef" };
    let count = wanted.unsigned_abs().min(MOST_DIGITS);
    let text = vm.new_string_with(count as usize, |space| {
        for place in (0..count).rev() {
            space.put(&[alphabet[bits.unbounded_shr(4 * place) as usize & 15]]);
        }
    })?;
    vm.give(text)
}
