//! Arithmetic and comparison of 64-bit integers and pointers.

use super::super::compare::Verdict;
use super::super::emit::{Place, Test};
use super::super::flow::Outcomes;
use super::super::{Builder, Ended, Flow};
use super::Given;
use super::convert::CNumber;
use crate::ir::{Cond, IntOp, Memory, Node, Pair, Reason, Width};
use crate::runtime::effects;
use perilune_intrinsics::Extension;
use perilune_intrinsics::c_data::{CIntrinsic, COperand, CType};
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::layout::USERDATA_C_TYPE;
use perilune_vm::object::UserdataLayout;
use perilune_vm::{Event, Table, Tag, Value};

#[derive(Clone, Copy)]
enum Side {
    Nil,
    Number(CNumber),
    Pointer { address: Node, target: CType, stride: Option<u32>, sum: Option<UserdataLayout> },
    Record(Table),
}

enum Answer {
    Value(Pair),
    Holds(Test),
}

/// Takes the answer on one path, and ends that path.
type Finish<'a, 'b> = &'a mut dyn FnMut(&mut Builder<'b>, Answer);

fn applies_c_rules(handler: Value) -> bool {
    matches!(Extension::of(handler), Some(Extension::C(CIntrinsic::Metamethod)))
}

impl<'b> Builder<'b> {
    fn c_operands(&mut self, [left, right]: [(Pair, Tags); 2]) -> [Given; 2] {
        // An instruction with a constant operand has the other one first, whichever side that is on.
        let is_noted_first = self
            .frame
            .feedback()
            .site()
            .is_some_and(|site| site.c_operands.first().is_some_and(|first| first.0.has(Tag::Userdata)));
        let is_swapped =
            is_noted_first && self.as_constant(left.0).is_some_and(|constant| constant.as_number().is_some());
        [self.given(left.0, is_swapped.into(), left.1), self.given(right.0, (!is_swapped).into(), right.1)]
    }

    /// The result of an operator, if an operand has always been C data. `pc` is the instruction that calls a metamethod.
    pub(in super::super) fn c_operator(
        &mut self,
        event: Event,
        operands: [(Pair, Tags); 2],
        pc: usize,
    ) -> Option<Flow<Pair>> {
        let operands = self.heap.has_c_data().then(|| self.c_operands(operands))?;
        let (owner, mut outcomes) = (operands.iter().position(Given::is_c_data)?, Outcomes::new());
        self.apply(event, &operands, owner, pc, &mut |builder, answer| {
            let value = match answer {
                Answer::Value(value) => value,
                Answer::Holds(test) => builder.ir.boolean(test),
            };
            builder.finish_case(Ok(value), &mut outcomes);
        });
        Some(self.join(outcomes))
    }

    /// Decides an equality on the paths where an operand is C data, and goes on where neither is.
    pub(in super::super) fn divert_c_equality(&mut self, operands: [(Pair, Tags); 2], verdict: &mut Verdict) -> Flow {
        let may_be_userdata = operands.iter().any(|operand| self.ir.tags(operand.0).has(Tag::Userdata));
        if !may_be_userdata || self.heap.lacks_c_data() {
            return Ok(());
        }
        for owner in 0..2 {
            let (operands, mut rest) =
                ([0, 1].map(|side| self.given(operands[side].0, side, operands[side].1)), Outcomes::new());
            let (own, is_userdata) = (&operands[owner], self.ir.is(operands[owner].value, Tag::Userdata));
            if !own.likely.has(Tag::Userdata) && !self.frame.has_failed(Reason::Type) {
                self.guard(is_userdata.opposite(), Reason::Type)?;
                continue;
            }
            if own.is_c_data() {
                self.guard(is_userdata, Reason::Type)?;
            }
            if self.divert(is_userdata, &mut rest).is_ok() {
                if !own.types.is_empty() {
                    self.apply(Event::Eq, &operands, owner, self.frame.pc, &mut |builder, answer| {
                        builder.judge(answer, verdict)
                    });
                } else if self.require_plain_userdata(own.value).is_ok() {
                    rest.push(self.suspend());
                }
            }
            self.merge(rest)?;
        }
        Ok(())
    }

    fn require_plain_userdata(&mut self, value: Pair) -> Flow {
        if self.is_virtual(value.payload) {
            return Ok(());
        }
        let c_type =
            self.ir.load(Place::new(Width::Half, self.state.resolve(value.payload), USERDATA_C_TYPE), Memory::FIXED);
        self.guard_that(c_type, Cond::Eq, 0, Reason::Metatable)
    }

    fn judge(&mut self, answer: Answer, verdict: &mut Verdict) {
        let test = match answer {
            Answer::Value(value) => self.ir.is_truthy(value),
            Answer::Holds(test) => test,
        };
        let (yes, no) = self.fork(test);
        verdict.yes.extend(yes);
        verdict.no.extend(no);
    }

