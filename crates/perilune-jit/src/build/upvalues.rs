//! Upvalues.

use super::closures::Source;
use super::emit::{Cell, Place, Test};
use super::{Builder, Flow};
use crate::ir::{Cond, Memory, Node, Pair, Part, Reason};
use crate::runtime::effects;
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::layout::*;
use perilune_vm::object::flag;
use perilune_vm::{Upvalue, Value};

impl Builder<'_> {
    /// The current frame's closure: a constant, if it is the only one of its function.
    pub(super) fn own_closure(&mut self) -> Flow<Pair> {
        let (closure, proto) = (self.read(self.frame.base - 1), self.frame.proto);
        let compiled = Some(self.request.closure).filter(|closure| closure.proto == proto && proto.has_one_closure());
        if let Some(only) = compiled.or(proto.only_closure()).filter(|_| !self.frame.has_failed(Reason::Identity))
            && self.as_constant(closure).is_none()
        {
            let address = self.address_of(only);
            self.guard(Test::new(closure.payload, Cond::Eq, address), Reason::Identity)?;
        }
        Ok(self.refine(closure))
    }

    /// The address of one of the current closure's upvalues, and the upvalue if that is a constant.
    fn upvalue(&mut self, index: u8) -> Flow<(Node, Option<Upvalue>)> {
        let closure = self.own_closure()?;
        let (closure, own_index) = match self.virtual_upvalue(index) {
            Some(Source::Inherited(parent, own_index)) => (parent, own_index),
            _ => (self.escaped(closure), index),
        };
        let constant = self.as_constant(closure).and_then(Value::as_closure);
        if let Some(upvalue) = constant.and_then(|closure| self.heap.upvalue_of(closure, own_index)) {
            return Ok((self.address_of(upvalue), Some(upvalue)));
        }
        let address = self.ir.read(closure.payload, Part::Upvalue(own_index));
        // Closures of one function often share an upvalue: a local of their module.
        let shared = self.frame.proto.code().and_then(|code| code.only_upvalue(index));
        match shared.filter(|upvalue| !upvalue.has_flag(flag::ASSIGNED) && !self.frame.has_failed(Reason::Identity)) {
            Some(upvalue) => {
                let constant = self.address_of(upvalue);
                self.guard(Test::new(address, Cond::Eq, constant), Reason::Identity).map(|()| (constant, Some(upvalue)))
            }
            _ => Ok((address, None)),
        }
    }

    fn upvalue_cell(&mut self, address: Node, known: Option<Upvalue>) -> Cell {
        let (base, offset) = match known {
            Some(upvalue) if upvalue.open_slot().is_none() => (address, UPVALUE_CLOSED),
            _ => (self.ir.read(address, Part::Location), 0),
        };
        Cell { tag: Place::byte(base, offset + VALUE_TAG), payload: Place::word(base, offset), class: Memory::UPVALUE }
    }

    pub(super) fn get_upvalue(&mut self, index: u8, seen: Tags) -> Flow<Pair> {
        if let Some(Source::Slot(slot)) = self.virtual_upvalue(index) {
            return Ok(self.read(slot));
        }
        let (address, known) = self.upvalue(index)?;
        if let Some(value) = known.and_then(|upvalue| self.heap.value_of(upvalue)) {
            return Ok(self.constant(value));
        }
        let cell = self.upvalue_cell(address, known);
        match seen.single().filter(|&tag| tag.has_payload() && !self.frame.has_failed(Reason::Type)) {
            Some(tag) => self.load_expecting(cell, tag.into(), Reason::Type),
            None => Ok(self.load_value(cell)),
        }
    }

    pub(super) fn set_upvalue(&mut self, index: u8, value: Pair) -> Flow {
        // If another closure has an upvalue for the slot, code may have taken that for a constant.
        if let Some(Source::Slot(slot)) = self.virtual_upvalue(index)
            && !self.state.captured.contains(&(slot as u16))
        {
            self.write(slot, value);
            return Ok(());
        }
        let (address, known) = self.upvalue(index)?;
        let value = self.escaped(value);
        if !known.is_some_and(|upvalue| upvalue.has_flag(flag::ASSIGNED)) {
            let flags = self.ir.load_afresh(Place::byte(address, OBJECT_FLAGS));
            let is_assigned = self.ir.test(flags, Cond::Overlaps, flag::ASSIGNED);
            let first_time = |builder: &mut Self| {
                builder.ir.mark_cold();
                builder.attempt(effects::NOTE_ASSIGNMENT, &[address], Reason::Declined).map(|_| Pair::NIL)
            };
            self.choose(is_assigned, |_| Ok(Pair::NIL), first_time)?;
        }
        let cell = self.upvalue_cell(address, known);
        self.store_value(cell, value);
        self.ir.barrier(address, value);
        if known.is_none_or(|upvalue| upvalue.open_slot().is_some()) {
            self.state.forget_captured();
        }
        Ok(())
    }
}
