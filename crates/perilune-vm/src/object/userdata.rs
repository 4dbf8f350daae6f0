//! Full userdata: a block of the host's bytes, with a metatable and user values.

use super::{Gc, Header, Kind};
use crate::{Result, Table, Value, Vm};
use std::cell::Cell;

/// What the runtime knows of the Rust value in a userdata. Its address identifies the type.
#[derive(Debug)]
pub struct UserdataClass {
    /// What `type` and error messages call it, if not "userdata".
    pub type_name: Option<&'static str>,
    /// Destroys the value when the userdata is freed. It runs inside the collector, so it must not use the state.
    pub drop: Option<unsafe fn(data: *mut u8)>,
    /// Reports the Lua values that it holds. Whoever stores one there calls [`Vm::barrier`].
    pub trace: Option<TraceFn>,
    /// A hint that, as a left operand, it has every operator that its right one could supply.
    pub decides_operators: bool,
}

impl UserdataClass {
    /// For bytes that need no care. Each `static` that is made of it is a class of its own.
    pub const PLAIN: UserdataClass =
        UserdataClass { type_name: None, drop: None, trace: None, decides_operators: false };
}

pub type TraceFn = unsafe fn(data: *mut u8, visit: &mut dyn FnMut(Value));

/// The user values follow the object, and then the bytes, aligned as the allocator aligns, up to 16.
#[repr(C)]
pub struct UserdataObject {
    header: Header,
    pub(crate) user_value_count: u16,
    /// Zero, except in C data, where the FFI keeps the type here.
    pub c_type: u32,
    pub(crate) metatable: Cell<Option<Table>>,
    pub(crate) length: usize,
    pub class: Option<&'static UserdataClass>,
}

pub type Userdata = Gc<UserdataObject>;

/// What [`Vm::new_c_data`] is given, for compiled code to make the same object. The metatable is permanent.
#[derive(Clone, Copy, Debug)]
pub struct UserdataLayout {
    pub metatable: Table,
    pub class: &'static UserdataClass,
    pub c_type: u32,
    pub length: u32,
}

impl PartialEq for UserdataLayout {
    fn eq(&self, other: &UserdataLayout) -> bool {
        self.metatable == other.metatable && self.length == other.length
    }
}

impl UserdataLayout {
    /// The object's first word, if it is small.
    pub fn header_word(&self) -> u64 {
        Kind::Userdata as u64 | u64::from(self.c_type) << (8 * std::mem::offset_of!(UserdataObject, c_type))
    }

    /// With the bytes rounded up to whole words, which a cell always has room for.
    pub fn size(&self) -> usize {
        size_of::<UserdataObject>() + (self.length as usize).next_multiple_of(8)
    }
}

impl Userdata {
    #[inline]
    pub(crate) fn user_values(&self) -> &[Cell<Value>] {
        // SAFETY: `new_userdata` fills this many after the object.
        unsafe { std::slice::from_raw_parts(self.tail(), usize::from(self.user_value_count)) }
    }

    /// The user value at `index`, from zero.
    #[inline]
    pub fn user_value(self, index: usize) -> Option<Value> {
        self.user_values().get(index).map(Cell::get)
    }

    #[inline]
    pub fn data(self) -> *mut u8 {
        self.tail::<Value>().wrapping_add(usize::from(self.user_value_count)).cast()
    }

    #[inline]
    pub fn size(self) -> usize {
        self.length
    }

    #[inline]
    pub fn metatable(self) -> Option<Table> {
        self.metatable.get()
    }

    #[inline]
    pub fn is(self, class: &'static UserdataClass) -> bool {
        self.class.is_some_and(|own| std::ptr::eq(own, class))
    }
}

impl Vm {
    /// A userdata of `length` uninitialized bytes.
    pub fn new_userdata(&mut self, length: usize, user_value_count: u16) -> Result<Userdata> {
        self.allocate_userdata(length, user_value_count, None)
    }

    /// # Safety
    /// Before the userdata is used or a safepoint comes, its `length` bytes are filled as `class` promises.
    pub unsafe fn new_userdata_of_class(&mut self, length: usize, class: &'static UserdataClass) -> Result<Userdata> {
        self.allocate_userdata(length, 0, Some(class))
    }

    fn allocate_userdata(
        &mut self,
        length: usize,
        user_value_count: u16,
        class: Option<&'static UserdataClass>,
    ) -> Result<Userdata> {
        let tail = length.saturating_add(usize::from(user_value_count) * size_of::<Value>());
        let make =
            |header| UserdataObject { header, user_value_count, c_type: 0, metatable: Cell::new(None), length, class };
        let userdata = self.new_object(Kind::Userdata, tail, make)?;
        for index in 0..usize::from(user_value_count) {
            // SAFETY: the tail has room for them.
            unsafe { userdata.tail::<Value>().add(index).write(Value::NIL) };
        }
        if class.is_some_and(|class| class.drop.is_some()) {
            self.collector.owners.userdata.push(userdata.object());
        }
        Ok(userdata)
    }

    /// C data of `length` uninitialized bytes. It is finalized only if its metatable is set again.
    ///
    /// # Safety
    /// As for [`Vm::new_userdata_of_class`].
    #[inline]
    pub unsafe fn new_c_data(
        &mut self,
        length: usize,
        class: &'static UserdataClass,
        c_type: u32,
        metatable: Table,
    ) -> Result<Userdata> {
        let (metatable, class) = (Cell::new(Some(metatable)), Some(class));
        self.new_object(Kind::Userdata, length, |header| UserdataObject {
            header,
            user_value_count: 0,
            c_type,
            metatable,
            length,
            class,
        })
    }

    /// A userdata whose bytes are `words`.
    ///
    /// # Safety
    /// They are what the layout's class promises.
    pub unsafe fn new_userdata_laid_out(
        &mut self,
        layout: UserdataLayout,
        words: impl Iterator<Item = u64>,
    ) -> Result<Userdata> {
        // SAFETY: the caller's promise.
        let userdata =
            unsafe { self.new_c_data(layout.length as usize, layout.class, layout.c_type, layout.metatable) }?;
        for (index, word) in (0..layout.length.div_ceil(8) as usize).zip(words) {
            // SAFETY: a cell's size is a whole number of words.
            unsafe { userdata.data().cast::<u64>().add(index).write(word) };
        }
        Ok(userdata)
    }

    /// Tells whether the userdata has a user value at `index`.
    pub fn set_user_value(&mut self, userdata: Userdata, index: usize, value: Value) -> bool {
        let Some(slot) = userdata.user_values().get(index) else { return false };
        slot.set(value);
        self.barrier(userdata.object(), value);
        true
    }
}
