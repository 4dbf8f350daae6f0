//! The common cases of indexing and iteration, for the fast loop.
//!
//! Each function declines, having changed nothing, what needs a metamethod call or fails. The instruction then runs
//! in `execute`, which meets the failure again and reports it.

use crate::native::Intrinsic;
use crate::object::flag;
use crate::stack::Slot;
use crate::table::KeySource;
use crate::{Event, Str, Table, Tag, Value, Vm};
use perilune_bytecode::instruction::GenericLoop;
use std::cell::Cell;

impl Table {
    /// The slot of a field, tried first where `hint` says.
    #[inline(always)]
    fn hinted_slot(self, key: Str, hint: &Cell<u16>) -> Option<usize> {
        let (shape, slot) = (self.shape(), usize::from(hint.get()));
        if shape.has_at(slot, key) { Some(slot) } else { shape.slot_of(key).inspect(|&slot| hint.set(slot as u16)) }
    }

    #[inline(always)]
    fn hinted_get(self, key: Str, hint: &Cell<u16>) -> Value {
        let (shape, slot) = (self.shape(), usize::from(hint.get()));
        if shape.has_at(slot, key) {
            self.field(slot)
        } else if shape.is_dictionary() {
            self.hash_part().find_short(key).map_or(Value::NIL, |node| node.value())
        } else {
            shape.slot_of(key).inspect(|&slot| hint.set(slot as u16)).map_or(Value::NIL, |slot| self.field(slot))
        }
    }
}

impl Vm {
    /// Puts a table's field in `target`, and tells whether it could.
    #[inline(always)]
    pub(super) fn quick_field(&self, target: Slot, table: Table, key: Str, hint: &Cell<u16>) -> bool {
        let value = table.hinted_get(key, hint);
        if value.is_nil() && table.metatable().is_some() {
            return self.load_inherited(target, table, key);
        }
        target.set(value);
        true
    }

    #[inline(never)]
    fn load_inherited(&self, target: Slot, table: Table, key: Str) -> bool {
        self.inherited(table.into(), |parent| parent.get_short(key)).map(|value| target.set(value)).is_some()
    }

    /// Like [`Vm::quick_field`] for a method, which is usually one step away. That is the step that `hint` serves.
    #[inline(always)]
    pub(super) fn quick_method(&self, target: Slot, object: Value, key: Str, hint: &Cell<u16>) -> bool {
        let metatable = match object.as_table() {
            Some(table) => match (table.get_short(key), table.metatable()) {
                (own, Some(metatable)) if own.is_nil() => metatable,
                (own, _) => {
                    target.set(own);
                    return true;
                }
            },
            None => match self.metatable_of_other(object) {
                Some(metatable) => metatable,
                None => return false,
            },
        };
        self.metamethod_in(metatable, Event::Index)
            .as_table()
            .is_some_and(|class| self.quick_field(target, class, key, hint))
    }

    #[inline(always)]
    fn metatable_of_other(&self, object: Value) -> Option<Table> {
        match object.as_userdata() {
            Some(userdata) => userdata.metatable(),
            None => self.type_metatable(crate::Type::String).filter(|_| object.tag() == Tag::String),
        }
    }

    #[inline(always)]
    pub(super) fn quick_get(&self, target: Slot, table: Table, key: Value) -> bool {
        let value = if let Some(key) = key.as_integer() {
            table.get_integer(key)
        } else if let Some(key) = key.as_string().filter(|key| key.is_short()) {
            table.get_short(key)
        } else {
            table.get_other(key)
        };
        if value.is_nil() && !table.lacks_metamethod(Event::Index) {
            let name = key.as_string().filter(|key| key.is_short());
            return name.is_some_and(|name| self.load_inherited(target, table, name));
        }
        target.set(value);
        true
    }

    #[inline(always)]
    pub(super) fn quick_set_field(&mut self, object: Value, key: Str, hint: &Cell<u16>, value: Value) -> bool {
        let Some(table) = object.as_table() else { return false };
        if let Some(slot) = table.hinted_slot(key, hint)
            && !table.has_flag(flag::WATCHED | flag::FROZEN)
            && (table.lacks_metamethod(Event::NewIndex) || !table.field(slot).is_nil())
        {
            table.put_field(slot, value);
            self.barrier(table.object(), value);
            return true;
        }
        self.set_field_plainly(table, key, value)
    }

    #[inline(never)]
    pub(super) fn set_field_plainly(&mut self, table: Table, key: Str, value: Value) -> bool {
        self.metamethod(table.into(), Event::NewIndex).is_nil()
            && self.set_short(table, key, value, KeySource::Constant).is_ok()
    }

    #[inline(always)]
    pub(super) fn quick_set(&mut self, object: Value, key: Value, value: Value) -> bool {
        let Some(table) = object.as_table() else { return false };
        key.as_integer().is_some_and(|key| table.lacks_metamethod(Event::NewIndex) && self.array_set(table, key, value))
            || self.set_plainly(table, key, value)
    }

    #[inline(never)]
    fn set_plainly(&mut self, table: Table, key: Value, value: Value) -> bool {
        self.assigns_directly(table, |table| table.get(key)) && self.raw_set(table, key, value).is_ok()
    }

    /// A step of `next` or `ipairs` over a table, into its first two variables. The payload
    /// of its nil closing value is free to hold the position.
    #[inline(always)]
    pub(super) fn quick_iteration(slots: GenericLoop<Slot>, intrinsic: &Intrinsic) -> Option<()> {
        let (table, control) = (slots.state.get().as_table()?, slots.control.get());
        let (key, value) = match intrinsic {
            Intrinsic::IpairsStep => {
                let key = control.as_integer()?.wrapping_add(1);
                match table.get_integer(key) {
                    value if !value.is_nil() => (key.into(), value),
                    _ => table.lacks_metamethod(Event::Index).then_some((Value::NIL, Value::NIL))?,
                }
            }
            Intrinsic::Next if slots.closing.tag() == Tag::Nil => {
                return Self::quick_next(slots.closing, table, control);
            }
            _ => return None,
        };
        slots.variables.set(key);
        (slots.variables + 1).set(value);
        Some(())
    }

    /// In either layout, the variables follow the closing value.
    #[inline(never)]
    fn quick_next(closing: Slot, table: Table, control: Value) -> Option<()> {
        let mut position = table.position_past(control, closing.payload() as usize)?;
        let (key, value) = table.entry_from(&mut position).unwrap_or((Value::NIL, Value::NIL));
        closing.set_payload(position as u64);
        (closing + 1).set(key);
        (closing + 2).set(value);
        Some(())
    }
}
