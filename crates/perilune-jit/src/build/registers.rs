//! The registers of the frames being walked. A value is loaded from the Lua stack when it is first read, and written
//! there only when something else must see it.

use super::emit::Place;
use super::facts::Memory;
use super::{Allocation, Builder, Count};
use crate::ir::{Class, IntOp, Node, Op, Pair, SlotValue, Snapshot};
use perilune_vm::Tag;
use perilune_vm::call::Link;
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::layout::{VALUE_SIZE, VALUE_TAG};

#[derive(Clone, Copy, PartialEq)]
pub struct Register {
    /// Nothing if the value has not been loaded, in which case the slot holds it.
    pub value: Option<Pair>,
    /// What the tag can be, while the value is not loaded.
    pub tags: Tags,
    /// Whether the slot holds the value.
    pub is_stored: bool,
    /// The tag in the slot, even if the value there is out of date.
    pub stored_tag: Option<Tag>,
}

impl Register {
    pub const UNKNOWN: Register = Register { value: None, tags: Tags::ANY, is_stored: true, stored_tag: None };

    pub fn in_memory(tags: Tags) -> Register {
        Register { tags, stored_tag: tags.single(), ..Register::UNKNOWN }
    }

    pub fn holding(value: Pair) -> Register {
        Register { value: Some(value), is_stored: false, ..Register::UNKNOWN }
    }
}

impl Builder<'_> {
    /// From the base of the compiled frame.
    pub(super) fn slot_offset(slot: usize) -> i32 {
        (slot as i32 - 1) * VALUE_SIZE
    }

    pub(super) fn slot_address(&mut self, slot: usize) -> Node {
        self.with_constant(IntOp::Add, Node::BASE, Self::slot_offset(slot).into())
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
        register.value.map_or(register.tags, |value| self.tags(value))
    }

    pub(super) fn read(&mut self, slot: usize) -> Pair {
        let register = *self.register(slot);
        if let Some(value) = register.value {
            return self.refine(value);
        }
        let class = if register.tags == Tag::Float.into() { Class::Float } else { Class::Int };
        let place = Self::payload_place(slot);
        let payload = self.push(Op::Load(place.at), class, &[place.base, place.index]);
        let tag = register.tags.single().map(|tag| self.tag_node(tag));
        let tag = tag.unwrap_or_else(|| self.load_afresh(Self::tag_place(slot)));
        self.limit_tags(tag, register.tags);
        self.register(slot).value = Some(Pair { tag, payload });
        self.refine(Pair { tag, payload })
    }

    pub(super) fn write(&mut self, slot: usize, value: Pair) {
        let (old, value) = (*self.register(slot), self.refine(value));
        let stored_tag = if old.is_stored { self.register_tags(old).single() } else { old.stored_tag };
        *self.register(slot) = Register { stored_tag, ..Register::holding(value) };
        self.snapshot = None;
        if self.state.captured.contains(&(slot as u16)) {
            self.flush(slot);
            self.kill(Memory::UPVALUE);
        }
    }

    pub(super) fn link_at(&self, slot: usize) -> Option<Link> {
        self.links.iter().rev().find(|link| link.0 == slot).map(|link| link.1)
    }

    /// Makes a slot the function of a frame, whose link will be written with it.
    pub(super) fn push_link(&mut self, slot: usize, link: Link) {
        let function = self.read(slot);
        self.write(slot, function);
        self.links.push((slot, link));
    }

    /// Writes a register to its slot, unless it is there.
    pub(super) fn flush(&mut self, slot: usize) {
        let Some(&Register { value: Some(value), is_stored: false, stored_tag, .. }) = self.state.registers.get(slot)
        else {
            return;
        };
        let value = self.escaped(value);
        self.store(Self::payload_place(slot), value.payload);
        if let Some(link) = self.link_at(slot) {
            let word = self.int(link.with_tag(Tag::Closure) as i64);
            self.store(Place::word(Node::BASE, Self::slot_offset(slot) + VALUE_TAG), word);
        } else if stored_tag.is_none() || stored_tag != self.tag(value) {
            self.store(Self::tag_place(slot), value.tag);
        }
        self.state.registers[slot].is_stored = true;
        self.snapshot = None;
    }

    pub(super) fn flush_from(&mut self, first: usize) {
        (first..self.state.registers.len()).for_each(|slot| self.flush(slot));
    }

    /// Drops the registers from `first` up: they are dead, or their slots have been overwritten.
    pub(super) fn discard_from(&mut self, first: usize) {
        if first < self.state.registers.len() {
            self.state.registers.truncate(first);
            self.snapshot = None;
        }
    }

    /// What is left of a stored register once its nodes are let go.
    pub(super) fn unloaded(&self, register: Register) -> Register {
        let value = register.value.map(|value| self.refine(value));
        let is_constant =
            |value: &Pair| self.graph[value.tag].op.is_floating() && self.graph[value.payload].op.is_floating();
        Register { value: value.filter(is_constant), ..Register::in_memory(self.register_tags(register)) }
    }

    /// Forgets the values of the captured registers, which a closure may have assigned.
    pub(super) fn forget_captured(&mut self) {
        for &slot in &self.state.captured {
            if let Some(register) = self.state.registers.get_mut(usize::from(slot)) {
                *register = Register::UNKNOWN;
            }
        }
        self.snapshot = None;
    }

    /// After something that may have run any code, with every register stored.
    pub(super) fn forget_everything(&mut self) {
        for slot in 0..self.state.registers.len() {
            self.state.registers[slot] = self.unloaded(self.state.registers[slot]);
        }
        self.forget_captured();
        self.state.tables.clear();
        self.kill(Memory::ALL);
    }

    /// The state before the current instruction, as the interpreter would have it.
    pub(super) fn take_snapshot(&mut self) -> u32 {
        if let Some(snapshot) = self.snapshot {
            return snapshot;
        }
        let unstored = self.state.registers.iter().enumerate().filter(|(_, register)| !register.is_stored);
        let mut slots = Vec::with_capacity(unstored.clone().count());
        slots.extend(unstored.filter_map(|(slot, register)| {
            Some(SlotValue { slot: slot as u16, value: register.value?, link: self.link_at(slot) })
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
        let snapshot = Snapshot { proto, pc, base, top: (top as u16, count), slots, tables: tables.into() };
        self.budget.spend(snapshot.footprint());
        self.graph.snapshots.push(snapshot);
        *self.snapshot.insert(self.graph.snapshots.len() as u32 - 1)
    }
}
