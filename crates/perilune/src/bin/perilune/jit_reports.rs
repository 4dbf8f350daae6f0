//! The JIT's summary and its log, which are written on standard error when the process ends.

use perilune_jit::Engine;
use perilune_os::process::at_exit;
use perilune_os::signal::at_fault;
use perilune_stdlib::console;
use perilune_vm::Vm;

#[derive(Default)]
pub struct JitReports {
    pub summary: bool,
    pub log: bool,
}

impl JitReports {
    pub fn start(&self, vm: &Vm) {
        let Some(engine) = Engine::of(vm) else { return };
        if self.log {
            let (journal, after_fault) = (engine.journal.clone(), engine.journal.clone());
            write_at_exit(move || journal.to_string());
            at_fault(after_fault);
        }
        if self.summary {
            let journal = engine.journal.clone();
            journal.start_counting();
            write_at_exit(move || journal.summary());
        }
    }
}

fn write_at_exit(text: impl FnOnce() -> String + Send + 'static) {
    at_exit(move || {
        console::write_error(text().as_bytes());
        true
    });
}
