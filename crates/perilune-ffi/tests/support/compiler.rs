//! The C compilers that the FFI must agree with.

use perilune_ffi::types::{ABI, Abi};
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Compiler {
    pub abi: Abi,
    words: Vec<String>,
}

impl Compiler {
    pub fn new(abi: Abi, command: &str) -> Compiler {
        // MinGW has the type of Linux by default, which no library of Windows takes.
        let option = (abi == Abi::Microsoft).then_some("-mlong-double-64");
        Compiler { abi, words: command.split_whitespace().chain(option).map(String::from).collect() }
    }

    /// The one for the target that this test runs on.
    pub fn host() -> Compiler {
        Compiler::new(ABI, &std::env::var("CC").unwrap_or("cc".into()))
    }

    /// Clang for macOS. It adds no call of its own, so the code runs wherever it is put.
    pub fn apple(abi: Abi) -> Compiler {
        let clang = std::env::var("CLANG").unwrap_or("clang".into());
        let processor = if abi.is_arm() { "aarch64" } else { "x86_64" };
        Compiler::new(abi, &format!("{clang} -target {processor}-macos -fno-stack-protector -fno-slp-vectorize"))
    }

    /// Gives the path of the output, which lies in `folder` beside the source.
    pub fn build(&self, folder: &Path, name: &str, text: &str, options: &[&str]) -> PathBuf {
        let output = folder.join(name);
        let source = output.with_extension("c");
        std::fs::write(&source, text).unwrap();
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).args(options).args(["-w", "-o"]).args([&output, &source]);
        let built = command.output().unwrap_or_else(|error| panic!("{}: {error}", self.words[0]));
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        output
    }
}

/// `FFI_SEEDS` asks for a longer run.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("FFI_SEEDS").map_or(usual, |count| count.parse().unwrap())
}
