//! The handle to a userdata.

use super::create::Proxy;
use super::{UserDataMetatable, UserDataOwned, UserDataRef, UserDataRefMut, short_name};
use crate::convert::Deferred;
use crate::state::cell::{RustCell, lent};
use crate::state::{Context, Raw, Root, Side};
use crate::{Error, FromLua, FromLuaMulti, IntoLua, IntoLuaMulti, Lua, LuaString, Result, Table, Value};
use perilune_vm::{Event, Held};
use std::any::TypeId;

/// A handle to a userdata of any type. Clones refer to the same userdata, and `==` is identity.
///
/// Borrows follow the rules of a `RefCell`, and one that breaks them is an error.
#[derive(Clone)]
pub struct AnyUserData(pub(crate) Root);

impl Context<'_> {
    #[cold]
    pub(super) fn not_of_type(self, name: &str, value: Raw) -> Error {
        Error::mismatch(value.0.lua_type().name(), name, format_args!("userdata (expected userdata of type '{name}')"))
    }

    /// The cell of a userdata that holds a `T`.
    #[inline]
    fn cell_of<T: 'static>(self, value: Raw) -> Result<Held<RustCell>> {
        RustCell::of(value.0).filter(|cell| cell.holds::<T>()).ok_or_else(|| self.lacks::<T>(value))
    }

    #[cold]
    fn lacks<T: 'static>(self, value: Raw) -> Error {
        if RustCell::of(value.0).is_some_and(|cell| cell.value().is_none()) {
            return Error::UserDataDestructed;
        }
        let class = self.state().classes.of::<T>();
        let name =
            class.and_then(|class| self.with_vm(|vm| vm.metamethod_in(class.metatable, Event::Name)).as_string());
        self.not_of_type(&name.map_or_else(short_name::<T>, |name| String::from_utf8_lossy(name.bytes()).into()), value)
    }

    /// Like [`Context::cell_of`], for a use that could outlast a scope.
    pub(super) fn owned_cell_of<T: 'static>(self, value: Raw) -> Result<Held<RustCell>> {
        let cell = self.cell_of::<T>(value)?;
        cell.value().ok_or(Error::UserDataDestructed)?;
        Some(cell).filter(|cell| cell.is_owned()).ok_or_else(lent)
    }
}

/// The index of a user value, as a key.
fn user_index(n: usize) -> Result<u16> {
    u16::try_from(n).ok().filter(|&n| n > 0).ok_or_else(|| Error::runtime("user value index out of bounds"))
}

