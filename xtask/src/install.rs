//! Installs the programs, and the libraries and headers that stand in for Debian's liblua5.4.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use perilune_testkit::repository;

use crate::flags::Install;
use crate::programs::target_folder;

const SONAME: &str = "liblua5.4.so.0";
/// Hosts that were linked on Debian ask for this version of every symbol.
const VERSION_SCRIPT: &str = "LUA_5.4 { global: lua_*; luaL_*; luaopen_*; local: *; };\n";
const SYSTEM_LIBRARIES: [&str; 3] = ["-lm", "-ldl", "-lpthread"];
/// What is under these is found ahead of the system's Lua, or is the system's Lua.
const SYSTEM_PREFIXES: [&str; 3] = ["/", "/usr", "/usr/local"];

/// Links to our files under Debian's names, each with its target.
const LIBRARY_ALIASES: [(&str, &str); 4] = [
    ("lib/liblua5.4.so", SONAME),
    ("lib/liblua5.4.a", "libperilune.a"),
    ("lib/pkgconfig/lua5.4.pc", "perilune.pc"),
    ("include/lua5.4", "perilune"),
];
const PROGRAM_ALIASES: [(&str, &str); 4] =
    [("bin/lua", "perilune"), ("bin/lua5.4", "perilune"), ("bin/luac", "perilunec"), ("bin/luac5.4", "perilunec")];

pub fn run(flags: &Install) -> Result<()> {
    let built = build(flags.profile.as_deref().unwrap_or("release"))?;
    fs::create_dir_all(&flags.prefix).with_context(|| format!("cannot make {}", flags.prefix.display()))?;
    let prefix = path::absolute(&flags.prefix)?;
    let takes_names = flags.replace_lua || !would_hide_a_lua(&prefix)?;
    let library = if takes_names { PathBuf::from("lib") } else { PathBuf::from("lib/perilune") };

    let copy = |from: &Path, to: &Path| place(&prefix.join(to), |path| fs::copy(from, path).map(drop));
    copy(&built.join("perilune"), "bin/perilune".as_ref())?;
    copy(&built.join("perilunec"), "bin/perilunec".as_ref())?;
    copy(&repository().join("docs/perilune.1"), "share/man/man1/perilune.1".as_ref())?;
    copy(&built.join(SONAME), &library.join(SONAME))?;
    copy(&built.join("libperilune_liblua.a"), &library.join("libperilune.a"))?;
    for header in headers().read_dir()? {
        let header = header?;
        copy(&header.path(), &Path::new("include/perilune").join(header.file_name()))?;
    }
    place(&prefix.join(&library).join("libperilune.so"), |path| symlink(SONAME, path))?;
    place(&prefix.join("lib/pkgconfig/perilune.pc"), |path| fs::write(path, pkg_config(&prefix, &library)))?;
    let aliases = LIBRARY_ALIASES.iter().filter(|_| takes_names);
    for (alias, target) in aliases.chain(PROGRAM_ALIASES.iter().filter(|_| flags.replace_lua)) {
        place(&prefix.join(alias), |path| symlink(target, path))?;
    }

    println!("installed in {}, with {SONAME} in {}", prefix.display(), library.display());
    if !takes_names {
        println!("there it hides no other Lua; --replace-lua puts it in lib");
    }
    Ok(())
}

pub fn headers() -> PathBuf {
    repository().join("crates/perilune-capi/include")
}

pub fn c_compiler() -> Command {
    Command::new(std::env::var_os("CC").unwrap_or("cc".into()))
}

pub fn succeed(command: &mut Command) -> Result<()> {
    ensure!(command.status().with_context(|| format!("{command:?}"))?.success(), "{command:?} failed");
    Ok(())
}

