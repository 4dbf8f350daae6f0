//! Any value as text.

use crate::{Event, Result, Str, Value, Variant, Vm};
use perilune_bytecode::before_nul;
use perilune_bytecode::dialect::AddressStyle;

impl Vm {
    /// [`Vm::display`] at a safepoint, where it can collect and try again.
    #[inline]
    pub fn display_retrying(&mut self, value: Value) -> Result<Str> {
        match self.metamethod(value, Event::ToString) {
            method if method.is_nil() => self.retrying([], |vm| vm.display_plainly(value)),
            method => self.display_by(method, value),
        }
    }

    /// `tostring`. The value must be reachable; the result is not rooted.
    pub fn display(&mut self, value: Value) -> Result<Str> {
        match self.metamethod(value, Event::ToString) {
            method if method.is_nil() => self.display_plainly(value),
            method => self.display_by(method, value),
        }
    }

    fn display_by(&mut self, method: Value, value: Value) -> Result<Str> {
        let text = self.call_back(method, &[value])?;
        if let Some(text) = text.as_string() {
            return Ok(text);
        }
        let text = self.retrying([], |vm| vm.coerce_to_string(text))?;
        text.ok_or_else(|| self.error("'__tostring' must return a string"))
    }

    /// For a value with no `__tostring`.
    pub fn display_plainly(&mut self, value: Value) -> Result<Str> {
        if let Some(text) = self.coerce_to_string(value)? {
            return Ok(text);
        }
        match value.variant() {
            Variant::Nil => self.new_string(b"nil"),
            Variant::Boolean(boolean) => self.new_string(if boolean { b"true" } else { b"false" }),
            _ => {
                if let Some(number) = self.builtin_number(value) {
                    return self.new_string(format!("function: builtin#{number}").as_bytes());
                }
                let name = self.declared_type_name(value);
                let name = name.as_ref().map_or(value.type_name().as_bytes(), |name| before_nul(name.bytes()));
                self.new_joined_string(&[name, b": ", self.address_text(value.to_pointer() as usize).as_bytes()])
            }
        }
    }

    pub fn address_text(&self, address: usize) -> String {
        match (self.dialect.address_style, address.checked_ilog(256)) {
            (AddressStyle::Shortest, _) => perilune_os::platform::pointer_text(address),
            (AddressStyle::WholeBytes, None) => "NULL".to_owned(),
            (AddressStyle::WholeBytes, Some(last)) => format!("0x{address:00$x}", 2 * last.max(3) as usize + 2),
        }
    }
}
