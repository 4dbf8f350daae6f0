//! From machine code back to the instructions that it came from, for profilers.

use crate::ir::{Graph, Node, Op, Origin};
use crate::runtime;
use perilune_vm::Proto;
use perilune_vm::tier::Calling;

/// The code from `offset` up to the next span.
#[derive(Clone, Copy)]
struct Span {
    offset: u32,
    origin: Option<u32>,
    calling: Calling,
}

pub struct SourceMap {
    origins: Box<[Origin]>,
    spans: Box<[Span]>,
}

impl SourceMap {
    /// `marks` has the offset of each node's code, in order.
    pub fn of(graph: &mut Graph, marks: &[(usize, Option<Node>)]) -> SourceMap {
        let span = |&(offset, node): &(usize, Option<Node>)| {
            let (offset, inst) = (offset as u32, &graph[node.unwrap_or(Node::UNDEFINED)]);
            let calling = match inst.op {
                Op::Call { address, .. } if address == runtime::call_leaf as *const () as usize => inst
                    .args
                    .last()
                    .and_then(|&leaf| graph.as_int(leaf))
                    .map_or(Calling::Helper, |leaf| Calling::Leaf(leaf as usize)),
                Op::CallLua { .. } => Calling::Function,
                Op::Call { .. } | Op::CallForeign(_) | Op::Allocate(_) | Op::Barrier | Op::Charge | Op::Poll(_) => {
                    Calling::Helper
                }
                op if op.clobbers_all_registers() => Calling::Helper,
                _ => Calling::Nothing,
            };
            Span { offset, origin: inst.origin.checked_sub(1), calling }
        };
        let mut spans: Vec<Span> = marks.iter().map(span).collect();
        spans.dedup_by_key(|span| (span.origin, span.calling));
        SourceMap { origins: std::mem::take(&mut graph.origins).into(), spans: spans.into() }
    }

    pub fn footprint(&self) -> usize {
        size_of_val(&*self.origins) + size_of_val(&*self.spans)
    }

    /// The instruction at `offset`, and the calls that it is inlined in. A prologue has none.
    pub fn at(&self, offset: usize) -> (Vec<(Proto, usize)>, Calling) {
        let span = self.spans[..self.spans.partition_point(|span| span.offset as usize <= offset)].last();
        let origin = |index: u32| self.origins[index as usize];
        let innermost = span.and_then(|span| span.origin).map(origin);
        let chain = std::iter::successors(innermost, |inner| inner.caller.checked_sub(1).map(origin));
        (
            chain.map(|origin| (origin.proto, origin.pc as usize)).collect(),
            span.map_or(Calling::Nothing, |span| span.calling),
        )
    }
}
