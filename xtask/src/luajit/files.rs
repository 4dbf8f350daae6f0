//! The files in luajit2-test-suite's `test`. A file passes if it exits with status 0, and it
//! counts if LuaJIT passes it here.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use perilune_testkit::{Finished, Runtime};
use tempfile::TempDir;

use crate::install::succeed;
use crate::programs;

const FOLDERS: [&str; 4] = ["ffi", "misc", "sysdep", "unportable"];

/// The files that are known to fail, with the reasons in `docs/luajit.md`. Any other failure is a fault.
const EXPECTED_FAILURES: [&str; 5] =
    ["hook_record.lua", "debug_gc.lua", "ffi_tabov.lua", "ffi_convert.lua", "table_chain_bug_LuaJIT_494.lua"];

/// The suite's two modules, as compiled for LuaJIT.
const MODULES: [&str; 2] = ["test/clib/ctest", "test/clib/cpptest"];

pub struct Suite {
    copy: TempDir,
    /// Each is a folder and a file in it.
    counted: Vec<(&'static str, String)>,
    total: usize,
}

impl Suite {
    pub fn prepare(checkout: &Path, oracle: &Runtime) -> Result<Suite> {
        programs::require_prepared("LUAJIT_TESTS", checkout, &MODULES)?;
        let mut suite = Suite { copy: tempfile::tempdir()?, counted: Vec::new(), total: 0 };
        let mut copy = Command::new("cp");
        succeed(copy.args(["-RL", "--no-preserve=mode"]).arg(checkout.join("test/.")).arg(suite.copy.path()))?;
        for folder in FOLDERS {
            for entry in suite.copy.path().join(folder).read_dir()? {
                let file = entry?.file_name().to_string_lossy().into_owned();
                suite.total += 1;
                if suite.run(oracle, folder, &file)?.succeeded() {
                    suite.counted.push((folder, file));
                }
            }
        }
        ensure!(!suite.counted.is_empty(), "LuaJIT passes no file of LUAJIT_TESTS");
        suite.counted.sort();
        Ok(suite)
    }

    fn run(&self, runtime: &Runtime, folder: &str, file: &str) -> Result<Finished> {
        let mut command = super::command(runtime, &self.copy.path().join(folder), file);
        command.env("LUA_CPATH", "../clib/?");
        perilune_testkit::run(command, super::TIMEOUT)
    }

    pub fn check(&self, runtime: &Runtime) -> Result<String> {
        let (mut failed, mut surprises) = (Vec::new(), Vec::new());
        for (folder, file) in &self.counted {
            let finished = self.run(runtime, folder, file)?;
            if !finished.succeeded() {
                failed.push(file.as_str());
                if !EXPECTED_FAILURES.contains(&file.as_str()) {
                    surprises.push(format!("\n{folder}/{file}: {}", finished.ending()));
                }
            }
        }
        let (passed, counted) = (self.counted.len() - failed.len(), self.counted.len());
        let summary = format!(
            "{passed} of the {counted} files that LuaJIT passes (of {}) pass; not {}",
            self.total,
            failed.join(" ")
        );
        ensure!(surprises.is_empty(), "{summary}{}", surprises.concat());
        Ok(summary)
    }
}
