//! Finding metamethods at compile time, and calling them.

use super::emit::{Cell, Place, Test};
use super::flow::Outcomes;
use super::get::{Expected, Shapes};
use super::{Builder, Flow};
use crate::ir::{Cond, IntOp, Memory, Node, Pair, Part, Reason, Width};
use crate::runtime::effects;
use perilune_bytecode::instruction::Operation;
use perilune_vm::interpreter::feedback::{Lineage, Tags, event};
use perilune_vm::layout::*;
use perilune_vm::{Event, Table, Tag, Value};
use smallvec::SmallVec;

/// Continues a path on which the metamethod is this constant, which may be nil, or is not known.
pub type Case<'a, 'b> = &'a mut dyn FnMut(&mut Builder<'b>, Option<Value>);

fn handler_of(lineage: &Lineage) -> Value {
    lineage.handler.and_then(Value::from_object).into()
}

impl<'b> Builder<'b> {
    /// The address of the metatable of a table or userdata, or zero.
    pub(super) fn metatable_of(&mut self, object: Pair) -> Node {
        let address = self.state.resolve(object.payload);
        if let Some(planned) = self.state.virtual_table(address) {
            return planned.metatable;
        }
        let part = if self.ir.tag(object) == Some(Tag::Table) { Part::Metatable } else { Part::UserdataMetatable };
        self.ir.read(address, part)
    }

    /// The metatable of a value whose type is known, if it can be had.
    fn any_metatable_of(&mut self, object: Pair) -> Option<Node> {
        match self.ir.tag(object)? {
            Tag::Table | Tag::Userdata => Some(self.metatable_of(object)),
            tag => {
                let metatable = self.heap.type_metatable(tag.lua_type())?;
                Some(metatable.map_or(Node::ZERO, |metatable| self.address_of(metatable)))
            }
        }
    }

    /// The metamethod, if the metatable is known well enough.
    fn known_metamethod(&mut self, metatable: Node, event: Event) -> Option<Value> {
        let name = self.heap.event_name(event);
        if let Some(planned) = self.state.virtual_table(metatable) {
            return planned
                .layout
                .shape
                .slot_of(name)
                .map_or(Some(Value::NIL), |slot| self.as_constant(planned.fields[slot]));
        }
        match self.constant_table(metatable) {
            Some(metatable) => self.heap.field(metatable, name),
            None => (metatable == Node::ZERO).then_some(Value::NIL),
        }
    }

    /// The test that a metatable, which is not null, lacks a metamethod.
    fn lacks(&mut self, metatable: Node, event: Event, may_be_dictionary: bool) -> Test {
        let metatable = self.escape(metatable);
        if may_be_dictionary {
            let name = self.address_of(self.heap.event_name(event));
            let tag = self.ir.compute(effects::GET_SHORT, &[metatable, name]);
            self.ir.second(tag);
            return Test::new(tag, Cond::Eq, Node::ZERO);
        }
        let shape = self.ir.read(metatable, Part::Shape);
        let events = self.ir.load(Place::new(Width::Half, shape, SHAPE_EVENTS), Memory::FIXED);
        self.ir.test(events, Cond::Disjoint, event.bit())
    }

    /// Guards that a table or userdata has no metamethod for the event.
    pub(super) fn require_no_metamethod(&mut self, object: Pair, event: Event) -> Flow {
        let metatable = self.metatable_of(object);
        let site = self.frame.site();
        let has_met_metatables = !site.lineages.items.is_empty() || self.frame.has_failed(Reason::Metatable);
        if !has_met_metatables && !self.is_virtual(metatable) && self.ir.graph.as_int(metatable).is_none() {
            return self.guard_that(metatable, Cond::Eq, 0, Reason::Metatable);
        }
        self.require_lack(metatable, event, &site.lineages.items)
    }

    /// Guards that a metatable, which may be null, lacks a metamethod.
    pub(super) fn require_lack(&mut self, metatable: Node, event: Event, lineages: &[Lineage]) -> Flow {
        if let Some(handler) = self.known_metamethod(metatable, event) {
            return if handler.is_nil() { Ok(()) } else { Err(self.fall_back()) };
        }
        let is_dictionary = |lineage: &Lineage| lineage.shape.only().is_some_and(|shape| shape.is_dictionary());
        let may_be_dictionary =
            lineages.iter().any(is_dictionary) || self.frame.is_cautious || self.constant_table(metatable).is_some();
        let (metatable, empty) = (self.escape(metatable), self.address_of(self.heap.bare_table()));
        let metatable = self.ir.select(Test::new(metatable, Cond::Eq, Node::ZERO), empty, metatable);
        let test = self.lacks(metatable, event, may_be_dictionary);
        self.guard(test, Reason::Metatable)
    }