impl AnyUserData {
    /// Defers [`Lua::create_any_userdata`] until there is a state.
    pub fn wrap<T: Send + 'static>(value: T) -> impl IntoLua {
        Deferred(move |lua: &Lua| lua.create_any_userdata(value).map(Value::UserData))
    }

    /// Runs `body` with the userdata on the stack.
    pub(crate) fn enter<R>(&self, body: impl FnOnce(Context, Raw) -> Result<R>) -> Result<R> {
        self.0.state().enter(|context| body(context, Raw(context.keep(self)?)))
    }

    /// Like [`AnyUserData::enter`], for a body that asks for one type.
    fn enter_typed<R>(&self, body: impl FnOnce(Context, Raw) -> Result<R>) -> Result<R> {
        self.enter(body).map_err(|error| match error {
            Error::FromLuaConversionError { .. } => Error::UserDataTypeMismatch,
            error => error,
        })
    }

    /// The cell, if the userdata holds a Rust value, or did.
    fn with_cell<R>(&self, body: impl FnOnce(Context, Raw, &RustCell) -> Result<R>) -> Result<R> {
        self.enter(|context, this| body(context, this, &*RustCell::of(this.0).ok_or(Error::UserDataTypeMismatch)?))
    }

    /// Whether the userdata holds a `T` that has not been taken.
    pub fn is<T: 'static>(&self) -> bool {
        self.type_id() == Some(TypeId::of::<T>())
    }

    /// Whether the userdata is the [proxy](Lua::create_proxy) of `T`.
    pub fn is_proxy<T: 'static>(&self) -> bool {
        self.is::<Proxy<T>>()
    }

    /// The type of the value. Nothing if it is gone, is not a Rust value, or belongs to a scope.
    pub fn type_id(&self) -> Option<TypeId> {
        self.with_cell(|_, _, cell| Ok(cell.value().and(cell.type_id()))).ok()?
    }

    /// The `__name` of its metatable, or else "userdata".
    pub fn type_name(&self) -> Result<LuaString> {
        self.enter(|context, this| {
            let name = context.with_vm(|vm| vm.metamethod(this.0, Event::Name)).as_string();
            name.map_or_else(|| context.lua().create_string("userdata"), |name| Ok(LuaString(context.root(name))))
        })
    }

    /// Borrows the value until the guard is dropped. For a type that is not `Sync`, or a value that is lent to a
    /// scope, use [`AnyUserData::borrow_scoped`].
    pub fn borrow<T: Sync + 'static>(&self) -> Result<UserDataRef<T>> {
        self.enter_typed(UserDataRef::read)
    }

    /// Borrows the value mutably until the guard is dropped. For a value that is lent to a scope, use
    /// [`AnyUserData::borrow_mut_scoped`].
    pub fn borrow_mut<T: 'static>(&self) -> Result<UserDataRefMut<T>> {
        self.enter_typed(UserDataRefMut::read)
    }

    /// Borrows the value for the length of a call.
    pub fn borrow_scoped<T: 'static, R>(&self, body: impl FnOnce(&T) -> R) -> Result<R> {
        self.enter_typed(|context, this| context.cell_of::<T>(this)?.with(body))
    }

    /// Borrows the value mutably for the length of a call.
    pub fn borrow_mut_scoped<T: 'static, R>(&self, body: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.enter_typed(|context, this| context.cell_of::<T>(this)?.with_mut(body))
    }

    /// Moves the value out. Any later use of the userdata is an error. Its user values stay.
    pub fn take<T: 'static>(&self) -> Result<T> {
        self.enter_typed(UserDataOwned::read).map(|owned| owned.0)
    }

    /// Drops the value, whatever its type: now, or with the last guard that borrows it. Any later use of the userdata
    /// is an error. It fails inside a method of the value.
    pub fn destroy(&self) -> Result<()> {
        self.with_cell(|_, _, cell| cell.destroy())
    }

    /// The metatable of a userdata that holds a Rust value.
    pub fn metatable(&self) -> Result<UserDataMetatable> {
        self.with_cell(|context, this, cell| {
            let metatable = cell.value().and(context.with_vm(|vm| vm.metatable_of(this.0)));
            Ok(UserDataMetatable(Table(context.root(metatable.ok_or(Error::UserDataDestructed)?))))
        })
    }

    fn attached<V: FromLua>(&self, key: impl IntoLua) -> Result<V> {
        self.enter(|context, _| match context.side_table(Side::UserValues)?.raw_get::<Option<Table>>(self)? {
            Some(values) => values.raw_get(key),
            None => V::from_lua(Value::Nil, context.lua()),
        })
    }

    fn attach(&self, key: impl IntoLua, value: impl IntoLua) -> Result<()> {
        self.enter(|context, _| {
            let all = context.side_table(Side::UserValues)?;
            let values = all.raw_get::<Option<Table>>(self)?.map_or_else(|| context.lua().create_table(), Ok)?;
            all.raw_set(self, &values).and_then(|()| values.raw_set(key, value))
        })
    }

    /// Attaches a Lua value, which lives as long as the userdata does. Scripts cannot get at it.
    pub fn set_user_value(&self, value: impl IntoLua) -> Result<()> {
        self.set_nth_user_value(1, value)
    }

    /// The value of [`AnyUserData::set_user_value`], or `nil`.
    pub fn user_value<V: FromLua>(&self) -> Result<V> {
        self.nth_user_value(1)
    }

    /// Attaches one of several values, numbered from 1 to 65,535.
    pub fn set_nth_user_value(&self, n: usize, value: impl IntoLua) -> Result<()> {
        self.attach(user_index(n)?, value)
    }

    /// The value of [`AnyUserData::set_nth_user_value`], or `nil`.
    pub fn nth_user_value<V: FromLua>(&self, n: usize) -> Result<V> {
        self.attached(user_index(n)?)
    }

    /// Attaches a value under a name.
    pub fn set_named_user_value(&self, name: &str, value: impl IntoLua) -> Result<()> {
        self.attach(name, value)
    }

    /// The value of [`AnyUserData::set_named_user_value`], or `nil`.
    pub fn named_user_value<V: FromLua>(&self, name: &str) -> Result<V> {
        self.attached(name)
    }

    /// `userdata[key]`.
    pub fn get<V: FromLua>(&self, key: impl IntoLua) -> Result<V> {
        self.enter(|context, this| V::read(context, Raw(context.index(this.0, context.keep(key)?)?)))
    }

    /// `userdata[key] = value`.
    pub fn set(&self, key: impl IntoLua, value: impl IntoLua) -> Result<()> {
        self.enter(|context, this| context.assign(this.0, context.keep(key)?, context.keep(value)?))
    }

    /// `userdata:name(arguments)`.
    pub fn call_method<R: FromLuaMulti>(&self, name: &str, arguments: impl IntoLuaMulti) -> Result<R> {
        self.enter(|context, this| context.call_method(this.0, name, arguments))
    }
}
