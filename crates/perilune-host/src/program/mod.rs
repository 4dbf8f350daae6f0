//! What the programs share.

pub mod bytecode;
pub mod interrupt;
mod linkable;
pub mod run;
