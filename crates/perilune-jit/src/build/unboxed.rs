//! Keeping a small userdata virtual where paths meet, with a phi for each of its words.
//!
//! That needs each path to bring a virtual userdata of one layout which only one register refers to. Then no script
//! can tell whether the one that goes on is one of those, or a copy.

use super::flow::Outcomes;
use super::{Allocation, Builder, State};
use crate::ir::{Class, Node, Op, Pair, VirtualTable};
use perilune_vm::Tag;
use smallvec::SmallVec;

impl State {
    /// The virtual userdata in a register, if nothing else refers to it.
    fn sole_userdata(&self, slot: usize) -> Option<(Node, &VirtualTable)> {
        let name = self.registers.get(slot)?.value?.payload;
        let planned = || {
            self.tables.iter().filter_map(|(name, allocation)| match allocation {
                Allocation::Virtual(planned) => Some((*name, planned)),
                Allocation::Real(_) => None,
            })
        };
        let found = planned().find(|(own, planned)| *own == name && planned.userdata.is_some())?;
        let is_alone = self.values().flatten().filter(|value| value.payload == name).count() == 1
            && planned().all(|(_, other)| other.nodes().all(|node| node != name));
        is_alone.then_some(found)
    }
}

impl Builder<'_> {
    fn in_class(&mut self, word: Pair, class: Class) -> Node {
        if class == Class::Float { self.ir.float_payload(word) } else { self.bits(word) }
    }

    /// Gives the paths one userdata in each register where theirs differ. Returns the phis, which the caller puts in
    /// the block where they meet.
    pub(super) fn agree_on_userdata(&mut self, edges: &mut Outcomes) -> Vec<Node> {
        let mut phis = Vec::new();
        for slot in 0..if edges[0].state.tables.is_empty() { 0 } else { edges[0].state.registers.len() } {
            let brought = edges.iter().map(|edge| edge.state.sole_userdata(slot).map(|(name, it)| (name, it.clone())));
            let Some(brought) = brought.collect::<Option<Vec<_>>>() else { continue };
            let (mut name, mut merged) = brought[0].clone();
            if brought.iter().all(|other| *other == brought[0])
                || brought.iter().any(|(_, other)| other.userdata != merged.userdata)
            {
                continue;
            }
            if brought.iter().any(|(other, _)| *other != name) {
                name = self.ir.graph.add(Op::Virtual, Class::Int, &[]);
            }
            for (index, word) in merged.fields.iter_mut().enumerate() {
                if brought.iter().any(|(_, other)| other.fields[index] != *word) {
                    let class = self.ir.graph[word.payload].class;
                    let inputs = edges.iter_mut().zip(&brought);
                    let inputs: SmallVec<[Node; 4]> = inputs
                        .map(|(edge, (_, it))| self.within(edge, |b| b.in_class(it.fields[index], class)))
                        .collect();
                    word.payload = self.ir.graph.add(Op::Phi, class, &inputs);
                    phis.push(word.payload);
                }
            }
            for (edge, (old, _)) in edges.iter_mut().zip(&brought) {
                edge.state.tables.retain(|(other, _)| other != old);
                edge.state.tables.push((name, Allocation::Virtual(merged.clone())));
                edge.state.registers[slot].value = Some(Pair::of(Tag::Userdata, name));
            }
        }
        phis
    }
}
