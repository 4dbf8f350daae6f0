//! Indexing and length.

use super::emit::{Cell, Place, Test};
use super::flow::Outcomes;
use super::view::{ConstantChain, Unknown};
use super::{Builder, Flow};
use crate::ir::{Cond, Memory, Node, Pair, Part, Reason};
use crate::runtime::effects;
use perilune_bytecode::dialect::ArrayRule;
use perilune_vm::interpreter::feedback::{Site, Tags, event};
use perilune_vm::layout::*;
use perilune_vm::rules::{ChainEnd, ChainReader};
use perilune_vm::table::HashPart;
use perilune_vm::table::Shape;
use perilune_vm::{Event, Str, Table, Tag, Value};
use smallvec::SmallVec;

/// Each link of it costs the code three assumptions.
const MAX_CONSTANT_CHAIN: usize = 40;

pub type Shapes = SmallVec<[Shape; 4]>;

/// What a lookup is expected to find.
#[derive(Clone, Copy)]
pub enum Expected {
    Anything,
    /// A value with one of these tags, which do not include nil.
    Present(Tags),
}

/// Why a guard fails that a value which has been found has one of these tags.
fn reason_for(tags: Tags) -> Reason {
    match tags.single() {
        Some(_) => Reason::Type,
        None if tags == Tags::NUMBER => Reason::Range,
        None => Reason::Missing,
    }
}

