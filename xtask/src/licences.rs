//! Checks the licences of the crates that end up in the programs and libraries, and gathers their notices.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use perilune_testkit::repository;
use walkdir::WalkDir;

use crate::programs::{host_target, output_of};

const PERMISSIVE: [&str; 9] =
    ["MIT", "0BSD", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "BSL-1.0", "ISC", "Unicode-3.0", "Zlib"];
/// Copyleft that covers only the crate's own files. They are used unchanged, and the notices say where they are.
const EXCEPTIONS: [(&str, &str); 1] = [("inferno", "CDDL-1.0")];

struct Dependency {
    name: String,
    version: String,
    licence: String,
    folder: PathBuf,
}

fn cargo(arguments: &str) -> Result<String> {
    output_of(Command::new(env!("CARGO")).args(arguments.split(' ')).current_dir(repository()))
}

fn shipped_dependencies(target: &str) -> Result<Vec<Dependency>> {
    let packages = "--package perilune --package perilune-capi-luajit";
    let tree =
        cargo(&format!("tree --locked {packages} --target {target} --edges normal,no-proc-macro --prefix none"))?;
    let metadata = cargo(&format!("metadata --locked --format-version 1 --filter-platform {target}"))?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    let packages = metadata["packages"].as_array().context("cargo listed no packages")?;
    let outside = packages.iter().filter(|package| !package["source"].is_null()).map(|package| {
        let text = |field: &str| package[field].as_str().unwrap_or_default().to_owned();
        let folder = Path::new(&text("manifest_path")).with_file_name("");
        Dependency { name: text("name"), version: text("version"), licence: text("license"), folder }
    });
    let is_shipped = |dependency: &Dependency| {
        tree.lines().any(|line| line.trim_end_matches(" (*)") == format!("{} v{}", dependency.name, dependency.version))
    };
    Ok(outside.filter(is_shipped).collect())
}

fn is_acceptable(name: &str, licence: &str) -> bool {
    let allows = |id: spdx::LicenseId| PERMISSIVE.contains(&id.name) || EXCEPTIONS.contains(&(name, id.name));
    spdx::Expression::parse_mode(licence, spdx::ParseMode::LAX)
        .is_ok_and(|expression| expression.evaluate(|required| required.license.id().is_some_and(allows)))
}

/// The crate's own licence files, and those of a C library that it carries.
fn licence_texts(folder: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in WalkDir::new(folder).max_depth(2).sort_by_file_name() {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_uppercase();
        let is_licence = ["LICENSE", "LICENCE", "COPYING", "NOTICE"].iter().any(|start| name.starts_with(start));
        if is_licence && entry.file_type().is_file() && !name.contains("BUILDTOOLS") {
            texts.push(String::from_utf8_lossy(&fs::read(entry.path())?).trim().to_owned());
        }
    }
    Ok(texts)
}

/// The text to ship with a binary. Fails if a licence is not acceptable.
pub fn notices(target: &str) -> Result<String> {
    let mut text = "Perilune's programs and libraries contain these crates, unchanged, and Rust's standard library\n\
                    (MIT OR Apache-2.0). The source of each crate is at https://crates.io/crates/NAME/VERSION.\n\n"
        .to_owned();
    let mut users = BTreeMap::<String, Vec<String>>::new();
    for Dependency { name, version, licence, folder } in shipped_dependencies(target)? {
        ensure!(is_acceptable(&name, &licence), "{name} {version} is under `{licence}`, which is not accepted");
        writeln!(text, "{name} {version}: {licence}")?;
        licence_texts(&folder)?.into_iter().for_each(|licence| users.entry(licence).or_default().push(name.clone()));
    }
    ensure!(!users.is_empty(), "found no licence of any dependency");
    users.iter().try_for_each(|(licence, names)| writeln!(text, "\n==== {} ====\n\n{licence}", names.join(", ")))?;
    Ok(text)
}

pub fn run() -> Result<()> {
    // Windows has crates of its own.
    notices("x86_64-pc-windows-gnu")?;
    println!("{}", notices(&host_target()?)?.split("\n\n").nth(1).unwrap_or_default());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copyleft_is_accepted_only_by_name() {
        assert!(is_acceptable("any", "MIT/Apache-2.0") && is_acceptable("any", "GPL-3.0-only OR MIT"));
        assert!(is_acceptable("inferno", "CDDL-1.0") && !is_acceptable("any", "CDDL-1.0"));
        assert!(!is_acceptable("any", "MIT AND GPL-3.0-only") && !is_acceptable("any", ""));
    }
}
