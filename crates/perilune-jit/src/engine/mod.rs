//! When to compile, and when to throw code away.
//!
//! Code that keeps failing its guards is compiled again with wider feedback, each time with more patience. An
//! instruction that fails in several generations stops speculating, and after enough versions a whole function does.
//! So every function settles in compiled code.

mod compile;
mod heat;

pub(crate) use heat::Heat;

use crate::backend;
use crate::code::Code;
use crate::ir::{Reason, Snapshot};
use crate::log::{self, Journal, Statistics, say};
use crate::memory::CodeMemory;
use crate::options::{Options, Pass};
use crate::record::Records;
use crate::runtime;
use hashbrown::HashMap;
use heat::{Advice, Age, CROSSING};
use perilune_vm::call::Step;
use perilune_vm::interpreter::EAGER_RUNS;
use perilune_vm::object::{Kind, Object};
use perilune_vm::tier::{CodeId, CodeLocation, Jit, Thresholds};
use perilune_vm::{Closure, Held, Proto, Result, Vm};
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

/// A compiled loop's entries are added to its function's heat this many at a time.
const ENTRIES_PER_REPORT: u32 = 64;

pub struct Engine {
    pub options: RefCell<Options>,
    pub journal: Arc<Journal>,
    pub(crate) report_file: RefCell<Option<std::fs::File>>,
    is_enabled: Cell<bool>,
    records: RefCell<Records>,
    codes: RefCell<HashMap<CodeId, Rc<Code>>>,
    by_address: RefCell<BTreeMap<usize, Rc<Code>>>,
    /// The code of loops, by function and header.
    loops: RefCell<HashMap<(Proto, usize), Rc<Code>>>,
    memory: RefCell<CodeMemory>,
    /// The sum of the codes' footprints.
    footprint: Cell<usize>,
    next_id: Cell<u64>,
    statistics: Cell<Statistics>,
    age: Age,
}

/// Shapes and strings have no identity that a program can see, so code keeps them alive rather than die with them.
fn is_held_strongly(object: Object) -> bool {
    matches!(object.kind(), Kind::Shape | Kind::String)
}

impl Engine {
    /// Gives a state a JIT, before it loads any chunk. On a processor with no back end this does nothing.
    pub fn install(vm: &mut Vm, options: Options) {
        if options.lists_passes {
            say(format_args!("[jit] passes: {}", Pass::NAMES.join(" ")));
        }
        if backend::is_supported() {
            vm.shared_with_jit().chaos = options.chaos.unwrap_or(0);
            vm.set_jit(Rc::new(Engine {
                options: RefCell::new(options),
                journal: Arc::default(),
                report_file: RefCell::default(),
                is_enabled: Cell::new(true),
                records: RefCell::default(),
                codes: RefCell::default(),
                by_address: RefCell::default(),
                loops: RefCell::default(),
                memory: RefCell::default(),
                footprint: Cell::new(0),
                next_id: Cell::new(0),
                statistics: Cell::default(),
                age: Age::default(),
            }));
        }
    }

    pub fn of(vm: &Vm) -> Option<Held<Engine>> {
        vm.jit()?.try_part(|jit| (jit as &dyn Any).downcast_ref())
    }

    pub fn statistics(&self) -> Statistics {
        self.statistics.get()
    }

    /// The bytes of machine code in use.
    pub fn code_size(&self) -> usize {
        self.memory.borrow().used()
    }

    pub fn is_enabled(&self) -> bool {
        self.is_enabled.get()
    }

    /// While it is off, nothing new is compiled.
    pub fn set_enabled(&self, enabled: bool) {
        self.is_enabled.set(enabled);
    }

    /// Allows or forbids compiling and inlining one function, and throws its code away.
    pub fn set_function_enabled(&self, vm: &mut Vm, proto: Proto, enabled: bool) {
        self.records.borrow_mut().of(vm, proto).is_disabled = !enabled;
        self.flush_function(vm, proto);
        if let Some(interpreted) = proto.code().filter(|_| enabled) {
            interpreted.set_all_turns_left(self.thresholds().turns);
        }
    }

