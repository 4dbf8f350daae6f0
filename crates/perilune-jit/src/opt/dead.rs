//! Removes the instructions whose values nothing needs. The builder loads and merges whole values without knowing
//! which halves will be used, and counts on this.

use crate::ir::{Graph, Node};

pub fn remove_unused(graph: &mut Graph) {
    let (mut is_needed, mut visited) = (vec![false; graph.insts.len()], vec![false; graph.snapshots.len()]);
    let mut queue: Vec<Node> = graph.nodes().filter(|&node| !graph[node].op.is_removable()).collect();
    queue.iter().for_each(|node| is_needed[node.index()] = true);
    while let Some(node) = queue.pop() {
        let mut need = |value: Node| {
            if !std::mem::replace(&mut is_needed[value.index()], true) {
                queue.push(value);
            }
        };
        graph[node].args.iter().copied().for_each(&mut need);
        if let Some(snapshot) = graph.unvisited_snapshot_of(node, &mut visited) {
            snapshot.for_each_node(need);
        }
    }
    for block in &mut graph.blocks {
        block.phis.retain(|phi| is_needed[phi.index()]);
        block.body.retain(|node| is_needed[node.index()]);
    }
}
