//! States that stay on their thread, and so can hold values that are not `Send`.
//!
//! Such a state's lock admits no other thread, and only a [`LocalLua`], which cannot leave its own, keeps it open. So
//! whatever it holds is used and dropped there. Handles may go anywhere, since they only point into it.

use crate::state::callback::{typed, unshared};
use crate::state::cell::ContentOf;
use crate::task::awaited;
use crate::{AnyUserData, Error, FromLuaMulti, Function, IntoLua, IntoLuaMulti, Lua, Result, UserData, Value};
use send_wrapper::SendWrapper;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

/// A state that stays on the thread that made it. Its closures, futures, userdata and app data need not be `Send`.
///
/// It dereferences to a [`Lua`] for everything else. Using that, or a handle, from another thread is an
/// [`Error::WrongThread`]. The state closes when the last clone of the `LocalLua` is dropped.
///
/// ```
/// use perilune::LocalLua;
/// use std::{cell::Cell, rc::Rc};
///
/// let (lua, clicks) = (LocalLua::new(), Rc::new(Cell::new(0)));
/// let counter = clicks.clone();
/// lua.globals().set("click", lua.create_function(move |_, ()| Ok(counter.set(counter.get() + 1)))?)?;
/// lua.load("click() click()").exec()?;
/// assert_eq!(clicks.get(), 2);
/// # Ok::<(), perilune::Error>(())
/// ```
///
/// It can be neither moved to another thread nor shared with one:
///
/// ```compile_fail,E0277
/// let lua = perilune::LocalLua::new();
/// std::thread::spawn(move || drop(lua));
/// ```
///
/// ```compile_fail,E0277
/// let lua = perilune::LocalLua::new();
/// std::thread::scope(|threads| drop(threads.spawn(|| drop(lua.clone()))));
/// ```
#[derive(Debug)]
#[repr(transparent)]
pub struct LocalLua(Lua, PhantomData<*const ()>);

/// Waives the need to be `Send` or `Sync`, for a conversion that then works only in a [`LocalLua`].
///
/// A callback returns `Local(value)` for a [`UserData`] that is not `Send`, and takes `Local<UserDataRef<T>>` for one
/// that is not `Sync`.
///
/// ```
/// use perilune::{Local, LocalLua, UserData, UserDataRef};
/// use std::rc::Rc;
///
/// struct Name(Rc<str>);
/// impl UserData for Name {}
///
/// let lua = LocalLua::new();
/// let copy = lua.create_function(|_, name: Local<UserDataRef<Name>>| Ok(Local(Name(name.0.0.clone()))))?;
/// copy.call::<()>(Local(Name("Ada".into())))?;
/// assert!(perilune::Lua::new().globals().set("name", Local(Name("Ada".into()))).is_err());
/// # Ok::<(), perilune::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Local<T>(pub T);

impl<T> Deref for Local<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Local<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: UserData + 'static> IntoLua for Local<T> {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.as_local()?.create_userdata(self.0).map(Value::UserData)
    }
}

impl Lua {
    /// The same state as a [`LocalLua`], if it is one and this is its thread. That is how a method gets at it.
    pub fn as_local(&self) -> Result<&LocalLua> {
        // SAFETY: the two have one layout, and the reference cannot leave this thread.
        self.state().is_at_home().then(|| unsafe { &*std::ptr::from_ref(self).cast() }).ok_or(Error::WrongThread)
    }
}

impl Deref for LocalLua {
    type Target = Lua;

    fn deref(&self) -> &Lua {
        &self.0
    }
}

impl Clone for LocalLua {
    fn clone(&self) -> LocalLua {
        LocalLua(self.0.share(), PhantomData)
    }
}

impl Default for LocalLua {
    fn default() -> LocalLua {
        LocalLua::new()
    }
}

impl LocalLua {
    /// The state is local to this thread.
    pub(crate) fn owning(lua: Lua) -> LocalLua {
        LocalLua(lua, PhantomData)
    }

    /// Like [`Lua::new`]. [`Builder::build_local`](crate::Builder::build_local) makes the other kinds.
    ///
    /// # Panics
    /// If the system refuses memory.
    pub fn new() -> LocalLua {
        Lua::builder().build_local().expect("a new state has enough memory")
    }

    /// Like [`Lua::create_function`]. The closure must still borrow nothing:
    ///
    /// ```compile_fail,E0373
    /// let local = 1;
    /// perilune::LocalLua::new().create_function(|_, ()| Ok(local + 1));
    /// ```
    pub fn create_function<F, A, R>(&self, function: F) -> Result<Function>
    where
        F: Fn(&LocalLua, A) -> Result<R> + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.function_from(function)
    }

    /// Like [`Lua::create_function_mut`].
    pub fn create_function_mut<F, A, R>(&self, function: F) -> Result<Function>
    where
        F: FnMut(&LocalLua, A) -> Result<R> + 'static,
        A: FromLuaMulti + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.function_from(unshared(function))
    }

    fn function_from<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        function: impl Fn(&LocalLua, A) -> Result<R> + 'static,
    ) -> Result<Function> {
        let body = typed(move |lua, arguments| function(lua.as_local()?, arguments));
        // SAFETY: the state is local, and the body owns only the closure.
        self.enter(|context| unsafe { context.new_function::<_, false>(body) })
    }

    /// Like [`Lua::create_async_function`].
    ///
    /// # Panics
    /// A task that waits for the future panics if it is polled or dropped on another thread.
    pub fn create_async_function<F, A, Fut, R>(&self, function: F) -> Result<Function>
    where
        F: Fn(LocalLua, A) -> Fut + 'static,
        A: FromLuaMulti,
        Fut: Future<Output = Result<R>> + 'static,
        R: IntoLuaMulti + 'static,
    {
        // A callback runs on the state's thread, and its `Lua` is no owner.
        let body = awaited(move |lua, arguments| SendWrapper::new(function(LocalLua::owning(lua), arguments)));
        // SAFETY: the state is local, and the body owns only the closure.
        self.enter(|context| unsafe { context.new_function::<_, true>(body) })
    }

    /// Like [`Lua::create_userdata`].
    pub fn create_userdata<T: UserData + 'static>(&self, value: T) -> Result<AnyUserData> {
        // SAFETY: the state is local, and the class is the type's.
        unsafe { self.own(value, ContentOf::userdata(), |context| context.class_of::<T>()) }
    }

    /// Like [`Lua::create_any_userdata`].
    pub fn create_any_userdata<T: 'static>(&self, value: T) -> Result<AnyUserData> {
        // SAFETY: the state is local, and the class is the type's.
        unsafe { self.own(value, ContentOf::any(), |context| context.class_of_any::<T>()) }
    }

    /// Like [`Lua::set_app_data`].
    ///
    /// # Panics
    /// If any app data is borrowed, or the state has closed.
    #[track_caller]
    pub fn set_app_data<T: 'static>(&self, data: T) -> Option<T> {
        // SAFETY: the state is local.
        unsafe { self.insert_app_data(data) }.ok().expect("no app data is borrowed, and the state is open")
    }
}
