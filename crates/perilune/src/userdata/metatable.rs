//! The metatable of a type of userdata. Lua code cannot get at it.

use super::{UserData, UserDataFields, UserDataMethods, name_of};
use crate::state::Context;
use crate::state::callback::{Callback, cell_of};
use crate::{IntoLua, Result, Table};
use perilune_vm::{self as vm, Event, Leaf, NativeInfo, Vm};
use std::any::TypeId;

/// Which table a declaration goes into.
#[derive(Clone, Copy)]
pub enum Place {
    Member,
    Getter,
    Setter,
    Metatable,
}

/// What the public traits are built on. Other crates cannot name it, which seals them.
pub trait Declare<T> {
    #[doc(hidden)]
    fn declare<V: IntoLua>(&mut self, place: Place, name: &str, make: impl FnOnce(Context) -> Result<V>);

    #[doc(hidden)]
    fn callback(&mut self, place: Place, name: &str, body: impl Callback + Send + 'static) {
        self.declare(place, name, |context| context.new_function(body));
    }
}

struct Declarations<'a> {
    context: Context<'a>,
    /// By [`Place`].
    tables: [Table; 4],
    /// The first failure, after which nothing is added.
    outcome: Result<()>,
}

impl<T> Declare<T> for Declarations<'_> {
    fn declare<V: IntoLua>(&mut self, place: Place, name: &str, make: impl FnOnce(Context) -> Result<V>) {
        if self.outcome.is_ok() {
            self.outcome = make(self.context).and_then(|value| self.tables[place as usize].raw_set(name, value));
        }
    }
}

impl<T> UserDataMethods<T> for Declarations<'_> {}
impl<T> UserDataFields<T> for Declarations<'_> {}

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

/// Runs the accessor for the key, or else the type's own metamethod.
#[inline]
fn access(vm: &mut Vm) -> Option<vm::Result<usize>> {
    let native = vm.current_native();
    cell_of(look_up(native, ACCESSORS, vm.argument(2))).or_else(|| cell_of(native.upvalue(FALLBACK)))?.run(vm)
}

fn index(vm: &mut Vm) -> vm::Result<usize> {
    match look_up(vm.current_native(), MEMBERS, vm.argument(2)) {
        member if member.is_nil() => access(vm).unwrap_or(Ok(0)),
        member => vm.give(member),
    }
}

fn new_index(vm: &mut Vm) -> vm::Result<usize> {
    access(vm).unwrap_or_else(|| {
        let key = vm.coerce_to_string(vm.argument(2))?;
        let key = key.as_ref().map_or(&b"?"[..], |key| key.bytes());
        Err(vm.error([b"attempt to set field '", key, b"' of a ", &vm.argument_type_name(vm.argument(1))].concat()))
    })
}

impl Context<'_> {
    /// A userdata that owns `value`, with its type's metatable.
    #[inline]
    pub(crate) fn new_object<T: UserData + Send + 'static>(self, value: T) -> Result<vm::Userdata> {
        let metatable = self.metatable_for::<T>()?;
        let userdata = self.new_userdata(value)?;
        self.with_vm(|vm| vm.set_metatable(userdata.into(), Some(metatable)));
        Ok(userdata)
    }

    #[inline]
    pub(crate) fn metatable_for<T: UserData + 'static>(self) -> Result<vm::Table> {
        let known = self.state().metatables.borrow().get(&TypeId::of::<T>()).copied();
        known.map_or_else(|| self.new_metatable::<T>(), Ok)
    }

    #[cold]
    fn new_metatable<T: UserData + 'static>(self) -> Result<vm::Table> {
        /// Forgets a metatable that an error or a panic left unfinished.
        struct Unfinished<'a>(Context<'a>, TypeId);

        impl Drop for Unfinished<'_> {
            fn drop(&mut self) {
                self.0.state().metatables.borrow_mut().remove(&self.1);
            }
        }

        // It is known before it is filled, since a constant field may be of the type itself.
        let metatable = self.allocate(|vm| vm.new_table())?;
        self.state().metatables.borrow_mut().insert(TypeId::of::<T>(), self.with_vm(|vm| vm.make_permanent(metatable)));
        let unfinished = Unfinished(self, TypeId::of::<T>());
        let (lua, handle) = (self.lua(), Table(self.root(metatable)));
        // First of all, since the declarations may run Lua code.
        handle.raw_set(Event::Metatable.name(), false)?;
        handle.raw_set(Event::Name.name(), name_of::<T>())?;
        let tables = [lua.create_table()?, lua.create_table()?, lua.create_table()?, handle];
        let mut declarations = Declarations { context: self, tables, outcome: Ok(()) };
        T::add_fields(&mut declarations);
        T::add_methods(&mut declarations);
        declarations.outcome?;
        lua.enter(|context| context.finish_metatable(&declarations.tables))?;
        std::mem::forget(unfinished);
        Ok(metatable)
    }

    fn finish_metatable(self, [members, getters, setters, metatable]: &[Table; 4]) -> Result<()> {
        for (event, info, accessors) in [(Event::Index, &INDEX, getters), (Event::NewIndex, &NEW_INDEX, setters)] {
            let fallback: crate::Value = metatable.raw_get(event.name())?;
            if !accessors.is_empty()? || !fallback.is_nil() {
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
