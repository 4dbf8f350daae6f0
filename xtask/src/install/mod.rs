//! Installs the programs, and the libraries and headers that stand in for Debian's liblua5.4, liblua5.5 and
//! libluajit.

pub mod libraries;
pub mod windows;

use std::ffi::OsStr;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use perilune_os::files::make_alias;
use perilune_testkit::repository;

use crate::flags::Install;
use libraries::{LUA, LUA_55, LUA_55_FOR_CPP, LUA_FOR_CPP, LUAJIT, SYSTEM_LIBRARIES};

/// What is under these is found ahead of the system's Lua, or is the system's Lua.
const SYSTEM_PREFIXES: [&str; 3] = ["/", "/usr", "/usr/local"];

/// Links to our files under Debian's names, each with its target.
const LIBRARY_ALIASES: [(&str, &str); 5] = [
    ("lib/liblua5.4.so", LUA.soname),
    ("lib/liblua5.4-c++.so", LUA_FOR_CPP.soname),
    ("lib/liblua5.4.a", "libperilune.a"),
    ("lib/pkgconfig/lua5.4.pc", "perilune.pc"),
    ("include/lua5.4", "perilune"),
];
const PROGRAM_ALIASES: [(&str, &str); 4] =
    [("bin/lua", "perilune"), ("bin/lua5.4", "perilune"), ("bin/luac", "perilunec"), ("bin/luac5.4", "perilunec")];
/// LuaRocks looks for an interpreter in a folder's `bin` and then in the folder itself, under several names. This one
/// is outside `bin` and is no command of Debian's, so it hides nothing. It finds the headers in `include/lua5.4`.
const LUAROCKS_ALIASES: [(&str, &str); 1] = [("lua-5.4", "bin/perilune")];
/// Where the prefix is another Lua's too, the libraries' folder is the one to give LuaRocks.
const LUAROCKS_ALIASES_ASIDE: [(&str, &str); 2] =
    [("lib/perilune/lua-5.4", "../../bin/perilune"), ("lib/perilune/include", "../../include/perilune")];
const LUA_55_ALIASES: [(&str, &str); 9] = [
    ("bin/lua5.5", "perilune"),
    ("bin/luac5.5", "perilunec"),
    ("lib/liblua5.5.so.0", "perilune/lua5.5/liblua5.5.so.0"),
    ("lib/liblua5.5-c++.so.0", "perilune/lua5.5/liblua5.5-c++.so.0"),
    ("lib/liblua5.5.so", LUA_55.soname),
    ("lib/liblua5.5-c++.so", LUA_55_FOR_CPP.soname),
    ("lib/liblua5.5.a", "perilune/lua5.5/liblua5.5.a"),
    ("lib/pkgconfig/lua5.5.pc", "perilune-5.5.pc"),
    ("include/lua5.5", "perilune-5.5"),
];
const LUAJIT_ALIASES: [(&str, &str); 6] = [
    ("bin/luajit", "perilune-luajit"),
    ("lib/libluajit-5.1.so.2", "perilune/luajit/libluajit-5.1.so.2"),
    ("lib/libluajit-5.1.so", LUAJIT.soname),
    ("lib/libluajit-5.1.a", "perilune/luajit/libluajit-5.1.a"),
    ("lib/pkgconfig/luajit.pc", "perilune-luajit.pc"),
    ("include/luajit-2.1", "perilune-luajit"),
];

/// A C API, as pkg-config describes it.
pub struct Api {
    /// Also the name of the headers' folder.
    pub package: &'static str,
    source: &'static str,
    title: &'static str,
    version: &'static str,
    language_version: &'static str,
    link_name: &'static str,
}

