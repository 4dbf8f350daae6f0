//! Vectors. Compiled code has the same formulas, summing from left to right.

use super::plain::new_metatable;
use super::{list_text, single};
use crate::once;
use glam::DVec3;
use perilune_intrinsics::Extension;
use perilune_intrinsics::vector::{VECTOR_KINDS, VectorKind, VectorOp, VectorPart, VectorTables};
use perilune_vm::{Leaf, NativeInfo, Raised, Result, Table, Value, Vm};
use std::cell::Cell;

macro_rules! native {
    ($op:expr) => {
        NativeInfo::new(|vm| general(vm, $op))
            .with_leaf(|vm, call| leaf(vm, call, $op))
            .with_intrinsic(Extension::Vector($op).tag())
    };
}

/// By [`VectorKind::index`].
pub static CONSTRUCTORS: [(&str, NativeInfo); 6] = [
    ("immutableVector2", native!(VectorOp::New(0))),
    ("immutableVector3", native!(VectorOp::New(1))),
    ("immutableVector4", native!(VectorOp::New(2))),
    ("vector2", native!(VectorOp::New(3))),
    ("vector3", native!(VectorOp::New(4))),
    ("vector4", native!(VectorOp::New(5))),
];

static METAMETHODS: [(&str, NativeInfo); 11] = [
    ("__index", native!(VectorOp::Index)),
    ("__newindex", native!(VectorOp::Assign)),
    ("__add", native!(VectorOp::Add)),
    ("__sub", native!(VectorOp::Subtract)),
    ("__unm", native!(VectorOp::Negate)),
    ("__mul", native!(VectorOp::Multiply)),
    ("__div", native!(VectorOp::Divide)),
    ("__pow", native!(VectorOp::Cross)),
    ("__len", native!(VectorOp::Length)),
    ("__eq", native!(VectorOp::Equal)),
    ("__tostring", NativeInfo::new(to_string)),
];

static METHODS: [(&str, NativeInfo); 6] = [
    ("dot", native!(VectorOp::Dot)),
    ("length", native!(VectorOp::Length)),
    ("length2", native!(VectorOp::LengthSquared)),
    ("normalize", native!(VectorOp::Normalize)),
    ("emul", native!(VectorOp::MultiplyEach)),
    ("ediv", native!(VectorOp::DivideEach)),
];

/// By size, from 2.
static METHODS_OF_SIZE: [&[(&str, NativeInfo)]; 3] = [
    &[("is", is_of_size::<2>()), ("rotate", native!(VectorOp::Rotate))],
    &[("is", is_of_size::<3>()), ("cross", native!(VectorOp::Cross))],
    &[("is", is_of_size::<4>())],
];

const fn is_of_size<const SIZE: usize>() -> NativeInfo {
    NativeInfo::new(|vm| vm.give(Vector::sized(vm.argument(1), SIZE).is_some()))
        .with_leaf(|_, call| call.give(Vector::sized(call.argument(1), SIZE).is_some()))
}

/// A handle to a vector, valid as other handles are.
#[derive(Clone, Copy)]
struct Vector {
    kind: &'static VectorKind,
    components: &'static [Cell<f64>],
}

impl Vector {
    #[inline]
    fn of(value: Value) -> Option<Vector> {
        let (kind, data) = (VectorKind::of(value)?, value.as_userdata()?.data());
        // SAFETY: a userdata of a kind's class holds that many doubles.
        Some(Vector { kind, components: unsafe { std::slice::from_raw_parts(data.cast(), kind.size) } })
    }

    #[inline]
    fn sized(value: Value, size: usize) -> Option<Vector> {
        Vector::of(value).filter(|vector| vector.kind.size == size)
    }

    #[inline]
    fn at(self, index: usize) -> f64 {
        self.components[index].get()
    }

    #[inline]
    fn dot(self, other: Vector) -> f64 {
        (1..self.kind.size).fold(self.at(0) * other.at(0), |sum, index| sum + self.at(index) * other.at(index))
    }
}

fn make_tables(vm: &mut Vm, kind: &VectorKind, tables: &VectorTables) -> Result<Table> {
    once(vm, &tables.methods[kind.size - 2], |vm| {
        let methods = vm.new_library(&METHODS)?;
        vm.set_functions(methods, METHODS_OF_SIZE[kind.size - 2]).map(|()| methods)
    })?;
    new_metatable(vm, CONSTRUCTORS[kind.index()].0, &METAMETHODS)
}

