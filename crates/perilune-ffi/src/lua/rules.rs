//! What the JIT asks about C types. Each answer describes a common case of what the natives do.

use super::cdata::{CDATA, HEAP_ALIGNMENT, instance_tag};
use super::{Ffi, exchange, index};
use crate::abi::Interface;
use crate::types::{Field, Kind, Length, Leniency, Scalar, TypeId};
use perilune_bytecode::number::Number;
use perilune_vm::c_data::{
    COperand, CRules, CScalar, CSignature, CType, Content, Part, Reading, Recipe, Selection, Storage, Writing,
};
use perilune_vm::object::UserdataLayout;
use perilune_vm::{Str, Table, Value, Vm};

/// Compiled code makes objects up to this size by itself.
const MAX_RECIPE_SIZE: u32 = 128;

pub struct Rules;

impl Ffi<'_> {
    fn layout(&mut self, ty: TypeId, length: u32) -> Option<UserdataLayout> {
        Some(UserdataLayout {
            metatable: self.instance_metatable(ty).ok()?,
            class: &CDATA,
            c_type: instance_tag(ty),
            length,
        })
    }

    /// The type of the object that a cdata with this metatable holds or refers to, and where that is.
    fn object(&self, metatable: Table) -> Option<(TypeId, Storage)> {
        let &(ty, false) = self.metatypes.served.get(&metatable)? else { return None };
        match self.types.kind(ty) {
            Kind::Reference(target) => matches!(self.types.kind(target), Kind::Record(_) | Kind::Array { .. })
                .then_some((target, Storage::Indirect)),
            _ => (self.types.alignment(ty) <= HEAP_ALIGNMENT).then_some((ty, Storage::Inline)),
        }
    }

    /// The same for what a pointer, array or function points to.
    fn pointee(&self, metatable: Table) -> Option<(TypeId, Storage)> {
        let (ty, storage) = self.object(metatable)?;
        match self.types.kind(ty) {
            Kind::Pointer { target, size: 8 } => Some((target, Storage::Indirect)),
            Kind::Function(_) => Some((ty, Storage::Indirect)),
            Kind::Array { element, .. } => Some((element, storage)),
            _ => None,
        }
    }

    fn c_scalar(&mut self, ty: TypeId) -> Option<CScalar> {
        let scalar = self.types.scalar(ty)?;
        let (reading, writing) = match self.types.kind(ty) {
            Kind::Bool { .. } => (Reading::Boolean, Writing::Boolean),
            Kind::Pointer { target, size: 8 } => {
                (Reading::Boxed(self.layout(ty, 8)?), Writing::Pointer(CType(target.0)))
            }
            Kind::Enum(_) => (Reading::Boxed(self.layout(ty, 8)?), Writing::Number),
            Kind::Integer { size: 8, signed } if !signed || !self.vm.dialect().has_integer_subtype => {
                (Reading::Boxed(self.layout(if signed { TypeId::I64 } else { TypeId::U64 }, 8)?), Writing::Number)
            }
            Kind::Integer { .. } | Kind::Float { .. } => (Reading::Number, Writing::Number),
            _ => return None,
        };
        Some(CScalar { scalar, reading, writing })
    }

    fn part(&mut self, owner: TypeId, storage: Storage, field: Field, stride: u32) -> Option<Selection> {
        let content = match (self.types.kind(field.ty), field.bits) {
            (Kind::Record(_) | Kind::Array { .. }, _) => {
                let reference = self.reference_to(field.ty);
                Content::Aggregate(self.layout(reference, 8)?)
            }
            (_, None) => Content::Scalar(self.c_scalar(field.ty)?),
            (Kind::Integer { size: ..8, .. } | Kind::Bool { .. }, Some(bits)) => {
                Content::BitField(self.c_scalar(field.ty)?, bits)
            }
            _ => return None,
        };
        let qualifiers = self.types.qualifiers(owner).union(self.types.qualifiers(field.ty));
        let (is_constant, is_volatile) = (qualifiers.constant, qualifiers.volatile);
        Some(Selection::Part(Part { storage, offset: field.offset, stride, content, is_constant, is_volatile }))
    }
}

impl CRules for Rules {
    fn to_number(&self, vm: &mut Vm, value: Value, wrap: bool) -> Option<Number> {
        exchange::to_number(vm, value, wrap)
    }

    fn type_of(&self, vm: &mut Vm, metatable: Table) -> Option<CType> {
        Ffi::new(vm).metatypes.served.get(&metatable).map(|(ty, _)| CType(ty.0))
    }

    fn type_named(&self, vm: &mut Vm, text: Str) -> Option<CType> {
        Ffi::new(vm).type_names?.get(text).as_integer().map(|id| CType(id as u32))
    }

    fn operand(&self, vm: &mut Vm, metatable: Table) -> Option<COperand> {
        let mut ffi = Ffi::new(vm);
        if ffi.metatypes.served.get(&metatable)?.1 {
            return Some(COperand::Type);
        }
        if let Some((target, storage)) = ffi.pointee(metatable) {
            let pointer = ffi.pointer_to(target);
            let step = ffi.types.size(target).and_then(|size| Some((size, ffi.layout(pointer, 8)?)));
            return Some(COperand::Pointer { storage, target: CType(target.0), step });
        }
        let (ty, _) = ffi.object(metatable)?;
        match ffi.types.kind(ty) {
            Kind::Record(_) => Some(COperand::Record),
            Kind::Pointer { .. } => None,
            _ => ffi.types.scalar(ty).map(COperand::Number),
        }
    }

