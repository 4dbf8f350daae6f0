//! The `utf8` library.

pub mod coding;
