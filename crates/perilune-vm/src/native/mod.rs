//! Functions written in Rust.
//!
//! A native's *general* form runs in a frame of its own. It finds its arguments there, pushes its results, and returns
//! their count. It may also have a *leaf* form, which runs with no frame and declines whatever is unusual, and an
//! [`Intrinsic`], by which the JIT knows what it does.

mod arguments;
mod builtin;
mod data;
mod display;
mod intrinsic;
mod leaf;

pub use builtin::Builtin;
pub use data::NativeData;
pub use intrinsic::{Intrinsic, PackedInteger, PackedRecord};
pub use leaf::Leaf;

use crate::{Result, Table, Vm};

pub type NativeFn = fn(&mut Vm) -> Result<usize>;

/// Returns the count of its results, or declines, having changed nothing. It may allocate, and declines if that
/// fails. It never calls Lua, polls, or uses the stack but through its [`Leaf`].
pub type LeafFn = fn(&mut Vm, Leaf) -> Option<usize>;

/// Describes a native. It is always a `static`, since its address identifies the function to the JIT.
#[derive(Debug)]
pub struct NativeInfo {
    pub function: NativeFn,
    pub leaf: Option<LeafFn>,
    /// Whether the leaf may change a table, a metatable or an upvalue that existed before.
    pub leaf_writes: bool,
    pub intrinsic: Intrinsic,
}

impl NativeInfo {
    pub const fn new(function: NativeFn) -> NativeInfo {
        NativeInfo { function, leaf: None, leaf_writes: false, intrinsic: Intrinsic::None }
    }

    /// Adds a leaf that changes no table that existed before.
    pub const fn with_leaf(self, leaf: LeafFn) -> NativeInfo {
        NativeInfo { leaf: Some(leaf), ..self }
    }

    pub const fn with_writing_leaf(self, leaf: LeafFn) -> NativeInfo {
        NativeInfo { leaf: Some(leaf), leaf_writes: true, ..self }
    }

    pub const fn with_intrinsic(self, intrinsic: Intrinsic) -> NativeInfo {
        NativeInfo { intrinsic, ..self }
    }
}

impl Vm {
    /// Stores a function for each entry in `table`.
    pub fn set_functions(&mut self, table: Table, functions: &'static [(&'static str, NativeInfo)]) -> Result<()> {
        functions.iter().try_for_each(|(name, info)| {
            let native = self.new_native(info, &[])?;
            self.raw_set_field(table, name, native)
        })
    }

    /// A new table of functions.
    pub fn new_library(&mut self, functions: &'static [(&'static str, NativeInfo)]) -> Result<Table> {
        let table = self.new_dictionary(functions.len())?;
        self.set_functions(table, functions).map(|()| table)
    }
}
