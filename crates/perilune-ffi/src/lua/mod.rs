//! C data as Lua values.
//!
//! A cdata is a userdata that carries its type's id. Each type has a metatable of its own, so the interpreter's
//! ordinary feedback about metatables tells the JIT which C type an instruction meets.
//!
//! An operation borrows the state's [`State`] as an [`Ffi`], and gives it back before anything can run Lua code.

mod call;
pub mod callback;
mod cdata;
mod display;
pub mod exchange;
mod index;
mod initialize;
mod library;
mod memory;
mod metatable;
pub mod module;
mod number;
mod operators;
mod read;
mod reflection;
mod rules;
mod write;

use crate::abi::Interface;
use crate::types::{ABI, Field, Kind, RecordId, SignatureId, TypeId, Types};
use cdata::{Cdata, Place};
use foldhash::HashMap;
use perilune_intrinsics::Extension;
use perilune_intrinsics::c_data::CIntrinsic;
use perilune_vm::{Intrinsic, Raised, Str, Table, Value, Vm};
use std::cell::{RefCell, RefMut};
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

const METAMETHOD: Intrinsic = Extension::C(CIntrinsic::Metamethod).tag();

/// What has been made for one type. All its objects are permanent.
#[derive(Clone, Copy, Default)]
struct TypeObjects {
    metatable: Option<Table>,
    ctype: Option<Cdata>,
    reference: Option<TypeId>,
    pointer: Option<TypeId>,
}

pub struct State {
    types: Types,
    /// By type id, as far as needed.
    objects: Vec<TypeObjects>,
    /// By record id, as far as needed: the fields under their interned names.
    fields: Vec<Option<HashMap<Str, Field>>>,
    interfaces: HashMap<SignatureId, Rc<Interface>>,
    metatypes: metatable::Metatypes,
    callbacks: callback::Callbacks,
    /// From cdata, weakly, to what `ffi.gc` gave them.
    finalizers: Option<Table>,
    /// From the text of a type to its id.
    type_names: Option<Table>,
    /// The metatable of files.
    files: Option<Table>,
    /// The dialect's rule, for the answers to the JIT. It is set before the first cdata is made.
    has_integer_subtype: bool,
}

#[derive(Default)]
struct Attachment(RefCell<State>);

impl Default for State {
    fn default() -> State {
        State {
            types: Types::new(ABI),
            objects: Vec::new(),
            fields: Vec::new(),
            interfaces: HashMap::default(),
            metatypes: Default::default(),
            callbacks: Default::default(),
            finalizers: None,
            type_names: None,
            files: None,
            has_integer_subtype: true,
        }
    }
}

/// Why an operation failed. A message is raised only by a native's general form, so its leaf can decline instead.
enum Fault {
    Message(Box<str>),
    /// About the argument at this position.
    Argument(usize, Box<str>),
    Raised(Raised),
}

type Result<T, E = Fault> = std::result::Result<T, E>;

impl From<Raised> for Fault {
    fn from(raised: Raised) -> Fault {
        Fault::Raised(raised)
    }
}

impl Fault {
    #[cold]
    fn new(message: impl Into<Box<str>>) -> Fault {
        Fault::Message(message.into())
    }

    fn unknown_size() -> Fault {
        Fault::new("size of C type is unknown or too large")
    }

    fn read_only() -> Fault {
        Fault::new("attempt to write to constant location")
    }

    fn in_argument(self, position: usize) -> Fault {
        if let Fault::Message(message) = self { Fault::Argument(position, message) } else { self }
    }

    #[cold]
    fn raise(self, vm: &mut Vm) -> Raised {
        match self {
            Fault::Message(message) => vm.error(&*message),
            Fault::Argument(position, message) => vm.numbered_argument_error(position, &*message),
            Fault::Raised(raised) => raised,
        }
    }
}

struct Ffi<'a> {
    vm: &'a mut Vm,
    state: RefMut<'a, State>,
}

impl Deref for Ffi<'_> {
    type Target = State;

    #[inline]
    fn deref(&self) -> &State {
        &self.state
    }
}

impl DerefMut for Ffi<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut State {
        &mut self.state
    }
}

impl<'a> Ffi<'a> {
    #[inline]
    fn new(vm: &'a mut Vm) -> Ffi<'a> {
        let (vm, Attachment(state)) = vm.beside_attachment();
        Ffi { state: state.borrow_mut(), vm }
    }

    /// Runs `operation` for a native, and raises its fault.
    #[inline]
    fn run<T>(vm: &mut Vm, operation: impl FnOnce(&mut Ffi) -> Result<T>) -> perilune_vm::Result<T> {
        let result = operation(&mut Ffi::new(vm));
        result.map_err(|fault| fault.raise(vm))
    }

    /// Runs a native that has one result.
    #[inline]
    fn give<T: Into<Value>>(vm: &mut Vm, operation: impl FnOnce(&mut Ffi) -> Result<T>) -> perilune_vm::Result<usize> {
        let result = Ffi::run(vm, operation)?;
        vm.give(result)
    }

    fn permanent_table(&mut self) -> Result<Table> {
        let table = self.vm.new_dictionary(0)?;
        Ok(self.vm.make_permanent(table))
    }

    #[inline]
    fn field(&mut self, record: RecordId, name: Str) -> Result<Option<Field>> {
        match self.fields.get(record.0 as usize) {
            Some(Some(fields)) if name.is_short() => Ok(fields.get(&name).copied()),
            _ => self.field_by_bytes(record, name),
        }
    }

    #[cold]
    fn field_by_bytes(&mut self, id: RecordId, name: Str) -> Result<Option<Field>> {
        let State { types, fields, .. } = &mut *self.state;
        let record = types.record(id);
        if name.is_short() && record.size.is_some() {
            let mut interned = HashMap::default();
            for (name, &field) in &record.fields {
                let name = self.vm.new_string(name)?;
                interned.insert(self.vm.make_permanent(name), field);
            }
            fields.resize_with(fields.len().max(id.0 as usize + 1), || None);
            fields[id.0 as usize] = Some(interned);
        }
        Ok(record.fields.get(name.bytes()).copied())
    }
}

impl State {
    #[inline]
    fn objects_of(&mut self, ty: TypeId) -> &mut TypeObjects {
        if ty.0 as usize >= self.objects.len() {
            self.objects.resize(self.types.count(), TypeObjects::default());
        }
        &mut self.objects[ty.0 as usize]
    }

    #[inline]
    fn reference_to(&mut self, ty: TypeId) -> TypeId {
        self.objects_of(ty).reference.unwrap_or_else(|| {
            let reference = self.types.intern(Kind::Reference(ty));
            *self.objects_of(ty).reference.insert(reference)
        })
    }

    #[inline]
    fn pointer_to(&mut self, ty: TypeId) -> TypeId {
        self.objects_of(ty).pointer.unwrap_or_else(|| {
            let pointer = self.types.pointer_to(ty);
            *self.objects_of(ty).pointer.insert(pointer)
        })
    }

    /// What messages call the type of a value.
    fn describe(&self, value: Value) -> String {
        Cdata::from_value(value)
            .map_or(value.type_name().into(), |cdata| self.types.name(self.types.referent(cdata.ty())))
    }
}
