//! Transforms. A product of rotations stays a quaternion, which does not drift into a shear.

use super::plain::Kind;
use super::vector::{self, check_spatial};
use super::{BRIEF, brief_text, check_count, check_number, check_numbers, number_text};
use glam::{DAffine3, DMat3, DQuat, DVec3};
use perilune_vm::{NativeInfo, Result, Table, Value, Vm};

/// Of the order of what single precision loses in a few products: parts smaller than this are not printed.
const NOISE: f64 = 1e-6;
const SHORTEST_AXIS: f64 = 1e-7;

#[derive(Clone, Copy)]
pub enum Transform {
    Rotation(DQuat),
    Matrix(DAffine3),
}

/// A scaling, then a rotation, then a move.
#[derive(Clone, Copy, PartialEq)]
pub struct Parts {
    pub offset: DVec3,
    pub rotation: DQuat,
    pub scale: DVec3,
}

impl PartialEq for Transform {
    fn eq(&self, other: &Transform) -> bool {
        self.affine() == other.affine()
    }
}

impl Transform {
    fn rotation(rotation: DQuat) -> Transform {
        Transform::Rotation(rotation.as_quat().as_dquat())
    }

    pub fn matrix(matrix: DAffine3) -> Transform {
        Transform::Matrix(DAffine3::from_cols_array(&matrix.to_cols_array().map(super::single)))
    }

    fn affine(self) -> DAffine3 {
        match self {
            Transform::Rotation(rotation) => DAffine3::from_quat(rotation.normalize()),
            Transform::Matrix(matrix) => matrix,
        }
    }

    /// The unit vector that a direction turns into.
    fn heading(self, direction: DVec3) -> DVec3 {
        unit(self.affine().transform_vector3(direction))
    }

    /// A mirror shows as a negative scale in x. A shear has no such parts, and gets ones that are near.
    pub fn parts(self) -> Parts {
        let DAffine3 { matrix3: basis, translation: offset } = match self {
            Transform::Rotation(rotation) => return Parts { offset: DVec3::ZERO, rotation, scale: DVec3::ONE },
            Transform::Matrix(matrix) => matrix,
        };
        let mirror = if basis.determinant() < 0.0 { -1.0 } else { 1.0 };
        let scale = DVec3::new(basis.x_axis.length() * mirror, basis.y_axis.length(), basis.z_axis.length());
        let axes = complete([basis.x_axis * mirror, basis.y_axis, basis.z_axis].map(unit));
        let rotation = DQuat::from_mat3(&DMat3::from_cols(axes[0], axes[1], axes[2])).normalize();
        Parts { offset, rotation, scale: scale.map(super::single) }
    }
}

fn unit(vector: DVec3) -> DVec3 {
    if vector == DVec3::ZERO { vector } else { vector / vector.length() }
}

/// Finds directions for the axes that a zero scale has flattened.
fn complete(mut axes: [DVec3; 3]) -> [DVec3; 3] {
    for index in 0..3 {
        let (next, last) = (axes[(index + 1) % 3], axes[(index + 2) % 3]);
        if axes[index] == DVec3::ZERO {
            let other = if next == DVec3::ZERO { last } else { next };
            let upright = DVec3::AXES[index] - other * other[index];
            let choices = [next.cross(last), upright, other.any_orthogonal_vector()];
            axes[index] = unit(choices.into_iter().find(|choice| choice.length() > NOISE).unwrap_or(upright));
        }
    }
    axes
}

pub static TRANSFORM: Kind<Transform> = Kind::new("transform", &METAMETHODS, &METHODS);

static CONSTRUCTORS: [(&str, NativeInfo); 6] = [
    ("move", NativeInfo::new(|vm| along_axes(vm, DAffine3::from_translation))),
    ("scale", NativeInfo::new(|vm| along_axes(vm, DAffine3::from_scale))),
    ("rotate", NativeInfo::new(rotate)),
    ("rotateX", NativeInfo::new(|vm| rotate_about(vm, DVec3::NEG_X))),
    ("rotateY", NativeInfo::new(|vm| rotate_about(vm, DVec3::NEG_Y))),
    ("rotateZ", NativeInfo::new(|vm| rotate_about(vm, DVec3::NEG_Z))),
];

static METAMETHODS: [(&str, NativeInfo); 4] = [
    ("__index", NativeInfo::new(|vm| TRANSFORM.index(vm, |_, _, _| Ok(Value::NIL)))),
    ("__mul", NativeInfo::new(multiply)),
    ("__eq", NativeInfo::new(|vm| TRANSFORM.equals(vm))),
    ("__tostring", NativeInfo::new(to_string)),
];

static METHODS: [(&str, NativeInfo); 6] = [
    ("apply", NativeInfo::new(apply)),
    ("inverse", NativeInfo::new(inverse)),
    ("getYaw", NativeInfo::new(|vm| angles(vm, |forward, _| [yaw(forward)]))),
    ("getPitch", NativeInfo::new(|vm| angles(vm, |forward, _| [dip(forward.z)]))),
    ("getAnglesXZ", NativeInfo::new(|vm| angles(vm, |forward, _| [dip(forward.z), yaw(forward)]))),
    ("getAnglesZYX", NativeInfo::new(|vm| angles(vm, angles_zyx))),
];

