//! The nodes that get no instruction and no place of their own.
//!
//! A load can be an operand of its only user. Integer arithmetic that only snapshots use is done by the exit that needs
//! it. Either way the node's inputs stay live in its stead.

use crate::ir::{Graph, Node, Op, UnaryOp};

/// Whether the second instruction can take the load, its only use, as a memory operand.
pub type FoldsLoad = fn(&Graph, Node, Node) -> bool;

/// Both limits keep the inputs from holding registers for long.
const MAX_DISTANCE: usize = 6;
const MAX_DEPTH: u8 = 3;

/// Visits `node`, or if it is folded, what it is made from.
#[inline]
pub fn for_each_input(graph: &Graph, is_folded: &[bool], node: Node, visit: &mut impl FnMut(Node)) {
    if is_folded[node.index()] { for_each_argument(graph, is_folded, node, visit) } else { visit(node) }
}

fn for_each_argument(graph: &Graph, is_folded: &[bool], node: Node, visit: &mut impl FnMut(Node)) {
    graph[node].args.iter().for_each(|&arg| for_each_input(graph, is_folded, arg, visit));
}

/// By node: whether it is folded.
pub fn fold(graph: &mut Graph, folds_load: FoldsLoad) -> Vec<bool> {
    let (mut uses, mut is_in_snapshot) = (vec![0u32; graph.insts.len()], vec![false; graph.insts.len()]);
    let mut visited = vec![false; graph.snapshots.len()];
    for node in graph.nodes() {
        graph[node].args.iter().for_each(|arg| uses[arg.index()] += 1);
        if let Some(snapshot) = graph.unvisited_snapshot_of(node, &mut visited) {
            snapshot.for_each_node(|value| is_in_snapshot[value.index()] = true);
        }
    }
    let mut is_folded = vec![false; graph.insts.len()];
    defer_arithmetic(graph, &mut uses, &mut is_in_snapshot, &mut is_folded);
    let is_lone = |node: Node| uses[node.index()] == 1 && !is_in_snapshot[node.index()];
    for index in 0..graph.order.len() {
        let body = std::mem::take(&mut graph.blocks[graph.order[index].0 as usize].body);
        for (position, &load) in body.iter().enumerate() {
            if matches!(graph[load].op, Op::Load(_))
                && is_lone(load)
                && let Some(user) = nearby_user(graph, load, &body[position + 1..])
                && !graph[user].args.iter().any(|arg| is_folded[arg.index()])
            {
                put_second(graph, load, user);
                is_folded[load.index()] = folds_load(graph, load, user);
            }
        }
        graph.blocks[graph.order[index].0 as usize].body = body;
    }
    is_folded
}

/// Users come before their arguments here, so a whole expression can be left to the exits.
fn defer_arithmetic(graph: &Graph, uses: &mut [u32], is_in_snapshot: &mut [bool], is_folded: &mut [bool]) {
    let mut depths = vec![0; graph.insts.len()];
    for block in graph.order.iter().rev().map(|&block| &graph[block]).filter(|block| block.loop_depth > 0) {
        for &node in block.body.iter().rev() {
            let (inst, depth) = (&graph[node], depths[node.index()]);
            let reads_fixed_register = || inst.args.iter().any(|&arg| arg == Node::BASE || arg == Node::VM);
            if matches!(inst.op, Op::Binary(_) | Op::Unary(UnaryOp::SignExtend32))
                && uses[node.index()] == 0
                && depth < MAX_DEPTH
                && !reads_fixed_register()
            {
                is_folded[node.index()] = true;
                for arg in inst.args.iter().map(|arg| arg.index()) {
                    (uses[arg], is_in_snapshot[arg], depths[arg]) = (uses[arg] - 1, true, depths[arg].max(depth + 1));
                }
            }
        }
    }
}

/// The user of a load, if nothing that comes between them can change memory or the base.
fn nearby_user(graph: &Graph, load: Node, following: &[Node]) -> Option<Node> {
    let is_harmless =
        |op| matches!(op, Op::Binary(_) | Op::FloatBinary(_) | Op::Unary(_) | Op::Load(_) | Op::Guard(..));
    let mut following = following.iter().copied().take(MAX_DISTANCE);
    let first = following.find(|&node| graph[node].args.contains(&load) || !is_harmless(graph[node].op))?;
    graph[first].args.contains(&load).then_some(first)
}

/// Only the second operand of arithmetic can be in memory.
fn put_second(graph: &mut Graph, load: Node, user: Node) {
    let commutes = match graph[user].op {
        Op::Binary(op) => op.commutes(),
        Op::FloatBinary(op) => op.commutes(),
        _ => false,
    };
    if commutes && graph[user].args[0] == load && graph.as_int(graph[user].args[1]).is_none() {
        graph[user].args.swap(0, 1);
    }
}
