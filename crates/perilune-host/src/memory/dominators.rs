//! Which node every path from the root to another must pass last. This is Georgiadis's Semi-NCA, with no recursion,
//! since a list of a million links is a path of that length.

use super::HeapSnapshot;

const NONE: u32 = u32::MAX;

/// The immediate dominator of each node. The root, and any node that it does not reach, has the root.
pub fn dominators(snapshot: &HeapSnapshot) -> Vec<u32> {
    let Preorder { nodes, numbers, parents } = Preorder::of(snapshot);
    let mut edges = Vec::with_capacity(snapshot.edges.len());
    for (from, &node) in (0..).zip(&nodes) {
        edges.extend(snapshot.strong_edges(node as usize).map(|edge| (numbers[edge.target as usize], from)));
    }
    edges.sort_unstable();

    // From here on, a node is known by its number in preorder.
    let mut semi: Vec<u32> = (0..nodes.len() as u32).collect();
    let (mut least, mut ancestors, mut path) = (semi.clone(), parents.clone(), Vec::new());
    for incoming in edges.chunk_by(|one, other| one.0 == other.0).rev() {
        let node = incoming[0].0;
        for &(_, from) in incoming {
            let mut top = from as usize;
            while top as u32 > node && ancestors[top] > node {
                path.push(top);
                top = ancestors[top] as usize;
            }
            for below in path.drain(..).rev() {
                (least[below], ancestors[below]) = (least[below].min(least[top]), ancestors[top]);
                top = below;
            }
            semi[node as usize] = semi[node as usize].min(least[from as usize]);
        }
        least[node as usize] = semi[node as usize];
    }

    let (mut immediate, mut by_node) = (parents, vec![0; snapshot.nodes.len()]);
    for number in 1..nodes.len() {
        while immediate[number] > semi[number] {
            immediate[number] = immediate[immediate[number] as usize];
        }
        by_node[nodes[number] as usize] = nodes[immediate[number] as usize];
    }
    by_node
}

/// A depth-first search.
struct Preorder {
    nodes: Vec<u32>,
    numbers: Vec<u32>,
    /// By number, and as numbers.
    parents: Vec<u32>,
}

impl Preorder {
    fn of(snapshot: &HeapSnapshot) -> Preorder {
        let mut order = Preorder { nodes: Vec::new(), numbers: vec![NONE; snapshot.nodes.len()], parents: Vec::new() };
        let mut stack = vec![(0, 0)];
        while let Some((node, parent)) = stack.pop() {
            if order.numbers[node as usize] == NONE {
                let number = order.nodes.len() as u32;
                order.numbers[node as usize] = number;
                order.nodes.push(node);
                order.parents.push(parent);
                stack.extend(snapshot.strong_edges(node as usize).map(|edge| (edge.target, number)));
            }
        }
        order
    }
}

#[cfg(test)]
mod tests {
    use super::super::snapshot::{Edge, EdgeType, Node, NodeType};
    use super::*;

    const NODES: u32 = 12;

    fn reached_without(graph: &HeapSnapshot, removed: u32) -> Vec<u32> {
        let (mut reached, mut stack) = (Vec::new(), vec![0]);
        while let Some(node) = stack.pop() {
            if node != removed && !reached.contains(&node) {
                reached.push(node);
                stack.extend(graph.strong_edges(node as usize).map(|edge| edge.target));
            }
        }
        reached
    }

    #[test]
    fn a_dominator_is_a_node_without_which_another_is_lost() {
        let mut seed = 1u32;
        let mut edge = |_| {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            Edge { kind: EdgeType::Element, name: 0, target: (seed >> 16) % NODES }
        };
        for _ in 0..2000 {
            let node = |at: u32| Node { kind: NodeType::Object, name: 0, id: 0, size: 0, edges: at * 2..at * 2 + 2 };
            let (nodes, edges) = ((0..NODES).map(node).collect(), (0..NODES * 2).map(&mut edge).collect());
            let graph = HeapSnapshot { nodes, edges, texts: Vec::new() };
            let immediate = dominators(&graph);
            for node in reached_without(&graph, NONE) {
                let chain = std::iter::successors(Some(node), |&it| (it != 0).then(|| immediate[it as usize]));
                let mut found: Vec<u32> = chain.collect();
                found.sort_unstable();
                let needed: Vec<u32> = (0..NODES).filter(|&it| !reached_without(&graph, it).contains(&node)).collect();
                assert_eq!(found, needed);
            }
        }
    }
}
