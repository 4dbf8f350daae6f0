//! Packs what `install` lays out, with the manual and the licences, into one archive that works wherever it is unpacked.

use std::fs::{self, File};
use std::path::{self, Path};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use flate2::write::GzEncoder;
use perilune_testkit::repository;
use walkdir::WalkDir;

use crate::flags::{Dist, Install};
use crate::install::{self, succeed};
use crate::{licences, programs};

/// The scripts in `.ci` whose targets have been run, each with its first arguments. They have the toolchains.
const OTHER_TARGETS: [&str; 5] = ["aarch64", "riscv64", "musl dynamic", "musl static", "windows"];

pub fn run(flags: &Dist) -> Result<()> {
    ensure!(!flags.all || flags.target.is_none() && !flags.static_libc, "--all chooses the targets itself");
    let folder = path::absolute(flags.output.clone().unwrap_or(programs::target_folder()?.join("dist")))?;
    write_archive(flags, &folder)?;
    for script in OTHER_TARGETS.into_iter().filter(|_| flags.all) {
        let mut words = script.split(' ');
        let mut command = Command::new(repository().join(".ci").join(words.next().unwrap_or(script)));
        command.args(words).args(["dist", "--output"]).arg(&folder);
        succeed(command.args(flags.profile.iter().flat_map(|profile| ["--profile", profile])))?;
    }
    Ok(())
}

fn write_archive(flags: &Dist, folder: &Path) -> Result<()> {
    let target = flags.target.clone().map_or_else(programs::host_target, Ok)?;
    let mut notices = licences::notices(&target)?;
    for file in &flags.notice {
        notices += &format!("\n====\n\n{}", fs::read_to_string(file).with_context(|| file.display().to_string())?);
    }
    let name =
        format!("perilune-{}-{target}{}", env!("CARGO_PKG_VERSION"), if flags.static_libc { "-static" } else { "" });
    let scratch = tempfile::tempdir()?;
    let root = scratch.path().join(&name);
    install::run(&Install {
        prefix: root.clone(),
        profile: flags.profile.clone(),
        replace_lua: false,
        replace_lua55: false,
        replace_luajit: false,
        target: flags.target.clone(),
        static_libc: flags.static_libc,
    })?;

    let descriptions =
        [install::LUA_API, install::LUA_55_API, install::LUAJIT_API].map(|api| root.join(api.pkg_config_file()));
    for pkg_config in descriptions.iter().filter(|_| !target.contains("windows")) {
        let text = fs::read(pkg_config)?;
        let after_prefix = text.iter().position(|&byte| byte == b'\n').unwrap_or(0);
        fs::write(pkg_config, [b"prefix=${pcfiledir}/../..", &text[after_prefix..]].concat())?;
    }

    let documents = root.join("share/doc/perilune");
    fs::create_dir_all(&documents)?;
    fs::write(documents.join("THIRD-PARTY-LICENSES"), notices)?;
    for entry in
        ["LICENSE", "README.md", "CHANGELOG.md", "docs"].iter().flat_map(|it| WalkDir::new(repository().join(it)))
    {
        let source = entry?.into_path();
        let copy = documents.join(source.strip_prefix(repository())?);
        if source.is_dir() { fs::create_dir(copy) } else { fs::copy(source, copy).map(drop) }?;
    }

    fs::create_dir_all(folder)?;
    let archive = folder.join(format!("{name}.tar.gz"));
    pack(scratch.path(), &archive)?;
    println!("wrote {}", archive.display());
    Ok(())
}

/// The archive has what is in `folder`, in order, with no owner and with modes that anyone can read.
fn pack(folder: &Path, archive: &Path) -> Result<()> {
    let mut packed = tar::Builder::new(GzEncoder::new(File::create(archive)?, flate2::Compression::default()));
    packed.follow_symlinks(false);
    packed.mode(tar::HeaderMode::Deterministic);
    for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
        let path = entry?.into_path();
        packed.append_path_with_name(&path, path.strip_prefix(folder)?)?;
    }
    Ok(packed.into_inner()?.finish().map(drop)?)
}
