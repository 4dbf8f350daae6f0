//! Conditions, and which of them are known to hold.

use super::{Emitter, Key};
use crate::ir::{Cond, Memory, Node};
use perilune_vm::interpreter::feedback::Tags;

/// A condition, and what it says of a tag if it holds.
#[derive(Clone, Copy)]
pub struct Test {
    pub cond: Cond,
    pub left: Node,
    pub right: Node,
    pub narrows: Option<(Node, Tags)>,
}

impl Test {
    pub fn new(left: Node, cond: Cond, right: Node) -> Test {
        Test { cond, left, right, narrows: None }
    }

    pub fn known(holds: bool) -> Test {
        Test::new(Node::ZERO, if holds { Cond::Eq } else { Cond::Ne }, Node::ZERO)
    }

    pub fn opposite(self) -> Test {
        Test { cond: self.cond.opposite(), narrows: self.narrows.map(|(tag, tags)| (tag, Tags::ANY - tags)), ..self }
    }

    /// The key of the fact, and its value if the test holds.
    fn fact(self) -> (Key, Node) {
        let is_second = self.cond as u8 & 1;
        let cond = if is_second == 1 { self.cond.opposite() } else { self.cond };
        (Key::Holds(cond, self.left, self.right), Node(is_second.into()))
    }
}

impl Emitter {
    pub fn test(&mut self, left: Node, cond: Cond, right: impl Into<i64>) -> Test {
        Test::new(left, cond, self.int(right))
    }

    /// The outcome of a test, if it is known.
    pub fn decide(&self, test: Test) -> Option<bool> {
        let (left, right) = (self.simplest(test.left), self.simplest(test.right));
        if let (Some(left), Some(right)) = (self.graph.as_bits(left), self.graph.as_bits(right)) {
            return Some(test.cond.holds(left, right));
        }
        if left == right && matches!(test.cond, Cond::Eq | Cond::Ne) {
            return Some(test.cond == Cond::Eq);
        }
        let (key, value) = test.fact();
        self.recall(key).map(|known| known == value)
    }

    /// Notes that a test holds on the current path.
    pub fn assume(&mut self, test: Test) {
        if let Some((tag, tags)) = test.narrows {
            let narrowed = self.tags_of_node(tag) & tags;
            self.learn(Key::Tags(tag), Node(narrowed.0.into()), Memory::FIXED);
        } else if test.cond == Cond::Eq && self.graph.as_int(test.right).is_some() {
            self.learn(Key::Equals(test.left), test.right, Memory::FIXED);
        } else {
            let (key, value) = test.fact();
            self.learn(key, value, Memory::FIXED);
        }
    }
}
