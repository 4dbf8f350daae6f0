//! Making nodes at the end of one path, with what is known there. This part knows nothing of frames or of the heap.

mod calls;
mod conditions;
mod copies;
mod facts;
mod magnitude;
mod nodes;
mod places;
mod rotations;
mod tags;

pub use conditions::Test;
pub use facts::{Key, Known};
pub use places::{Cell, Place};

use super::Ended;
use crate::ir::{Block, BlockId, Class, Graph, Memory, Node, Op};
use crate::options::{Options, Pass};
use facts::Facts;
use perilune_vm::interpreter::feedback::Tags;
use smallvec::SmallVec;

/// What a path has learned and done.
#[derive(Clone, Default)]
pub struct Knowledge {
    pub known: Known,
    /// The classes of facts that have been killed since the innermost loop's header.
    pub killed: Memory,
    /// How many calls to C have been made since the host last had a chance to interrupt.
    pub unpolled_calls: u32,
    /// Whether anything has been called or stored since the checking mode last looked at everything.
    pub is_unchecked: bool,
    /// How many more instructions are known to leave a count hook some.
    pub countable: u32,
}

impl Knowledge {
    /// Keeps what also holds on another path that joins this one.
    pub fn meet(&mut self, other: &Knowledge) {
        self.known.intersect(&other.known);
        self.killed |= other.killed;
        self.countable = self.countable.min(other.countable);
        self.is_unchecked |= other.is_unchecked;
        self.unpolled_calls = self.unpolled_calls.max(other.unpolled_calls);
    }
}

pub struct Emitter {
    pub graph: Graph,
    /// Where the current path ends.
    pub block: BlockId,
    pub knowledge: Knowledge,
    pub loop_depth: u8,
    facts: Facts,
    /// By node: the tags that it can be, where that is narrower than any.
    node_tags: Vec<Tags>,
    reuses_values: bool,
    names_functions: bool,
}

impl Emitter {
    pub fn new(options: &Options) -> Emitter {
        let mut graph = Graph::default();
        Emitter {
            block: graph.add_block(Block::default()),
            graph,
            knowledge: Knowledge::default(),
            loop_depth: 0,
            facts: Facts::default(),
            node_tags: Vec::new(),
            reuses_values: options.runs(Pass::Redundancy),
            names_functions: options.dump || options.verify,
        }
    }

    #[inline(always)]
    pub fn push(&mut self, op: Op, class: Class, args: &[Node]) -> Node {
        match op {
            Op::Call { .. } | Op::CallForeign(_) | Op::NewClosure | Op::CloseUpvalues => {
                self.knowledge.unpolled_calls += 1
            }
            Op::Poll(_) | Op::CallLua { .. } => self.knowledge.unpolled_calls = 0,
            Op::Store(_) | Op::Write(_) | Op::CallRuntime { .. } | Op::CallProtected { .. } => {}
            Op::CallYielding { .. } => {}
            Op::Allocate(_) | Op::Charge | Op::Barrier => {}
            _ => return self.append(op, class, args),
        }
        self.knowledge.is_unchecked = true;
        self.append(op, class, args)
    }

    /// Adds an instruction that the path takes no note of.
    pub fn append(&mut self, op: Op, class: Class, args: &[Node]) -> Node {
        let node = self.graph.add(op, class, args);
        self.graph[self.block].body.push(node);
        node
    }

    pub fn int(&mut self, value: impl Into<i64>) -> Node {
        self.graph.int(value.into())
    }

    pub fn size(&mut self, value: usize) -> Node {
        self.graph.int(value as i64)
    }

    pub fn new_block(&mut self, predecessors: &[BlockId]) -> BlockId {
        let is_cold = predecessors.iter().all(|&from| self.graph[from].is_cold);
        let predecessors = SmallVec::from_slice(predecessors);
        self.graph.add_block(Block {
            body: Vec::with_capacity(8),
            predecessors,
            is_cold,
            loop_depth: self.loop_depth,
            ..Block::default()
        })
    }

    pub fn terminate(&mut self, op: Op, args: &[Node]) -> Ended {
        self.push(op, Class::None, args);
        self.graph[self.block].loop_depth = self.graph[self.block].loop_depth.min(self.loop_depth);
        self.graph.order.push(self.block);
        Ended
    }

    pub fn mark_cold(&mut self) {
        self.graph[self.block].is_cold = true;
    }
}
