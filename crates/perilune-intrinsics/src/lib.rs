//! What the libraries beyond the standard ones agree on with the JIT, so that neither depends on the other's code and
//! the VM knows neither. This crate is internal: its interface changes without notice.

#![forbid(unsafe_code)]

pub mod bit;
pub mod c_data;
pub mod vector;

use perilune_vm::{Intrinsic, Table, Value};

/// The intrinsics outside the standard library. Each makes the promise that an [`Intrinsic`] makes.
#[derive(Clone, Copy, Debug)]
pub enum Extension {
    TableNew,
    TableClear,
    TableClone,
    /// With a table, gives this function of its contents.
    TablePredicate(extern "C" fn(Table) -> bool),
    TableCount(extern "C" fn(Table) -> i64),
    Bit(bit::BitOp),
    Vector(vector::VectorOp),
    C(c_data::CIntrinsic),
}

impl Extension {
    /// The tag for a native that does this.
    pub const fn tag(&'static self) -> Intrinsic {
        Intrinsic::Extension(self)
    }

    pub fn from_tag(tag: Intrinsic) -> Option<Extension> {
        if let Intrinsic::Extension(extension) = tag { extension.downcast_ref().copied() } else { None }
    }

    pub fn of(function: Value) -> Option<Extension> {
        Extension::from_tag(function.as_native()?.info.intrinsic)
    }
}
