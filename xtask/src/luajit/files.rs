//! The files in luajit2-test-suite's `test/ffi` and `test/misc`. A file passes if it exits with status 0, and it
//! counts if LuaJIT passes it here.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use perilune_testkit::{Finished, Runtime, repository};
use tempfile::TempDir;

const FOLDERS: [&str; 2] = ["ffi", "misc"];
const LEAST_PERCENT: usize = 90;

/// The files that are known to fail, with the reasons in `docs/luajit.md`. Any other failure is a fault.
#[rustfmt::skip]
const EXPECTED_FAILURES: &[&str] = &[
    "libfuncs.lua", "meta_comp_jit.lua", "meta_len.lua", "parse_misc.lua",
    "gc_trace.lua", "hook_norecord.lua", "hook_record.lua",
    "debug_gc.lua", "ffi_tabov.lua", "ffi_convert.lua", "gcstep.lua", "table_chain_bug_LuaJIT_494.lua",
    "argcheck.lua", "ffi_err.lua", "catch_wrap.lua", "goto.lua",
];

/// The suite's C module is written for Lua 5.1. This is what Perilune's headers need to compile it.
const PORTED_MODULE: &str = r#"
#include "lauxlib.h"
#define luaL_checkint(L, n) (int)luaL_checkinteger(L, n)
#define luaL_register(L, name, list) (lua_newtable(L), luaL_setfuncs(L, list, 0))
#define lua_resume(co, n) lua_resume(co, L, n, &(int){0})
#include "ctest.c"
"#;

/// Where Debian's libluajit2-5.1-dev has its headers.
const LUAJIT_HEADERS: &str = "/usr/include/luajit-2.1";

pub struct Suite {
    copy: TempDir,
    /// Each is a folder and a file in it.
    counted: Vec<(&'static str, String)>,
    total: usize,
}

impl Suite {
    pub fn prepare(checkout: &Path, oracle: &Runtime) -> Result<Suite> {
        let mut suite = Suite { copy: tempfile::tempdir()?, counted: Vec::new(), total: 0 };
        execute(
            Command::new("cp").args(["-RL", "--no-preserve=mode"]).arg(checkout.join("test/.")).arg(suite.copy.path()),
        )?;
        let headers = std::env::var_os("LUAJIT2_INCLUDE").map_or(PathBuf::from(LUAJIT_HEADERS), PathBuf::from);
        ensure!(headers.join("luajit.h").is_file(), "LUAJIT2_INCLUDE must name the folder of LuaJIT's headers");
        suite.compile("cc", "ctest.c", "ctest", &headers)?;
        suite.compile("c++", "cpptest.cpp", "cpptest", &headers)?;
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
        // The C++ module tests LuaJIT's own wrapping of exceptions, and cannot be ported.
        std::fs::remove_file(suite.copy.path().join("clib/cpptest"))?;
        let own_headers = repository().join("crates/perilune-capi/include");
        std::fs::write(suite.copy.path().join("clib/ported.c"), PORTED_MODULE)?;
        suite.compile("cc", "ported.c", "ctest", &own_headers)?;
        Ok(suite)
    }

    fn compile(&self, compiler: &str, source: &str, module: &str, headers: &Path) -> Result<()> {
        let mut command = Command::new(compiler);
        command.args(["-w", "-O", "-fpic", "-shared", source, "-o", module]);
        execute(command.arg("-I").arg(headers).current_dir(self.copy.path().join("clib")))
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
        ensure!(surprises.is_empty() && passed * 100 >= counted * LEAST_PERCENT, "{summary}{}", surprises.concat());
        Ok(summary)
    }
}

fn execute(command: &mut Command) -> Result<()> {
    ensure!(command.status().with_context(|| format!("{command:?}"))?.success(), "{command:?} failed");
    Ok(())
}
