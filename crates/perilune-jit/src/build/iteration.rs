//! The two kinds of `for`.

use super::emit::Test;
use super::flow::Outcomes;
use super::frame::Displaced;
use super::{Builder, Ended, Flow};
use crate::ir::{Cond, FloatOp, IntOp, Node, Pair, Reason, UnaryOp};
use crate::runtime::effects;
use perilune_bytecode::instruction::{GenericLoop, NumericLoop, Register};
use perilune_vm::interpreter::feedback::{Callee, Tags, event};
use perilune_vm::{Intrinsic, Tag};

/// A generic `for` whose iterator is built in place, so that its test is passed over.
#[derive(Clone, Copy)]
struct Traversal {
    slots: GenericLoop<usize>,
    table: Pair,
    /// How many variables the loop has.
    wanted: usize,
    body: usize,
    exit: usize,
}

impl Builder<'_> {
    pub(super) fn start_numeric_loop(&mut self, sources: [Register; 3], registers: NumericLoop) -> Flow<usize> {
        let (feedback, slots) = (self.frame.feedback(), registers.map(|register| self.frame.slot(register)));
        let mut operands = [Pair::NIL; 3];
        for (index, seen) in [&feedback.left, &feedback.right, &feedback.value].into_iter().enumerate() {
            let value = self.operand(sources[index]);
            let tag = (self.ir.likely(value, seen.get()) & Tags::NUMBER).iter().next().unwrap_or(Tag::Integer);
            operands[index] = self.insist(value, seen.get(), tag)?;
        }
        let [start, limit, step] = operands;
        let ([index, limit, step], is_empty) = match (self.ir.tag(start), self.ir.tag(step)) {
            (Some(Tag::Integer), Some(Tag::Integer)) => self.integer_loop(start.payload, limit, step.payload)?,
            _ => {
                let [start, limit, step] = operands.map(|operand| self.number_as_float(operand));
                let (low, high) = if self.is_ascending(step)? { (start, limit) } else { (limit, start) };
                // The two differ for a NaN.
                let is_empty = match self.heap.dialect().loops_take_any_step {
                    true => Test::new(low, Cond::FloatLe, high).opposite(),
                    false => Test::new(high, Cond::FloatLt, low),
                };
                ([start, limit, step].map(Pair::float), is_empty)
            }
        };
        for (slot, value) in [(slots.index, index), (slots.limit, limit), (slots.step, step), (slots.variable, index)] {
            self.write(slot, value);
        }
        Err(self.jump_if(is_empty))
    }

    /// Whether a float step is positive. One that is not a constant is guarded to be.
    fn is_ascending(&mut self, step: Node) -> Flow<bool> {
        if self.ir.graph.as_float(step).is_some_and(|step| step < 0.0) {
            return Ok(false);
        }
        let zero = self.ir.graph.float(0.0);
        self.guard(Test::new(zero, Cond::FloatLt, step), Reason::Range).map(|()| true)
    }

    /// The loop's hidden registers, and the test that it has no turn.
    fn integer_loop(&mut self, start: Node, limit: Pair, step: Node) -> Flow<([Pair; 3], Test)> {
        self.guard_that(step, Cond::Ne, 0, Reason::Range)?;
        let ascends = self.ir.test(step, Cond::Gt, 0);
        let limit = if self.ir.tag(limit) == Some(Tag::Float) {
            let (descends, float) = (self.ir.decide(ascends) == Some(false), self.ir.float_payload(limit));
            self.guard(if descends { ascends.opposite() } else { ascends }, Reason::Range)?;
            let rounded = self.ir.unary(if descends { UnaryOp::Ceil } else { UnaryOp::Floor }, float);
            let limit =
                match self.ir.graph.as_float(float).filter(|limit| limit.is_infinite() && (*limit < 0.0) == descends) {
                    Some(infinite) => self.ir.int(infinite as i64),
                    None => self.rounded_to_integer(rounded, Reason::Range)?,
                };
            if !self.heap.dialect().has_integer_subtype {
                self.require_exact_loop(limit, step)?;
            }
            limit
        } else {
            limit.payload
        };
        let (low, high) = (self.ir.select(ascends, start, limit), self.ir.select(ascends, limit, start));
        let (span, negated) = (self.ir.binary(IntOp::Sub, high, low), self.ir.binary(IntOp::Sub, Node::ZERO, step));
        let stride = self.ir.select(ascends, step, negated);
        let count = self.ir.binary(IntOp::UnsignedDiv, span, stride);
        Ok(([start, count, step].map(Pair::integer), Test::new(high, Cond::Lt, low)))
    }

    pub(super) fn advance_numeric_loop(&mut self, registers: NumericLoop) -> Flow<usize> {
        let slots = registers.map(|register| self.frame.slot(register));
        let [index, limit, step] = [slots.index, slots.limit, slots.step].map(|slot| self.read(slot));
        let seen = self.frame.feedback().value.get();
        let tag = (self.ir.likely(step, seen) & Tags::NUMBER).iter().next().unwrap_or(Tag::Integer);
        let step = self.insist(step, seen, tag)?;
        let (index, limit) = (self.expect(index, tag)?, self.expect(limit, tag)?);
        let (next, goes_on) = if tag == Tag::Integer {
            // The count goes down last, so that the branch can use its flags.
            let next = self.ir.binary(IntOp::Add, index.payload, step.payload);
            let left = self.ir.with_constant(IntOp::Sub, limit.payload, 1);
            self.write(slots.limit, Pair::integer(left));
            (Pair::integer(next), self.ir.test(left, Cond::Ne, -1))
        } else {
            let [index, limit, step] = [index, limit, step].map(|value| self.ir.float_payload(value));
            let (ascends, next) = (self.is_ascending(step)?, self.ir.float_binary(FloatOp::Add, index, step));
            (
                Pair::float(next),
                if ascends { Test::new(next, Cond::FloatLe, limit) } else { Test::new(limit, Cond::FloatLe, next) },
            )
        };
        self.write(slots.index, next);
        self.write(slots.variable, next);
        Err(self.jump_if(goes_on))
    }

    /// The first call of the iterator is built here, so that the loop's header is the top of its body.
    pub(super) fn start_generic_loop(&mut self, registers: GenericLoop, call_pc: usize) -> Flow<usize> {
        let closing = self.operand(registers.arriving().closing);
        if self.may_close_variables(self.frame.proto) && self.ir.tag(closing) != Some(Tag::Nil) {
            self.execute();
        } else {
            // The rest of the function counts on this, so it exits even where other guards would not.
            let was_cautious = std::mem::replace(&mut self.frame.is_cautious, false);
            let checked = self.expect(closing, Tags::FALSY);
            self.frame.is_cautious = was_cautious;
            checked?;
            if registers.is_compact() {
                let control = self.operand(registers.arriving().control);
                self.write(self.frame.slot(registers.control), control);
                self.write(self.frame.slot(registers.closing), closing);
            }
        }
        let mut next = self.step(call_pc);
        if next.is_err() {
            let test_pc = self.frame.instruction_at(call_pc).next;
            let edges = self.take_pending(test_pc);
            next = self.merge(edges).map(|()| test_pc);
        }
        self.frame.pc = next?;
        Err(self.test_generic_loop(registers))
    }

    pub(super) fn test_generic_loop(&mut self, registers: GenericLoop) -> Ended {
        let key = self.operand(registers.variables);
        if !registers.is_compact() {
            self.write(self.frame.slot(registers.control), key);
        }
        let goes_on = self.ir.is(key, Tags::ANY - Tag::Nil);
        self.jump_if(goes_on)
    }

    pub(super) fn advance_generic_loop(
        &mut self,
        registers: GenericLoop,
        wanted: usize,
        test_pc: usize,
    ) -> Flow<usize> {
        let slots = registers.map(|register| self.frame.slot(register));
        let (function, site, pc) = (self.read(slots.iterator), self.frame.site(), self.frame.pc);
        let constant = self
            .as_constant(function)
            .and_then(|function| function.as_native())
            .map(|native| Callee::Native(native.info));
        let only = site.callees.all().and_then(|callees| if let [only] = callees { Some(*only) } else { None });
        let subject = self.read(slots.state);
        if let Some(callee @ Callee::Native(info)) = constant.or(only)
            && matches!(info.intrinsic, Intrinsic::Next | Intrinsic::IpairsStep)
            && self.ir.likely(subject, self.frame.feedback().right.get()).has(Tag::Table)
        {
            self.check_callee(slots.iterator, callee, None)?;
            let table = self.insist(subject, self.frame.feedback().right.get(), Tag::Table)?;
            let (table, test) = (self.escaped(table), self.frame.instruction_at(test_pc));
            let body = test.branch().expect("a loop's test follows the call of its iterator");
            let traversal = Traversal { slots, table, wanted, body, exit: test.next };
            return match info.intrinsic {
                Intrinsic::Next => self.step_next(traversal),
                _ => self.step_ipairs(traversal),
            };
        }
        let values = [slots.iterator, slots.state, slots.control].map(|slot| self.read(slot));
        (slots.variables..).zip(values).for_each(|(slot, value)| self.write(slot, value));
        self.frame.displaced =
            registers.is_compact().then_some(Displaced { home: slots.control, copy: slots.variables + 2 });
        let outcome = self.call_counted(slots.variables, 2, wanted, pc);
        if let Some(Displaced { home, copy }) = self.frame.displaced.take() {
            let mut fallbacks = std::mem::take(&mut self.frame.fallbacks);
            for edge in &mut fallbacks {
                self.within(edge, |builder| {
                    let control = builder.read(copy);
                    builder.write(home, control);
                });
            }
            self.frame.fallbacks = fallbacks;
        }
        outcome.map(|()| test_pc)
    }

    /// Goes round the loop again with an entry.
    fn continue_with(&mut self, Traversal { slots, wanted, body, .. }: Traversal, key: Pair, value: Pair) -> Ended {
        self.write(slots.control, key);
        for (index, value) in [key, value].into_iter().chain(std::iter::repeat(Pair::NIL)).take(wanted).enumerate() {
            self.write(slots.variables + index, value);
        }
        self.goto(body)
    }

    /// Guards that an element has the tag that those before it had.
    fn speculate_on_entry(&mut self, value: Pair) -> Flow<Pair> {
        if self.frame.has_failed(Reason::Type) {
            Ok(value)
        } else {
            self.speculate(value, self.frame.feedback().value.get())
        }
    }

    fn step_ipairs(&mut self, traversal: Traversal) -> Flow<usize> {
        let Traversal { slots, table, exit, .. } = traversal;
        let control = self.read(slots.control);
        let control = self.expect(control, Tag::Integer)?;
        let key = Pair::integer(self.ir.with_constant(IntOp::Add, control.payload, 1));
        let (in_array, mut others, mut ends) =
            (self.ir.is_in_array(table.payload, key.payload), Outcomes::new(), Outcomes::new());
        let mut entries = Outcomes::new();
        let element = self.divert(in_array, &mut others).and_then(|()| {
            let cell = self.ir.element_cell(table.payload, key.payload);
            let value = self.load_value(cell);
            let is_present = self.ir.is(value, Tags::ANY - Tag::Nil);
            self.divert(is_present, &mut others)?;
            self.speculate_on_entry(value)
        });
        self.finish_case(element, &mut entries);
        let elsewhere = self.merge(others).and_then(|()| {
            if self.has_met_only_lists() {
                self.guard_is_list(table)?;
                ends.push(self.suspend());
                return Err(Ended);
            }
            let args = [Node::VM, table.payload, key.payload];
            self.frame.is_cautious |= self.frame.site().lineages.items.iter().any(|lineage| lineage.handler.is_some());
            let value = match self.heap.dialect().ipairs_is_raw {
                true => self.look_up(effects::GET_INTEGER, &args[1..]),
                false => self.look_up(effects::INDEX_INTEGER, &args),
            }?;
            let is_present = self.ir.is(value, Tags::ANY - Tag::Nil);
            if !self.frame.feedback().saw(event::FOUND)
                && !self.frame.has_failed(Reason::Missing)
                && !self.frame.is_cautious
            {
                self.guard(is_present.opposite(), Reason::Missing)?;
            }
            self.divert(is_present, &mut ends)?;
            self.ir.mark_cold();
            self.speculate_on_entry(value)
        });
        self.finish_case(elsewhere, &mut entries);
        if let Ok(value) = self.join(entries) {
            self.continue_with(traversal, key, value);
        }
        Err(self.goto_from(ends, exit))
    }

    fn step_next(&mut self, traversal: Traversal) -> Flow<usize> {
        let Traversal { slots, table, exit, .. } = traversal;
        let (feedback, mut others) = (self.frame.feedback(), Outcomes::new());
        let closing = self.read(slots.closing);
        self.expect(closing, Tag::Nil)?;
        let control = self.read(slots.control);
        if feedback.saw(event::IN_ARRAY) && self.ir.tags(control).has(Tag::Integer) {
            let _ = self.step_in_array(traversal, &mut others);
            self.merge(others)?;
        }
        // The runtime keeps its position in the payload of the nil closing value, and leaves the entry in the slots
        // past the control value, which an exit still needs.
        let entry = slots.closing + effects::ENTRY_AFTER_CLOSING;
        let control = self.read(slots.control);
        self.flush(slots.closing);
        let args = [table.payload, self.bits(control), control.tag, self.slot_address(slots.closing)];
        let found = self.attempt(effects::NEXT_ENTRY, &args, Reason::Declined)?;
        self.state.discard_from(entry);
        let (has_entry, mut ends) = (self.ir.test(found, Cond::Ne, 0), Outcomes::new());
        let _ = self.divert(has_entry, &mut ends).and_then(|()| {
            self.register(entry).tags = Tags::ANY - Tag::Nil;
            self.register(entry + 1).tags = Tags::ANY - Tag::Nil;
            let (mut key, value) = (self.read(entry), self.read(entry + 1));
            if feedback.saw(event::IN_ARRAY) && !feedback.saw(event::PAST_ARRAY) && !self.frame.has_failed(Reason::Type)
            {
                key = self.expect(key, Tag::Integer)?;
            }
            let value = self.speculate_on_entry(value)?;
            Err::<(), _>(self.continue_with(traversal, key, value))
        });
        Err(self.goto_from(ends, exit))
    }

    /// The step from one element of the array to the next. Any other is added to `others`.
    fn step_in_array(&mut self, traversal: Traversal, others: &mut Outcomes) -> Flow {
        let Traversal { slots, table, .. } = traversal;
        let control = self.read(slots.control);
        let is_integer = self.ir.is(control, Tag::Integer);
        self.divert(is_integer, others)?;
        // Zero is a key of the hash part, not the position before the array.
        let key = self.ir.with_constant(IntOp::Add, control.payload, 1);
        for test in [self.ir.test(control.payload, Cond::Ne, 0), self.ir.is_in_array(table.payload, key)] {
            self.divert(test, others)?;
        }
        let cell = self.ir.element_cell(table.payload, key);
        let value = self.load_value(cell);
        let is_present = self.ir.is(value, Tags::ANY - Tag::Nil);
        self.divert(is_present, others)?;
        let value = self.speculate_on_entry(value)?;
        Err(self.continue_with(traversal, Pair::integer(key), value))
    }
}