#[inline]
fn new(vm: &mut Vm, kind: &'static VectorKind, component: impl Fn(usize) -> f64) -> Result<Value> {
    let tables = vm.attachment::<VectorTables>();
    let metatable = once(vm, &tables.metatables[kind.index()], |vm| make_tables(vm, kind, &tables))?;
    // SAFETY: it is filled below.
    let userdata = unsafe { vm.new_c_data(kind.size * size_of::<f64>(), &kind.class, 0, metatable) }?;
    for index in 0..kind.size {
        // SAFETY: the userdata is new, aligned, and has room for them.
        unsafe { userdata.data().cast::<f64>().add(index).write(single(component(index))) };
    }
    Ok(userdata.into())
}

pub fn new_immutable(vm: &mut Vm, components: &[f64]) -> Result<Value> {
    new(vm, VECTOR_KINDS[0].with_size(components.len()), |index| components[index])
}

/// A vector that is mutable if `model` is.
pub fn new_like(vm: &mut Vm, model: Value, components: DVec3) -> Result<Value> {
    new(vm, VectorKind::of(model).unwrap_or(&VECTOR_KINDS[0]).with_size(3), |index| components[index])
}

pub fn check_spatial(vm: &mut Vm, position: usize) -> Result<DVec3> {
    let vector = Vector::sized(vm.argument(position), 3).ok_or_else(|| vm.type_error(position, "vector3"))?;
    Ok(DVec3::new(vector.at(0), vector.at(1), vector.at(2)))
}

