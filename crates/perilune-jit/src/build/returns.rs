//! Returns, tail calls and varargs: what moves values between frames.

use super::calls::{Call, CallKind, Results};
use super::emit::{Place, Test};
use super::state::Register;
use super::{Builder, Count, Ended, Flow, Varargs};
use crate::ir::{Class, Cond, IntOp, Node, Op, Pair, Reason, Width};
use perilune_bytecode::instruction::Arity;
use perilune_vm::call::{Link, LinkKind};
use perilune_vm::layout::{THREAD_LIMIT, VALUE_SIZE, VALUE_TAG, VM_THREAD};
use perilune_vm::{Proto, Tag};
use smallvec::SmallVec;

impl Builder<'_> {
    pub(super) fn return_instruction(&mut self, first: u8, count: Arity, closes: bool) -> Flow<usize> {
        if closes && self.may_close_variables(self.frame.proto) {
            return Err(self.fall_back());
        }
        let first = self.frame.slot(first);
        let count = match count {
            Arity::Fixed(count) => Count::Known(count.into()),
            Arity::Open => self.open_list_from(first)?,
        };
        Err(self.return_values(first, count))
    }

    /// A return that has variables to close. Such a function is never inlined.
    pub(super) fn general_return(&mut self) -> Ended {
        let count = self.execute();
        let (payload, tag) = (self.ir.load_afresh(Self::payload_place(0)), self.ir.load_afresh(Self::tag_place(0)));
        self.ir.terminate(Op::Return, &[count, payload, tag])
    }

    /// The distance in slots by which a vararg function's frame has moved, less one.
    fn vararg_distance(&mut self) -> Node {
        let link = self.ir.load_afresh(Place::new(Width::Half, Node::BASE, Self::slot_offset(0) + VALUE_TAG));
        self.ir.with_constant(IntOp::Shr, link, Link::DISTANCE_SHIFT.into())
    }

    /// Moves values down the stack. If the compiled frame has moved above its varargs, it moves back on the way.
    pub(super) fn move_values(&mut self, from: usize, count: Count, to: usize) {
        let unmoved_base = (self.frame.varargs == Varargs::Dynamic).then(|| {
            let distance = self.vararg_distance();
            let size = self.ir.with_constant(IntOp::Mul, distance, VALUE_SIZE.into());
            let below = self.slot_address(0);
            self.ir.binary(IntOp::Sub, below, size)
        });
        match count {
            Count::Known(count) => {
                let values: SmallVec<[Pair; 4]> = (from..from + count).map(|slot| self.read(slot)).collect();
                if let Some(base) = unmoved_base {
                    self.ir.push(Op::SetBase, Class::None, &[base]);
                    self.state.registers.clear();
                }
                (to..).zip(values).for_each(|(slot, value)| self.write(slot, value));
                self.state.discard_from(to + count);
            }
            Count::Dynamic(count) => {
                self.flush_from(from);
                // A node of its own even for the first register, since the base may be about to move.
                let offset = self.ir.int(Self::slot_offset(from));
                let source = self.ir.push(Op::Binary(IntOp::Add), Class::Int, &[Node::BASE, offset]);
                if let Some(base) = unmoved_base {
                    self.ir.push(Op::SetBase, Class::None, &[base]);
                }
                let target = self.slot_address(to);
                self.ir.copy_slots(target, source, count);
                self.state.discard_from(to);
            }
        }
    }

    /// Ends the current frame with the values from `first`.
    pub(super) fn return_values(&mut self, first: usize, mut count: Count) -> Ended {
        let open = self.state.open.take();
        let end = if let Count::Known(count) = count { first + count } else { self.state.registers.len() };
        self.end_scope(self.frame.origin, first..end);
        if let (Count::Dynamic(total), Some(wanted)) = (count, self.frame.wanted) {
            let known = open.map_or(0, |(start, _)| start - first);
            self.pad_list(first, total, known..wanted);
            count = Count::Known(wanted);
        }
        if let Count::Dynamic(total) = count
            && open.is_none()
        {
            // Nearly always there is one value, which then need not go through memory.
            let is_single = self.ir.test(total, Cond::Eq, 1);
            let (single, other) = self.fork(is_single);
            if let Some(edge) = single {
                self.resume(edge);
                self.return_values(first, Count::Known(1));
            }
            let Some(edge) = other else { return Ended };
            self.resume(edge);
        }
        self.move_values(first, count, self.frame.origin);
        self.leave_frame(count)
    }

    /// The results are where the frame was called.
    fn leave_frame(&mut self, count: Count) -> Ended {
        if self.frame.link.is_some() {
            let count = self.adjust_results(self.frame.origin, count, self.frame.wanted);
            let edge = self.suspend();
            self.frame.returns.push((edge, count));
            return Ended;
        }
        let passed = self.pass_results(count);
        let links = std::mem::take(&mut self.inlining.links);
        self.flush_all();
        self.inlining.links = links;
        self.ir.terminate(Op::Return, &passed)
    }

    pub(super) fn tail_call_instruction(&mut self, function: u8, arguments: Arity) -> Flow<usize> {
        let call = self.describe_call(function, arguments, self.frame.wanted, true)?;
        self.dispatch(Call { kind: CallKind::Tail, ..call }, &mut Results::new());
        Err(Ended)
    }

    pub(super) fn general_tail_call(&mut self, function: u8, arguments: Arity) -> Ended {
        if let Ok(call) = self.describe_call(function, arguments, self.frame.wanted, false) {
            self.call_unknown(Call { kind: CallKind::Tail, ..call }, &mut Results::new());
        }
        Ended
    }

    pub(super) fn tail_call_closure(&mut self, proto: Option<Proto>, call: Call) {
        self.move_over_frame(call.slot, call.arguments);
        let (origin, links) = (self.frame.origin, self.inlining.links.clone());
        self.inlining.links.retain(|link| link.0 < origin);
        if let Some(link) = self.frame.link {
            let count = self.enter_closure(proto, origin, call.arguments, link.as_tail_call());
            self.leave_frame(count);
        } else {
            let (closure, passed) = (self.read(0).payload, self.pass_arguments(0, call.arguments));
            self.flush_all();
            self.mark_tail_call();
            let args: SmallVec<[Node; 6]> = [self.entry_of(closure, proto)].into_iter().chain(passed).collect();
            self.ir.terminate(Op::TailCall, &args);
        }
        self.inlining.links = links;
    }

    /// With a known number of arguments, the frame moves only in the builder's mind.
    pub(super) fn set_varargs_aside(&mut self) -> Flow {
        let (base, parameters) = (self.frame.base, usize::from(self.frame.proto.param_count));
        let Count::Known(extra) = self.open_list_from(base + parameters)? else {
            return self.move_above_varargs();
        };
        let copy = base + parameters + extra;
        for index in 0..=parameters {
            let value = self.read(base - 1 + index);
            self.write(copy + index, value);
        }
        (base..base + parameters).for_each(|slot| self.write(slot, Pair::NIL));
        self.inlining.links.push((copy, Link::new(LinkKind::Vararg, copy - base, 0)));
        (self.frame.base, self.frame.varargs, self.state.open) = (copy + 1, Varargs::Known(extra), None);
        self.extent = self.extent.max(copy + 1 + usize::from(self.frame.proto.max_stack));
        Ok(())
    }

    /// For the compiled frame, which has just been entered with all its parameters and any number of arguments more.
    fn move_above_varargs(&mut self) -> Flow {
        let (count, parameters) = (self.open_list_length(1), usize::from(self.frame.proto.param_count));
        let count = self.count_node(count);
        let size = self.ir.with_constant(IntOp::Mul, count, VALUE_SIZE.into());
        let copy = self.ir.binary(IntOp::Add, Node::BASE, size);
        // The extent is not known yet, so nothing may be folded with it.
        let (scale, thread) = (self.ir.int(VALUE_SIZE), self.ir.load_afresh(Place::word(Node::VM, VM_THREAD)));
        let extent = self.ir.push(Op::Binary(IntOp::Mul), Class::Int, &[self.extent_node, scale]);
        let (end, limit) =
            (self.ir.binary(IntOp::Add, copy, extent), self.ir.load_afresh(Place::word(thread, THREAD_LIMIT)));
        let moved = |builder: &mut Self, registers: Vec<Register>| {
            (builder.state.registers, builder.state.open, builder.state.snapshot) = (registers, None, None);
            Ok(Pair::NIL)
        };
        let function = Register::in_memory(Tag::Closure.into());
        let in_place = |builder: &mut Self| {
            let values: SmallVec<[Pair; 4]> = (0..=parameters).map(|slot| builder.read(slot)).collect();
            let distance = builder.ir.with_constant(IntOp::Shl, count, Link::DISTANCE_SHIFT.into());
            let link = Link::new(LinkKind::Vararg, 0, 0).with_tag(Tag::Closure);
            let link = builder.ir.with_constant(IntOp::Or, distance, link as i64);
            builder.ir.store(Place::word(copy, 0), values[0].payload);
            builder.ir.store(Place::word(copy, VALUE_TAG), link);
            (1..=parameters).for_each(|slot| builder.ir.store(Self::tag_place(slot), Node::ZERO));
            let base = builder.ir.with_constant(IntOp::Add, copy, VALUE_SIZE.into());
            builder.ir.push(Op::SetBase, Class::None, &[base]);
            moved(builder, [function].into_iter().chain(values[1..].iter().copied().map(Register::holding)).collect())
        };
        let with_more_room = |builder: &mut Self| {
            builder.ir.mark_cold();
            builder.execute();
            moved(builder, vec![function])
        };
        self.choose(Test::new(end, Cond::Below, limit), in_place, with_more_room)?;
        self.frame.varargs = Varargs::Dynamic;
        Ok(())
    }

    pub(super) fn copy_varargs(&mut self, target: usize, wanted: Option<usize>) -> Flow {
        match (self.frame.varargs, wanted) {
            (Varargs::Known(extra), _) => {
                for index in 0..wanted.unwrap_or(extra) {
                    let value = if index < extra { self.read(self.frame.base - 1 - extra + index) } else { Pair::NIL };
                    self.write(target + index, value);
                }
                self.state.open = wanted.is_none().then_some((target, Count::Known(extra)));
            }
            (_, Some(wanted @ ..=4)) => {
                let distance = self.vararg_distance();
                let extra = self.ir.with_constant(IntOp::Sub, distance, self.frame.proto.param_count.into());
                let (size, end) = (self.ir.with_constant(IntOp::Mul, extra, VALUE_SIZE.into()), self.slot_address(0));
                let first = self.ir.binary(IntOp::Sub, end, size);
                let values = (0..wanted as i32).map(|index| {
                    let payload = self.ir.load_afresh(Place::word(first, index * VALUE_SIZE));
                    let tag = self.ir.load_afresh(Place::byte(first, index * VALUE_SIZE + VALUE_TAG));
                    let is_there = self.ir.test(extra, Cond::Above, index);
                    Pair { tag: self.ir.select(is_there, tag, Node::ZERO), payload }
                });
                let values: SmallVec<[Pair; 4]> = values.collect();
                (target..).zip(values).for_each(|(slot, value)| self.write(slot, value));
            }
            (_, None) if !self.frame.has_failed(Reason::Declined) => {
                let distance = self.vararg_distance();
                let extra = self.ir.with_constant(IntOp::Sub, distance, self.frame.proto.param_count.into());
                let size = self.ir.with_constant(IntOp::Mul, extra, VALUE_SIZE.into());
                let (function, to) = (self.slot_address(0), self.slot_address(target));
                let (from, end) = (self.ir.binary(IntOp::Sub, function, size), self.ir.binary(IntOp::Add, to, size));
                let thread = self.ir.load_afresh(Place::word(Node::VM, VM_THREAD));
                let limit = self.ir.load_afresh(Place::word(thread, THREAD_LIMIT));
                self.guard(Test::new(end, Cond::BelowEq, limit), Reason::Declined)?;
                self.ir.copy_slots(to, from, extra);
                self.state.discard_from(target);
                self.state.open = Some((target, Count::Dynamic(extra)));
            }
            _ => return Err(self.fall_back()),
        }
        Ok(())
    }
}
