//! Checks an allocation without trusting the live ranges: it follows which value each place holds.

use super::{Allocation, Location};
use crate::ir::{BlockId, Class, Graph, Node, Op};

/// The values that are in their places.
type Present = Vec<Node>;

fn define(present: &mut Present, allocation: &Allocation, node: Node) {
    present.retain(|&other| allocation.location(other) != allocation.location(node));
    present.push(node);
}

/// Panics if some instruction would read a place that holds another value.
pub fn check_allocation(graph: &Graph, allocation: &Allocation) {
    let mut entries: Vec<Option<Present>> = vec![None; graph.blocks.len()];
    entries[graph.order[0].0 as usize] = Some(Vec::new());
    let mut queue = std::collections::BTreeSet::from([graph.order[0]]);
    while let Some(block) = queue.pop_first() {
        let mut present = entries[block.0 as usize].clone().unwrap_or_default();
        run_block(graph, allocation, block, &mut present);
        for successor in graph.successors(block) {
            let mut present = present.clone();
            let edge = graph[successor].predecessors.iter().position(|&from| from == block).unwrap_or(0);
            graph[successor].phis.iter().for_each(|&phi| require(graph, allocation, &present, graph[phi].args[edge]));
            graph[successor].phis.iter().for_each(|&phi| define(&mut present, allocation, phi));
            let entry = &mut entries[successor.0 as usize];
            present.retain(|node| entry.as_ref().is_none_or(|entry| entry.contains(node)));
            if entry.as_ref().is_none_or(|entry| entry.len() != present.len()) {
                *entry = Some(present);
                queue.insert(successor);
            }
        }
    }
}

fn run_block(graph: &Graph, allocation: &Allocation, block: BlockId, present: &mut Present) {
    for &node in graph[block].body.iter().filter(|node| !allocation.is_folded[node.index()]) {
        if graph[node].op != Op::Second {
            graph[node].args.iter().for_each(|&arg| require(graph, allocation, present, arg));
        }
        if let Some(snapshot) = graph.snapshot_of(node) {
            snapshot.for_each_node(|value| require(graph, allocation, present, value));
        }
        if graph[node].op.clobbers_all_registers() {
            present.retain(|&value| matches!(allocation.location(value), Location::Spill(_)));
        }
        if graph[node].class != Class::None {
            define(present, allocation, node);
        }
    }
}

fn require(graph: &Graph, allocation: &Allocation, present: &Present, value: Node) {
    if allocation.is_folded[value.index()] {
        graph[value].args.iter().for_each(|&arg| require(graph, allocation, present, arg));
    } else {
        assert!(graph[value].op.is_floating() || present.contains(&value), "{value:?} was overwritten in\n{graph}");
    }
}
