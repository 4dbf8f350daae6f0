//! What the programs share.

pub mod bytecode;
pub mod interrupt;
pub mod last_look;
mod linkable;
pub mod run;
