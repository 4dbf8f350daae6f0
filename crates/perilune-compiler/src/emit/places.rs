//! Reading, assigning and indexing variables and tables.

use perilune_bytecode::puc::{OpCode, Word};

use super::expr::Value;
use super::{Emitter, Expr, Literal, Operand, Place};
use crate::error::Result;
use crate::symbol::Symbol;

/// A value that is about to be indexed.
#[derive(Clone, Copy)]
pub enum Indexable {
    Register(u8),
    Upvalue(u8),
    Varargs,
}

impl Emitter {
    /// Reads the expression, keeping its first value.
    #[inline]
    pub fn evaluate(&mut self, expr: Expr) -> Operand {
        match expr {
            Expr::Operand(operand) => operand,
            Expr::Place(place) | Expr::ReadOnly(_, place) => self.read(place).into(),
            Expr::Inlined(_, literal) => literal.into(),
            Expr::VarargParameter(_) => Operand::in_register(self.vararg_table()),
            Expr::Call(pc) => Operand::in_register(self.at(pc).a()),
            Expr::Vararg(pc) => Value::Unplaced(pc).into(),
        }
    }

    fn read(&mut self, place: Place) -> Value {
        let (op, b, c) = match place {
            Place::Local(register) => return Value::Register(register),
            Place::Upvalue(upvalue) => (OpCode::GetUpval, upvalue, 0),
            Place::UpvalueField { upvalue, key } => (OpCode::GetTabUp, upvalue, key),
            Place::Field { table, key } => {
                self.release(table);
                (OpCode::GetField, table, key)
            }
            Place::Item { table, index } => {
                self.release(table);
                (OpCode::GetI, table, index)
            }
            Place::Entry { table, key } => {
                self.release(table);
                self.release(key);
                (OpCode::GetTable, table, key)
            }
            Place::VarargEntry { key } => {
                self.release(key);
                (OpCode::GetVarg, self.draft.param_count, key)
            }
        };
        Value::Unplaced(self.emit_abc(op, 0, b, c))
    }

    /// Stores the expression's first value. `luac` passes a bare `<const>` variable to a table in a register.
    pub fn assign_expr(&mut self, place: Place, expr: Expr) -> Result {
        let operand = match expr {
            Expr::Inlined(..) if !matches!(place, Place::Local(_)) => Operand::in_register(self.push(expr)?),
            _ => self.evaluate(expr),
        };
        self.assign(place, operand)
    }

    /// Stores the operand and frees it. The registers that the place uses stay taken.
    pub fn assign(&mut self, place: Place, operand: Operand) -> Result {
        let (op, a, b) = match place {
            Place::Local(register) => {
                self.release_value(operand.value);
                return self.put(operand, register);
            }
            Place::Upvalue(upvalue) => {
                let register = self.register_of(operand)?;
                self.emit_abc(OpCode::SetUpval, register, upvalue, 0);
                self.release(register);
                return Ok(());
            }
            Place::UpvalueField { upvalue, key } => (OpCode::SetTabUp, upvalue, key),
            Place::Field { table, key } => (OpCode::SetField, table, key),
            Place::Item { table, index } => (OpCode::SetI, table, index),
            Place::Entry { table, key } => (OpCode::SetTable, table, key),
            Place::VarargEntry { key } => (OpCode::SetTable, self.vararg_table(), key),
        };
        self.emit_with_operand(op, a, b, operand)
    }

    /// Emits an instruction whose operand C is a constant or a register, and frees that register.
    pub(super) fn emit_with_operand(&mut self, op: OpCode, a: u8, b: u8, operand: Operand) -> Result {
        if let Some(constant) = self.pool_in_byte(&operand)? {
            self.emit(Word::abck(op, a, b, constant, true));
        } else {
            let register = self.register_of(operand)?;
            self.emit_abc(op, a, b, register);
            self.release(register);
        }
        Ok(())
    }

    pub fn indexable(&mut self, expr: Expr) -> Result<Indexable> {
        match expr {
            Expr::Place(Place::Upvalue(upvalue)) | Expr::ReadOnly(_, Place::Upvalue(upvalue)) => {
                Ok(Indexable::Upvalue(upvalue))
            }
            Expr::VarargParameter(_) => Ok(Indexable::Varargs),
            _ => {
                let operand = self.evaluate(expr);
                self.register_of(operand).map(Indexable::Register)
            }
        }
    }

    /// Evaluates a key so that it has no jumps left, since the table may yet have to be loaded after it.
    pub fn key(&mut self, expr: Expr) -> Result<Operand> {
        let key = self.evaluate(expr);
        if key.has_exits() || matches!(key.value, Value::Comparison(_)) {
            return self.register_of(key).map(Operand::in_register);
        }
        Ok(key)
    }

    pub fn index(&mut self, table: Indexable, key: Operand) -> Result<Place> {
        let (pooled, is_short) = match key.value {
            Value::Literal(text @ Literal::String(symbol)) => (Some(self.pool(text)?), symbol.is_short()),
            _ => (None, false),
        };
        let field = pooled.filter(|_| is_short).and_then(|index| u8::try_from(index).ok());
        let table = match (table, field) {
            (Indexable::Upvalue(upvalue), Some(key)) => return Ok(Place::UpvalueField { upvalue, key }),
            (Indexable::Register(table), Some(key)) => return Ok(Place::Field { table, key }),
            (Indexable::Upvalue(upvalue), None) => self.push(Expr::Place(Place::Upvalue(upvalue)))?,
            (Indexable::Register(table), None) => table,
            (Indexable::Varargs, _) => return Ok(Place::VarargEntry { key: self.register_of(key)? }),
        };
        Ok(match key.integer().and_then(|integer| u8::try_from(integer).ok()) {
            Some(index) => Place::Item { table, index },
            None => Place::Entry { table, key: self.register_of(key)? },
        })
    }

    /// Has the program fail if the global `name`, which is at `place`, has a value.
    pub fn check_undefined(&mut self, name: Symbol, place: Place, line: u32) -> Result {
        let register = self.push(Expr::Place(place))?;
        self.move_last_to_line(line);
        let name = Some(self.pool(Literal::String(name))? + 1).filter(|&number| number <= Word::MAX_BX);
        self.emit_on_line(Word::abx(OpCode::ErrNNil, register, name.unwrap_or(0)), line);
        self.release(register);
        Ok(())
    }

    /// In a multiple assignment `variable` is stored before the `earlier` targets. Any of those that use it as a
    /// table or a key are given a copy of its old value.
    pub fn preserve_for(&mut self, earlier: &mut [Place], variable: Place) -> Result {
        let copy = self.top();
        let mut needed = false;
        let mut redirect = |register: &mut u8, assigned: u8| {
            if *register == assigned {
                (*register, needed) = (copy, true);
            }
        };
        for target in earlier {
            match (variable, &mut *target) {
                (Place::Local(local), Place::Field { table, .. } | Place::Item { table, .. }) => redirect(table, local),
                (Place::Local(local), Place::VarargEntry { key }) => redirect(key, local),
                (Place::Local(local), Place::Entry { table, key }) => {
                    redirect(table, local);
                    redirect(key, local);
                }
                (Place::Upvalue(assigned), &mut Place::UpvalueField { upvalue: mut table, key })
                    if table == assigned =>
                {
                    redirect(&mut table, assigned);
                    *target = Place::Field { table, key };
                }
                _ => {}
            }
        }
        if needed {
            self.push(Expr::Place(variable))?;
        }
        Ok(())
    }
}
