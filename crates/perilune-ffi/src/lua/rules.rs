//! What the JIT asks about C types. Each answer describes a common case of what the natives do.

use super::cdata::{CDATA, HEAP_ALIGNMENT, instance_tag};
use super::{Attachment, State};
use crate::abi::Interface;
use crate::types::{Constant, Field, Kind, Length, Leniency, Scalar, TypeId};
use perilune_intrinsics::c_data::{
    COperand, CRules, CScalar, CSignature, CType, Content, Names, Part, Reading, Recipe, Selection, Storage, Writing,
};
use perilune_vm::object::UserdataLayout;
use perilune_vm::{Str, Table, Vm};

/// Compiled code makes objects up to this size by itself.
const MAX_RECIPE_SIZE: u32 = 128;

pub fn find(vm: &Vm) -> Option<&dyn CRules> {
    Some(vm.existing_attachment::<Attachment>()?)
}

impl State {
    fn layout(&self, ty: TypeId, length: u32) -> Option<UserdataLayout> {
        Some(UserdataLayout {
            metatable: self.objects.get(ty.0 as usize)?.metatable?,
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

    fn c_scalar(&self, ty: TypeId) -> Option<CScalar> {
        let scalar = self.types.scalar(ty)?;
        let boxed = |ty| self.layout(ty, 8).map(Reading::Boxed);
        let (reading, writing) = match self.types.kind(ty) {
            Kind::Bool { .. } => (Some(Reading::Boolean), Writing::Boolean),
            Kind::Pointer { target, size: 8 } => (boxed(ty), Writing::Pointer(CType(target.0))),
            Kind::Enum(_) => (boxed(ty), Writing::Number),
            Kind::Integer { size: 8, signed } if !signed || !self.has_integer_subtype => {
                (boxed(if signed { TypeId::I64 } else { TypeId::U64 }), Writing::Number)
            }
            Kind::Integer { .. } | Kind::Float { .. } => (Some(Reading::Number), Writing::Number),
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

impl CRules for Attachment {
    fn names(&self) -> Names {
        self.0.borrow().metatypes.names.expect("they are made before the rules are provided")
    }

    fn type_of(&self, metatable: Table) -> Option<CType> {
        self.0.borrow().metatypes.served.get(&metatable).map(|(ty, _)| CType(ty.0))
    }

    fn type_named(&self, text: Str) -> Option<CType> {
        self.0.borrow().type_names?.get(text).as_integer().map(|id| CType(id as u32))
    }

    fn operand(&self, metatable: Table) -> Option<COperand> {
        let mut state = self.0.borrow_mut();
        if state.metatypes.served.get(&metatable)?.1 {
            return Some(COperand::Type);
        }
        if let Some((target, storage)) = state.pointee(metatable) {
            let pointer = state.pointer_to(target);
            let (stride, sum) = (state.types.size(target), state.layout(pointer, 8));
            return Some(COperand::Pointer { storage, target: CType(target.0), stride, sum });
        }
        let (ty, _) = state.object(metatable)?;
        match state.types.kind(ty) {
            Kind::Record(_) => Some(COperand::Record),
            Kind::Pointer { .. } => None,
            _ => state.types.scalar(ty).map(COperand::Number),
        }
    }

    fn select(&self, metatable: Table, name: Option<Str>) -> Option<Selection> {
        let mut state = self.0.borrow_mut();
        let element = |ty, offset| Field { ty, offset, bits: None };
        let (ty, storage) = state.object(metatable)?;
        let Some(name) = name else {
            if let Kind::Record(_) = state.types.kind(ty) {
                return Some(Selection::Unknown);
            }
            let (target, storage) = state.pointee(metatable)?;
            let stride = state.types.size(target)?;
            return state.part(target, storage, element(target, 0), stride);
        };
        let (owner, storage) = match state.types.kind(ty) {
            Kind::Pointer { .. } => state.pointee(metatable)?,
            Kind::Complex { part } if matches!(name.bytes(), b"re" | b"im") => {
                let offset = u32::from(name.bytes() == b"im") * state.types.size(part)?;
                return state.part(TypeId::CONST_VOID, storage, element(part, offset), 0);
            }
            _ => (ty, storage),
        };
        let Kind::Record(record) = state.types.kind(owner) else { return None };
        let record = state.types.record(record);
        match (record.fields.get(name.bytes()).copied(), record.constants.get(name.bytes()).copied()) {
            (Some(field), _) => state.part(owner, storage, field, 0),
            (_, Some(Constant { ty, value })) => {
                let is_boxed = ty == TypeId::U64 || ty == TypeId::I64 && !state.has_integer_subtype;
                (!is_boxed).then_some(Selection::Constant(value))
            }
            // An opaque type could still be given such a field, which no program does to a type that has methods.
            _ => Some(Selection::Unknown),
        }
    }

    fn pointer_from(&self, metatable: Table, target: Option<CType>) -> Option<Storage> {
        let state = self.0.borrow();
        let record = || state.object(metatable).filter(|&(ty, _)| matches!(state.types.kind(ty), Kind::Record(_)));
        let (from, storage) = state.pointee(metatable).or_else(record)?;
        target
            .is_none_or(|target| state.types.targets_match(TypeId(target.0), from, Leniency::Assignment))
            .then_some(storage)
    }

    fn files(&self) -> Option<Table> {
        self.0.borrow().files
    }

    fn any_targets(&self) -> [CType; 2] {
        [TypeId::VOID, TypeId::CONST_VOID].map(|ty| CType(ty.0))
    }

    fn takes_strings(&self, target: CType) -> bool {
        self.0.borrow().types.targets_match(TypeId(target.0), TypeId::CONST_BYTE, Leniency::Assignment)
    }

    fn are_comparable(&self, [a, b]: [CType; 2]) -> bool {
        self.0.borrow().types.targets_match(TypeId(a.0), TypeId(b.0), Leniency::Identity)
    }

    fn is_function(&self, metatable: Table) -> bool {
        let state = self.0.borrow();
        state.pointee(metatable).is_some_and(|(target, _)| matches!(state.types.kind(target), Kind::Function(_)))
    }

    fn signature(&self, metatable: Table) -> Option<CSignature> {
        let state = self.0.borrow();
        let Kind::Function(id) = state.types.kind(state.pointee(metatable)?.0) else { return None };
        let signature = state.types.signature(id);
        Interface::in_registers(&state.types, signature.result, &signature.parameters)?;
        let result = if signature.result == TypeId::VOID { None } else { Some(state.c_scalar(signature.result)?) };
        let parameters = signature.parameters.iter().map(|&ty| state.c_scalar(ty)).collect::<Option<_>>()?;
        Some(CSignature { parameters, result, is_variadic: signature.variadic })
    }

    fn recipe(&self, ty: CType) -> Option<Recipe> {
        let (state, ty) = (self.0.borrow(), TypeId(ty.0));
        let size = state
            .types
            .size(ty)
            .filter(|&size| size <= MAX_RECIPE_SIZE && state.types.alignment(ty) <= HEAP_ALIGNMENT)?;
        let kind = state.types.kind(ty);
        let places: Vec<(u32, TypeId)> = match kind {
            Kind::Record(id) => {
                let record = state.types.record(id);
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
        let parts = places.into_iter().map_while(|(offset, ty)| Some((offset, state.c_scalar(ty)?))).collect();
        let scalar = state.c_scalar(ty);
        let layout = state.layout(ty, if scalar.is_some() { 8 } else { size })?;
        let (repeats, is_record) = (matches!(kind, Kind::Array { .. }), matches!(kind, Kind::Record(_)));
        Some(Recipe { layout, parts, repeats, scalar, is_record })
    }

    fn wide_integer(&self, signed: bool) -> Option<UserdataLayout> {
        self.0.borrow().layout(if signed { TypeId::I64 } else { TypeId::U64 }, Scalar::U64.size() as u32)
    }

    fn is_instance(&self, ty: CType, of: CType) -> bool {
        self.0.borrow().types.is_instance(TypeId(ty.0), TypeId(of.0))
    }

    fn size_of(&self, ty: CType) -> Option<u32> {
        let state = self.0.borrow();
        state.types.size(state.types.referent(TypeId(ty.0)))
    }
}
