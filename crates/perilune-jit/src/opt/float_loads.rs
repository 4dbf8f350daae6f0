//! Loads a payload straight into a float register when it is only ever used as a float. The builder cannot tell at the
//! load, since the tag is often checked later.

use crate::ir::{Address, Class, Graph, Node, Op, UnaryOp, Width};

const CONVERSION: Op = Op::Unary(UnaryOp::FloatFromBits);

fn is_word(address: Option<Address>) -> bool {
    address.is_some_and(|at| at.width == Width::Word)
}

pub fn load_directly(graph: &mut Graph) {
    let conversions: Vec<Node> = graph.nodes().filter(|&node| graph[node].op == CONVERSION).collect();
    if conversions.is_empty() {
        return;
    }
    // A store and a snapshot take a value of either class.
    let mut is_used_as_integer = vec![false; graph.insts.len()];
    for inst in graph.nodes().map(|node| &graph[node]).filter(|inst| inst.op != CONVERSION) {
        let operands = if is_word(inst.op.stored()) { &inst.args[..2] } else { &inst.args[..] };
        operands.iter().for_each(|arg| is_used_as_integer[arg.index()] = true);
    }
    let mut forward: Vec<Node> = (0..graph.insts.len() as u32).map(Node).collect();
    for conversion in conversions {
        let source = graph[conversion].args[0];
        if is_word(graph[source].op.loaded()) && !is_used_as_integer[source.index()] {
            graph[source].class = Class::Float;
            forward[conversion.index()] = source;
        }
    }
    graph.blocks.iter_mut().for_each(|block| block.body.retain(|&node| forward[node.index()] == node));
    graph.replace_uses(|node| forward[node.index()]);
}
