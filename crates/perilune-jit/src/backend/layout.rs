//! The order of blocks in memory.

use crate::ir::{BlockId, Graph, Op};

/// Whether a block is the whole of an `if` with no `else`. Taking such a block to be rare costs little if it is not.
fn is_side_step(graph: &Graph, block: BlockId) -> bool {
    let (&[from], &[to]) = (&graph[block].predecessors[..], &graph.successors(block)[..]) else { return false };
    let is_bypass =
        |&other: &BlockId| other != block && graph[other].body.len() == 1 && graph.successors(other)[..] == [to];
    graph.successors(from).iter().any(is_bypass)
}

/// Keeps the common path straight. A block is cold if it was built so, if it only exits, if it is a side step that came
/// late, or if only cold ones reach it.
pub fn move_cold_blocks_last(graph: &mut Graph) {
    for index in 1..graph.order.len() {
        let block = graph.order[index];
        let exits = matches!(graph[graph.terminator(block)].op, Op::Exit(_));
        let is_rare = graph[block].is_late && is_side_step(graph, block);
        let is_cold = |from: &BlockId| graph[*from].is_cold;
        graph[block].is_cold |= exits || is_rare || graph[block].predecessors.iter().all(is_cold);
    }
    let entry = graph.order[0];
    graph[entry].is_cold = false;
    let mut order = std::mem::take(&mut graph.order);
    order.sort_by_key(|&block| graph[block].is_cold);
    graph.order = order;
}
