//! Indexing and assignment, with their metamethods.

use super::chain::{ChainEnd, ChainReader, Direct, MAX_CHAIN, SHORT_CHAIN};
use super::{Operand, Outcome};
use crate::table::KeySource;
use crate::{Event, Raised, Result, Table, Value, Vm};
use std::convert::Infallible;

/// `object[key]`, for a table that has the key or has no metatable.
#[inline(always)]
pub fn index_plainly(object: Value, key: Value) -> Option<Value> {
    let table = object.as_table()?;
    Some(table.get(key)).filter(|value| !value.is_nil() || table.metatable().is_none())
}

impl Vm {
    /// `object[key]`.
    #[inline]
    pub fn index(&mut self, object: Value, key: impl Into<Value>) -> Result<Value> {
        let key = key.into();
        if let Some(value) = index_plainly(object, key) {
            return Ok(value);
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

    /// What `object`, which itself lacks a key, inherits through `__index` tables, in each of which `own` looks for the
    /// key. Nothing if that takes a function, another kind of value, a long chain or an error.
    #[inline(always)]
    pub fn inherited(&self, object: Value, own: impl Fn(Table) -> Value) -> Option<Value> {
        match (Direct { vm: self, event: Event::Index, own, passed: Err(()) }).follow(object, SHORT_CHAIN) {
            Ok(ChainEnd::Present(_, value)) => Some(value),
            Ok(ChainEnd::Absent(_)) => Some(Value::NIL),
            _ => None,
        }
    }

    /// Whether an assignment goes into the table itself. `own` gives what it has under the key.
    #[inline(always)]
    pub fn assigns_directly(&self, table: Table, own: impl FnOnce(Table) -> Value) -> bool {
        self.metamethod(table.into(), Event::NewIndex).is_nil() || !own(table).is_nil()
    }

    #[inline]
    fn follow_chain(&self, object: Value, event: Event, key: Value) -> ChainEnd {
        let own = |table: Table| table.get(key);
        let Ok(end) = Direct { vm: self, event, own, passed: Ok::<(), Infallible>(()) }.follow(object, MAX_CHAIN);
        end
    }

    /// The error of a chain that ends in no table and no function.
    #[cold]
    fn chain_error(&mut self, end: ChainEnd, event: Event, operand: Operand) -> Raised {
        match end {
            ChainEnd::NotIndexable { object, is_first } => {
                self.operand_error(object, if is_first { operand } else { Operand::Unnamed }, "index")
            }
            _ => self.runtime_error(self.dialect.messages.endless_chain[usize::from(event == Event::NewIndex)]),
        }
    }

    pub(crate) fn resolve_index(&mut self, object: Value, key: Value, operand: Operand) -> Result<Outcome> {
        if let Some(value) = object.as_table().map(|table| table.get(key)).filter(|value| !value.is_nil()) {
            return Ok(Outcome::Value(value));
        }
        match self.follow_chain(object, Event::Index, key) {
            ChainEnd::Present(_, value) => Ok(Outcome::Value(value)),
            ChainEnd::Absent(_) => Ok(Outcome::Value(Value::NIL)),
            ChainEnd::Call { handler, object } => Ok(Outcome::Call(handler, [object, key])),
            end => Err(self.chain_error(end, Event::Index, operand)),
        }
    }

    /// Stores, or returns the function to call and its first argument.
    #[inline]
    pub(crate) fn resolve_set_index(
        &mut self,
        object: Value,
        key: Value,
        value: Value,
        operand: Operand,
        source: KeySource,
    ) -> Result<Option<(Value, Value)>> {
        let table = match object.as_table().filter(|&table| self.assigns_directly(table, |table| table.get(key))) {
            Some(table) => table,
            None => match self.follow_chain(object, Event::NewIndex, key) {
                ChainEnd::Present(table, _) | ChainEnd::Absent(table) => table,
                ChainEnd::Call { handler, object } => return Ok(Some((handler, object))),
                end => return Err(self.chain_error(end, Event::NewIndex, operand)),
            },
        };
        match key.as_string().filter(|key| key.is_short()) {
            Some(key) => self.set_short(table, key, value, source)?,
            None => self.raw_set(table, key, value)?,
        }
        Ok(None)
    }
}
