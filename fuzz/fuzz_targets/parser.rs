//! Any text gives an error, or a function that passes the verifier and reads back from its chunk.

#![no_main]

use perilune_bytecode::lua54::{dump, undump};

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let Ok(function) = perilune_compiler::compile(source, b"=fuzz", 0) else { return };
    let chunk = dump(&function, false);
    match undump(&chunk, b"=fuzz") {
        Ok(loaded) => assert_eq!(dump(&loaded, false), chunk),
        Err(message) => panic!("{}", message.escape_ascii()),
    }
});
