//! Loads and stores.

use super::{Emitter, Key, Test};
use crate::ir::{Address, Class, Cond, FieldClass, Half, IntOp, Memory, Node, Op, Pair, Part, Width};
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::{Str, Tag};

/// Somewhere in memory.
#[derive(Clone, Copy)]
pub struct Place {
    pub base: Node,
    pub index: Node,
    pub at: Address,
    /// What lies there, if the IR has a name for it.
    pub part: Option<Part>,
}

impl Place {
    pub fn new(width: Width, base: Node, offset: i32) -> Place {
        Place { base, index: Node::ZERO, at: Address { width, shift: 0, offset }, part: None }
    }

    pub fn of(base: Node, part: Part) -> Place {
        Place { base, index: Node::ZERO, at: part.address(), part: Some(part) }
    }

    pub fn word(base: Node, offset: i32) -> Place {
        Place::new(Width::Word, base, offset)
    }

    pub fn byte(base: Node, offset: i32) -> Place {
        Place::new(Width::Byte, base, offset)
    }

    fn load_op(self) -> Op {
        self.part.map_or(Op::Load(self.at), Op::Read)
    }

    pub fn key(self) -> Key {
        Key::Value(self.load_op(), self.base, self.index)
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
        self.push(place.load_op(), Class::Int, &[place.base, place.index])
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
            self.push(
                place.part.map_or(Op::Store(place.at), Op::Write),
                Class::None,
                &[place.base, place.index, value],
            );
        }
    }

    pub fn store_and_learn(&mut self, place: Place, value: Node, class: Memory) {
        self.store(place, value);
        self.learn(place.key(), value, class);
    }

    pub fn read(&mut self, object: Node, part: Part) -> Node {
        self.load(Place::of(object, part), part.memory())
    }

    /// A write whose facts the caller has killed, or that none can be about yet.
    pub fn write(&mut self, object: Node, part: Part, value: Node) {
        self.store_and_learn(Place::of(object, part), value, part.memory());
    }

    pub fn recall_part(&self, object: Node, part: Part) -> Option<Node> {
        self.recall(Place::of(object, part).key())
    }

    pub fn learn_part(&mut self, object: Node, part: Part, value: Node) {
        self.learn(Place::of(object, part).key(), value, part.memory());
    }

    /// The field in `slot` of a table whose shape has `key` there.
    pub fn field_cell(&mut self, table: Node, slot: usize, key: Str) -> Cell {
        let (fields, class) = (self.read(table, Part::Fields), FieldClass::of(key));
        let [tag, payload] =
            [Half::Tag, Half::Payload].map(|half| Place::of(fields, Part::Field(half, slot as u8, class)));
        Cell { tag, payload, class: class.into() }
    }

    /// The test that an integer key lies in a table's array.
    pub fn is_in_array(&mut self, table: Node, key: Node) -> Test {
        let size = self.read(table, Part::ArraySize);
        Test::new(size, Cond::InBounds, self.with_constant(IntOp::Sub, key, 1))
    }

    /// The element for an integer key that is within the array.
    pub fn element_cell(&mut self, table: Node, key: Node) -> Cell {
        let array = self.read(table, Part::Array);
        let (variable, constant) =
            self.graph.as_int(key).map_or_else(|| self.split_offset(key), |key| (Node::ZERO, key));
        let (index, bias) = i16::try_from(constant).map_or((key, 0), |bias| (variable, bias));
        let place = |half, index| Place { index, ..Place::of(array, Part::Element(half, bias)) };
        let negated = self.binary(IntOp::Sub, Node::ZERO, index);
        Cell { tag: place(Half::Tag, index), payload: place(Half::Payload, negated), class: Memory::ELEMENT }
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
            self.push_with_slow_path(Op::Barrier, Class::None, &[owner, tag, value.payload]);
        }
    }
}
