//! From bytecode and feedback to IR, by abstract interpretation in one forward walk.
//!
//! The walk carries a [`State`], the nodes that each register holds, and an [`Emitter`], which has the graph and the
//! facts that are known. It reads the running program through a [`HeapView`] and changes nothing there.
//!
//! Most optimization falls out of the walk. An operation is specialised by what the state and the feedback say; a load
//! or a guard that is among the facts is not emitted again; a new table stays a list of values until it escapes; a call
//! is inlined by walking the callee; a loop is hoisted from by peeling one turn.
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
mod check;
mod closures;
mod coercion;
mod compare;
mod counting;
mod doubles;
mod emit;
mod extensions;
mod flow;
mod frame;
mod get;
mod inline;
mod instruction;
mod intrinsics;
mod iteration;
mod lookup;
mod loops;
mod merge;
mod metamethods;
mod passing;
mod pending;
mod protected;
mod pure;
mod records;
mod registers;
mod remainder;
mod returns;
mod runtime_calls;
mod set;
mod state;
mod tables;
mod thrift;
mod unboxed;
mod upvalues;
mod userdata;
mod values;
mod varargs;
mod vectors;
mod view;

pub use analysis::Analysis;
pub use thrift::Effort;

use crate::budget::{Abandoned, Budget};
use crate::ir::{BlockId, Class, Graph, Node, Op};
use crate::needs::Needs;
use crate::options::Options;
use crate::record::Records;
use check::Checker;
use emit::Emitter;
use frame::{Frame, Inlining, Varargs};
use perilune_vm::tier::CodeId;
use perilune_vm::{Closure, Tag, Vm};
use state::{Allocation, Count, Edge, Register, State};
use view::HeapView;

/// Says that the current path has ended: it exited, returned or jumped.
struct Ended;

type Flow<T = ()> = Result<T, Ended>;

/// What to compile.
#[derive(Clone, Copy)]
pub struct Request {
    pub closure: Closure,
    /// Only the loop with this header, entered from the current frame.
    pub header: Option<usize>,
    /// Whether to do without exits, for a function that keeps failing.
    pub is_final: bool,
    pub effort: Effort,
}

pub struct Built {
    pub graph: Graph,
    /// How many slots above its base the code may use.
    pub extent: usize,
    pub needs: Needs,
    pub inlined: usize,
    /// How many instructions a full version would walk.
    pub full_size: usize,
}

struct Builder<'a> {
    heap: HeapView<'a>,
    options: &'a Options,
    records: &'a mut Records,
    budget: &'a Budget,
    /// How many of the graph's nodes the budget has paid for.
    paid_nodes: usize,
    request: Request,
    ir: Emitter,
    state: State,
    frame: Frame,
    inlining: Inlining,
    loops: loops::Loops,
    extent: usize,
    /// A constant that becomes the final extent.
    extent_node: Node,
    /// Chooses the instructions whose guards fail under `chaos`.
    random: u64,
    checker: Option<Checker>,
    /// While a call is built on trial, the snapshot from before it, to which every exit goes back.
    restart: Option<u32>,
}

/// Past this many nodes a compilation is abandoned.
const MAX_NODES: usize = 60_000;
/// What a node takes, with its facts and the back end's tables.
const NODE_BYTES: usize = 200;

pub fn build(
    vm: &Vm,
    options: &Options,
    records: &mut Records,
    request: Request,
    budget: &Budget,
    id: CodeId,
) -> Result<Built, Abandoned> {
    let (proto, mut heap) = (request.closure.proto, HeapView::new(vm, !request.is_final));
    let analysis = records.entry(proto).analyse(proto, &budget.payer(heap.interrupts()))?;
    heap.refer_to(proto);
    let mut ir = Emitter::new(options);
    let extent_node = ir.graph.add(Op::Int(1 << 20), Class::Int, &[]);
    let frame = Frame::new(proto, analysis, 0, None, None);
    let mut builder = Builder {
        heap,
        options,
        records,
        budget,
        paid_nodes: 0,
        request,
        ir,
        state: State::default(),
        frame,
        inlining: Inlining::new(proto),
        loops: loops::Loops::default(),
        extent: 1 + usize::from(proto.max_stack),
        extent_node,
        random: options.chaos.unwrap_or(0).wrapping_add(id.0 << 20) | 1,
        checker: options.checks_facts.then(|| Checker::new(id)),
        restart: None,
    };
    builder.state.registers.push(Register::in_memory(Tag::Closure.into()));
    match request.header {
        Some(header) => builder.build_from_loop(header)?,
        None => builder.build_function(),
    }
    builder.check_budget()?;
    let Builder { ir: Emitter { mut graph, .. }, extent, heap, inlining, .. } = builder;
    graph[extent_node].op = Op::Int(extent as i64);
    Ok(Built {
        full_size: graph.origins.len() + inlining.spared,
        graph,
        extent,
        needs: heap.into_needs(),
        inlined: inlining.size,
    })
}

impl Builder<'_> {
    fn build_function(&mut self) {
        self.accept_arguments();
        self.walk_function();
    }

    /// Once this fails it always does, and the graph is thrown away: paths may then be dropped unfinished.
    fn check_budget(&mut self) -> Result<(), Abandoned> {
        let nodes = self.ir.graph.insts.len();
        self.budget.spend((nodes - std::mem::replace(&mut self.paid_nodes, nodes)) * NODE_BYTES);
        if nodes > MAX_NODES { Err(Abandoned::TooLarge) } else { self.budget.check(self.heap.interrupts()) }
    }

    /// A copy of the current path, to be continued in `block`.
    fn copy_path(&self, block: BlockId) -> Edge {
        self.budget.spend(self.state.footprint() + self.ir.knowledge.known.footprint());
        Edge { block, knowledge: self.ir.knowledge.clone(), state: self.state.clone() }
    }
}
