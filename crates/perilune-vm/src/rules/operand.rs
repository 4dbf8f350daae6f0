//! Errors about an operand, which name the variable that it came from.

use crate::{Event, Held, Raised, Str, Tag, Value, Vm};
use perilune_bytecode::before_nul;
use perilune_bytecode::dialect::Naming;
use perilune_bytecode::names::{VariableName, register_name, upvalue_name};

/// Where the current instruction found a value.
#[derive(Clone, Copy)]
pub enum Operand {
    Register(u8),
    Upvalue(u8),
    /// It is the function that the instruction calls.
    Callee,
    Unnamed,
}

impl Value {
    /// What `type` calls the value.
    pub fn type_name(self) -> &'static str {
        self.as_userdata().and_then(|userdata| userdata.class?.type_name).unwrap_or(self.lua_type().name())
    }
}

impl Vm {
    /// A value's `__name`, where the dialect heeds that.
    pub(crate) fn declared_type_name(&self, value: Value) -> Option<Str> {
        self.metamethod(value, Event::Name).as_string().filter(|_| self.dialect.metatables_name_types)
    }

    /// What messages call a value's type: the `__name` of a table or userdata, if it has one.
    pub fn descriptive_type_name(&self, value: Value) -> Held<[u8]> {
        let name = self.declared_type_name(value).filter(|_| matches!(value.tag(), Tag::Table | Tag::Userdata));
        name.map_or(Held::text(value.type_name()), |name| name.held_bytes().part(before_nul))
    }

    /// " (local 'x')" and the like, or nothing.
    pub(super) fn operand_note(&self, operand: Operand) -> Vec<u8> {
        let naming = self.dialect.naming;
        let name = self.thread.frames().next().and_then(|frame| {
            let closure = frame.function().as_closure();
            match operand {
                Operand::Callee => {
                    frame.callee_name(naming).filter(|name| naming == Naming::Careful || name.is_in_source())
                }
                Operand::Register(register) => register_name(&closure?.proto.bytecode, frame.pc(), register, naming),
                Operand::Upvalue(index) => {
                    let name = upvalue_name(&closure?.proto.bytecode, index.into()).to_vec();
                    Some(VariableName { kind: "upvalue", name })
                }
                Operand::Unnamed => None,
            }
        });
        name.map_or(Vec::new(), |name| [b" (", name.kind.as_bytes(), b" '", &name.name, b"')"].concat())
    }

    /// "attempt to `action` a nil value (local 'x')".
    #[cold]
    pub fn operand_error(&mut self, value: Value, operand: Operand, action: &str) -> Raised {
        let (type_name, note) = (self.descriptive_type_name(value), self.operand_note(operand));
        if let (true, [_, _, variable @ .., _]) = (self.dialect.errors_name_variable_first, &note[..]) {
            let action = action.as_bytes();
            return self.runtime_error_of_parts(&[
                b"attempt to ",
                action,
                b" ",
                variable,
                b" (a ",
                &type_name,
                b" value)",
            ]);
        }
        self.runtime_error_of_parts(&[b"attempt to ", action.as_bytes(), b" a ", &type_name, b" value", &note])
    }
}