pub const LUA_API: Api = Api {
    package: "perilune",
    source: "perilune-capi",
    title: "Lua 5.4.8",
    version: "5.4.8",
    language_version: "5.4",
    link_name: "perilune",
};
pub const LUA_55_API: Api = Api {
    package: "perilune-5.5",
    source: "perilune-capi-55",
    title: "Lua 5.5.0",
    version: "5.5.0",
    language_version: "5.5",
    link_name: "lua5.5",
};
pub const LUAJIT_API: Api = Api {
    package: "perilune-luajit",
    source: "perilune-capi-luajit",
    title: "LuaJIT 2.1",
    version: "2.1.0",
    language_version: "5.1",
    link_name: "luajit-5.1",
};

struct Installer {
    built: PathBuf,
    prefix: PathBuf,
}

pub fn run(flags: &Install) -> Result<()> {
    let target = flags.target.clone().map_or_else(crate::programs::host_target, Ok)?;
    if target.contains("windows") {
        return windows::install(flags, &target);
    }
    let built = libraries::build_for(&target, flags.profile.as_deref().unwrap_or("release"), flags.static_libc)?;
    fs::create_dir_all(&flags.prefix).with_context(|| format!("cannot make {}", flags.prefix.display()))?;
    let installer = Installer { built, prefix: path::absolute(&flags.prefix)? };
    for program in ["perilune", "perilunec", "perilune-luajit"] {
        installer.copy(installer.built.join(program), &format!("bin/{program}"))?;
    }
    installer.copy(repository().join("docs/perilune.1"), "share/man/man1/perilune.1")?;
    if !libraries::has_shared_libraries(&target, flags.static_libc) {
        return installer.install_static_libraries(flags);
    }
    installer.install_lua(flags.replace_lua)?;
    installer.install_lua_55(flags.replace_lua55)?;
    installer.install_luajit(flags.replace_luajit)
}

impl Installer {
    fn copy(&self, from: PathBuf, to: &str) -> Result<()> {
        place(&self.prefix.join(to), |path| fs::copy(from, path).map(drop))
    }

    fn link(&self, aliases: &[(&str, &str)]) -> Result<()> {
        aliases
            .iter()
            .try_for_each(|(alias, target)| place(&self.prefix.join(alias), |path| make_alias(target.as_ref(), path)))
    }

    fn copy_headers(&self, api: &Api) -> Result<()> {
        for header in api.headers().read_dir()? {
            let header = header?;
            self.copy(header.path(), &format!("include/{}/{}", api.package, header.file_name().display()))?;
        }
        Ok(())
    }

    /// Installs the headers, and a pkg-config file that finds the libraries in `folder`.
    fn describe(&self, api: &Api, folder: &str) -> Result<()> {
        self.copy_headers(api)?;
        let text = pkg_config(&self.prefix, api, folder);
        place(&self.prefix.join(api.pkg_config_file()), |path| fs::write(path, text))
    }

    /// These take no name of another Lua's library.
    fn install_static_libraries(&self, flags: &Install) -> Result<()> {
        self.copy(self.built.join(LUA.archive), "lib/libperilune.a")?;
        self.describe(&LUA_API, "lib")?;
        self.copy(self.built.join(LUA_55.archive), "lib/perilune/lua5.5/liblua5.5.a")?;
        self.describe(&LUA_55_API, "lib/perilune/lua5.5")?;
        self.link(if flags.replace_lua55 { &LUA_55_ALIASES[..2] } else { &[] })?;
        self.copy(self.built.join(LUAJIT.archive), "lib/perilune/luajit/libluajit-5.1.a")?;
        self.describe(&LUAJIT_API, "lib/perilune/luajit")?;
        self.link(if flags.replace_lua { &PROGRAM_ALIASES } else { &[] })?;
        self.link(if flags.replace_luajit { &LUAJIT_ALIASES[..1] } else { &[] })?;
        println!("installed in {}, with no shared library", self.prefix.display());
        Ok(())
    }

