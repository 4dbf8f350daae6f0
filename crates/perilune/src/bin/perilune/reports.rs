//! The profile, the flame graph and the coverage, which are written when the process exits.

use crate::coverage::{Selection, summary};
use perilune_host::coverage::Coverage;
use perilune_host::profiler::{Clock, Layout, Profile, Recording};
use perilune_os::OsStrExt;
use perilune_os::process::at_exit;
use perilune_stdlib::chunk::system_message;
use perilune_stdlib::console;
use perilune_vm::Vm;
use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::time::Duration;

const DEFAULT_INTERVAL: Duration = Duration::from_millis(1);

/// The reports that the command line asks for, with the names of their files.
#[derive(Default)]
pub struct Reports {
    pub profile: Option<ProfileRequest>,
    pub flamegraph: Option<Vec<u8>>,
    pub clock: Clock,
    pub coverage: Option<Vec<u8>>,
    /// The paths that coverage is limited to, and those that it leaves out.
    pub included: Vec<Vec<u8>>,
    pub excluded: Vec<Vec<u8>>,
}

#[derive(Clone)]
pub struct ProfileRequest {
    layout: Layout,
    folded: bool,
    interval: Duration,
    file: Option<Vec<u8>>,
}

impl ProfileRequest {
    /// Reads what follows `-jp`: nothing, or `=LETTERS[,FILE]`.
    pub fn parse(text: &[u8]) -> Option<ProfileRequest> {
        let mut parts = (if text.is_empty() { text } else { text.strip_prefix(b"=")? }).splitn(2, |&byte| byte == b',');
        let (mut letters, file) = (str::from_utf8(parts.next()?).ok()?, parts.next().map(<[u8]>::to_vec));
        let mut layout = Layout { activities: false, functions: false, lines: false, ..Layout::default() };
        let (mut folded, mut interval) = (false, DEFAULT_INTERVAL);
        while let Some((letter, rest)) = letters.split_at_checked(1) {
            letters = rest.trim_start_matches(|character: char| character.is_ascii_digit());
            match (letter, &rest[..rest.len() - letters.len()]) {
                ("f" | "F", "") => layout.functions = true,
                ("l", "") => layout.lines = true,
                ("v", "") => layout.activities = true,
                ("r", "") => layout.raw = true,
                ("G", "") => folded = true,
                ("m", percent) => layout.minimum = percent.parse().ok()?,
                ("i", milliseconds) => interval = Duration::from_millis(milliseconds.parse().ok()?),
                _ => return None,
            }
        }
        if !(layout.activities || layout.functions || layout.lines) {
            layout = Layout { raw: layout.raw, minimum: layout.minimum, ..Layout::default() };
        }
        letters.is_empty().then_some(ProfileRequest { layout, folded, interval, file })
    }

    fn write(&self, profile: &Profile, output: &mut dyn Write) -> io::Result<()> {
        if self.folded {
            return profile.write_folded(output);
        }
        let mut text = String::new();
        self.layout.write(profile, &mut text).map_err(io::Error::other)?;
        output.write_all(text.as_bytes())
    }
}

/// A file is opened before the script runs, so that a bad name costs no run and a change of folder does not matter.
struct Destination {
    output: Box<dyn Write + Send>,
    /// How a complaint about it starts.
    complaint: Vec<u8>,
}

fn say(program: &[u8], text: &str) {
    console::write_error(&[program, b": ", text.as_bytes(), b"\n"].concat());
}

fn complain(start: &[u8], error: &io::Error) {
    console::write_error(&[start, b": ", &system_message(error), b"\n"].concat());
}

impl Destination {
    fn open(program: &[u8], file: Option<&[u8]>) -> Option<Destination> {
        let complaint = [program, b": cannot write ", file.unwrap_or(b"the profile")].concat();
        let output: Box<dyn Write + Send> = match file.map(OsStr::from_bytes) {
            Some(path) => Box::new(File::create(path).inspect_err(|error| complain(&complaint, error)).ok()?),
            None => Box::new(io::stderr()),
        };
        Some(Destination { output, complaint })
    }

    /// Tells whether it succeeded.
    fn fill(self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> bool {
        let mut output = BufWriter::new(self.output);
        write(&mut output).and_then(|()| output.flush()).inspect_err(|error| complain(&self.complaint, error)).is_ok()
    }
}

impl Reports {
    /// Starts gathering. Gives nothing, having said why, if that is not possible.
    pub fn start(&self, vm: &mut Vm, program: &[u8]) -> Option<()> {
        let wants_profile = self.profile.is_some() || self.flamegraph.is_some();
        if self.clock == Clock::Wall && !wants_profile {
            say(program, "'--wall-time' needs '-jp' or '--flamegraph'");
            return None;
        }
        if self.coverage.is_none() && !(self.included.is_empty() && self.excluded.is_empty()) {
            say(program, "'--coverage-include' and '--coverage-exclude' need '--coverage'");
            return None;
        }
        if let Some(file) = &self.coverage {
            self.start_coverage(vm, program, file)?;
        }
        if wants_profile { self.start_profile(vm, program) } else { Some(()) }
    }

    fn start_coverage(&self, vm: &mut Vm, program: &[u8], file: &[u8]) -> Option<()> {
        let selection = Selection::resolve(&self.included, &self.excluded);
        let selection = selection.inspect_err(|reason| say(program, &format!("cannot find {reason}"))).ok()?;
        let (destination, chosen) = (Destination::open(program, Some(file))?, selection.clone());
        let coverage = Coverage::start_for(vm, move |path| chosen.contains(path));
        let (program, dialect, folder) = (program.to_vec(), *vm.dialect(), env::current_dir().unwrap_or_default());
        at_exit(move || {
            for reason in selection.add_unloaded(&coverage, dialect) {
                say(&program, &format!("coverage leaves out {reason}"));
            }
            let written = destination.fill(|output| coverage.write_lcov(output));
            _ = io::stderr().write_all(summary(&coverage.totals(), &folder).as_bytes());
            written
        });
        Some(())
    }

    fn start_profile(&self, vm: &mut Vm, program: &[u8]) -> Option<()> {
        let text = match self.profile.clone() {
            Some(request) => Some((Destination::open(program, request.file.as_deref())?, request)),
            None => None,
        };
        let picture = match &self.flamegraph {
            Some(file) => Some(Destination::open(program, Some(file))?),
            None => None,
        };
        let interval = self.profile.as_ref().map_or(DEFAULT_INTERVAL, |request| request.interval);
        let refuse = |error: &io::Error| complain(&[program, b": cannot start the profiler"].concat(), error);
        let recording = Recording::start_on(vm, self.clock, interval).inspect_err(refuse).ok()?;
        at_exit(move || {
            let profile = recording.finish().unwrap_or_default();
            let written = text.is_none_or(|(text, request)| text.fill(|output| request.write(&profile, output)));
            picture.is_none_or(|picture| picture.fill(|output| profile.write_flamegraph(output))) && written
        });
        Some(())
    }
}
