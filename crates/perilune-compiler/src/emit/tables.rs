//! Table constructors.

use perilune_bytecode::puc::{ChunkFormat, OpCode, Word};

use super::{Emitter, Pc};

impl Emitter {
    /// Leaves room for a `NewTable`, whose sizes are known only at the end of the constructor.
    pub fn begin_table(&mut self) -> Pc {
        let pc = self.emit_abc(OpCode::NewTable, 0, 0, 0);
        self.emit(Word::extra_arg(0));
        pc
    }

    /// How many items gather in registers before they are stored, in the table on top of the stack.
    pub fn batch_size(&self) -> u8 {
        match (self.dialect.chunk_format, u8::MAX - self.top()) {
            (ChunkFormat::Lua54, _) => 50,
            (_, free @ 160..) => free / 5,
            (_, 80..) => 10,
            _ => 1,
        }
    }

    pub fn end_table(&mut self, pc: Pc, table: u8, items: u32, keys: u32) {
        let keys_log = if keys == 0 { 0 } else { u64::from(keys).next_power_of_two().ilog2() as u8 + 1 };
        let op = self.dialect.chunk_format.variant(OpCode::NewTable);
        let (instruction, high) = Word::of_constructor(op, table, keys_log, items);
        *self.at(pc) = instruction;
        *self.at(pc + 1) = Word::extra_arg(high);
    }

    /// Moves `count` values from above `table`, or all that are there, into it after its first `stored` items.
    pub fn store_items(&mut self, table: u8, stored: u32, count: Option<u8>) {
        let op = self.dialect.chunk_format.variant(OpCode::SetList);
        let (instruction, high) = Word::of_constructor(op, table, count.unwrap_or(0), stored);
        self.emit(instruction);
        if high > 0 {
            self.emit(Word::extra_arg(high));
        }
        self.truncate(table + 1);
    }
}
