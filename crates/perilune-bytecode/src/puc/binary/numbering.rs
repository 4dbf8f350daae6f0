//! The instructions of each format, and 5.5's numbers for them.

use super::ChunkFormat;
use crate::Prototype;
use crate::puc::OpCode::{self, *};
use crate::puc::Word;

/// What an instruction that has no opcode is read as, for the verifier to refuse.
const UNKNOWN: Word = Word(0x7f);

/// Indexed by the number in a chunk.
const OPCODES_55: [OpCode; 85] = {
    let mut opcodes = [GetVarg; 85];
    let mut number = 0;
    while number <= Vararg as usize {
        opcodes[number] = match OpCode::ALL[number] {
            ShrI => ShlI,
            ShlI => ShrI,
            other => ChunkFormat::Lua55.variant(other),
        };
        number += 1;
    }
    (opcodes[82], opcodes[83], opcodes[84]) = (ErrNNil, VarargPrepBlank, ExtraArg);
    opcodes
};

impl ChunkFormat {
    /// The opcode that does in this format what `op` does in 5.4's.
    #[inline]
    pub const fn variant(self, op: OpCode) -> OpCode {
        match (self, op) {
            (ChunkFormat::Lua55, NewTable) => NewTableWide,
            (ChunkFormat::Lua55, SetList) => SetListWide,
            (ChunkFormat::Lua55, ForLoop) => ForLoopCompact,
            (ChunkFormat::Lua55, ForPrep) => ForPrepCompact,
            (ChunkFormat::Lua55, TForPrep) => TForPrepCompact,
            (ChunkFormat::Lua55, TForCall) => TForCallCompact,
            (ChunkFormat::Lua55, TForLoop) => TForLoopCompact,
            (ChunkFormat::Lua55, VarargPrep) => VarargPrepBlank,
            _ => op,
        }
    }

    #[inline]
    pub(crate) fn has(self, op: OpCode) -> bool {
        match self {
            ChunkFormat::Lua54 => op <= ExtraArg,
            ChunkFormat::Lua55 => self.variant(op) == op,
        }
    }
}

/// The instruction that `stored` stands for, in a function whose parameters and flags have been read.
pub(super) fn read_55(stored: u32, function: &Prototype) -> Word {
    let mut word = Word(stored);
    let Some(&op) = OPCODES_55.get(stored as usize & 0x7f) else { return UNKNOWN };
    word.set_opcode(match op {
        Vararg if word.k() => VarargFromTable,
        VarargPrepBlank if function.gathers_varargs => VarargPrepTable,
        other => other,
    });
    match op {
        SelfCall => word.set_k(true),
        VarargPrepBlank => word.set_a(function.param_count),
        _ => {}
    }
    word
}

pub(super) fn write_55(mut word: Word) -> u32 {
    let number = match word.opcode().kin() {
        ShrI => ShlI as u32,
        ShlI => ShrI as u32,
        GetVarg => 81,
        ErrNNil => 82,
        VarargPrep => 83,
        ExtraArg => 84,
        other => other as u32,
    };
    match word.opcode().kin() {
        SelfCall => word.set_k(false),
        VarargPrep => word.set_a(0),
        _ => {}
    }
    word.0 & !0x7f | number
}