    /// Restarts the only random choices that the JIT makes: which guards fail under `chaos`.
    pub fn reseed(&self, vm: &mut Vm, seed: u64) {
        if let Some(chaos) = &mut self.options.borrow_mut().chaos {
            (*chaos, vm.shared_with_jit().chaos) = (seed, seed);
        }
    }

    pub fn flush(&self, vm: &mut Vm) {
        self.discard_where(vm, "flushed", |_| true);
    }

    /// Throws away the code that a function is part of.
    pub fn flush_function(&self, vm: &mut Vm, proto: Proto) {
        self.discard_where(vm, "flushed", |code| code.references.contains(&proto.object()));
    }

    pub(crate) fn code(&self, id: CodeId) -> Rc<Code> {
        self.codes.borrow()[&id].clone()
    }

    fn count(&self, change: impl FnOnce(&mut Statistics)) {
        let mut statistics = self.statistics.get();
        change(&mut statistics);
        self.statistics.set(statistics);
    }

    fn discard_where(&self, vm: &mut Vm, why: &str, condition: impl Fn(&Code) -> bool) {
        let doomed: Vec<CodeId> =
            self.codes.borrow().values().filter(|code| condition(code)).map(|code| code.id).collect();
        doomed.into_iter().for_each(|id| self.discard(vm, id, why));
    }

    /// For code that is about to go by no fault of its own. If it has to pay for each version, it can have any number.
    fn forgive_where(&self, condition: impl Fn(&Code) -> bool) {
        for code in self.codes.borrow().values().filter(|code| self.thresholds().payback > 0 && condition(code)) {
            self.records.borrow_mut().entry(code.proto).forgive_version(code.header);
        }
    }

    /// The memory can go at once: a disturbed frame is never returned to.
    fn discard(&self, vm: &mut Vm, id: CodeId, why: &str) {
        let Some(code) = self.codes.borrow_mut().remove(&id) else { return };
        vm.disturb();
        self.footprint.update(|bytes| bytes - code.footprint());
        self.by_address.borrow_mut().remove(&code.memory.start);
        code.assumptions.iter().for_each(|assumption| assumption.unregister(vm, id));
        self.journal.discarded(code.memory.start, why);
        // A map for `perf` can give an address only one name.
        let free = if self.options.borrow().perf_map { CodeMemory::retire } else { CodeMemory::release };
        free(&mut self.memory.borrow_mut(), code.memory.clone());
        match code.header {
            Some(header) => _ = self.loops.borrow_mut().remove(&(code.proto, header)),
            // SAFETY: this is the stub.
            None => unsafe { code.proto.set_entry(self.interpreter_entry()) },
        }
        self.interpret_again(&code);
        self.count(|statistics| statistics.invalidations += 1);
        if self.options.borrow().verbose {
            self.say(format_args!("[jit] discarded {}: {why}", log::title(&code)));
        }
    }

    /// Has the interpreter count and observe what was compiled, toward its next version.
    fn interpret_again(&self, code: &Code) {
        let (thresholds, proto, is_paid) = (self.thresholds(), code.proto, code.patience.get() == 0);
        let Some(interpreted) = proto.code() else { return };
        let mut records = self.records.borrow_mut();
        let body = code.header.and_then(|header| records.analysis(proto).loop_at(header));
        records.entry(proto).heat.reset(code.header, is_paid, thresholds);
        let wait = |usual: u32| match thresholds.payback {
            0 => usual.min(EAGER_RUNS.into()),
            _ if is_paid => 1,
            _ => usual,
        };
        match body.clone() {
            Some(body) => interpreted.set_turns_left(body, wait(thresholds.turns.into()) as u16),
            None => proto.countdown.set(wait(thresholds.calls).max(1)),
        }
        if thresholds.payback == 0 {
            interpreted.observe(body.unwrap_or(0..proto.bytecode.length()), EAGER_RUNS);
        }
    }

