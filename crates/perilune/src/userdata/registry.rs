//! Where the declarations of a type are gathered, and the functions that they become.

use super::{UserDataFields, UserDataMethods};
use crate::state::Context;
use crate::state::callback::{Callback, cell_of};
use crate::state::cell::{Brand, RustCell};
use crate::{Error, Function, IntoLua, Lua, Result, Table};
use perilune_vm::Held;
use std::cell::{OnceCell, RefCell};
use std::marker::PhantomData;
use std::sync::Arc;

/// Which table a declaration goes into.
#[derive(Clone, Copy)]
pub enum Place {
    Member,
    Getter,
    Setter,
    Metatable,
}

/// Takes the fields and methods of a type, by [`UserDataFields`] and [`UserDataMethods`].
///
/// See [`UserData::register`](crate::UserData::register) and [`Lua::register_userdata_type`].
pub struct UserDataRegistry<T> {
    lua: Lua,
    brand: Brand,
    name: Arc<str>,
    /// By [`Place`].
    pub(super) tables: [Table; 4],
    /// The first failure, after which nothing is added.
    pub(super) outcome: Result<()>,
    /// What makes the declarations, if it can be run again.
    pub(super) declare_again: Option<fn(&mut UserDataRegistry<T>)>,
}

/// What the public traits are built on. Other crates cannot name it, which seals them.
pub trait Declare<T> {
    #[doc(hidden)]
    fn registry(&mut self) -> &mut UserDataRegistry<T>;
}

impl<T> Declare<T> for UserDataRegistry<T> {
    fn registry(&mut self) -> &mut UserDataRegistry<T> {
        self
    }
}

impl<T> UserDataMethods<T> for UserDataRegistry<T> {}
impl<T> UserDataFields<T> for UserDataRegistry<T> {}

impl<T> std::fmt::Debug for UserDataRegistry<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("UserDataRegistry").field("name", &self.name).finish_non_exhaustive()
    }
}

impl<T> UserDataRegistry<T> {
    /// # Safety
    /// Every cell of `brand` holds a `T`.
    pub(super) unsafe fn new(lua: &Lua, brand: Brand, name: &str, metatable: Table) -> Result<UserDataRegistry<T>> {
        let tables = [lua.create_table()?, lua.create_table()?, lua.create_table()?, metatable];
        Ok(UserDataRegistry {
            lua: lua.clone(),
            brand,
            name: name.into(),
            tables,
            outcome: Ok(()),
            declare_again: None,
        })
    }

    pub(super) fn declare<V: IntoLua>(&mut self, place: Place, name: &str, make: impl FnOnce(Context) -> Result<V>) {
        if self.outcome.is_ok() {
            self.outcome = self.lua.enter(|context| self.tables[place as usize].raw_set(name, make(context)?));
        }
    }

    /// # Safety
    /// All that `body` owns is `Send + 'static`, or is a [`Receiver`] or an [`Exclusive`] of such a closure.
    pub(super) unsafe fn callback<const AWAITS: bool>(&mut self, place: Place, name: &str, body: impl Callback) {
        // SAFETY: the caller's promise. Those two own no `T`.
        self.declare(place, name, |context| unsafe { context.new_function::<_, AWAITS>(body) });
    }

    pub(super) fn receiver(&self, method: &str) -> Receiver<T> {
        Receiver { brand: self.brand, names: (self.name.clone(), method.into()), kind: PhantomData }
    }

    pub(super) fn exclusive<F>(&self, place: Place, name: &str, function: F) -> Exclusive<T, F> {
        let declare_again = self.declare_again.filter(|_| size_of::<F>() == 0);
        Exclusive {
            function: function.into(),
            receiver: self.receiver(name),
            place,
            declare_again,
            twin: OnceCell::new(),
        }
    }
}

/// How a method gets at its `self`.
pub(super) struct Receiver<T> {
    brand: Brand,
    /// Of the type and of the method.
    names: (Arc<str>, Box<str>),
    kind: PhantomData<fn(T) -> T>,
}

impl<T> Receiver<T> {
    pub fn name(&self) -> &str {
        &self.names.1
    }

    #[inline]
    pub fn find(&self, context: Context) -> Result<This<T>> {
        let cell = RustCell::of(context.at(1).0).filter(|cell| cell.has_brand(self.brand));
        cell.map(|cell| This(cell, PhantomData)).ok_or_else(|| self.refuse(context))
    }

    #[cold]
    fn refuse(&self, context: Context) -> Error {
        self.blame(context.not_of_type(&self.names.0, context.at(1)))
    }

    #[cold]
    pub fn blame(&self, cause: Error) -> Error {
        let to = Some(format!("{}.{}", self.names.0, self.names.1));
        Error::BadArgument { to, pos: 1, name: Some("self".into()), cause: cause.into() }
    }
}

/// The cell of the running method's `self`, which holds a `T`.
pub(super) struct This<T>(Held<RustCell>, PhantomData<fn(T) -> T>);

impl<T> This<T> {
    #[inline]
    pub fn with<R>(&self, body: impl FnOnce(&T) -> R) -> Result<R> {
        // SAFETY: the brand has told the type.
        unsafe { self.0.with_unchecked(body) }
    }

    #[inline]
    pub fn with_mut<R>(&self, body: impl FnOnce(&mut T) -> R) -> Result<R> {
        // SAFETY: the brand has told the type.
        unsafe { self.0.with_mut_unchecked(body) }
    }

    pub fn take(&self) -> Result<T> {
        // SAFETY: the brand has told the type.
        unsafe { self.0.take() }
    }
}

/// A closure that may mutate, and so cannot be called from inside itself.
///
/// A method of one object often leads to the same method of another, though. So if the closure has no state, such a
/// call goes to a twin, which is made by declaring the type once more.
pub(super) struct Exclusive<T, F> {
    function: RefCell<F>,
    pub receiver: Receiver<T>,
    place: Place,
    declare_again: Option<fn(&mut UserDataRegistry<T>)>,
    twin: OnceCell<Function>,
}

impl<T, F> Exclusive<T, F> {
    #[inline]
    pub fn run(&self, context: Context, body: impl FnOnce(&mut F) -> Result<usize>) -> Result<usize> {
        match self.function.try_borrow_mut() {
            Ok(mut function) => body(&mut function),
            Err(_) => self.run_twin(context),
        }
    }

    #[cold]
    fn run_twin(&self, context: Context) -> Result<usize> {
        let twin = match self.twin.get() {
            Some(twin) => twin,
            None => {
                let made = self.make_twin(context.lua())?;
                self.twin.get_or_init(|| made)
            }
        };
        // In this frame, so that its errors and its traceback are those of the original.
        cell_of(context.resolve(&twin.0)?)
            .and_then(|cell| cell.run(context))
            .unwrap_or(Err(Error::RecursiveMutCallback))
    }

    fn make_twin(&self, lua: &Lua) -> Result<Function> {
        let (declare, (name, method)) = (self.declare_again.ok_or(Error::RecursiveMutCallback)?, &self.receiver.names);
        // SAFETY: the brand is that of the registry which made this closure.
        let mut registry = unsafe { UserDataRegistry::new(lua, self.receiver.brand, name, lua.create_table()?) }?;
        registry.declare_again = Some(declare);
        declare(&mut registry);
        registry.outcome?;
        registry.tables[self.place as usize].raw_get(&**method)
    }
}
