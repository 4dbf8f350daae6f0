//! Any bytes are refused, or give a function that can be listed and dumped.

#![no_main]

use perilune_bytecode::{Detail, dump, list, undump};

libfuzzer_sys::fuzz_target!(|chunk: &[u8]| {
    let Ok(function) = undump(chunk, b"=fuzz") else { return };
    list(&function, Detail::Full, &mut std::io::sink()).unwrap();
    assert!(undump(&dump(&function, false), b"=fuzz").is_ok());
});
