//! Moves that must seem to happen at once: those of phis, and of a call's arguments.

use super::{Allocation, Location};
use crate::ir::{BlockId, Graph, Node};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Place(Location),
    /// A constant or a fixed register, which no move overwrites.
    Floating(Node),
}

impl Source {
    pub fn of(allocation: &Allocation, node: Node) -> Source {
        match allocation.location(node) {
            Location::None => Source::Floating(node),
            place => Source::Place(place),
        }
    }
}

/// Each is a destination and a source.
pub type Moves = SmallVec<[(Location, Source); 8]>;

/// The moves on the edge between two blocks.
pub fn phi_moves(graph: &Graph, allocation: &Allocation, from: BlockId, to: BlockId) -> Moves {
    let edge = graph[to].predecessors.iter().position(|&block| block == from).unwrap_or(0);
    let moves =
        graph[to].phis.iter().map(|&phi| (allocation.location(phi), Source::of(allocation, graph[phi].args[edge])));
    moves.filter(|&(to, from)| from != Source::Place(to) && from != Source::Floating(Node::UNDEFINED)).collect()
}

/// Orders the moves so that none overwrites what another still needs. A cycle goes through `spare`, which can hold a
/// value of either class.
pub fn sequence(mut moves: Moves, spare: Location, mut emit: impl FnMut(Location, Source)) {
    moves.retain(|(to, from)| *from != Source::Place(*to) && *from != Source::Floating(Node::UNDEFINED));
    while let Some(&(first, _)) = moves.first() {
        let is_unread = |&(to, _): &(Location, Source)| moves.iter().all(|&(_, from)| from != Source::Place(to));
        if let Some(index) = moves.iter().position(is_unread) {
            let (to, from) = moves.swap_remove(index);
            emit(to, from);
        } else {
            emit(spare, Source::Place(first));
            moves
                .iter_mut()
                .filter(|(_, from)| *from == Source::Place(first))
                .for_each(|(_, from)| *from = Source::Place(spare));
        }
    }
}
