//! Virtual userdata across a loop's header: a pointer that walks a list, a 64-bit hash, a running sum of vectors.
//!
//! If one register holds a small userdata that nothing else refers to, on entry and on every back edge, then no turn
//! can tell which of them it has. So the header makes a new virtual userdata whose words are phis.

use super::{Allocation, Builder};
use crate::ir::{BlockId, Class, Node, Op, Pair};
use perilune_vm::object::UserdataLayout;
use smallvec::SmallVec;

/// More words than this would crowd the registers.
const MAX_WORDS: usize = 4;

#[derive(Clone, Copy)]
pub struct Carried {
    layout: UserdataLayout,
    /// As many as the layout has words.
    phis: [Node; MAX_WORDS],
}

impl Builder<'_> {
    /// The virtual userdata in a slot, if it is small and the slot has the only reference to it.
    fn lone_userdata(&self, slot: usize) -> Option<(UserdataLayout, SmallVec<[Pair; MAX_WORDS]>)> {
        let name = self.state.registers.get(slot)?.value?.payload;
        let planned = self.state.virtual_table(name).filter(|planned| planned.fields.len() <= MAX_WORDS)?;
        let holders =
            self.state.registers.iter().filter(|register| register.value.is_some_and(|value| value.payload == name));
        let holds_it = |(_, other): &(Node, Allocation)| matches!(other, Allocation::Virtual(other) if other.nodes().any(|node| node == name));
        let is_lone = holders.count() == 1 && !self.state.tables.iter().any(holds_it);
        planned.userdata.filter(|_| is_lone).map(|layout| (layout, planned.fields.clone()))
    }

    /// Allocates what the registers hold, but for userdata in the slots that `may_carry`.
    pub(super) fn escape_uncarried(&mut self, may_carry: impl Fn(usize) -> bool) {
        for slot in 0..if self.state.tables.is_empty() { 0 } else { self.state.registers.len() } {
            if !(may_carry(slot) && self.lone_userdata(slot).is_some()) {
                self.state.registers[slot].value.inspect(|value| _ = self.escape(value.payload));
            }
        }
    }

    /// If a slot still holds a virtual userdata on entry, what it holds in the loop.
    pub(super) fn carry_in(&mut self, header: BlockId, slot: usize) -> Option<(Pair, Carried)> {
        let (layout, words) = self.lone_userdata(slot)?;
        let mut phis = [Node::UNDEFINED; MAX_WORDS];
        for (phi, word) in phis.iter_mut().zip(&words) {
            *phi = self.ir.graph.add(Op::Phi, self.ir.graph[word.payload].class, &[word.payload]);
            self.ir.graph[header].phis.push(*phi);
        }
        Some((self.new_userdata(layout, &phis), Carried { layout, phis }))
    }

    /// Whether the current path, a back edge, has in a slot what the header expects.
    pub(super) fn can_carry_back(&self, slot: usize, carried: Carried) -> bool {
        self.lone_userdata(slot).is_some_and(|(layout, _)| layout == carried.layout)
    }

    pub(super) fn carry_back(&mut self, slot: usize, carried: Carried) {
        let (_, words) = self.lone_userdata(slot).expect("the back edge has been checked");
        for (phi, word) in carried.phis.into_iter().zip(words) {
            let input =
                if self.ir.graph[phi].class == Class::Float { self.ir.float_payload(word) } else { self.bits(word) };
            self.ir.graph[phi].args.push(input);
        }
    }
}
