//! Borrows of the value in a userdata.

use crate::convert::read_value;
use crate::state::cell::RustCell;
use crate::state::{Context, Raw, Root};
use crate::{FromLua, Local, Lua, Result, Value};
use perilune_vm::Held;
use std::fmt;
use std::ops::{Deref, DerefMut};

/// Ends a borrow that lasts for one call.
struct Release<'a>(&'a RustCell);

impl Drop for Release<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.release();
    }
}

/// These run under the lock, with the userdata on the stack.
impl RustCell {
    #[inline]
    pub(crate) fn with<T: 'static, R>(&self, body: impl FnOnce(&T) -> R) -> Result<R> {
        assert!(self.holds::<T>());
        // SAFETY: that was just checked.
        unsafe { self.with_unchecked(body) }
    }

    /// # Safety
    /// The value is a `T`.
    #[inline]
    pub(crate) unsafe fn with_unchecked<T, R>(&self, body: impl FnOnce(&T) -> R) -> Result<R> {
        // SAFETY: the value is a `T`, and this shared borrow is counted. Others are on this thread, or else are
        // guards, which reach another only if `T` is `Sync`.
        self.with_address(|value| body(unsafe { &*value.cast() }))
    }

    /// Counts a shared borrow while `body` runs.
    #[inline]
    pub(crate) fn with_address<R>(&self, body: impl FnOnce(*const ()) -> R) -> Result<R> {
        let value = self.borrow(false)?;
        let _release = Release(self);
        Ok(body(value))
    }

    #[inline]
    pub(crate) fn with_mut<T: 'static, R>(&self, body: impl FnOnce(&mut T) -> R) -> Result<R> {
        assert!(self.holds::<T>());
        // SAFETY: that was just checked.
        unsafe { self.with_mut_unchecked(body) }
    }

    /// # Safety
    /// The value is a `T`.
    #[inline]
    pub(crate) unsafe fn with_mut_unchecked<T, R>(&self, body: impl FnOnce(&mut T) -> R) -> Result<R> {
        let value = self.borrow(true)?;
        let _release = Release(self);
        // SAFETY: the value is a `T`, and this is its only borrow.
        Ok(body(unsafe { &mut *value.cast() }))
    }
}

/// A borrow that lasts without the lock. Only values that the state owns have one.
struct Guard<T> {
    root: Root,
    cell: Held<RustCell>,
    value: *mut T,
}

impl<T: 'static> Guard<T> {
    fn new(context: Context, userdata: Raw, exclusive: bool) -> Result<Guard<T>> {
        let cell = context.owned_cell_of::<T>(userdata)?;
        let value = cell.borrow_for_guard(exclusive)?.cast();
        Ok(Guard { root: context.pin(userdata.0), cell, value })
    }
}

impl<T> Drop for Guard<T> {
    fn drop(&mut self) {
        // Away from a local state's thread, the value can only be left borrowed.
        if let Ok(_hold) = self.root.state().hold() {
            // SAFETY: `new` began this borrow, and the pinned root keeps the cell in memory.
            unsafe { self.cell.release_guard(self.value.cast()) };
        }
    }
}

/// A shared borrow of the value in a userdata. As an argument of a callback, it takes a userdata of that type.
///
/// The state can be used from other threads meanwhile, so `T` must be `Sync`:
///
/// ```compile_fail,E0277
/// struct Tally(std::cell::Cell<i32>);
/// impl perilune::UserData for Tally {}
///
/// let tally = perilune::Lua::new().create_userdata(Tally(0.into())).unwrap();
/// tally.borrow::<Tally>();
/// ```
pub struct UserDataRef<T>(Guard<T>);

/// A mutable borrow of the value in a userdata. As an argument of a callback, it takes a userdata of that type.
pub struct UserDataRefMut<T>(Guard<T>);

// SAFETY: a guard acts as a reference to its value, which it may also come to drop, and it locks the state to end.
unsafe impl<T: Send + Sync> Send for UserDataRef<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for UserDataRef<T> {}
// SAFETY: as above.
unsafe impl<T: Send> Send for UserDataRefMut<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for UserDataRefMut<T> {}

macro_rules! guards {
    ($($guard:ident [$($bound:tt)*] $exclusive:literal,)*) => {$(
        impl<T> Deref for $guard<T> {
            type Target = T;

            #[inline]
            fn deref(&self) -> &T {
                // SAFETY: the guard's borrow is counted, so the value is neither dropped nor changed by another.
                unsafe { &*self.0.value }
            }
        }

        impl<T: fmt::Debug> fmt::Debug for $guard<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                T::fmt(self, f)
            }
        }

        impl<T: fmt::Display> fmt::Display for $guard<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                T::fmt(self, f)
            }
        }

        impl<T: $($bound)* 'static> FromLua for $guard<T> {
            fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
                read_value(value, lua)
            }

            fn read(context: Context, value: Raw) -> Result<Self> {
                Guard::new(context, value, $exclusive).map($guard)
            }
        }
    )*};
}

guards! {
    UserDataRef [Sync +] false,
    UserDataRefMut [] true,
}

impl<T> DerefMut for UserDataRefMut<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard's borrow is the only one.
        unsafe { &mut *self.0.value }
    }
}

/// In a local state, the type need not be `Sync`.
impl<T: 'static> FromLua for Local<UserDataRef<T>> {
    fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
        read_value(value, lua)
    }

    fn read(context: Context, value: Raw) -> Result<Self> {
        context.lua().as_local()?;
        Guard::new(context, value, false).map(|guard| Local(UserDataRef(guard)))
    }
}

/// As an argument of a callback, it takes the value out of a userdata of that type.
#[derive(Debug)]
pub struct UserDataOwned<T>(pub T);

impl<T> Deref for UserDataOwned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for UserDataOwned<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: 'static> FromLua for UserDataOwned<T> {
    fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
        read_value(value, lua)
    }

    fn read(context: Context, value: Raw) -> Result<Self> {
        // SAFETY: the cell has just been found to hold a `T`.
        unsafe { context.owned_cell_of::<T>(value)?.take() }.map(UserDataOwned)
    }
}
