//! Calls and `...`.

use perilune_bytecode::lua54::{OpCode, Word};

use super::{Emitter, Expr, Literal, Pc};
use crate::error::{Fault, Result};
use crate::symbol::Symbol;

/// Operand C of a call or `...` until more or fewer values are asked of it.
const ONE_RESULT: u8 = 2;

impl Emitter {
    pub fn vararg(&mut self) -> Result<Expr> {
        if !self.draft.is_vararg {
            return Err(Fault::near_token("cannot use '...' outside a vararg function"));
        }
        Ok(Expr::Vararg(self.emit_abc(OpCode::Vararg, 0, 0, ONE_RESULT)))
    }

    /// Pushes the object's method and then the object, and gives the method's register.
    pub fn push_method(&mut self, object: Expr, name: Symbol) -> Result<u8> {
        let object = self.evaluate(object);
        let object = self.register_of(object)?;
        self.release(object);
        let function = self.reserve(2)?;
        self.emit_with_operand(OpCode::SelfCall, function, object, Literal::String(name).into())?;
        Ok(function)
    }

    /// Calls `function` with the registers above it; `open` tells that the last argument left all its values.
    pub fn call(&mut self, function: u8, open: bool, line: u32) -> Expr {
        let slots = if open { 0 } else { self.top() - function };
        let pc = self.emit_on_line(Word::abc(OpCode::Call, function, slots, ONE_RESULT), line);
        self.truncate(function + 1);
        Expr::Call(pc)
    }

    pub fn discard_results(&mut self, call: Pc) {
        self.at(call).set_c(1);
    }

    pub fn make_tail_call(&mut self, call: Pc) {
        self.at(call).set_opcode(OpCode::TailCall);
    }
}
