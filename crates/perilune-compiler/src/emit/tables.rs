//! Table constructors.

use perilune_bytecode::lua54::{OpCode, Word};

use super::{Emitter, Pc};

/// Splits a count between operand C and an `ExtraArg`.
fn split(count: u32) -> (u8, u32) {
    (count as u8, count >> 8)
}

impl Emitter {
    /// Leaves room for a `NewTable`, whose sizes are known only at the end of the constructor.
    pub fn begin_table(&mut self) -> Pc {
        let pc = self.emit_abc(OpCode::NewTable, 0, 0, 0);
        self.emit(Word::extra_arg(0));
        pc
    }

    pub fn end_table(&mut self, pc: Pc, table: u8, items: u32, keys: u32) {
        let keys_log = if keys == 0 { 0 } else { u64::from(keys).next_power_of_two().ilog2() as u8 + 1 };
        let (low, high) = split(items);
        *self.at(pc) = Word::abck(OpCode::NewTable, table, keys_log, low, high > 0);
        *self.at(pc + 1) = Word::extra_arg(high);
    }

    /// Moves `count` values from above `table`, or all that are there, into it after its first `stored` items.
    pub fn store_items(&mut self, table: u8, stored: u32, count: Option<u8>) {
        let (low, high) = split(stored);
        self.emit(Word::abck(OpCode::SetList, table, count.unwrap_or(0), low, high > 0));
        if high > 0 {
            self.emit(Word::extra_arg(high));
        }
        self.truncate(table + 1);
    }
}