/// Returns the folder of what it built.
fn build(profile: &str) -> Result<PathBuf> {
    let target = target_folder()?;
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--package",
        "perilune",
        "--package",
        "perilune-liblua",
        "--profile",
        profile,
        "--target-dir",
    ]);
    succeed(cargo.arg(&target).current_dir(repository()))?;
    // GNU ld refuses a version script beside the one that rustc gives a `cdylib`, so the library is linked here.
    let built = target.join(if profile == "dev" { "debug" } else { profile });
    fs::write(built.join("liblua5.4.map"), VERSION_SCRIPT)?;
    let mut link = c_compiler();
    link.args(["-shared", "-o", SONAME, "-Wl,--whole-archive,libperilune_liblua.a,--no-whole-archive"]);
    link.arg(format!("-Wl,-soname,{SONAME},--version-script=liblua5.4.map"));
    link.arg("-Wl,--gc-sections,-Bsymbolic-functions,--no-undefined,-z,noexecstack").args(SYSTEM_LIBRARIES);
    succeed(link.args((profile == "release").then_some("-Wl,--strip-debug")).current_dir(&built))?;
    Ok(built)
}

/// Whether Debian's names, under this prefix, would overwrite another Lua or be found before it.
fn would_hide_a_lua(prefix: &Path) -> Result<bool> {
    let canonical = prefix.canonicalize()?;
    let is_foreign_alias = |&(alias, target): &(&str, &str)| {
        prefix.join(alias).exists() && !fs::read_link(prefix.join(alias)).is_ok_and(|found| found == OsStr::new(target))
    };
    let is_foreign = |library: Vec<u8>| memchr::memmem::find(&library, b"implemented by Perilune").is_none();
    Ok(SYSTEM_PREFIXES.iter().any(|system| canonical == Path::new(system))
        || LIBRARY_ALIASES.iter().any(is_foreign_alias)
        || fs::read(prefix.join("lib").join(SONAME)).is_ok_and(is_foreign))
}

/// Makes a file beside its place and renames it, since a running program may have the old one mapped.
fn place(path: &Path, make: impl FnOnce(&Path) -> std::io::Result<()>) -> Result<()> {
    let attempt = || {
        let folder = path.parent().expect("every file goes in a folder of the prefix");
        fs::create_dir_all(folder)?;
        let scratch = tempfile::tempdir_in(folder)?;
        make(&scratch.path().join("new"))?;
        fs::rename(scratch.path().join("new"), path)
    };
    attempt().with_context(|| format!("cannot install {}", path.display()))
}

fn pkg_config(prefix: &Path, library: &Path) -> Vec<u8> {
    let mut text = b"prefix=".to_vec();
    for &byte in prefix.as_os_str().as_encoded_bytes() {
        text.extend(b" \t\"'\\#".contains(&byte).then_some(b'\\'));
        text.push(byte);
    }
    let (library, private) = (library.display(), SYSTEM_LIBRARIES.join(" "));
    let rest = format!(
        "
libdir=${{prefix}}/{library}
includedir=${{prefix}}/include/perilune
INSTALL_LMOD=${{prefix}}/share/lua/5.4
INSTALL_CMOD=${{prefix}}/lib/lua/5.4

Name: Perilune
Description: The C API of Lua 5.4.8, on Perilune {}
Version: 5.4.8
Libs: -L${{libdir}} -lperilune
Libs.private: {private}
Cflags: -I${{includedir}}
",
        env!("CARGO_PKG_VERSION")
    );
    [text, rest.into_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_prefix_with_no_other_lua_gets_its_names() {
        assert!(would_hide_a_lua("/usr/bin/..".as_ref()).unwrap());
        let scratch = tempfile::tempdir().unwrap();
        let prefix = scratch.path();
        let write = |name: &str, text: &str| place(&prefix.join(name), |path| fs::write(path, text)).unwrap();
        write("lib/liblua5.4.so.0", "Lua 5.4.8, as implemented by Perilune");
        place(&prefix.join("lib/liblua5.4.so"), |path| symlink(SONAME, path)).unwrap();
        assert!(!would_hide_a_lua(prefix).unwrap(), "an earlier install is ours to replace");
        write("include/lua5.4/lua.h", "");
        assert!(would_hide_a_lua(prefix).unwrap());
        fs::remove_dir_all(prefix.join("include")).unwrap();
        write("lib/liblua5.4.so.0", "Lua 5.4.4");
        assert!(would_hide_a_lua(prefix).unwrap());
    }
}