    /// Splits the current path by the metamethod that `object` has, and runs `case` on each part, which must end it.
    pub(super) fn for_metamethod(&mut self, object: Pair, event: Event, case: Case<'_, 'b>) {
        let Some(metatable) = self.any_metatable_of(object) else { return case(self, None) };
        if let Some(handler) = self.known_metamethod(metatable, event) {
            return case(self, Some(handler));
        }
        let site = self.frame.site();
        let Some(lineages) = site.lineages.all() else { return case(self, None) };
        if lineages.iter().all(|lineage| lineage.handler.is_none()) {
            if self.require_no_metamethod(object, event).is_ok() {
                case(self, Some(Value::NIL));
            }
            return;
        }
        if self.frame.is_cautious && event == Event::Index {
            return case(self, None);
        }
        let metatable = self.escape(metatable);
        if self.frame.feedback().saw(event::BARE) {
            let (bare, other) = self.fork(Test::new(metatable, Cond::Eq, Node::ZERO));
            if let Some(edge) = bare {
                self.resume(edge);
                case(self, Some(Value::NIL));
            }
            let Some(edge) = other else { return };
            self.resume(edge);
        }
        let name = self.heap.event_name(event);
        let fixed = |lineage: &Lineage| lineage.metatable.only().filter(|_| !self.frame.has_failed(Reason::Metatable));
        let metatables: Option<SmallVec<[Table; 4]>> = lineages.iter().map(fixed).collect();
        let watched = metatables.and_then(|metatables| {
            metatables.iter().map(|&table| Some((table, self.heap.field(table, name)?))).collect::<Option<Vec<_>>>()
        });
        if let Some(cases) = watched {
            let is_it = |builder: &mut Self, (table, _): (Table, Value)| {
                Test::new(metatable, Cond::Eq, builder.address_of(table))
            };
            return self.switch(&cases, Reason::Metatable, is_it, |builder, (_, handler)| case(builder, Some(handler)));
        }
        self.for_loaded_metamethod(metatable, event, lineages, case);
    }

    /// For objects that each have a metatable of their own, with the same few metamethods in them.
    fn for_loaded_metamethod(&mut self, metatable: Node, event: Event, lineages: &[Lineage], case: Case<'_, 'b>) {
        let shape_of = |lineage: &Lineage| lineage.metatable.only().map(Table::shape).or(lineage.shape.only());
        let mut shapes: Shapes = lineages.iter().map(shape_of).collect::<Option<_>>().unwrap_or_default();
        shapes.sort_unstable_by_key(|shape| shape.address());
        shapes.dedup();
        if self.frame.has_failed(Reason::Shape) {
            shapes.clear();
        }
        let handlers: SmallVec<[Value; 4]> = lineages.iter().map(handler_of).collect();
        let tags = handlers.iter().fold(Tags::NONE, |tags, handler| tags | handler.tag());
        let expected = if tags.has(Tag::Nil) { Expected::Anything } else { Expected::Present(tags) };
        let has_slot =
            event == Event::Index && shapes.len() != 1 && !tags.has(Tag::Nil) && !self.frame.has_failed(Reason::Range);
        let loaded = self.guard_that(metatable, Cond::Ne, 0, Reason::Metatable).and_then(|()| match has_slot {
            true => self.load_index_field(metatable, tags),
            false => self.get_field(metatable, self.heap.event_name(event), &shapes, expected),
        });
        let Ok(loaded) = loaded else { return };
        let is_it = |builder: &mut Self, handler: Value| {
            let (has_tag, expected) = (builder.ir.is(loaded, handler.tag()), builder.constant(handler));
            if handler.is_nil() {
                return has_tag;
            }
            let payload = builder.bits(loaded);
            Test::new(builder.ir.select(has_tag, payload, Node::ZERO), Cond::Eq, expected.payload)
        };
        self.switch(&handlers, Reason::Metatable, is_it, |builder, handler| case(builder, Some(handler)));
    }

    /// The `__index` of a metatable of any shape that has one.
    fn load_index_field(&mut self, metatable: Node, tags: Tags) -> Flow<Pair> {
        let shape = self.ir.read(metatable, Part::Shape);
        let slot = self.ir.load(Place::byte(shape, SHAPE_INDEX_SLOT), Memory::FIXED);
        self.guard_that(slot, Cond::Ne, u8::MAX, Reason::Range)?;
        let (fields, negated) = (self.ir.read(metatable, Part::Fields), self.ir.binary(IntOp::Sub, Node::ZERO, slot));
        let (tag, payload) =
            (self.ir.indexed(Place::byte(fields, 0), slot, 0), self.ir.indexed(Place::word(fields, -8), negated, 3));
        self.load_expecting(
            Cell { tag, payload, class: Memory::field(self.heap.event_name(Event::Index)) },
            tags,
            Reason::Metatable,
        )
    }

