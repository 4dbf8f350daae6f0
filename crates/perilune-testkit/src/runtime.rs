//! The programs that run Lua, and the environment that they run in.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;
use std::{env, fmt};

/// How Perilune runs a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Off,
    On,
    /// `On`, with verifiers, where code is sampled, compiled thriftily and outgrown within a few dozen runs.
    Warm,
    /// The JIT at its lowest thresholds, with its verifiers.
    Eager,
    /// `Eager` in the checking mode, collecting and verifying the heap at every safepoint.
    Stress,
}

impl Mode {
    pub const ALL: [Mode; 5] = [Mode::Off, Mode::On, Mode::Warm, Mode::Eager, Mode::Stress];
    pub const UNSTRESSED: [Mode; 4] = [Mode::Off, Mode::On, Mode::Warm, Mode::Eager];
    /// The modes that users have.
    pub const JIT: [Mode; 3] = [Mode::Off, Mode::On, Mode::Eager];
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Mode::Off => "off",
            Mode::On => "on",
            Mode::Warm => "warm",
            Mode::Eager => "eager",
            Mode::Stress => "stress",
        })
    }
}

impl FromStr for Mode {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Mode::ALL.into_iter().find(|mode| mode.to_string() == name).ok_or("expected off, on, warm, eager or stress")
    }
}

#[derive(Clone, Debug)]
enum Kind {
    Lua,
    LuaJit,
    Perilune { mode: Mode, debug: Vec<String> },
}

/// A program that takes `lua`'s options, with its settings.
#[derive(Clone, Debug)]
pub struct Runtime {
    program: PathBuf,
    /// The command that runs the program, if it is not run directly.
    launcher: Vec<String>,
    options: Vec<String>,
    kind: Kind,
}

impl Runtime {
    pub fn lua(program: &Path) -> Self {
        Self { program: program.to_owned(), launcher: vec![], options: vec![], kind: Kind::Lua }
    }

    pub fn luajit(program: &Path) -> Self {
        Self { program: program.to_owned(), launcher: vec![], options: vec![], kind: Kind::LuaJit }
    }

    pub fn perilune(program: &Path, mode: Mode) -> Self {
        let debug = match mode {
            Mode::Off | Mode::On => vec![],
            Mode::Warm => ["verify", "calls=12", "turns=12", "payback=1"].map(str::to_owned).into(),
            Mode::Eager => vec!["verify".to_owned()],
            Mode::Stress => vec!["verify".to_owned(), "check".to_owned()],
        };
        Self { program: program.to_owned(), launcher: vec![], options: vec![], kind: Kind::Perilune { mode, debug } }
    }

    /// Adds an item to `PERILUNE_JIT_DEBUG`.
    pub fn with_debug(mut self, item: impl Into<String>) -> Self {
        if let Kind::Perilune { debug, .. } = &mut self.kind {
            debug.push(item.into());
        }
        self
    }

    /// Has a tool such as valgrind run the program.
    pub fn under(self, launcher: &[&str]) -> Self {
        Self { launcher: launcher.iter().map(|&word| word.to_owned()).collect(), ..self }
    }

    /// Adds an option that every command starts with.
    pub fn with_option(mut self, option: &str) -> Self {
        self.options.push(option.to_owned());
        self
    }

    pub fn is_perilune(&self) -> bool {
        matches!(self.kind, Kind::Perilune { .. })
    }

    /// The extension of a script's variant that is written for this runtime.
    pub fn variant_extension(&self) -> Option<&'static str> {
        matches!(self.kind, Kind::LuaJit).then_some("luajit.lua")
    }

    /// A command with no script yet, whose output depends neither on the user's settings nor on the modules that
    /// are installed: `require` looks only in the current folder.
    pub fn command(&self) -> Command {
        let mut words = self.launcher.iter().map(OsStr::new).chain([self.program.as_os_str()]);
        let mut command = Command::new(words.next().expect("the program is among them"));
        command.args(words).args(&self.options);
        for (name, _) in env::vars_os() {
            if ["LUA_", "PERILUNE_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command
            .env("LUA_PATH", "./?.lua;./?/init.lua")
            .env("LUA_CPATH", format!("./?{}", crate::platform::module_suffix()));
        command.env("TZ", "UTC").env("LC_ALL", "C").envs(self.settings());
        command
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        let Kind::Perilune { mode, debug } = &self.kind else { return vec![] };
        let mut settings = match mode {
            Mode::Warm => vec![("PERILUNE_JIT", Mode::On.to_string())],
            Mode::Stress => vec![("PERILUNE_JIT", Mode::Eager.to_string()), ("PERILUNE_GC", mode.to_string())],
            _ => vec![("PERILUNE_JIT", mode.to_string())],
        };
        if !debug.is_empty() {
            settings.push(("PERILUNE_JIT_DEBUG", debug.join(",")));
        }
        settings
    }
}

/// The settings and the program, for a message that tells how to repeat a run.
impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, value) in self.settings() {
            write!(f, "{name}={value} ")?;
        }
        self.program.display().fmt(f)?;
        self.options.iter().try_for_each(|option| write!(f, " {option}"))
    }
}
