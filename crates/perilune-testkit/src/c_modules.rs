//! Building C modules, as their authors would for the platform under test.

use crate::platform;
use anyhow::{Context, Result};
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

pub fn compiler_for(source: &Path) -> Command {
    let is_c = source.extension().is_some_and(|extension| extension == "c");
    let (variable, compiler) = if is_c { ("CC", "cc") } else { ("CXX", "c++") };
    let mut command = Command::new(env::var_os(variable).unwrap_or(compiler.into()));
    // A program then needs none of MinGW's own DLLs.
    command.args(platform::is("windows").then_some("-static"));
    command
}

/// The functions that the headers in a folder declare.
pub fn declared_functions(headers: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for header in fs::read_dir(headers)? {
        for line in fs::read_to_string(header?.path())?.lines().filter(|line| line.starts_with("LUA")) {
            names.push(line.split(['(', ')']).nth(1).context("a declaration has its name in parentheses")?.to_owned());
        }
    }
    names.sort();
    names.dedup();
    Ok(names)
}

/// The options that make a module. On Windows that imports the API from `dll`, so it is linked with an empty one,
/// which is built under `scratch`.
pub fn module_options(headers: &Path, dll: &str, scratch: &Path) -> Result<Vec<String>> {
    if !platform::is("windows") {
        return Ok(vec!["-shared".into(), "-fPIC".into()]);
    }
    let folder = scratch.join("imports");
    fs::create_dir_all(&folder)?;
    let (source, library) = (folder.join("empty.c"), folder.join(dll));
    let functions = declared_functions(headers)?.into_iter().map(|name| format!("void {name}(void) {{}}\n"));
    fs::write(&source, functions.collect::<String>())?;
    let mut command = compiler_for(&source);
    command.arg("-shared").arg(&source).arg("-o").arg(&library);
    crate::run(command, Duration::from_secs(300))?.expect_success()?;
    Ok(vec!["-shared".into(), library.display().to_string()])
}
