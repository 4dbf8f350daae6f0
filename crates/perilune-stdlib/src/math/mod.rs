//! The `math` library.

pub mod xoshiro;
