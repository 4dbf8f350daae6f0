//! Names for values in error messages and tracebacks. Each version of Lua guesses them from its code in its own way,
//! so that part is the front end's.

use crate::{Prototype, before_nul};

pub use crate::puc::names::{called_name, register_name};

pub(crate) const UNKNOWN: &[u8] = b"?";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VariableName {
    /// "local", "upvalue", "constant", "global", "field", "method", "for iterator" or "metamethod".
    pub kind: &'static str,
    pub name: Vec<u8>,
}

impl VariableName {
    pub(crate) fn new(kind: &'static str, name: &[u8]) -> Self {
        Self { kind, name: before_nul(name).to_vec() }
    }

    /// Whether the script itself wrote the name where the value is used.
    pub fn is_in_source(&self) -> bool {
        self.kind != "metamethod" && !self.name.starts_with(b"(for ")
    }
}

/// The upvalue's name, or "?" when stripped.
pub fn upvalue_name(function: &Prototype, index: usize) -> &[u8] {
    function.upvalues.get(index).and_then(|upvalue| upvalue.name.as_deref()).unwrap_or(UNKNOWN)
}
