//! `ffi.typeinfo`, which describes the type that `tonumber` of a ctype names.

use super::Ffi;
use crate::types::{Kind, Length, TypeId, Types};
use perilune_vm::{Result, Vm};

/// LuaJIT's codes: a class in the top four bits, then flags, the alignment's logarithm, and the inner type's number.
const CLASS_SHIFT: u32 = 28;
const ALIGNMENT_SHIFT: u32 = 16;
const BOOL_OR_VECTOR: u32 = 1 << 27;
const FLOAT_OR_COMPLEX: u32 = 1 << 26;
const CONSTANT: u32 = 1 << 25;
const VOLATILE: u32 = 1 << 24;
/// Unsigned, a union, a reference or variadic.
const VARIANT: u32 = 1 << 23;
const VARIABLE_LENGTH: u32 = 1 << 20;

fn code_of(types: &Types, ty: TypeId) -> u32 {
    let flag = |holds: bool, flag: u32| if holds { flag } else { 0 };
    let (class, flags, inner) = match types.kind(ty) {
        Kind::Bool { .. } => (0, BOOL_OR_VECTOR | VARIANT, None),
        Kind::Integer { signed, .. } => (0, flag(!signed, VARIANT), None),
        Kind::Float { .. } => (0, FLOAT_OR_COMPLEX, None),
        Kind::Record(id) => (1, flag(types.record(id).is_union, VARIANT), None),
        Kind::Pointer { target, .. } => (2, 0, Some(target)),
        Kind::Reference(target) => (2, VARIANT, Some(target)),
        Kind::Array { element, length } => (3, flag(length == Length::Variable, VARIABLE_LENGTH), Some(element)),
        Kind::Vector { element, .. } => (3, BOOL_OR_VECTOR, Some(element)),
        Kind::Complex { part } => (3, FLOAT_OR_COMPLEX, Some(part)),
        Kind::Void => (4, 0, None),
        Kind::Enum(id) => (5, 0, types.enumeration(id).base),
        Kind::Function(id) => (6, flag(types.signature(id).variadic, VARIANT), Some(types.signature(id).result)),
    };
    let qualifiers = flag(types.qualifiers(ty).constant, CONSTANT) | flag(types.qualifiers(ty).volatile, VOLATILE);
    let inner = inner.and_then(|inner| u16::try_from(inner.number()).ok()).unwrap_or(0);
    class << CLASS_SHIFT | flags | qualifiers | types.alignment(ty).max(1).ilog2() << ALIGNMENT_SHIFT | u32::from(inner)
}

pub fn type_info(vm: &mut Vm) -> Result<usize> {
    let number = vm.check_integer(1)?;
    let ffi = Ffi::new(vm);
    let Some(ty) = ffi.types.numbered(number) else { return Ok(0) };
    let (code, size) = (code_of(&ffi.types, ty), ffi.types.size(ty));
    let name = match ffi.types.kind(ty) {
        Kind::Record(id) => ffi.types.record(id).tag.clone(),
        Kind::Enum(id) => ffi.types.enumeration(id).tag.clone(),
        _ => None,
    };
    drop(ffi);
    let (report, name) = (vm.new_table()?, name.map(|name| vm.new_string(&name)).transpose()?);
    vm.raw_set_field(report, "info", i64::from(code))?;
    vm.raw_set_field(report, "size", size.map(i64::from))?;
    vm.raw_set_field(report, "name", name)?;
    vm.give(report)
}
