//! From bytecode and feedback to IR, by abstract interpretation in one forward walk.
//!
//! The walk carries a [`State`]: the nodes that each register holds, and the facts that are known. Most optimization
//! falls out of that. An operation is specialised by what the state and the feedback say; a load or a guard that is
//! among the facts is not emitted again; a new table stays a list of values until it escapes; a call is inlined by
//! walking the callee; a loop is hoisted from by peeling one turn.
//!
//! Two rules keep this right:
//! - An instruction does all its guards before any effect, so a failed guard can run it again from the start: in the
//!   interpreter, or, where guards have failed before, through the runtime without leaving compiled code.
//! - Before anything that can run Lua code or collect, every live register and every inlined frame is written to the
//!   Lua stack, and afterwards nothing is remembered but constants and types.

mod analysis;
mod arithmetic;
mod bit;
mod c_data;
mod calls;
mod carried;
mod compare;
mod doubles;
mod emit;
mod extensions;
mod facts;
mod flow;
mod get;
mod inline;
mod instruction;
mod intrinsics;
mod iteration;
mod loops;
mod magnitude;
mod merge;
mod metamethods;
mod registers;
mod returns;
mod set;
mod tables;
mod unboxed;
mod upvalues;
mod userdata;
mod values;
mod vectors;

pub use analysis::Analysis;

use crate::budget::{Abandoned, Budget};
use crate::ir::{Block, BlockId, Class, Graph, Node, Op, Pair, Reason, VirtualTable};
use crate::options::Options;
use crate::record::Records;
use facts::{Facts, Known};
use perilune_vm::call::Link;
use perilune_vm::interpreter::feedback::{Feedback, Site, Tags};
use perilune_vm::object::Object;
use perilune_vm::watch::WatchKey;
use perilune_vm::{Closure, Held, Proto, Tag, Vm};
use registers::Register;
use smallvec::SmallVec;
use std::rc::Rc;

/// Says that the current path has ended: it exited, returned or jumped.
struct Ended;

type Flow<T = ()> = Result<T, Ended>;

/// How many values there are in a list on the stack. If that is not known, they are all in their slots.
#[derive(Clone, Copy, PartialEq)]
enum Count {
    Known(usize),
    Dynamic(Node),
}

#[derive(Clone, PartialEq)]
enum Allocation {
    Virtual(VirtualTable),
    /// It has escaped, and this is its address.
    Real(Node),
}

#[derive(Clone, Default)]
struct State {
    /// By slot, from the function of the compiled frame. Those past the end are dead.
    registers: Vec<Register>,
    /// The slots that may have open upvalues. They are always written through.
    captured: SmallVec<[u16; 4]>,
    /// The first slot and the length of a list that the next instruction takes.
    open: Option<(usize, Count)>,
    tables: Vec<(Node, Allocation)>,
    known: Known,
    /// The classes of facts that have been killed since the innermost loop's header.
    killed: u64,
    /// How many calls to C have been made since the host last had a chance to interrupt.
    unpolled_calls: u32,
    /// A value on its way through a merge.
    carried: Option<Pair>,
}

impl State {
    /// About how many bytes a copy takes.
    fn footprint(&self) -> usize {
        let tables = self.tables.iter().map(|(_, allocation)| match allocation {
            Allocation::Virtual(table) => table.footprint(),
            Allocation::Real(_) => size_of::<Allocation>(),
        });
        size_of::<State>() + size_of_val(&*self.registers) + self.known.footprint() + tables.sum::<usize>()
    }
}

/// A path that waits to be continued: a block with no terminator yet, and the state at its end.
#[derive(Clone)]
struct Edge {
    block: BlockId,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum Varargs {
    None,
    /// They lie in this many slots under the frame's function.
    Known(usize),
    /// The base has moved by an amount known only at run time.
    Dynamic,
}

/// A function that is being walked: the compiled one, or one inlined in it.
struct Frame {
    proto: Proto,
    analysis: Rc<Analysis>,
    /// The slot where the function was called, and that of its first register.
    origin: usize,
    base: usize,
    pc: usize,
    varargs: Varargs,
    /// Nothing for the frame whose returns leave the compiled code.
    link: Option<Link>,
    wanted: Option<usize>,
    pending: Vec<(usize, Edge)>,
    returns: Vec<(Edge, Count)>,
    /// The paths on which the current instruction is left to the runtime.
    fallbacks: Vec<Edge>,
    /// Whether the current instruction's guards lead there too, rather than to exits.
    is_cautious: bool,
    /// The reasons for which the current instruction has exited before, a bit each.
    failures: u32,
}

/// What to compile.
#[derive(Clone, Copy)]
pub struct Request {
    pub closure: Closure,
    /// Only the loop with this header, entered from the current frame.
    pub header: Option<usize>,
    /// Whether to do without exits, for a function that keeps failing.
    pub is_final: bool,
    /// Whether to inline and peel.
    pub expands: bool,
}

pub struct Built {
    pub graph: Graph,
    /// How many slots above its base the code may use.
    pub extent: usize,
    pub watches: Vec<WatchKey>,
    /// The objects whose addresses are in the code.
    pub references: Vec<Object>,
    pub inlined: usize,
}

struct Builder<'a> {
    vm: &'a mut Vm,
    options: &'a Options,
    records: &'a mut Records,
    budget: &'a Budget,
    /// How many of the graph's nodes the budget has paid for.
    paid_nodes: usize,
    request: Request,
    graph: Graph,
    facts: Facts,
    /// By node: the tags that it can be, where that is narrower than any.
    node_tags: Vec<Tags>,
    block: BlockId,
    state: State,
    /// The snapshot of the current state, if one has been taken.
    snapshot: Option<u32>,
    frame: Frame,
    /// The slots that hold the functions of inlined frames.
    links: Vec<(usize, Link)>,
    /// The functions being walked, outermost first.
    active: Vec<Proto>,
    /// Bytecode instructions inlined so far.
    inlined: usize,
    loop_depth: u8,
    is_peeling: bool,
    /// Whether a table has been given a shape of its own after its old one was used in a guard.
    is_stale: bool,
    loops: loops::Lessons,
    extent: usize,
    /// A constant that becomes the final extent.
    extent_node: Node,
    watches: Vec<WatchKey>,
    references: Vec<Object>,
    random: u64,
}

