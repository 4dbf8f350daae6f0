//! Searching a hash part or a shape in place, for keys that have no known slot. A search is a fact like any other, so
//! a store after a load does not repeat it.

use super::emit::{Cell, Key, Place, Test};
use super::{Builder, Flow};
use crate::ir::{Class, Cond, IntOp, Memory, Node, Op, Pair, Part, Reason, Width};
use perilune_bytecode::MAX_SHORT_STRING;
use perilune_vm::Tag;
use perilune_vm::interpreter::feedback::{Tags, event};
use perilune_vm::layout::*;
use perilune_vm::table::HashPart;

impl Builder<'_> {
    /// A float key that has always been whole, as the integer that it stands for.
    pub(super) fn normalized_key(&mut self, key: Pair, seen: Tags) -> Flow<Pair> {
        let likely = self.ir.likely(key, seen);
        let is_whole = !self.frame.feedback().saw(event::INEXACT) && !self.frame.has_failed(Reason::Range);
        if !(is_whole && likely.has(Tag::Float) && likely.is_within(Tags::NUMBER)) {
            return Ok(key);
        }
        let number = self.expect(key, likely)?;
        self.exact_integer(number).map(Pair::integer)
    }

    /// Where a real table has its value for a key, or nil if it has none. An integer lies outside the array. Nothing if
    /// the search is better left to the runtime.
    pub(super) fn find_cell(&mut self, table: Node, key: Pair) -> Flow<Option<Cell>> {
        let feedback = self.frame.feedback();
        let is_in_place = !self.frame.has_failed(Reason::Layout) && !self.frame.is_cautious;
        let node = match self.ir.tag(key).filter(|_| is_in_place) {
            Some(Tag::Integer) if feedback.saw(event::FOUND) => self.integer_node(table, key.payload)?,
            Some(Tag::String) if !feedback.saw(event::LONG_STRING) => match self.expects_dictionary(table) {
                Some(true) => self.string_node(table, key)?,
                Some(false) => return self.slot_cell(table, key).map(Some),
                None => return Ok(None),
            },
            Some(tag) if tag > Tag::String => {
                let address = self.bits(key);
                let product = self.ir.with_constant(IntOp::Mul, address, HashPart::ADDRESS_FACTOR as i64);
                let hash = self.ir.with_constant(IntOp::Shr, product, 32);
                self.search(table, Pair::of(tag, address), |builder, mask| builder.ir.binary(IntOp::And, hash, mask))
            }
            _ => return Ok(None),
        };
        let (tag, payload) = (Place::byte(node, NODE_VALUE_TAG), Place::word(node, NODE_VALUE));
        Ok(Some(Cell { tag, payload, class: Memory::LOOKUP }))
    }

    /// Nothing if the current instruction has met dictionaries and other tables.
    fn expects_dictionary(&mut self, table: Node) -> Option<bool> {
        let (feedback, is_dictionary) = (self.frame.feedback(), self.is_dictionary(table));
        let lone = feedback.site().and_then(|site| site.table.only()).map(|lone| lone.shape().is_dictionary());
        let seen = [event::DICTIONARY, event::SHAPED].map(|kind| feedback.saw(kind));
        let guess = lone.or((seen[0] != seen[1]).then_some(seen[0])).filter(|_| !self.frame.has_failed(Reason::Kind));
        self.ir.decide(is_dictionary).or(guess)
    }

    /// Runs `access`, once for each kind of table if a loop meets both.
    pub(super) fn by_layout(&mut self, table: Node, key: Pair, access: impl Fn(&mut Self) -> Flow<Pair>) -> Flow<Pair> {
        let is_in_loop = self.ir.loop_depth > 0 || self.loops.is_peeling;
        let is_searched = self.ir.tag(key) == Some(Tag::String) && !self.frame.has_failed(Reason::Layout);
        if !(is_in_loop
            && is_searched
            && (self.frame.feedback().saw(event::SHAPED) || self.frame.has_failed(Reason::Kind)))
            || self.expects_dictionary(table).is_some()
        {
            return access(self);
        }
        let is_dictionary = self.is_dictionary(table);
        self.choose(is_dictionary, &access, &access)
    }

    pub(super) fn hash_part(&mut self, table: Node) -> Node {
        self.ir.load(Place::word(table, TABLE_HASH), Memory::NODE)
    }

    /// `home` gives the index of the key's first node, from the part's mask.
    fn search(&mut self, table: Node, key: Pair, home: impl FnOnce(&mut Self, Node) -> Node) -> Node {
        let (part, op) = (self.hash_part(table), Op::FindNode(self.ir.tag(key).expect("the key's type is known")));
        let mask = self.ir.load(Place::new(Width::Half, part, HASH_MASK), Memory::NODE);
        let index = home(self, mask);
        let offset = self.ir.with_constant(IntOp::Mul, index, NODE_SIZE.into());
        let nodes = self.ir.with_constant(IntOp::Add, part, HASH_NODES.into());
        let first = self.ir.binary(IntOp::Add, nodes, offset);
        self.ir.reuse(Key::Value(op, first, key.payload), Memory::NODE, |ir| {
            ir.push(op, Class::Int, &[first, key.payload])
        })
    }

    fn integer_node(&mut self, table: Node, key: Node) -> Flow<Node> {
        let part = self.hash_part(table);
        let top = self.ir.load(Place::byte(part, HASH_USED + 3), Memory::NODE);
        self.guard_that(top, Cond::Below, 0x80, Reason::Layout)?;
        Ok(self.search(table, Pair::integer(key), |builder, mask| {
            if key == Node::ZERO {
                return key;
            }
            let modulus = builder.ir.with_constant(IntOp::Or, mask, 1);
            let quotient = builder.ir.binary(IntOp::UnsignedDiv, key, modulus);
            let product = builder.ir.binary(IntOp::Mul, quotient, modulus);
            builder.ir.binary(IntOp::Sub, key, product)
        }))
    }

    /// The hash of a string, guarding that it is short.
    fn short_hash(&mut self, key: Pair) -> Flow<Node> {
        let length = self.string_length(key);
        self.guard_that(length, Cond::BelowEq, MAX_SHORT_STRING as i64, Reason::Layout)?;
        // It differs from run to run, and is loaded even for a constant, so that code does not.
        Ok(self.ir.load(Place::new(Width::Half, key.payload, STRING_HASH), Memory::FIXED))
    }

    fn is_dictionary(&mut self, table: Node) -> Test {
        // A table never stops being one.
        if self.constant_table(table).is_some_and(|table| table.shape().is_dictionary()) {
            return Test::known(true);
        }
        let shape = self.ir.read(table, Part::Shape);
        let is_dictionary = self.ir.load(Place::byte(shape, SHAPE_IS_DICTIONARY), Memory::FIXED);
        self.ir.test(is_dictionary, Cond::Ne, 0)
    }

    /// The node of a dictionary that holds a short string, or an empty one.
    pub(super) fn string_node(&mut self, table: Node, key: Pair) -> Flow<Node> {
        let (hash, is_dictionary) = (self.short_hash(key)?, self.is_dictionary(table));
        self.guard(is_dictionary, if self.constant_name(key).is_some() { Reason::Shape } else { Reason::Kind })?;
        Ok(self.search(table, key, |builder, mask| builder.ir.binary(IntOp::And, hash, mask)))
    }

    fn slot_cell(&mut self, table: Node, key: Pair) -> Flow<Cell> {
        let (hash, is_dictionary) = (self.short_hash(key)?, self.is_dictionary(table));
        self.guard(is_dictionary.opposite(), Reason::Kind)?;
        let shape = self.ir.read(table, Part::Shape);
        let [length, mask] =
            [SHAPE_LENGTH, SHAPE_INDEX_MASK].map(|at| self.ir.load(Place::byte(shape, at), Memory::FIXED));
        let size = self.ir.with_constant(IntOp::Shl, length, 3);
        let end = self.ir.binary(IntOp::Add, shape, size);
        let args = [shape, self.ir.with_constant(IntOp::Add, end, SHAPE_KEYS.into()), mask, key.payload, hash];
        let fact = Key::Value(Op::FindSlot, shape, key.payload);
        let count = self.ir.reuse(fact, Memory::FIXED, |ir| ir.push(Op::FindSlot, Class::Int, &args));
        let (mut fields, is_absent) = (self.ir.read(table, Part::Fields), Test::new(count, Cond::Eq, Node::ZERO));
        if self.frame.feedback().saw(event::MISSED) || self.frame.has_failed(Reason::Missing) {
            let nothing = self.ir.size(HashPart::empty().address() + HASH_NODES as usize);
            fields = self.ir.select(is_absent, nothing, fields);
        } else {
            self.guard(is_absent.opposite(), Reason::Missing)?;
        }
        let negated = self.ir.binary(IntOp::Sub, Node::ZERO, count);
        let (tag, payload) =
            (self.ir.indexed(Place::byte(fields, -1), count, 0), self.ir.indexed(Place::word(fields, 0), negated, 3));
        Ok(Cell { tag, payload, class: Memory::LOOKUP })
    }
}
