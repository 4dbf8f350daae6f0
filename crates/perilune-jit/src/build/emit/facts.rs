//! What is known on a path: values already computed or loaded, conditions that hold, and narrowed types.
//!
//! Every fact ever met has a number, and a path holds a set of numbers. So a branch copies a few words, a merge
//! intersects them, and a store subtracts the facts of the classes that it may change.

use super::Emitter;
use crate::bits::Bits;
use crate::ir::{Cond, Memory, Node, Op};
use hashbrown::HashMap;
use perilune_vm::Tag;
use std::hash::{Hash, Hasher};

pub type Known = Bits;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key {
    /// The result of an operation.
    Value(Op, Node, Node),
    /// Whether a relation holds: the node's number is 0 or 1.
    Holds(Cond, Node, Node),
    /// The set that a tag lies in: the node's number is its bits.
    Tags(Node),
    /// The constant that a node equals.
    Equals(Node),
    /// No collection has run since the object was allocated, so it needs no barrier.
    Fresh(Node),
    /// A constant that an integer's absolute value does not exceed.
    Limit(Node),
    /// The table is not frozen. Only the host freezes one, so that holds until a call.
    Unfrozen(Node),
}

impl Key {
    const OF_ONE_NODE: [fn(Node) -> Key; 3] = [Key::Tags, Key::Equals, Key::Fresh];

    /// The node, and the kind's place in [`Key::OF_ONE_NODE`].
    #[inline(always)]
    fn only_node(self) -> Option<(Node, usize)> {
        match self {
            Key::Tags(node) => Some((node, 0)),
            Key::Equals(node) => Some((node, 1)),
            Key::Fresh(node) => Some((node, 2)),
            Key::Value(..) | Key::Holds(..) | Key::Limit(_) | Key::Unfrozen(_) => None,
        }
    }
}

impl Hash for Key {
    /// One word, since this is the busiest table of a compilation.
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let (kind, first, second) = match *self {
            Key::Value(Op::Load(at), base, index) => ((at.offset as u64).wrapping_add(64), base, index),
            Key::Value(Op::Read(part), base, index) => ((part.address().offset as u64).wrapping_add(64), base, index),
            Key::Value(_, left, right) => (0, left, right),
            Key::Holds(_, left, right) => (1, left, right),
            Key::Tags(node) | Key::Equals(node) | Key::Fresh(node) | Key::Limit(node) | Key::Unfrozen(node) => {
                (2, node, node)
            }
        };
        state.write_u64(kind << 40 ^ u64::from(first.0) << 20 ^ u64::from(second.0));
    }
}

struct Fact {
    value: Node,
    /// The previous fact with the same key.
    earlier: Option<u32>,
}

pub struct Facts {
    latest: HashMap<Key, u32>,
    /// The same for the keys that name one node, which are asked for most: by node and kind.
    latest_by_node: Vec<[Option<u32>; 3]>,
    facts: Vec<Fact>,
    by_class: Vec<Bits>,
    /// The facts that a stored tag is this one. Storing the same tag anywhere leaves them true.
    by_tag: [Bits; Tag::ALL.len()],
    any_tag: Bits,
}

impl Default for Facts {
    fn default() -> Facts {
        Facts {
            latest: HashMap::with_capacity(400),
            latest_by_node: Vec::new(),
            facts: Vec::with_capacity(400),
            by_class: std::iter::repeat_with(Bits::default).take(64).collect(),
            by_tag: Default::default(),
            any_tag: Bits::default(),
        }
    }
}

impl Facts {
    #[inline(always)]
    fn latest(&self, key: Key) -> Option<u32> {
        match key.only_node() {
            Some((node, kind)) => self.latest_by_node.get(node.index())?[kind],
            None => self.latest.get(&key).copied(),
        }
    }

    #[inline(always)]
    fn set_latest(&mut self, key: Key, number: u32) {
        let Some((node, kind)) = key.only_node() else {
            self.latest.insert(key, number);
            return;
        };
        if self.latest_by_node.len() <= node.index() {
            self.latest_by_node.resize(node.index() + 256, [None; 3]);
        }
        self.latest_by_node[node.index()][kind] = Some(number);
    }

