//! Running one script on two runtimes, for the fuzzer and the reducer.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs};

use anyhow::{Result, bail};
use perilune_testkit::{Finished, Mode, Runtime};

use crate::programs;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    Lua54,
    Lua55,
    LuaJit,
}

impl Language {
    pub fn chosen(lua55: bool, luajit: bool) -> Result<Language> {
        match (lua55, luajit) {
            (false, false) => Ok(Language::Lua54),
            (true, false) => Ok(Language::Lua55),
            (false, true) => Ok(Language::LuaJit),
            (true, true) => bail!("--lua55 and --luajit exclude each other"),
        }
    }

    /// LuaJIT's compiled code has faults of its own, so its interpreter is the judge.
    pub fn reference(self) -> Result<Runtime> {
        match self {
            Language::Lua54 => programs::reference(),
            Language::Lua55 => programs::reference_55(),
            Language::LuaJit => Ok(programs::luajit2()?.with_option("-joff")),
        }
    }

    pub fn perilune(self, program: &Path, mode: Mode) -> Runtime {
        match self {
            Language::Lua54 => Runtime::perilune(program, mode),
            Language::Lua55 => Runtime::perilune(program, mode).with_option("--lua55"),
            Language::LuaJit => Runtime::perilune(program, mode).with_option("--luajit=strict"),
        }
    }
}

/// One way to run Perilune.
#[derive(Clone, Copy)]
pub struct Setting {
    pub language: Language,
    pub mode: Mode,
    /// The seed from which guards fail at random.
    pub chaos: Option<u64>,
    /// Whether compiled code checks the facts that it holds.
    pub checks: bool,
}

impl Setting {
    pub fn runtime(self, perilune: &Path) -> Runtime {
        let items = [self.chaos.map(|seed| format!("chaos={seed}")), self.checks.then(|| "check".to_owned())];
        items.into_iter().flatten().fold(self.language.perilune(perilune, self.mode), Runtime::with_debug)
    }
}

/// As the options of `reduce`.
impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--jit {}", self.mode)?;
        f.write_str(match self.language {
            Language::Lua54 => "",
            Language::Lua55 => " --lua55",
            Language::LuaJit => " --luajit",
        })?;
        f.write_str(if self.checks { " --check" } else { "" })?;
        self.chaos.map_or(Ok(()), |seed| write!(f, " --chaos {seed}"))
    }
}

/// A script in a scratch folder. It runs by its bare name, since messages show that.
pub struct Scratch {
    folder: PathBuf,
    name: String,
}

impl Scratch {
    pub fn write(folder: &Path, name: &str, source: &[u8]) -> Result<Self> {
        fs::write(folder.join(name), source)?;
        Ok(Self { folder: folder.to_owned(), name: name.to_owned() })
    }

    pub fn run(&self, runtime: &Runtime, timeout: Duration) -> Result<Finished> {
        self.run_with(runtime, &[], timeout)
    }

    pub fn run_with(&self, runtime: &Runtime, options: &[&str], timeout: Duration) -> Result<Finished> {
        let mut command = runtime.command();
        command.args(options).arg("--").arg(&self.name).current_dir(&self.folder);
        perilune_testkit::run(command, timeout)
    }
}

/// Standard error is not compared: it names the program.
pub fn agrees(expected: &Finished, actual: &Finished) -> bool {
    expected.status == actual.status && expected.stdout == actual.stdout
}