    fn install_lua(&self, replaces: bool) -> Result<()> {
        let takes_names = replaces || !would_hide_a_lua(&self.prefix)?;
        let folder = if takes_names { "lib" } else { "lib/perilune" };
        for library in [LUA, LUA_FOR_CPP] {
            self.copy(self.built.join(library.soname), &format!("{folder}/{}", library.soname))?;
        }
        self.copy(self.built.join(LUA.archive), &format!("{folder}/libperilune.a"))?;
        self.link(&[(&format!("{folder}/libperilune.so"), LUA.soname)])?;
        self.describe(&LUA_API, folder)?;
        self.link(if takes_names { &LIBRARY_ALIASES } else { &[] })?;
        self.link(if replaces { &PROGRAM_ALIASES } else { &[] })?;
        let lua_dir = self.offer_to_luarocks(takes_names, replaces)?;
        println!("installed in {}, with {} in {folder}", self.prefix.display(), LUA.soname);
        if !takes_names {
            println!("there it hides no other Lua; --replace-lua puts it in lib");
        }
        println!("LuaRocks finds it with --lua-dir {}", lua_dir.display());
        Ok(())
    }

    /// Gives the folder in which LuaRocks then finds the program and its headers.
    fn offer_to_luarocks(&self, takes_names: bool, has_bin_lua: bool) -> Result<PathBuf> {
        if !takes_names {
            return self.link(&LUAROCKS_ALIASES_ASIDE).map(|()| self.prefix.join("lib/perilune"));
        }
        self.link(if has_bin_lua { &[] } else { &LUAROCKS_ALIASES }).map(|()| self.prefix.clone())
    }

    /// As with LuaJIT's, the libraries have a folder to themselves. LuaRocks finds the program and the headers there.
    fn install_lua_55(&self, replaces: bool) -> Result<()> {
        let folder = "lib/perilune/lua5.5";
        for library in [LUA_55, LUA_55_FOR_CPP] {
            self.copy(self.built.join(library.soname), &format!("{folder}/{}", library.soname))?;
            self.link(&[(&format!("{folder}/{}", library.soname.trim_end_matches(".0")), library.soname)])?;
        }
        self.copy(self.built.join(LUA_55.archive), &format!("{folder}/liblua5.5.a"))?;
        self.link(&[
            (&format!("{folder}/lua5.5"), "../../../bin/perilune"),
            (&format!("{folder}/include"), "../../../include/perilune-5.5"),
        ])?;
        self.describe(&LUA_55_API, folder)?;
        if !replaces {
            println!("{} is in {folder}, where it hides no Lua 5.5; --replace-lua55 puts it in lib", LUA_55.soname);
        }
        self.link(if replaces { &LUA_55_ALIASES } else { &[] })
    }

    /// The library has a folder to itself, so that a search path that is meant for 5.4's moves no host of LuaJIT's.
    fn install_luajit(&self, replaces: bool) -> Result<()> {
        let folder = "lib/perilune/luajit";
        self.copy(self.built.join(LUAJIT.soname), &format!("{folder}/{}", LUAJIT.soname))?;
        self.copy(self.built.join(LUAJIT.archive), &format!("{folder}/libluajit-5.1.a"))?;
        self.link(&[(&format!("{folder}/libluajit-5.1.so"), LUAJIT.soname)])?;
        self.describe(&LUAJIT_API, folder)?;
        if !replaces {
            println!("{} is in {folder}, where it hides no LuaJIT; --replace-luajit puts it in lib", LUAJIT.soname);
        }
        self.link(if replaces { &LUAJIT_ALIASES } else { &[] })
    }
}

impl Api {
    pub fn headers(&self) -> PathBuf {
        repository().join("crates").join(self.source).join("include")
    }

    pub fn pkg_config_file(&self) -> String {
        format!("lib/pkgconfig/{}.pc", self.package)
    }
}

pub fn c_compiler() -> Command {
    Command::new(std::env::var_os("CC").unwrap_or("cc".into()))
}

pub fn succeed(command: &mut Command) -> Result<()> {
    ensure!(command.status().with_context(|| format!("{command:?}"))?.success(), "{command:?} failed");
    Ok(())
}

