//! Indexing, assignment and length, with their metamethods.

use super::{Operand, Outcome};
use crate::table::KeySource;
use crate::{Event, Result, Str, Table, Value, Vm};

/// The longest chain of `__index` or `__newindex` tables.
const MAX_CHAIN: usize = 2000;

impl Vm {
    /// `object[key]`.
    #[inline]
    pub fn index(&mut self, object: Value, key: impl Into<Value>) -> Result<Value> {
        let key = key.into();
        if let Some(table) = object.as_table() {
            let value = table.get(key);
            if !value.is_nil() || table.metatable().is_none() {
                return Ok(value);
            }
        }
        let outcome = self.resolve_index(object, key, Operand::Unnamed)?;
        self.settle(outcome)
    }

    /// `object[key] = value`.
    pub fn set_index(&mut self, object: Value, key: impl Into<Value>, value: impl Into<Value>) -> Result<()> {
        let (key, value) = (key.into(), value.into());
        if let Some((function, object)) =
            self.resolve_set_index(object, key, value, Operand::Unnamed, KeySource::Computed)?
        {
            self.call_with(function, &[object, key, value], Some(0))?;
        }
        Ok(())
    }

    /// [`Vm::set_index`] at a safepoint, where it can collect and try again. `object` must be reachable.
    #[inline]
    pub fn set_index_retrying(&mut self, object: Value, key: impl Into<Value>, value: impl Into<Value>) -> Result<()> {
        let (key, value) = (key.into(), value.into());
        self.retrying([key, value], |vm| vm.set_index(object, key, value))
    }

    /// `#value`.
    pub fn length(&mut self, value: Value) -> Result<Value> {
        let outcome = self.resolve_length(value, Operand::Unnamed)?;
        self.settle(outcome)
    }

    /// What a table that lacks a short string inherits through `__index` tables. Nothing if that takes a function,
    /// another kind of value, or a long chain.
    #[inline]
    pub fn inherited_field(&self, mut metatable: Option<Table>, key: Str) -> Option<Value> {
        for _ in 0..16 {
            let handler = metatable.map_or(Value::NIL, |metatable| self.metamethod_in(metatable, Event::Index));
            let Some(parent) = handler.as_table() else { return handler.is_nil().then_some(Value::NIL) };
            let value = parent.get_short(key);
            if !value.is_nil() {
                return Some(value);
            }
            metatable = parent.metatable();
        }
        None
    }

    pub(crate) fn resolve_index(&mut self, mut object: Value, key: Value, mut operand: Operand) -> Result<Outcome> {
        for _ in 0..=MAX_CHAIN {
            let own = object.as_table().map(|table| table.get(key));
            if let Some(value) = own.filter(|value| !value.is_nil()) {
                return Ok(Outcome::Value(value));
            }
            let handler = self.metamethod(object, Event::Index);
            if handler.is_nil() {
                return own.map(Outcome::Value).ok_or_else(|| self.operand_error(object, operand, "index"));
            }
            if handler.is_function() {
                return Ok(Outcome::Call(handler, [object, key]));
            }
            (object, operand) = (handler, Operand::Unnamed);
        }
        Err(self.runtime_error("'__index' chain too long; possible loop"))
    }

    /// Stores, or returns the function to call and its first argument.
    #[inline]
    pub(crate) fn resolve_set_index(
        &mut self,
        mut object: Value,
        key: Value,
        value: Value,
        mut operand: Operand,
        source: KeySource,
    ) -> Result<Option<(Value, Value)>> {
        for _ in 0..MAX_CHAIN {
            let handler = self.metamethod(object, Event::NewIndex);
            if let Some(table) = object.as_table()
                && (handler.is_nil() || !table.get(key).is_nil())
            {
                match key.as_string().filter(|key| key.is_short()) {
                    Some(key) => self.set_short(table, key, value, source)?,
                    None => self.raw_set(table, key, value)?,
                }
                return Ok(None);
            }
            if handler.is_nil() {
                return Err(self.operand_error(object, operand, "index"));
            }
            if handler.is_function() {
                return Ok(Some((handler, object)));
            }
            (object, operand) = (handler, Operand::Unnamed);
        }
        Err(self.runtime_error("'__newindex' chain too long; possible loop"))
    }

    pub(crate) fn resolve_length(&mut self, value: Value, operand: Operand) -> Result<Outcome> {
        if let Some(string) = value.as_string() {
            return Ok(Outcome::Value((string.len() as i64).into()));
        }
        let handler = self.metamethod(value, Event::Len);
        match value.as_table() {
            _ if !handler.is_nil() => Ok(Outcome::Call(handler, [value, value])),
            Some(table) => Ok(Outcome::Value(table.length().into())),
            None => Err(self.operand_error(value, operand, "get length of")),
        }
    }
}
