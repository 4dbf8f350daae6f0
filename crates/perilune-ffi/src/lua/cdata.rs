//! The cdata object.

use super::memory::Address;
use super::{Fault, Ffi, Result, State};
use crate::types::{Kind, Scalar, TypeId};
use perilune_vm::object::UserdataClass;
use perilune_vm::{Userdata, Value};

pub static CDATA: UserdataClass = UserdataClass { type_name: Some("cdata"), ..UserdataClass::PLAIN };

/// What the heap gives every object.
pub const HEAP_ALIGNMENT: u32 = 16;

/// A userdata's `c_type` holds, from the low bits up: that it is C data (1), that it stands for the type itself (1),
/// the logarithm of its alignment if the heap's is too little (4), and the type's id.
const IS_CTYPE: u32 = 2;
const ALIGNMENT_SHIFT: u32 = 2;
const TYPE_SHIFT: u32 = 6;

pub fn instance_tag(ty: TypeId) -> u32 {
    ty.0 << TYPE_SHIFT | 1
}

/// An instance of a C type, or a ctype.
#[derive(Clone, Copy)]
pub struct Cdata(pub Userdata);

/// An object in C's memory.
#[derive(Clone, Copy)]
pub struct Place {
    pub ty: TypeId,
    pub address: Address,
}

impl Cdata {
    #[inline]
    pub fn from_value(value: Value) -> Option<Cdata> {
        value.as_userdata().filter(|userdata| userdata.c_type != 0).map(Cdata)
    }

    #[inline]
    pub fn ty(self) -> TypeId {
        TypeId(self.0.c_type >> TYPE_SHIFT)
    }

    #[inline]
    pub fn is_ctype(self) -> bool {
        self.0.c_type & IS_CTYPE != 0
    }

    /// How many bytes were added to make room for alignment.
    #[inline]
    fn slack(self) -> u64 {
        (1 << (self.0.c_type >> ALIGNMENT_SHIFT & 15)) - 1
    }

    #[inline]
    pub fn payload(self) -> Address {
        Address((self.0.data() as u64 + self.slack()) & !self.slack())
    }

    pub fn size(self) -> u32 {
        (self.0.size() as u64 - self.slack()) as u32
    }
}

impl From<Cdata> for Value {
    #[inline]
    fn from(cdata: Cdata) -> Value {
        cdata.0.into()
    }
}

impl State {
    /// The object that a cdata holds or refers to. That of a function holds its address.
    #[inline]
    pub(super) fn place(&self, value: Value) -> Option<Place> {
        let cdata = Cdata::from_value(value).filter(|cdata| !cdata.is_ctype())?;
        Some(self.dereference(Place { ty: cdata.ty(), address: cdata.payload() }))
    }

    #[inline]
    pub(super) fn dereference(&self, place: Place) -> Place {
        match self.types.kind(place.ty) {
            Kind::Reference(ty) if matches!(self.types.kind(ty), Kind::Function(_)) => Place { ty, ..place },
            Kind::Reference(ty) => Place { ty, address: place.address.follow() },
            _ => place,
        }
    }

    /// What a pointer, array or function points to.
    #[inline]
    pub(super) fn target(&self, Place { ty, address }: Place) -> Option<Place> {
        Some(match self.types.kind(ty) {
            Kind::Pointer { target, size: 8 } => Place { ty: target, address: address.follow() },
            Kind::Pointer { target, .. } => Place { ty: target, address: Address(address.load(Scalar::U32)) },
            Kind::Array { element, .. } => Place { ty: element, address },
            Kind::Function(_) => Place { ty, address: address.follow() },
            _ => return None,
        })
    }
}

impl Ffi<'_> {
    /// A cdata whose `size` bytes are not yet initialized.
    #[inline]
    pub(super) fn allocate(&mut self, ty: TypeId, size: u32, alignment: u32) -> Result<Cdata> {
        let metatable = self.instance_metatable(ty)?;
        let alignment = if alignment > HEAP_ALIGNMENT { alignment } else { 1 };
        let tag = instance_tag(ty) | alignment.ilog2() << ALIGNMENT_SHIFT;
        // SAFETY: the class promises only room for the type in the tag. The bytes are C memory.
        Ok(Cdata(unsafe { self.vm.new_c_data(size as usize + alignment as usize - 1, &CDATA, tag, metatable) }?))
    }

    /// A cdata of a scalar type, or a reference or function, that holds `word`.
    #[inline]
    pub(super) fn box_word(&mut self, ty: TypeId, word: u64) -> Result<Value> {
        let cdata = self.allocate(ty, 8, 8)?;
        cdata.payload().store(Scalar::U64, word);
        Ok(cdata.into())
    }

    pub(super) fn box_copy(&mut self, place: Place) -> Result<Cdata> {
        let size = self.types.size(place.ty).ok_or_else(Fault::unknown_size)?;
        let cdata = self.allocate(place.ty, size, self.types.alignment(place.ty))?;
        cdata.payload().copy_from(place.address, size as usize);
        Ok(cdata)
    }

    /// The one object that stands for a type.
    pub(super) fn ctype(&mut self, ty: TypeId) -> Result<Cdata> {
        if let Some(ctype) = self.objects_of(ty).ctype {
            return Ok(ctype);
        }
        let metatable = self.ctype_metatable(ty)?;
        // SAFETY: a ctype has no bytes.
        let ctype = unsafe { self.vm.new_c_data(0, &CDATA, instance_tag(ty) | IS_CTYPE, metatable) }?;
        let ctype = Cdata(self.vm.make_permanent(ctype));
        Ok(*self.objects_of(ty).ctype.insert(ctype))
    }
}

/// The check that makes room for a type's id in a tag.
pub fn check_type_id(ty: TypeId) -> Result<()> {
    if ty.0 >> (32 - TYPE_SHIFT) == 0 { Ok(()) } else { Err(Fault::new("too many C types")) }
}
