//! The layout on Windows: programs and DLLs in `bin`, where the loader looks, and import libraries in `lib`.

use std::path::{self, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use perilune_testkit::repository;

use super::{Api, Installer, LUA_55_API, LUA_API, LUAJIT_API, is_foreign_library, succeed};
use crate::flags::Install;
use crate::programs::target_folder;

struct Dll {
    name: &'static str,
    api: Api,
    /// Whether another runtime's file of this name may be replaced, and the option that says so.
    replaces: fn(&Install) -> bool,
    option: &'static str,
    /// Our programs, each with the name that it takes then.
    programs: &'static [(&'static str, &'static str)],
}

const DLLS: [Dll; 3] = [
    Dll {
        name: "lua54",
        api: LUA_API,
        replaces: |flags| flags.replace_lua,
        option: "--replace-lua",
        programs: &[("perilune", "lua"), ("perilunec", "luac")],
    },
    Dll {
        name: "lua55",
        api: LUA_55_API,
        replaces: |flags| flags.replace_lua55,
        option: "--replace-lua55",
        programs: &[("perilune", "lua55"), ("perilunec", "luac55")],
    },
    Dll {
        name: "lua51",
        api: LUAJIT_API,
        replaces: |flags| flags.replace_luajit,
        option: "--replace-luajit",
        programs: &[("perilune-luajit", "luajit")],
    },
];

/// Returns the folder of what it built.
fn build(profile: &str, target: &str) -> Result<PathBuf> {
    let (folder, mut cargo) = (target_folder()?, Command::new(env::var_os("CARGO").unwrap_or(env!("CARGO").into())));
    cargo.args(["build", "--package", "perilune", "--package", "perilune-capi-luajit"]);
    cargo.args(DLLS.map(|dll| format!("--package=perilune-{}", dll.name)));
    succeed(
        cargo.args(["--profile", profile, "--target", target, "--target-dir"]).arg(&folder).current_dir(repository()),
    )?;
    Ok(folder.join(target).join(if profile == "dev" { "debug" } else { profile }))
}

pub fn install(flags: &Install, target: &str) -> Result<()> {
    let prefix = path::absolute(&flags.prefix)?;
    for Dll { name, replaces, option, .. } in &DLLS {
        let path = prefix.join(format!("bin/{name}.dll"));
        ensure!(
            replaces(flags) || !is_foreign_library(&path),
            "{} is another runtime's; {option} replaces it",
            path.display()
        );
    }
    let built = build(flags.profile.as_deref().unwrap_or("release"), target)?;
    fs::create_dir_all(&prefix).with_context(|| format!("cannot make {}", prefix.display()))?;
    let installer = Installer { built, prefix };
    let copy = |from: String, to: String| installer.copy(installer.built.join(from), &to);
    for Dll { name, api, replaces, programs, .. } in &DLLS {
        copy(format!("{name}.dll"), format!("bin/{name}.dll"))?;
        match target.ends_with("msvc") {
            true => copy(format!("{name}.dll.lib"), format!("lib/{name}.lib")),
            false => copy(format!("lib{name}.dll.a"), format!("lib/lib{name}.dll.a")),
        }?;
        installer.copy_headers(api)?;
        for (program, alias) in *programs {
            for name in [program].into_iter().chain(replaces(flags).then_some(alias)) {
                copy(format!("{program}.exe"), format!("bin/{name}.exe"))?;
            }
        }
    }
    println!("installed in {}", installer.prefix.display());
    Ok(())
}
