//! The command line. To add an option, add a row to [`FLAGS`], a field to [`Options`] or to `Setup`, and its
//! description to `help.txt`, `docs/cli.md` and `docs/perilune.1`.

use crate::bundle::{self, Bundle};
use crate::debugger::{self, Debugging};
use crate::jit_reports::JitReports;
use crate::limits::{Limits, parse_duration, parse_size};
use crate::memory_reports::MemoryReports;
use crate::reports::{ProfileRequest, Reports};
use perilune_ext::jit;
use perilune_host::profiler::Clock;
use perilune_host::setup::{JitMode, Language, Setup, Trust};
use perilune_stdlib::console;

/// Something to do before the script, in the order given.
pub enum Action {
    Execute(Vec<u8>),
    /// `module` or `global=module`.
    Require(Vec<u8>),
    EnableWarnings,
    /// The flags of `-O`.
    Optimize(Vec<jit::Flag>),
}

#[derive(Default)]
pub struct Options {
    /// The whole command line.
    pub arguments: Vec<Vec<u8>>,
    /// What `arg` calls the program, if not its own name.
    pub path_for_children: Option<Vec<u8>>,
    /// The script's index among the arguments.
    pub script: Option<usize>,
    /// The index of `-b`, to which all that follows belongs.
    pub bytecode: Option<usize>,
    pub actions: Vec<Action>,
    pub interactive: bool,
    pub version: bool,
    /// Shows a text in place of running anything.
    pub notice: Option<fn(&Setup)>,
    pub setup: Setup,
    pub reports: Reports,
    pub limits: Limits,
    pub jit_reports: JitReports,
    pub memory: MemoryReports,
    pub bundle_request: bundle::Request,
    /// What this program has in it, if it was made by `--bundle`.
    pub bundle: Option<Bundle>,
    pub debugging: Debugging,
}

/// Applies an option's value, or gives nothing if the value is bad.
type Apply = fn(&mut Options, &[u8]) -> Option<()>;

enum Form {
    /// The name alone.
    Switch(fn(&mut Options)),
    /// With a value: the next argument, or joined to the name (a long name with `=`).
    Valued(Apply),
    /// With whatever follows the name in the same argument.
    Prefix(Apply),
}

struct Flag {
    name: &'static str,
    form: Form,
    /// What follows a complaint about the value.
    advice: &'static str,
}

impl Flag {
    const fn advising(self, advice: &'static str) -> Flag {
        Flag { advice, ..self }
    }
}

const fn switch(name: &'static str, apply: fn(&mut Options)) -> Flag {
    Flag { name, form: Form::Switch(apply), advice: "" }
}

const fn valued(name: &'static str, apply: Apply) -> Flag {
    Flag { name, form: Form::Valued(apply), advice: "" }
}

const fn prefix(name: &'static str, apply: Apply) -> Flag {
    Flag { name, form: Form::Prefix(apply), advice: "" }
}

fn set<T>(option: &mut Option<T>, value: T) -> Option<()> {
    *option = Some(value);
    Some(())
}

fn push(list: &mut Vec<Vec<u8>>, value: &[u8]) -> Option<()> {
    (!value.is_empty()).then(|| list.push(value.to_vec()))
}

const HELP: &str = include_str!("help.txt");

/// The first that matches counts.
const FLAGS: &[Flag] = &[
    valued("-e", |options, code| options.add(Action::Execute(code.to_vec()))),
    valued("-l", |options, module| options.add(Action::Require(module.to_vec()))),
    switch("-i", |options| (options.interactive, options.version) = (true, true)),
    switch("-v", |options| options.version = true),
    switch("-E", |options| options.setup.ignore_environment = true),
    switch("-W", |options| options.actions.push(Action::EnableWarnings)),
    switch("--pure", |options| options.setup.pure = true),
    switch("--lua55", |options| options.setup.language = Language::Lua55),
    switch("--luajit", |options| options.setup.language = Language::LuaJit),
    switch("--luajit=strict", |options| options.setup.language = Language::LuaJitStrict),
    prefix("-O", |options, flags| options.add(Action::Optimize(jit::parse_flags(flags)?))),
    switch("--sandbox", |options| options.setup.trust = Trust::Sandbox),
    valued("--timeout", |options, time| parse_duration(time).and_then(|time| set(&mut options.limits.timeout, time)))
        .advising(" (a time such as 0.5s, 200ms or 2m)"),
    valued("--max-memory", |options, size| parse_size(size).and_then(|size| set(&mut options.limits.max_memory, size)))
        .advising(" (a size such as 64M, 512K or 1G)"),
    switch("-jv", |options| options.setup.jit_verbose = true),
    switch("-jdump", |options| options.setup.jit_listing = true),
    switch("-jperf", |options| options.setup.jit_perf_map = true),
    switch("-jsummary", |options| options.jit_reports.summary = true),
    switch("-jlog", |options| options.jit_reports.log = true),
    switch("--dap", |options| options.debugging.mode = Some(debugger::Mode::Protocol)),
    switch("--debug", |options| options.debugging.mode = Some(debugger::Mode::Terminal)),
    switch("--help", |options| options.notice = Some(|_| console::write_output(HELP.as_bytes()))),
    switch("--version", |options| options.notice = Some(crate::print_version)),
    valued("--coverage", |options, file| set(&mut options.reports.coverage, file.to_vec())),
    valued("--coverage-include", |options, path| push(&mut options.reports.included, path)),
    valued("--coverage-exclude", |options, path| push(&mut options.reports.excluded, path)),
    switch("--wall-time", |options| options.reports.clock = Clock::Wall),
    valued("--flamegraph", |options, file| set(&mut options.reports.flamegraph, file.to_vec())),
    valued("--heap-snapshot", |options, file| set(&mut options.memory.snapshot, file.to_vec())),
    valued("--heap-report", |options, file| set(&mut options.memory.to_read, file.to_vec())),
    valued("--alloc-profile", |options, file| set(&mut options.memory.allocations, file.to_vec())),
    valued("--bundle", |options, file| set(&mut options.bundle_request.output, file.to_vec())),
    valued("--bundle-module", |options, name| push(&mut options.bundle_request.modules, name)),
    valued("--bundle-exclude", |options, name| push(&mut options.bundle_request.excluded, name)),
    valued("--bundle-data", |options, path| push(&mut options.bundle_request.data, path)),
    prefix("-jp", |options, text| set(&mut options.reports.profile, ProfileRequest::parse(text)?)),
    prefix("-j", |options, mode| JitMode::from_name(mode).map(|mode| options.setup.jit = Some(mode))),
];

