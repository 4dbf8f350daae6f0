//! New tables, and escape analysis.
//!
//! A constructor's table starts *virtual*: a list of values that loads and stores use directly, and that an exit can
//! rebuild. It is allocated only when something needs its address, on that path alone, and then in one go with all
//! that has been stored in it.

use super::emit::{Cell, Key, Place};
use super::{Allocation, Builder, Count, Flow};
use crate::ir::{Class, IntOp, Memory, Node, Op, Pair, Part, Reason, VirtualTable};
use crate::options::Pass;
use crate::runtime::effects;
use perilune_bytecode::dialect::ArrayRule;
use perilune_bytecode::instruction::Arity;
use perilune_vm::layout::*;
use perilune_vm::table::{HashPart, TableLayout};
use perilune_vm::{Str, Tag};
use smallvec::smallvec;

/// The runtime makes tables with more, since each is a store.
const MAX_INLINE_ELEMENTS: u32 = 32;
/// Larger tables are allocated at once, since every snapshot would carry them.
pub const MAX_VIRTUAL_VALUES: usize = 24;
/// Each use of a value searches the path's tables, and each branch copies them.
const MAX_TRACKED_TABLES: usize = 48;

impl Builder<'_> {
    pub(super) fn new_table(&mut self) -> Flow<Pair> {
        let Some(layout) = self.heap.table_layout(self.frame.proto, self.frame.pc, MAX_INLINE_ELEMENTS) else {
            let args = [Node::VM, self.address_of(self.frame.proto), self.ir.size(self.frame.pc)];
            return self.attempt(effects::NEW_TABLE, &args, Reason::Declined).map(|table| Pair::of(Tag::Table, table));
        };
        let fields = smallvec![Pair::NIL; layout.shape.field_count()];
        let elements = smallvec![Pair::NIL; layout.array_size as usize];
        let is_small = fields.len() + elements.len() <= MAX_VIRTUAL_VALUES;
        let name = self.plan_charged(VirtualTable { layout, fields, elements, ..self.blank_object() });
        Ok(Pair::of(Tag::Table, if is_small && self.options.runs(Pass::Escape) { name } else { self.escape(name) }))
    }

    pub(super) fn blank_object(&self) -> VirtualTable {
        let shape = self.heap.bare_table().shape();
        let layout = TableLayout {
            shape,
            field_capacity: 0,
            field_limit: 0,
            quota_bits: 0,
            site: 0,
            array_size: 0,
            border_hint: 0,
        };
        VirtualTable {
            layout,
            userdata: None,
            closure: None,
            metatable: Node::ZERO,
            fields: smallvec![],
            elements: smallvec![],
        }
    }

    /// Names a virtual object that still counts toward a collection, which a program may be waiting for.
    pub(super) fn plan_charged(&mut self, planned: VirtualTable) -> Node {
        let charge = self.ir.push_with_slow_path(Op::Charge, Class::None, &[]);
        let name = self.ir.graph.add(Op::Virtual, Class::Int, &[]);
        debug_assert_eq!(charge.0 + 1, name.0);
        self.state.tables.push((name, Allocation::Virtual(planned)));
        name
    }

    /// Allocates the tables of a path that tracks too many. Between two instructions of the outermost frame, only
    /// registers hold their names.
    pub(super) fn bound_virtual_tables(&mut self) {
        if self.state.tables.len() > MAX_TRACKED_TABLES && self.inlining.active.len() == 1 {
            self.escape_uncarried(|_| false);
            self.state.tables.clear();
        }
    }

    pub(super) fn is_virtual(&self, node: Node) -> bool {
        self.ir.graph[self.state.resolve(node)].op == Op::Virtual
    }

    pub(super) fn escaped(&mut self, value: Pair) -> Pair {
        let value = self.refine(value);
        Pair { payload: self.escape(value.payload), ..value }
    }

    /// The address of a table, allocating it if it is still virtual; any other node as it is.
    pub(super) fn escape(&mut self, name: Node) -> Node {
        if self.ir.graph[name].op != Op::Virtual {
            return name;
        }
        let Some(table) = self.state.virtual_table(name).cloned() else { return self.state.resolve(name) };
        // A table that escapes in the block that made it is not a removed allocation.
        let body = &mut self.ir.graph[self.ir.block].body;
        if let Some(position) = body.iter().rposition(|node| node.0 + 1 == name.0 && table.userdata.is_none()) {
            body.remove(position);
        }
        let size = table.userdata.map_or(table.layout.size(), |userdata| userdata.size());
        let size = table.closure.map_or(size, Self::closure_size);
        let address = self.ir.push_with_slow_path(Op::Allocate(size as u16), Class::Int, &[]);
        let replace = |node: Node| if node == name { address } else { node };
        let values =
            self.state.registers.iter_mut().map(|register| &mut register.value).chain([&mut self.state.carried]);
        values.flatten().for_each(|value| value.payload = replace(value.payload));
        for (own, allocation) in &mut self.state.tables {
            match allocation {
                _ if *own == name => *allocation = Allocation::Real(address),
                Allocation::Virtual(other) => other.rewrite(replace),
                Allocation::Real(_) => {}
            }
        }
        self.state.snapshot = None;
        match (table.userdata, table.closure) {
            (Some(userdata), _) => self.initialize_userdata(address, userdata, &table),
            (_, Some(origin)) => self.initialize_closure(address, origin, table.fields[0].payload),
            _ => self.initialize(address, &table),
        }
        address
    }

    fn initialize(&mut self, address: Node, table: &VirtualTable) {
        let (layout, at) = (table.layout, |offset| Place::word(address, offset));
        let (header, empty) = (self.ir.int(layout.header_word() as i64), self.ir.size(HashPart::empty().address()));
        self.ir.store(at(0), header);
        self.ir.store(at(TABLE_HASH), empty);
        let (shape, size) = (self.address_of(layout.shape), self.ir.int(layout.array_size));
        self.ir.write(address, Part::Shape, shape);
        const { assert!(TABLE_BORDER_HINT == TABLE_ARRAY_SIZE + 4) };
        let size_and_hint = self.ir.int(i64::from(layout.array_size) | i64::from(layout.border_hint) << 32);
        self.ir.store(at(TABLE_ARRAY_SIZE), size_and_hint);
        self.ir.learn_part(address, Part::ArraySize, size);
        self.ir.learn(Key::Fresh(address), address, Memory::FRESH);

        let fields =
            self.initialize_slots(address, layout.fields_offset(), layout.field_capacity.into(), &table.fields);
        self.ir.write(address, Part::Fields, fields);
        let array = self.initialize_slots(address, layout.array_offset(), table.elements.len(), &table.elements);
        self.ir.write(address, Part::Array, array);
        let metatable = self.escape(table.metatable);
        self.ir.write(address, Part::Metatable, metatable);
    }

    /// Fills storage whose middle is at `offset` in a new table, and returns the middle's address.
    fn initialize_slots(&mut self, table: Node, offset: usize, capacity: usize, values: &[Pair]) -> Node {
        let offset = offset as i32;
        for first in (0..capacity).step_by(8) {
            let known_tag = |index: usize| {
                values.get(first + index).and_then(|&value| self.ir.tag(value)).map_or(0, |tag| tag as u8)
            };
            let word = self.ir.int(i64::from_le_bytes(std::array::from_fn(known_tag)));
            self.ir.store(Place::word(table, offset + first as i32), word);
        }
        for (index, &value) in (0..).zip(values) {
            let value = self.escaped(value);
            self.ir.store(Place::word(table, offset - 8 * (index + 1)), value.payload);
            if self.ir.tag(value).is_none() {
                self.ir.store(Place::byte(table, offset + index), value.tag);
            }
        }
        // With no room, the address is never followed.
        if capacity == 0 { table } else { self.ir.with_constant(IntOp::Add, table, offset.into()) }
    }

    pub(super) fn node_cell(node: Node, key: Str) -> Cell {
        Cell {
            tag: Place::byte(node, NODE_VALUE_TAG),
            payload: Place::word(node, NODE_VALUE),
            class: Memory::field(key),
        }
    }

    pub(super) fn set_list(&mut self, slot: usize, count: Arity, start: usize) -> Flow {
        let count = match count {
            Arity::Open => self.open_list_from(slot)?,
            Arity::Fixed(count) => Count::Known(usize::from(count) + 1),
        };
        let table = self.read(slot);
        if let (Count::Known(count), Some(planned)) = (count, self.state.virtual_table(table.payload)) {
            let (end, size) = (start + count - 1, planned.elements.len());
            // A table with no other keys has nothing to rebalance, so it can simply be given the larger array.
            if end <= size || (planned.layout.quota_bits == 0 && planned.fields.is_empty() && end <= MAX_VIRTUAL_VALUES)
            {
                let values: Vec<Pair> = (slot + 1..slot + count).map(|slot| self.read(slot)).collect();
                let grown =
                    if end > size { self.heap.dialect().array_rule.size_for_open_list(size, end) } else { size };
                self.state.change_virtual(table.payload, |table| {
                    table.elements.resize(grown, Pair::NIL);
                    table.elements[start..end].copy_from_slice(&values);
                    table.layout.array_size = table.elements.len() as u32;
                    table.layout.field_limit = if end > size { 0 } else { table.layout.field_limit };
                });
                self.state.open = None;
                return Ok(());
            }
        }
        let is_bare = |planned: &VirtualTable| {
            planned.layout.quota_bits == 0 && planned.fields.is_empty() && planned.metatable == Node::ZERO
        };
        let is_only_here = || self.state.registers[..slot].iter().all(|other| other.value != Some(table));
        let is_roomy = self.heap.dialect().array_rule == ArrayRule::Roomy;
        let is_replaceable = |planned: &VirtualTable| is_bare(planned) && (!is_roomy || planned.elements.is_empty());
        if start == 0 && self.state.virtual_table(table.payload).is_some_and(is_replaceable) && is_only_here() {
            return self.new_list(slot, count);
        }
        self.flush_from(slot);
        let args = [Node::VM, self.slot_address(slot), self.count_node(count), self.ir.size(start)];
        self.attempt(effects::SET_LIST, &args, Reason::Declined)?;
        self.state.open = None;
        Ok(())
    }

    /// Replaces the unused table in `slot` by one made to fit the values above it.
    fn new_list(&mut self, slot: usize, count: Count) -> Flow {
        self.flush_from(slot + 1);
        let length = self.count_plus(count, -1);
        let args = [Node::VM, self.slot_address(slot + 1), self.count_node(length)];
        let list = self.attempt(effects::NEW_LIST, &args, Reason::Declined)?;
        self.ir.learn_part(list, Part::Metatable, Node::ZERO);
        self.state.open = None;
        self.write(slot, Pair::of(Tag::Table, list));
        Ok(())
    }
}
