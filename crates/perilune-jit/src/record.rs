//! What the JIT remembers about each function from one compilation to the next.

use crate::budget::{Abandoned, Pay};
use crate::build::Analysis;
use crate::engine::Heat;
use crate::ir::Reason;
use hashbrown::HashMap;
use perilune_bytecode::instruction::Operation;
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::tier::CodeId;
use perilune_vm::{Proto, Vm};
use std::rc::Rc;

/// How the guards of one instruction have fared.
#[derive(Clone, Copy, Default)]
pub struct Failure {
    /// A bit for each [`Reason`].
    pub reasons: u32,
    /// In how many generations of code they failed.
    generations: u8,
    /// Code with a lower number was compiled without knowing of the last failure.
    informed_from: u64,
    /// How often they have failed since the newest code in which they did was made, and its number.
    times: u32,
    last_code: u64,
}

impl Failure {
    /// Whether speculation should be given up here.
    pub fn is_chronic(self) -> bool {
        self.generations >= 3
    }
}

#[derive(Default)]
pub struct Record {
    analysis: Option<Rc<Analysis>>,
    failures: Vec<(u32, Failure)>,
    /// How often the function, or the loop with a given header, has been compiled.
    versions: HashMap<Option<usize>, u8>,
    /// Whether a frame of it was found with a variable waiting to be closed.
    pub closes_variables: bool,
    pub is_disabled: bool,
    /// Whether it has outgrown a thrifty version.
    pub is_proven: bool,
    /// How many of its compilations gave way to the host.
    pub interruptions: u8,
    pub heat: Heat,
}

impl Record {
    pub fn analyse(&mut self, proto: Proto, pay: &impl Pay) -> Result<Rc<Analysis>, Abandoned> {
        match &self.analysis {
            Some(known) => Ok(known.clone()),
            None => Ok(self.analysis.insert(Rc::new(Analysis::of(&proto.bytecode, pay)?)).clone()),
        }
    }

    /// Counts a compilation, and returns how many came before it.
    pub fn next_version(&mut self, header: Option<usize>) -> u8 {
        *self.versions.entry(header).and_modify(|version| *version = version.saturating_add(1)).or_insert(0)
    }

    /// Takes back the count of a version that was never at fault.
    pub fn forgive_version(&mut self, header: Option<usize>) {
        if let Some(version) = self.versions.remove(&header).and_then(|version| version.checked_sub(1)) {
            self.versions.insert(header, version);
        }
    }

    /// Notes that `code` took an exit. `next` is the number that the next compilation will have. Gives how often
    /// such code has done so.
    pub fn note_failure(&mut self, pc: u32, reason: Reason, code: CodeId, next: CodeId) -> u32 {
        let index = self.failures.binary_search_by_key(&pc, |entry| entry.0).unwrap_or_else(|index| {
            self.failures.insert(index, (pc, Failure::default()));
            index
        });
        let failure = &mut self.failures[index].1;
        failure.reasons |= 1 << reason as u32;
        if reason != Reason::Unreached && code.0 >= failure.informed_from {
            (failure.generations, failure.informed_from) = (failure.generations.saturating_add(1), next.0);
        }
        failure.times = if code.0 > failure.last_code { 1 } else { failure.times.wrapping_add(1) };
        failure.last_code = failure.last_code.max(code.0);
        failure.times
    }
}

/// Held weakly.
#[derive(Default)]
pub struct Records {
    records: HashMap<Proto, Record>,
    /// The functions that the collector has yet to be told of.
    new: Vec<Proto>,
}

impl Records {
    pub fn of(&mut self, vm: &mut Vm, proto: Proto) -> &mut Record {
        self.entry(proto);
        self.announce(vm);
        self.entry(proto)
    }

    /// [`Records::announce`] must follow before the next collection.
    pub fn entry(&mut self, proto: Proto) -> &mut Record {
        self.records.entry(proto).or_insert_with(|| {
            self.new.push(proto);
            Record::default()
        })
    }

    /// Only a major collection looks for dead records.
    pub fn announce(&mut self, vm: &mut Vm) {
        self.new.drain(..).for_each(|proto| vm.keep_until_major(proto.object()));
    }

    /// For a function that has been analysed, or is small enough to inline.
    pub fn analysis(&mut self, proto: Proto) -> Rc<Analysis> {
        self.entry(proto).analyse(proto, &|_| Ok(())).expect("nothing is refused")
    }

    pub fn failure(&self, proto: Proto, pc: usize) -> Failure {
        let failures = self.records.get(&proto).map_or(&[][..], |record| &record.failures);
        failures
            .binary_search_by_key(&(pc as u32), |entry| entry.0)
            .map_or(Failure::default(), |index| failures[index].1)
    }

    pub fn is_disabled(&self, proto: Proto) -> bool {
        self.records.get(&proto).is_some_and(|record| record.is_disabled)
    }

    /// Whether a function declares variables to close, or has given a generic `for` something to close.
    pub fn may_close_variables(&mut self, proto: Proto) -> bool {
        let analysis = self.analysis(proto);
        let has_closed = |pc: usize| {
            proto.code().is_some_and(|own| own.has_feedback() && !own.feedback(pc).left.get().is_within(Tags::FALSY))
                && matches!(proto.bytecode.instruction(pc).operation, Operation::StartGenericLoop { .. })
        };
        analysis.has_closing_variables
            || self.entry(proto).closes_variables
            || analysis.loops().iter().filter_map(|body| body.start.checked_sub(1)).any(has_closed)
    }

    pub fn forget_dead(&mut self) {
        self.records.retain(|proto, _| proto.is_marked());
    }
}
