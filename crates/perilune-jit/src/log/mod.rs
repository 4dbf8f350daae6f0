//! What the JIT says about itself.

mod disassembler;
mod journal;
mod listing;
mod perf;

pub use journal::Journal;
pub use listing::Listing;

use crate::Engine;
use crate::code::Code;
use crate::ir::{Reason, Snapshot};
use perilune_vm::{NativeInfo, Proto, Result, Value, Vm};
use std::fmt::Arguments;
use std::fs::File;
use std::io::Write;
use std::time::Duration;

#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    pub compilations: u64,
    /// Exits taken because a guard failed.
    pub deoptimizations: u64,
    pub invalidations: u64,
    pub compile_time: Duration,
}

/// The module `jit.stats`: a function that gives the counts of compilations and of deoptimizations so far.
pub fn open_statistics(vm: &mut Vm) -> Result<Value> {
    static STATISTICS: NativeInfo = NativeInfo::new(|vm| {
        let statistics = Engine::of(vm).map(|engine| engine.statistics()).unwrap_or_default();
        vm.push_all([statistics.compilations, statistics.deoptimizations].map(|count| (count as i64).into()))
    });
    vm.new_native(&STATISTICS, &[]).map(Value::from)
}

/// The module `jit.log`: a function that gives the journal as text.
pub fn open_log(vm: &mut Vm) -> Result<Value> {
    static LOG: NativeInfo = NativeInfo::new(|vm| {
        let text = Engine::of(vm).map(|engine| engine.journal.to_string()).unwrap_or_default();
        let text = vm.new_string(text.as_bytes())?;
        vm.give(text)
    });
    vm.new_native(&LOG, &[]).map(Value::from)
}

/// "source:line" for an instruction, or for the function as a whole.
pub fn place(proto: Proto, pc: Option<usize>) -> String {
    let line = pc.map_or(Some(proto.bytecode.line_defined), |pc| proto.bytecode.line_at(pc));
    format!("{}:{}", String::from_utf8_lossy(&proto.short_source()), line.map_or("?".into(), |line| line.to_string()))
}

pub fn title(code: &Code) -> String {
    format!("{} ({})", place(code.proto, code.header), if code.header.is_some() { "loop" } else { "function" })
}

/// A closed standard error is no reason to stop the program.
pub fn say(message: Arguments<'_>) {
    let _ = std::io::stderr().write_all(format!("{message}\n").as_bytes());
}

impl Engine {
    /// Sends what `verbose` and `listing` show to a file, or else to standard error.
    pub fn report_to(&self, file: Option<File>) {
        self.report_file.replace(file);
    }

    pub(crate) fn say(&self, message: Arguments<'_>) {
        match &mut *self.report_file.borrow_mut() {
            Some(file) => _ = file.write_all(format!("{message}\n").as_bytes()),
            None => say(message),
        }
    }
}

pub fn compiled(engine: &Engine, code: &Code) {
    let title = title(code);
    engine.journal.compiled(code.memory.clone(), &title);
    let mut options = engine.options.borrow_mut();
    if options.perf_map
        && let Err(error) = perf::add_to_map(&code.memory, &title)
    {
        options.perf_map = false;
        say(format_args!("[jit] cannot write the map for perf: {error}"));
    }
}

pub fn deoptimized(engine: &Engine, code: &Code, snapshot: &Snapshot, reason: Reason) {
    let place = place(snapshot.proto, Some(snapshot.pc as usize));
    if engine.options.borrow().verbose {
        engine.say(format_args!("[jit] deoptimized {place} in {}: {}", title(code), reason.explanation()));
    }
    engine.journal.deoptimized(code.memory.start, place, reason);
}
