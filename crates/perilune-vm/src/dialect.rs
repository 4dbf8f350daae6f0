//! A state's dialect. The rules that differ ask for it; the libraries that differ are `perilune-ext`'s.

use crate::call::MAX_C_LEVELS;
use crate::{Event, Result, Status, Value, Vm};
use perilune_bytecode::dialect::{BoxedNumeral, Dialect};
use perilune_bytecode::number::{Number, NumberText};

/// Makes the cdata that a numeral stands for. It may allocate, and does nothing else.
pub type BoxNumeral = fn(&mut Vm, BoxedNumeral) -> Result<Value>;

impl Vm {
    #[inline]
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Makes the state speak LuaJIT's dialect, before any chunk is loaded.
    pub fn use_luajit_dialect(&mut self, box_numeral: BoxNumeral) {
        (self.dialect, self.box_numeral) = (Dialect::LuaJit, Some(box_numeral));
    }

    /// A number as `tostring` writes it.
    #[inline(always)]
    pub fn number_text(&self, number: Number) -> NumberText {
        match number {
            Number::Float(float) if !self.dialect.is_luajit() => crate::numerals::local_text(float),
            _ => self.dialect.number_text(number),
        }
    }

    /// LuaJIT counts no levels, so there only the stacks' sizes should be felt.
    #[inline]
    pub(crate) fn c_level_limit(&self) -> u32 {
        if self.dialect.is_luajit() { 5000 } else { MAX_C_LEVELS }
    }

    /// The levels that count against a chunk's nesting.
    pub(crate) fn syntax_nesting(&self) -> u32 {
        if self.dialect.is_luajit() { 0 } else { self.c_levels }
    }

    /// Whether Lua 5.1 would ask `__eq` about two tables or two userdata. The runtime's own userdata are like cdata.
    pub(crate) fn share_equality(&self, left: Value, right: Value) -> bool {
        self.metamethod(left, Event::Eq).raw_equals(self.metamethod(right, Event::Eq))
            || [left, right].iter().all(|operand| operand.as_userdata().is_some_and(|it| it.class.is_some()))
    }

    pub(crate) fn boxed_constant(&mut self, numeral: BoxedNumeral) -> Result<Value> {
        match self.box_numeral {
            Some(box_numeral) => box_numeral(self, numeral),
            None => Err(self.raise_message(Status::Syntax, b"chunk needs the LuaJIT dialect")),
        }
    }
}
