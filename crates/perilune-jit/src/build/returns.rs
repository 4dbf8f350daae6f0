//! Returns and tail calls: what moves values between frames.

use super::calls::{Call, CallKind, Results};
use super::{Builder, Count, Ended, Flow, Varargs};
use crate::ir::{Class, Cond, IntOp, Node, Op, Pair};
use perilune_bytecode::instruction::Arity;
use perilune_vm::Proto;
use perilune_vm::layout::VALUE_SIZE;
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
}
