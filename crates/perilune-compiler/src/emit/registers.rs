//! The register stack, and putting values in it.

use perilune_bytecode::number::{Number, float_to_integer};
use perilune_bytecode::puc::{OpCode, Word};

use super::expr::Value;
use super::{Emitter, Expr, Jumps, Literal, Operand};
use crate::error::{Fault, Result};

/// What an operand can count. Not every dialect lets a function use the last.
const MAX_REGISTERS: usize = 255;

impl Emitter {
    /// The first free register.
    pub fn top(&self) -> u8 {
        self.draft.top
    }

    /// Frees every register from `top` up.
    pub fn truncate(&mut self, top: u8) {
        self.draft.top = top;
    }

    /// How many registers hold variables.
    pub fn variables(&self) -> u8 {
        self.draft.variables
    }

    pub fn set_variables(&mut self, count: u8) {
        self.draft.variables = count;
    }

    /// Makes the frame large enough for `count` more registers, and gives the end of them.
    pub fn make_room(&mut self, count: usize) -> Result<u8> {
        let end = usize::from(self.draft.top) + count;
        if end >= MAX_REGISTERS {
            self.check_last_register(end)?;
        }
        self.draft.max_stack = self.draft.max_stack.max(end as u8);
        Ok(end as u8)
    }

    #[cold]
    fn check_last_register(&self, end: usize) -> Result {
        if !self.dialect.limits_count_registers {
            return Err(Fault::near_token("function or expression needs too many registers")
                .or_tersely(Fault::near_token("function or expression too complex")));
        }
        if end > MAX_REGISTERS {
            Err(Fault::over_limit(self.draft.line_defined, "registers", MAX_REGISTERS))
        } else {
            Ok(())
        }
    }

    /// An operand holds one more than a count of values.
    pub fn check_value_count(&self, count: usize, what: &str) -> Result {
        if count < MAX_REGISTERS {
            Ok(())
        } else {
            Err(Fault::over_limit(self.draft.line_defined, what, MAX_REGISTERS))
        }
    }

    /// Takes `count` registers and gives the first.
    pub fn reserve(&mut self, count: usize) -> Result<u8> {
        let first = self.draft.top;
        self.draft.top = self.make_room(count)?;
        Ok(first)
    }

    /// Frees `register` if it is a temporary. Those freed for one instruction are the topmost, in any order.
    pub(super) fn release(&mut self, register: u8) {
        self.draft.top -= u8::from(register >= self.draft.variables);
    }

    pub(super) fn release_value(&mut self, value: Value) {
        if let Value::Register(register) = value {
            self.release(register);
        }
    }

    /// Puts the expression's first value in a new register on top of the stack.
    pub fn push(&mut self, expr: Expr) -> Result<u8> {
        let operand = self.evaluate(expr);
        self.push_operand(operand)
    }

    pub(super) fn push_operand(&mut self, operand: Operand) -> Result<u8> {
        self.release_value(operand.value);
        let register = self.reserve(1)?;
        self.put(operand, register)?;
        Ok(register)
    }

    /// The register that holds the operand: a variable's own if it is one, or else a temporary.
    pub fn register_of(&mut self, operand: Operand) -> Result<u8> {
        match operand.value {
            Value::Register(register) if !operand.has_exits() => Ok(register),
            _ => self.push_operand(operand),
        }
    }

    /// Brings every path of the operand together with its result in `register`.
    pub(super) fn put(&mut self, mut operand: Operand, register: u8) -> Result {
        let falls_through = match operand.value {
            Value::Comparison(jump) => {
                operand.if_true = self.join(operand.if_true, Jumps::single(jump))?;
                false
            }
            value => {
                self.load(value, register)?;
                true
            }
        };
        if operand.has_exits() { self.gather_exits(operand, register, falls_through) } else { Ok(()) }
    }

    fn gather_exits(&mut self, operand: Operand, register: u8, falls_through: bool) -> Result {
        let mut load_false = self.pc();
        if !(self.all_carry_values(operand.if_true) && self.all_carry_values(operand.if_false)) {
            let past_booleans = if falls_through { self.jump() } else { Jumps::NONE };
            load_false = self.emit_abc(OpCode::LFalseSkip, register, 0, 0);
            self.emit_abc(OpCode::LoadTrue, register, 0, 0);
            self.land_here(past_booleans)?;
        }
        let done = self.label();
        self.land_in_register(operand.if_false, register, done, load_false)?;
        self.land_in_register(operand.if_true, register, done, load_false + 1)
    }

