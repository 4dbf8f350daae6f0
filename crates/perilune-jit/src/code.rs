//! A piece of compiled code, with what it takes to leave it.

use crate::assumption::Assumption;
use crate::backend::{Allocation, Assembled, Location, SavedRegisters};
use crate::ir::{Claim, Exit, ExitId, Graph, IntOp, Node, Op, Snapshot, UnaryOp};
use crate::source_map::SourceMap;
use perilune_vm::Proto;
use perilune_vm::object::Object;
use perilune_vm::tier::CodeId;
use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

/// Where an exit finds a value.
#[derive(Clone, Copy)]
pub enum Source {
    Constant(u64),
    Place(Location),
    /// It is left to the exit, from two other sources.
    Computed(IntOp, Node, Node),
    /// It is the low half of another, as a signed integer.
    Extended(Node),
    /// It names a table that the exit must build.
    Virtual,
}

/// The exits that survived optimization. The nodes of their snapshots are indices into `sources`.
#[derive(Default)]
pub struct Exits {
    /// By the number that the code passes.
    exits: Box<[Option<Exit>]>,
    snapshots: Vec<Snapshot>,
    sources: Vec<Source>,
    claims: Vec<(ExitId, Claim)>,
}

impl Exits {
    pub fn of(graph: &mut Graph, assembled: &Assembled) -> Exits {
        let used: Vec<_> = graph.nodes().filter_map(|node| graph[node].op.exit()).collect();
        let mut kept = Exits { exits: vec![None; graph.exits.len()].into(), ..Exits::default() };
        kept.claims = std::mem::take(&mut graph.claims);
        let mut snapshots: Vec<_> = std::mem::take(&mut graph.snapshots).into_iter().map(Ok).collect();
        let mut numbers = vec![None; graph.insts.len()];
        for id in used {
            let Exit { reason, snapshot } = graph[id];
            let next = kept.snapshots.len() as u32;
            let number = *snapshots[snapshot as usize].as_ref().err().unwrap_or(&next);
            if let Ok(mut snapshot) = std::mem::replace(&mut snapshots[snapshot as usize], Err(number)) {
                snapshot.rewrite(|node| kept.number(node, &mut numbers, graph, &assembled.allocation));
                kept.snapshots.push(snapshot);
            }
            kept.exits[id.0 as usize] = Some(Exit { reason, snapshot: number });
        }
        kept
    }

    /// The index of a node's source, which is added if `numbers` does not have it yet.
    fn number(&mut self, node: Node, numbers: &mut [Option<Node>], graph: &Graph, allocation: &Allocation) -> Node {
        if let Some(number) = numbers[node.index()] {
            return number;
        }
        let source = match (allocation.location(node), graph[node].op) {
            (Location::None, Op::Virtual) => Source::Virtual,
            (Location::None, Op::Binary(op)) => {
                let [left, right] =
                    [0, 1].map(|index| self.number(graph[node].args[index], numbers, graph, allocation));
                Source::Computed(op, left, right)
            }
            (Location::None, Op::Unary(UnaryOp::SignExtend32)) => {
                Source::Extended(self.number(graph[node].args[0], numbers, graph, allocation))
            }
            (Location::None, _) => Source::Constant(graph.as_bits(node).unwrap_or(0)),
            (place, _) => Source::Place(place),
        };
        self.sources.push(source);
        *numbers[node.index()].insert(Node(self.sources.len() as u32 - 1))
    }

    fn footprint(&self) -> usize {
        let snapshots = self.snapshots.iter().map(Snapshot::footprint);
        size_of_val(&*self.exits) + size_of_val(&*self.sources) + size_of_val(&*self.claims) + snapshots.sum::<usize>()
    }

    pub fn get(&self, number: usize) -> (Exit, &Snapshot) {
        let exit = self.exits[number].expect("code takes only the exits that it has");
        (exit, &self.snapshots[exit.snapshot as usize])
    }

    /// What is false if this exit is taken.
    pub fn claim(&self, number: usize) -> Option<Claim> {
        self.claims.iter().find(|(exit, _)| exit.0 as usize == number).map(|&(_, claim)| claim)
    }

    /// The bits of a value, unless it is a virtual table.
    pub fn read(&self, node: Node, saved: &SavedRegisters) -> Option<u64> {
        match self.sources[node.index()] {
            Source::Constant(bits) => Some(bits),
            Source::Computed(op, left, right) => {
                Some(op.apply(self.read(left, saved)? as i64, self.read(right, saved)? as i64) as u64)
            }
            Source::Extended(low) => Some(self.read(low, saved)? as i32 as u64),
            Source::Place(Location::Int(register)) => Some(saved.integers[usize::from(register)]),
            Source::Place(Location::Float(register)) => Some(saved.floats[usize::from(register)]),
            Source::Place(Location::Spill(slot)) => Some(saved.spill_slot(slot)),
            Source::Place(Location::None) | Source::Virtual => None,
        }
    }
}

pub struct Code {
    pub id: CodeId,
    pub proto: Proto,
    /// The header of the loop that it is, unless it is the whole function.
    pub header: Option<usize>,
    pub memory: Range<usize>,
    pub frame_size: u32,
    /// How many slots above its base it may use.
    pub extent: usize,
    pub closes_variables: bool,
    pub exits: Exits,
    pub source_map: SourceMap,
    /// How many more guards may fail before it is thrown away.
    pub patience: Cell<u32>,
    /// For a loop, how often it has been entered since that was last reported.
    pub entries: Cell<u32>,
    /// What a thrifty version counts down.
    pub _countdown: Rc<Cell<i64>>,
    pub assumptions: Box<[Assumption]>,
    /// The objects that it or its assumptions have the addresses of. It goes when one of them dies.
    pub references: Box<[Object]>,
}

impl Code {
    /// About how many bytes it takes in all.
    pub fn footprint(&self) -> usize {
        let lists = size_of_val(&*self.assumptions) + size_of_val(&*self.references);
        size_of::<Code>() + self.memory.len() + self.exits.footprint() + self.source_map.footprint() + lists
    }
}
