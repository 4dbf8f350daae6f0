//! Small userdata of plain bytes, such as C data. A new one is a virtual table whose fields are the words of its
//! bytes, so it escapes, merges and is rebuilt by an exit just as a table is.

use super::emit::Place;
use super::{Allocation, Builder};
use crate::ir::{Address, Class, IntOp, Memory, Node, Op, Pair, Part, UnaryOp, VirtualTable, Width};
use crate::options::Pass;
use perilune_vm::Tag;
use perilune_vm::layout::*;
use perilune_vm::object::UserdataLayout;
use smallvec::SmallVec;

fn bits_of(width: Width) -> i32 {
    8 << width as i32
}

impl Builder<'_> {
    /// A userdata whose bytes are `words`, of either class, and then zeros.
    pub(super) fn new_userdata(&mut self, userdata: UserdataLayout, words: &[Node]) -> Pair {
        let words = words.iter().copied().chain(std::iter::repeat(Node::ZERO));
        let fields = words.take(userdata.length.div_ceil(8) as usize).map(Pair::integer).collect();
        let (name, metatable) = (self.ir.graph.add(Op::Virtual, Class::Int, &[]), self.address_of(userdata.metatable));
        let planned = VirtualTable { userdata: Some(userdata), metatable, fields, ..self.blank_object() };
        self.state.tables.push((name, Allocation::Virtual(planned)));
        Pair::of(Tag::Userdata, if self.options.runs(Pass::Escape) { name } else { self.escape(name) })
    }

    pub(super) fn initialize_userdata(&mut self, address: Node, layout: UserdataLayout, planned: &VirtualTable) {
        let class = std::ptr::from_ref(layout.class) as i64;
        for (offset, word) in
            [(0, layout.header_word() as i64), (USERDATA_LENGTH, layout.length.into()), (USERDATA_CLASS, class)]
        {
            let word = self.ir.int(word);
            self.ir.store(Place::word(address, offset), word);
        }
        self.ir.write(address, Part::UserdataMetatable, planned.metatable);
        for (index, word) in (0..).zip(&planned.fields) {
            self.ir.store_and_learn(Place::word(address, USERDATA_TAIL + 8 * index), word.payload, Memory::RAW);
        }
    }

    /// If a place lies within one word of a virtual userdata: that word's index and value, and the place's first bit.
    fn virtual_word(&self, place: Place) -> Option<(usize, Node, i64)> {
        let offset = place.at.offset - USERDATA_TAIL;
        let (index, shift) = (usize::try_from(offset).ok()? / 8, offset % 8 * 8);
        let word = self.state.virtual_table(place.base)?.fields.get(index)?;
        (place.index == Node::ZERO && shift + bits_of(place.at.width) <= 64).then_some((
            index,
            word.payload,
            shift.into(),
        ))
    }

    /// Reads bytes of a userdata, which may be virtual, or of C's memory. A whole word may come in either class.
    pub(super) fn load_raw(&mut self, place: Place, class: Memory) -> Node {
        match self.virtual_word(place) {
            Some((_, word, _)) if place.at.width == Width::Word => word,
            Some((_, word, shift)) => {
                let word = self.bits(Pair::integer(word));
                let shifted = self.ir.with_constant(IntOp::Shr, word, shift);
                self.ir.with_constant(IntOp::And, shifted, (1 << bits_of(place.at.width)) - 1)
            }
            None => {
                let base = self.escape(place.base);
                self.ir.load(Place { base, ..place }, class)
            }
        }
    }

    /// Writes the low bits of `value` to a userdata, which may be virtual, or to C's memory.
    pub(super) fn store_raw(&mut self, place: Place, value: Node) {
        let is_word = place.at.width == Width::Word;
        let value = if is_word {
            value
        } else {
            let value = self.bits(Pair::integer(value));
            self.without_extension(value, bits_of(place.at.width).into(), 2)
        };
        if let Some((index, old, shift)) = self.virtual_word(place) {
            let word =
                if is_word { value } else { self.insert_bits(old, value, shift, bits_of(place.at.width).into()) };
            self.state.change_virtual(place.base, |planned| planned.fields[index] = Pair::integer(word));
            return;
        }
        let place = Place { base: self.escape(place.base), ..place };
        self.kill_overlapping(place);
        self.ir.store(place, value);
        let loaded =
            if is_word { value } else { self.ir.with_constant(IntOp::And, value, (1 << bits_of(place.at.width)) - 1) };
        self.ir.learn(place.key(), loaded, Memory::RAW);
    }

    /// Forgets what a store may change, which spares the nearby words of the same object.
    fn kill_overlapping(&mut self, place: Place) {
        let first = place.at.offset & !7;
        let end = place.at.offset + bits_of(place.at.width) / 8;
        let apart = (first - 64..first + 72).step_by(8).filter(|&offset| offset < first || offset >= end);
        let keys = apart.map(|offset| Place { at: Address { width: Width::Word, offset, ..place.at }, ..place }.key());
        let spared: SmallVec<[_; 8]> = keys.filter_map(|key| Some((key, self.ir.recall(key)?))).collect();
        self.ir.kill(Memory::RAW);
        // The words of a userdata's header are not C's memory, and their facts have outlived the kill.
        for (key, value) in spared {
            if self.ir.recall(key).is_none() {
                self.ir.learn(key, value, Memory::RAW);
            }
        }
    }

    /// A node with the same low `bits`, without the sign extensions that cannot affect them.
    fn without_extension(&mut self, node: Node, bits: i64, depth: u32) -> Node {
        match (self.ir.graph[node].op, &self.ir.graph[node].args[..]) {
            (Op::Unary(UnaryOp::SignExtend32), &[low]) if bits <= 32 => low,
            (Op::Binary(IntOp::Sar), &[high, count])
                if self.ir.graph.as_int(count).is_some_and(|count| (0..=64 - bits).contains(&count)) =>
            {
                let shifted = &self.ir.graph[high];
                if shifted.op == Op::Binary(IntOp::Shl) && shifted.args[1] == count { shifted.args[0] } else { node }
            }
            (Op::Binary(op @ (IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::Xor)), &[left, right]) if depth > 0 => {
                let narrow = [left, right].map(|operand| self.without_extension(operand, bits, depth - 1));
                if narrow == [left, right] { node } else { self.ir.binary(op, narrow[0], narrow[1]) }
            }
            _ => node,
        }
    }

    /// `word` with `width` bits from `shift` up, fewer than all, replaced by the low bits of `value`.
    pub(super) fn insert_bits(&mut self, word: Node, value: Node, shift: i64, width: i64) -> Node {
        let (word, mask) = (self.bits(Pair::integer(word)), (1i64 << width) - 1);
        let (rest, low) =
            (self.ir.with_constant(IntOp::And, word, !(mask << shift)), self.ir.with_constant(IntOp::And, value, mask));
        let placed = self.ir.with_constant(IntOp::Shl, low, shift);
        self.ir.binary(IntOp::Or, rest, placed)
    }
}
