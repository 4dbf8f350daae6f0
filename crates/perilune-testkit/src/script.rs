//! Scripts with a record: `name.lua` beside `name.out`, the output that it must print.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use walkdir::WalkDir;

use crate::{Finished, Runtime, platform};

/// Directives are read from this many lines at the top of a script.
const HEADER_LINES: usize = 5;

/// The program whose output a record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Oracle {
    /// PUC Lua 5.4.8.
    Lua,
    /// PUC Lua 5.5.0.
    Lua55,
    /// OpenResty's LuaJIT.
    LuaJit2,
    /// No other program runs the script, so the record is written with it.
    None,
}

/// What a script's `-- name: value` comments say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directives {
    /// Whether the script is small enough to run under collector stress.
    pub stress: bool,
    /// Options for Perilune alone.
    pub flags: Vec<String>,
    pub oracle: Oracle,
    /// The Debian packages that a benchmark loads.
    pub needs: Vec<String>,
    /// The only peers that can run a benchmark, if not all can.
    pub peers: Option<Vec<String>>,
    /// Why the script cannot run on the platform under test.
    pub skip: Option<String>,
}

impl Directives {
    /// Reads the header, and the comment that ends the file: a script whose record names lines takes its
    /// directives there, so that no line moves.
    pub fn parse(source: &str) -> Result<Self> {
        let header = source.lines().take(HEADER_LINES);
        let trailer = source.trim_end().lines().rev().take_while(|line| line.starts_with("--"));
        let mut directives =
            Self { stress: true, flags: vec![], oracle: Oracle::Lua, needs: vec![], peers: None, skip: None };
        for line in header.chain(trailer) {
            let skip = platform::reason_to_skip(line.strip_prefix("-- ").unwrap_or_default())?;
            directives.skip = directives.skip.or(skip);
            let Some((name, value)) = line.strip_prefix("-- ").and_then(|rest| rest.split_once(':')) else { continue };
            let words = || value.split_whitespace().filter(|word| *word != "none").map(String::from).collect();
            match (name, value.trim()) {
                ("stress", "no") => directives.stress = false,
                ("oracle", "lua") => directives.oracle = Oracle::Lua,
                ("oracle", "lua55") => directives.oracle = Oracle::Lua55,
                ("oracle", "luajit2") => directives.oracle = Oracle::LuaJit2,
                ("oracle", "none") => directives.oracle = Oracle::None,
                ("stress" | "oracle", _) => bail!("bad directive `{line}`"),
                ("flags", _) => directives.flags = words(),
                ("needs", _) => directives.needs = words(),
                ("peers", _) => directives.peers = Some(words()),
                _ => {}
            }
        }
        Ok(directives)
    }
}

#[derive(Clone, Debug)]
pub struct Script {
    /// The path below the folder that was searched, without `.lua`.
    pub name: String,
    pub path: PathBuf,
    pub directives: Directives,
    /// It is a script for 5.4, run as Lua 5.5.
    is_twin: bool,
}

impl Script {
    /// A matrix for Lua 5.4 is one for 5.5 too, with `name.55.out` for its record.
    fn twin(&self) -> Option<Script> {
        (self.name.starts_with("matrix/") && self.directives.oracle == Oracle::Lua).then(|| {
            let flags = self.directives.flags.iter().cloned().chain(["--lua55".to_owned()]).collect();
            let directives = Directives { flags, oracle: Oracle::Lua55, ..self.directives.clone() };
            Script { name: format!("{}.55", self.name), path: self.path.clone(), directives, is_twin: true }
        })
    }

    pub fn record_path(&self) -> PathBuf {
        platform::record_of(&self.path.with_extension(if self.is_twin { "55.lua" } else { "lua" }))
    }

    pub fn record(&self) -> Result<Vec<u8>> {
        let path = self.record_path();
        fs::read(&path).with_context(|| format!("cannot read {}; `cargo xtask bless` writes it", path.display()))
    }

    /// The command that runs the script from its own folder. LuaJIT gets `name.luajit.lua` where that exists.
    pub fn command(&self, runtime: &Runtime) -> Command {
        let variant = runtime.variant_extension().map(|extension| self.path.with_extension(extension));
        let path = variant.as_ref().filter(|variant| variant.exists()).unwrap_or(&self.path);
        let mut command = runtime.command();
        if runtime.is_perilune() {
            command.args(&self.directives.flags);
        }
        command.args(path.file_name()).current_dir(path.parent().expect("a script lies in a folder"));
        command
    }

    /// Runs the script, and fails unless it exits with status 0 having printed its record.
    pub fn check(&self, runtime: &Runtime, timeout: Duration) -> Result<Finished> {
        let record = self.record()?;
        let finished = crate::run(self.command(runtime), timeout)?;
        finished.expect_output(&record)?;
        Ok(finished)
    }
}

/// Every script below `root`, sorted by name, whether or not it has a record yet. Folders named `support` hold
/// modules, and `name.luajit.lua` is a variant of `name.lua`: neither is a script.
pub fn find_scripts(root: &Path) -> Result<Vec<Script>> {
    let mut scripts = Vec::new();
    for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(|e| e.file_name() != "support") {
        let path = entry?.into_path();
        let relative = path.strip_prefix(root)?.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let Some(name) = relative.strip_suffix(".lua").filter(|name| !name.ends_with(".luajit")) else { continue };
        let context = || path.display().to_string();
        let source = fs::read(&path).with_context(context)?;
        let directives = Directives::parse(&String::from_utf8_lossy(&source)).with_context(context)?;
        let script = Script { name: name.to_owned(), path, directives, is_twin: false };
        let twin = script.twin();
        scripts.extend([script].into_iter().chain(twin));
    }
    Ok(scripts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directives_come_from_the_header_and_the_last_comment() {
        let source = "-- Note: a test.\n-- flags: --pure -W\n\n\n\n-- oracle: none\nprint(1)\n-- stress: no\r\n\n";
        let directives = Directives::parse(source).unwrap();
        assert_eq!(directives.flags, ["--pure", "-W"]);
        assert_eq!(directives.oracle, Oracle::Lua, "line 6 is past the header");
        assert!(!directives.stress);
    }

    #[test]
    fn a_misspelt_value_is_an_error() {
        assert!(Directives::parse("-- oracle: luajit").is_err());
        assert!(Directives::parse("-- stress: off").is_err());
    }
}
