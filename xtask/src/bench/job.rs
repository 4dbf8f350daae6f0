//! Runs of outside programs, listed in `bench/outside/GROUP.list`. They have no records: a job must print what the
//! reference of its dialect prints.
//!
//! A line holds a name, a dialect (`lua` or `luajit`), a folder in `$PROGRAMS` and the arguments. Spaces part the
//! words, and nothing quotes them. `@` stands for the folder of our drivers, and a last word `<FILE` is standard input.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use perilune_testkit::{Finished, Runtime, repository, short_diff};
use tempfile::NamedTempFile;

use super::Role;
use crate::programs;

pub struct Job {
    pub name: String,
    pub reference: Role,
    folder: PathBuf,
    arguments: Vec<String>,
    input: Option<PathBuf>,
    /// What the reference printed, once a run has needed it.
    expected: OnceLock<Result<NamedTempFile>>,
}

/// The jobs of a group, if it has a list.
pub fn list(group: &str) -> Result<Vec<Job>> {
    let path = repository().join(format!("bench/outside/{group}.list"));
    if !path.exists() {
        return Ok(vec![]);
    }
    let text = fs::read_to_string(&path)?;
    let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    lines.map(|line| Job::parse(line).with_context(|| format!("{}: `{line}`", path.display()))).collect()
}

impl Job {
    fn parse(line: &str) -> Result<Self> {
        let mut words: Vec<&str> = line.split_whitespace().collect();
        let input = words.pop_if(|word| word.starts_with('<')).map(|word| PathBuf::from(&word[1..]));
        let [name, dialect, folder, arguments @ ..] = &words[..] else { bail!("too few words") };
        let reference = [Role::Lua, Role::LuaJit].into_iter().find(|role| role.key() == *dialect);
        let drivers = repository().join("bench/outside/support").display().to_string();
        Ok(Self {
            name: name.to_string(),
            reference: reference.context("the dialect must be lua or luajit")?,
            folder: folder.into(),
            arguments: arguments.iter().map(|word| word.replace('@', &drivers)).collect(),
            input,
            expected: OnceLock::new(),
        })
    }

    /// Places the job among the checkouts.
    pub fn within(self, checkouts: &Path) -> Self {
        Self { folder: checkouts.join(&self.folder), ..self }
    }

    /// Runs it once. A peer of the other dialect need only succeed, since it may print numbers otherwise.
    pub fn run(&self, role: Role, runtime: &Runtime, timeout: Duration) -> Result<Finished> {
        ensure!(self.folder.is_dir(), "{} is missing; see docs/testing.md", self.folder.display());
        let (finished, output) = self.execute(runtime, timeout)?;
        if runtime.is_perilune() || role == self.reference {
            expect_same(self.expected(timeout)?, output.path())?;
        }
        Ok(finished)
    }

    fn expected(&self, timeout: Duration) -> Result<&Path> {
        let output = self.expected.get_or_init(|| {
            let reference = if self.reference == Role::Lua { programs::reference() } else { programs::luajit() };
            Ok(self.execute(&reference?, timeout)?.1)
        });
        let failure = |error| anyhow!("{} gave no result to compare with: {error:#}", self.reference.title());
        output.as_ref().map(NamedTempFile::path).map_err(failure)
    }

    /// The output goes to a file. Some is tens of megabytes, and Linux counts this process's peak memory into that of
    /// every later child.
    fn execute(&self, runtime: &Runtime, timeout: Duration) -> Result<(Finished, NamedTempFile)> {
        let mut command = runtime.command();
        if runtime.is_perilune() && self.reference == Role::LuaJit {
            command.arg("--luajit");
        }
        command.args(&self.arguments).current_dir(&self.folder);
        let input = match self.input.as_ref().map(|name| self.folder.join(name)) {
            Some(path) => File::open(&path).with_context(|| format!("{}; see docs/testing.md", path.display()))?.into(),
            None => Stdio::null(),
        };
        let output = NamedTempFile::new()?;
        let finished = perilune_testkit::run_redirected(command, input, output.reopen()?.into(), timeout)?;
        finished.expect_success()?;
        Ok((finished, output))
    }
}

fn expect_same(expected: &Path, actual: &Path) -> Result<()> {
    let block = |file: &File| {
        let mut bytes = Vec::new();
        file.take(1 << 16).read_to_end(&mut bytes).map(|_| bytes)
    };
    let (expected, actual) = (File::open(expected)?, File::open(actual)?);
    loop {
        let (expected, actual) = (block(&expected)?, block(&actual)?);
        ensure!(expected == actual, "{}", short_diff(&expected, &actual));
        if expected.is_empty() {
            return Ok(());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_gives_the_dialect_the_driver_and_the_input() {
        let job = Job::parse("sum  luajit  suite/bench  @/sum.lua 3 <numbers").unwrap();
        assert!(job.reference == Role::LuaJit);
        assert_eq!(job.arguments, [repository().join("bench/outside/support/sum.lua").to_str().unwrap(), "3"]);
        assert_eq!(job.input, Some("numbers".into()));
        assert!(Job::parse("sum 5.1 . sum.lua").is_err());
    }

    #[test]
    fn outputs_are_compared_to_their_ends() {
        let [short, long] = [1 << 16, (1 << 16) + 1].map(|length| {
            let file = NamedTempFile::new().unwrap();
            fs::write(&file, vec![b'a'; length]).unwrap();
            file
        });
        expect_same(long.path(), long.path()).unwrap();
        assert!(expect_same(short.path(), long.path()).is_err());
        assert!(expect_same(long.path(), short.path()).is_err());
    }
}