    /// Notes that a guard has failed, and now and then has the interpreter record what happens next.
    pub(crate) fn guard_failed(&self, vm: &mut Vm, code: &Code, snapshot: &Snapshot, reason: Reason) {
        self.count(|statistics| statistics.deoptimizations += 1);
        log::deoptimized(self, code, snapshot, reason);
        let (next, pc) = (CodeId(self.next_id.get()), snapshot.pc as usize);
        let times = self.records.borrow_mut().of(vm, snapshot.proto).note_failure(snapshot.pc, reason, code.id, next);
        if let Some(interpreted) = snapshot.proto.code().filter(|_| times.is_power_of_two()) {
            // What follows the instruction may well meet the same new values.
            interpreted.observe(pc..snapshot.proto.bytecode.length().min(pc + 256), 2);
        }
        let weight = self.records.borrow_mut().entry(code.proto).heat.exit_weight(code.header);
        code.patience.update(|left| left.saturating_sub(weight));
        if code.patience.get() == 0 {
            self.discard(vm, code.id, "its guards keep failing");
        }
    }

    /// A thrifty version has run long enough to pay for a full one.
    pub(crate) fn outgrown(&self, vm: &mut Vm, code: &Code) {
        self.records.borrow_mut().of(vm, code.proto).is_proven = true;
        self.forgive_where(|other| other.id == code.id);
        code.patience.set(0);
        self.discard(vm, code.id, "it has earned a fuller version");
    }

    /// The builder recurses, so it needs room on the machine stack too.
    fn may_compile(&self, vm: &Vm, proto: Proto) -> bool {
        let is_under_limit = self.options.borrow().limit.is_none_or(|limit| self.statistics().compilations < limit);
        vm.has_room_for_compiled_code()
            && vm.has_memory_for_compiled_code()
            && self.is_enabled()
            && is_under_limit
            && !self.records.borrow().is_disabled(proto)
    }

    fn code_for_loop(&self, vm: &mut Vm, closure: Closure, back_edge: usize) -> Option<Rc<Code>> {
        let (proto, header, thresholds) = (closure.proto, vm.thread().pc(), self.thresholds());
        let known = self.loops.borrow().get(&(proto, header)).cloned();
        let has_variables = vm.has_variable_to_close(vm.thread().base());
        match known {
            Some(code) if code.closes_variables || !has_variables => return Some(code),
            Some(code) => self.discard(vm, code.id, "it has a variable to close"),
            None => {}
        }
        let interpreted = proto.code()?;
        let wait = |turns: u32| interpreted.set_turns_left(back_edge..back_edge + 1, turns as u16);
        wait(u16::MAX.into());
        if !self.may_compile(vm, proto) {
            return None;
        }
        let mut records = self.records.borrow_mut();
        let (record, length, mut calls_left) = (records.of(vm, proto), proto.bytecode.length(), proto.countdown.get());
        record.closes_variables |= has_variables;
        if thresholds.payback > 0 || !interpreted.has_feedback() {
            let advice =
                record.heat.after_turns(interpreted, (header..back_edge + 1, length), &mut calls_left, thresholds);
            self.age.add(&mut record.heat);
            proto.countdown.set(calls_left);
            if let Advice::Wait(turns) = advice {
                wait(turns);
                return None;
            }
        }
        drop(records);
        let code = self.compile(vm, closure, Some(header))?;
        self.loops.borrow_mut().insert((proto, header), code.clone());
        wait(1);
        Some(code)
    }
}

impl Jit for Engine {
    fn thresholds(&self) -> Thresholds {
        self.age.discount(self.options.borrow().thresholds)
    }

    fn interpreter_entry(&self) -> usize {
        backend::interpreter_entry as *const () as usize
    }

