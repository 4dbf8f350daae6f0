//! Tests: truth, equality and order.

use super::emit::{Place, Test};
use super::flow::Outcomes;
use super::{Builder, Ended, Flow};
use crate::ir::{Cond, IntOp, Memory, Node, Pair, Reason};
use crate::runtime::effects;
use perilune_bytecode::MAX_SHORT_STRING;
use perilune_bytecode::instruction::{Instruction, Operation};
use perilune_vm::interpreter::feedback::{Tags, event};
use perilune_vm::layout::STRING_LENGTH;
use perilune_vm::rules::Order;
use perilune_vm::{Event, Tag};

/// The paths on which a condition turned out true, and false.
#[derive(Default)]
pub struct Verdict {
    pub yes: Outcomes,
    pub no: Outcomes,
}

impl Builder<'_> {
    /// Ends the current path by a last test.
    fn conclude(&mut self, test: Test, verdict: &mut Verdict) -> Flow {
        let (yes, no) = self.fork(test);
        verdict.yes.extend(yes);
        verdict.no.extend(no);
        Err(Ended)
    }

    /// Sends the paths to the two successors of the current instruction.
    fn follow(&mut self, verdict: Verdict) -> Ended {
        let Instruction { operation: Operation::Test { jumps_if, target, .. }, next } = self.frame.current() else {
            unreachable!("only a test has a verdict")
        };
        let (jumps, skips) = if jumps_if { (verdict.yes, verdict.no) } else { (verdict.no, verdict.yes) };
        self.goto_from(jumps, target);
        self.goto_from(skips, next)
    }

    pub(super) fn test_truth(&mut self, register: u8, copy: Option<u8>, jumps_if: bool) -> Ended {
        let (value, mut verdict) = (self.operand(register), Verdict::default());
        let test = self.ir.is_truthy(value);
        let _ = self.conclude(test, &mut verdict);
        if let Some(copy) = copy {
            for edge in if jumps_if { &mut verdict.yes } else { &mut verdict.no } {
                self.within(edge, |builder| builder.write(builder.frame.slot(copy), value));
            }
        }
        self.follow(verdict)
    }

    pub(super) fn test_equality(&mut self, left: Pair, right: Pair) -> Ended {
        let (feedback, mut verdict) = (self.frame.feedback(), Verdict::default());
        let _ = self.equality([(left, feedback.left.get()), (right, feedback.right.get())], true, &mut verdict);
        self.follow(verdict)
    }

    /// Ends the current path in those on which two values are and are not equal.
    pub(super) fn equality(&mut self, operands: [(Pair, Tags); 2], asks: bool, verdict: &mut Verdict) -> Flow {
        let [(mut left, left_seen), (mut right, right_seen)] = operands;
        if let Some(test) = self.type_test(left, right) {
            return self.conclude(test, verdict);
        }
        if asks {
            self.divert_c_equality(operands, verdict)?;
            (left, right) = (self.refine(left), self.refine(right));
        }
        let (left_likely, right_likely) = (self.ir.likely(left, left_seen), self.ir.likely(right, right_seen));
        let may_be_numbers = ![left, right].iter().any(|&value| (self.ir.tags(value) & Tags::NUMBER).is_empty());
        if may_be_numbers && (left_likely.has(Tag::Float) || right_likely.has(Tag::Float)) {
            if !(left_likely | right_likely).is_within(Tags::NUMBER) {
                return self.equality_by_runtime(left, right, asks, verdict);
            }
            let (left, right) = (self.expect(left, left_likely)?, self.expect(right, right_likely)?);
            return self.compare_numbers([Cond::Eq, Cond::FloatEq], left, right, verdict);
        }
        if may_be_numbers {
            let without_floats = |likely: Tags| if likely.single().is_some() { likely } else { Tags::ANY - Tag::Float };
            (left, right) =
                (self.expect(left, without_floats(left_likely))?, self.expect(right, without_floats(right_likely))?);
        }
        let is_swapped =
            self.as_constant(left).is_some() || (self.ir.tag(left).is_some() && self.ir.tag(right).is_none());
        if is_swapped {
            std::mem::swap(&mut left, &mut right);
        }
        let common = self.ir.tags(left) & self.ir.tags(right);
        let same_tag = match self.ir.tag(right) {
            _ if common.is_empty() => Test::known(false),
            Some(tag) => self.ir.is(left, tag),
            None => Test::new(left.tag, Cond::Eq, right.tag),
        };
        self.divert(same_tag, &mut verdict.no)?;
        let has_payload = self.ir.is(left, common - Tags::FALSY - Tag::True);
        self.divert(has_payload, &mut verdict.yes)?;

        let (left, right) = (self.refine(left), self.refine(right));
        let is_new = |value: Pair| self.is_virtual(value.payload);
        let differ = match is_new(left) || is_new(right) {
            true => Test::known(left.payload != right.payload),
            false => Test::new(self.bits(left), Cond::Ne, self.bits(right)),
        };
        self.divert(differ, &mut verdict.yes)?;
        let is_short = self.constant_name(right).is_some();
        let doubtful = common & (if is_short { Tags::NONE } else { Tag::String.into() } | self.asked_tags(asks));
        let likely = left_likely & right_likely & doubtful;
        if likely.single().is_none() && !likely.is_empty() {
            return self.equality_by_runtime(left, right, asks, verdict);
        }
        let is_doubtful = self.ir.is(left, if likely.is_empty() { doubtful } else { likely });
        let (doubtful_path, plain_path) = self.fork(is_doubtful);
        if let Some(edge) = plain_path {
            self.resume(edge);
            let is_plain = self.ir.is(left, doubtful).opposite();
            let _ = self.guard(is_plain, Reason::Type).and_then(|()| self.conclude(Test::known(false), verdict));
        }
        self.resume(doubtful_path.ok_or(Ended)?);
        match likely.single() {
            Some(Tag::String) => self.compare_distinct_strings(left, right, verdict),
            Some(tag) => {
                // The order chooses the metamethod, and is that of its arguments.
                let (first, second) = if is_swapped { (right, left) } else { (left, right) };
                self.ask_if_equal(Pair::of(tag, first.payload), Pair::of(tag, second.payload), verdict)
            }
            None => self.guard(Test::known(false), Reason::Type),
        }
    }

    fn asked_tags(&self, asks: bool) -> Tags {
        if asks { Tags::of(Tag::Table) | Tag::Userdata } else { Tags::NONE }
    }

    /// Two strings at different addresses are equal only if they are long.
    fn compare_distinct_strings(&mut self, left: Pair, right: Pair, verdict: &mut Verdict) -> Flow {
        let length = self.ir.load(Place::word(left.payload, STRING_LENGTH), Memory::FIXED);
        let is_long = self.ir.test(length, Cond::Above, MAX_SHORT_STRING as i64);
        if self.frame.feedback().saw(event::LONG_STRING) || self.frame.has_failed(Reason::Range) {
            self.divert(is_long, &mut verdict.no)?;
            return self.equality_by_runtime(left, right, false, verdict);
        }
        self.guard(is_long.opposite(), Reason::Range)?;
        self.conclude(Test::known(false), verdict)
    }

    fn ask_if_equal(&mut self, left: Pair, right: Pair, verdict: &mut Verdict) -> Flow {
        let mut outcomes = Outcomes::new();
        self.for_metamethod(left, Event::Eq, &mut |builder, handler| {
            let outcome = match handler {
                Some(handler) if !handler.is_nil() => builder
                    .require_shared_equality(left, right)
                    .and_then(|()| builder.call_metamethod(handler, &[left, right], builder.frame.pc)),
                Some(_) => builder.require_no_metamethod(right, Event::Eq).map(|()| Pair::NIL),
                None => Err(builder.fall_back()),
            };
            builder.finish_case(outcome, &mut outcomes);
        });
        let answer = self.join(outcomes)?;
        let test = self.ir.is_truthy(answer);
        self.conclude(test, verdict)
    }

    fn equality_by_runtime(&mut self, left: Pair, right: Pair, asks: bool, verdict: &mut Verdict) -> Flow {
        self.frame.is_cautious |= self.frame.site().lineages.items.iter().any(|lineage| lineage.handler.is_some());
        let args = [Node::VM, self.bits(left), left.tag, self.bits(right), right.tag, self.ir.int(asks)];
        let answer = self.attempt(effects::EQUALS, &args, Reason::Declined)?;
        let test = self.ir.test(answer, Cond::Ne, 0);
        self.conclude(test, verdict)
    }

    /// `conds` is the relation for integers and for floats.
    pub(super) fn compare_numbers(&mut self, conds: [Cond; 2], left: Pair, right: Pair, verdict: &mut Verdict) -> Flow {
        let test = self.are_integers(left, right);
        let (integers, others) = self.fork(test);
        if let Some(edge) = integers {
            self.resume(edge);
            let test = match self.ir.graph.as_int(left.payload) {
                Some(_) => Test::new(right.payload, conds[0].swapped(), left.payload),
                None => Test::new(left.payload, conds[0], right.payload),
            };
            let _ = self.conclude(test, verdict);
        }
        self.resume(others.ok_or(Ended)?);
        let (left, right) = (self.exact_float(left)?, self.exact_float(right)?);
        self.conclude(Test::new(left, conds[1], right), verdict)
    }

    /// A number as a float, guarding that nothing is lost.
    fn exact_float(&mut self, number: Pair) -> Flow<Node> {
        if self.ir.tag(number) != Some(Tag::Float) {
            let is_integer = self.ir.is(number, Tag::Integer);
            let integer = self.ir.select(is_integer, number.payload, Node::ZERO);
            let biased = self.ir.with_constant(IntOp::Add, integer, 1 << 53);
            self.guard_that(biased, Cond::BelowEq, 1i64 << 54, Reason::Range)?;
        }
        Ok(self.number_as_float(number))
    }

    /// If `swapped`, the operands are in the order of the feedback rather than of the comparison.
    pub(super) fn test_order(&mut self, order: Order, values: [Pair; 2], swapped: bool) -> Flow<usize> {
        let (feedback, mut verdict) = (self.frame.feedback(), Verdict::default());
        let mut operands = [(values[0], feedback.left.get()), (values[1], feedback.right.get())];
        if swapped {
            operands.swap(0, 1);
        }
        let _ = self.order(order, operands, &mut verdict);
        Err(self.follow(verdict))
    }

    fn order(&mut self, order: Order, operands: [(Pair, Tags); 2], verdict: &mut Verdict) -> Flow {
        let (event, conds) = match order {
            Order::Less => (Event::Lt, [Cond::Lt, Cond::FloatLt]),
            Order::LessEqual => (Event::Le, [Cond::Le, Cond::FloatLe]),
        };
        if let Some(answer) = self.operator_metamethod(event, operands, self.frame.pc) {
            let test = self.ir.is_truthy(answer?);
            return self.conclude(test, verdict);
        }
        let [left, right] = operands;
        if self.ir.likely(left.0, left.1) == Tag::String.into() {
            let (left, right) = (self.expect(left.0, Tag::String)?, self.insist(right.0, right.1, Tag::String)?);
            let args = [Node::VM, left.payload, right.payload];
            let ordering = self.ir.compute(effects::COMPARE_STRINGS, &args);
            return self.conclude(Test::new(ordering, conds[0], Node::ZERO), verdict);
        }
        let (left, right) = (self.insist(left.0, left.1, Tags::NUMBER)?, self.insist(right.0, right.1, Tags::NUMBER)?);
        self.compare_numbers(conds, left, right, verdict)
    }
}
