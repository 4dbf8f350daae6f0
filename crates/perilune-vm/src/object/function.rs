//! Functions: closures of Lua prototypes, and natives. Both keep what identifies their code at the same offset.

use super::{Gc, Header, Kind, Proto, Upvalue};
use crate::heap::Immortal;
use crate::native::NativeInfo;
use crate::{NativeData, Result, Value, Vm};
use std::cell::{Cell, UnsafeCell};

/// Its upvalues follow the object.
#[repr(C)]
pub struct ClosureObject {
    header: Header,
    pub(crate) upvalue_count: u16,
    pub proto: Proto,
}

pub type Closure = Gc<ClosureObject>;

impl Closure {
    #[inline]
    pub fn upvalues(&self) -> &[Cell<Upvalue>] {
        // SAFETY: `new_closure` fills this many after the object.
        unsafe { std::slice::from_raw_parts(self.tail(), usize::from(self.upvalue_count)) }
    }

    /// The upvalue that an instruction names.
    #[inline]
    pub(crate) fn upvalue(self, index: u8) -> Upvalue {
        debug_assert!(u16::from(index) < self.upvalue_count);
        // SAFETY: verified bytecode names only upvalues that its prototype has.
        unsafe { *self.tail::<Upvalue>().add(usize::from(index)) }
    }
}

/// Its upvalues, which are plain values, follow the object.
#[repr(C)]
pub struct NativeObject {
    header: Header,
    upvalue_count: u16,
    pub info: &'static NativeInfo,
    pub data: Cell<NativeData>,
}

pub type Native = Gc<NativeObject>;

impl Native {
    #[inline]
    pub(crate) fn upvalues(&self) -> &[Cell<Value>] {
        // SAFETY: `new_native` fills this many after the object.
        unsafe { std::slice::from_raw_parts(self.tail(), usize::from(self.upvalue_count)) }
    }

    #[inline]
    pub fn upvalue_count(self) -> usize {
        usize::from(self.upvalue_count)
    }

    /// The upvalue at `index`, from zero. `debug.setupvalue` can put anything there.
    #[inline]
    pub fn upvalue(self, index: usize) -> Value {
        self.upvalues()[index].get()
    }

    #[inline]
    pub fn is(self, info: &'static NativeInfo) -> bool {
        std::ptr::eq(self.info, info)
    }
}

/// A native with no upvalues that the collector never frees. Making one cannot fail, as C code expects of a plain
/// function. Its owner keeps it in place for as long as the state.
pub struct ImmortalNative(UnsafeCell<Immortal<NativeObject>>);

impl ImmortalNative {
    pub fn new(info: &'static NativeInfo) -> ImmortalNative {
        let header = Header::new(Kind::Native, usize::MAX);
        let object = NativeObject { header, upvalue_count: 0, info, data: Default::default() };
        ImmortalNative(UnsafeCell::new(Immortal::new(object)))
    }

    pub fn native(&self) -> Native {
        // SAFETY: the object is laid out as a large cell, and lives as the type's docs say.
        unsafe { Gc::from_address(&raw mut (*self.0.get()).object as usize) }
    }
}

impl Vm {
    /// A closure of `proto` whose upvalues come from `capture`, by index.
    #[inline]
    pub(crate) fn new_closure(
        &mut self,
        proto: Proto,
        mut capture: impl FnMut(&mut Vm, usize) -> Result<Upvalue>,
    ) -> Result<Closure> {
        let count = proto.bytecode.upvalues.len();
        let make = |header| ClosureObject { header, upvalue_count: count as u16, proto };
        let closure = self.new_object(Kind::Closure, count * size_of::<Upvalue>(), make)?;
        for index in 0..count {
            let upvalue = capture(self, index)?;
            // SAFETY: the tail has room for `count`. If this loop fails, nothing refers to the closure.
            unsafe { closure.tail::<Upvalue>().add(index).write(upvalue) };
        }
        proto.closure_count.update(|count| count.saturating_add(1));
        Ok(closure)
    }

    /// A function that runs `info`, with at most 255 upvalues.
    pub fn new_native(&mut self, info: &'static NativeInfo, upvalues: &[Value]) -> Result<Native> {
        let upvalue_count = upvalues.len() as u16;
        let make = |header| NativeObject { header, upvalue_count, info, data: Default::default() };
        let native = self.new_object(Kind::Native, size_of_val(upvalues), make)?;
        // SAFETY: the tail has room for them.
        unsafe { native.tail::<Value>().copy_from_nonoverlapping(upvalues.as_ptr(), upvalues.len()) };
        Ok(native)
    }

    pub fn set_native_upvalue(&mut self, native: Native, index: usize, value: Value) {
        native.upvalues()[index].set(value);
        self.barrier(native.object(), value);
    }

    /// Makes `closure` share `upvalue` in place of its own at `index`.
    pub fn join_upvalue(&mut self, closure: Closure, index: usize, upvalue: Upvalue) {
        closure.upvalues()[index].set(upvalue);
        self.remember(closure.object());
        self.closure_changed(closure);
    }
}