pub fn open(vm: &mut Vm) -> Result<Table> {
    let (library, identity) =
        (vm.new_library(&CONSTRUCTORS)?, TRANSFORM.make(vm, Transform::Rotation(DQuat::IDENTITY))?);
    vm.raw_set_field(library, "identity", identity).map(|()| library)
}

fn along_axes(vm: &mut Vm, make: fn(DVec3) -> DAffine3) -> Result<usize> {
    let amounts = if vm.height() == 1 { check_spatial(vm, 1)? } else { check_numbers::<3>(vm)?.into() };
    TRANSFORM.give(vm, Transform::matrix(make(amounts)))
}

fn rotate(vm: &mut Vm) -> Result<usize> {
    let (angle, axis) = (check_number(vm, 1)?, check_spatial(vm, 2)?);
    check_count(vm, 2)?;
    let rotation =
        if axis.length() < SHORTEST_AXIS { DQuat::IDENTITY } else { DQuat::from_axis_angle(unit(axis), angle) };
    TRANSFORM.give(vm, Transform::rotation(rotation))
}

fn rotate_about(vm: &mut Vm, axis: DVec3) -> Result<usize> {
    let [angle] = check_numbers(vm)?;
    TRANSFORM.give(vm, Transform::rotation(DQuat::from_axis_angle(axis, angle)))
}

fn apply(vm: &mut Vm) -> Result<usize> {
    let (transform, point) = (TRANSFORM.check(vm, 1)?, check_spatial(vm, 2)?);
    let image = vector::new_like(vm, vm.argument(2), transform.affine().transform_point3(point))?;
    vm.give(image)
}

fn multiply(vm: &mut Vm) -> Result<usize> {
    let product = match (TRANSFORM.check(vm, 1)?, TRANSFORM.read(vm.argument(2))) {
        (_, None) => return apply(vm),
        (Transform::Rotation(left), Some(Transform::Rotation(right))) => Transform::rotation(left * right),
        (left, Some(right)) => Transform::matrix(left.affine() * right.affine()),
    };
    TRANSFORM.give(vm, product)
}

fn inverse(vm: &mut Vm) -> Result<usize> {
    let inverse = match TRANSFORM.check(vm, 1)? {
        Transform::Rotation(rotation) => Transform::Rotation(rotation.conjugate()),
        Transform::Matrix(matrix) if matrix.is_finite() && matrix.matrix3.determinant() == 0.0 => {
            return Err(vm.error("transform is not invertible"));
        }
        Transform::Matrix(matrix) => Transform::matrix(matrix.inverse()),
    };
    TRANSFORM.give(vm, inverse)
}

/// Gives what `measure` finds from the images of forward and up.
fn angles<const N: usize>(vm: &mut Vm, measure: fn(DVec3, DVec3) -> [f64; N]) -> Result<usize> {
    let transform = TRANSFORM.check(vm, 1)?;
    vm.push_all(measure(transform.heading(DVec3::Y), transform.heading(DVec3::Z)).map(|angle| (angle + 0.0).into()))
}

fn yaw(forward: DVec3) -> f64 {
    forward.x.atan2(forward.y)
}

fn dip(sine: f64) -> f64 {
    -sine.clamp(-1.0, 1.0).asin()
}

fn angles_zyx(forward: DVec3, up: DVec3) -> [f64; 3] {
    let (y, x) = (dip(up.x), up.y.atan2(up.z));
    [yaw(DQuat::from_rotation_y(y) * DQuat::from_rotation_x(x) * forward), y, x]
}

fn rotation_text(rotation: DQuat) -> String {
    let sine = rotation.xyz().length();
    let axis = if sine == 0.0 { DVec3::Z } else { rotation.xyz() / sine };
    format!("rotation(angle={}, axis={}) ", number_text(2.0 * sine.atan2(rotation.w), BRIEF), brief_text(axis))
}

fn to_string(vm: &mut Vm) -> Result<usize> {
    let transform = TRANSFORM.check(vm, 1)?;
    let Parts { offset, rotation, scale } = transform.parts();
    if let Transform::Rotation(_) = transform {
        return vm.give_string(format!("TransformQ{{ {}}}", rotation_text(rotation)));
    }
    let mut text = String::from("TransformM{ ");
    if offset != DVec3::ZERO {
        text += &format!("move{} ", brief_text(offset));
    }
    if !rotation.xyz().abs_diff_eq(DVec3::ZERO, NOISE) {
        text += &rotation_text(if rotation.w < 0.0 { -rotation } else { rotation });
    }
    if !scale.abs_diff_eq(DVec3::ONE, NOISE) {
        text += &format!("scale{} ", brief_text(scale));
    }
    vm.give_string(text + "}")
}