    fn function_is_hot(&self, vm: &mut Vm, closure: Closure) {
        let (proto, thresholds) = (closure.proto, self.thresholds());
        if let Some(interpreted) = proto.code().filter(|own| thresholds.payback > 0 || !own.has_feedback())
            && self.may_compile(vm, proto)
        {
            let mut records = self.records.borrow_mut();
            let heat = &mut records.of(vm, proto).heat;
            let advice = heat.after_calls(interpreted, proto.bytecode.length(), thresholds);
            self.age.add(heat);
            if let Advice::Wait(calls) = advice {
                return proto.countdown.set(calls);
            }
        }
        let code = self.may_compile(vm, proto).then(|| self.compile(vm, closure, None)).flatten();
        proto.countdown.set(if code.is_some() { 0 } else { self.thresholds().calls.saturating_mul(100) });
        // SAFETY: the code was compiled for this function, which gets the stub back before that is freed.
        unsafe { proto.set_entry(code.map_or(self.interpreter_entry(), |code| code.memory.start)) };
        proto.code().inspect(|interpreted| interpreted.stop_observing(0..proto.bytecode.length()));
    }

    fn enter(&self, vm: &mut Vm, entry: usize) -> Result<Step> {
        self.journal.entered(entry);
        runtime::run(vm, entry)
    }

    fn reenter(&self, vm: &mut Vm, count: usize) -> Result<Step> {
        runtime::reenter(vm, count)
    }

    unsafe fn take_over_direct_call(&self, vm: &mut Vm, record: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        runtime::take_over_direct_call(vm, self, unsafe { &*(record as *const backend::SavedRegisters) })
    }

    unsafe fn abandon_run(&self, vm: &mut Vm) -> ! {
        vm.shared_with_jit().next_step = None;
        // SAFETY: the caller's promise.
        unsafe { backend::abandon(vm) }
    }

    fn loop_is_hot(&self, vm: &mut Vm, back_edge: usize) -> Result<Step> {
        let Some(code) = self.code_for_loop(vm, vm.current_closure(), back_edge) else { return Ok(Step::Run) };
        let (entry, extent) = (code.memory.start, code.extent);
        if code.entries.replace((code.entries.get() + 1) % ENTRIES_PER_REPORT) == ENTRIES_PER_REPORT - 1 {
            self.records.borrow_mut().of(vm, code.proto).heat.add_work(u64::from(ENTRIES_PER_REPORT) * CROSSING);
        }
        drop(code);
        if runtime::reserve_frame(vm, extent) && vm.has_room_for_compiled_code() {
            self.enter(vm, entry)
        } else {
            Ok(Step::Run)
        }
    }

    fn invalidate(&self, vm: &mut Vm, code: CodeId) {
        self.discard(vm, code, "something that it took for a constant changed");
    }

    fn discard_all(&self, vm: &mut Vm, why: &str) {
        self.forgive_where(|_| true);
        self.discard_where(vm, why, |_| true);
    }

    fn discard_function(&self, vm: &mut Vm, proto: Proto, why: &str) {
        let includes_it = |code: &Code| code.references.contains(&proto.object());
        self.forgive_where(includes_it);
        self.discard_where(vm, why, includes_it);
    }

    fn forget_dead(&self, vm: &mut Vm) {
        let is_dead = |&object: &Object| !is_held_strongly(object) && !object.is_marked();
        let is_doomed = |code: &Code| code.references.iter().any(is_dead);
        self.forgive_where(is_doomed);
        self.discard_where(vm, "an object that it used was collected", is_doomed);
        for code in self.codes.borrow().values() {
            code.references.iter().filter(|object| !object.is_marked()).for_each(|&object| vm.keep_alive(object));
        }
        self.records.borrow_mut().forget_dead();
    }

    fn locate(&self, address: usize) -> Option<CodeLocation> {
        let codes = self.by_address.borrow();
        let (start, code) = codes.range(..=address).next_back().filter(|(_, code)| code.memory.contains(&address))?;
        let (mut frames, calling) = code.source_map.at(address - start);
        if frames.is_empty() {
            frames.push((code.proto, code.header.unwrap_or(0)));
        }
        Some(CodeLocation { frames, calling, frame_words: code.frame_size as usize / size_of::<usize>() })
    }

    fn state_closed(&self) {
        if self.options.borrow().statistics {
            let Statistics { compilations, deoptimizations, compile_time, .. } = self.statistics();
            say(format_args!(
                "jit: compiled={compilations} deopts={deoptimizations} compile_us={}",
                compile_time.as_micros()
            ));
        }
    }
}