    pub(super) fn load(&mut self, value: Value, register: u8) -> Result {
        match value {
            Value::Literal(literal) => self.load_literal(literal, register)?,
            Value::Pooled(index) => self.load_constant(index.into(), register),
            Value::Unplaced(pc) => self.at(pc).set_a(register),
            Value::Register(source) if source == register => {}
            Value::Register(source) => _ = self.emit_abc(OpCode::Move, register, source, 0),
            Value::Comparison(_) => unreachable!("a comparison is a jump, and has no value to load"),
        }
        Ok(())
    }

    fn load_literal(&mut self, literal: Literal, register: u8) -> Result {
        let direct = match literal {
            Literal::Nil => {
                self.load_nil(register, register);
                return Ok(());
            }
            Literal::Boolean(false) => Some(Word::abc(OpCode::LoadFalse, register, 0, 0)),
            Literal::Boolean(true) => Some(Word::abc(OpCode::LoadTrue, register, 0, 0)),
            Literal::Number(Number::Integer(integer)) => Word::asbx(OpCode::LoadI, register, integer),
            Literal::Number(Number::Float(float)) => {
                float_to_integer(float).and_then(|whole| Word::asbx(OpCode::LoadF, register, whole))
            }
            Literal::String(_) | Literal::Boxed { .. } => None,
        };
        if let Some(instruction) = direct {
            self.emit(instruction);
        } else {
            let index = self.pool(literal)?;
            self.load_constant(index, register);
        }
        Ok(())
    }

    pub(super) fn load_constant(&mut self, index: u32, register: u8) {
        if index <= Word::MAX_BX {
            self.emit(Word::abx(OpCode::LoadK, register, index));
        } else {
            self.emit(Word::abx(OpCode::LoadKX, register, 0));
            self.emit(Word::extra_arg(index));
        }
    }

    /// Clears `first..=last`, widening the instruction before if it clears a range that touches this one.
    fn load_nil(&mut self, first: u8, last: u8) {
        if let Some(previous) = self.extendable(OpCode::LoadNil) {
            let (previous_first, previous_last) = (previous.a(), previous.a() + previous.b());
            if first <= previous_last + 1 && previous_first <= last + 1 {
                let first = first.min(previous_first);
                *previous = Word::abc(OpCode::LoadNil, first, last.max(previous_last) - first, 0);
                return;
            }
        }
        self.emit_abc(OpCode::LoadNil, first, last - first, 0);
    }

    /// Has a call or `...` leave all its values on the stack, for the next instruction to take.
    pub fn push_all(&mut self, expr: Expr) -> Result {
        self.request_values(expr, 0)
    }

    /// Sets operand C of a call or `...`. The first of its values has a register afterwards.
    fn request_values(&mut self, expr: Expr, count_plus_one: u8) -> Result {
        match expr {
            Expr::Call(pc) => self.at(pc).set_c(count_plus_one),
            Expr::Vararg(pc) => {
                *self.at(pc) = Word::abc(OpCode::Vararg, self.reserve(1)?, self.at(pc).b(), count_plus_one)
            }
            _ => unreachable!("only a call or `...` has several values"),
        }
        Ok(())
    }

    /// Ends a list of `given` expressions, all pushed but the `last`, so that it fills `wanted` registers.
    pub fn push_adjusted(&mut self, last: Option<Expr>, given: usize, wanted: usize) -> Result {
        let missing = wanted.saturating_sub(given);
        if self.dialect.limits_count_registers {
            self.make_room(missing)?;
        }
        if let Some(multiple) = last.filter(Expr::is_multiple) {
            // Otherwise a count too large for the operand is too large for the frame, and fails below.
            if self.dialect.limits_count_registers {
                self.check_value_count(missing + 1, "multiple results")?;
            }
            self.request_values(multiple, ((wanted + 1).saturating_sub(given) + 1) as u8)?;
            self.reserve(missing)?;
        } else {
            if let Some(last) = last {
                self.push(last)?;
            }
            if missing > 0 {
                let first = self.reserve(missing)?;
                self.load_nil(first, self.draft.top - 1);
            }
        }
        self.draft.top -= given.saturating_sub(wanted) as u8;
        Ok(())
    }
}
