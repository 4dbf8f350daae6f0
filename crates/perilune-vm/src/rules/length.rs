//! The length operator.

use super::{Operand, Outcome};
use crate::{Event, Result, Value, Vm};

impl Value {
    /// `#self`, if it certainly asks no metamethod.
    #[inline(always)]
    pub(crate) fn plain_length(self) -> Option<i64> {
        match self.as_table() {
            Some(table) => table.lacks_metamethod(Event::Len).then(|| table.length()),
            None => self.as_string().map(|string| string.len() as i64),
        }
    }
}

impl Vm {
    /// `#value`.
    pub fn length(&mut self, value: Value) -> Result<Value> {
        let outcome = self.resolve_length(value, Operand::Unnamed)?;
        self.settle(outcome)
    }

    pub(crate) fn resolve_length(&mut self, value: Value, operand: Operand) -> Result<Outcome> {
        if let Some(length) = value.plain_length() {
            return Ok(Outcome::Value(length.into()));
        }
        let handler = self.metamethod(value, Event::Len);
        match value.as_table() {
            _ if !handler.is_nil() && self.dialect.tables_have_length_metamethod => {
                Ok(Outcome::Call(handler, [value, value]))
            }
            None if !handler.is_nil() => Ok(Outcome::Call(handler, [value, Value::NIL])),
            Some(table) => Ok(Outcome::Value(table.length().into())),
            None => Err(self.operand_error(value, operand, "get length of")),
        }
    }
}
