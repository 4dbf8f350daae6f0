//! What other modules need of cdata. None of it needs `ffi` to have been required.

use super::memory::Address;
use super::number::CNumber;
use super::write::Conversion;
use super::{Cdata, Ffi, Place};
use crate::types::{Kind, TypeId};
use perilune_bytecode::doubles::narrow;
use perilune_bytecode::number::Number;
use perilune_vm::object::UserdataClass;
use perilune_vm::{Result, Userdata, Value, Vm};
use std::cell::RefCell;
use std::ffi::c_void;

/// A value that LuaJIT can write as a literal, and that `string.buffer` can encode.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Boxed {
    Int64(i64),
    Uint64(u64),
    Complex(f64, f64),
}

pub fn is_cdata(value: Value) -> bool {
    Cdata::from_value(value).is_some()
}

/// Always a cdata, in either dialect.
pub fn new_boxed(vm: &mut Vm, boxed: Boxed) -> Result<Value> {
    Ffi::run(vm, |ffi| match boxed {
        Boxed::Int64(integer) => ffi.box_word(TypeId::I64, integer as u64),
        Boxed::Uint64(integer) => ffi.box_word(TypeId::U64, integer),
        Boxed::Complex(real, imaginary) => {
            let parts = [real, imaginary];
            ffi.box_copy(Place { ty: TypeId::COMPLEX, address: Address::of(&raw const parts) }).map(Value::from)
        }
    })
}

/// The value of a cdata that is exactly an `int64_t`, a `uint64_t` or a `complex`.
pub fn as_boxed(vm: &mut Vm, value: Value) -> Option<Boxed> {
    let ty = Cdata::from_value(value)?.ty();
    let ffi = Ffi::new(vm);
    match ffi.types.kind(ty) {
        Kind::Integer { size: 8, signed: true } => Some(Boxed::Int64(ffi.number(value)?.bits() as i64)),
        Kind::Integer { size: 8, signed: false } => Some(Boxed::Uint64(ffi.number(value)?.bits())),
        Kind::Complex { part: TypeId::DOUBLE } => {
            ffi.complex(value).map(|[real, imaginary]| Boxed::Complex(real.to_float(), imaginary.to_float()))
        }
        _ => None,
    }
}

/// Any numeric cdata as the operand of a 64-bit operator: its bits, and whether it is a `uint64_t`.
pub fn integer_operand(vm: &mut Vm, value: Value) -> Option<(u64, bool)> {
    Cdata::from_value(value)?;
    Ffi::new(vm).number(value).map(|number| (number.bits(), matches!(number, CNumber::Unsigned(_))))
}

/// `tonumber` of a cdata. With `wrap`, a large `uint64_t` gives the integer of the same bits, not a float.
pub(super) fn to_number(vm: &mut Vm, value: Value, wrap: bool) -> Option<Number> {
    if let Some(ctype) = Cdata::from_value(value).filter(|cdata| cdata.is_ctype() && !wrap) {
        return Some(Number::Integer(ctype.ty().number()));
    }
    let ffi = Ffi::new(vm);
    Some(match ffi.real_part(value)? {
        CNumber::Float(float) => Number::Float(float),
        number if wrap => Number::Integer(number.bits() as i64),
        number if !ffi.vm.dialect().has_integer_subtype => narrow(number.to_float()),
        CNumber::Signed(integer) => Number::Integer(integer),
        CNumber::Unsigned(integer) if (integer as i64) >= 0 => Number::Integer(integer as i64),
        number => Number::Float(number.to_float()),
    })
}

/// A `void *` cdata.
pub fn new_pointer(vm: &mut Vm, pointer: *mut c_void) -> Result<Value> {
    Ffi::run(vm, |ffi| ffi.box_word(TypeId::VOID_POINTER, pointer as u64))
}

/// A `uint8_t *` cdata.
pub fn new_byte_pointer(vm: &mut Vm, pointer: *mut u8) -> Result<Value> {
    Ffi::run(vm, |ffi| ffi.box_word(TypeId::BYTE_POINTER, pointer as u64))
}

/// `value` as a `const void *` argument would take it, if it could.
pub fn to_pointer(vm: &mut Vm, value: Value) -> Result<Option<*mut c_void>> {
    Ffi::run(vm, |ffi| Ok(ffi.address(TypeId::CONST_VOID, value, Conversion::Implicit)?.map(Address::pointer)))
}

/// `ffi.cast("void *", value)`, which also takes integers.
pub fn cast_to_pointer(vm: &mut Vm, value: Value) -> Result<Option<*mut c_void>> {
    Ffi::run(vm, |ffi| Ok(ffi.address(TypeId::VOID, value, Conversion::Cast)?.map(Address::pointer)))
}

/// Where a cdata keeps its value.
pub fn payload_of(value: Value) -> Option<*mut c_void> {
    Cdata::from_value(value).map(|cdata| cdata.payload().pointer())
}

/// `ffi.sizeof` of a cdata.
pub fn size_of_cdata(vm: &mut Vm, value: Value) -> Option<usize> {
    Ffi::new(vm).size_of_cdata(value).map(|size| size as usize)
}

pub type AddressFn = fn(Userdata) -> *const u8;

#[derive(Default)]
struct AddressFunctions(RefCell<Vec<(&'static UserdataClass, AddressFn)>>);

/// Makes the userdata of a class convert to the pointer that `address` gives, as a string buffer does to its bytes.
pub fn convert_class_with(vm: &mut Vm, class: &'static UserdataClass, address: AddressFn) {
    vm.attachment::<AddressFunctions>().0.borrow_mut().push((class, address));
}

impl Ffi<'_> {
    pub(super) fn userdata_address(&mut self, userdata: Userdata) -> Result<*const u8> {
        if userdata.class.is_some() {
            let functions = self.vm.attachment::<AddressFunctions>();
            if let Some((_, address)) = functions.0.borrow().iter().find(|(class, _)| userdata.is(class)) {
                return Ok(address(userdata));
            }
        }
        if self.files.is_none() {
            let files = self.vm.raw_get_field(self.vm.registry(), "FILE*")?.as_table();
            self.files = files.map(|files| self.vm.make_permanent(files));
        }
        // A file starts with its `FILE *`, as `luaL_Stream` does.
        let is_file =
            self.files.is_some() && userdata.metatable() == self.files && userdata.size() >= size_of::<usize>();
        Ok(if is_file { Address::of(userdata.data()).follow().pointer() } else { userdata.data() })
    }
}
