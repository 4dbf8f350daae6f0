//! `--heap-snapshot`, `--alloc-profile` and `--heap-report`.
//!
//! The first two look at the heap as the main chunk ends, while its locals are still alive: at its return, at an error
//! that nothing catches, or at `os.exit`.

use crate::limits;
use crate::options::{Action, Options};
use perilune_bytecode::puc::with_epilogue;
use perilune_host::memory::{AllocationProfile, HeapSnapshot, write_snapshot};
use perilune_host::program::last_look::observe_failures;
use perilune_os::OsStrExt;
use perilune_os::process::at_exit;
use perilune_stdlib::chunk::system_message;
use perilune_stdlib::console;
use perilune_stdlib::fields::get_field;
use perilune_vm::{Closure, Native, NativeInfo, Result, Vm};
use std::cell::Cell;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, OnceLock};

/// What the command line asks for, with the names of the files.
#[derive(Default)]
pub struct MemoryReports {
    pub snapshot: Option<Vec<u8>>,
    pub allocations: Option<Vec<u8>>,
    /// The snapshot to report on, in place of running anything.
    pub to_read: Option<Vec<u8>>,
}

fn complain(program: &[u8], action: &str, file: &[u8], reason: &[u8]) {
    console::write_error(&[program, b": cannot ", action.as_bytes(), b" ", file, b": ", reason, b"\n"].concat());
}

/// A file is opened before the script runs, so that a bad name costs no run and a change of folder does not matter.
struct Destination {
    output: Box<dyn Write>,
    /// Is told when the process exits, after all that the script writes.
    outcome: Arc<OnceLock<io::Result<()>>>,
}

impl Destination {
    fn open(program: &[u8], file: &[u8]) -> Option<Destination> {
        let refuse = |error: &io::Error| complain(program, "write", file, &system_message(error));
        let output: Box<dyn Write> = match file {
            b"-" => Box::new(io::stderr()),
            // The name was left out, and this is the script.
            _ if file.ends_with(b".lua") => {
                complain(program, "write", file, b"that is a script's name; the option takes a file of its own");
                return None;
            }
            _ => Box::new(File::create(OsStr::from_bytes(file)).inspect_err(refuse).ok()?),
        };
        let (program, file, outcome) = (program.to_vec(), file.to_vec(), Arc::new(OnceLock::new()));
        let destination = Destination { output, outcome: outcome.clone() };
        at_exit(move || {
            let reason = match outcome.get() {
                Some(Ok(())) => return true,
                Some(Err(error)) => system_message(error),
                None => b"the program ended outside Lua code, where the heap cannot be read".to_vec(),
            };
            complain(&program, "write", &file, &reason);
            false
        });
        Some(destination)
    }

    fn fill(mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        self.outcome.get_or_init(|| write(&mut self.output));
    }
}

/// What is still to be written.
#[derive(Default)]
struct Owed {
    snapshot: Cell<Option<Destination>>,
    allocations: Cell<Option<(Destination, AllocationProfile)>>,
    /// A forked child leaves the files to its parent.
    process: Cell<u32>,
    /// How many chunks will be run before the main one, if that is known.
    chunks_before_main: Cell<Option<usize>>,
    exit: Cell<Option<Native>>,
}

static EPILOGUE: NativeInfo = NativeInfo::new(|vm| {
    finish(vm);
    Ok(0)
});

/// Stands for `os.exit`.
static EXIT: NativeInfo = NativeInfo::new(|vm| {
    finish(vm);
    vm.attachment::<Owed>().exit.get().map_or(Ok(0), |exit| vm.run_in_current_frame(exit))
});