    fn select(&self, vm: &mut Vm, metatable: Table, name: Option<Str>) -> Option<Selection> {
        let mut ffi = Ffi::new(vm);
        let element = |ty, offset| Field { ty, offset, bits: None };
        let (ty, storage) = ffi.object(metatable)?;
        let Some(name) = name else {
            if let Kind::Record(_) = ffi.types.kind(ty) {
                return Some(Selection::Unknown);
            }
            let (target, storage) = ffi.pointee(metatable)?;
            let stride = ffi.types.size(target)?;
            return ffi.part(target, storage, element(target, 0), stride);
        };
        let (owner, storage) = match ffi.types.kind(ty) {
            Kind::Pointer { .. } => ffi.pointee(metatable)?,
            Kind::Complex { part } if matches!(name.bytes(), b"re" | b"im") => {
                let offset = u32::from(name.bytes() == b"im") * ffi.types.size(part)?;
                return ffi.part(TypeId::CONST_VOID, storage, element(part, offset), 0);
            }
            _ => (ty, storage),
        };
        let Kind::Record(record) = ffi.types.kind(owner) else { return None };
        match (ffi.field(record, name).ok()?, ffi.select_constant(owner, name.into())) {
            (Some(field), _) => ffi.part(owner, storage, field, 0),
            (_, index::Selection::Constant(constant)) => {
                ffi.constant_value(constant).ok()?.as_integer().map(Selection::Constant)
            }
            // An opaque type could still be given such a field, which no program does to a type that has methods.
            _ => Some(Selection::Unknown),
        }
    }

    fn pointer_from(&self, vm: &mut Vm, metatable: Table, target: Option<CType>) -> Option<Storage> {
        let ffi = Ffi::new(vm);
        let record = || ffi.object(metatable).filter(|&(ty, _)| matches!(ffi.types.kind(ty), Kind::Record(_)));
        let (from, storage) = ffi.pointee(metatable).or_else(record)?;
        target
            .is_none_or(|target| ffi.types.targets_match(TypeId(target.0), from, Leniency::Assignment))
            .then_some(storage)
    }

    fn takes_strings(&self, vm: &mut Vm, target: CType) -> bool {
        Ffi::new(vm).types.targets_match(TypeId(target.0), TypeId::CONST_BYTE, Leniency::Assignment)
    }

    fn are_comparable(&self, vm: &mut Vm, [a, b]: [CType; 2]) -> bool {
        Ffi::new(vm).types.targets_match(TypeId(a.0), TypeId(b.0), Leniency::Identity)
    }

    fn signature(&self, vm: &mut Vm, metatable: Table) -> Option<CSignature> {
        let mut ffi = Ffi::new(vm);
        let Kind::Function(id) = ffi.types.kind(ffi.pointee(metatable)?.0) else { return None };
        let signature = ffi.types.signature(id).clone();
        Interface::in_registers(&ffi.types, signature.result, &signature.parameters)?;
        let result = if signature.result == TypeId::VOID { None } else { Some(ffi.c_scalar(signature.result)?) };
        let parameters = signature.parameters.iter().map(|&ty| ffi.c_scalar(ty)).collect::<Option<_>>()?;
        Some(CSignature { parameters, result, is_variadic: signature.variadic })
    }

    fn recipe(&self, vm: &mut Vm, ty: CType) -> Option<Recipe> {
        let (mut ffi, ty) = (Ffi::new(vm), TypeId(ty.0));
        let size =
            ffi.types.size(ty).filter(|&size| size <= MAX_RECIPE_SIZE && ffi.types.alignment(ty) <= HEAP_ALIGNMENT)?;
        let kind = ffi.types.kind(ty);
        let places: Vec<(u32, TypeId)> = match kind {
            Kind::Record(id) => {
                let record = ffi.types.record(id);
                let members = record.members.iter().take(if record.is_union { 1 } else { usize::MAX });
                let plain = members.take_while(|member| member.name.is_some() && member.field.bits.is_none());
                plain.map(|member| (member.field.offset, member.field.ty)).collect()
            }
            Kind::Array { element, length: Length::Fixed(count) } if size > 0 => {
                (0..count).map(|index| (index * (size / count), element)).collect()
            }
            Kind::Complex { part } => vec![(0, part), (size / 2, part)],
            _ => vec![(0, ty)],
        };
        let parts = places.into_iter().map_while(|(offset, ty)| Some((offset, ffi.c_scalar(ty)?))).collect();
        let scalar = ffi.c_scalar(ty);
        let layout = ffi.layout(ty, if scalar.is_some() { 8 } else { size })?;
        let (repeats, is_record) = (matches!(kind, Kind::Array { .. }), matches!(kind, Kind::Record(_)));
        Some(Recipe { layout, parts, repeats, scalar, is_record })
    }

    fn wide_integer(&self, vm: &mut Vm, signed: bool) -> Option<UserdataLayout> {
        Ffi::new(vm).layout(if signed { TypeId::I64 } else { TypeId::U64 }, Scalar::U64.size() as u32)
    }

    fn is_instance(&self, vm: &mut Vm, ty: CType, of: CType) -> bool {
        Ffi::new(vm).types.is_instance(TypeId(ty.0), TypeId(of.0))
    }

    fn size_of(&self, vm: &mut Vm, ty: CType) -> Option<u32> {
        let ffi = Ffi::new(vm);
        ffi.types.size(ffi.types.referent(TypeId(ty.0)))
    }
}
