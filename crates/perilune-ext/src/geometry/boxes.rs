//! Oriented boxes.

use super::plain::Kind;
use super::transform::{Parts, TRANSFORM, Transform};
use super::vector::{check_spatial, new_immutable};
use super::{brief_text, check_count};
use glam::{DAffine3, DQuat, DVec3};
use perilune_vm::{NativeInfo, Result, Value, Vm};

/// A box is what some parts make of the cube from -1 to 1: its centre is their offset, its half size their scale.
static BOX: Kind<Parts> = Kind::new("box", &METAMETHODS, &[]);

pub static CONSTRUCTORS: [(&str, NativeInfo); 1] = [("box", NativeInfo::new(new))];

static METAMETHODS: [(&str, NativeInfo); 3] = [
    ("__index", NativeInfo::new(|vm| BOX.index(vm, field))),
    ("__eq", NativeInfo::new(|vm| BOX.equals(vm))),
    ("__tostring", NativeInfo::new(to_string)),
];

fn new(vm: &mut Vm) -> Result<usize> {
    if let Some(transform) = TRANSFORM.read(vm.argument(1)) {
        check_count(vm, 1)?;
        return BOX.give(vm, transform.parts());
    }
    let (offset, scale) = (check_spatial(vm, 1)?, check_spatial(vm, 2)?);
    check_count(vm, 2)?;
    BOX.give(vm, Parts { offset, rotation: DQuat::IDENTITY, scale })
}

fn field(vm: &mut Vm, Parts { offset, rotation, scale }: Parts, name: &[u8]) -> Result<Value> {
    match name {
        b"center" => new_immutable(vm, &offset.to_array()),
        b"halfSize" => new_immutable(vm, &scale.to_array()),
        b"transform" => {
            TRANSFORM.make(vm, Transform::matrix(DAffine3::from_scale_rotation_translation(scale, rotation, offset)))
        }
        b"vertices" => {
            let square = |z| [(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)].map(|(x, y)| DVec3::new(x, y, z));
            // Without a rotation, an infinite side must not spill into the others.
            let turned = |corner| if rotation == DQuat::IDENTITY { corner } else { rotation * corner };
            let corners = [-1.0, 1.0].into_iter().flat_map(square).map(|signs| offset + turned(signs * scale));
            let vertices = corners.map(|corner| new_immutable(vm, &corner.to_array())).collect::<Result<Vec<_>>>()?;
            vm.new_sequence(&vertices).map(Value::from)
        }
        _ => Ok(Value::NIL),
    }
}

fn to_string(vm: &mut Vm) -> Result<usize> {
    let Parts { offset, scale, .. } = BOX.check(vm, 1)?;
    vm.give_string(format!("Box{{ center{} halfSize{} }}", brief_text(offset), brief_text(scale)))
}
