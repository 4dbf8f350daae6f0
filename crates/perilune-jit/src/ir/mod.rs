//! The intermediate representation: SSA over machine words and floats. A Lua value is two nodes, its tag and its payload.
//!
//! The builder and the passes also have operations at Lua's level: on the parts of tables and closures, on bounds, and
//! for closures and protected calls. Lowering leaves only loads, stores, guards and calls, so a back end is small.
//!
//! Every edge into a block with several predecessors is a `Jump`, so phi moves always have a place.

mod aliasing;
mod claim;
mod kernel;
mod op;
mod part;
mod print;
mod snapshot;
mod verify;

pub use aliasing::{FieldClass, Memory};
pub use claim::{Claim, Held};
pub use kernel::{Kernel, Lane, Stream};
pub use op::{Address, Class, Cond, FloatOp, IntOp, Op, Passing, UnaryOp, Width};
pub use part::{Half, Part};
pub use snapshot::{ClosureOrigin, Exit, Pair, Reason, SlotValue, Snapshot, VirtualTable};

use hashbrown::HashMap;
use perilune_vm::Proto;
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};

/// An instruction, and the value that it defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node(pub u32);

impl Node {
    /// Stands where any bits will do, such as the payload of nil.
    pub const UNDEFINED: Node = Node(0);
    /// The address of the state.
    pub const VM: Node = Node(1);
    /// The address of the first register of the compiled function's frame.
    pub const BASE: Node = Node(2);
    pub const ZERO: Node = Node(3);
    /// Those before it are in every graph, and need no place.
    pub const FIRST_BUILT: Node = Node(Node::ZERO.0 + Graph::SMALL_INTEGERS as u32);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExitId(pub u32);

#[derive(Clone)]
pub struct Inst {
    pub op: Op,
    pub class: Class,
    pub args: SmallVec<[Node; 4]>,
    /// Its place among the graph's origins, counted from 1.
    pub origin: u32,
}

/// An instruction of bytecode that nodes were built for.
#[derive(Clone, Copy)]
pub struct Origin {
    pub proto: Proto,
    pub pc: u32,
    /// The origin of the call that it is inlined in, counted from 1.
    pub caller: u32,
}

#[derive(Default)]
pub struct Block {
    /// Their arguments go with `predecessors`.
    pub phis: Vec<Node>,
    /// Ends in a terminator.
    pub body: Vec<Node>,
    pub predecessors: SmallVec<[BlockId; 2]>,
    pub loop_depth: u8,
    pub is_cold: bool,
    /// Whether it starts with code that had still not run when the function was first compiled.
    pub is_late: bool,
    pub is_loop_header: bool,
    pub hoisting: Hoisting,
}

/// What a pass may check once before a counted loop, in place of each turn. A check that has failed is not made again.
#[derive(Clone, Copy, Default)]
pub struct Hoisting {
    pub bounds: bool,
    pub tags: bool,
    pub poll: bool,
}

pub struct Graph {
    pub insts: Vec<Inst>,
    pub blocks: Vec<Block>,
    /// The blocks in use. Each comes after its predecessors, but for the back edges of loops.
    pub order: Vec<BlockId>,
    pub exits: Vec<Exit>,
    pub snapshots: Vec<Snapshot>,
    pub kernels: Vec<Kernel>,
    /// In the checking mode: the exits that must never be taken, and why.
    pub claims: Vec<(ExitId, Claim)>,
    /// The names of the functions that are called, by address, for listings.
    pub symbols: Vec<(usize, &'static str)>,
    /// The instructions that nodes came from, for listings and profilers.
    pub origins: Vec<Origin>,
    /// The origins of the instructions being built, outermost first.
    building: Vec<u32>,
    constants: HashMap<Op, Node>,
}

impl Default for Graph {
    fn default() -> Graph {
        let mut graph = Graph {
            insts: Vec::with_capacity(1024),
            blocks: Vec::with_capacity(64),
            order: Vec::new(),
            exits: Vec::new(),
            snapshots: Vec::new(),
            kernels: Vec::new(),
            claims: Vec::new(),
            symbols: Vec::new(),
            origins: Vec::new(),
            building: Vec::new(),
            constants: HashMap::with_capacity(100),
        };
        for op in [Op::Undefined, Op::Vm, Op::Base] {
            graph.add(op, Class::Int, &[]);
        }
        for small in 0..Graph::SMALL_INTEGERS {
            graph.add(Op::Int(small), Class::Int, &[]);
        }
        graph
    }
}

impl Graph {
    /// The constants from zero up to this, which take in every tag, are made in advance.
    const SMALL_INTEGERS: i64 = 16;