/// Whether Debian's names, under this prefix, would overwrite another Lua or be found before it.
fn would_hide_a_lua(prefix: &Path) -> Result<bool> {
    let canonical = prefix.canonicalize()?;
    let is_foreign_alias = |&(alias, target): &(&str, &str)| {
        prefix.join(alias).exists() && !fs::read_link(prefix.join(alias)).is_ok_and(|found| found == OsStr::new(target))
    };
    Ok(SYSTEM_PREFIXES.iter().any(|system| canonical == Path::new(system))
        || LIBRARY_ALIASES.iter().any(is_foreign_alias)
        || is_foreign_library(&prefix.join("lib").join(LUA.soname)))
}

fn is_foreign_library(path: &Path) -> bool {
    fs::read(path).is_ok_and(|library| memchr::memmem::find(&library, b"implemented by Perilune").is_none())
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

fn pkg_config(prefix: &Path, api: &Api, folder: &str) -> Vec<u8> {
    let mut text = b"prefix=".to_vec();
    for &byte in prefix.as_os_str().as_encoded_bytes() {
        text.extend(b" \t\"'\\#".contains(&byte).then_some(b'\\'));
        text.push(byte);
    }
    let Api { package, title, version, language_version, link_name, .. } = api;
    let private = SYSTEM_LIBRARIES.join(" ");
    let rest = format!(
        "
libdir=${{prefix}}/{folder}
includedir=${{prefix}}/include/{package}
INSTALL_LMOD=${{prefix}}/share/lua/{language_version}
INSTALL_CMOD=${{prefix}}/lib/lua/{language_version}

Name: Perilune
Description: The C API of {title}, on Perilune {}
Version: {version}
Libs: -L${{libdir}} -l{link_name}
Libs.private: {private}
Cflags: -I${{includedir}}
",
        env!("CARGO_PKG_VERSION")
    );
    [text, rest.into_bytes()].concat()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn luarocks_gets_a_program_and_headers_with_no_new_command_in_bin() {
        for (takes_names, headers) in [(true, "include/lua5.4/lua.h"), (false, "include/lua.h")] {
            let scratch = tempfile::tempdir().unwrap();
            let installer = Installer { built: PathBuf::new(), prefix: scratch.path().into() };
            place(&installer.prefix.join("bin/perilune"), |path| fs::write(path, "program")).unwrap();
            installer.describe(&LUA_API, "lib").unwrap();
            installer.link(if takes_names { &LIBRARY_ALIASES } else { &[] }).unwrap();
            let folder = installer.offer_to_luarocks(takes_names, false).unwrap();
            assert_eq!(fs::read_to_string(folder.join("lua-5.4")).unwrap(), "program");
            assert!(folder.join(headers).is_file());
            assert_eq!(installer.prefix.join("bin").read_dir().unwrap().count(), 1);
        }
    }

    #[test]
    fn only_a_prefix_with_no_other_lua_gets_its_names() {
        assert!(would_hide_a_lua("/usr/bin/..".as_ref()).unwrap());
        let scratch = tempfile::tempdir().unwrap();
        let prefix = scratch.path();
        let write = |name: &str, text: &str| place(&prefix.join(name), |path| fs::write(path, text)).unwrap();
        write("lib/liblua5.4.so.0", "Lua 5.4.8, as implemented by Perilune");
        place(&prefix.join("lib/liblua5.4.so"), |path| make_alias(LUA.soname.as_ref(), path)).unwrap();
        assert!(!would_hide_a_lua(prefix).unwrap(), "an earlier install is ours to replace");
        write("include/lua5.4/lua.h", "");
        assert!(would_hide_a_lua(prefix).unwrap());
        fs::remove_dir_all(prefix.join("include")).unwrap();
        write("lib/liblua5.4.so.0", "Lua 5.4.4");
        assert!(would_hide_a_lua(prefix).unwrap());
    }
}
