//! The functions that are being walked, and what the interpreter and earlier code have recorded of their instructions.

use super::Analysis;
use super::pending::Pending;
use super::state::{Count, Edge};
use crate::ir::Reason;
use perilune_bytecode::instruction::{Condition, Instruction, Operation};
use perilune_vm::call::Link;
use perilune_vm::interpreter::feedback::{Feedback, Site};
use perilune_vm::{Held, Proto};
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
pub enum Varargs {
    None,
    /// They lie in this many slots under the frame's function.
    Known(usize),
    /// The base has moved by an amount known only at run time.
    Dynamic,
}

/// A register that the current instruction has overwritten to make its call, and where the value is meanwhile.
#[derive(Clone, Copy)]
pub struct Displaced {
    pub home: usize,
    pub copy: usize,
}

/// A function that is being walked: the compiled one, or one inlined in it.
pub struct Frame {
    pub proto: Proto,
    pub analysis: Rc<Analysis>,
    /// The slot where the function was called, and that of its first register.
    pub origin: usize,
    pub base: usize,
    pub pc: usize,
    pub varargs: Varargs,
    /// Nothing for the frame whose returns leave the compiled code.
    pub link: Option<Link>,
    pub wanted: Option<usize>,
    pub pending: Pending,
    pub returns: Vec<(Edge, Count)>,
    /// The paths on which the current instruction is left to the runtime.
    pub fallbacks: Vec<Edge>,
    /// Whether the current instruction's guards lead there too, rather than to exits.
    pub is_cautious: bool,
    /// The reasons for which the current instruction has exited before, a bit each.
    pub failures: u32,
    /// What the current instruction has added to the count for a hook.
    pub cost: i32,
    /// What must be put back before the current instruction can run again.
    pub displaced: Option<Displaced>,
}

impl Frame {
    pub fn new(
        proto: Proto,
        analysis: Rc<Analysis>,
        origin: usize,
        link: Option<Link>,
        wanted: Option<usize>,
    ) -> Frame {
        Frame {
            proto,
            analysis,
            origin,
            base: origin + 1,
            pc: 0,
            varargs: Varargs::None,
            link,
            wanted,
            pending: Pending::default(),
            returns: Vec::new(),
            fallbacks: Vec::new(),
            is_cautious: false,
            failures: 0,
            cost: 0,
            displaced: None,
        }
    }

    pub fn feedback_at(&self, pc: usize) -> Held<Feedback> {
        self.proto.held().part(|proto| proto.code().expect("only functions that have run are compiled").feedback(pc))
    }

    /// The slot of one of the current frame's registers.
    pub fn slot(&self, register: u8) -> usize {
        self.base + usize::from(register)
    }

    pub fn feedback(&self) -> Held<Feedback> {
        self.feedback_at(self.pc)
    }

    pub fn site(&self) -> Site {
        self.feedback().site().map(|site| site.clone()).unwrap_or_default()
    }

    /// Whether the current instruction has exited for this reason before.
    pub fn has_failed(&self, reason: Reason) -> bool {
        self.failures & 1 << reason as u32 != 0
    }

    pub fn instruction_at(&self, pc: usize) -> Instruction {
        self.proto.bytecode.instruction(pc)
    }

    /// Whether the instruction at `pc` tests a register for truth, and is the last to use it.
    pub fn only_tests(&self, register: u8, pc: usize) -> bool {
        let test = self.instruction_at(pc);
        matches!(test.operation, Operation::Test { condition: Condition::Truth { value, copy: None }, .. } if value == register)
            && test.successors().all(|next| self.analysis.live_end(next) <= register.into())
    }

    pub fn current(&self) -> Instruction {
        self.instruction_at(self.pc)
    }
}

/// The calls that the current frame is inlined in.
pub struct Inlining {
    /// The slots that hold the functions of inlined frames.
    pub links: Vec<(usize, Link)>,
    /// The functions being walked, outermost first.
    pub active: Vec<Proto>,
    /// Bytecode instructions inlined so far.
    pub size: usize,
    /// And those that thrift has spared.
    pub spared: usize,
}

impl Inlining {
    pub fn new(outermost: Proto) -> Inlining {
        Inlining { links: Vec::new(), active: vec![outermost], size: 0, spared: 0 }
    }

    pub fn link_at(&self, slot: usize) -> Option<Link> {
        self.links.iter().rev().find(|link| link.0 == slot).map(|link| link.1)
    }
}
