//! Perilune's virtual machine: values, heap, collector and interpreter. Internal to Perilune: this API may change in
//! any release.
//!
//! # Safety
//!
//! This crate is unsafe throughout: its safe functions rest on a contract that their types do not enforce.
//!
//! - A handle is a plain pointer: a [`Value`], an object's, or a [`Held`]. It is used only while its object is rooted,
//!   or before the next safepoint (see [`object`]), and only with its own state.
//! - A [`stack::Slot`] is used only within its stack, and before the next push, call or safepoint.
//! - Frames, links and layouts describe what is there, and a word that is stored for a function is the one that the
//!   function expects.
//!
//! What types can hold at no cost, they do. A reference borrows from a handle or from the state, and never outlives
//! that. Outside this crate, making a handle from an address is `unsafe`. Code that has no `&mut Vm` gets one only
//! through a [`VmAddress`].

mod attachments;
mod c_data;
pub mod call;
pub mod debug;
mod dialect;
mod error;
mod gc;
mod handlers;
pub mod heap;
mod held;
pub mod interpreter;
pub mod interrupt;
pub mod layout;
mod lending;
mod load;
mod machine_stack;
mod memory;
pub mod native;
pub mod numerals;
pub mod object;
pub mod rules;
pub mod stack;
pub mod table;
pub mod tier;
mod value;
mod vm;
pub mod watch;

pub use error::{Failure, Raised, Result, Status};
pub use gc::census;
pub use gc::{
    Collector, DirectFinalizerCounts, DirectFinalizers, GcCounts, GcMode, GcParameters, GcStatistics, HostRoots,
};
pub use handlers::{Handlers, InterruptHandler, WarnFn};
pub use held::Held;
pub use lending::VmAddress;
pub use native::{Intrinsic, Leaf, NativeData, NativeInfo};
pub use object::{Closure, Native, Proto, Str, Thread, Upvalue, Userdata};
pub use perilune_bytecode::dialect::Dialect;
pub use rules::Event;
pub use table::Table;
pub use value::{Tag, Type, Value, Variant};
pub use vm::Vm;