    /// The facts with a key, from its latest. A long chain of `elseif` makes one node equal any number of constants,
    /// each on a short path, so only the last few of those are kept in mind.
    #[inline]
    fn chain(&self, key: Key, first: Option<u32>) -> impl Iterator<Item = usize> {
        let numbers = std::iter::successors(first, |&number| self.facts[number as usize].earlier);
        numbers.take(if matches!(key, Key::Equals(_)) { 16 } else { usize::MAX }).map(|number| number as usize)
    }

    fn subtract(&self, known: &mut Known, memory: Memory, spared: &Bits) {
        let mut classes = memory.0;
        while classes != 0 {
            known.subtract(&self.by_class[classes.trailing_zeros() as usize], spared);
            classes &= classes - 1;
        }
    }
}

impl Emitter {
    /// Removes what a loop that stores to `memory` is sure to spoil. It may well leave tags as they were.
    pub fn subtract_for_loop(&self, known: &mut Known, memory: Memory) {
        self.facts.subtract(known, memory, &self.facts.any_tag);
    }

    /// Every value that is known for the key, latest first.
    #[inline(always)]
    pub fn recall_all(&self, key: Key) -> impl Iterator<Item = Node> {
        let known = self.facts.chain(key, self.facts.latest(key)).filter(|&fact| self.knowledge.known.contains(fact));
        known.map(|fact| self.facts.facts[fact].value)
    }

    /// Every fact that is known, oldest first.
    pub fn held_facts(&self) -> Vec<(Key, Node)> {
        let nodes = (0..self.facts.latest_by_node.len() as u32).map(Node);
        let keys =
            nodes.flat_map(|node| Key::OF_ONE_NODE.map(|key| key(node))).chain(self.facts.latest.keys().copied());
        let all = keys.flat_map(|key| self.facts.chain(key, self.facts.latest(key)).map(move |fact| (fact, key)));
        let mut held: Vec<_> = all.filter(|&(fact, _)| self.knowledge.known.contains(fact)).collect();
        held.sort_unstable_by_key(|&(fact, _)| fact);
        held.into_iter().map(|(fact, key)| (key, self.facts.facts[fact].value)).collect()
    }

    #[inline(always)]
    pub fn recall(&self, key: Key) -> Option<Node> {
        self.recall_all(key).next()
    }

    /// The value that is known for a key, or else a new one.
    #[inline]
    pub fn reuse(&mut self, key: Key, class: Memory, make: impl FnOnce(&mut Emitter) -> Node) -> Node {
        self.recall(key).unwrap_or_else(|| {
            let node = make(self);
            self.learn(key, node, class);
            node
        })
    }

    /// Adds a fact of one class, and returns its number.
    pub fn learn(&mut self, key: Key, value: Node, class: Memory) -> usize {
        let facts = &mut self.facts;
        let next = facts.facts.len();
        let earlier = facts.latest(key);
        let number = facts.chain(key, earlier).find(|&fact| facts.facts[fact].value == value).unwrap_or(next);
        if number == next {
            facts.set_latest(key, next as u32);
            facts.facts.push(Fact { value, earlier });
        }
        facts.by_class[class.0.trailing_zeros() as usize].insert(number);
        if self.reuses_values || !matches!(key, Key::Value(..)) {
            self.knowledge.known.insert(number);
        }
        number
    }

    /// Adds the fact that the tag at some address is `tag`.
    pub fn learn_tag(&mut self, key: Key, tag: Tag, class: Memory) {
        let node = self.tag_node(tag);
        let number = self.learn(key, node, class);
        self.facts.by_tag[tag as usize].insert(number);
        self.facts.any_tag.insert(number);
    }

    /// Forgets what a store to `memory` may change.
    #[inline]
    pub fn kill(&mut self, memory: Memory) {
        if memory != Memory::NONE {
            self.kill_except(memory, None);
        }
    }

    /// Like [`Emitter::kill`], for a store of a value whose tag may be known.
    pub fn kill_except(&mut self, memory: Memory, stored: Option<Tag>) {
        self.knowledge.killed |= memory;
        match stored {
            _ if memory == Memory::ALL => {
                self.knowledge.known.clear();
                self.knowledge.countable = 0;
            }
            Some(tag) => self.facts.subtract(&mut self.knowledge.known, memory, &self.facts.by_tag[tag as usize]),
            None => self.facts.subtract(&mut self.knowledge.known, memory, &Bits::default()),
        }
    }
}
