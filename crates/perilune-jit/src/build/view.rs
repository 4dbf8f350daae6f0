//! The builder's view of the running state. It changes nothing, and notes each answer that code comes to rely on.
//!
//! The builder may also look into an object that it holds, to choose what to guard for. Only what it learns here may
//! go unguarded.

use super::analysis::may_assign;
use crate::assumption::Assumption;
use crate::needs::{Needs, Wish};
use perilune_intrinsics::c_data::{self, CRules};
use perilune_intrinsics::vector::{VectorKind, VectorTables};
use perilune_vm::interrupt::Interrupts;
use perilune_vm::native::Builtin;
use perilune_vm::object::{Gc, flag};
use perilune_vm::rules::ChainReader;
use perilune_vm::table::{Shape, TableLayout};
use perilune_vm::{Closure, Dialect, Event, Proto, Str, Table, Type, Upvalue, Userdata, Value, Vm};

pub struct HeapView<'a> {
    vm: &'a Vm,
    /// Whether code may rely on what can change, and so be thrown away.
    may_watch: bool,
    needs: Needs,
}

/// What never changes in a state.
impl<'a> HeapView<'a> {
    pub fn new(vm: &'a Vm, may_watch: bool) -> HeapView<'a> {
        HeapView { vm, may_watch, needs: Needs::default() }
    }

    pub fn into_needs(self) -> Needs {
        self.needs
    }

    pub fn interrupts(&self) -> &'a Interrupts {
        self.vm.interrupts()
    }

    pub fn dialect(&self) -> &'a Dialect {
        self.vm.dialect()
    }

    /// All code is thrown away when this changes.
    pub fn counts_instructions(&self) -> bool {
        self.vm.counts_instructions()
    }

    pub fn event_name(&self, event: Event) -> Str {
        self.vm.event_name(event)
    }

    pub fn type_name(&self, lua_type: Type) -> Str {
        self.vm.type_name(lua_type)
    }

    pub fn builtin(&self, builtin: Builtin) -> Value {
        self.vm.builtin(builtin).into()
    }

    /// An empty table that no program has.
    pub fn bare_table(&self) -> Table {
        self.vm.bare_table()
    }

    /// Nothing until the state has C data.
    pub fn c_rules(&self) -> Option<&'a dyn CRules> {
        self.vm.has_c_data().then(|| c_data::rules(self.vm))?
    }

    pub fn has_c_data(&self) -> bool {
        self.vm.has_c_data()
    }

    /// The metamethod of a C type. Only getting a metatype changes it.
    pub fn c_metamethod(&self, metatable: Table, event: Event) -> Value {
        self.vm.metamethod_in(metatable, event)
    }

    pub fn vector_metatable(&self, kind: &VectorKind) -> Option<Table> {
        VectorTables::metatable(self.vm, kind)
    }

    pub fn vector_methods(&self, kind: &VectorKind) -> Option<Table> {
        VectorTables::methods(self.vm, kind)
    }

    pub fn vector_kind(&self, metatable: Table) -> Option<&'static VectorKind> {
        VectorTables::kind_served_by(self.vm, metatable)
    }
}

/// Hints, and objects that the code refers to.
impl HeapView<'_> {
    pub fn refer_to<T>(&mut self, object: Gc<T>) {
        self.needs.references.push(object.object());
    }

    /// What a register of the running frame holds now.
    pub fn current_register(&self, register: usize) -> Value {
        (self.vm.thread().base() + register).get()
    }

    /// Whether a field looks like part of a module or a class. Watching data would only split its shape.
    pub fn is_worth_watching(&self, table: Table, name: Str) -> bool {
        let value = table.get_short(name);
        value.is_function()
            || table.has_flag(flag::WATCHED)
            || (table.shape().is_dictionary() && !value.is_nil())
            || self.needs.watched_tables().any(|watched| watched == table)
    }

    /// The child that some table has already taken from `parent` by adding `key`.
    pub fn known_transition(&self, parent: Shape, key: Str) -> Option<Shape> {
        self.vm.known_transition(parent, key)
    }

    /// The shape with one more key, which is wished for if there is none.
    pub fn shape_with(&mut self, parent: Shape, key: Str) -> Option<Shape> {
        let child = self.known_transition(parent, key);
        match child {
            Some(child) => self.refer_to(child),
            None => self.needs.wishes.push(Wish::Shape(parent, key)),
        }
        child
    }

    /// A short string, which is wished for if there is none.
    pub fn string(&mut self, text: &'static str) -> Option<Str> {
        let string = self.vm.interned(text.as_bytes());
        if string.is_none() {
            self.needs.wishes.push(Wish::String(text));
        }
        string
    }

    /// The layout of a constructor's tables, if it has run, and they are one cell with at most `elements`.
    pub fn table_layout(&mut self, proto: Proto, pc: usize, elements: u32) -> Option<TableLayout> {
        let layout = self.vm.table_layout(&proto.code()?.table_plan(pc)?).filter(|it| it.array_size <= elements)?;
        // Even final code watches this, which can change only a few times.
        if usize::from(layout.field_capacity) > layout.shape.field_count() {
            self.note(Assumption::Room { site: layout.site });
        }
        self.refer_to(layout.shape);
        Some(layout)
    }

    /// The layout of a table of so many packed values, if one has ever been made.
    pub fn packed_layout(&self, count: usize) -> Option<TableLayout> {
        self.vm.table_layout(&self.vm.packed_plan(count)?)
    }
}

