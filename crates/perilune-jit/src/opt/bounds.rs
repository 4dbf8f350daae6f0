//! Removes the check of a constant key where the block has checked a larger one against the same size. The builder's
//! facts can only tell that the very same condition has held.

use crate::ir::{Cond, Graph, Node, Op};
use smallvec::SmallVec;

pub fn remove_implied(graph: &mut Graph) {
    for index in 0..graph.order.len() {
        let block = graph.order[index];
        let (mut body, mut passed) = (std::mem::take(&mut graph[block].body), SmallVec::<[(Node, u64); 4]>::new());
        body.retain(|&node| {
            let Op::Guard(Cond::InBounds, _) = graph[node].op else { return true };
            let (size, Some(position)) = (graph[node].args[0], graph.as_bits(graph[node].args[1])) else { return true };
            match passed.iter_mut().find(|(other, _)| *other == size) {
                Some((_, furthest)) if position <= *furthest => return false,
                Some((_, furthest)) => *furthest = position,
                None => passed.push((size, position)),
            }
            true
        });
        graph[block].body = body;
    }
}
