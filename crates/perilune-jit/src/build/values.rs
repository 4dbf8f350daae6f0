//! Lua values: constants, guards on their types, and moving them to and from memory.

use super::emit::Cell;
use super::{Builder, Flow};
use crate::ir::{Class, Node, Pair, Reason, UnaryOp};
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::object::Gc;
use perilune_vm::{Str, Table, Tag, Value};

impl Builder<'_> {
    /// The address of an object, which the code then depends on.
    pub(super) fn address_of<T>(&mut self, object: Gc<T>) -> Node {
        self.heap.refer_to(object);
        self.ir.size(object.address())
    }

    /// The same value, with constants for what is known.
    pub(super) fn refine(&self, value: Pair) -> Pair {
        match self.ir.tag(value) {
            Some(tag) if !tag.has_payload() => Pair::of(tag, Node::UNDEFINED),
            Some(tag) => Pair::of(tag, self.ir.simplest(self.state.resolve(value.payload))),
            None => value,
        }
    }

    pub(super) fn constant(&mut self, value: Value) -> Pair {
        let payload = match (value.as_object(), value.as_float()) {
            (Some(object), _) => self.address_of(object),
            (_, Some(float)) => self.ir.graph.float(float),
            _ if value.tag().has_payload() => self.ir.int(value.payload() as i64),
            _ => Node::UNDEFINED,
        };
        Pair::of(value.tag(), payload)
    }

    pub(super) fn as_constant(&self, value: Pair) -> Option<Value> {
        let tag = self.ir.tag(value)?;
        let payload = if tag.has_payload() { self.ir.graph.as_bits(self.ir.simplest(value.payload))? } else { 0 };
        // SAFETY: a constant payload under a collectable tag came from `address_of`, and nothing is collected while
        // a graph is built.
        Some(unsafe { Value::from_parts(tag, payload) })
    }

    pub(super) fn constant_table(&self, address: Node) -> Option<Table> {
        self.as_constant(Pair::of(Tag::Table, address)).filter(|table| table.payload() != 0)?.as_table()
    }

    pub(super) fn constant_name(&self, value: Pair) -> Option<Str> {
        self.as_constant(value)?.as_string().filter(|name| name.is_short())
    }

    /// The payload of any value, in an integer register. A table escapes.
    pub(super) fn bits(&mut self, value: Pair) -> Node {
        match self.ir.graph[value.payload].class {
            Class::Float => self.ir.unary(UnaryOp::FloatToBits, value.payload),
            _ => self.escape(value.payload),
        }
    }

    /// Guards that a value has one of the tags.
    pub(super) fn expect(&mut self, value: Pair, tags: impl Into<Tags>) -> Flow<Pair> {
        let test = self.ir.is(value, tags);
        self.guard(test, Reason::Type).map(|()| self.refine(value))
    }

    /// Guards that a value has the only tag that it is likely to, if there is one.
    pub(super) fn speculate(&mut self, value: Pair, seen: Tags) -> Flow<Pair> {
        self.ir.likely(value, seen).single().map_or(Ok(value), |tag| self.expect(value, tag))
    }

    /// Guards that a value has one of the tags that the caller handles. If others were seen too, they go the general
    /// way rather than exit.
    pub(super) fn insist(&mut self, value: Pair, seen: Tags, handled: impl Into<Tags>) -> Flow<Pair> {
        let (likely, handled) = (self.ir.likely(value, seen), handled.into());
        if (likely & handled).is_empty() {
            return Err(self.fall_back());
        }
        self.frame.is_cautious |= !likely.is_within(handled);
        self.expect(value, likely & handled)
    }

    pub(super) fn load_value(&mut self, cell: Cell) -> Pair {
        // The tag comes last, so that a guard on it can read it from memory.
        let payload = self.ir.load(cell.payload, cell.class);
        let tag = self.ir.load(cell.tag, cell.class);
        self.refine(Pair { tag, payload })
    }

    /// Loads a value, guards its tag, and remembers the tag for the cell.
    pub(super) fn load_expecting(&mut self, cell: Cell, tags: Tags, reason: Reason) -> Flow<Pair> {
        let value = self.load_value(cell);
        let tags = Some(tags).filter(|&tags| !(tags & self.ir.tags(value)).is_empty()).unwrap_or(Tags::ANY - Tag::Nil);
        let test = self.ir.is(value, tags);
        self.guard(test, reason)?;
        if let Some(tag) = self.ir.tag(value) {
            self.ir.learn_tag(cell.tag.key(), tag, cell.class);
        }
        Ok(self.refine(value))
    }

    /// Stores a value that has escaped, leaving the tag alone if it is already right.
    pub(super) fn store_value(&mut self, cell: Cell, value: Pair) {
        let (value, tag) = (self.refine(value), self.ir.tag(value));
        let old = self.ir.recall(cell.tag.key()).and_then(|old| self.ir.tags_of_node(old).single());
        self.ir.kill_except(cell.class, tag);
        self.ir.store(cell.payload, value.payload);
        if tag.is_none() || tag != old {
            self.ir.store(cell.tag, value.tag);
        }
        self.ir.learn_value(cell, value);
    }
}
