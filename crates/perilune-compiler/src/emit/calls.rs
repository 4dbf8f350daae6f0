//! Calls and `...`.

use perilune_bytecode::puc::{ChunkFormat, OpCode, Word};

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
        let table = if self.dialect.names_varargs { self.draft.param_count } else { 0 };
        Ok(Expr::Vararg(self.emit_abc(OpCode::Vararg, 0, table, ONE_RESULT)))
    }

    /// The register of the table of extra arguments, which the function will now make.
    pub(super) fn vararg_table(&mut self) -> u8 {
        self.draft.gathers_varargs = true;
        self.draft.param_count
    }

    /// Pushes the object's method and then the object, and gives the method's register.
    pub fn push_method(&mut self, object: Expr, name: Symbol) -> Result<u8> {
        let object = self.evaluate(object);
        let object = self.register_of(object)?;
        self.release(object);
        let function = self.reserve(2)?;
        let key = Literal::String(name).into();
        // 5.5's instruction takes only a name that could be a field's.
        if self.dialect.chunk_format == ChunkFormat::Lua54 || (name.is_short() && self.pool_in_byte(&key)?.is_some()) {
            self.emit_with_operand(OpCode::SelfCall, function, object, key)?;
        } else {
            let key = self.push_operand(key)?;
            self.emit_abc(OpCode::Move, function + 1, object, 0);
            self.emit_abc(OpCode::GetTable, function, object, key);
            self.release(key);
        }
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
