//! One compilation: its budget and attempts, from building to installing.

use super::Engine;
use crate::backend::{self, Prologue};
use crate::budget::{Abandoned, Budget};
use crate::build::{self, Built, Effort, Request};
use crate::code::{Code, Exits};
use crate::log::{self, Listing};
use crate::needs::Needs;
use crate::opt;
use crate::options::Options;
use crate::source_map::SourceMap;
use perilune_vm::debug::Spender;
use perilune_vm::tier::{CodeId, Jit};
use perilune_vm::{Closure, Proto, Result, Vm};
use std::cell::Cell;
use std::rc::Rc;
use std::time::Instant;

/// The version from which code has no guards that exit.
const FINAL_VERSION: u8 = 10;
/// Code is outside the heap. Under a memory limit it may take a quarter as much again, and at least this.
const LEAST_ALLOWANCE: usize = 8 << 20;
/// One compilation may take as much as the allowance for a while, up to this.
const MAX_BUDGET: usize = 32 << 20;
/// A function stays interpreted once this many of its compilations have given way to the host, or lacked memory.
const MAX_INTERRUPTIONS: u8 = 3;
/// Failed guards must cost about as much as a new version before one is made, so larger code is allowed more.
const NODES_PER_EXIT_LIMIT: u32 = 128;
/// How many calls must be inlined to save as much as compiling saves for a unit of size.
const CALLS_PER_PAYBACK: i64 = 2;
/// How often a graph is built again only because it can then have objects that it wished for.
const MAX_WISHING_ROUNDS: usize = 3;

impl Engine {
    /// The IR that a function which has run would be compiled to, as text, before and after it is lowered.
    pub fn ir_of(&self, vm: &mut Vm, closure: Closure) -> Option<[String; 2]> {
        let (options, request) =
            (self.options.borrow(), Request { closure, header: None, is_final: false, effort: Effort::Full });
        let budget = Budget::new(MAX_BUDGET, Instant::now());
        let mut built = self.build(vm, &options, request, &budget, CodeId(0)).ok()?;
        opt::optimize(&mut built.graph, &options);
        let before = built.graph.to_string();
        opt::lower(&mut built.graph, &options);
        Some([before, built.graph.to_string()])
    }

    pub(super) fn compile(&self, vm: &mut Vm, closure: Closure, header: Option<usize>) -> Option<Rc<Code>> {
        // A host's allocator may have a cap that it does not tell, which is at least what the state holds.
        let unknown_cap = if vm.allocator().is_default() { usize::MAX } else { vm.memory_used() };
        let allowance = (vm.memory_limit() / 4).min(unknown_cap / 2).max(LEAST_ALLOWANCE);
        if self.code_size() > self.options.borrow().code_limit || self.footprint.get() > allowance {
            self.discard_where(vm, "there is too much code", |_| true);
        }
        let start = Instant::now();
        let version = self.records.borrow_mut().of(vm, closure.proto).next_version(header);
        let (is_final, countdown) = (version >= FINAL_VERSION, Rc::new(Cell::new(0)));
        let is_proven =
            is_final || self.thresholds().payback == 0 || self.records.borrow_mut().entry(closure.proto).is_proven;
        let attempt = |vm: &mut Vm, effort| {
            let request = Request { closure, header, is_final, effort };
            self.try_compile(vm, request, (version, countdown.clone()), &Budget::new(allowance.min(MAX_BUDGET), start))
        };
        let outcome = vm.spend(Spender::Compiler, |vm| {
            let mut outcome =
                attempt(vm, if is_proven { Effort::Full } else { Effort::Thrifty(countdown.as_ptr() as usize) });
            if matches!(outcome, Err(Abandoned::Outdated | Abandoned::TooLarge)) {
                outcome = attempt(vm, Effort::Least);
            }
            outcome
        });
        self.count(|statistics| statistics.compile_time += start.elapsed());
        outcome.inspect_err(|&why| self.note_abandoned(vm, closure.proto, why)).ok()
    }

    fn note_abandoned(&self, vm: &mut Vm, proto: Proto, why: Abandoned) {
        let mut records = self.records.borrow_mut();
        let record = records.of(vm, proto);
        let may_pass = matches!(why, Abandoned::HostWaits | Abandoned::NoMemory);
        record.interruptions = record.interruptions.saturating_add(may_pass.into());
        record.is_disabled = !may_pass || record.interruptions >= MAX_INTERRUPTIONS;
    }

