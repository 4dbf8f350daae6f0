//! The metatable of each type of userdata. Lua code cannot get at it.

use super::{UserData, UserDataRegistry, short_name};
use crate::state::Context;
use crate::state::callback::{cell_of, guard};
use crate::state::cell::{Brand, ContentOf, Tenure};
use crate::{Error, Result, Table, Value};
use perilune_vm::call::Continuation;
use perilune_vm::{self as vm, Event, Leaf, NativeInfo, Vm};
use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;

/// What the userdata of one Rust type have in common.
#[derive(Clone, Copy)]
pub struct Class {
    pub metatable: vm::Table,
    pub brand: Brand,
    /// Whether it was made for a value of a type that has declared nothing yet.
    is_bare: bool,
}

impl Class {
    pub fn with_brand(self, brand: Brand) -> Class {
        Class { brand, ..self }
    }
}

/// The metatables here are permanent objects.
#[derive(Default)]
pub struct Classes {
    by_type: RefCell<HashMap<TypeId, Class, foldhash::fast::RandomState>>,
    last_brand: Cell<Brand>,
}

impl Classes {
    #[inline]
    pub fn of<T: 'static>(&self) -> Option<Class> {
        self.by_type.borrow().get(&TypeId::of::<T>()).copied()
    }

    fn new_brand(&self) -> Brand {
        self.last_brand.update(Brand::next);
        self.last_brand.get()
    }
}

/// The upvalues of the two natives below: the accessors by name, the type's own metamethod, and the members.
const ACCESSORS: usize = 0;
const FALLBACK: usize = 1;
const MEMBERS: usize = 2;

static INDEX: NativeInfo = NativeInfo::new(index).with_leaf(index_member);
static NEW_INDEX: NativeInfo = NativeInfo::new(new_index);

#[inline]
fn look_up(native: vm::Native, upvalue: usize, key: vm::Value) -> vm::Value {
    native.upvalue(upvalue).as_table().map_or(vm::Value::NIL, |table| table.get(key))
}

fn index_member(_: &mut Vm, call: Leaf) -> Option<usize> {
    call.give(Some(look_up(call.native()?, MEMBERS, call.argument(2))).filter(|member| !member.is_nil())?)
}

/// Runs the accessor for the key, or else the type's own metamethod if that is a function.
#[inline]
fn access(vm: &mut Vm) -> Option<vm::Result<usize>> {
    let native = vm.current_native();
    let function = Some(look_up(native, ACCESSORS, vm.argument(2))).filter(|accessor| !accessor.is_nil());
    let function = function.unwrap_or(native.upvalue(FALLBACK));
    match cell_of(function).filter(|cell| cell.is_runnable()) {
        Some(cell) => Some(guard(vm, cell.state(), |context| cell.run(context).unwrap_or(Ok(0)))),
        None => function.is_function().then(|| call_in_own_frame(vm, function)),
    }
}

/// For a function that may yield or wait.
fn call_in_own_frame(vm: &mut Vm, function: vm::Value) -> vm::Result<usize> {
    vm.insert(1, function)?;
    vm.call_yieldable(vm.height() - 1, Some(1), Continuation { function: |_, _, _| Ok(1), data: [0; 2] })
}

fn index(vm: &mut Vm) -> vm::Result<usize> {
    match look_up(vm.current_native(), MEMBERS, vm.argument(2)) {
        member if member.is_nil() => access(vm).unwrap_or_else(|| match vm.current_native().upvalue(FALLBACK) {
            fallback if fallback.is_nil() => Ok(0),
            fallback => vm.index(fallback, vm.argument(2)).and_then(|value| vm.give(value)),
        }),
        member => vm.give(member),
    }
}

fn new_index(vm: &mut Vm) -> vm::Result<usize> {
    access(vm).unwrap_or_else(|| {
        let fallback = vm.current_native().upvalue(FALLBACK);
        if !fallback.is_nil() {
            return vm.set_index_retrying(fallback, vm.argument(2), vm.argument(3)).map(|()| 0);
        }
        let key = vm.coerce_to_string(vm.argument(2))?;
        let key = key.as_ref().map_or(&b"?"[..], |key| key.bytes());
        Err(vm.error([b"attempt to set field '", key, b"' of a ", &vm.argument_type_name(vm.argument(1))].concat()))
    })
}

