//! Shared libraries.

pub use crate::system::library::*;

/// When a library's references to functions are resolved.
#[derive(Clone, Copy)]
pub enum Binding {
    AtOpening,
    AtFirstCall,
}

/// The loader's own words.
pub type Complaint = Vec<u8>;
