//! The functions of the `ffi` table.

use super::call::may_make_callback;
use super::memory::Address;
use super::write::Conversion;
use super::{Cdata, Fault, Ffi, Result, library};
use crate::parse::{self, Parameter, ParseError};
use crate::types::{Kind, Qualifiers, TypeId};
use perilune_intrinsics::Extension;
use perilune_intrinsics::c_data::CIntrinsic;
use perilune_os::{errno, platform};
use perilune_vm::{Leaf, NativeInfo, Value, Vm};

/// A native, and its leaf, from a method that takes the arguments and gives at most one result.
macro_rules! native {
    ($method:ident) => {
        NativeInfo::new(|vm| {
            let run = |vm: &mut Vm| Ffi::run(vm, |ffi| ffi.$method(&ffi.vm.held_frame_values()));
            let result = if is_repeatable(vm.frame_values()) { vm.retrying([], run) } else { run(vm) };
            result?.map_or(Ok(0), |value| vm.give(value))
        })
        .with_leaf(|vm, call| {
            // The first C data invalidates compiled code, which a leaf's caller may be.
            vm.has_c_data().then(|| leaf(call, || Ffi::new(vm).$method(call.arguments())))?
        })
    };
}

pub static FUNCTIONS: [(&str, NativeInfo); 17] = [
    ("new", native!(new_object).with_intrinsic(Extension::C(CIntrinsic::New).tag())),
    ("cast", native!(cast).with_intrinsic(Extension::C(CIntrinsic::Cast).tag())),
    ("istype", native!(is_type).with_intrinsic(Extension::C(CIntrinsic::IsType).tag())),
    ("sizeof", native!(size_of).with_intrinsic(Extension::C(CIntrinsic::SizeOf).tag())),
    ("alignof", native!(align_of)),
    ("string", native!(string)),
    ("copy", native!(copy).with_intrinsic(Extension::C(CIntrinsic::Copy).tag())),
    ("fill", native!(fill)),
    ("errno", native!(errno)),
    ("cdef", NativeInfo::new(cdef)),
    ("typeof", NativeInfo::new(type_of)),
    ("typeinfo", NativeInfo::new(|vm| vm.repeatable(super::reflection::type_info))),
    ("offsetof", NativeInfo::new(offset_of)),
    ("metatype", NativeInfo::new(metatype)),
    ("gc", NativeInfo::new(gc)),
    ("load", NativeInfo::new(library::load)),
    ("abi", NativeInfo::new(abi)),
];

/// Makes the module's table.
pub fn open(vm: &mut Vm) -> perilune_vm::Result<Value> {
    let (module, has_narrow_enums) = (vm.new_library(&FUNCTIONS)?, vm.dialect().enums_stay_narrow);
    Ffi::new(vm).types.has_narrow_enums = has_narrow_enums;
    let namespace = library::new_namespace(vm, perilune_os::library::Library::PROGRAM)?;
    vm.raw_set_field(module, "C", namespace)?;
    for (field, text) in [("os", platform::SYSTEM_NAME), ("arch", platform::PROCESSOR_NAME)] {
        let text = vm.new_string(text.as_bytes())?;
        vm.raw_set_field(module, field, text)?;
    }
    Ok(module.into())
}

/// Whether a call that fails may be made again. Text that defines a type must be parsed only once.
#[inline]
fn is_repeatable(arguments: &[Value]) -> bool {
    let defines = argument(arguments, 1).as_string().is_some_and(|text| text.bytes().contains(&b'{'));
    !defines && !arguments.iter().any(|&value| may_make_callback(value))
}

#[inline]
fn leaf(call: Leaf, method: impl FnOnce() -> Result<Option<Value>>) -> Option<usize> {
    is_repeatable(call.arguments()).then_some(())?;
    method().ok()?.map_or(Some(0), |value| call.give(value))
}

fn argument(arguments: &[Value], position: usize) -> Value {
    arguments.get(position - 1).copied().unwrap_or(Value::NIL)
}

impl From<ParseError> for Fault {
    fn from(error: ParseError) -> Fault {
        Fault::new(error.to_string())
    }
}

