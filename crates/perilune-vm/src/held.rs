//! Handles to what a state keeps in place and is not itself an object: an attachment, or a part of an object.

use std::ops::Deref;
use std::ptr::NonNull;

/// A handle to a `T` that a state or one of its objects owns. It is valid for as long as a handle to that owner.
///
/// A function gives one where its caller goes on to use the state, which a borrow of the state would forbid.
pub struct Held<T: ?Sized>(NonNull<T>);

impl<T: ?Sized> Held<T> {
    /// # Safety
    /// `pointer` is to a `T` that changes only through cells, and stays in place while the handle may be used.
    #[inline(always)]
    pub unsafe fn new(pointer: *const T) -> Held<T> {
        // SAFETY: the caller's promise rules out null.
        Held(unsafe { NonNull::new_unchecked(pointer.cast_mut()) })
    }

    /// A part of the `T`.
    #[inline(always)]
    pub fn part<U: ?Sized>(self, select: impl FnOnce(&T) -> &U) -> Held<U> {
        Held(select(&self).into())
    }

    /// A part that the `T` may lack.
    #[inline(always)]
    pub fn try_part<U: ?Sized>(self, select: impl FnOnce(&T) -> Option<&U>) -> Option<Held<U>> {
        select(&self).map(|part| Held(part.into()))
    }
}

impl<T: ?Sized> From<&'static T> for Held<T> {
    #[inline(always)]
    fn from(constant: &'static T) -> Held<T> {
        Held(constant.into())
    }
}

impl Held<[u8]> {
    #[inline(always)]
    pub fn text(constant: &'static str) -> Held<[u8]> {
        constant.as_bytes().into()
    }
}

impl<T: ?Sized> Deref for Held<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the promise of `new`, and the crate's contract: a handle is used only while it is valid.
        unsafe { self.0.as_ref() }
    }
}

impl<T: ?Sized> Clone for Held<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Held<T> {}
