//! When to compile, and when to throw code away.
//!
//! Code that keeps failing its guards is compiled again with wider feedback, each time with more patience. An
//! instruction that fails in several generations stops speculating, and after enough versions a whole function does.
//! So every function settles in compiled code.

mod compile;

use crate::backend;
use crate::code::Code;
use crate::ir::{Reason, Snapshot};
use crate::log::{self, Journal, Statistics, say};
use crate::memory::CodeMemory;
use crate::options::{Options, Pass};
use crate::record::Records;
use crate::runtime;
use hashbrown::HashMap;
use perilune_vm::call::Step;
use perilune_vm::interpreter::OBSERVED_RUNS;
use perilune_vm::object::{Kind, Object};
use perilune_vm::tier::{CodeId, CodeLocation, Jit, Thresholds};
use perilune_vm::{Closure, Held, Proto, Result, Vm};
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

/// As many calls or turns as it takes to gather fresh feedback.
const RUNS: u16 = OBSERVED_RUNS as u16;

pub struct Engine {
    pub options: RefCell<Options>,
    pub journal: Arc<Journal>,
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
                is_enabled: Cell::new(true),
                records: RefCell::default(),
                codes: RefCell::default(),
                by_address: RefCell::default(),
                loops: RefCell::default(),
                memory: RefCell::default(),
                footprint: Cell::new(0),
                next_id: Cell::new(0),
                statistics: Cell::default(),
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
        let (Thresholds { calls, turns }, interpreted) = (self.thresholds(), code.proto.code());
        match code.header {
            Some(header) => {
                self.loops.borrow_mut().remove(&(code.proto, header));
                interpreted.inspect(|interpreted| interpreted.set_all_turns_left(turns.min(RUNS)));
            }
            None => {
                // SAFETY: this is the stub.
                unsafe { code.proto.set_entry(self.interpreter_entry()) };
                code.proto.countdown.set(calls.min(RUNS.into()));
            }
        }
        interpreted.inspect(|interpreted| interpreted.set_observed(true));
        self.count(|statistics| statistics.invalidations += 1);
        if self.options.borrow().verbose {
            say(format_args!("[jit] discarded {}: {why}", log::title(&code)));
        }
    }

    /// Notes that a guard has failed, and has the interpreter record what happens next.
    pub(crate) fn guard_failed(&self, vm: &mut Vm, code: &Code, snapshot: &Snapshot, reason: Reason) {
        self.count(|statistics| statistics.deoptimizations += 1);
        log::deoptimized(self, code, snapshot, reason);
        let next = CodeId(self.next_id.get());
        self.records.borrow_mut().of(vm, snapshot.proto).note_failure(snapshot.pc, reason, code.id, next);
        if let Some(interpreted) = snapshot.proto.code().filter(|own| !own.is_observed_at(snapshot.pc as usize)) {
            interpreted.set_observed(true);
        }
        code.patience.update(|left| left.saturating_sub(1));
        if code.patience.get() == 0 {
            self.discard(vm, code.id, "its guards keep failing");
        }
    }

    /// Feedback from a function's first runs may be stale by the time that it is hot, so it is observed once more.
    /// Tells whether that has just begun.
    fn begins_warming(&self, vm: &mut Vm, proto: Proto) -> bool {
        let is_stale = self.thresholds().calls > RUNS.into();
        let begins = is_stale && !std::mem::replace(&mut self.records.borrow_mut().of(vm, proto).is_warm, true);
        proto.code().filter(|_| begins).inspect(|interpreted| interpreted.set_observed(true)).is_some()
    }

    /// The builder recurses, so it needs room on the machine stack too.
    fn may_compile(&self, vm: &Vm, proto: Proto) -> bool {
        let is_under_limit = self.options.borrow().limit.is_none_or(|limit| self.statistics().compilations < limit);
        vm.has_room_for_compiled_code()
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
        interpreted.set_turns_left(back_edge, thresholds.turns);
        if !self.may_compile(vm, proto) {
            interpreted.set_turns_left(back_edge, u16::MAX);
            interpreted.set_observed(false);
            return None;
        }
        if self.begins_warming(vm, proto) {
            interpreted.set_turns_left(back_edge, RUNS);
            return None;
        }
        let mut records = self.records.borrow_mut();
        let record = records.of(vm, proto);
        record.closes_variables |= has_variables;
        // A function that is called often is better compiled whole, at its next call.
        if (2..thresholds.calls.saturating_sub(3)).contains(&proto.countdown.get()) {
            proto.countdown.set(1);
            if !std::mem::replace(&mut record.has_waited, true) {
                return None;
            }
        }
        drop(records);
        let code = self.compile(vm, closure, Some(header))?;
        self.loops.borrow_mut().insert((proto, header), code.clone());
        interpreted.set_turns_left(back_edge, 1);
        Some(code)
    }
}

impl Jit for Engine {
    fn thresholds(&self) -> Thresholds {
        self.options.borrow().thresholds
    }

    fn interpreter_entry(&self) -> usize {
        backend::interpreter_entry as *const () as usize
    }

    fn function_is_hot(&self, vm: &mut Vm, closure: Closure) {
        let proto = closure.proto;
        if self.may_compile(vm, proto) && self.begins_warming(vm, proto) {
            return proto.countdown.set(RUNS.into());
        }
        let code = self.may_compile(vm, proto).then(|| self.compile(vm, closure, None)).flatten();
        proto.countdown.set(if code.is_some() { 0 } else { self.thresholds().calls.saturating_mul(100) });
        // SAFETY: the code was compiled for this function, which gets the stub back before that is freed.
        unsafe { proto.set_entry(code.map_or(self.interpreter_entry(), |code| code.memory.start)) };
        proto.code().inspect(|interpreted| interpreted.set_observed(false));
    }

    fn enter(&self, vm: &mut Vm, entry: usize) -> Result<Step> {
        self.journal.entered(entry);
        runtime::run(vm, entry)
    }

    fn reenter(&self, vm: &mut Vm, count: usize) -> Result<Step> {
        runtime::reenter(vm, count)
    }

    fn loop_is_hot(&self, vm: &mut Vm, back_edge: usize) -> Result<Step> {
        let Some(code) = self.code_for_loop(vm, vm.current_closure(), back_edge) else { return Ok(Step::Run) };
        let (entry, extent) = (code.memory.start, code.extent);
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

    fn forget_dead(&self, vm: &mut Vm) {
        let is_dead = |&object: &Object| !is_held_strongly(object) && !object.is_marked();
        self.discard_where(vm, "an object that it used was collected", |code| code.references.iter().any(is_dead));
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