impl Context<'_> {
    /// A userdata that owns `value`, with its type's metatable.
    #[inline]
    pub(crate) fn new_object<T: UserData + Send + 'static>(self, value: T) -> Result<vm::Userdata> {
        // SAFETY: `T` is `Send`, and the class is its own.
        unsafe { self.new_instance(value, ContentOf::userdata(), self.class_of::<T>()?, Tenure::Owned) }
    }

    /// # Safety
    /// As for [`Context::new_userdata`], with the brand of `class`, whose metatable is kept alive.
    #[inline]
    pub(crate) unsafe fn new_instance<T>(
        self,
        value: T,
        content: ContentOf<T>,
        class: Class,
        tenure: Tenure,
    ) -> Result<vm::Userdata> {
        // SAFETY: the caller's promise.
        let userdata = unsafe { self.new_userdata(value, content, class.brand, tenure) }?;
        self.with_vm(|vm| vm.set_metatable(userdata.into(), Some(class.metatable)));
        Ok(userdata)
    }

    #[inline]
    pub(crate) fn class_of<T: UserData + 'static>(self) -> Result<Class> {
        let known = self.state().classes.of::<T>().filter(|class| !class.is_bare);
        known.map_or_else(|| self.register::<T>(&super::name_of::<T>(), false, super::declare_all), Ok)
    }

    /// The class of a type that need not be a [`UserData`].
    pub(crate) fn class_of_any<T: 'static>(self) -> Result<Class> {
        self.state().classes.of::<T>().map_or_else(|| self.register::<T>(&short_name::<T>(), true, |_| ()), Ok)
    }

    /// Gives a type a new class. Older userdata keep their metatable, and accept the new methods.
    #[cold]
    pub(crate) fn register<T: 'static>(
        self,
        name: &str,
        is_bare: bool,
        declare: impl FnOnce(&mut UserDataRegistry<T>),
    ) -> Result<Class> {
        /// Forgets a class that an error or a panic left unfinished, but not its brand.
        struct Unfinished<'a>(&'a Classes, TypeId, Option<Class>);

        impl Drop for Unfinished<'_> {
            fn drop(&mut self) {
                if let Some(class) = self.0.by_type.borrow_mut().get_mut(&self.1) {
                    *class = self.2.unwrap_or(Class { is_bare: true, ..*class });
                }
            }
        }

        // It is known before it is filled, since a constant field may be of the type itself.
        let (classes, metatable) = (&self.state().classes, self.allocate(|vm| vm.new_table())?);
        let (metatable, older) = (self.with_vm(|vm| vm.make_permanent(metatable)), classes.of::<T>());
        let class = Class { metatable, brand: older.map_or_else(|| classes.new_brand(), |it| it.brand), is_bare };
        classes.by_type.borrow_mut().insert(TypeId::of::<T>(), class);
        let unfinished = Unfinished(classes, TypeId::of::<T>(), older);
        // SAFETY: the brand is the type's.
        unsafe { self.fill(class, name, declare) }?;
        std::mem::forget(unfinished);
        Ok(class)
    }

    /// A class for one value, whose type may have lifetimes. Its metatable is left on the stack.
    pub(crate) fn private_class<T>(self, name: &str, declare: impl FnOnce(&mut UserDataRegistry<T>)) -> Result<Class> {
        let metatable = self.allocate(|vm| vm.new_table())?;
        self.push(metatable)?;
        let class = Class { metatable, brand: self.state().classes.new_brand(), is_bare: false };
        // SAFETY: no cell has the brand yet, and `new_instance` demands a `T` for it.
        unsafe { self.fill(class, name, declare) }.map(|()| class)
    }

    /// # Safety
    /// Every cell of the class's brand holds a `T`.
    unsafe fn fill<T>(self, class: Class, name: &str, declare: impl FnOnce(&mut UserDataRegistry<T>)) -> Result<()> {
        let metatable = Table(self.root(class.metatable));
        // First of all, since the declarations may run Lua code.
        metatable.raw_set(Event::Metatable.name(), false)?;
        metatable.raw_set(Event::Name.name(), name)?;
        // SAFETY: the caller's promise.
        let mut registry = unsafe { UserDataRegistry::new(self.lua(), class.brand, name, metatable) }?;
        declare(&mut registry);
        registry.outcome?;
        self.lua().enter(|context| context.finish_metatable(&registry.tables))
    }

    fn finish_metatable(self, [members, getters, setters, metatable]: &[Table; 4]) -> Result<()> {
        for (event, info, accessors) in [(Event::Index, &INDEX, getters), (Event::NewIndex, &NEW_INDEX, setters)] {
            let fallback: Value = metatable.raw_get(event.name())?;
            if !matches!(fallback, Value::Nil | Value::Table(_) | Value::Function(_)) {
                let (method, message) = (event.name().into(), Some("table or function expected".into()));
                return Err(Error::MetaMethodTypeError { method, type_name: fallback.type_name(), message });
            } else if !accessors.is_empty()? || !fallback.is_nil() {
                let upvalues = [self.keep(accessors)?, self.keep(fallback)?, self.keep(members)?];
                let native = self.allocate(|vm| vm.new_native(info, &upvalues))?;
                metatable.raw_set(event.name(), self.adopt(native.into()))?;
            } else if event == Event::Index {
                metatable.raw_set(event.name(), members)?;
            }
        }
        Ok(())
    }
}
