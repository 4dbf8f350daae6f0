//! What the embedding API and the `perilune` program both do with a raw state: equip it, confine it, limit it and
//! measure it.
//!
//! Internal to Perilune: nothing here is a stable API, except the types that `perilune` exports again.
//!
//! # Safety
//!
//! Every function that takes a state is bound by [`perilune_vm`]'s contract, with or without `unsafe`.

pub mod coverage;
pub mod limits;
#[cfg(feature = "memory-tools")]
pub mod memory;
pub mod profiler;
pub mod program;
pub mod sandbox;
pub mod setup;
