//! The `bit` module on 64-bit integers. The widest operand decides the type of the result, as in `perilune-ext`.

use super::Given;
use super::convert::CNumber;
use crate::build::calls::Call;
use crate::build::flow::Outcomes;
use crate::build::{Builder, Flow};
use crate::ir::{IntOp, Node, Pair, UnaryOp};
use perilune_intrinsics::bit::BitOp;
use perilune_intrinsics::c_data::COperand;
use perilune_vm::Tag;
use perilune_vm::interpreter::feedback::Tags;
use smallvec::SmallVec;

/// Each mixture of the operands' types is compiled apart.
const MAX_MIXTURES: usize = 16;

/// A number, or the value of an integer that is C data and whether that is a `uint64_t`.
type Operand = (Pair, Option<bool>);

impl Builder<'_> {
    /// The result, if an operand has been C data.
    pub(super) fn wide_bit_operation(&mut self, op: BitOp, call: Call, given: usize) -> Option<Flow<Pair>> {
        let count = Some(op.operand_count(given)).filter(|&count| count <= given)?;
        let operands: Vec<Given> = (1..=count).map(|position| self.call_operand(call, position)).collect();
        let kinds = |operand: &Given| operand.types.len() + usize::from(!(operand.likely & Tags::NUMBER).is_empty());
        let mixtures = operands.iter().map(kinds).fold(1, usize::saturating_mul);
        let is_plain = |operand: &Given| operand.likely.has(Tag::Userdata) != operand.types.is_empty();
        let is_wide = operands.iter().any(|operand| !operand.types.is_empty());
        (is_wide && operands.iter().all(is_plain) && (1..=MAX_MIXTURES).contains(&mixtures)).then(|| {
            let mut outcomes = Outcomes::new();
            self.for_each_mixture(op, &operands, &mut SmallVec::new(), &mut outcomes);
            self.join(outcomes)
        })
    }

    fn for_each_mixture(
        &mut self,
        op: BitOp,
        rest: &[Given],
        known: &mut SmallVec<[Operand; 4]>,
        outcomes: &mut Outcomes,
    ) {
        let Some((first, rest)) = rest.split_first() else {
            let result = self.apply_to_mixture(op, known);
            return self.finish_case(result, outcomes);
        };
        let mut go_on = |builder: &mut Self, operand: Operand| {
            known.push(operand);
            builder.for_each_mixture(op, rest, known, outcomes);
            known.pop();
        };
        let numbers = first.likely & Tags::NUMBER;
        let (boxed, plain) = match (first.types.is_empty(), numbers.is_empty()) {
            (false, false) => {
                let is_boxed = self.ir.is(first.value, Tag::Userdata);
                self.fork(is_boxed)
            }
            (false, true) => (Some(self.suspend()), None),
            _ => (None, Some(self.suspend())),
        };
        if let Some(edge) = boxed {
            self.resume(edge);
            self.for_c_type(first, |builder, object, metatable| match builder.rules().operand(metatable) {
                Some(COperand::Number(scalar)) if !scalar.is_float() => {
                    let number = builder.held_number(object, scalar);
                    go_on(builder, (number.value, Some(number.is_unsigned)));
                }
                _ => _ = builder.fall_back(),
            });
        }
        if let Some(edge) = plain {
            self.resume(edge);
            if let Ok(number) = self.expect(first.value, numbers) {
                go_on(self, (number, None));
            }
        }
    }

    fn apply_to_mixture(&mut self, op: BitOp, operands: &[Operand]) -> Flow<Pair> {
        let ranked = if op.is_variadic() { operands.len() } else { usize::from(op != BitOp::Truncate) };
        let Some(is_unsigned) = operands[..ranked].iter().filter_map(|operand| operand.1).max() else {
            return self.bit_operation(op, &operands.iter().map(|operand| operand.0).collect::<SmallVec<[Pair; 4]>>());
        };
        let words = operands.iter().map(|&(value, _)| self.truncate(CNumber { value, is_unsigned: false }));
        let words: SmallVec<[Node; 4]> = words.collect::<Flow<_>>()?;
        let first = if op.is_unary() { self.apply_to_word(op, words[0], Node::ZERO) } else { words[0] };
        let word = words[1..].iter().fold(first, |left, &right| self.apply_to_word(op, left, right));
        if !is_unsigned && self.heap.dialect().has_integer_subtype {
            return Ok(Pair::integer(word));
        }
        let layout = self.rules().wide_integer(!is_unsigned);
        self.or_fall_back(layout).map(|layout| self.new_userdata(layout, &[word]))
    }

    fn apply_to_word(&mut self, op: BitOp, left: Node, right: Node) -> Node {
        let (op, right) = match op {
            BitOp::Truncate => return left,
            BitOp::Swap => return self.ir.unary(UnaryOp::SwapBytes, left),
            BitOp::Not => (IntOp::Xor, self.ir.int(-1)),
            BitOp::And => (IntOp::And, right),
            BitOp::Or => (IntOp::Or, right),
            BitOp::Xor => (IntOp::Xor, right),
            BitOp::ShiftLeft => (IntOp::Shl, right),
            BitOp::ShiftRight => (IntOp::Shr, right),
            BitOp::ShiftRightSigned => (IntOp::Sar, right),
            BitOp::RotateRight => (IntOp::RotateRight, right),
            BitOp::RotateLeft => (IntOp::RotateRight, self.ir.binary(IntOp::Sub, Node::ZERO, right)),
        };
        self.ir.binary(op, left, right)
    }
}
