//! The extra arguments of a vararg function: under its frame, or in a table.

use super::emit::{Place, Test};
use super::state::Register;
use super::tables::MAX_VIRTUAL_VALUES;
use super::{Builder, Count, Flow, Varargs};
use crate::ir::{Class, Cond, IntOp, Node, Op, Pair, Reason, VirtualTable, Width};
use crate::options::Pass;
use crate::runtime::effects;
use perilune_vm::Tag;
use perilune_vm::call::{Link, LinkKind};
use perilune_vm::layout::{THREAD_LIMIT, VALUE_SIZE, VALUE_TAG, VM_THREAD};
use perilune_vm::table::COUNT_FIELD;
use smallvec::{SmallVec, smallvec};

impl Builder<'_> {
    /// The distance in slots by which a vararg function's frame has moved, less one.
    pub(super) fn vararg_distance(&mut self) -> Node {
        let link = self.ir.load_afresh(Place::new(Width::Half, Node::BASE, Self::slot_offset(0) + VALUE_TAG));
        self.ir.with_constant(IntOp::Shr, link, Link::DISTANCE_SHIFT.into())
    }

    fn vararg_count(&mut self) -> Node {
        if let Varargs::Known(extra) = self.frame.varargs {
            return self.ir.size(extra);
        }
        let distance = self.vararg_distance();
        self.ir.with_constant(IntOp::Sub, distance, self.frame.proto.param_count.into())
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
                let extra = self.vararg_count();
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
                let extra = self.vararg_count();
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

    /// One of the arguments under the frame, or their count.
    pub(super) fn get_vararg(&mut self, key: u8) -> Flow<Pair> {
        let (key, feedback, function) = (self.operand(key), self.frame.feedback(), self.frame.base - 1);
        if let Some(name) = self.constant_name(key) {
            return Ok(if name.bytes() == COUNT_FIELD { Pair::integer(self.vararg_count()) } else { Pair::NIL });
        }
        let key = self.insist(key, feedback.right.get(), Tag::Integer)?;
        let index = self.ir.with_constant(IntOp::Sub, key.payload, 1);
        if let Varargs::Known(extra) = self.frame.varargs {
            match self.ir.graph.as_int(index).map(|index| index as usize) {
                Some(index) if index < extra => return Ok(self.read(function - extra + index)),
                Some(_) => return Ok(Pair::NIL),
                None => (function - extra..function).for_each(|slot| self.flush(slot)),
            }
        }
        let count = self.vararg_count();
        let (is_there, back) = (Test::new(index, Cond::Below, count), self.ir.binary(IntOp::Sub, index, count));
        // For any other key, the function's own slot is read.
        let back = self.ir.select(is_there, back, Node::ZERO);
        let (offset, end) = (self.ir.with_constant(IntOp::Mul, back, VALUE_SIZE.into()), self.slot_address(function));
        let address = self.ir.binary(IntOp::Add, end, offset);
        let (payload, tag) =
            (self.ir.load_afresh(Place::word(address, 0)), self.ir.load_afresh(Place::byte(address, VALUE_TAG)));
        let value = Pair { tag: self.ir.select(is_there, tag, Node::ZERO), payload };
        if self.frame.has_failed(Reason::Type) { Ok(value) } else { self.speculate(value, feedback.value.get()) }
    }

    /// Puts the arguments from `first` on in a table there. With a known number of them, it starts virtual.
    pub(super) fn gather_varargs(&mut self, first: usize) -> Flow {
        let count = self.open_list_from(first)?;
        let layout = match count {
            Count::Known(count) if count < MAX_VIRTUAL_VALUES && self.options.runs(Pass::Escape) => {
                self.heap.packed_layout(count)
            }
            _ => None,
        };
        let length = self.count_node(count);
        let table = if let Some(layout) = layout {
            let elements = (first..first + layout.array_size as usize).map(|slot| self.read(slot)).collect();
            self.plan_charged(VirtualTable {
                layout,
                fields: smallvec![Pair::integer(length)],
                elements,
                ..self.blank_object()
            })
        } else {
            self.flush_from(first);
            let args = [Node::VM, self.slot_address(first), length];
            self.attempt(effects::NEW_PACKED, &args, Reason::Declined)?
        };
        self.state.open = None;
        self.state.discard_from(first);
        self.write(first, Pair::of(Tag::Table, table));
        Ok(())
    }

    /// Only a table that is still virtual is unpacked in place.
    pub(super) fn unpack_varargs(&mut self, table: u8, target: usize, wanted: Option<usize>) -> Flow {
        let table = self.operand(table);
        let values =
            self.state.virtual_table(table.payload).filter(|_| self.ir.tag(table) == Some(Tag::Table)).and_then(
                |planned| {
                    let slot = planned.layout.shape.keys().iter().position(|key| key.bytes() == COUNT_FIELD)?;
                    let count = self.as_constant(planned.fields[slot])?.as_integer()?;
                    planned.elements.get(..usize::try_from(count).ok()?).map(<[Pair]>::to_vec)
                },
            );
        let Some(values) = values else { return Err(self.fall_back()) };
        for index in 0..wanted.unwrap_or(values.len()) {
            self.write(target + index, values.get(index).copied().unwrap_or(Pair::NIL));
        }
        self.state.open = wanted.is_none().then_some((target, Count::Known(values.len())));
        Ok(())
    }
}