    /// The result of an operator's metamethod, if an operand has always been a table or always a userdata. Each comes
    /// with the tags that were seen for it. `pc` is the instruction that makes the call.
    pub(super) fn operator_metamethod(
        &mut self,
        event: Event,
        operands: [(Pair, Tags); 2],
        pc: usize,
    ) -> Option<Flow<Pair>> {
        if let Some(result) = self.c_operator(event, operands, pc) {
            return Some(result);
        }
        let tags = operands.map(|(value, seen)| self.ir.likely(value, seen));
        let owner = tags.iter().position(|tags| matches!(tags.single(), Some(Tag::Table | Tag::Userdata)))?;
        Some(self.call_operator_metamethod(event, operands.map(|operand| operand.0), tags, owner, pc))
    }

    fn call_operator_metamethod(
        &mut self,
        event: Event,
        values: [Pair; 2],
        tags: [Tags; 2],
        owner: usize,
        pc: usize,
    ) -> Flow<Pair> {
        let object = self.expect(values[owner], tags[owner])?;
        if matches!(event, Event::Lt | Event::Le) && self.heap.dialect().order_needs_shared_metamethod {
            if tags[0] != tags[1] {
                return Err(self.fall_back());
            }
            let other = self.expect(values[1], tags[1])?;
            self.require_same_metatable(object, other)?;
        } else if owner == 1 {
            let first = self.insist(
                values[0],
                tags[0],
                if event == Event::Concat { Tags::NUMBER | Tag::String } else { Tags::NUMBER },
            )?;
            if !self.ir.tags(first).iter().all(|tag| self.type_metamethod(tag, event).is_some_and(Value::is_nil)) {
                return Err(self.fall_back());
            }
        }
        let mut outcomes = Outcomes::new();
        self.for_metamethod(object, event, &mut |builder, handler| {
            let outcome = match handler {
                Some(handler) => builder.call_metamethod(handler, &values, pc),
                None => builder.call_any_metamethod(object, event, &values, pc, |builder| Err(builder.fall_back())),
            };
            builder.finish_case(outcome, &mut outcomes);
        });
        self.join(outcomes)
    }

    /// Calls a metamethod where the interpreter would, for its first result.
    pub(super) fn call_metamethod(&mut self, handler: Value, arguments: &[Pair], pc: usize) -> Flow<Pair> {
        if let Some(result) = self.vector_metamethod(handler, arguments)? {
            return Ok(result);
        }
        if !handler.is_function() {
            return Err(self.fall_back());
        }
        let function = self.constant(handler);
        self.call_handler(function, arguments, pc)
    }

    /// The metamethod of a table or userdata, whatever its metatable is.
    pub(super) fn search_metamethod(&mut self, object: Pair, event: Event) -> Flow<Pair> {
        let (metatable, empty) = (self.metatable_of(object), self.address_of(self.heap.bare_table()));
        let metatable = self.escape(metatable);
        let metatable = self.ir.select(Test::new(metatable, Cond::Eq, Node::ZERO), empty, metatable);
        let name = self.constant(self.heap.event_name(event).into());
        self.get_by_search(metatable, name, Expected::Anything)
    }

    /// For objects that each have a closure of their own as the metamethod. Any other goes `otherwise`.
    pub(super) fn call_any_metamethod(
        &mut self,
        object: Pair,
        event: Event,
        arguments: &[Pair],
        pc: usize,
        mut otherwise: impl FnMut(&mut Self) -> Flow<Pair>,
    ) -> Flow<Pair> {
        let site = self.frame.site();
        let has_called = !site.callees.items.is_empty() && !site.calls_natives();
        if !has_called || !matches!(self.ir.tag(object), Some(Tag::Table | Tag::Userdata)) {
            return otherwise(self);
        }
        let handler = self.search_metamethod(object, event)?;
        let is_closure = self.ir.is(handler, Tag::Closure);
        self.choose(is_closure, |builder| builder.call_handler(builder.refine(handler), arguments, pc), &mut otherwise)
    }

    fn call_handler(&mut self, function: Pair, arguments: &[Pair], pc: usize) -> Flow<Pair> {
        let slot = match self.frame.current().operation {
            Operation::Concat { first, count } => self.frame.slot(first) + usize::from(count),
            _ => self.frame.slot(self.frame.proto.max_stack),
        };
        let live = self.state.registers.len().min(slot);
        for (index, &value) in [function].iter().chain(arguments).enumerate() {
            self.write(slot + index, value);
        }
        self.call_counted(slot, arguments.len(), 1, pc)?;
        let result = self.read(slot);
        self.state.discard_from(live);
        Ok(result)
    }
}
