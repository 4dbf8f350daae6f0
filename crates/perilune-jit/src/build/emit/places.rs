//! Loads and stores.

use super::{Emitter, Key, Memory};
use crate::ir::{Address, Class, IntOp, Node, Op, Pair, Width};
use perilune_vm::Tag;
use perilune_vm::interpreter::feedback::Tags;

/// Somewhere in memory.
#[derive(Clone, Copy)]
pub struct Place {
    pub base: Node,
    pub index: Node,
    pub at: Address,
}

impl Place {
    pub fn new(width: Width, base: Node, offset: i32) -> Place {
        Place { base, index: Node::ZERO, at: Address { width, shift: 0, offset } }
    }

    pub fn word(base: Node, offset: i32) -> Place {
        Place::new(Width::Word, base, offset)
    }

    pub fn byte(base: Node, offset: i32) -> Place {
        Place::new(Width::Byte, base, offset)
    }

    pub fn key(self) -> Key {
        Key::Value(Op::Load(self.at), self.base, self.index)
    }
}

/// Where a value's two halves are stored.
#[derive(Clone, Copy)]
pub struct Cell {
    pub tag: Place,
    pub payload: Place,
    pub class: Memory,
}

impl Emitter {
    /// The same place with an index, if its base is a sum that an addressing mode can compute.
    pub fn with_index_from_base(&mut self, place: Place) -> Option<Place> {
        let (base, scaled) = self.operands_of(place.base, IntOp::Add).filter(|_| place.index == Node::ZERO)?;
        let (index, shift) = self.operands_of(scaled, IntOp::Shl)?;
        let shift = self.graph.as_int(shift).filter(|shift| (1..=3).contains(shift))?;
        Some(self.indexed(Place { base, ..place }, index, shift as u8))
    }

    /// `place` plus `index << shift`, with what is constant of that moved into the offset.
    pub fn indexed(&mut self, place: Place, index: Node, shift: u8) -> Place {
        let (variable, constant) =
            self.graph.as_int(index).map_or_else(|| self.split_offset(index), |value| (Node::ZERO, value));
        match i16::try_from(constant) {
            Ok(constant) => {
                let offset = place.at.offset + (i32::from(constant) << shift);
                let shift = if variable == Node::ZERO { 0 } else { shift };
                Place { index: variable, at: Address { shift, offset, ..place.at }, ..place }
            }
            Err(_) => Place { index, at: Address { shift, ..place.at }, ..place },
        }
    }

    /// A load that is neither reused nor remembered.
    pub fn load_afresh(&mut self, place: Place) -> Node {
        self.push(Op::Load(place.at), Class::Int, &[place.base, place.index])
    }

    pub fn load(&mut self, place: Place, class: Memory) -> Node {
        match self.recall(place.key()) {
            Some(known) => self.simplest(known),
            None => {
                let node = self.load_afresh(place);
                self.learn(place.key(), node, class);
                node
            }
        }
    }

    /// A store that no fact is about, or whose facts the caller has killed.
    pub fn store(&mut self, place: Place, value: Node) {
        if value != Node::UNDEFINED {
            self.push(Op::Store(place.at), Class::None, &[place.base, place.index, value]);
        }
    }

    pub fn store_and_learn(&mut self, place: Place, value: Node, class: Memory) {
        self.store(place, value);
        self.learn(place.key(), value, class);
    }

    pub fn learn_value(&mut self, cell: Cell, value: Pair) {
        self.learn(cell.payload.key(), value.payload, cell.class);
        match self.tag(value) {
            Some(tag) => self.learn_tag(cell.tag.key(), tag, cell.class),
            None => _ = self.learn(cell.tag.key(), value.tag, cell.class),
        }
    }

    /// Tells the collector of a store, unless it cannot need to know.
    pub fn barrier(&mut self, owner: Node, value: Pair) {
        let tags = self.tags(value);
        if !(tags & Tags::COLLECTABLE).is_empty() && self.recall(Key::Fresh(owner)).is_none() {
            let tag = if tags.is_within(Tags::COLLECTABLE) { self.tag_node(Tag::String) } else { value.tag };
            self.push(Op::Barrier, Class::None, &[owner, tag, value.payload]);
        }
    }
}
