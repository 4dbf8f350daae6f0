//! New closures, and the ends of the variables that they capture.
//!
//! A closure starts virtual, as a table does. While it is only called and inlined, its upvalues are the registers
//! themselves. It is allocated when something needs its address, before a loop, or when it outlives a variable that it
//! captures. So no poll, which may come back, ever has to build one.

use super::emit::{Key, Place};
use super::{Allocation, Builder, Flow};
use crate::ir::{Class, ClosureOrigin, Memory, Node, Op, Pair, Part, Reason, VirtualTable};
use crate::options::Pass;
use crate::runtime::effects;
use perilune_vm::Tag;
use perilune_vm::layout::*;
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

const MAX_VIRTUAL_UPVALUES: usize = 12;

/// Where a virtual closure has an upvalue from.
pub enum Source {
    Slot(usize),
    /// A real closure, and the index there.
    Inherited(Pair, u8),
}

impl ClosureOrigin {
    fn slots(&self) -> impl Iterator<Item = usize> {
        let own = self.proto.bytecode.upvalues.iter().filter(|source| source.in_stack);
        own.map(|source| usize::from(self.base) + usize::from(source.index))
    }
}

impl Builder<'_> {
    pub(super) fn virtual_closure(&self, function: Pair) -> Option<ClosureOrigin> {
        self.state.virtual_table(function.payload)?.closure
    }

    /// Nothing unless the current frame's closure is virtual.
    pub(super) fn virtual_upvalue(&self, index: u8) -> Option<Source> {
        let planned = self.state.virtual_table(self.state.registers.get(self.frame.base - 1)?.value?.payload)?;
        let origin = planned.closure?;
        let source = &origin.proto.bytecode.upvalues[usize::from(index)];
        Some(match source.in_stack {
            true => Source::Slot(usize::from(origin.base) + usize::from(source.index)),
            false => Source::Inherited(planned.fields[0], source.index),
        })
    }

    fn note_captured(&mut self, slot: usize) {
        if !self.state.captured.contains(&(slot as u16)) {
            self.state.captured.push(slot as u16);
            self.state.snapshot = None;
        }
        self.flush(slot);
    }

    fn origin(&self, index: usize) -> ClosureOrigin {
        ClosureOrigin { proto: self.frame.proto.children[index], index: index as u32, base: self.frame.base as u16 }
    }

    /// Notes the registers that a closure of the child at `index` captures.
    pub(super) fn note_captures(&mut self, index: usize) {
        self.origin(index).slots().for_each(|slot| self.note_captured(slot));
    }

    pub(super) fn new_closure(&mut self, index: usize) -> Flow<Pair> {
        let (origin, parent) = (self.origin(index), self.own_closure()?);
        let (parent, proto) = (self.escaped(parent), self.address_of(origin.proto));
        if origin.proto.has_several_closures() && origin.proto.bytecode.upvalues.len() <= MAX_VIRTUAL_UPVALUES {
            let planned = VirtualTable { closure: Some(origin), fields: smallvec![parent], ..self.blank_object() };
            let name = self.plan_charged(planned);
            let stays = self.options.runs(Pass::Escape) && !self.heap.counts_instructions();
            return Ok(Pair::of(Tag::Closure, if stays { name } else { self.escape(name) }));
        }
        self.note_captures(index);
        let args = [Node::VM, parent.payload, self.slot_address(self.frame.base), self.ir.size(index)];
        let closure = self.perform(Op::NewClosure, &args);
        self.guard_accepted(effects::NEW_CLOSURE, closure, Reason::Declined)?;
        self.ir.learn_part(closure, Part::Proto, proto);
        Ok(Pair::of(Tag::Closure, closure))
    }

    pub(super) fn closure_size(origin: ClosureOrigin) -> usize {
        CLOSURE_UPVALUES as usize + 8 * origin.proto.bytecode.upvalues.len()
    }

    pub(super) fn initialize_closure(&mut self, address: Node, origin: ClosureOrigin, parent: Node) {
        let sources = &origin.proto.bytecode.upvalues;
        let (header, proto) = (self.ir.int(closure_header(sources.len() as u8)), self.address_of(origin.proto));
        self.ir.store(Place::word(address, 0), header);
        self.ir.write(address, Part::Proto, proto);
        // The list of open upvalues is sorted, so those in higher slots come later, and may then go at its head.
        let mut order: SmallVec<[usize; MAX_VIRTUAL_UPVALUES]> = (0..sources.len()).collect();
        order.sort_by_key(|&index| sources[index].index);
        for index in order {
            let upvalue = match sources[index].in_stack {
                true => self.capture(usize::from(origin.base) + usize::from(sources[index].index)),
                false => self.ir.read(parent, Part::Upvalue(sources[index].index)),
            };
            self.ir.write(address, Part::Upvalue(index as u8), upvalue);
        }
        origin.slots().for_each(|slot| self.flush(slot));
    }

    /// The open upvalue of a slot, which the caller then writes.
    fn capture(&mut self, slot: usize) -> Node {
        let cell = self.ir.push_with_slow_path(Op::Allocate(UPVALUE_SIZE as u16), Class::Int, &[]);
        let (location, is_highest) =
            (self.slot_address(slot), self.state.captured.iter().all(|&other| usize::from(other) < slot));
        if !self.state.captured.contains(&(slot as u16)) {
            self.state.captured.push(slot as u16);
        }
        if !is_highest {
            return self.call(effects::CAPTURE, &[Node::VM, location, cell]);
        }
        let thread = self.ir.load_afresh(Place::word(Node::VM, VM_THREAD));
        let (head, header) = (Place::word(thread, THREAD_OPEN_UPVALUE), self.ir.int(UPVALUE_HEADER));
        let next = self.ir.load_afresh(head);
        for (offset, word) in [
            (0, header),
            (UPVALUE_LOCATION, location),
            (UPVALUE_CLOSED, next),
            (UPVALUE_CLOSED + VALUE_TAG, Node::ZERO),
        ] {
            self.ir.store(Place::word(cell, offset), word);
        }
        self.ir.store(head, cell);
        self.ir.learn(Key::Fresh(cell), cell, Memory::FRESH);
        cell
    }

    /// The virtual closures that some registers lead to, and that capture a slot from `level` up.
    fn closures_within(&self, holders: Range<usize>, level: usize) -> SmallVec<[Node; 2]> {
        let captures = |planned: &VirtualTable| planned.closure.is_some_and(|it| it.slots().any(|slot| slot >= level));
        if !self.state.tables.iter().any(|(_, it)| matches!(it, Allocation::Virtual(planned) if captures(planned))) {
            return SmallVec::new();
        }
        let value = |slot: usize| Some(self.state.registers.get(slot)?.value?.payload);
        let (mut queue, mut reached) = (Vec::from_iter(holders.filter_map(value)), SmallVec::<[Node; 2]>::new());
        while let Some(name) = queue.pop() {
            if let Some(planned) = self.state.virtual_table(name).filter(|_| !reached.contains(&name)) {
                queue.extend(planned.nodes().chain(planned.closure.iter().flat_map(|it| it.slots()).filter_map(value)));
                reached.push(name);
            }
        }
        reached.retain(|name| self.state.virtual_table(*name).is_some_and(captures));
        reached
    }

    pub(super) fn escape_closures(&mut self, holders: Range<usize>, level: usize) {
        self.closures_within(holders, level).into_iter().for_each(|name| _ = self.escape(name));
    }

    /// The variables from `level` up end. Of their values, only those in `kept` are used again.
    pub(super) fn end_scope(&mut self, level: usize, kept: Range<usize>) {
        self.escape_closures(0..level, level);
        self.escape_closures(kept.clone(), level);
        for slot in (level..self.state.registers.len()).filter(|slot| !kept.contains(slot)) {
            // No exit may bring such a closure back to life, with an upvalue that nothing would close.
            if slot >= self.frame.base && !self.closures_within(slot..slot + 1, level).is_empty() {
                self.write(slot, Pair::NIL);
            }
        }
        // What holds such a closure is as unreachable, and could not be allocated without it.
        let mut dead = SmallVec::<[Node; 2]>::new();
        let is_dead = |planned: &VirtualTable, dead: &[Node]| {
            planned.closure.is_some_and(|it| it.slots().any(|slot| slot >= level))
                || planned.nodes().any(|node| dead.contains(&node))
        };
        while let Some(position) = (self.state.tables.iter())
            .position(|(_, it)| matches!(it, Allocation::Virtual(planned) if is_dead(planned, &dead)))
        {
            dead.push(self.state.tables.remove(position).0);
        }
        self.close_upvalues(level);
    }

    /// The end of the registers that virtual closures capture, which are live whatever the bytecode says.
    pub(super) fn virtually_captured_end(&self) -> usize {
        let end = |(_, allocation): &(Node, Allocation)| match allocation {
            Allocation::Virtual(planned) => planned.closure?.slots().max(),
            Allocation::Real(_) => None,
        };
        self.state.tables.iter().filter_map(end).max().map_or(0, |slot| slot + 1)
    }

    pub(super) fn close_upvalues(&mut self, level: usize) {
        if self.state.captured.iter().any(|&slot| usize::from(slot) >= level) {
            self.state.captured.retain(|slot| usize::from(*slot) < level);
            let address = self.slot_address(level);
            self.perform(Op::CloseUpvalues, &[Node::VM, address]);
        }
    }
}
