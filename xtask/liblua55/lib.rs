//! The C API as a static library. It is a crate of its own so that no other build pays for it.

extern crate perilune_capi_55;