impl Builder<'_> {
    /// What the current instruction has found in tables themselves.
    pub(super) fn expected(&self) -> Expected {
        let feedback = self.frame.feedback();
        match feedback.value.get().single() {
            _ if feedback.saw(event::MISSED) || self.frame.has_failed(Reason::Missing) => Expected::Anything,
            Some(tag) if !self.frame.has_failed(Reason::Type) => Expected::Present(tag.into()),
            None if feedback.value.get() == Tags::NUMBER && !self.frame.has_failed(Reason::Range) => {
                Expected::Present(Tags::NUMBER)
            }
            _ => Expected::Present(Tags::ANY - Tag::Nil),
        }
    }

    pub(super) fn get(&mut self, object: Pair, key: Pair) -> Flow<Pair> {
        let feedback = self.frame.feedback();
        let key = self.speculate(key, feedback.right.get())?;
        let likely = self.ir.likely(object, feedback.left.get());
        if likely.has(Tag::Table) && (likely - Tag::Table).single().is_some() && !self.frame.is_cautious {
            let (is_table, either) =
                (self.ir.is(object, Tag::Table), |builder: &mut Self| builder.get(builder.refine(object), key));
            return self.choose(is_table, either, either);
        }
        if let Some(part) = self.get_c_part(object, key) {
            return part;
        }
        let kind = self.ir.likely(object, feedback.left.get()).single().unwrap_or(Tag::Table);
        let object = self.insist(object, feedback.left.get(), kind)?;
        if kind == Tag::Table { self.get_from_table(object, key) } else { self.inherit(object, key) }
    }

    pub(super) fn get_from_table(&mut self, table: Pair, key: Pair) -> Flow<Pair> {
        let stored_key = self.normalized_key(key, self.frame.feedback().right.get())?;
        let own = self.raw_get(table.payload, stored_key, self.expected())?;
        let is_nil = self.ir.is(own, Tag::Nil);
        let has_met_metatables = self
            .frame
            .feedback()
            .site()
            .is_some_and(|site| !site.lineages.items.is_empty() || site.lineages.overflowed);
        if self.ir.decide(is_nil).is_none()
            && !has_met_metatables
            && !self.frame.has_failed(Reason::Metatable)
            && !self.is_virtual(table.payload)
        {
            let metatable = self.metatable_of(table);
            let obstacle = self.ir.select(is_nil, metatable, Node::ZERO);
            return self.guard_that(obstacle, Cond::Eq, 0, Reason::Metatable).map(|()| own);
        }
        self.choose(is_nil, |builder| builder.inherit(table, key), |_| Ok(own))
    }

    /// What `object`, which itself lacks the key, gets through `__index`.
    fn inherit(&mut self, object: Pair, key: Pair) -> Flow<Pair> {
        let (mut outcomes, name) = (Outcomes::new(), self.constant_name(key));
        self.for_metamethod(object, Event::Index, &mut |builder, handler| {
            let inherited = handler
                .and_then(Value::as_table)
                .zip(name)
                .and_then(|(table, name)| builder.inherited_field(table, name));
            let outcome = match (inherited, handler) {
                (Some(outcome), _) => outcome,
                (_, Some(handler)) if handler.is_nil() && builder.ir.tag(object) == Some(Tag::Table) => Ok(Pair::NIL),
                (_, Some(handler)) if handler.is_function() => {
                    builder.call_metamethod(handler, &[object, key], builder.frame.pc)
                }
                (_, Some(_)) => builder.inherit_by_runtime(object, key),
                (_, None) => {
                    builder.call_any_metamethod(object, Event::Index, &[object, key], builder.frame.pc, |it| {
                        it.inherit_by_runtime(object, key)
                    })
                }
            };
            builder.finish_case(outcome, &mut outcomes);
        });
        self.join(outcomes)
    }

    /// A field of a known table or of those that it inherits from, if the way there can be watched.
    pub(super) fn inherited_field(&mut self, table: Table, name: Str) -> Option<Flow<Pair>> {
        let mut chain = ConstantChain { heap: &mut self.heap, name };
        let end = chain.own(table).and_then(|own| match own.is_nil() {
            true => chain.follow(table.into(), MAX_CONSTANT_CHAIN),
            false => Ok(ChainEnd::Present(table, own)),
        });
        match end {
            Ok(ChainEnd::Present(_, value)) => Some(Ok(self.constant(value))),
            Ok(ChainEnd::Absent(_)) => Some(Ok(Pair::NIL)),
            Err(Unknown::Field(table)) => {
                let (address, present) = (self.address_of(table), Expected::Present(Tags::ANY - Tag::Nil));
                let is_found = !table.get_short(name).is_nil() && !self.frame.has_failed(Reason::Missing);
                is_found.then(|| self.get_field(address, name, &[table.shape()], present))
            }
            _ => None,
        }
    }

    fn inherit_by_runtime(&mut self, object: Pair, key: Pair) -> Flow<Pair> {
        let calls = |handler: Option<_>| handler.and_then(Value::from_object).is_some_and(Value::is_function);
        self.frame.is_cautious |= self.frame.site().lineages.items.iter().any(|lineage| calls(lineage.handler));
        let args = [Node::VM, self.bits(object), object.tag, self.bits(key), key.tag];
        self.look_up(effects::INHERIT, &args)
    }

    /// The shapes that the current instruction's table may have, or none if they are many.
    pub(super) fn likely_shapes(&mut self, table: Node, site: &Site) -> Shapes {
        let known = self.ir.recall_part(table, Part::Shape).map(|shape| self.ir.simplest(shape));
        if let Some(shape) = known.and_then(|shape| self.constant_shape(shape)) {
            return SmallVec::from_slice(&[shape]);
        }
        match self.constant_table(table).or(site.table.only()).filter(|_| !self.frame.is_cautious) {
            Some(table) => SmallVec::from_slice(&[table.shape()]),
            None if self.frame.is_cautious => Shapes::new(),
            None => site.shapes.all().filter(|shapes| shapes.len() <= 4).map_or(Shapes::new(), SmallVec::from_slice),
        }
    }

    fn constant_shape(&self, node: Node) -> Option<Shape> {
        // SAFETY: a constant that a table's shape is known to equal came from `address_of`.
        self.ir.graph.as_int(node).map(|address| unsafe { Shape::from_address(address as usize) })
    }

    pub(super) fn raw_get(&mut self, table: Node, key: Pair, expected: Expected) -> Flow<Pair> {
        let mut table = self.state.resolve(table);
        if let Some(name) = self.constant_name(key) {
            if let Some(planned) = self.state.virtual_table(table) {
                let value = planned.layout.shape.slot_of(name).map_or(Pair::NIL, |slot| planned.fields[slot]);
                return self.check_found(value, expected).map(|value| self.refine(value));
            }
            let site = self.frame.site();
            if let Some(only) = site.table.only().filter(|&only| self.heap.is_worth_watching(only, name))
                && self.constant_table(table).is_none()
                && !self.frame.has_failed(Reason::Identity)
                && (only.shape().is_dictionary() || only.get_short(name).is_function())
            {
                let address = self.address_of(only);
                self.guard(Test::new(table, Cond::Eq, address), Reason::Identity)?;
                table = address;
            }
            let known = self.constant_table(table).filter(|&table| self.heap.is_worth_watching(table, name));
            if let Some(value) = known.and_then(|table| self.heap.field(table, name)) {
                return Ok(self.constant(value));
            }
            let shapes = self.likely_shapes(table, &site);
            return self.get_field(table, name, &shapes, expected);
        }
        if self.ir.tag(key) == Some(Tag::Integer) {
            return self.get_element(table, key.payload, expected);
        }
        let (table, key) = (self.escape(table), self.escaped(key));
        self.get_by_search(table, key, expected)
    }

    pub(super) fn get_by_search(&mut self, table: Node, key: Pair, expected: Expected) -> Flow<Pair> {
        self.by_layout(table, key, |builder| match builder.find_cell(table, key)? {
            Some(cell) => builder.read_cell(cell, expected),
            None => builder.get_by_runtime(table, key, expected),
        })
    }

    fn get_by_runtime(&mut self, table: Node, key: Pair, expected: Expected) -> Flow<Pair> {
        let bits = self.bits(key);
        let value = match self.ir.tag(key) {
            Some(Tag::String) if self.constant_name(key).is_some() => self.look_up(effects::GET_SHORT, &[table, bits]),
            Some(Tag::String) => self.look_up(effects::GET_STRING, &[table, bits]),
            Some(Tag::Integer) => self.look_up(effects::GET_INTEGER, &[table, bits]),
            _ => self.look_up(effects::GET_ANY, &[table, bits, key.tag]),
        }?;
        self.check_found(value, expected)
    }

    fn check_found(&mut self, value: Pair, expected: Expected) -> Flow<Pair> {
        let Expected::Present(tags) = expected else { return Ok(value) };
        let test = self.ir.is(value, tags);
        // Feedback from other callers of an inlined function may not fit here.
        if self.ir.decide(test).is_none() {
            self.guard(test, reason_for(tags))?;
        }
        Ok(self.refine(value))
    }

    fn read_cell(&mut self, cell: Cell, expected: Expected) -> Flow<Pair> {
        match expected {
            Expected::Anything => Ok(self.load_value(cell)),
            Expected::Present(tags) => self.load_expecting(cell, tags, reason_for(tags)),
        }
    }

    /// The test that a table has one of the shapes.
    pub(super) fn has_shape(&mut self, table: Node, shapes: &[Shape]) -> Test {
        let (actual, mut expected) = (self.ir.read(table, Part::Shape), self.address_of(shapes[0]));
        for &shape in &shapes[1..] {
            let other = self.address_of(shape);
            expected = self.ir.select(Test::new(actual, Cond::Eq, other), actual, expected);
        }
        Test::new(actual, Cond::Eq, expected)
    }

    /// The feedback for a metamethod is about its object, and says nothing of the metatable.
    fn is_worth_searching(&self, name: Str) -> bool {
        !name.bytes().starts_with(b"__") && !self.ir.graph[self.ir.block].is_cold
    }

    /// Where tables have come in several shapes, more are likely, and a lookup costs far less than a recompilation.
    pub(super) fn expects_one_shape(&self, shapes: &[Shape]) -> bool {
        // A lone table fails its guard when it grows or comes to be watched, and then settles.
        let is_lone = self.frame.feedback().site().is_some_and(|site| site.table.only().is_some());
        shapes.len() == 1 && (is_lone || !self.frame.has_failed(Reason::Shape))
    }

    /// A field of a real table that has one of `shapes`, or any if there are none.
    pub(super) fn get_field(&mut self, table: Node, name: Str, shapes: &[Shape], expected: Expected) -> Flow<Pair> {
        let key = self.constant(name.into());
        let dictionaries = shapes.iter().filter(|shape| shape.is_dictionary()).count();
        if shapes.is_empty() || (1..shapes.len()).contains(&dictionaries) {
            return match self.is_worth_searching(name) {
                true => self.get_by_search(table, key, expected),
                false => self.get_by_runtime(table, key, expected),
            };
        }
        if dictionaries > 0 {
            let node = self.string_node(table, key)?;
            return self.read_cell(Self::node_cell(node, name), expected);
        }
        let mut slots: SmallVec<[Option<usize>; 4]> = shapes.iter().map(|shape| shape.slot_of(name)).collect();
        slots.sort_unstable();
        slots.dedup();
        let mut outcomes = Outcomes::new();
        let has_slot = |builder: &mut Self, slot: Option<usize>| {
            builder.has_shape(
                table,
                &shapes.iter().copied().filter(|shape| shape.slot_of(name) == slot).collect::<Shapes>(),
            )
        };
        let mut load = |builder: &mut Self, slot: Option<usize>| {
            let outcome = slot.map_or(Ok(Pair::NIL), |slot| {
                let cell = builder.ir.field_cell(table, slot, name);
                builder.read_cell(cell, expected)
            });
            builder.finish_case(outcome, &mut outcomes);
        };
        if self.expects_one_shape(shapes) {
            self.switch(&slots, Reason::Shape, has_slot, load);
        } else if self.try_cases(&slots, has_slot, &mut load).is_ok() {
            self.ir.mark_cold();
            let outcome = self.get_field(table, name, &[], expected);
            self.finish_case(outcome, &mut outcomes);
        }
        self.join(outcomes)
    }

    pub(super) fn stays_in_array(&self) -> bool {
        !self.frame.feedback().saw(event::PAST_ARRAY) && !self.frame.has_failed(Reason::Bounds)
    }

    /// Whether the tables that the current instruction has been given integer keys for have had no hash part and no
    /// metatable.
    pub(super) fn has_met_only_lists(&self) -> bool {
        !self.frame.feedback().saw(event::MORE_THAN_LIST)
            && !self.frame.has_failed(Reason::Layout)
            && !self.frame.is_cautious
    }

    fn guard_has_no_hash_part(&mut self, table: Node) -> Flow {
        let part = self.hash_part(table);
        self.guard_that(part, Cond::Eq, HashPart::empty().address() as i64, Reason::Layout)
    }

    pub(super) fn guard_is_list(&mut self, table: Pair) -> Flow {
        let metatable = self.metatable_of(table);
        self.guard_that(metatable, Cond::Eq, 0, Reason::Layout)?;
        self.guard_has_no_hash_part(table.payload)
    }

    pub(super) fn get_element(&mut self, table: Node, key: Node, expected: Expected) -> Flow<Pair> {
        if let (Some(planned), Some(key)) = (self.state.virtual_table(table), self.ir.graph.as_int(key)) {
            return Ok(self.refine(planned.elements.get((key as usize).wrapping_sub(1)).copied().unwrap_or(Pair::NIL)));
        }
        let table = self.escape(table);
        let in_array = self.ir.is_in_array(table, key);
        let from_array = |builder: &mut Self| {
            let cell = builder.ir.element_cell(table, key);
            builder.read_cell(cell, expected)
        };
        if self.stays_in_array() && self.ir.decide(in_array) != Some(false) {
            self.guard(in_array, Reason::Bounds)?;
            return from_array(self);
        }
        let is_rare = self.frame.feedback().saw(event::IN_ARRAY);
        self.choose(in_array, from_array, |builder| {
            if builder.has_met_only_lists() && matches!(expected, Expected::Anything) {
                return builder.guard_has_no_hash_part(table).map(|()| Pair::NIL);
            }
            if is_rare {
                builder.ir.mark_cold();
            }
            builder.get_by_search(table, Pair::integer(key), expected)
        })
    }

    pub(super) fn string_length(&mut self, string: Pair) -> Node {
        match self.as_constant(string).and_then(Value::as_string) {
            Some(string) => self.ir.size(string.len()),
            None => self.ir.load(Place::word(string.payload, STRING_LENGTH), Memory::FIXED),
        }
    }

    /// The length of a table that is not yet allocated, if it is sure.
    pub(super) fn virtual_length(&mut self, table: Node) -> Option<usize> {
        let is_present = |&value: &Pair| !self.ir.tags(value).has(Tag::Nil);
        let is_hinted = self.heap.dialect().array_rule == ArrayRule::Hinted;
        let length = match &self.state.virtual_table(table)?.elements[..] {
            [] => return Some(0),
            all @ [.., last] if is_present(last) && (!is_hinted || all.iter().all(is_present)) => all.len(),
            [items @ .., Pair::NIL] if items.iter().all(is_present) => items.len(),
            _ => return None,
        };
        if is_hinted {
            self.state.change_virtual(table, |planned| planned.layout.border_hint = length.max(1) as u32);
        }
        Some(length)
    }

    pub(super) fn raw_length(&mut self, table: Node) -> Node {
        if let Some(length) = self.virtual_length(table) {
            return self.ir.size(length);
        }
        let table = self.escape(table);
        self.ir.compute(effects::LENGTH, &[table])
    }

    pub(super) fn length(&mut self, value: Pair) -> Flow<Pair> {
        if let Some(length) = self.c_operator(Event::Len, [(value, self.frame.feedback().left.get()); 2], self.frame.pc)
        {
            return length;
        }
        if let Some(length) = self.ask_vector(Event::Len, &[value]) {
            return length;
        }
        let value = self.insist(value, self.frame.feedback().left.get(), Tags::of(Tag::String) | Tag::Table)?;
        let is_string = self.ir.is(value, Tag::String);
        self.choose(
            is_string,
            |builder| Ok(Pair::integer(builder.string_length(value))),
            |builder| {
                let (table, mut outcomes) = (builder.refine(value), Outcomes::new());
                if !builder.heap.dialect().tables_have_length_metamethod {
                    return Ok(Pair::integer(builder.raw_length(table.payload)));
                }
                builder.for_metamethod(table, Event::Len, &mut |builder, handler| {
                    let outcome = match handler {
                        Some(handler) if handler.is_nil() => Ok(Pair::integer(builder.raw_length(table.payload))),
                        Some(handler) => builder.call_metamethod(handler, &[table, table], builder.frame.pc),
                        None => {
                            builder.call_any_metamethod(table, Event::Len, &[table, table], builder.frame.pc, |it| {
                                Err(it.fall_back())
                            })
                        }
                    };
                    builder.finish_case(outcome, &mut outcomes);
                });
                builder.join(outcomes)
            },
        )
    }
}
