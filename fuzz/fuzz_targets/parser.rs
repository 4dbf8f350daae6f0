//! Any text gives an error, or a function that passes the verifier and reads back from its chunk.

#![no_main]

use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::puc::{dump, undump};

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    for dialect in [Dialect::LUA_54, Dialect::LUA_55] {
        let Ok(function) = perilune_compiler::compile_in(dialect, source, b"=fuzz", 0) else { continue };
        let chunk = dump(&function, dialect.chunk_format, false);
        match undump(&dialect, &chunk, b"=fuzz") {
            Ok(loaded) => assert_eq!(dump(&loaded, dialect.chunk_format, false), chunk),
            Err(message) => panic!("{}", message.escape_ascii()),
        }
    }
});