impl Ffi<'_> {
    /// The type that a function's first argument means.
    pub(super) fn type_argument(&mut self, arguments: &[Value]) -> Result<TypeId> {
        let value = argument(arguments, 1);
        if let Some(cdata) = Cdata::from_value(value) {
            return Ok(cdata.ty());
        }
        let Some(text) = value.as_string() else {
            let found = if arguments.is_empty() { "no value" } else { value.type_name() };
            return Err(Fault::Argument(1, format!("C type expected, got {found}").into()));
        };
        let known = self.type_names.map_or_else(|| self.permanent_table(), Ok)?;
        self.type_names = Some(known);
        if let Some(id) = known.get(text).as_integer() {
            return Ok(TypeId(id as u32));
        }
        // No name ever changes its meaning, so the answer holds for good.
        let parsed = parse::type_name(&mut self.types, text.bytes(), &[])?;
        if !parsed.defines {
            self.vm.raw_set(known, text, i64::from(parsed.ty.0))?;
        }
        Ok(parsed.ty)
    }

    /// What the arguments after the first give for each `$`.
    fn parameters<'a>(&mut self, arguments: &'a [Value]) -> Result<Vec<Parameter<'a>>> {
        let parameter = |(index, value): (usize, &'a Value)| match (value.as_bytes(), Cdata::from_value(*value)) {
            (Some(name), _) => Ok(Parameter::Name(name)),
            (_, Some(cdata)) => Ok(Parameter::Type(cdata.ty())),
            _ => self.integer(*value).map(Parameter::Number).map_err(|_| {
                Fault::Argument(index + 1, format!("type parameter expected, got {}", value.type_name()).into())
            }),
        };
        arguments.iter().enumerate().skip(1).map(parameter).collect()
    }

    fn integer_argument(&mut self, arguments: &[Value], position: usize) -> Result<i64> {
        self.integer(argument(arguments, position)).map_err(|fault| fault.in_argument(position))
    }

    fn length_argument(&mut self, arguments: &[Value], position: usize) -> Result<usize> {
        let length = self.integer_argument(arguments, position)?;
        usize::try_from(length).map_err(|_| Fault::Argument(position, "negative length".into()))
    }

    fn pointer_argument(&mut self, arguments: &[Value], position: usize, qualifiers: Qualifiers) -> Result<Address> {
        let value = argument(arguments, position);
        let target = if qualifiers.constant { TypeId::CONST_VOID } else { TypeId::VOID };
        self.address(target, value, Conversion::Implicit)?.ok_or_else(|| {
            let pointer = self.pointer_to(target);
            self.cannot_convert(value, pointer).in_argument(position)
        })
    }

    fn new_object(&mut self, arguments: &[Value]) -> Result<Option<Value>> {
        let ty = self.type_argument(arguments)?;
        Ok(Some(self.construct(ty, &arguments[1..])?.into()))
    }

    fn cast(&mut self, arguments: &[Value]) -> Result<Option<Value>> {
        let ty = self.type_argument(arguments)?;
        let scalar = self.types.scalar(ty).ok_or_else(|| Fault::Argument(1, "invalid C type".into()))?;
        let &value = arguments.get(1).ok_or_else(|| Fault::Argument(2, "value expected".into()))?;
        // Programs rely on this to keep a finalizer.
        if Cdata::from_value(value).is_some_and(|cdata| cdata.ty() == ty && !cdata.is_ctype()) {
            return Ok(Some(value));
        }
        let word = self.word(ty, scalar, value, Conversion::Cast)?;
        self.box_word(ty, word).map(Some)
    }

    fn is_type(&mut self, arguments: &[Value]) -> Result<Option<Value>> {
        let ty = self.type_argument(arguments)?;
        let cdata = Cdata::from_value(argument(arguments, 2));
        Ok(Some(cdata.is_some_and(|cdata| self.types.is_instance(cdata.ty(), ty)).into()))
    }

    fn size_of(&mut self, arguments: &[Value]) -> Result<Option<Value>> {
        let ty = self.type_argument(arguments)?;
        let ty = self.types.referent(ty);
        let is_instance = self.place(arguments[0]).is_some();
        let size = match self.types.variable_parts(ty) {
            _ if is_instance && arguments.len() == 1 => self.size_of_cdata(arguments[0]),
            Some(_) => {
                let count = self.integer_argument(arguments, 2)?;
                self.types.variable_size(ty, count)
            }
            None => self.types.size(ty),
        };
        Ok(Some(size.map(|size| Value::from(i64::from(size))).into()))
    }

    fn align_of(&mut self, arguments: &[Value]) -> Result<Option<Value>> {
        let ty = self.type_argument(arguments)?;
        Ok(Some(i64::from(self.types.alignment(self.types.referent(ty))).into()))
    }

    fn string(&mut self, arguments: &[Value]) -> Result<Option<Value>> {
        let address = self.pointer_argument(arguments, 1, Qualifiers::CONST)?;
        let length = if argument(arguments, 2).is_nil() { None } else { Some(self.length_argument(arguments, 2)?) };
        if address == Address::NULL && length != Some(0) {
            return Err(Fault::Argument(1, "NULL pointer".into()));
        }
        let bytes = length.map_or_else(|| address.c_string(), |length| address.bytes(length));
        Ok(Some(self.vm.new_string(bytes)?.into()))
    }

    fn copy(&mut self, arguments: &[Value]) -> Result<Option<Value>> {
        let to = self.pointer_argument(arguments, 1, Qualifiers::NONE)?;
        let from = self.pointer_argument(arguments, 2, Qualifiers::CONST)?;
        let length = match argument(arguments, 2).as_string() {
            Some(string) if argument(arguments, 3).is_nil() => string.len() + 1,
            _ => self.length_argument(arguments, 3)?,
        };
        to.copy_from(from, length);
        Ok(None)
    }

    fn fill(&mut self, arguments: &[Value]) -> Result<Option<Value>> {
        let to = self.pointer_argument(arguments, 1, Qualifiers::NONE)?;
        let length = self.length_argument(arguments, 2)?;
        let byte = if argument(arguments, 3).is_nil() { 0 } else { self.integer_argument(arguments, 3)? };
        to.fill(byte as u8, length);
        Ok(None)
    }

    fn errno(&mut self, arguments: &[Value]) -> Result<Option<Value>> {
        let previous = errno::get();
        if !argument(arguments, 1).is_nil() {
            errno::set(self.integer_argument(arguments, 1)? as i32);
        }
        Ok(Some(i64::from(previous).into()))
    }
}

