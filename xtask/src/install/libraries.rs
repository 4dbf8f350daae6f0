//! Builds the programs, and links the shared libraries from the static ones.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use perilune_testkit::repository;

use super::{c_compiler, succeed};
use crate::programs::{host_target, target_folder};

pub const SYSTEM_LIBRARIES: [&str; 3] = ["-lm", "-ldl", "-lpthread"];

pub struct Library {
    pub soname: &'static str,
    pub archive: &'static str,
    version_script: &'static str,
    /// A function that runs when the library is loaded.
    initializer: Option<&'static str>,
}

/// Hosts that were linked on Debian ask for this version of every symbol.
pub const LUA: Library = Library {
    soname: "liblua5.4.so.0",
    archive: "libperilune_liblua.a",
    version_script: "LUA_5.4 { global: lua_*; luaL_*; luaopen_*; local: *; };",
    initializer: None,
};
pub const LUA_FOR_CPP: Library =
    Library { soname: "liblua5.4-c++.so.0", initializer: Some("perilune_use_exceptions"), ..LUA };
pub const LUA_55: Library = Library {
    soname: "liblua5.5.so.0",
    archive: "libperilune_liblua55.a",
    version_script: "LUA_5.5 { global: lua_*; luaL_*; luaopen_*; local: *; };",
    initializer: None,
};
pub const LUA_55_FOR_CPP: Library =
    Library { soname: "liblua5.5-c++.so.0", initializer: LUA_FOR_CPP.initializer, ..LUA_55 };
pub const LUAJIT: Library = Library {
    soname: "libluajit-5.1.so.2",
    archive: "libperilune_libluajit.a",
    version_script: "{ global: lua_*; luaL_*; luaopen_*; luaJIT_*; local: *; };",
    initializer: None,
};

/// The shared libraries stand in for those of Linux's distributions.
pub fn has_shared_libraries(target: &str, is_static: bool) -> bool {
    target.contains("linux") && !is_static
}

/// Builds for this machine, and returns the folder of what it built.
pub fn build(profile: &str) -> Result<PathBuf> {
    build_for(&host_target()?, profile, false)
}

pub fn build_for(target: &str, profile: &str, is_static: bool) -> Result<PathBuf> {
    let (folder, mut cargo) = (target_folder()?, Command::new(env::var_os("CARGO").unwrap_or(env!("CARGO").into())));
    let is_musl = target.ends_with("musl");
    ensure!(is_musl || !is_static, "--static-libc is only for musl");
    let packages = ["perilune", "perilune-capi-luajit", "perilune-liblua", "perilune-liblua55", "perilune-libluajit"];
    cargo.arg("build").args(packages.map(|package| ["--package", package]).as_flattened());
    // Toolchains disagree on whether musl is linked statically. Naming the target keeps that from build scripts.
    let named = (is_musl || target != host_target()?).then_some(target);
    if is_musl {
        let sign = if is_static { '+' } else { '-' };
        cargo.arg(format!("--config=target.{target}.rustflags=['-Ctarget-feature={sign}crt-static']"));
    }
    cargo.args(named.map(|target| format!("--target={target}")));
    succeed(cargo.args(["--profile", profile, "--target-dir"]).arg(&folder).current_dir(repository()))?;
    let built = folder.join(named.unwrap_or_default()).join(if profile == "dev" { "debug" } else { profile });
    if has_shared_libraries(target, is_static) {
        [LUA, LUA_FOR_CPP, LUA_55, LUA_55_FOR_CPP, LUAJIT]
            .iter()
            .try_for_each(|library| library.link(&built, profile == "release"))?;
    }
    Ok(built)
}

impl Library {
    /// GNU ld refuses a version script beside the one that rustc gives a `cdylib`, so the library is linked here.
    fn link(&self, built: &Path, strips: bool) -> Result<()> {
        let Library { soname, archive, version_script, initializer } = self;
        fs::write(built.join(format!("{soname}.map")), version_script)?;
        let mut link = c_compiler();
        link.args(["-shared", "-o", soname]).arg(format!("-Wl,--whole-archive,{archive},--no-whole-archive"));
        link.arg(format!("-Wl,-soname,{soname},--version-script={soname}.map"));
        link.args(initializer.map(|function| format!("-Wl,-init,{function}")));
        link.arg("-Wl,--gc-sections,-Bsymbolic-functions,--no-undefined,-z,noexecstack").args(SYSTEM_LIBRARIES);
        succeed(link.args(strips.then_some("-Wl,--strip-debug")).current_dir(built))
    }
}
