//! Perilune's virtual machine: values, heap, collector and interpreter. Internal to Perilune: this API may change in
//! any release, and it is not safe on its own. Its handles are valid only as [`object`] describes.

mod attachments;
mod c_data;
pub mod call;
pub mod debug;
mod dialect;
mod error;
mod gc;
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
pub use gc::{DirectFinalizerCounts, DirectFinalizers, GcCounts, GcMode, GcParameters, GcStatistics, HostRoots};
pub use held::Held;
pub use lending::VmAddress;
pub use native::{Intrinsic, Leaf, NativeInfo};
pub use object::{Closure, Native, Proto, Str, Thread, Upvalue, Userdata};
pub use perilune_bytecode::dialect::Dialect;
pub use rules::Event;
pub use table::Table;
pub use value::{Tag, Type, Value, Variant};
pub use vm::{Vm, WarnFn};
