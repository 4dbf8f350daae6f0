//! Counted loops. The builder hoists what a loop does not change; these passes deal with what follows the index.
//!
//! A numeric `for` knows on entry how many turns it has. So one check before it can stand for those of every turn: that
//! the keys lie in an array, that the elements have one type, and that it ends too soon to need a poll. If such a check
//! fails, the interpreter runs the loop from its header, and the next version does without.

mod hoist;
mod vectorize;

pub use hoist::hoist_checks;
pub use vectorize::vectorize;

use crate::ir::{BlockId, Class, Cond, Graph, IntOp, Node, Op};
use hashbrown::HashSet;

/// An innermost loop with one way in, one back edge, and a count of the turns that follow the current one.
struct Counted {
    header: BlockId,
    entry: BlockId,
    blocks: Vec<BlockId>,
    /// Those of them that every complete turn runs.
    trunk: Vec<BlockId>,
    defined: HashSet<Node>,
    count: Node,
}

/// A node as a phi that grows by `step` each turn, plus a constant.
#[derive(Clone, Copy, PartialEq)]
struct Linear {
    phi: Node,
    step: i64,
    /// What the loop does not change, and a constant, which are added.
    addend: Node,
    offset: i64,
}

fn sum_of(graph: &Graph, node: Node) -> Option<(Node, i64)> {
    let inst = Some(&graph[node]).filter(|inst| inst.op == Op::Binary(IntOp::Add))?;
    Some((inst.args[0], graph.as_int(inst.args[1])?))
}

impl Counted {
    fn all(graph: &Graph) -> Vec<Counted> {
        let is_wanted = |&&block: &&BlockId| {
            let hoisting = graph[block].hoisting;
            hoisting.bounds || hoisting.poll
        };
        graph.order.iter().filter(is_wanted).filter_map(|&header| Counted::at(graph, header)).collect()
    }

    fn at(graph: &Graph, header: BlockId) -> Option<Counted> {
        let &[entry, last] = &graph[header].predecessors[..] else { return None };
        let &[deciding] = &graph[last].predecessors[..] else { return None };
        let branch = &graph[graph.terminator(deciding)];
        let goes_on = matches!(branch.op, Op::Branch(Cond::Ne, yes, _) if yes == last)
            && graph.as_int(branch.args[1]) == Some(-1);
        let (count, _) = goes_on.then(|| sum_of(graph, branch.args[0]))?.filter(|&(_, step)| step == -1)?;
        (graph[header].phis.contains(&count) && graph[count].args[1] == branch.args[0]).then_some(())?;

        let (mut blocks, mut queue) = (vec![header], vec![last]);
        while let Some(block) = queue.pop() {
            if !blocks.contains(&block) {
                (!graph[block].is_loop_header && blocks.len() < 64).then_some(())?;
                blocks.push(block);
                queue.extend(&graph[block].predecessors);
            }
        }
        let is_avoidable = |avoided: BlockId| {
            let (mut seen, mut queue) = (vec![avoided], vec![last]);
            while let Some(block) = queue.pop().filter(|&block| block != header || avoided == header) {
                if !seen.contains(&block) {
                    seen.push(block);
                    if graph[block].predecessors.contains(&header) && avoided != header {
                        return true;
                    }
                    queue.extend(graph[block].predecessors.iter().filter(|&&from| from != header));
                }
            }
            false
        };
        let trunk = blocks.iter().copied().filter(|&block| !is_avoidable(block)).collect();
        let defined =
            blocks.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].body)).copied().collect();
        Some(Counted { header, entry, blocks, trunk, defined, count })
    }

    fn instructions<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Node> + 'a {
        self.blocks.iter().flat_map(|&block| graph[block].body.iter().copied())
    }

    fn is_invariant(&self, node: Node) -> bool {
        !self.defined.contains(&node) && node != Node::BASE
    }

    fn linear(&self, graph: &Graph, node: Node) -> Option<Linear> {
        match (graph[node].op, &graph[node].args[..]) {
            (Op::Phi, &[_, next]) if graph[self.header].phis.contains(&node) => {
                let (_, step) =
                    sum_of(graph, next).filter(|&(from, step)| from == node && step.unsigned_abs() < 1 << 16)?;
                Some(Linear { phi: node, step, addend: Node::ZERO, offset: 0 })
            }
            (Op::Binary(IntOp::Add), &[left, right]) => {
                let (varying, fixed) = if self.is_invariant(left) { (right, left) } else { (left, right) };
                let inner = (self.is_invariant(fixed) && !self.is_invariant(varying))
                    .then(|| self.linear(graph, varying))??;
                match graph.as_int(fixed) {
                    Some(offset) => Some(Linear { offset: inner.offset.wrapping_add(offset), ..inner }),
                    None => (inner.addend == Node::ZERO).then_some(Linear { addend: fixed, ..inner }),
                }
            }
            _ => None,
        }
    }

    /// Adds an instruction just before the loop.
    fn prepend(&self, graph: &mut Graph, op: Op, class: Class, args: &[Node]) -> Node {
        let (node, jump) = (graph.add(op, class, args), graph.terminator(self.entry));
        graph[node].origin = graph[jump].origin;
        let body = &mut graph[self.entry].body;
        body.insert(body.len() - 1, node);
        node
    }

    fn compute(&self, graph: &mut Graph, op: IntOp, left: Node, right: Node) -> Node {
        match (op, graph.as_int(left), graph.as_int(right)) {
            (_, Some(left), Some(right)) => graph.int(op.apply(left, right)),
            (IntOp::Add | IntOp::Sub, _, Some(0)) | (IntOp::Mul, _, Some(1)) => left,
            _ => self.prepend(graph, Op::Binary(op), Class::Int, &[left, right]),
        }
    }
}
