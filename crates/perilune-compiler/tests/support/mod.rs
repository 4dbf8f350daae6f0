//! Shared by the tests that compare with PUC's Lua.

pub mod generate;
pub mod limits;

use std::io::Write;
use std::process::{Command, Stdio};

use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::puc::{dump, undump};
use perilune_compiler::compile_in;

pub struct Version {
    pub dialect: Dialect,
    /// The variable that names its program.
    pub reference: &'static str,
    pub record: &'static str,
}

pub const VERSIONS: [Version; 2] = [
    Version { dialect: Dialect::LUA_54, reference: "LUA_REFERENCE", record: "outcomes.txt" },
    Version { dialect: Dialect::LUA_55, reference: "LUA55_REFERENCE", record: "outcomes.55.txt" },
];

/// Reads sources and writes their outcomes, each after its length.
const DRIVER: &str = r#"
    local input, position = io.read("a"), 1
    while position <= #input do
        local source
        source, position = string.unpack("<s4", input, position)
        local _, compiled, message = pcall(load, source, "=test", "t")
        io.write(string.pack("<s4", compiled and string.dump(compiled) or message))
    end
"#;
/// The C levels that `DRIVER` is in when it compiles.
const DRIVER_NESTING: u32 = 3;

/// The source's binary chunk or its error message. A chunk must also pass the verifier and read back unchanged.
pub fn outcome(dialect: Dialect, source: &[u8]) -> Vec<u8> {
    match compile_in(dialect, source, b"=test", DRIVER_NESTING) {
        Ok(function) => {
            let chunk = dump(&function, dialect.chunk_format, false);
            match undump(&dialect, &chunk, b"=test") {
                Ok(loaded) => assert!(loaded == function, "changed by dumping: {}", source.escape_ascii()),
                Err(message) => panic!("{}: {}", message.escape_ascii(), source.escape_ascii()),
            }
            chunk
        }
        Err(error) => error.into_message(),
    }
}

/// What the reference makes of each source.
pub fn reference_outcomes(version: &Version, sources: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let lua = std::env::var_os(version.reference).unwrap_or_else(|| panic!("{} is not set", version.reference));
    let mut child =
        Command::new(lua).args(["-e", DRIVER]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    for source in sources {
        input.write_all(&[&(source.len() as u32).to_le_bytes(), &source[..]].concat()).unwrap();
    }
    drop(input);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    let mut rest = &output.stdout[..];
    let mut take = |count| rest.split_off(..count).unwrap();
    let mut next_outcome = || {
        let length = u32::from_le_bytes(take(4).try_into().unwrap());
        take(length as usize).to_vec()
    };
    sources.iter().map(|_| next_outcome()).collect()
}

/// FNV-1a.
pub fn digest(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
