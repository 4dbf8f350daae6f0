//! The C API as the DLL that hosts and modules name on Windows.

extern crate perilune_capi_55;