    /// A node that is in no block yet.
    #[inline]
    pub fn add(&mut self, op: Op, class: Class, args: &[Node]) -> Node {
        self.insts.push(Inst { op, class, args: SmallVec::from_slice(args), origin: self.origins.len() as u32 });
        Node(self.insts.len() as u32 - 1)
    }

    /// The nodes from now on come from this instruction, which is inlined in `depth` others.
    pub fn begin_origin(&mut self, proto: Proto, pc: usize, depth: usize) {
        self.building.truncate(depth);
        self.origins.push(Origin { proto, pc: pc as u32, caller: self.building.last().copied().unwrap_or(0) });
        self.building.push(self.origins.len() as u32);
    }

    pub fn origin(&self, node: Node) -> Option<Origin> {
        self[node].origin.checked_sub(1).map(|index| self.origins[index as usize])
    }

    pub fn add_block(&mut self, block: Block) -> BlockId {
        self.blocks.push(block);
        BlockId(self.blocks.len() as u32 - 1)
    }

    pub fn int(&mut self, value: i64) -> Node {
        match value {
            0..Graph::SMALL_INTEGERS => Node(Node::ZERO.0 + value as u32),
            _ => self.constant(Op::Int(value), Class::Int),
        }
    }

    pub fn float(&mut self, value: f64) -> Node {
        self.constant(Op::Float(value.to_bits()), Class::Float)
    }

    fn constant(&mut self, op: Op, class: Class) -> Node {
        let next = Node(self.insts.len() as u32);
        let node = *self.constants.entry(op).or_insert(next);
        if node == next { self.add(op, class, &[]) } else { node }
    }

    pub fn as_int(&self, node: Node) -> Option<i64> {
        if let Op::Int(value) = self[node].op { Some(value) } else { None }
    }

    pub fn as_float(&self, node: Node) -> Option<f64> {
        if let Op::Float(bits) = self[node].op { Some(f64::from_bits(bits)) } else { None }
    }

    /// The bits of a constant of either class.
    pub fn as_bits(&self, node: Node) -> Option<u64> {
        self.as_int(node).map(|value| value as u64).or_else(|| self.as_float(node).map(f64::to_bits))
    }

    /// The snapshot that an instruction may exit through.
    pub fn snapshot_of(&self, node: Node) -> Option<&Snapshot> {
        self[node].op.exit().map(|exit| &self.snapshots[self.exits[exit.0 as usize].snapshot as usize])
    }

    /// Like [`Graph::snapshot_of`], unless `visited` has had it.
    pub fn unvisited_snapshot_of(&self, node: Node, visited: &mut [bool]) -> Option<&Snapshot> {
        let number = self[self[node].op.exit()?].snapshot as usize;
        (!std::mem::replace(&mut visited[number], true)).then(|| &self.snapshots[number])
    }

    pub fn terminator(&self, block: BlockId) -> Node {
        *self[block].body.last().expect("a block in use is terminated")
    }

    pub fn successors(&self, block: BlockId) -> SmallVec<[BlockId; 2]> {
        match self[self.terminator(block)].op {
            Op::Jump(target) => SmallVec::from_slice(&[target]),
            Op::Branch(_, yes, no) => SmallVec::from_slice(&[yes, no]),
            _ => SmallVec::new(),
        }
    }

    /// Every phi and instruction of the blocks in use, in order.
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.order.iter().flat_map(|&block| self[block].phis.iter().chain(&self[block].body).copied())
    }

    /// Rewrites every use of a node as `replacement` says.
    pub fn replace_uses(&mut self, replacement: impl Fn(Node) -> Node) {
        self.insts.iter_mut().flat_map(|inst| &mut inst.args).for_each(|arg| *arg = replacement(*arg));
        self.snapshots.iter_mut().for_each(|snapshot| snapshot.rewrite(&replacement));
    }
}

macro_rules! indexed_by {
    ($($id:ident $field:ident $item:ident,)*) => {$(
        impl Index<$id> for Graph {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.0 as usize]
            }
        }

        impl IndexMut<$id> for Graph {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.0 as usize]
            }
        }
    )*};
}

indexed_by! {
    Node insts Inst,
    BlockId blocks Block,
    ExitId exits Exit,
}
