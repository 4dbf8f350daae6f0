//! The registers of the frames being walked. A value is loaded from the Lua stack when it is first read, and written
//! there only when something else must see it.

use super::emit::Place;
use super::{Allocation, Builder, Count, Register};
use crate::ir::{Class, IntOp, Memory, Node, Op, Pair, SlotValue, Snapshot};
use perilune_vm::Tag;
use perilune_vm::call::Link;
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::layout::{VALUE_SIZE, VALUE_TAG};

impl Builder<'_> {
    /// From the base of the compiled frame.
    pub(super) fn slot_offset(slot: usize) -> i32 {
        (slot as i32 - 1) * VALUE_SIZE
    }

    pub(super) fn slot_address(&mut self, slot: usize) -> Node {
        self.ir.with_constant(IntOp::Add, Node::BASE, Self::slot_offset(slot).into())
    }

    pub(super) fn tag_place(slot: usize) -> Place {
        Place::byte(Node::BASE, Self::slot_offset(slot) + VALUE_TAG)
    }

    pub(super) fn payload_place(slot: usize) -> Place {
        Place::word(Node::BASE, Self::slot_offset(slot))
    }

    pub(super) fn register(&mut self, slot: usize) -> &mut Register {
        if slot >= self.state.registers.len() {
            self.state.registers.resize(slot + 1, Register::UNKNOWN);
            self.extent = self.extent.max(slot + 1);
        }
        &mut self.state.registers[slot]
    }

    pub(super) fn register_tags(&self, register: Register) -> Tags {
        register.value.map_or(register.tags, |value| self.ir.tags(value))
    }

    pub(super) fn read(&mut self, slot: usize) -> Pair {
        let register = *self.register(slot);
        if let Some(value) = register.value {
            return self.refine(value);
        }
        let class = if register.tags == Tag::Float.into() { Class::Float } else { Class::Int };
        let place = Self::payload_place(slot);
        let payload = self.ir.push(Op::Load(place.at), class, &[place.base, place.index]);
        let tag = register.tags.single().map(|tag| self.ir.tag_node(tag));
        let tag = tag.unwrap_or_else(|| self.ir.load_afresh(Self::tag_place(slot)));
        self.ir.limit_tags(tag, register.tags);
        self.register(slot).value = Some(Pair { tag, payload });
        self.refine(Pair { tag, payload })
    }

    pub(super) fn write(&mut self, slot: usize, value: Pair) {
        let (old, value) = (*self.register(slot), self.refine(value));
        let stored_tag = if old.is_stored { self.register_tags(old).single() } else { old.stored_tag };
        *self.register(slot) = Register { stored_tag, ..Register::holding(value) };
        self.state.snapshot = None;
        if self.state.captured.contains(&(slot as u16)) {
            self.flush(slot);
            self.ir.kill(Memory::UPVALUE);
        }
    }

    /// Makes a slot the function of a frame, whose link will be written with it.
    pub(super) fn push_link(&mut self, slot: usize, link: Link) {
        let function = self.read(slot);
        self.write(slot, function);
        self.inlining.links.push((slot, link));
    }

    /// Writes a register to its slot, unless it is there.
    pub(super) fn flush(&mut self, slot: usize) {
        let Some(&Register { value: Some(value), is_stored: false, stored_tag, .. }) = self.state.registers.get(slot)
        else {
            return;
        };
        let value = self.escaped(value);
        // A closure that captures its own slot has just written it.
        if self.state.registers[slot].is_stored {
            return;
        }
        self.ir.store(Self::payload_place(slot), value.payload);
        if let Some(link) = self.inlining.link_at(slot) {
            let word = self.ir.int(link.with_tag(Tag::Closure) as i64);
            self.ir.store(Place::word(Node::BASE, Self::slot_offset(slot) + VALUE_TAG), word);
        } else if stored_tag.is_none() || stored_tag != self.ir.tag(value) {
            self.ir.store(Self::tag_place(slot), value.tag);
        }
        self.state.registers[slot].is_stored = true;
        self.state.snapshot = None;
    }

    pub(super) fn flush_from(&mut self, first: usize) {
        (first..self.state.registers.len()).for_each(|slot| self.flush(slot));
    }

    /// Before control leaves the code, or Lua code may run.
    pub(super) fn flush_all(&mut self) {
        self.flush_from(0);
        self.settle_count();
        // The facts are about to go, but the types and constants that they have shown stay true.
        for slot in 0..self.state.registers.len() {
            self.state.registers[slot].value = self.state.registers[slot].value.map(|value| self.refine(value));
        }
    }

    /// What is left of a stored register once its nodes are let go.
    pub(super) fn unloaded(&self, register: Register) -> Register {
        let value = register.value.map(|value| self.refine(value));
        let is_constant =
            |value: &Pair| self.ir.graph[value.tag].op.is_floating() && self.ir.graph[value.payload].op.is_floating();
        Register { value: value.filter(is_constant), ..Register::in_memory(self.register_tags(register)) }
    }

    /// After something that may have run any code, with every register stored.
    pub(super) fn forget_registers(&mut self) {
        for slot in 0..self.state.registers.len() {
            self.state.registers[slot] = self.unloaded(self.state.registers[slot]);
        }
        self.state.forget_captured();
        self.state.tables.clear();
    }

    /// The state before the current instruction, as the interpreter would have it.
    pub(super) fn take_snapshot(&mut self) -> u32 {
        if let Some(snapshot) = self.restart.or(self.state.snapshot) {
            return snapshot;
        }
        if let Some(displaced) = self.frame.displaced.take() {
            let original = Register::holding(self.read(displaced.copy));
            let current = std::mem::replace(self.register(displaced.home), original);
            let snapshot = self.take_snapshot();
            (*self.register(displaced.home), self.frame.displaced) = (current, Some(displaced));
            return snapshot;
        }
        let unstored = self.state.registers.iter().enumerate().filter(|(_, register)| !register.is_stored);
        let mut slots = Vec::with_capacity(unstored.clone().count());
        slots.extend(unstored.filter_map(|(slot, register)| {
            Some(SlotValue { slot: slot as u16, value: register.value?, link: self.inlining.link_at(slot) })
        }));
        let slots = slots.into_boxed_slice();
        let mut tables = Vec::new();
        if !self.state.tables.is_empty() {
            let mut queue: Vec<Node> = slots.iter().map(|slot| slot.value.payload).collect();
            while let Some(node) = queue.pop() {
                if let Some((_, Allocation::Virtual(table))) = self.state.tables.iter().find(|(name, _)| *name == node)
                    && tables.iter().all(|(name, _)| *name != node)
                {
                    queue.extend(table.nodes());
                    tables.push((node, table.clone()));
                }
            }
        }
        let captured_end = self.state.captured.iter().max().map_or(0, |&slot| usize::from(slot) + 1);
        let (top, count) = match self.state.open {
            Some((first, Count::Known(count))) => (first + count, Node::ZERO),
            Some((first, Count::Dynamic(count))) => (first, count),
            None => (self.state.registers.len().max(captured_end).max(self.frame.base), Node::ZERO),
        };
        let (proto, pc, base) = (self.frame.proto, self.frame.pc as u32, self.frame.base as u16);
        let uncounted = self.state.uncounted - self.frame.cost;
        let snapshot = Snapshot { proto, pc, base, top: (top as u16, count), uncounted, slots, tables: tables.into() };
        self.budget.spend(snapshot.footprint());
        self.ir.graph.snapshots.push(snapshot);
        *self.state.snapshot.insert(self.ir.graph.snapshots.len() as u32 - 1)
    }
}
