//! Joining paths: phis for the registers that differ, and only the facts and virtual tables that all share.

use super::flow::Outcomes;
use super::state::Register;
use super::{Allocation, Builder, Count, Edge, Ended, Flow, State};
use crate::ir::{BlockId, Class, Node, Op, Pair};
use perilune_vm::Tag;
use perilune_vm::interpreter::feedback::Tags;
use smallvec::SmallVec;

impl Builder<'_> {
    /// Makes the meeting of the paths the current one.
    pub(super) fn merge(&mut self, mut edges: Outcomes) -> Flow {
        if edges.len() <= 1 {
            return edges.pop().map(|edge| self.resume(edge)).ok_or(Ended);
        }
        let lists_differ = self.agree_on_open_list(&mut edges);
        let length = edges.iter().map(|edge| edge.state.registers.len()).max().unwrap_or(0);
        self.budget.spend(edges.len() * length * size_of::<Register>());
        edges.iter_mut().for_each(|edge| edge.state.registers.resize(length, Register::UNKNOWN));
        let mut state = State { open: edges[0].state.open, ..State::default() };
        if edges.iter().any(|edge| edge.state.uncounted != edges[0].state.uncounted) {
            edges.iter_mut().for_each(|edge| self.within(edge, Self::settle_count));
        }
        state.uncounted = edges[0].state.uncounted;
        let mut words = Vec::new();
        Self::gather_captured(&edges, &mut state);
        // A closure that escapes on the way captures more.
        loop {
            self.agree_on_storage(&mut edges, &state.captured);
            words.extend(self.agree_on_userdata(&mut edges));
            state.tables = self.agree_on_tables(&mut edges);
            if !Self::gather_captured(&edges, &mut state) {
                break;
            }
        }

        let predecessors: SmallVec<[BlockId; 4]> = edges.iter().map(|edge| edge.block).collect();
        let block = self.ir.new_block(&predecessors);
        self.ir.graph[block].phis = words;
        state.registers = (0..length).map(|slot| self.merge_register(&mut edges, slot, block)).collect();
        if edges[0].state.carried.is_some() {
            state.carried =
                Some(self.merge_values(&mut edges, block, |builder| builder.state.carried.unwrap_or(Pair::NIL)));
        }
        if let (true, Some((first, _))) = (lists_differ, state.open) {
            state.open = state.carried.take().map(|count| (first, Count::Dynamic(count.payload)));
        }
        state.tables.extend(Self::escaped_tables(&edges, &state));
        let mut knowledge = edges[0].knowledge.clone();
        // A path with instructions of its own follows its predecessor; an empty one may need no code at all.
        let mut blocks = predecessors;
        blocks.sort_by_key(|&from| self.ir.graph[from].body.is_empty());
        for from in blocks {
            self.ir.block = from;
            self.ir.terminate(Op::Jump(block), &[]);
        }
        edges[1..].iter().for_each(|edge| knowledge.meet(&edge.knowledge));
        self.resume(Edge { block, knowledge, state });
        Ok(())
    }

    /// Tells whether the paths have captured slots that `state` did not have.
    fn gather_captured(edges: &[Edge], state: &mut State) -> bool {
        let before = state.captured.len();
        for &slot in edges.iter().flat_map(|edge| &edge.state.captured) {
            if !state.captured.contains(&slot) {
                state.captured.push(slot);
            }
        }
        state.captured.len() > before
    }

    /// Open lists of different lengths go to memory, and their lengths are carried. Tells whether they do.
    fn agree_on_open_list(&mut self, edges: &mut Outcomes) -> bool {
        let differ = edges.iter().any(|edge| edge.state.open != edges[0].state.open);
        for edge in edges.iter_mut().filter(|_| differ) {
            self.within(edge, |builder| {
                let (first, count) = builder.state.open.expect("a list is open on every path or on none");
                builder.flush_from(first);
                builder.state.discard_from(first);
                builder.state.carried = Some(Pair::integer(builder.count_node(count)));
            });
        }
        differ
    }

    fn is_hot(&self, edge: &Edge) -> bool {
        !self.ir.graph[edge.block].is_cold
    }

    /// A register that a common path leaves only in memory stays there, and so does a captured one.
    fn stays_in_memory(&self, edges: &[Edge], slot: usize) -> bool {
        let is_unloaded = |edge: &Edge| edge.state.registers[slot].value.is_none();
        edges.iter().all(is_unloaded) || edges.iter().any(|edge| self.is_hot(edge) && is_unloaded(edge))
    }

    fn agree_on_storage(&mut self, edges: &mut Outcomes, captured: &[u16]) {
        for slot in 0..edges[0].state.registers.len() {
            if edges.iter().any(|edge| !edge.state.registers[slot].is_stored)
                && (captured.contains(&(slot as u16)) || self.stays_in_memory(edges, slot))
            {
                edges.iter_mut().for_each(|edge| self.within(edge, |builder| builder.flush(slot)));
            }
        }
    }

    /// Allocates the tables that are not the same on every path, and returns those that are.
    fn agree_on_tables(&mut self, edges: &mut Outcomes) -> Vec<(Node, Allocation)> {
        while edges.iter().any(|edge| !edge.state.tables.is_empty()) {
            let is_shared = |entry: &&(Node, Allocation)| {
                matches!(entry.1, Allocation::Virtual(_)) && edges.iter().all(|edge| edge.state.tables.contains(entry))
            };
            let shared: Vec<(Node, Allocation)> = edges[0].state.tables.iter().filter(is_shared).cloned().collect();
            let is_virtual = |node: Node| self.ir.graph[node].op == Op::Virtual;
            let differs = |node: Node| is_virtual(node) && shared.iter().all(|(name, _)| *name != node);
            let holds_different =
                |entry: &(Node, Allocation)| matches!(&entry.1, Allocation::Virtual(t) if t.nodes().any(differs));
            let mut escaping: SmallVec<[(usize, Node); 4]> = SmallVec::new();
            let is_common: SmallVec<[bool; 32]> = (edges[0].state.values().enumerate())
                .map(|(position, value)| {
                    value.is_some_and(|value| is_virtual(value.payload))
                        && edges.iter().all(|other| other.state.value(position) == value)
                })
                .collect();
            for (index, edge) in edges.iter().enumerate() {
                for (position, value) in edge.state.values().enumerate() {
                    let Some(node) = value.map(|value| value.payload).filter(|&node| is_virtual(node)) else {
                        continue;
                    };
                    if differs(node) || !is_common[position] {
                        escaping.push((index, node));
                    }
                }
                escaping.extend(shared.iter().filter(|entry| holds_different(entry)).map(|entry| (index, entry.0)));
            }
            if escaping.is_empty() {
                return shared;
            }
            escaping
                .into_iter()
                .for_each(|(index, node)| _ = self.within(&mut edges[index], |builder| builder.escape(node)));
        }
        Vec::new()
    }

    /// The addresses, after a merge, of the tables that have escaped: an instruction may still hold their names.
    fn escaped_tables(edges: &[Edge], merged: &State) -> Vec<(Node, Allocation)> {
        let address_in = |edge: &Edge, name: Node| match edge.state.tables.iter().find(|entry| entry.0 == name) {
            Some(&(_, Allocation::Real(address))) => Some(address),
            _ => None,
        };
        let after_merge = |name: Node| {
            let address = address_in(&edges[0], name)?;
            if edges.iter().all(|edge| address_in(edge, name) == Some(address)) {
                return Some(address);
            }
            let holds_it = |slot: &usize| {
                edges
                    .iter()
                    .all(|edge| edge.state.registers[*slot].value.map(|value| value.payload) == address_in(edge, name))
            };
            Some(merged.registers[(0..merged.registers.len()).find(holds_it)?].value?.payload)
        };
        let names = edges[0].state.tables.iter().map(|entry| entry.0).filter(|_| merged.carried.is_some());
        names.filter_map(|name| Some((name, Allocation::Real(after_merge(name)?)))).collect()
    }

    fn merge_register(&mut self, edges: &mut Outcomes, slot: usize, block: BlockId) -> Register {
        let first = edges[0].state.registers[slot];
        if edges.iter().all(|edge| edge.state.registers[slot] == first) {
            return first;
        }
        let is_stored = edges.iter().all(|edge| edge.state.registers[slot].is_stored);
        if is_stored && self.stays_in_memory(edges, slot) {
            let tags = edges.iter_mut().map(|edge| self.within(edge, |b| b.register_tags(b.state.registers[slot])));
            return Register::in_memory(tags.fold(Tags::NONE, |all, tags| all | tags));
        }
        let agrees = |edge: &Edge| {
            !edge.state.registers[slot].is_stored && edge.state.registers[slot].stored_tag == first.stored_tag
        };
        let stored_tag = first.stored_tag.filter(|_| edges.iter().all(agrees));
        let value =
            match first.value.filter(|_| edges.iter().all(|edge| edge.state.registers[slot].value == first.value)) {
                Some(value) => value,
                None => self.merge_values(edges, block, |builder| builder.read(slot)),
            };
        Register { value: Some(value), tags: Tags::ANY, is_stored, stored_tag }
    }

    fn merge_values(&mut self, edges: &mut Outcomes, block: BlockId, get: impl Fn(&mut Self) -> Pair) -> Pair {
        let mut tags = Tags::NONE;
        let inputs = edges.iter_mut().map(|edge| {
            self.within(edge, |builder| {
                let value = get(builder);
                tags = tags | builder.ir.tags(value);
                value
            })
        });
        let mut inputs: SmallVec<[Pair; 4]> = inputs.collect();
        if inputs.iter().any(|input| input.payload != inputs[0].payload) {
            for (edge, input) in edges.iter_mut().zip(&mut inputs) {
                input.payload = self.within(edge, |builder| builder.phi_input(*input, tags));
            }
        }
        let tag = self.phi(block, Class::Int, inputs.iter().map(|input| input.tag).collect());
        if self.ir.graph[block].phis.last() == Some(&tag) {
            self.ir.limit_tags(tag, tags);
        }
        let class = Self::payload_class(tags);
        Pair { tag, payload: self.phi(block, class, inputs.iter().map(|input| input.payload).collect()) }
    }

    pub(super) fn payload_class(tags: Tags) -> Class {
        if tags == Tag::Float.into() { Class::Float } else { Class::Int }
    }

    /// A payload in the class of a phi for values with these tags.
    pub(super) fn phi_input(&mut self, value: Pair, tags: Tags) -> Node {
        if Self::payload_class(tags) == Class::Float { self.ir.float_payload(value) } else { self.bits(value) }
    }

    fn phi(&mut self, block: BlockId, class: Class, inputs: SmallVec<[Node; 4]>) -> Node {
        if inputs.iter().all(|&input| input == inputs[0]) {
            return inputs[0];
        }
        let phi = self.ir.graph.add(Op::Phi, class, &inputs);
        self.ir.graph[block].phis.push(phi);
        phi
    }
}
