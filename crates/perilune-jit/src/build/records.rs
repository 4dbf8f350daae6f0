//! `string.unpack` of integers, by a constant format.

use super::Builder;
use super::Flow;
use super::emit::{Place, Test};
use crate::ir::{Cond, IntOp, Memory, Node, Pair, Reason, UnaryOp, Width};
use perilune_vm::layout::STRING_DATA;
use perilune_vm::native::{PackedInteger, PackedRecord};
use smallvec::SmallVec;

impl Builder<'_> {
    /// The integers that start at a position of a string, and the position after them.
    pub(super) fn unpack_record(
        &mut self,
        record: &PackedRecord,
        string: Pair,
        position: Node,
    ) -> Flow<SmallVec<[Pair; 3]>> {
        let (length, start) = (self.string_length(string), self.ir.with_constant(IntOp::Sub, position, 1));
        self.guard(Test::new(start, Cond::BelowEq, length), Reason::Intrinsic)?;
        let end = self.ir.with_constant(IntOp::Add, start, record.size as i64);
        self.guard(Test::new(end, Cond::BelowEq, length), Reason::Intrinsic)?;
        let data = self.ir.load(Place::word(string.payload, STRING_DATA), Memory::RAW);
        let first = self.ir.binary(IntOp::Add, data, start);
        let mut values: SmallVec<[Pair; 3]> = record.integers.iter().map(|&it| self.load_packed(first, it)).collect();
        values.push(Pair::integer(self.ir.with_constant(IntOp::Add, end, 1)));
        Ok(values)
    }

    fn load_packed(
        &mut self,
        first: Node,
        PackedInteger { offset, size, is_signed, is_little_endian }: PackedInteger,
    ) -> Pair {
        let width = [Width::Byte, Width::Short, Width::Half, Width::Word][size.ilog2() as usize];
        let (word, unused) = (self.ir.load_afresh(Place::new(width, first, offset as i32)), 64 - 8 * size as i64);
        let high = match (is_little_endian || size == 1, is_signed) {
            (true, false) => return Pair::integer(word),
            (true, true) => self.ir.with_constant(IntOp::Shl, word, unused),
            (false, _) => self.ir.unary(UnaryOp::SwapBytes, word),
        };
        Pair::integer(self.ir.with_constant(if is_signed { IntOp::Sar } else { IntOp::Shr }, high, unused))
    }
}
