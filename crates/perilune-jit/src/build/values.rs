//! Lua values as pairs of nodes, and what is known of their types.

use super::emit::{Function, Place, Test};
use super::facts::{Key, Memory};
use super::{Builder, Flow};
use crate::ir::{Class, Cond, IntOp, Node, Op, Pair, Reason, UnaryOp};
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::{Str, Table, Tag, Value};

impl Pair {
    pub(super) const NIL: Pair = Pair::of(Tag::Nil, Node::UNDEFINED);

    pub(super) const fn of(tag: Tag, payload: Node) -> Pair {
        Pair { tag: Node(Node::ZERO.0 + tag as u32), payload }
    }

    pub(super) fn integer(payload: Node) -> Pair {
        Pair::of(Tag::Integer, payload)
    }

    pub(super) fn float(payload: Node) -> Pair {
        Pair::of(Tag::Float, payload)
    }
}

/// Where a value's two halves are stored.
#[derive(Clone, Copy)]
pub struct Cell {
    pub tag: Place,
    pub payload: Place,
    pub class: Memory,
}

impl Builder<'_> {
    pub(super) fn tag_node(&self, tag: Tag) -> Node {
        Pair::of(tag, Node::UNDEFINED).tag
    }

    /// Declares the tags that a new node can be.
    pub(super) fn limit_tags(&mut self, node: Node, tags: Tags) {
        if tags != Tags::ANY && !self.graph[node].op.is_floating() {
            self.node_tags.resize(self.node_tags.len().max(node.index() + 1), Tags::ANY);
            self.node_tags[node.index()] = tags;
        }
    }

    pub(super) fn tags_of_node(&self, tag: Node) -> Tags {
        match self.graph.as_int(tag) {
            Some(tag) => Tags(1 << tag),
            None => {
                let widest = self.node_tags.get(tag.index()).copied().unwrap_or(Tags::ANY);
                self.recall_all(Key::Tags(tag)).fold(widest, |tags, known| tags & Tags(known.0 as u16))
            }
        }
    }

    pub(super) fn tags(&self, value: Pair) -> Tags {
        self.tags_of_node(value.tag)
    }

    pub(super) fn tag(&self, value: Pair) -> Option<Tag> {
        self.tags(value).single()
    }

    /// The same value, with constants for what is known.
    pub(super) fn refine(&self, value: Pair) -> Pair {
        match self.tag(value) {
            Some(tag) if !tag.has_payload() => Pair::of(tag, Node::UNDEFINED),
            Some(tag) => Pair::of(tag, self.simplest(self.resolve(value.payload))),
            None => value,
        }
    }

    pub(super) fn constant(&mut self, value: Value) -> Pair {
        let payload = match (value.as_object(), value.as_float()) {
            (Some(object), _) => self.address_of(object),
            (_, Some(float)) => self.graph.float(float),
            _ if value.tag().has_payload() => self.int(value.payload() as i64),
            _ => Node::UNDEFINED,
        };
        Pair::of(value.tag(), payload)
    }

    pub(super) fn as_constant(&self, value: Pair) -> Option<Value> {
        let tag = self.tag(value)?;
        let payload = if tag.has_payload() { self.graph.as_bits(self.simplest(value.payload))? } else { 0 };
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

    pub(super) fn boolean(&mut self, test: Test) -> Pair {
        let tag = self.select(test, self.tag_node(Tag::True), self.tag_node(Tag::False));
        self.limit_tags(tag, Tags::BOOLEAN);
        Pair { tag, payload: Node::UNDEFINED }
    }

    /// The payload of a float, in a float register.
    pub(super) fn float_payload(&mut self, value: Pair) -> Node {
        match self.graph[value.payload].class {
            Class::Float => value.payload,
            _ => self.unary(UnaryOp::FloatFromBits, value.payload),
        }
    }

    /// The payload of any value, in an integer register. A table escapes.
    pub(super) fn bits(&mut self, value: Pair) -> Node {
        match self.graph[value.payload].class {
            Class::Float => self.unary(UnaryOp::FloatToBits, value.payload),
            _ => self.escape(value.payload),
        }
    }

    /// The test that a value has one of the tags.
    pub(super) fn is(&mut self, value: Pair, tags: impl Into<Tags>) -> Test {
        let (tags, possible) = (tags.into(), self.tags(value));
        let (inside, outside) = (possible & tags, possible - tags);
        if inside.is_empty() || outside.is_empty() {
            return Test::known(outside.is_empty());
        }
        let bounds = |tags: Tags| (tags.0.trailing_zeros(), tags.0.ilog2());
        let ((low, high), (other_low, other_high)) = (bounds(inside), bounds(outside));
        let test = match () {
            _ if low == high => self.test(value.tag, Cond::Eq, low),
            _ if other_low == other_high => self.test(value.tag, Cond::Ne, other_low),
            _ if high < other_low => self.test(value.tag, Cond::BelowEq, high),
            _ if low > other_high => self.test(value.tag, Cond::AboveEq, low),
            _ if outside.0 & ((2 << high) - (1 << low)) == 0 => {
                let rebased = self.with_constant(IntOp::Sub, value.tag, low.into());
                self.test(rebased, Cond::BelowEq, high - low)
            }
            _ => {
                let set = self.int(inside.0);
                let shifted = self.binary(IntOp::Shr, set, value.tag);
                self.test(shifted, Cond::Overlaps, 1)
            }
        };
        Test { narrows: Some((value.tag, tags)), ..test }
    }

    pub(super) fn is_truthy(&mut self, value: Pair) -> Test {
        self.is(value, Tags::ANY - Tags::FALSY)
    }

    /// Guards that a value has one of the tags.
    pub(super) fn expect(&mut self, value: Pair, tags: impl Into<Tags>) -> Flow<Pair> {
        let test = self.is(value, tags);
        self.guard(test, Reason::Type).map(|()| self.refine(value))
    }

    /// The tags to expect of a value: those that were seen, as far as it can have them.
    pub(super) fn likely(&self, value: Pair, seen: Tags) -> Tags {
        Some(self.tags(value) & seen).filter(|likely| !likely.is_empty()).unwrap_or(self.tags(value))
    }

    /// Guards that a value has the only tag that it is likely to, if there is one.
    pub(super) fn speculate(&mut self, value: Pair, seen: Tags) -> Flow<Pair> {
        self.likely(value, seen).single().map_or(Ok(value), |tag| self.expect(value, tag))
    }

    /// Guards that a value has one of the tags that the caller handles. If others were seen too, they go the general
    /// way rather than exit.
    pub(super) fn insist(&mut self, value: Pair, seen: Tags, handled: impl Into<Tags>) -> Flow<Pair> {
        let (likely, handled) = (self.likely(value, seen), handled.into());
        if (likely & handled).is_empty() {
            return Err(self.fall_back());
        }
        self.frame.is_cautious |= !likely.is_within(handled);
        self.expect(value, likely & handled)
    }

    pub(super) fn load_value(&mut self, cell: Cell) -> Pair {
        // The tag comes last, so that a guard on it can read it from memory.
        let payload = self.load(cell.payload, cell.class);
        let tag = self.load(cell.tag, cell.class);
        self.refine(Pair { tag, payload })
    }

    /// Loads a value, guards its tag, and remembers the tag for the cell.
    pub(super) fn load_expecting(&mut self, cell: Cell, tags: Tags, reason: Reason) -> Flow<Pair> {
        let value = self.load_value(cell);
        let tags = Some(tags).filter(|&tags| !(tags & self.tags(value)).is_empty()).unwrap_or(Tags::ANY - Tag::Nil);
        let test = self.is(value, tags);
        self.guard(test, reason)?;
        if let Some(tag) = self.tag(value) {
            self.learn_tag(cell.tag.key(), tag, cell.class);
        }
        Ok(self.refine(value))
    }

    /// Stores a value that has escaped, leaving the tag alone if it is already right.
    pub(super) fn store_value(&mut self, cell: Cell, value: Pair) {
        let (value, tag) = (self.refine(value), self.tag(value));
        let old = self.recall(cell.tag.key()).and_then(|old| self.tags_of_node(old).single());
        self.kill_except(cell.class, tag);
        self.store(cell.payload, value.payload);
        if tag.is_none() || tag != old {
            self.store(cell.tag, value.tag);
        }
        self.learn_value(cell, value);
    }

    pub(super) fn learn_value(&mut self, cell: Cell, value: Pair) {
        self.learn(cell.payload.key(), value.payload, cell.class);
        match self.tag(value) {
            Some(tag) => self.learn_tag(cell.tag.key(), tag, cell.class),
            None => _ = self.learn(cell.tag.key(), value.tag, cell.class),
        }
    }

    /// Tells the collector of a store, unless it cannot need to know.
    pub(super) fn barrier(&mut self, owner: Node, value: Pair) {
        let tags = self.tags(value);
        if !(tags & Tags::COLLECTABLE).is_empty() && self.recall(Key::Fresh(owner)).is_none() {
            let tag = if tags.is_within(Tags::COLLECTABLE) { self.tag_node(Tag::String) } else { value.tag };
            self.push(Op::Barrier, Class::None, &[owner, tag, value.payload]);
        }
    }

    /// Calls a pure function that returns a value.
    pub(super) fn call_for_value(&mut self, function: Function, args: &[Node], memory: Memory) -> Pair {
        let tag = self.call_pure(function, Class::Int, args, memory);
        let payload = self.second(tag);
        self.refine(Pair { tag, payload })
    }
}
