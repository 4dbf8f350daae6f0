//! Collectable objects and the handles that point to them.
//!
//! A handle is a plain pointer. It is valid while its object is reachable from a root, and also, because allocation
//! never collects, from the object's creation to the next safepoint. Code that calls Lua or polls must first leave
//! on the Lua stack every object that it will still use.

mod external;
mod filler;
mod function;
mod intern;
mod proto;
mod string;
mod thread;
mod upvalue;
mod userdata;

pub use external::ExternalBytes;
pub use filler::Filler;
pub use function::{Closure, ClosureObject, ImmortalNative, Native, NativeObject};
pub(crate) use intern::StringTable;
pub use proto::{Proto, ProtoObject};
pub use string::{Str, StringObject};
pub use thread::{Thread, ThreadObject, ThreadStatus};
pub use upvalue::{Upvalue, UpvalueObject};
pub use userdata::{Userdata, UserdataClass, UserdataLayout, UserdataObject};

use crate::heap::{HeapCell, MAX_SMALL};
use crate::{Held, Result, Vm};
use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::ptr::NonNull;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    String = 1,
    Table,
    Closure,
    Native,
    Userdata,
    Thread,
    Upvalue,
    Proto,
    Shape,
    /// The bytes that several long strings share.
    Buffer,
}

/// Bits of [`Header`]'s flags. The upper four mean different things for each kind.
pub mod flag {
    /// The collector has scanned the object and must hear of references stored into it.
    pub const BARRIER: u8 = 1;
    /// The object's cell is outside the blocks.
    pub const LARGE: u8 = 2;
    /// The object waits for its `__gc` call.
    pub const FINALIZABLE: u8 = 4;
    /// Compiled code may have taken something in this table or upvalue for a constant.
    pub const WATCHED: u8 = 8;

    /// A table's fields are in a cell of their own.
    pub const FIELDS_OUTSIDE: u8 = 16;
    /// A table's array is in a cell of its own.
    pub const ARRAY_OUTSIDE: u8 = 32;
    /// No program can change a table any more.
    pub const FROZEN: u8 = 64;

    /// An upvalue has been assigned through a closure.
    pub const ASSIGNED: u8 = 16;
    /// The frame that owns an open upvalue cannot assign to it any more.
    pub const SETTLED: u8 = 32;

    /// A long string's hash has been computed.
    pub const HASHED: u8 = 16;
    /// A long string is the result of `..`, so it may well be extended again.
    pub const JOINED: u8 = 32;
    /// A long string's bytes lie in a buffer.
    pub const BUFFERED: u8 = 64;
}

/// The first two bytes of every object.
#[repr(C)]
pub struct Header {
    kind: Kind,
    flags: Cell<u8>,
}

impl Header {
    #[inline]
    pub(crate) fn new(kind: Kind, size: usize) -> Header {
        Header { kind, flags: Cell::new(if size > MAX_SMALL { flag::LARGE } else { 0 }) }
    }
}

/// A handle to an object of type `T`, which is `repr(C)` and starts with a [`Header`]. Handles compare by identity.
#[repr(transparent)]
pub struct Gc<T>(NonNull<T>);

/// A handle to an object of any kind.
pub type Object = Gc<Header>;

impl<T> Gc<T> {
    /// Stands for a root while the state is being made.
    pub(crate) const UNSET: Gc<T> = Gc(NonNull::dangling());

    /// # Safety
    /// A live `T` lies at `address`.
    #[inline]
    pub unsafe fn from_address(address: usize) -> Gc<T> {
        // SAFETY: the caller's promise rules out null.
        Gc(unsafe { NonNull::new_unchecked(address as *mut T) })
    }

    #[inline]
    pub fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    /// The same handle, from which those of the object's parts can be had.
    #[inline]
    pub fn held(self) -> Held<T> {
        // SAFETY: it is valid exactly when this one is.
        unsafe { Held::new(self.0.as_ptr()) }
    }

    #[inline]
    pub fn object(self) -> Object {
        Gc(self.0.cast())
    }

    #[inline]
    pub fn kind(self) -> Kind {
        self.object().kind
    }

    #[inline]
    pub fn has_flag(self, flag: u8) -> bool {
        self.object().flags.get() & flag != 0
    }

    #[inline]
    pub(crate) fn set_flag(self, flag: u8) {
        self.object().flags.update(|flags| flags | flag);
    }

    #[inline]
    pub(crate) fn clear_flag(self, flag: u8) {
        self.object().flags.update(|flags| flags & !flag);
    }

    /// Whether the collector has reached the object. At the end of a collection, whether it lives.
    #[inline]
    pub fn is_marked(self) -> bool {
        self.cell().is_marked()
    }

    #[inline(always)]
    pub(crate) fn cell(self) -> HeapCell {
        // SAFETY: an object starts its cell, and its header says of which kind that is.
        unsafe { HeapCell::new(self.address(), self.has_flag(flag::LARGE)) }
    }

    /// The address of the variable-sized part that follows the `T`.
    #[inline]
    pub(crate) fn tail<U>(self) -> *mut U {
        (self.address() + size_of::<T>()) as *mut U
    }

    /// The same object as a `U`.
    ///
    /// # Safety
    /// The object's kind is `U`'s.
    #[inline]
    pub(crate) unsafe fn cast<U>(self) -> Gc<U> {
        Gc(self.0.cast())
    }
}

impl<T> Deref for Gc<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: a handle is used only while valid (see the module's docs), and objects change only through cells.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Clone for Gc<T> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Gc<T> {}

impl<T> PartialEq for Gc<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Gc<T> {}

impl<T> Hash for Gc<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address().hash(state);
    }
}

impl<T> std::fmt::Debug for Gc<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}@{:#x}", self.kind(), self.address())
    }
}

impl Vm {
    /// An uninitialized cell of `size` bytes. This never collects; at most it asks for a collection.
    #[inline(always)]
    pub(crate) fn allocate(&mut self, size: usize) -> Result<usize> {
        match self.heap.allocate_from_run(size) {
            Some(cell) => Ok(cell),
            None => self.allocate_slowly(size),
        }
    }

    #[cold]
    #[inline(never)]
    pub fn allocate_slowly(&mut self, size: usize) -> Result<usize> {
        let cell = self.heap.allocate_slowly(size);
        if let (Some(_), Some(cell)) = (&self.heap.observer, cell) {
            // SAFETY: the heap has just given the cell for that size.
            self.heap.tell_observer(self.thread, unsafe { HeapCell::of_size(cell, size) });
        }
        self.request_collection_if_due();
        cell.ok_or_else(|| self.memory_error())
    }

    /// A new object with `tail` uninitialized bytes after it, which the caller fills before the next safepoint.
    #[inline]
    pub(crate) fn new_object<T>(&mut self, kind: Kind, tail: usize, make: impl FnOnce(Header) -> T) -> Result<Gc<T>> {
        let size = size_of::<T>().saturating_add(tail);
        let cell = self.allocate(size)?;
        // SAFETY: the cell is new, aligned for any object, and large enough.
        unsafe {
            (cell as *mut T).write(make(Header::new(kind, size)));
            Ok(Gc::from_address(cell))
        }
    }
}
