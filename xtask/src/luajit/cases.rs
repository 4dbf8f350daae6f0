//! The cases in openresty/luajit2's `t` folder. Each must give its output and exit status; trace logs do not count.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use perilune_testkit::Runtime;

pub struct Case {
    name: String,
    source: String,
    output: String,
    /// What standard error must contain, if the case is to fail.
    error: Option<String>,
}

/// A case is a `=== title` line, and sections that each start with a `--- name` line.
fn parse(file: &str, text: &str) -> Option<Case> {
    let section = |name: &str| {
        let body = text.split("\n--- ").find_map(|section| section.strip_prefix(name)?.strip_prefix(['\n', ':']));
        body.map(|body| body.trim().to_owned())
    };
    Some(Case {
        name: format!("{file} {}", text.lines().next()?),
        source: section("lua")?,
        output: section("out").unwrap_or_default(),
        error: section("exit").filter(|status| status != "0").and(section("err")),
    })
}

pub fn read(folder: &Path) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for entry in folder.read_dir()? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.ends_with(".t") {
            for text in fs::read_to_string(folder.join(&name))?.split("\n=== ").skip(1) {
                cases.push(parse(&name, text).with_context(|| format!("{name} has a case with no Lua"))?);
            }
        }
    }
    ensure!(!cases.is_empty(), "LUAJIT2_TESTS names a folder without cases");
    Ok(cases)
}

pub fn check(cases: &[Case], runtime: &Runtime) -> Result<String> {
    let (scratch, mut failures) = (tempfile::tempdir()?, Vec::new());
    for case in cases {
        fs::write(scratch.path().join("test.lua"), &case.source)?;
        let finished = perilune_testkit::run(super::command(runtime, scratch.path(), "test.lua"), super::TIMEOUT)?;
        let [output, errors] = [&finished.stdout, &finished.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let ended_rightly = match &case.error {
            Some(error) => finished.status.and_then(|status| status.code()) == Some(1) && errors.contains(error),
            None => finished.succeeded(),
        };
        if !ended_rightly || output.trim() != case.output {
            failures.push(format!("{}\n{output}{}", case.name, finished.ending()));
        }
    }
    ensure!(failures.is_empty(), "{} of {} cases\n{}", failures.len(), cases.len(), failures.join("\n"));
    Ok(format!("all {} cases of luajit2/t agree", cases.len()))
}
