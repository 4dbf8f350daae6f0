//! The order of blocks in memory.

use crate::ir::{BlockId, Graph, Op};

/// Keeps the common path straight. A block is cold if it was built so, if it only exits, or if only cold ones reach it.
pub fn move_cold_blocks_last(graph: &mut Graph) {
    for index in 1..graph.order.len() {
        let block = graph.order[index];
        let exits = matches!(graph[graph.terminator(block)].op, Op::Exit(_));
        let is_cold = |from: &BlockId| graph[*from].is_cold;
        graph[block].is_cold |= exits || graph[block].predecessors.iter().all(is_cold);
    }
    let entry = graph.order[0];
    graph[entry].is_cold = false;
    let mut order = std::mem::take(&mut graph.order);
    order.sort_by_key(|&block| graph[block].is_cold);
    graph.order = order;
}