/// Answers that hold for as long as the code lives. Each is nothing, or false, if that cannot be promised.
impl HeapView<'_> {
    fn note(&mut self, assumption: Assumption) {
        if !self.needs.assumes(assumption) {
            self.add(assumption);
        }
    }

    fn add(&mut self, assumption: Assumption) {
        self.needs.references.extend(assumption.subjects());
        self.needs.assumptions.push(assumption);
    }

    fn assume(&mut self, assumption: Assumption) -> bool {
        if self.needs.assumes(assumption) {
            return true;
        }
        let is_stored_to = match assumption {
            Assumption::Field { table, name, .. } => self.needs.assumes(Assumption::Unwatched { table, name }),
            _ => false,
        };
        let may = self.may_watch && !is_stored_to && assumption.event().is_some_and(|event| self.vm.may_watch(event));
        if may {
            self.add(assumption);
        }
        may
    }

    pub fn field(&mut self, table: Table, name: Str) -> Option<Value> {
        let changes = table.shape().slot_of(name).is_some_and(|slot| table.shape().was_overwritten(slot));
        // The collector empties a weak table's fields without notice.
        let is_weak = !self.vm.metamethod(table.into(), Event::Mode).is_nil();
        let value = table.get_short(name);
        (!changes && !is_weak && self.assume(Assumption::Field { table, name, value })).then_some(value)
    }

    /// A field of a table that no program has, which is set once at most.
    pub fn field_set_once(&mut self, table: Table, name: Str) -> Option<Value> {
        let value = table.get_short(name);
        (!value.is_nil() || self.assume(Assumption::Field { table, name, value })).then_some(value)
    }

    pub fn metatable(&mut self, table: Table) -> Option<Option<Table>> {
        let metatable = table.metatable();
        self.assume(Assumption::Metatable { table, metatable }).then_some(metatable)
    }

    pub fn type_metatable(&mut self, of: Type) -> Option<Option<Table>> {
        let metatable = self.vm.type_metatable(of);
        self.assume(Assumption::TypeMetatable { of, metatable }).then_some(metatable)
    }

    pub fn lacks_metatable(&mut self, of: Type) -> bool {
        self.vm.type_metatable(of).is_none() && self.type_metatable(of).is_some()
    }

    pub fn upvalue_of(&mut self, closure: Closure, index: u8) -> Option<Upvalue> {
        let upvalue = closure.upvalues()[usize::from(index)].get();
        self.assume(Assumption::Capture { closure, index, upvalue }).then_some(upvalue)
    }

    pub fn value_of(&mut self, upvalue: Upvalue) -> Option<Value> {
        let (value, is_constant) = (upvalue.get(), !upvalue.has_flag(flag::ASSIGNED));
        let assumption = Assumption::Upvalue { upvalue, value };
        let is_assumed = is_constant && self.needs.assumes(assumption);
        (is_assumed || (is_constant && self.is_settled(upvalue) && self.assume(assumption))).then_some(value)
    }

    /// Whether only closures can still assign to an upvalue's variable, since they do so with notice.
    fn is_settled(&self, upvalue: Upvalue) -> bool {
        let Some(slot) = upvalue.open_slot().filter(|_| !upvalue.has_flag(flag::SETTLED)) else { return true };
        let thread = [self.vm.thread(), self.vm.main_thread()].into_iter().find(|thread| thread.holds(slot));
        let owner = thread.and_then(|thread| thread.frames().find(|frame| frame.base() <= slot));
        owner.is_some_and(|frame| {
            let function = frame.function().as_closure().map(|closure| closure.proto);
            function.is_some_and(|function| !may_assign(&function.bytecode, frame.pc(), slot - frame.base()))
        })
    }

    pub fn lacks_c_data(&mut self) -> bool {
        !self.vm.has_c_data() && self.assume(Assumption::NoCData)
    }

    pub fn lacks_frozen_tables(&mut self) -> bool {
        !self.vm.has_frozen_tables() && self.assume(Assumption::NoFrozenTables)
    }

    pub fn lacks_callbacks(&mut self) -> bool {
        self.assume(Assumption::NoCallbacks)
    }

    /// The address in a pointer, a reference or a function. Only freeing a callback overwrites it.
    ///
    /// # Safety
    /// `holder` is C data of one of those kinds.
    pub unsafe fn held_address(&mut self, holder: Userdata) -> Option<i64> {
        // SAFETY: such C data is one word.
        self.lacks_callbacks().then(|| unsafe { holder.data().cast::<i64>().read() })
    }

    /// Lets the code store to a field without notice.
    pub fn will_store(&mut self, table: Table, name: Str) {
        self.note(Assumption::Unwatched { table, name });
    }

    /// Lets the code load a string of one byte without a check.
    pub fn will_load_byte_strings(&mut self) {
        self.note(Assumption::ByteStrings);
    }
}

/// Follows `__index` for one name, through what can be taken for constants.
pub struct ConstantChain<'a, 'b> {
    pub heap: &'a mut HeapView<'b>,
    pub name: Str,
}

pub enum Unknown {
    /// What this table has under the name may change.
    Field(Table),
    Handler,
}

impl ChainReader for ConstantChain<'_, '_> {
    type Refusal = Unknown;

    fn handler(&mut self, object: Value) -> Result<Value, Unknown> {
        let metatable = object.as_table().and_then(|table| self.heap.metatable(table)).ok_or(Unknown::Handler)?;
        let name = self.heap.event_name(Event::Index);
        metatable.map_or(Some(Value::NIL), |metatable| self.heap.field(metatable, name)).ok_or(Unknown::Handler)
    }

    fn own(&mut self, table: Table) -> Result<Value, Unknown> {
        self.heap.field(table, self.name).ok_or(Unknown::Field(table))
    }

    fn pass_other(&mut self) -> Result<(), Unknown> {
        Err(Unknown::Handler)
    }
}
