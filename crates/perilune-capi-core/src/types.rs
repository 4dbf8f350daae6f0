//! The constants and parameter types of the C headers.
//!
//! Only C code makes the pointer types here, and the manual says what it must pass. That promise is what lets their
//! methods, and so the entry points, be safe Rust.

use crate::state::State;
pub use perilune_vm::heap::AllocateFn;
use perilune_vm::{Status, Value};
use std::ffi::{CStr, c_char, c_int};

pub const OK: c_int = 0;
pub const ERROR_FILE: c_int = 6;
pub const TYPE_NONE: c_int = -1;
pub const TYPE_NIL: c_int = 0;
pub const REGISTRY_INDEX: c_int = -1_001_000;
/// Beyond the upvalues: the environments of the running function and of the thread, for an ABI that has those.
pub const ENVIRONMENT_INDEX: c_int = REGISTRY_INDEX - 300;
pub const GLOBALS_INDEX: c_int = REGISTRY_INDEX - 301;
/// Where Lua 5.5's header has the registry. Its upvalues follow, as in 5.4.
const FAR_REGISTRY_INDEX: c_int = -(c_int::MAX / 2 + 1000);
/// The free slots that a C function starts with.
pub const MIN_STACK: usize = 20;

pub type CFunction = extern "C-unwind" fn(State) -> c_int;
pub type KFunction = extern "C-unwind" fn(State, c_int, isize) -> c_int;

/// An index with 5.5's pseudo-indices moved to where the others are. No other index lies so far out.
#[inline(always)]
pub fn near_index(index: c_int) -> c_int {
    if index <= FAR_REGISTRY_INDEX { index + (REGISTRY_INDEX - FAR_REGISTRY_INDEX) } else { index }
}

pub fn status_code(status: Status) -> c_int {
    // An abort is raised again at the next safepoint, so C code may take it for any other error.
    (if status == Status::Abort { Status::Runtime } else { status }) as c_int
}

#[inline(always)]
pub fn type_code(value: Value) -> c_int {
    value.lua_type() as c_int
}

/// A count of results, or `LUA_MULTRET`.
#[inline(always)]
pub fn wanted_results(count: c_int) -> Option<usize> {
    usize::try_from(count).ok()
}

/// An acceptable index of PUC's API, and so none of the pseudo-indices that only LuaJIT has.
///
/// A function that knows this has no call for those on any path, and saves no registers.
#[repr(transparent)]
pub struct Index(c_int);

impl From<Index> for c_int {
    #[inline(always)]
    fn from(Index(index): Index) -> c_int {
        // SAFETY: the manual demands an acceptable index, and those end with the 256th upvalue.
        unsafe { std::hint::assert_unchecked(near_index(index) > ENVIRONMENT_INDEX) };
        index
    }
}

/// A `const char *`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub const NULL: Text = Text(std::ptr::null());

    #[inline(always)]
    pub fn pointer(self) -> *const c_char {
        self.0
    }

    #[inline(always)]
    pub fn c_string(&self) -> Option<&CStr> {
        // SAFETY: C code passes null or a string that outlasts the call.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    /// The bytes before the NUL, unless the pointer is null.
    #[inline(always)]
    pub fn optional(&self) -> Option<&[u8]> {
        self.c_string().map(CStr::to_bytes)
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        self.optional().unwrap_or_default()
    }

    /// The bytes of a string that came with its length.
    #[inline(always)]
    pub fn counted(&self, length: usize) -> &[u8] {
        // SAFETY: C code passes that many bytes. With none, the pointer may be anything.
        if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.0.cast(), length) } }
    }
}

impl From<&'static CStr> for Text {
    fn from(text: &'static CStr) -> Text {
        Text(text.as_ptr())
    }
}

/// Where to store a result, if the caller wants it.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub const UNWANTED: Out<T> = Out(std::ptr::null_mut());

    #[inline(always)]
    pub fn set(self, value: T) {
        if !self.0.is_null() {
            // SAFETY: C code passes null or the address of a `T`.
            unsafe { self.0.write(value) };
        }
    }
}

/// A C array whose last element says that it is the last. Null is an empty one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct List<T>(*const T);

impl<T: Copy> List<T> {
    pub fn until(self, is_last: impl Fn(&T) -> bool) -> impl Iterator<Item = T> {
        // SAFETY: no element is read after the last.
        (0..)
            .take_while(move |_| !self.0.is_null())
            .map(move |index| unsafe { self.0.add(index).read() })
            .take_while(move |element| !is_last(element))
    }
}
