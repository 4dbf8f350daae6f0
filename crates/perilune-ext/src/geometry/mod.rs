//! Vectors, transforms, boxes and colours, under `math`.
//!
//! Every formula is worked in doubles, and its result rounded to single precision as it is stored. A kind's metatable
//! is made with its first value, so a state that uses none of them has only the constructors.

mod boxes;
mod color;
mod plain;
mod transform;
mod vector;

use perilune_vm::{Result, Table, Vm};

pub fn open(vm: &mut Vm, math: Table) -> Result<()> {
    vm.set_functions(math, &vector::CONSTRUCTORS)?;
    vm.set_functions(math, &boxes::CONSTRUCTORS)?;
    let (transforms, colors) = (transform::open(vm)?, vm.new_library(&color::CONSTRUCTORS)?);
    vm.raw_set_field(math, "transform", transforms)?;
    vm.raw_set_field(math, "color", colors)
}

#[inline]
fn single(double: f64) -> f64 {
    f64::from(double as f32)
}

/// A number, and not a string that reads as one.
fn check_number(vm: &mut Vm, position: usize) -> Result<f64> {
    vm.argument(position).as_number().map(|number| number.to_float()).ok_or_else(|| vm.type_error(position, "number"))
}

fn check_count(vm: &mut Vm, count: usize) -> Result<()> {
    vm.check_argument(count + 1, vm.height() <= count, "no value expected")
}

/// All the arguments, which are exactly `N` numbers.
fn check_numbers<const N: usize>(vm: &mut Vm) -> Result<[f64; N]> {
    let mut numbers = [0.0; N];
    for (position, number) in (1..).zip(&mut numbers) {
        *number = check_number(vm, position)?;
    }
    check_count(vm, N).map(|()| numbers)
}

/// C's `%.*g`.
fn number_text(number: f64, digits: i32) -> String {
    if number.is_nan() {
        return "nan".into();
    }
    let (mut text, format) = ([0u8; 64], format!("%.{digits}g\0"));
    // SAFETY: the format is a C string that takes one double.
    let length = unsafe { perilune_os::c::print_float(&mut text, format.as_ptr().cast(), number) };
    String::from_utf8_lossy(&text[..length as usize]).into()
}

/// `(1, 2.5, 3)`.
fn list_text(numbers: &[f64], digits: i32) -> String {
    format!("({})", numbers.iter().map(|&number| number_text(number, digits)).collect::<Vec<_>>().join(", "))
}

/// The digits with which all but vectors print.
const BRIEF: i32 = 6;

/// Like [`list_text`], for parts that were worked out, among which a negative zero means nothing.
fn brief_text(numbers: glam::DVec3) -> String {
    list_text(&(numbers + 0.0).to_array(), BRIEF)
}