/// What `lua` shows after a bad option, to the byte.
const USAGE: &str = " [options] [script [args]]
Available options are:
  -e stat   execute string 'stat'
  -i        enter interactive mode after executing 'script'
  -l mod    require library 'mod' into global 'mod'
  -l g=mod  require library 'mod' into global 'g'
  -v        show version information
  -E        ignore environment variables
  -W        turn warnings on
  --        stop handling options
  -         stop handling options and execute stdin
";

impl Options {
    /// Fails with the text to show.
    pub fn parse(arguments: Vec<Vec<u8>>) -> Result<Options, Vec<u8>> {
        let mut options = Options { arguments, ..Options::default() };
        options.setup.language = Language::of_program(options.program_name());
        let mut index = 1;
        while let Some(argument) = options.arguments.get(index).filter(|text| text.len() > 1 && text[0] == b'-') {
            if argument.starts_with(b"-b") {
                return Ok(Options { bytecode: Some(index), ..options });
            }
            if argument == b"--" {
                index += 1;
                break;
            }
            index += options.apply(index).map_err(|complaint| {
                let program = options.program_name();
                [program, b": ", &complaint, b"\nusage: ", program, USAGE.as_bytes()].concat()
            })?;
        }
        options.script = Some(index).filter(|&index| index < options.arguments.len());
        Ok(options)
    }

    /// Applies the option at `index`, and tells how many arguments it took.
    fn apply(&mut self, index: usize) -> Result<usize, Vec<u8>> {
        let argument = self.arguments[index].clone();
        let quoted = |text: &[u8]| [b"'", text, b"'"].concat();
        let unrecognized = || [&b"unrecognized option "[..], &quoted(&argument)].concat();
        for flag in FLAGS {
            let Some(rest) = argument.strip_prefix(flag.name.as_bytes()) else { continue };
            let name = quoted(flag.name.as_bytes());
            let (apply, value, taken) = match (&flag.form, rest) {
                (Form::Switch(apply), []) => {
                    apply(self);
                    return Ok(1);
                }
                (Form::Prefix(apply), _) => return apply(self, rest).map(|()| 1).ok_or_else(unrecognized),
                (Form::Valued(apply), []) => match self.arguments.get(index + 1) {
                    Some(value) if !value.starts_with(b"-") => (apply, value.clone(), 2),
                    _ => return Err([&name[..], b" needs argument", flag.advice.as_bytes()].concat()),
                },
                (Form::Valued(apply), _) if !flag.name.starts_with("--") => (apply, rest.to_vec(), 1),
                (Form::Valued(apply), [b'=', value @ ..]) => (apply, value.to_vec(), 1),
                _ => continue,
            };
            let invalid =
                || [&b"invalid argument "[..], &quoted(&value), b" to ", &name, flag.advice.as_bytes()].concat();
            return apply(self, &value).map(|()| taken).ok_or_else(invalid);
        }
        Err(unrecognized())
    }

    fn add(&mut self, action: Action) -> Option<()> {
        self.actions.push(action);
        Some(())
    }

    /// What messages start with.
    pub fn program_name(&self) -> &[u8] {
        self.arguments.first().filter(|name| !name.is_empty()).map_or(b"perilune", |name| name)
    }

    /// Whether nothing was asked for, so that the program comes from standard input.
    pub fn is_idle(&self) -> bool {
        self.script.is_none()
            && !self.version
            && !self.actions.iter().any(|action| matches!(action, Action::Execute(_)))
    }
}