/// Past this many nodes a compilation is abandoned.
const MAX_NODES: usize = 60_000;
/// What a node takes, with its facts and the back end's tables.
const NODE_BYTES: usize = 200;

pub fn build(
    vm: &mut Vm,
    options: &Options,
    records: &mut Records,
    request: Request,
    budget: &Budget,
    seed: u64,
) -> Result<Built, Abandoned> {
    loop {
        if let Some(built) = walk(vm, options, records, request, budget, seed)? {
            return Ok(built);
        }
    }
}

/// Gives nothing if the walk has outdated its own guards, and must be made again.
fn walk(
    vm: &mut Vm,
    options: &Options,
    records: &mut Records,
    request: Request,
    budget: &Budget,
    seed: u64,
) -> Result<Option<Built>, Abandoned> {
    let proto = request.closure.proto;
    let analysis = records.of(vm, proto).analyse(proto, &budget.payer(vm.interrupts()))?;
    let mut graph = Graph::default();
    let (block, extent_node) = (graph.add_block(Block::default()), graph.add(Op::Int(1 << 20), Class::Int, &[]));
    let frame = Frame::new(proto, analysis, 0, None, None);
    let mut builder = Builder {
        vm,
        options,
        records,
        budget,
        paid_nodes: 0,
        request,
        graph,
        facts: Facts::default(),
        node_tags: Vec::new(),
        block,
        state: State::default(),
        snapshot: None,
        frame,
        links: Vec::new(),
        active: vec![proto],
        inlined: 0,
        loop_depth: 0,
        is_peeling: false,
        is_stale: false,
        loops: loops::Lessons::default(),
        extent: 1 + usize::from(proto.max_stack),
        extent_node,
        watches: Vec::new(),
        references: vec![proto.object()],
        random: seed | 1,
    };
    builder.state.registers.push(Register::in_memory(Tag::Closure.into()));
    match request.header {
        Some(header) => builder.build_from_loop(header)?,
        None => builder.build_function(),
    }
    builder.check_budget()?;
    let Builder { mut graph, extent, watches, references, inlined, is_stale, .. } = builder;
    graph[extent_node].op = Op::Int(extent as i64);
    Ok((!is_stale).then_some(Built { graph, extent, watches, references, inlined }))
}

impl Frame {
    fn new(proto: Proto, analysis: Rc<Analysis>, origin: usize, link: Option<Link>, wanted: Option<usize>) -> Frame {
        Frame {
            proto,
            analysis,
            origin,
            base: origin + 1,
            pc: 0,
            varargs: Varargs::None,
            link,
            wanted,
            pending: Vec::new(),
            returns: Vec::new(),
            fallbacks: Vec::new(),
            is_cautious: false,
            failures: 0,
        }
    }

    fn feedback_at(&self, pc: usize) -> Held<Feedback> {
        self.proto.held().part(|proto| proto.code().expect("only functions that have run are compiled").feedback(pc))
    }
}

impl Builder<'_> {
    fn build_function(&mut self) {
        if self.frame.proto.bytecode.is_vararg {
            let count = self.push(Op::ArgumentCount, Class::Int, &[]);
            self.state.open = Some((1, Count::Dynamic(count)));
        }
        self.walk_function();
    }

    /// Once this fails it always does, and the graph is thrown away: paths may then be dropped unfinished.
    fn check_budget(&mut self) -> Result<(), Abandoned> {
        let nodes = self.graph.insts.len();
        self.budget.spend((nodes - std::mem::replace(&mut self.paid_nodes, nodes)) * NODE_BYTES);
        if nodes > MAX_NODES { Err(Abandoned::TooLarge) } else { self.budget.check(self.vm.interrupts()) }
    }

    fn copy_state(&self) -> State {
        self.budget.spend(self.state.footprint());
        self.state.clone()
    }

    /// The slot of one of the current frame's registers.
    fn slot(&self, register: u8) -> usize {
        self.frame.base + usize::from(register)
    }

    fn feedback(&self) -> Held<Feedback> {
        self.frame.feedback_at(self.frame.pc)
    }

    fn site(&self) -> Site {
        self.feedback().site().map(|site| site.clone()).unwrap_or_default()
    }

    /// Whether the current instruction has exited for this reason before.
    fn has_failed(&self, reason: Reason) -> bool {
        self.frame.failures & 1 << reason as u32 != 0
    }

    /// Relies on `key` not changing, if it can.
    fn watch(&mut self, key: WatchKey) -> bool {
        let is_new = !self.watches.contains(&key);
        let shape = match key {
            WatchKey::Field(table, _) | WatchKey::Metatable(table) if !table.shape().is_unique => {
                Some(table.shape().object())
            }
            _ => None,
        };
        let is_watched = !is_new || (!self.request.is_final && self.vm.can_watch(key));
        if is_watched && is_new {
            self.watches.push(key);
            self.is_stale |= shape.is_some_and(|shape| self.references.contains(&shape));
        }
        is_watched
    }
}
