//! Where each value is live. Instruction `n` reads at position `2n` and writes at `2n + 1`, so its result may share a
//! register with any operand that dies there.

use super::folding::for_each_input;
use crate::budget::{Abandoned, Pay};
use crate::ir::{BlockId, Class, Graph, Node, Op};
use smallvec::SmallVec;

/// Sorted, disjoint, half-open.
pub type Ranges = SmallVec<[(u32, u32); 2]>;

pub struct Liveness {
    /// By node: the position at which it reads.
    pub positions: Vec<u32>,
    pub ranges: Vec<Ranges>,
    /// By node: how often it is read or written. Exits do not count, since they can read from anywhere.
    pub weights: Vec<f32>,
}

struct Use {
    block: BlockId,
    /// The position just after the use.
    end: u32,
    next: u32,
}

const NO_USE: u32 = u32::MAX;

/// About how often a block runs for each call.
pub fn frequency(graph: &Graph, block: BlockId) -> f32 {
    let runs = 6f32.powi(graph[block].loop_depth.min(8).into());
    if graph[block].is_cold { runs / 50.0 } else { runs }
}

impl Liveness {
    pub fn of(graph: &Graph, is_folded: &[bool], pay: &impl Pay) -> Result<Liveness, Abandoned> {
        let count = graph.insts.len();
        let (mut positions, mut weights) = (vec![0; count], vec![0.0; count]);
        let (mut homes, mut spans) = (vec![BlockId(0); count], vec![(0, 0); graph.blocks.len()]);
        let mut position = 0;
        for &block in &graph.order {
            let start = position;
            for &node in graph[block].phis.iter().chain(&graph[block].body) {
                position += if graph[node].op == Op::Phi { 0 } else { 2 };
                (positions[node.index()], homes[node.index()]) = (position, block);
            }
            position += 2;
            spans[block.0 as usize] = (start, position);
        }

        let (mut last_use, mut uses) = (vec![NO_USE; count], Vec::<Use>::with_capacity(count * 2));
        let mut last_blocks = vec![None; graph.snapshots.len()];
        let mut note = |value: Node, block: BlockId, end: u32, weight: f32| {
            if !graph[value].op.is_floating() {
                weights[value.index()] += weight;
                match uses.get_mut(last_use[value.index()] as usize).filter(|last| last.block == block) {
                    Some(last) => last.end = last.end.max(end),
                    None => {
                        let next = std::mem::replace(&mut last_use[value.index()], uses.len() as u32);
                        uses.push(Use { block, end, next });
                    }
                }
            }
        };
        for &block in &graph.order {
            pay(0)?;
            let weight = frequency(graph, block);
            for &phi in &graph[block].phis {
                note(phi, block, positions[phi.index()] + 2, 0.0);
                for (&arg, &from) in graph[phi].args.iter().zip(&graph[block].predecessors) {
                    note(arg, from, spans[from.0 as usize].1, frequency(graph, from) / 2.0);
                }
            }
            for &node in graph[block].body.iter().filter(|node| !is_folded[node.index()]) {
                let end = positions[node.index()] + 1;
                if graph[node].class != Class::None {
                    note(node, block, end + 1, weight);
                }
                for &arg in graph[node].args.iter().filter(|_| graph[node].op != Op::Second) {
                    for_each_input(graph, is_folded, arg, &mut |value| note(value, block, end, weight));
                }
            }
            // Of the exits that share a snapshot, only the last matters.
            for &node in graph[block].body.iter().rev() {
                let Some(number) = graph[node].op.exit().map(|exit| graph[exit].snapshot as usize) else { continue };
                if last_blocks[number].replace(block) != Some(block) {
                    // A callback reads the snapshot in the middle of the call.
                    let end = positions[node.index()] + 1 + u32::from(matches!(graph[node].op, Op::CallForeign(_)));
                    let mut note = |value| note(value, block, end, 0.0);
                    graph.snapshots[number].for_each_node(|value| {
                        if value >= Node::FIRST_BUILT {
                            for_each_input(graph, is_folded, value, &mut note);
                        }
                    });
                }
            }
        }

        // From each use, walk up the predecessors to the definition.
        let mut ranges: Vec<Ranges> = std::iter::repeat_with(Ranges::new).take(count).collect();
        let mut ends = vec![(Node::UNDEFINED, 0); graph.blocks.len()];
        let (mut reached, mut queue) = (Vec::new(), Vec::new());
        for node in graph.nodes().filter(|node| last_use[node.index()] != NO_USE) {
            let own_uses =
                std::iter::successors(uses.get(last_use[node.index()] as usize), |at| uses.get(at.next as usize));
            queue.extend(own_uses.map(|at| (at.block, at.end)));
            while let Some((block, end)) = queue.pop() {
                let known = &mut ends[block.0 as usize];
                if known.0 == node {
                    known.1 = known.1.max(end);
                    continue;
                }
                *known = (node, end);
                reached.push(block);
                if block != homes[node.index()] {
                    queue.extend(graph[block].predecessors.iter().map(|&from| (from, spans[from.0 as usize].1)));
                }
            }
            pay(reached.len() * size_of::<(u32, u32)>())?;
            reached.sort_unstable_by_key(|block| spans[block.0 as usize].0);
            for block in reached.drain(..) {
                let is_home = block == homes[node.index()];
                let start = if is_home { positions[node.index()] + 1 } else { spans[block.0 as usize].0 };
                match ranges[node.index()].last_mut() {
                    Some(last) if last.1 == start => last.1 = ends[block.0 as usize].1,
                    _ => ranges[node.index()].push((start, ends[block.0 as usize].1)),
                }
            }
        }
        Ok(Liveness { positions, ranges, weights })
    }
}