    /// Ends the current path. The operand at `owner` is the first that is C data.
    fn apply(&mut self, event: Event, operands: &[Given; 2], owner: usize, pc: usize, finish: Finish<'_, 'b>) {
        if owner == 1 && self.require_no_metatable(&operands[0]).is_err() {
            return;
        }
        self.for_c_type(&operands[owner], |builder, object, metatable| {
            let (mut values, other) = ([operands[0].value, operands[1].value], &operands[1 - owner]);
            values[owner] = object;
            let is_record = matches!(builder.rules().operand(metatable), Some(COperand::Record));
            let is_settled = !is_record || builder.metatype(metatable).is_some();
            match is_settled.then(|| builder.heap.c_metamethod(metatable, event)) {
                Some(handler) if applies_c_rules(handler) => {
                    let Ok(own) = builder.side_of(object, metatable) else { return };
                    builder.for_side(other, &mut |builder, other| {
                        let sides = if owner == 0 { [own, other] } else { [other, own] };
                        if let Ok(answer) = builder.predefined(event, sides) {
                            finish(builder, answer);
                        }
                    });
                }
                Some(handler) => _ = builder.ask_metatype(event, handler, values, pc, finish),
                None => _ = builder.fall_back(),
            }
        });
    }

    fn require_no_metatable(&mut self, given: &Given) -> Flow {
        self.insist(given.value, given.likely, Tags::NUMBER | Tag::Nil)?;
        let are_bare = [Tag::Nil, Tag::Integer].iter().all(|tag| self.heap.lacks_metatable(tag.lua_type()));
        if are_bare { Ok(()) } else { Err(self.fall_back()) }
    }

    fn ask_metatype(
        &mut self,
        event: Event,
        handler: Value,
        values: [Pair; 2],
        pc: usize,
        finish: Finish<'_, 'b>,
    ) -> Flow {
        if event == Event::Eq && values.iter().all(|&value| self.ir.tags(value).has(Tag::Userdata)) {
            let [left, right] = values.map(|value| self.refine(value));
            let is_same = if self.is_virtual(left.payload) || self.is_virtual(right.payload) {
                Test::known(left.payload == right.payload)
            } else {
                let (is_userdata, bits) = (self.ir.is(right, Tag::Userdata), self.bits(right));
                Test::new(left.payload, Cond::Eq, self.ir.select(is_userdata, bits, Node::ZERO))
            };
            let (same, different) = self.fork(is_same);
            if let Some(edge) = same {
                self.resume(edge);
                finish(self, Answer::Holds(Test::known(true)));
            }
            self.resume(different.ok_or(Ended)?);
        }
        self.call_metamethod(handler, &values, pc).map(|value| finish(self, Answer::Value(value)))
    }

    fn side_of(&mut self, object: Pair, metatable: Table) -> Flow<Side> {
        match self.rules().operand(metatable) {
            Some(COperand::Number(scalar)) => Ok(Side::Number(self.held_number(object, scalar))),
            Some(COperand::Pointer { storage, target, stride, sum }) => {
                let place = self.memory_of(object, storage);
                Ok(Side::Pointer { address: self.place_address(place), target, stride, sum })
            }
            Some(COperand::Record) => Ok(Side::Record(metatable)),
            _ => Err(self.fall_back()),
        }
    }

    /// Runs `case` for each thing that the second operand is likely to be.
    fn for_side(&mut self, given: &Given, case: &mut dyn FnMut(&mut Self, Side)) {
        if given.is_c_data() {
            return self.for_c_type(given, |builder, object, metatable| {
                if let Ok(side) = builder.side_of(object, metatable) {
                    case(builder, side);
                }
            });
        }
        let is_nil = given.likely == Tag::Nil.into();
        match self.insist(given.value, given.likely, if is_nil { given.likely } else { Tags::NUMBER }) {
            Ok(_) if is_nil => case(self, Side::Nil),
            Ok(value) => case(self, Side::Number(CNumber { value, is_unsigned: false })),
            Err(Ended) => {}
        }
    }

