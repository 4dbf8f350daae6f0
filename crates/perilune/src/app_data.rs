//! Values of the host's that a state carries, one of each type.

use crate::state::Hold;
use crate::{Error, Lua, Result};
use std::any::{Any, TypeId};
use std::cell::{Cell, Ref, RefCell, RefMut};
use std::collections::HashMap;
use std::fmt;
use std::ops::{Deref, DerefMut};

type Entry = RefCell<Box<dyn Any>>;
type Entries = HashMap<TypeId, Entry, foldhash::fast::RandomState>;

/// Used only under the state's lock.
#[derive(Default)]
pub(crate) struct AppData {
    entries: RefCell<Entries>,
    /// The last of a closed state may be dropped on any thread, so it takes no more.
    is_closed: Cell<bool>,
}

impl AppData {
    pub fn clear(&self) {
        self.is_closed.set(true);
        // Guards hold the lock, so none is left when the state closes.
        drop(self.entries.take());
    }
}

/// What keeps a value in its place, and other threads away from it.
struct Keeper<'a> {
    _entries: Ref<'a, Entries>,
    _hold: Hold<'a>,
}

macro_rules! guards {
    ($($(#[$attribute:meta])* $guard:ident $inner:ident)*) => {$(
        $(#[$attribute])*
        pub struct $guard<'a, T> {
            value: $inner<'a, T>,
            _keeper: Keeper<'a>,
        }

        impl<T> Deref for $guard<'_, T> {
            type Target = T;

            fn deref(&self) -> &T {
                &self.value
            }
        }

        impl<T: fmt::Debug> fmt::Debug for $guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                T::fmt(self, f)
            }
        }

        impl<T: fmt::Display> fmt::Display for $guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                T::fmt(self, f)
            }
        }
    )*};
}

guards! {
    /// A shared borrow of app data. Other threads wait for the state while it lasts, and it cannot go to one:
    ///
    /// ```compile_fail,E0277
    /// let lua = perilune::Lua::new();
    /// let data = lua.app_data_ref::<u32>();
    /// std::thread::scope(|threads| drop(threads.spawn(move || drop(data))));
    /// ```
    AppDataRef Ref
    /// A mutable borrow of app data. Other threads wait for the state while it lasts.
    AppDataRefMut RefMut
}

impl<T> DerefMut for AppDataRefMut<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

const BORROWED: Error = Error::InUse("the app data is already borrowed");
const KEYED_BY_TYPE: &str = "each value is under its own type";

fn unbox<T: 'static>(entry: RefCell<Box<dyn Any>>) -> T {
    *entry.into_inner().downcast().expect(KEYED_BY_TYPE)
}

impl Lua {
    /// Gives the state a value that all callbacks can get at by its type, and returns the one that it replaces.
    ///
    /// ```
    /// struct Score(u32);
    ///
    /// let lua = perilune::Lua::new();
    /// lua.set_app_data(Score(0));
    /// let award = lua.create_function(|lua, points: u32| Ok(lua.app_data_mut::<Score>().unwrap().0 += points))?;
    /// award.call::<()>(3)?;
    /// assert_eq!(lua.app_data_ref::<Score>().unwrap().0, 3);
    /// # Ok::<(), perilune::Error>(())
    /// ```
    ///
    /// # Panics
    /// Where [`Lua::try_set_app_data`] fails.
    #[track_caller]
    pub fn set_app_data<T: Send + 'static>(&self, data: T) -> Option<T> {
        self.try_set_app_data(data).ok().expect("no app data is borrowed, and the state is open")
    }

    /// Like [`Lua::set_app_data`], but gives the value back while any app data is borrowed, or if the state has closed.
    pub fn try_set_app_data<T: Send + 'static>(&self, data: T) -> Result<Option<T>, T> {
        // SAFETY: `T` is `Send`.
        unsafe { self.insert_app_data(data) }
    }

    /// # Safety
    /// `T` is `Send` unless the state is local.
    pub(crate) unsafe fn insert_app_data<T: 'static>(&self, data: T) -> Result<Option<T>, T> {
        let (Ok(_hold), all) = (self.state().hold(), &self.state().app_data) else { return Err(data) };
        match all.entries.try_borrow_mut() {
            Ok(mut entries) if !all.is_closed.get() => {
                Ok(entries.insert(TypeId::of::<T>(), RefCell::new(Box::new(data))).map(unbox))
            }
            _ => Err(data),
        }
    }

    /// Takes the value of a type out of the state.
    ///
    /// # Panics
    /// If any app data is borrowed, or this is not a local state's thread.
    #[track_caller]
    pub fn remove_app_data<T: 'static>(&self) -> Option<T> {
        let _hold = self.state().hold().expect("the state can be used from this thread");
        let removed = self.state().app_data.entries.borrow_mut().remove(&TypeId::of::<T>());
        removed.map(unbox)
    }

    fn app_data_entry<T: 'static>(&self) -> Result<Option<(&Entry, Keeper<'_>)>> {
        let (hold, entries) = (self.state().hold()?, self.state().app_data.entries.borrow());
        // SAFETY: the entry stays in place while the map is borrowed, and each guard drops its keeper last.
        let entry = entries.get(&TypeId::of::<T>()).map(|entry| unsafe { &*std::ptr::from_ref(entry) });
        let keeper = Keeper { _entries: entries, _hold: hold };
        Ok(entry.map(|entry| (entry, keeper)))
    }

    /// Borrows the value of a type, if the state has one.
    ///
    /// # Panics
    /// Where [`Lua::try_app_data_ref`] fails.
    #[track_caller]
    pub fn app_data_ref<T: 'static>(&self) -> Option<AppDataRef<'_, T>> {
        self.try_app_data_ref().expect("the app data can be borrowed")
    }

    /// Like [`Lua::app_data_ref`], but fails if the value is borrowed mutably.
    pub fn try_app_data_ref<T: 'static>(&self) -> Result<Option<AppDataRef<'_, T>>> {
        let Some((entry, keeper)) = self.app_data_entry::<T>()? else { return Ok(None) };
        let value = Ref::map(entry.try_borrow().map_err(|_| BORROWED)?, |any| any.downcast_ref().expect(KEYED_BY_TYPE));
        Ok(Some(AppDataRef { value, _keeper: keeper }))
    }

    /// Borrows the value of a type mutably, if the state has one.
    ///
    /// # Panics
    /// Where [`Lua::try_app_data_mut`] fails.
    #[track_caller]
    pub fn app_data_mut<T: 'static>(&self) -> Option<AppDataRefMut<'_, T>> {
        self.try_app_data_mut().expect("the app data can be borrowed")
    }

    /// Like [`Lua::app_data_mut`], but fails if the value is borrowed.
    pub fn try_app_data_mut<T: 'static>(&self) -> Result<Option<AppDataRefMut<'_, T>>> {
        let Some((entry, keeper)) = self.app_data_entry::<T>()? else { return Ok(None) };
        let any = entry.try_borrow_mut().map_err(|_| BORROWED)?;
        Ok(Some(AppDataRefMut {
            value: RefMut::map(any, |any| any.downcast_mut().expect(KEYED_BY_TYPE)),
            _keeper: keeper,
        }))
    }
}
