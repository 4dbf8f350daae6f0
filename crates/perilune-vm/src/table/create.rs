//! Making tables: empty, from a constructor's plan, or as a copy.

use super::grow::quota_bits_for;
use super::{HashPart, MAX_FIELDS, Shape, Slots, Table, TableObject};
use crate::object::{Gc, Header, Kind, flag};
use crate::{Result, Value, Vm};
use std::cell::Cell;

/// The largest array that lies in its table's own cell.
const MAX_INLINE_ARRAY: usize = 64;
/// The most keys outside the sequence for which PUC Lua makes room.
const MAX_HINT: usize = 1 << 30;

/// Where a table of packed values has their count.
pub const COUNT_FIELD: &[u8] = b"n";

/// What a table constructor asks for.
#[derive(Clone, Copy)]
pub struct TablePlan {
    /// Has every constant key of the constructor, so that filling them in adds nothing.
    pub shape: Shape,
    pub array_size: u32,
    pub quota_bits: u8,
    /// Zero if nothing is to be learned.
    pub site: u16,
}

/// Where the parts of a new table lie in its cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableLayout {
    pub shape: Shape,
    pub field_capacity: u8,
    pub field_limit: u8,
    pub quota_bits: u8,
    pub site: u16,
    pub array_size: u32,
    pub border_hint: u32,
}

impl TableLayout {
    /// The offset of the fields' middle pointer.
    pub fn fields_offset(&self) -> usize {
        size_of::<TableObject>() + usize::from(self.field_capacity) * 8
    }

    #[inline]
    fn array_start(&self) -> usize {
        size_of::<TableObject>() + Slots::size_for(self.field_capacity.into())
    }

    /// The offset of the array's middle pointer.
    pub fn array_offset(&self) -> usize {
        self.array_start() + self.array_size as usize * 8
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.array_start() + Slots::size_for(self.array_size as usize)
    }

    /// The table's first word.
    pub fn header_word(&self) -> u64 {
        let [site_low, site_high] = self.site.to_le_bytes();
        let (limit, capacity) = (self.field_limit, self.field_capacity);
        u64::from_le_bytes([Kind::Table as u8, 0, limit, capacity, self.quota_bits, 0, site_low, site_high])
    }
}

impl Table {
    /// Gives a table that has just been laid out its contents, with no barrier and no finalizer.
    pub fn fill_new(self, metatable: Option<Table>, fields: &[Value], elements: &[Value]) {
        assert!(fields.len() <= self.shape().field_count());
        self.metatable.set(metatable);
        fields.iter().enumerate().for_each(|(slot, &value)| self.put_field(slot, value));
        (1..).zip(elements).for_each(|(key, &value)| _ = self.array_put(key, value));
    }
}

impl Vm {
    #[inline]
    pub fn new_table(&mut self) -> Result<Table> {
        self.new_table_sized(0, 0)
    }

    /// A table with room for `array_size` elements and `others` more keys, as `lua_createtable` makes it.
    #[inline]
    pub fn new_table_sized(&mut self, array_size: usize, others: usize) -> Result<Table> {
        let shape = if others > MAX_FIELDS { self.roots.dictionary_shape } else { self.roots.empty_shape };
        self.new_table_shaped(shape, array_size, others)
    }

    /// Like [`Vm::new_table_sized`], for a size that a script or C code gives. PUC Lua's tables can have more keys than
    /// ours, and to ask for room for them is no error.
    #[inline]
    pub fn new_table_hinted(&mut self, array_size: usize, others: usize) -> Result<Table> {
        self.new_table_sized(array_size, if others <= MAX_HINT { others.min(HashPart::MAX_SIZE) } else { others })
    }

    /// A table for many string keys that no other table shares, such as a library.
    pub fn new_dictionary(&mut self, size: usize) -> Result<Table> {
        self.new_table_shaped(self.roots.dictionary_shape, 0, size)
    }

    #[inline]
    fn new_table_shaped(&mut self, shape: Shape, array_size: usize, others: usize) -> Result<Table> {
        let Some(array_size) = u32::try_from(array_size).ok().filter(|_| others <= HashPart::MAX_SIZE) else {
            return Err(self.runtime_error("table overflow"));
        };
        let plan = TablePlan { shape, array_size, quota_bits: quota_bits_for(others), site: 0 };
        self.new_table_with_room(&plan, if shape.is_dictionary() { 0 } else { others as u8 })
    }

    /// A table with the fields of a shape that is no table's own, and their values in its order.
    pub fn new_record(&mut self, shape: Shape, values: &[Value]) -> Result<Table> {
        let plan = TablePlan { shape, array_size: 0, quota_bits: quota_bits_for(values.len()), site: 0 };
        self.new_table_with_room(&plan, 0).inspect(|table| table.fill_new(None, values, &[]))
    }

    /// A sequence of the given values.
    pub fn new_sequence(&mut self, values: &[Value]) -> Result<Table> {
        let size = self.dialect.array_rule.size_for_open_list(0, values.len());
        let table = if size <= MAX_INLINE_ARRAY {
            let plan = TablePlan { shape: self.roots.empty_shape, array_size: size as u32, quota_bits: 0, site: 0 };
            self.new_table_laid_out(&Self::layout_with_room(&plan, 0))?
        } else {
            self.new_table_sized(size, 0)?
        };
        self.array_fill(table, 0, values);
        Ok(table)
    }

