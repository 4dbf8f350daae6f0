//! Fields and elements.

use super::call::may_make_callback;
use super::cdata::Place;
use super::memory::Address;
use super::{Cdata, Fault, Ffi, Result};
use crate::types::{Constant, Field, Kind, Qualifiers, TypeId};
use perilune_vm::{Event, Leaf, NativeInfo, Value, Vm};

pub static INDEX: NativeInfo = NativeInfo::new(index).with_leaf(index_leaf);
pub static NEW_INDEX: NativeInfo = NativeInfo::new(new_index).with_leaf(new_index_leaf);

pub enum Selection {
    Part {
        base: Address,
        field: Field,
        is_constant: bool,
    },
    Constant(Constant),
    /// C has nothing for the key, so the metatype of this type decides.
    Unknown(TypeId),
}

impl Ffi<'_> {
    #[inline]
    fn select(&mut self, object: Value, key: Value) -> Result<Selection> {
        let Some(place) = self.place(object) else { return self.select_in_ctype(object, key) };
        let part =
            |base, ty, is_constant| Selection::Part { base, field: Field { ty, offset: 0, bits: None }, is_constant };
        let (kind, name) = (self.types.kind(place.ty), key.as_string());
        let position = self.number(key).map(|number| number.bits() as i64);
        let element = match (kind, position, name) {
            (Kind::Pointer { .. } | Kind::Array { .. }, Some(position), _) => {
                self.target(place).map(|first| (first, position))
            }
            (Kind::Vector { element: ty, .. }, Some(position), _) => Some((Place { ty, ..place }, position)),
            (Kind::Complex { part: ty }, Some(position), _) => Some((Place { ty, ..place }, position & 1)),
            (Kind::Complex { part: ty }, _, Some(name)) if matches!(name.bytes(), b"re" | b"im") => {
                Some((Place { ty, ..place }, (name.bytes() == b"im").into()))
            }
            _ => None,
        };
        if let Some((first, position)) = element {
            let size = self.types.size(first.ty).ok_or_else(Fault::unknown_size)?;
            let is_value = matches!(kind, Kind::Vector { .. } | Kind::Complex { .. });
            return Ok(part(first.address.offset(position.wrapping_mul(size.into())), first.ty, is_value));
        }
        let owner = if let Kind::Pointer { .. } = kind { self.target(place).unwrap_or(place) } else { place };
        let Kind::Record(record) = self.types.kind(owner.ty) else { return Ok(Selection::Unknown(place.ty)) };
        if let Some(name) = name
            && let Some(field) = self.field(record, name)?
        {
            return Ok(Selection::Part {
                base: owner.address,
                field,
                is_constant: self.types.qualifiers(owner.ty).constant,
            });
        }
        Ok(self.select_constant(owner.ty, key))
    }

    fn select_in_ctype(&mut self, object: Value, key: Value) -> Result<Selection> {
        let ctype = Cdata::from_value(object).ok_or_else(|| Fault::Argument(1, "cdata expected".into()))?;
        Ok(self.select_constant(self.metatype_owner(ctype.ty()), key))
    }

    pub(super) fn select_constant(&self, ty: TypeId, key: Value) -> Selection {
        let constant = match (self.types.kind(ty), key.as_string()) {
            (Kind::Record(record), Some(name)) => self.types.record(record).constants.get(name.bytes()),
            _ => None,
        };
        constant.map_or(Selection::Unknown(ty), |&constant| Selection::Constant(constant))
    }

    pub(super) fn constant_value(&mut self, Constant { ty, value }: Constant) -> Result<Value> {
        match ty {
            TypeId::I64 | TypeId::U64 => self.wide_integer(value as u64, ty == TypeId::I64),
            _ => Ok(Value::from(value)),
        }
    }

    /// The value, or the type whose metatype must be asked.
    #[inline]
    fn get(&mut self, object: Value, key: Value) -> Result<Result<Value, TypeId>> {
        match self.select(object, key)? {
            Selection::Part { base, field: Field { ty, offset, bits }, .. } => {
                let place = Place { ty, address: base.offset(offset) };
                if let Some(bits) = bits { self.read_bits(place, bits) } else { self.read(place) }.map(Ok)
            }
            Selection::Constant(constant) => self.constant_value(constant).map(Ok),
            Selection::Unknown(ty) => {
                let methods = self.metamethod(ty, Event::Index).and_then(Value::as_table);
                Ok(methods.map(|methods| methods.get(key)).filter(|method| !method.is_nil()).ok_or(ty))
            }
        }
    }

    /// Stores, or gives the type whose metatype must be asked.
    #[inline]
    fn set(&mut self, object: Value, key: Value, value: Value) -> Result<Option<TypeId>> {
        match self.select(object, key)? {
            Selection::Part { base, field, is_constant: false } if field.bits.is_none() => {
                self.assign(Place { ty: field.ty, address: base.offset(field.offset) }, value).map(|()| None)
            }
            Selection::Part { base, field, is_constant: false } if !self.types.is_read_only(field.ty) => {
                self.write_field(base, field, value).map(|()| None)
            }
            Selection::Unknown(ty) if self.types.qualifiers(ty) != Qualifiers::CONST => Ok(Some(ty)),
            _ => Err(Fault::read_only()),
        }
    }

    #[inline]
    pub(super) fn assign(&mut self, place: Place, value: Value) -> Result<()> {
        let place = self.dereference(place);
        if self.types.is_read_only(place.ty) { Err(Fault::read_only()) } else { self.write(place, value) }
    }

    fn bad_key(&self, ty: TypeId, key: Value) -> Fault {
        let name = self.types.name(ty);
        Fault::new(match key.as_string() {
            Some(key) => format!("'{name}' has no member named '{}'", String::from_utf8_lossy(key.bytes())),
            None => format!("'{name}' cannot be indexed with '{}'", self.describe(key)),
        })
    }
}

fn handler(vm: &mut Vm, ty: TypeId, event: Event, key: Value) -> perilune_vm::Result<Value> {
    Ffi::run(vm, |ffi| ffi.metamethod(ty, event).ok_or_else(|| ffi.bad_key(ty, key)))
}

fn index(vm: &mut Vm) -> perilune_vm::Result<usize> {
    let (object, key) = (vm.argument(1), vm.argument(2));
    let ty = match Ffi::run(vm, |ffi| ffi.get(object, key))? {
        Ok(value) => return vm.give(value),
        Err(ty) => ty,
    };
    let handler = handler(vm, ty, Event::Index, key)?;
    if handler.is_function() {
        return vm.pass_call_to(handler);
    }
    let value = vm.index(handler, key)?;
    Ffi::give(vm, |ffi| if value.is_nil() { Err(ffi.bad_key(ty, key)) } else { Ok(value) })
}

fn index_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    call.give(Ffi::new(vm).get(call.argument(1), call.argument(2)).ok()?.ok()?)
}

fn new_index(vm: &mut Vm) -> perilune_vm::Result<usize> {
    let (object, key, value) = (vm.argument(1), vm.argument(2), vm.argument(3));
    let Some(ty) = Ffi::run(vm, |ffi| ffi.set(object, key, value))? else { return Ok(0) };
    let handler = handler(vm, ty, Event::NewIndex, key)?;
    if handler.is_function() { vm.pass_call_to(handler) } else { vm.set_index(handler, key, value).map(|()| 0) }
}

fn new_index_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let value = Some(call.argument(3)).filter(|&value| !may_make_callback(value))?;
    Ffi::new(vm).set(call.argument(1), call.argument(2), value).ok()?.is_none().then_some(0)
}
