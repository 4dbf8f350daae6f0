//! Tests a program by a record of shell commands. Each line that starts with `$ ` is one, in which `lua` or `lua5.5`
//! is the program; what the reference printed follows it. The commands run in turn in one folder.

use crate::{Mode, Runtime, short_diff};
use anyhow::{Context, Result, ensure};
use std::fmt::Write;
use std::path::Path;
use std::time::Duration;
use std::{env, fs};

pub struct Transcript {
    pub record: &'static str,
    pub scratch: &'static str,
    /// Puts a fixed text in place of what may differ in a line, such as a version.
    pub normalize: fn(&str) -> &str,
}

impl Transcript {
    pub fn check(&self, program: &Path) -> Result<()> {
        self.compare(&self.run(program, "program")?)
    }

    /// Checks the program that `variable` names. With `BLESS` set, that rewrites the record.
    pub fn check_reference(&self, variable: &str) -> Result<()> {
        let program = env::var_os(variable).with_context(|| format!("{variable} is not set"))?;
        let actual = self.run(program.as_ref(), "reference")?;
        if env::var_os("BLESS").is_some() {
            fs::write(self.record, &actual)?;
        }
        self.compare(&actual)
    }

    fn compare(&self, actual: &str) -> Result<()> {
        let expected = fs::read(self.record)?;
        ensure!(actual.as_bytes() == expected, "{}", short_diff(&expected, actual.as_bytes()));
        Ok(())
    }

    fn run(&self, program: &Path, variant: &str) -> Result<String> {
        let folder = Path::new(self.scratch).join(variant);
        _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(folder.join("bin"))?;
        ["bin/lua", "bin/lua5.5"]
            .iter()
            .try_for_each(|name| perilune_os::files::make_alias(program, &folder.join(name)))?;
        let path = format!("{}:{}", folder.join("bin").display(), env::var("PATH")?);
        let mut transcript = String::new();
        for line in fs::read_to_string(self.record)?.lines().filter_map(|line| line.strip_prefix("$ ")) {
            let mut command = Runtime::perilune("sh".as_ref(), Mode::On).command();
            command.args(["-c", &format!("exec 2>&1; {line}")]).current_dir(&folder).env("PATH", &path);
            let finished = crate::run(command, Duration::from_secs(120))?;
            writeln!(transcript, "$ {line}")?;
            for line in String::from_utf8_lossy(&finished.stdout).lines() {
                writeln!(transcript, "{}", (self.normalize)(line))?;
            }
            writeln!(transcript, "[{}]\n", finished.ending())?;
        }
        Ok(transcript)
    }
}