    /// A table of the given values and their count, as `table.pack` makes it.
    #[inline]
    pub fn new_packed(&mut self, values: &[Value]) -> Result<Table> {
        if self.tables.packed_shape.is_none() {
            let key = self.new_string(COUNT_FIELD)?;
            let shape = self.shape_of_constructor([key].into_iter())?;
            self.tables.packed_shape = Some(self.make_permanent(shape));
        }
        let plan = self.packed_plan(values.len()).expect("the shape has been made");
        let table = self.new_table_with_room(&plan, 0)?;
        table.put_field(0, (values.len() as i64).into());
        self.array_fill(table, 0, values);
        Ok(table)
    }

    /// The plan of [`Vm::new_packed`], once that has made a table.
    #[inline]
    pub fn packed_plan(&self, count: usize) -> Option<TablePlan> {
        let shape = self.tables.packed_shape?;
        Some(TablePlan { shape, array_size: count as u32, quota_bits: quota_bits_for(1), site: 0 })
    }

    #[inline]
    fn layout_with_room(plan: &TablePlan, room: u8) -> TableLayout {
        let field_capacity = plan.shape.length.max(room);
        let quota = (1u32 << plan.quota_bits >> 1).min(field_capacity.into()) as u8;
        TableLayout {
            shape: plan.shape,
            field_capacity,
            field_limit: if plan.array_size == 0 { field_capacity } else { quota },
            quota_bits: plan.quota_bits,
            site: plan.site,
            array_size: if plan.array_size as usize <= MAX_INLINE_ARRAY { plan.array_size } else { 0 },
            border_hint: 0,
        }
    }

    /// The layout that a constructor's next table gets, if the whole table is one cell.
    pub fn table_layout(&self, plan: &TablePlan) -> Option<TableLayout> {
        Some(Self::layout_with_room(plan, self.tables.rooms.of(plan.site)))
            .filter(|layout| layout.array_size == plan.array_size)
    }

    #[inline]
    pub fn new_table_planned(&mut self, plan: &TablePlan) -> Result<Table> {
        self.new_table_with_room(plan, self.tables.rooms.of(plan.site))
    }

    #[inline]
    fn new_table_with_room(&mut self, plan: &TablePlan, room: u8) -> Result<Table> {
        let layout = Self::layout_with_room(plan, room);
        let table = self.new_table_laid_out(&layout)?;
        if layout.array_size != plan.array_size {
            self.resize_array(table, plan.array_size as usize)?;
        }
        Ok(table)
    }

    #[inline(always)]
    pub fn new_table_laid_out(&mut self, layout: &TableLayout) -> Result<Table> {
        let cell = self.allocate(layout.size())?;
        // SAFETY: the cell is new, and the layout's size covers the object and both parts.
        unsafe {
            (cell as *mut TableObject).write(TableObject {
                header: Header::new(Kind::Table, 0),
                field_limit: Cell::new(layout.field_limit),
                field_capacity: Cell::new(layout.field_capacity),
                quota_bits: Cell::new(layout.quota_bits),
                site: layout.site,
                shape: Cell::new(layout.shape),
                metatable: Cell::new(None),
                fields: Cell::new(Slots::initialize(cell + size_of::<TableObject>(), layout.field_capacity.into())),
                array: Cell::new(Slots::initialize(cell + layout.array_start(), layout.array_size as usize)),
                array_size: Cell::new(layout.array_size),
                border_hint: Cell::new(layout.border_hint),
                hash: Cell::new(HashPart::empty()),
            });
            Ok(Gc::from_address(cell))
        }
    }

    /// A table with the same entries in the same places, and no metatable.
    pub fn clone_table(&mut self, source: Table) -> Result<Table> {
        let (own, is_watched) = (source.shape(), source.has_flag(flag::WATCHED));
        let shape = if is_watched { self.roots.dictionary_shape } else { own };
        let plan =
            TablePlan { shape, array_size: source.array_size.get(), quota_bits: source.quota_bits.get(), site: 0 };
        let table = self.new_table_with_room(&plan, 0)?;
        self.array_copy(source, 1, table, 1, source.array_size());
        if own.is_dictionary() {
            return self.copy_hash_part(source, table).map(|()| table);
        }
        let mut position = source.array_size();
        while let Some((key, value)) = source.entry_from(&mut position) {
            self.raw_set(table, key, value)?;
        }
        Ok(table)
    }

    /// Gives a new table the nodes of another, as they lie.
    fn copy_hash_part(&mut self, source: Table, target: Table) -> Result<()> {
        let hash = source.hash_part();
        if hash.size() > 0 {
            let size = HashPart::size_for(hash.size());
            let cell = self.allocate(size)?;
            // SAFETY: the cell is new and has the part's size, and chains are distances, which hold anywhere.
            target.hash.set(unsafe { hash.copy_to(cell) });
        }
        Ok(())
    }

    /// Removes every entry, keeping the memory.
    pub fn clear_table(&mut self, table: Table) {
        if table.has_flag(flag::WATCHED) {
            self.all_fields_changing(table);
        }
        (1..=table.array_size() as i64).for_each(|key| _ = table.array_put(key, Value::NIL));
        (0..table.shape().field_count()).for_each(|slot| table.put_field(slot, Value::NIL));
        table.hash.get().clear();
        table.border_hint.set(0);
    }
}