    fn predefined(&mut self, event: Event, sides: [Side; 2]) -> Flow<Answer> {
        use Side::*;
        match (event, sides) {
            (_, [Number(a), Number(b)]) => {
                let is_unsigned = a.is_unsigned || b.is_unsigned && !matches!(event, Event::Shl | Event::Shr);
                let (a, b) = (self.truncate(a)?, self.truncate(b)?);
                self.integer_operator(event, a, b, is_unsigned)
            }
            (Event::Add | Event::Sub, [Pointer { address, stride: Some(size), sum: Some(sum), .. }, Number(count)])
            | (Event::Add, [Number(count), Pointer { address, stride: Some(size), sum: Some(sum), .. }]) => {
                let count = self.truncate(count)?;
                let distance = self.ir.with_constant(IntOp::Mul, count, size.into());
                let moved =
                    self.ir.binary(if event == Event::Add { IntOp::Add } else { IntOp::Sub }, address, distance);
                Ok(Answer::Value(self.new_userdata(sum, &[moved])))
            }
            (Event::Eq, [Pointer { address, .. }, Nil] | [Nil, Pointer { address, .. }]) => {
                Ok(Answer::Holds(self.ir.test(address, Cond::Eq, 0)))
            }
            (Event::Eq, [Number(_), Nil] | [Nil, Number(_)]) => Ok(Answer::Holds(Test::known(false))),
            (Event::Eq, [Record(metatable), Nil] | [Nil, Record(metatable)])
                if self.metatype_field(metatable, self.heap.event_name(event)).is_some_and(Value::is_nil) =>
            {
                Ok(Answer::Holds(Test::known(false)))
            }
            (_, [Pointer { address: a, target, stride, .. }, Pointer { address: b, target: other, .. }]) => {
                let are_comparable = self.rules().are_comparable([target, other]);
                match (event, stride) {
                    (Event::Eq, _) => self.integer_operator(event, a, b, true),
                    (Event::Lt | Event::Le, _) if are_comparable => self.integer_operator(event, a, b, true),
                    (Event::Sub, Some(size @ 1..)) if are_comparable => {
                        let (distance, size) = (self.ir.binary(IntOp::Sub, a, b), self.ir.int(size));
                        Ok(Answer::Value(Pair::integer(self.truncated_quotient(distance, size, false)?)))
                    }
                    _ => Err(self.fall_back()),
                }
            }
            _ => Err(self.fall_back()),
        }
    }

    fn truncated_quotient(&mut self, a: Node, b: Node, is_unsigned: bool) -> Flow<Node> {
        self.guard_that(b, Cond::Ne, 0, Reason::Range)?;
        Ok(match self.ir.graph.as_int(b) {
            Some(power @ 1..) if !is_unsigned && power.count_ones() == 1 => {
                let sign = self.ir.with_constant(IntOp::Sar, a, 63);
                let bias = self.ir.with_constant(IntOp::And, sign, power - 1);
                let biased = self.ir.binary(IntOp::Add, a, bias);
                self.ir.with_constant(IntOp::Sar, biased, power.ilog2().into())
            }
            _ if is_unsigned => self.ir.binary(IntOp::UnsignedDiv, a, b),
            _ => self.ir.compute(effects::TRUNCATED_DIVISION, &[a, b]),
        })
    }

    fn integer_operator(&mut self, event: Event, a: Node, b: Node, is_unsigned: bool) -> Flow<Answer> {
        let holds = |conds: [Cond; 2]| Ok(Answer::Holds(Test::new(a, conds[usize::from(is_unsigned)], b)));
        let word = match event {
            Event::Eq => return holds([Cond::Eq; 2]),
            Event::Lt => return holds([Cond::Lt, Cond::Below]),
            Event::Le => return holds([Cond::Le, Cond::BelowEq]),
            Event::Add => self.ir.binary(IntOp::Add, a, b),
            Event::Sub => self.ir.binary(IntOp::Sub, a, b),
            Event::Mul => self.ir.binary(IntOp::Mul, a, b),
            Event::BAnd => self.ir.binary(IntOp::And, a, b),
            Event::BOr => self.ir.binary(IntOp::Or, a, b),
            Event::BXor => self.ir.binary(IntOp::Xor, a, b),
            Event::Unm => self.ir.binary(IntOp::Sub, Node::ZERO, a),
            Event::BNot => self.ir.with_constant(IntOp::Xor, a, -1),
            Event::Div | Event::IDiv => self.truncated_quotient(a, b, is_unsigned)?,
            Event::Mod => {
                let quotient = self.truncated_quotient(a, b, is_unsigned)?;
                let product = self.ir.binary(IntOp::Mul, quotient, b);
                self.ir.binary(IntOp::Sub, a, product)
            }
            Event::Shl | Event::Shr => {
                self.guard_that(b, Cond::Below, 64, Reason::Range)?;
                let right = if is_unsigned { IntOp::Shr } else { IntOp::Sar };
                self.ir.binary(if event == Event::Shl { IntOp::Shl } else { right }, a, b)
            }
            _ => return Err(self.fall_back()),
        };
        let layout = self.rules().wide_integer(!is_unsigned);
        let layout = self.or_fall_back(layout)?;
        Ok(Answer::Value(self.new_userdata(layout, &[word])))
    }
}
