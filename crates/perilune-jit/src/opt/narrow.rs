//! Where only the low 32 bits of a result are used, its operands need not be extended or masked first. Hashes and
//! ciphers do one or the other after each step, and then only what is stored or compared still does.

use crate::ir::{Graph, Inst, IntOp, Node, Op, UnaryOp, Width};

const LOW_HALF: i64 = u32::MAX as i64;

/// What a node has the low 32 bits of, if it changes only the others.
fn widened(graph: &Graph, node: Node) -> Option<Node> {
    match (graph[node].op, &graph[node].args[..]) {
        (Op::Unary(UnaryOp::SignExtend32), &[value]) => Some(value),
        (Op::Binary(IntOp::And), &[value, mask]) if graph.as_int(mask) == Some(LOW_HALF) => Some(value),
        _ => None,
    }
}

/// `is_narrow` tells whether the instruction's own users take only its low half.
fn takes_low_half(graph: &Graph, inst: &Inst, position: usize, is_narrow: bool) -> bool {
    let is_low_mask = |mask: Node| graph.as_int(mask).is_some_and(|mask| (0..=LOW_HALF).contains(&mask));
    match inst.op {
        Op::Unary(UnaryOp::SignExtend32) | Op::Binary(IntOp::RotateRight32) => true,
        Op::Binary(IntOp::And) => is_narrow || (position == 0 && is_low_mask(inst.args[1])),
        Op::Binary(IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::Or | IntOp::Xor | IntOp::Shl) => is_narrow,
        op => position == 2 && op.stored().is_some_and(|at| at.width != Width::Word),
    }
}

pub fn has_widening(graph: &Graph) -> bool {
    graph.nodes().any(|node| widened(graph, node).is_some())
}

pub fn skip_widening(graph: &mut Graph) {
    let (mut is_wide, mut visited) = (vec![false; graph.insts.len()], vec![false; graph.snapshots.len()]);
    let nodes: Vec<Node> = graph.nodes().collect();
    for &node in &nodes {
        if graph[node].op == Op::Phi {
            graph[node].args.iter().for_each(|arg| is_wide[arg.index()] = true);
        } else if let Some(snapshot) = graph.unvisited_snapshot_of(node, &mut visited) {
            snapshot.for_each_node(|value| is_wide[value.index()] = true);
        }
    }
    // But for phis, users come before their arguments here.
    for &node in nodes.iter().rev() {
        for position in 0..graph[node].args.len() {
            let mut arg = graph[node].args[position];
            if takes_low_half(graph, &graph[node], position, !is_wide[node.index()]) {
                // What a snapshot has is kept anyway, and its operand would take a second register.
                while let Some(value) = widened(graph, arg).filter(|_| !is_wide[arg.index()]) {
                    arg = value;
                }
                graph[node].args[position] = arg;
            } else {
                is_wide[arg.index()] = true;
            }
        }
    }
}
