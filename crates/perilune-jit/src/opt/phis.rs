//! Removes the phis that merge one value with itself.
//!
//! A loop gets a phi for each register that its bytecode assigns, even where the assignment turned out to be an exit.

use crate::ir::{Graph, Node};

pub fn remove_trivial(graph: &mut Graph) {
    let mut forward: Vec<Node> = (0..graph.insts.len() as u32).map(Node).collect();
    let resolve = |forward: &[Node], mut node: Node| {
        while forward[node.index()] != node {
            node = forward[node.index()];
        }
        node
    };
    let (mut changed, mut any) = (true, false);
    while std::mem::take(&mut changed) {
        for &phi in graph.order.iter().flat_map(|&block| &graph[block].phis) {
            let mut inputs = graph[phi].args.iter().map(|&arg| resolve(&forward, arg)).filter(|&arg| arg != phi);
            if let Some(only) = inputs.next().filter(|&first| inputs.all(|other| other == first))
                && forward[phi.index()] == phi
                && graph[only].class == graph[phi].class
            {
                forward[phi.index()] = only;
                (changed, any) = (true, true);
            }
        }
    }
    if any {
        graph.blocks.iter_mut().for_each(|block| block.phis.retain(|&phi| forward[phi.index()] == phi));
        graph.replace_uses(|node| resolve(&forward, node));
    }
}
