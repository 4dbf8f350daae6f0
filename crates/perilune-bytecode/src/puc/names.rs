//! Names for values in error messages and tracebacks, found by reading the code that produced them.

use crate::dialect::Naming;
use crate::names::{UNKNOWN, VariableName, upvalue_name};
use crate::number::ArithOp;
use crate::puc::{OpCode, Word};
use crate::{Constant, Prototype};

/// What `register` holds as the instruction at `pc` starts.
pub fn register_name(function: &Prototype, pc: usize, register: u8, naming: Naming) -> Option<VariableName> {
    match origin(function, pc, register, naming)? {
        Origin::Local(name) => Some(VariableName::new("local", name)),
        Origin::Upvalue(name) => Some(VariableName::new("upvalue", name)),
        Origin::String(text) => (naming == Naming::Careful).then(|| VariableName::new("constant", text)),
        Origin::Computed(pc) => lookup_name(function, pc, naming),
    }
}

/// The function that the instruction at `pc` calls.
pub fn called_name(function: &Prototype, pc: usize, naming: Naming) -> Option<VariableName> {
    use OpCode::*;
    let instruction = *function.code.get(pc)?;
    let event = match instruction.opcode().kin() {
        Call | TailCall => return register_name(function, pc, instruction.a(), naming),
        TForCall if naming == Naming::Nearest => return register_name(function, pc, instruction.a(), naming),
        TForCall => return Some(VariableName::new("for iterator", b"for iterator")),
        SelfCall | GetTabUp | GetTable | GetI | GetField => "index",
        SetTabUp | SetTable | SetI | SetField => "newindex",
        MmBin | MmBinI | MmBinK => ArithOp::from_event(instruction.c())?.name(),
        Unm => "unm",
        BNot => "bnot",
        Len => "len",
        Concat => "concat",
        Eq => "eq",
        Lt | LtI | GtI => "lt",
        Le | LeI | GeI => "le",
        Close | Return => "close",
        _ => return None,
    };
    let prefix = if naming == Naming::Nearest { "__" } else { "" };
    Some(VariableName::new("metamethod", [prefix, event].concat().as_bytes()))
}

enum Origin<'function> {
    Local(&'function [u8]),
    Upvalue(&'function [u8]),
    String(&'function [u8]),
    /// The result of the instruction at this position.
    Computed(usize),
}

/// Traces a register back through moves.
fn origin(function: &Prototype, mut pc: usize, mut register: u8, naming: Naming) -> Option<Origin<'_>> {
    loop {
        if let Some(name) = function.local_name(usize::from(register) + 1, pc) {
            return Some(Origin::Local(name));
        }
        pc = last_writer(&function.code, pc, register, naming)?;
        let instruction = function.code[pc];
        match instruction.opcode() {
            OpCode::Move if instruction.b() < instruction.a() => register = instruction.b(),
            OpCode::GetUpval => return Some(Origin::Upvalue(upvalue_name(function, instruction.b().into()))),
            OpCode::LoadK => return string_constant(function, instruction.bx()).map(Origin::String),
            OpCode::LoadKX => return string_constant(function, function.code.get(pc + 1)?.ax()).map(Origin::String),
            _ => return Some(Origin::Computed(pc)),
        }
    }
}

/// Names the result of the instruction at `pc`, if it indexes a table.
fn lookup_name(function: &Prototype, pc: usize, naming: Naming) -> Option<VariableName> {
    let instruction = function.code[pc];
    let constant_key = || string_constant(function, instruction.c().into()).unwrap_or(UNKNOWN);
    let register_key = || match origin(function, pc, instruction.c(), naming) {
        Some(Origin::String(text)) => text,
        _ => UNKNOWN,
    };
    let table_name = || match origin(function, pc, instruction.b(), naming) {
        Some(Origin::Local(name) | Origin::Upvalue(name)) => name,
        _ => UNKNOWN,
    };
    let has_string_key = || instruction.opcode() == OpCode::GetTable && register_key() != UNKNOWN;
    let entry = |table: &[u8], key| VariableName::new(if table == b"_ENV" { "global" } else { "field" }, key);
    Some(match instruction.opcode() {
        OpCode::GetTabUp => entry(upvalue_name(function, instruction.b().into()), constant_key()),
        OpCode::GetField => entry(table_name(), constant_key()),
        OpCode::GetTable | OpCode::GetI if naming == Naming::Nearest && !has_string_key() => return None,
        OpCode::GetTable => entry(table_name(), register_key()),
        OpCode::GetI => VariableName::new("field", b"integer index"),
        OpCode::SelfCall => VariableName::new("method", if instruction.k() { constant_key() } else { register_key() }),
        _ => return None,
    })
}

fn string_constant(function: &Prototype, index: u32) -> Option<&[u8]> {
    match function.constants.get(index as usize)? {
        Constant::String(text) => Some(text),
        _ => None,
    }
}

/// The last instruction before `pc` to write `register`, unless a jump may have passed over it.
fn last_writer(code: &[Word], pc: usize, register: u8, naming: Naming) -> Option<usize> {
    // A fallback runs because the instruction before it did not.
    let end = if code.get(pc)?.opcode().is_fallback() { pc.checked_sub(1)? } else { pc };
    let writer = code[..end].iter().rposition(|&instruction| writes(instruction, register))?;
    let passes_over = |(at, instruction): (usize, &Word)| {
        let target = (at + 1).wrapping_add_signed(instruction.sj() as isize);
        instruction.opcode() == OpCode::Jmp && writer < target && target <= end
    };
    (naming == Naming::Nearest || !code[..writer].iter().enumerate().any(passes_over)).then_some(writer)
}

/// Whether the instruction counts as writing `register`. It is Lua's reckoning, and not exact.
fn writes(instruction: Word, register: u8) -> bool {
    use OpCode::*;
    let Some(above_a) = register.checked_sub(instruction.a()) else { return false };
    match instruction.opcode().kin() {
        LoadNil => above_a <= instruction.b(),
        TForCall => above_a >= 2,
        Call | TailCall => true,
        SetUpval | SetTabUp | SetTable | SetI | SetField | SetList | MmBin | MmBinI | MmBinK => false,
        Eq | Lt | Le | EqK | EqI | LtI | LeI | GtI | GeI | Test | Jmp => false,
        Close | Tbc | Return | Return0 | Return1 | TForPrep | ExtraArg | ErrNNil => false,
        _ => above_a == 0,
    }
}
