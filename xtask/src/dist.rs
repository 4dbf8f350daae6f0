//! Packs what `install` lays out, with the manual and the licences, into one archive that works wherever it is unpacked.

use std::fs;
use std::process::Command;

use anyhow::Result;
use perilune_testkit::repository;

use crate::flags::{Dist, Install};
use crate::install::{self, succeed};
use crate::{licences, programs};

pub fn run(flags: &Dist) -> Result<()> {
    let notices = licences::notices()?;
    let name = format!("perilune-{}-{}", env!("CARGO_PKG_VERSION"), programs::host_target()?);
    let scratch = tempfile::tempdir()?;
    let root = scratch.path().join(&name);
    install::run(&Install {
        prefix: root.clone(),
        profile: flags.profile.clone(),
        replace_lua: false,
        replace_lua55: false,
        replace_luajit: false,
    })?;

    for api in [install::LUA_API, install::LUA_55_API, install::LUAJIT_API] {
        let pkg_config = root.join(api.pkg_config_file());
        let text = fs::read(&pkg_config)?;
        let after_prefix = text.iter().position(|&byte| byte == b'\n').unwrap_or(0);
        fs::write(pkg_config, [b"prefix=${pcfiledir}/../..", &text[after_prefix..]].concat())?;
    }

    let documents = root.join("share/doc/perilune");
    fs::create_dir_all(&documents)?;
    fs::write(documents.join("THIRD-PARTY-LICENSES"), notices)?;
    let sources = ["LICENSE", "README.md", "CHANGELOG.md", "docs"];
    succeed(Command::new("cp").arg("-R").args(sources).arg(&documents).current_dir(repository()))?;

    let folder = programs::target_folder()?.join("dist");
    fs::create_dir_all(&folder)?;
    let archive = folder.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--mode=go+rX,go-w", "-czf"]);
    succeed(tar.arg(&archive).arg(&name).current_dir(scratch.path()))?;
    println!("wrote {}", archive.display());
    Ok(())
}
