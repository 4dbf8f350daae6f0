//! The rules of the language, each written once: the interpreter, compiled code, the libraries and the C API all end
//! up here.
//!
//! A rule is first *resolved* to an [`Outcome`]: a value, or a metamethod to call. The interpreter makes that call a
//! frame, which may yield; the plain functions of each file make it from Rust.

mod arithmetic;
mod chain;
mod compare;
mod concat;
mod for_loop;
mod index;
mod length;
mod metamethod;
mod operand;
mod positions;

pub use chain::{ChainEnd, ChainReader};
pub(crate) use compare::Comparison;

pub(crate) use concat::Joined;
pub(crate) use for_loop::{advance_loop, continue_iteration};
pub use for_loop::{integer_loop_count, integer_loop_limit};
pub use index::index_plainly;
pub use metamethod::Event;
pub use operand::Operand;
pub use perilune_bytecode::number::Order;
pub use positions::{span, start_offset};

use crate::{Result, Value, Vm};

#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    Value(Value),
    /// The result is the first of calling the function with the two arguments.
    Call(Value, [Value; 2]),
}

impl Vm {
    #[inline]
    fn settle(&mut self, outcome: Outcome) -> Result<Value> {
        match outcome {
            Outcome::Value(value) => Ok(value),
            Outcome::Call(function, arguments) => self.call_for_value(function, &arguments),
        }
    }
}