    /// Builds a graph and gives it what it needs of the heap, again if that makes a difference to it. Each round that
    /// spoils its graph has watched one more table or freed one more field, so this ends.
    fn build(
        &self,
        vm: &mut Vm,
        options: &Options,
        request: Request,
        budget: &Budget,
        id: CodeId,
    ) -> Result<Built, Abandoned> {
        let mut wishing_rounds = 0..MAX_WISHING_ROUNDS;
        loop {
            let built = build::build(vm, options, &mut self.records.borrow_mut(), request, budget, id);
            self.records.borrow_mut().announce(vm);
            let built = built?;
            let is_good = built.needs.establish(vm)?;
            let could_be_better = wishing_rounds.next().is_some() && built.needs.grant_wishes(vm);
            if is_good && !could_be_better {
                return Ok(built);
            }
        }
    }

    fn try_compile(
        &self,
        vm: &mut Vm,
        request: Request,
        (version, countdown): (u8, Rc<Cell<i64>>),
        budget: &Budget,
    ) -> Result<Rc<Code>, Abandoned> {
        let (options, proto, start) = (self.options.borrow().clone(), request.closure.proto, Instant::now());
        let id = CodeId(self.next_id.replace(self.next_id.get() + 1));
        let mut built = self.build(vm, &options, request, budget, id)?;
        opt::optimize(&mut built.graph, &options);
        opt::lower(&mut built.graph, &options);
        let prologue = match request.header {
            Some(_) => Prologue::Loop,
            None if proto.param_count <= 2 && !proto.bytecode.is_vararg => {
                Prologue::Function { parameters: 0, extent: built.extent as u16 }
            }
            None => Prologue::Function { parameters: proto.param_count, extent: built.extent as u16 },
        };
        let assembled = backend::assemble(
            &mut built.graph,
            prologue,
            id.0 as usize,
            options.verify,
            &budget.payer(vm.interrupts()),
        )?;
        let Needs { assumptions, mut references, .. } = built.needs;
        if let Some(broken) = assumptions.iter().find(|assumption| !assumption.holds(vm)) {
            // No Lua code runs during a compilation, so this is a fault of the view, though one that does no harm.
            assert!(!options.checks_facts, "false fact: new code assumes that {}", broken.describe());
            return Err(Abandoned::Outdated);
        }
        let installed = self.memory.borrow_mut().install(&assembled.bytes);
        let Some(memory) = installed else {
            // The refusal may have left a page of older code that cannot run.
            self.set_enabled(false);
            self.discard_where(vm, "the system refused executable memory", |_| true);
            return Err(Abandoned::Refused);
        };
        let listing = match options.listing {
            true => Some(
                Listing {
                    format: vm.dialect().chunk_format,
                    graph: &built.graph,
                    assembled: &assembled,
                    proto,
                    address: memory.start,
                }
                .to_string(),
            ),
            false => options.dump.then(|| built.graph.to_string()),
        };
        references.sort_unstable_by_key(|object| object.address());
        references.dedup();
        references.iter().for_each(|&object| vm.keep_until_major(object));
        let registered = assumptions.iter();
        #[cfg(test)]
        let registered = registered.filter(|_| !crate::planted::omits("watches"));
        registered.for_each(|assumption| assumption.register(vm, id));
        let weight =
            if options.thresholds.payback > 0 { 1 + built.graph.insts.len() as u32 / NODES_PER_EXIT_LIMIT } else { 1 };
        countdown.set(built.full_size as i64 * i64::from(self.thresholds().payback) * CALLS_PER_PAYBACK);
        let code = Rc::new(Code {
            id,
            proto,
            header: request.header,
            memory,
            frame_size: assembled.frame_size,
            extent: built.extent,
            closes_variables: self.records.borrow_mut().may_close_variables(proto),
            exits: Exits::of(&mut built.graph, &assembled),
            source_map: SourceMap::of(&mut built.graph, &assembled.marks),
            patience: Cell::new(options.exit_limit.saturating_mul(weight << version.min(FINAL_VERSION))),
            entries: Cell::new(0),
            _countdown: countdown,
            assumptions: assumptions.into(),
            references: references.into(),
        });
        self.footprint.update(|bytes| bytes + code.footprint());
        self.codes.borrow_mut().insert(id, code.clone());
        self.by_address.borrow_mut().insert(code.memory.start, code.clone());
        self.count(|statistics| statistics.compilations += 1);
        log::compiled(self, &code);
        if options.verbose || listing.is_some() {
            let (title, size, time) = (log::title(&code), assembled.code_size, start.elapsed().as_micros());
            self.say(format_args!(
                "[jit] compiled {title}: {size} bytes, {} instructions inlined, {time} us",
                built.inlined
            ));
            listing.inspect(|listing| self.say(format_args!("{listing}")));
        }
        Ok(code)
    }
}