impl MemoryReports {
    /// Starts gathering. Gives nothing, having said why, if that is not possible.
    pub fn start(&self, vm: &mut Vm, program: &[u8]) -> Option<()> {
        if self.snapshot.is_none() && self.allocations.is_none() {
            return Some(());
        }
        let owed = vm.attachment::<Owed>();
        owed.process.set(std::process::id());
        let refuse = |_: &_| console::write_error(&[program, b": not enough memory\n"].concat());
        vm.protect(replace_exit).inspect_err(refuse).ok()?;
        if let Some(file) = &self.snapshot {
            owed.snapshot.set(Some(Destination::open(program, file)?));
        }
        if let Some(file) = &self.allocations {
            let Some(destination) = Destination::open(program, file) else {
                finish(vm);
                return None;
            };
            owed.allocations.set(Some((destination, AllocationProfile::start(vm))));
        }
        observe_failures(vm, finish);
        Some(())
    }
}

fn replace_exit(vm: &mut Vm) -> Result<()> {
    let Some(os) = get_field(vm, vm.globals(), "os")?.as_table() else { return Ok(()) };
    let Some(exit) = vm.raw_get_field(os, "exit")?.as_native() else { return Ok(()) };
    let (exit, replacement) = (vm.make_permanent(exit), vm.new_native(&EXIT, &[])?);
    vm.attachment::<Owed>().exit.set(Some(exit));
    vm.raw_set_field(os, "exit", replacement)
}

/// `LUA_INIT` has run. The main chunk is the script, or else the last `-e`, or else standard input.
pub fn expect_main_chunk(vm: &Vm, options: &Options) {
    let texts = options.actions.iter().filter(|action| matches!(action, Action::Execute(_))).count();
    let chunks_before = texts.saturating_sub(options.script.is_none().into());
    vm.existing_attachment::<Owed>().inspect(|owed| owed.chunks_before_main.set(Some(chunks_before)));
}

/// What to run in place of a chunk. Only the main one is changed, and only if its end is awaited.
pub fn watched(vm: &mut Vm, chunk: Closure) -> Result<Closure> {
    let Some(owed) = vm.existing_attachment::<Owed>() else { return Ok(chunk) };
    let before = owed.chunks_before_main.get();
    owed.chunks_before_main.set(before.and_then(|count| count.checked_sub(1)));
    let changed = (before == Some(0)).then(|| with_epilogue(&chunk.proto.bytecode, vm.dialect()));
    let Some(changed) = changed.flatten() else { return Ok(chunk) };
    let (watched, epilogue) = (vm.instantiate(changed.into())?, vm.new_native(&EPILOGUE, &[])?);
    vm.set_upvalue_of(watched.into(), chunk.upvalues().len(), epilogue.into());
    Ok(watched)
}

/// Writes whatever has not been written yet.
pub fn finish(vm: &mut Vm) {
    let Some(owed) = vm.existing_attachment::<Owed>().filter(|it| it.process.get() == std::process::id()) else {
        return;
    };
    let (snapshot, allocations) = (owed.snapshot.take(), owed.allocations.take());
    limits::with_watchdog_held(|| {
        if let Some(destination) = snapshot {
            destination.fill(|output| write_snapshot(vm, output));
        }
        if let Some((destination, profile)) = allocations {
            console::flush_output();
            destination.fill(|output| output.write_all(profile.finish(vm).as_bytes()));
        }
    });
}

/// `--heap-report FILE [LATER]`. Tells whether all went well.
pub fn show_report(options: &Options) -> bool {
    let (program, file) = (options.program_name(), options.memory.to_read.as_deref().unwrap_or_default());
    let more = options.script.map_or(&[][..], |first| &options.arguments[first..]);
    let read = |file: &[u8]| {
        let snapshot = File::open(OsStr::from_bytes(file)).and_then(HeapSnapshot::read);
        snapshot.inspect_err(|error| complain(program, "read", file, &system_message(error))).ok()
    };
    let text = match more {
        [] => read(file).map(|snapshot| snapshot.report()),
        [later] => read(file).and_then(|earlier| Some(read(later)?.growth_since(&earlier))),
        _ => {
            console::write_error(&[program, b": '--heap-report' takes one snapshot, or two to compare\n"].concat());
            None
        }
    };
    let refuse = |error: &io::Error| complain(program, "write", b"the report", &system_message(error));
    text.is_some_and(|text| io::stdout().write_all(text.as_bytes()).inspect_err(refuse).is_ok())
}