fn cdef(vm: &mut Vm) -> perilune_vm::Result<usize> {
    let text = vm.check_string(1)?;
    Ffi::run(vm, |ffi| {
        let arguments = ffi.vm.held_frame_values();
        let parameters = ffi.parameters(&arguments)?;
        Ok(parse::declarations(&mut ffi.types, text.bytes(), &parameters).map(|()| 0)?)
    })
}

fn type_of(vm: &mut Vm) -> perilune_vm::Result<usize> {
    Ffi::give(vm, |ffi| {
        let arguments = ffi.vm.held_frame_values();
        let parameters = ffi.parameters(&arguments)?;
        let ty = match ffi.vm.argument(1).as_string().filter(|_| !parameters.is_empty()) {
            Some(text) => parse::type_name(&mut ffi.types, text.bytes(), &parameters)?.ty,
            None => ffi.type_argument(&ffi.vm.held_frame_values())?,
        };
        ffi.ctype(ty)
    })
}

fn offset_of(vm: &mut Vm) -> perilune_vm::Result<usize> {
    Ffi::run(vm, |ffi| {
        let (ty, name) = (ffi.type_argument(&ffi.vm.held_frame_values())?, ffi.vm.check_string(2)?);
        let Kind::Record(record) = ffi.types.kind(ffi.types.referent(ty)) else { return Ok(0) };
        let Some(field) = ffi.field(record, name)? else { return Ok(0) };
        let Some(bits) = field.bits else { return Ok(ffi.vm.give(i64::from(field.offset))?) };
        // The position counts from the start of the unit of the field's type that holds its first bit.
        let inside = field.offset % ffi.types.size(field.ty).unwrap_or(1);
        let answers = [field.offset - inside, 8 * inside + u32::from(bits.shift), bits.width.into()];
        Ok(ffi.vm.push_all(answers.map(|answer| i64::from(answer).into()))?)
    })
}

fn metatype(vm: &mut Vm) -> perilune_vm::Result<usize> {
    Ffi::give(vm, |ffi| {
        let (ty, metatype) = (ffi.type_argument(&ffi.vm.held_frame_values())?, ffi.vm.check_table(2)?);
        ffi.set_metatype(ty, metatype)?;
        ffi.ctype(ty)
    })
}

fn gc(vm: &mut Vm) -> perilune_vm::Result<usize> {
    Ffi::give(vm, |ffi| {
        let (cdata, finalizer) = (ffi.cdata_argument(1)?, ffi.vm.check_any(2)?);
        let kind = ffi.types.kind(cdata.ty());
        if cdata.is_ctype()
            || !matches!(kind, Kind::Pointer { .. } | Kind::Reference(_) | Kind::Record(_) | Kind::Array { .. })
        {
            return Err(Fault::Argument(1, "invalid C type".into()));
        }
        ffi.set_finalizer(cdata, finalizer).map(|()| cdata)
    })
}

fn abi(vm: &mut Vm) -> perilune_vm::Result<usize> {
    let name = vm.check_string(1)?;
    vm.give(match name.bytes() {
        b"64bit" | b"le" | b"fpu" | b"hardfp" | b"gc64" => true,
        b"win" => platform::ABI == platform::Abi::Microsoft,
        _ => false,
    })
}
