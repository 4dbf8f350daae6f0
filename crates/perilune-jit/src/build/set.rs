//! Assignment to tables.

use super::emit::{Cell, Key, Place};
use super::flow::Outcomes;
use super::get::{Expected, Shapes};
use super::{Builder, Flow};
use crate::ir::{Cond, Memory, Node, Pair, Part, Reason};
use crate::runtime::effects::{self, StoredKey};
use perilune_vm::interpreter::feedback::{Tags, event};
use perilune_vm::layout::*;
use perilune_vm::object::flag;
use perilune_vm::table::{HashPart, Shape, keeps_slot_for_nil};
use perilune_vm::{Event, Str, Tag};
use smallvec::SmallVec;

/// How a store by name goes for some shapes.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Overwrite(usize),
    /// From the first shape to the second.
    Add(Shape, Shape),
}

impl Builder<'_> {
    pub(super) fn set(&mut self, object: Pair, key: Pair, value: Pair) -> Flow {
        let feedback = self.frame.feedback();
        let key = self.speculate(key, feedback.right.get())?;
        if let Some(stored) = self.set_c_part(object, key, value) {
            return stored;
        }
        if let Some(stored) = self.ask_vector(Event::NewIndex, &[object, key, value]) {
            return stored.map(drop);
        }
        let object = self.insist(object, feedback.left.get(), Tag::Table)?;
        let site = self.frame.site();
        let has_handlers =
            site.lineages.overflowed || site.lineages.items.iter().any(|lineage| lineage.handler.is_some());
        if has_handlers {
            return self.set_through_metamethod(object, key, value);
        }
        let (is_new, key) = (self.is_virtual(object.payload), self.normalized_key(key, feedback.right.get())?);
        let may_be_absent = is_new || feedback.saw(event::MISSED) || self.frame.has_failed(Reason::Missing);
        if may_be_absent && !is_new && self.frame.has_failed(Reason::Metatable) && self.frame.is_cautious {
            return self.set_by_runtime(object.payload, key, value, false);
        }
        if !self.has_fast_store(key) {
            return self.set_by_search(object.payload, key, value, false);
        }
        if may_be_absent {
            self.require_no_metamethod(object, Event::NewIndex)?;
        }
        self.raw_set(object.payload, key, value, !may_be_absent)
    }

    /// Precedes every store that compiled code makes itself.
    fn require_not_frozen(&mut self, table: Node) -> Flow {
        if self.heap.lacks_frozen_tables() || self.ir.recall(Key::Unfrozen(table)).is_some() {
            return Ok(());
        }
        let flags = self.ir.load_afresh(Place::byte(table, OBJECT_FLAGS));
        self.guard_that(flags, Cond::Disjoint, flag::FROZEN, Reason::Declined)?;
        self.ir.learn(Key::Unfrozen(table), Node::ZERO, Memory::FIXED);
        Ok(())
    }

    fn has_fast_store(&self, key: Pair) -> bool {
        self.ir.tag(key) == Some(Tag::Integer) || self.constant_name(key).is_some()
    }

    fn set_through_metamethod(&mut self, table: Pair, key: Pair, value: Pair) -> Flow {
        let [table, key, value] = [table, key, value].map(|value| self.escaped(value));
        let own = self.raw_get(table.payload, key, Expected::Anything)?;
        let store = |builder: &mut Self| builder.set_by_runtime(table.payload, key, value, true).map(|()| Pair::NIL);
        let delegate = |builder: &mut Self| {
            let mut outcomes = Outcomes::new();
            builder.for_metamethod(table, Event::NewIndex, &mut |builder, handler| {
                let outcome = match handler {
                    Some(handler) if handler.is_nil() => store(builder),
                    Some(handler) => {
                        builder.call_metamethod(handler, &[table, key, value], builder.frame.pc).map(|_| Pair::NIL)
                    }
                    None => {
                        let (arguments, pc) = ([table, key, value], builder.frame.pc);
                        let called = builder
                            .call_any_metamethod(table, Event::NewIndex, &arguments, pc, |it| Err(it.fall_back()));
                        called.map(|_| Pair::NIL)
                    }
                };
                builder.finish_case(outcome, &mut outcomes);
            });
            builder.join(outcomes)
        };
        let is_nil = self.ir.is(own, Tag::Nil);
        self.choose(is_nil, delegate, store).map(|_| ())
    }

    /// Stores with no regard to metamethods; if `must_exist`, only over a value.
    pub(super) fn raw_set(&mut self, table: Node, key: Pair, value: Pair, must_exist: bool) -> Flow {
        let table = self.state.resolve(table);
        match self.constant_name(key) {
            Some(name) => self.set_field(table, name, value, must_exist),
            None if self.ir.tag(key) == Some(Tag::Integer) => {
                self.set_element(table, key.payload, value, must_exist, self.stays_in_array())
            }
            None => self.set_by_search(table, key, value, !must_exist),
        }
    }

    /// Overwrites a value in place where one has been found before, and leaves new keys to the runtime.
    fn set_by_search(&mut self, table: Node, key: Pair, value: Pair, is_raw: bool) -> Flow {
        let (table, key, value) = (self.escape(table), self.escaped(key), self.escaped(value));
        if !self.frame.feedback().saw(event::FOUND) {
            return self.set_by_runtime(table, key, value, is_raw);
        }
        self.by_layout(table, key, |builder| builder.set_found(table, key, value, is_raw).map(|()| Pair::NIL)).map(drop)
    }

    fn set_found(&mut self, table: Node, key: Pair, value: Pair, is_raw: bool) -> Flow {
        let Some(cell) = self.find_cell(table, key)? else { return self.set_by_runtime(table, key, value, is_raw) };
        let (mut outcomes, mut others) = (Outcomes::new(), Outcomes::new());
        let outcome = self.overwrite_found(table, key, cell, value, &mut others);
        self.finish_case(outcome.map(|()| Pair::NIL), &mut outcomes);
        if self.merge(others).is_ok() {
            let outcome = self.set_by_runtime(table, key, value, is_raw);
            self.finish_case(outcome.map(|()| Pair::NIL), &mut outcomes);
        }
        self.join(outcomes).map(drop)
    }

    /// The path on which the cell has no value is added to `others`, unless it has always had one.
    fn overwrite_found(&mut self, table: Node, key: Pair, cell: Cell, value: Pair, others: &mut Outcomes) -> Flow {
        self.require_not_frozen(table)?;
        let mut changed = Memory::NONE;
        if self.ir.tag(key) == Some(Tag::String) {
            let flags = self.ir.load_afresh(Place::byte(table, OBJECT_FLAGS));
            self.guard_that(flags, Cond::Disjoint, flag::WATCHED, Reason::Layout)?;
            changed = self.constant_name(key).map_or(Memory::ANY_FIELD, Memory::field);
        } else if self.ir.tag(key) == Some(Tag::Integer) && self.ir.tags(value).has(Tag::Nil) {
            changed = Memory::LENGTH;
        }
        let old = self.load_value(cell);
        let is_present = self.ir.is(old, Tags::ANY - Tag::Nil);
        match self.frame.feedback().saw(event::MISSED) || self.frame.has_failed(Reason::Missing) {
            true => self.divert(is_present, others)?,
            false => self.guard(is_present, Reason::Missing)?,
        }
        self.ir.kill(changed);
        self.overwrite(table, cell, value, false)
    }

    /// The runtime declines where a metamethod applies. `is_raw` says that none can.
    fn set_by_runtime(&mut self, table: Node, key: Pair, value: Pair, is_raw: bool) -> Flow {
        let (table, bits) = (self.escape(table), [self.bits(key), self.bits(value)]);
        if let Some(name) = self.constant_name(key) {
            let args = [Node::VM, table, bits[0], bits[1], value.tag];
            let function = if is_raw { effects::RAW_SET_NAMED } else { effects::SET_NAMED };
            return self.attempt(function.under(StoredKey::Name(name)), &args, Reason::Declined).map(drop);
        }
        let function = if is_raw { effects::RAW_SET } else { effects::SET_PLAINLY };
        let under = if self.ir.tags(key).has(Tag::String) { StoredKey::Any } else { StoredKey::NoString };
        let args = [Node::VM, table, bits[0], key.tag, bits[1], value.tag];
        self.attempt(function.under(under), &args, Reason::Declined).map(drop)
    }

    fn overwrite(&mut self, table: Node, cell: Cell, value: Pair, must_exist: bool) -> Flow {
        if must_exist {
            let old = self.load_value(cell);
            let is_present = self.ir.is(old, Tags::ANY - Tag::Nil);
            self.guard(is_present, Reason::Missing)?;
        }
        self.store_value(cell, value);
        self.ir.kill(Memory::LOOKUP);
        self.ir.barrier(table, value);
        Ok(())
    }

    pub(super) fn set_element(
        &mut self,
        table: Node,
        key: Node,
        value: Pair,
        must_exist: bool,
        stays_in_array: bool,
    ) -> Flow {
        if let (Some(planned), Some(key)) = (self.state.virtual_table(table), self.ir.graph.as_int(key))
            && (1..=planned.elements.len() as i64).contains(&key)
        {
            let value = self.refine(value);
            self.state.change_virtual(table, |table| table.elements[key as usize - 1] = value);
            return Ok(());
        }
        let (table, value) = (self.escape(table), self.escaped(value));
        self.require_not_frozen(table)?;
        let in_array = self.ir.is_in_array(table, key);
        let into_array = |builder: &mut Self| {
            let cell = builder.ir.element_cell(table, key);
            builder.overwrite(table, cell, value, must_exist)?;
            if !must_exist || builder.ir.tags(value).has(Tag::Nil) {
                builder.ir.kill(Memory::LENGTH);
            }
            Ok(Pair::NIL)
        };
        if stays_in_array && self.ir.decide(in_array) != Some(false) {
            self.guard(in_array, Reason::Bounds)?;
            return into_array(self).map(|_| ());
        }
        let elsewhere = |builder: &mut Self| {
            builder.ir.mark_cold();
            builder.set_by_search(table, Pair::integer(key), value, !must_exist).map(|()| Pair::NIL)
        };
        self.choose(in_array, into_array, elsewhere).map(|_| ())
    }

    fn set_virtual_field(&mut self, table: Node, name: Str, value: Pair) -> Option<()> {
        let (layout, value) = (self.state.virtual_table(table)?.layout, self.refine(value));
        if let Some(slot) = layout.shape.slot_of(name) {
            return self.state.change_virtual(table, |table| table.fields[slot] = value);
        }
        let may_be_present = |field: &&Pair| self.ir.tag(**field) != Some(Tag::Nil);
        let present = self.state.virtual_table(table)?.fields.iter().filter(may_be_present).count();
        if self.ir.tag(value) == Some(Tag::Nil) && !keeps_slot_for_nil(layout.shape.field_count(), present) {
            return Some(());
        }
        // With an array, a new key may call for rebalancing.
        let can_grow = layout.array_size == 0 && !layout.shape.is_dictionary() && layout.shape.field_count() < 32;
        let shape = can_grow.then(|| self.heap.shape_with(layout.shape, name))??;
        self.state.change_virtual(table, |table| {
            table.fields.push(value);
            let capacity = layout.field_capacity.max(table.fields.len() as u8);
            (table.layout.shape, table.layout.field_capacity, table.layout.field_limit) = (shape, capacity, capacity);
        })
    }

    fn set_field(&mut self, table: Node, name: Str, value: Pair, must_exist: bool) -> Flow {
        if self.set_virtual_field(table, name, value).is_some() {
            return Ok(());
        }
        let (table, value, key) = (self.escape(table), self.escaped(value), self.constant(name.into()));
        self.require_not_frozen(table)?;
        let site = self.frame.site();
        let (shapes, known) = (self.likely_shapes(table, &site), self.constant_table(table));
        if let Some(known) = known.filter(|known| known.shape().is_dictionary() && must_exist) {
            self.heap.will_store(known, name);
            let node = self.string_node(table, key)?;
            return self.overwrite(table, Self::node_cell(node, name), value, true);
        }
        // A watched table's shape is its own, so the guard on that tells the table.
        let owner = known.or(site.table.only());
        let way = |builder: &mut Self, shape: Shape| match shape.slot_of(name) {
            Some(slot) if shape.is_unique => owner.filter(|owner| owner.shape() == shape).map(|owner| {
                builder.heap.will_store(owner, name);
                Way::Overwrite(slot)
            }),
            Some(slot) => Some(Way::Overwrite(slot)),
            None => {
                builder.heap.known_transition(shape, name).filter(|_| !must_exist).map(|child| Way::Add(shape, child))
            }
        };
        let ways: Option<SmallVec<[Way; 4]>> = shapes.iter().map(|&shape| way(self, shape)).collect();
        let Some(ways) = ways.filter(|ways| !ways.is_empty()) else {
            return self.set_by_search(table, key, value, !must_exist);
        };
        let distinct = ways.iter().enumerate().filter(|&(index, way)| !ways[..index].contains(way));
        let distinct: SmallVec<[Way; 4]> = distinct.map(|(_, &way)| way).collect();
        let goes_this_way = |builder: &mut Self, way: Way| {
            let shapes = shapes.iter().zip(&ways).filter(|&(_, &own)| own == way);
            builder.has_shape(table, &shapes.map(|(&shape, _)| shape).collect::<Shapes>())
        };
        let mut outcomes = Outcomes::new();
        let mut store = |builder: &mut Self, way| {
            let outcome = match way {
                Way::Overwrite(slot) => {
                    let cell = builder.ir.field_cell(table, slot, name);
                    builder.overwrite(table, cell, value, must_exist)
                }
                Way::Add(_, child) => builder.add_field(table, child, name, value),
            };
            builder.finish_case(outcome.map(|()| Pair::NIL), &mut outcomes);
        };
        if self.expects_one_shape(&shapes) {
            self.switch(&distinct, Reason::Shape, goes_this_way, store);
        } else if self.try_cases(&distinct, goes_this_way, &mut store).is_ok() {
            self.ir.mark_cold();
            let outcome = self.set_by_runtime(table, key, value, !must_exist);
            self.finish_case(outcome.map(|()| Pair::NIL), &mut outcomes);
        }
        self.join(outcomes).map(|_| ())
    }

    /// Moves a table to the child shape whose last key is `name`.
    fn add_field(&mut self, table: Node, child: Shape, name: Str, value: Pair) -> Flow {
        let (slot, key) = (child.field_count() - 1, self.constant(name.into()));
        let mut limit = self.ir.load_afresh(Place::byte(table, TABLE_FIELD_LIMIT));
        if self.ir.tags(value).has(Tag::Nil) {
            // Storing nil must not move the hash part's positions under a traversal.
            let hash = self.ir.load_afresh(Place::word(table, TABLE_HASH));
            let is_empty = self.ir.test(hash, Cond::Eq, HashPart::empty().address() as i64);
            limit = self.ir.select(is_empty, limit, Node::ZERO);
        }
        let has_room = self.ir.test(limit, Cond::Above, slot as i64);
        let in_place = |builder: &mut Self| {
            let (shape, cell) = (builder.address_of(child), builder.ir.field_cell(table, slot, name));
            builder.ir.kill(Memory::SHAPE);
            builder.ir.write(table, Part::Shape, shape);
            builder.ir.barrier(table, Pair::of(Tag::Table, shape));
            builder.overwrite(table, cell, value, false).map(|()| Pair::NIL)
        };
        let by_runtime = |builder: &mut Self| {
            builder.ir.mark_cold();
            builder.set_by_runtime(table, key, value, true)?;
            if !builder.ir.tags(value).has(Tag::Nil) {
                let shape = builder.address_of(child);
                builder.ir.learn_part(table, Part::Shape, shape);
            }
            Ok(Pair::NIL)
        };
        self.choose(has_room, in_place, by_runtime).map(|_| ())
    }
}
