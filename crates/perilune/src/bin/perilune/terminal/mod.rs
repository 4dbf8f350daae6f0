//! What the program shows only to a person at a terminal. On a pipe it says what `lua` says.

pub mod explain;
pub mod inspect;
mod layout;
pub mod modules;
pub mod names;
pub mod style;
pub mod tokens;
