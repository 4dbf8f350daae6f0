//! Lua values as pairs of nodes, and what is known of their types.

use super::{Emitter, Key, Test};
use crate::ir::{Class, Cond, IntOp, Node, Pair, UnaryOp};
use perilune_vm::Tag;
use perilune_vm::interpreter::feedback::Tags;

impl Pair {
    pub const NIL: Pair = Pair::of(Tag::Nil, Node::UNDEFINED);

    pub const fn of(tag: Tag, payload: Node) -> Pair {
        Pair { tag: Node(Node::ZERO.0 + tag as u32), payload }
    }

    pub fn integer(payload: Node) -> Pair {
        Pair::of(Tag::Integer, payload)
    }

    pub fn float(payload: Node) -> Pair {
        Pair::of(Tag::Float, payload)
    }
}

impl Emitter {
    pub fn tag_node(&self, tag: Tag) -> Node {
        Pair::of(tag, Node::UNDEFINED).tag
    }

    /// Declares the tags that a new node can be.
    pub fn limit_tags(&mut self, node: Node, tags: Tags) {
        if tags != Tags::ANY && !self.graph[node].op.is_floating() {
            self.node_tags.resize(self.node_tags.len().max(node.index() + 1), Tags::ANY);
            self.node_tags[node.index()] = tags;
        }
    }

    pub fn tags_of_node(&self, tag: Node) -> Tags {
        match self.graph.as_int(tag) {
            Some(tag) => Tags(1 << tag),
            None => {
                let widest = self.node_tags.get(tag.index()).copied().unwrap_or(Tags::ANY);
                self.recall_all(Key::Tags(tag)).fold(widest, |tags, known| tags & Tags(known.0 as u16))
            }
        }
    }

    pub fn tags(&self, value: Pair) -> Tags {
        self.tags_of_node(value.tag)
    }

    pub fn tag(&self, value: Pair) -> Option<Tag> {
        self.tags(value).single()
    }

    pub fn boolean(&mut self, test: Test) -> Pair {
        let tag = self.select(test, self.tag_node(Tag::True), self.tag_node(Tag::False));
        self.limit_tags(tag, Tags::BOOLEAN);
        Pair { tag, payload: Node::UNDEFINED }
    }

    /// The payload of a float, in a float register.
    pub fn float_payload(&mut self, value: Pair) -> Node {
        match self.graph[value.payload].class {
            Class::Float => value.payload,
            _ => self.unary(UnaryOp::FloatFromBits, value.payload),
        }
    }

    /// The test that a value has one of the tags.
    pub fn is(&mut self, value: Pair, tags: impl Into<Tags>) -> Test {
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

    pub fn is_truthy(&mut self, value: Pair) -> Test {
        self.is(value, Tags::ANY - Tags::FALSY)
    }

    /// The tags to expect of a value: those that were seen, as far as it can have them.
    pub fn likely(&self, value: Pair, seen: Tags) -> Tags {
        Some(self.tags(value) & seen).filter(|likely| !likely.is_empty()).unwrap_or(self.tags(value))
    }
}