/// Why an operation has no result.
enum Refusal {
    /// The argument at this position is not of the type named.
    Type(usize, &'static str),
    Argument(usize, &'static str),
    Message(&'static str),
    Raised(Raised),
}

impl From<Raised> for Refusal {
    fn from(raised: Raised) -> Refusal {
        Refusal::Raised(raised)
    }
}

/// An operation's arguments, counted from 1.
#[derive(Clone, Copy)]
struct Operands<'a>(&'a [Value]);

impl Operands<'_> {
    #[inline]
    fn value(self, position: usize) -> Value {
        self.0.get(position - 1).copied().unwrap_or(Value::NIL)
    }

    #[inline]
    fn number(self, position: usize) -> Result<f64, Refusal> {
        self.value(position).as_number().map(|number| number.to_float()).ok_or(Refusal::Type(position, "number"))
    }

    #[inline]
    fn vector(self, position: usize) -> Result<Vector, Refusal> {
        Vector::of(self.value(position)).ok_or(Refusal::Type(position, "vector"))
    }

    #[inline]
    fn sized(self, position: usize, size: usize) -> Result<Vector, Refusal> {
        Vector::sized(self.value(position), size).ok_or(Refusal::Type(position, CONSTRUCTORS[size + 1].0))
    }

    /// Two vectors of one size.
    #[inline]
    fn pair(self) -> Result<(Vector, Vector), Refusal> {
        let left = self.vector(1)?;
        Ok((left, self.sized(2, left.kind.size)?))
    }
}

#[inline(always)]
fn each(vm: &mut Vm, operands: Operands, combine: impl Fn(f64, f64) -> f64) -> Result<Value, Refusal> {
    let (left, right) = operands.pair()?;
    Ok(new(vm, left.kind, |index| combine(left.at(index), right.at(index)))?)
}

#[inline(always)]
fn map(vm: &mut Vm, vector: Vector, change: impl Fn(f64) -> f64) -> Result<Value, Refusal> {
    Ok(new(vm, vector.kind, |index| change(vector.at(index)))?)
}

#[inline]
fn member(vm: &mut Vm, vector: Vector, key: Value) -> Result<Value> {
    let Some(parts) = vector.kind.swizzle(key.as_bytes().unwrap_or_default()) else {
        return Ok(vm.attachment::<VectorTables>().methods[vector.kind.size - 2].get().map(|it| it.get(key)).into());
    };
    let part = |index: usize| match parts[index] {
        VectorPart::Component(index) => vector.at(index),
        VectorPart::Constant(constant) => constant,
    };
    if parts.len() == 1 { Ok(part(0).into()) } else { new(vm, vector.kind.with_size(parts.len()), part) }
}

#[inline]
fn assign(operands: Operands) -> Result<(), Refusal> {
    let key = operands.value(2);
    let (vector, name) = (operands.vector(1)?, key.as_bytes().unwrap_or_default());
    match vector.kind.swizzle(name).as_deref() {
        _ if !vector.kind.is_mutable => Err(Refusal::Message("attempt to assign to an immutable vector")),
        Some(&[VectorPart::Component(index)]) => {
            operands.number(3).map(|new| vector.components[index].set(single(new)))
        }
        _ => Err(Refusal::Message("attempt to assign to what is not a component of the vector")),
    }
}

/// The result, and for `normalize` the second one.
#[inline(always)]
fn operate(vm: &mut Vm, op: VectorOp, operands: Operands) -> Result<(Value, Option<f64>), Refusal> {
    let result = match op {
        VectorOp::New(kind) => {
            let (kind, mut components) = (&VECTOR_KINDS[kind], [0.0; 4]);
            for (position, component) in (1..=kind.size).zip(&mut components) {
                *component = operands.number(position)?;
            }
            if operands.0.len() > kind.size {
                return Err(Refusal::Argument(kind.size + 1, "no value expected"));
            }
            new(vm, kind, |index| components[index])?
        }
        VectorOp::Index => member(vm, operands.vector(1)?, operands.value(2))?,
        VectorOp::Assign => assign(operands).map(|()| Value::NIL)?,
        VectorOp::Add => each(vm, operands, |left, right| left + right)?,
        VectorOp::Subtract => each(vm, operands, |left, right| left - right)?,
        VectorOp::MultiplyEach => each(vm, operands, |left, right| left * right)?,
        VectorOp::DivideEach => each(vm, operands, |left, right| left / right)?,
        VectorOp::Negate => map(vm, operands.vector(1)?, |component| -component)?,
        VectorOp::Multiply => match (operands.number(1), operands.number(2)) {
            (Ok(factor), _) => map(vm, operands.vector(2)?, |component| component * factor)?,
            (_, Ok(factor)) => map(vm, operands.vector(1)?, |component| component * factor)?,
            _ => operands.pair().map(|(left, right)| left.dot(right))?.into(),
        },
        VectorOp::Divide => {
            let (vector, divisor) = (operands.vector(1)?, operands.number(2)?);
            map(vm, vector, |component| component / divisor)?
        }
        VectorOp::Equal => operands.pair().is_ok_and(|(left, right)| left.components == right.components).into(),
        VectorOp::Dot => operands.pair().map(|(left, right)| left.dot(right))?.into(),
        VectorOp::Cross => {
            let (left, right) = (operands.sized(1, 3)?, operands.sized(2, 3)?);
            let term = |first: usize, second: usize| left.at(first % 3) * right.at(second % 3);
            new(vm, left.kind, |index| term(index + 1, index + 2) - term(index + 2, index + 1))?
        }
        VectorOp::Length => operands.vector(1).map(|vector| vector.dot(vector).sqrt())?.into(),
        VectorOp::LengthSquared => operands.vector(1).map(|vector| vector.dot(vector))?.into(),
        VectorOp::Normalize => {
            let vector = operands.vector(1)?;
            let length = vector.dot(vector).sqrt();
            let divisor = if length == 0.0 { 1.0 } else { length };
            return Ok((map(vm, vector, |component| component / divisor)?, Some(length)));
        }
        VectorOp::Rotate => {
            let (vector, angle) = (operands.sized(1, 2)?, operands.number(2)?);
            let ((sine, cosine), x, y) = (angle.sin_cos(), vector.at(0), vector.at(1));
            new(vm, vector.kind, |index| if index == 0 { x * cosine - y * sine } else { x * sine + y * cosine })?
        }
    };
    Ok((result, None))
}

#[inline(always)]
fn leaf(vm: &mut Vm, call: Leaf, op: VectorOp) -> Option<usize> {
    match operate(vm, op, Operands(call.arguments())).ok()? {
        (result, None) => call.give(result),
        (result, Some(second)) => call.give_all([result, second.into()]),
    }
}

#[inline(never)]
fn general(vm: &mut Vm, op: VectorOp) -> Result<usize> {
    match operate(vm, op, Operands(&vm.held_frame_values())) {
        Ok((result, None)) => vm.give(result),
        Ok((result, Some(second))) => vm.push_all([result, second.into()]),
        Err(Refusal::Type(position, expected)) => Err(vm.type_error(position, expected)),
        Err(Refusal::Argument(position, complaint)) => Err(vm.argument_error(position, complaint)),
        Err(Refusal::Message(message)) => Err(vm.error(message)),
        Err(Refusal::Raised(raised)) => Err(raised),
    }
}

fn to_string(vm: &mut Vm) -> Result<usize> {
    const EXACT_DIGITS: i32 = 38;
    let vector = Vector::of(vm.argument(1)).ok_or_else(|| vm.type_error(1, "vector"))?;
    vm.give_string(list_text(&vector.components.iter().map(Cell::get).collect::<Vec<_>>(), EXACT_DIGITS))
}
