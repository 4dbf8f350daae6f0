//! The check that lets an interpreter run a loaded function without bounds checks.
//!
//! In a function that passes:
//! - every register, constant, upvalue and child that an instruction names exists, and each constant has the type
//!   that its instruction assumes (`operands`);
//! - control stays inside the code, and instructions that work as a pair are always run as one (`flow`);
//! - every return undoes the frame that was set up, and closes whatever may be open;
//! - a `for` loop is entered only at its start, and its hidden state is left alone (`loops`);
//! - a register is read only if the function has written it, and nothing has been built over it since; nothing is built
//!   over one that is still captured or waiting to be closed; registers are marked to be closed in rising order; and a
//!   list is stored only into a new table (`frame`);
//! - the debug tables describe only instructions and registers that exist.
//!
//! So such a function reaches no value that source code could not. Nothing is proved about the types of values, which
//! `debug.setlocal` can change anyway.

mod effects;
mod flow;
mod frame;
mod loops;
mod operands;
mod paths;
mod registers;

use crate::dialect::Dialect;
use crate::lines::ANCHORED;
use crate::puc::{OpCode, Word};
use crate::{MAX_CODE_LENGTH, Prototype};

type Result<T = ()> = std::result::Result<T, &'static str>;

fn require(condition: bool, complaint: &'static str) -> Result {
    if condition { Ok(()) } else { Err(complaint) }
}

/// Checks one function and its children's upvalue lists, but not their code. Takes linear time.
pub fn verify(function: &Prototype, dialect: &Dialect) -> Result {
    let loops_close = dialect.loops_have_closing_value;
    require(function.param_count <= function.max_stack, "too many parameters")?;
    require(function.upvalues.len() <= u8::MAX.into(), "too many upvalues")?;
    require(function.code.len() <= MAX_CODE_LENGTH, "too many instructions")?;
    let is_known = |instruction: &Word| instruction.checked_opcode().is_some_and(|op| dialect.chunk_format.has(op));
    let valid_opcodes = function.code.iter().all(is_known);
    require(valid_opcodes, "unknown opcode")?;
    flow::check(function)?;
    (0..function.code.len()).try_for_each(|pc| operands::check(function, pc))?;
    check_captures(function)?;
    check_returns(function, loops_close)?;
    loops::check(&function.code)?;
    paths::check(function, loops_close)?;
    check_lines(function)?;
    check_locals(function)
}

fn check_captures(function: &Prototype) -> Result {
    function.children.iter().flat_map(|child| &child.upvalues).try_for_each(|upvalue| {
        let available = if upvalue.in_stack { function.max_stack.into() } else { function.upvalues.len() };
        require(usize::from(upvalue.index) < available, "captured variable out of range")
    })
}

fn check_returns(function: &Prototype, loops_close: bool) -> Result {
    let marks = |opcode: OpCode| opcode == OpCode::Tbc || (opcode.kin() == OpCode::TForPrep && loops_close);
    let needs_close = function.code.iter().any(|instruction| marks(instruction.opcode()))
        || function.children.iter().flat_map(|child| &child.upvalues).any(|upvalue| upvalue.in_stack);
    let frame_shift = if function.sets_varargs_aside() { u32::from(function.param_count) + 1 } else { 0 };
    function.code.iter().try_for_each(|instruction| {
        let (closes, shift) = match instruction.opcode() {
            OpCode::Return | OpCode::TailCall => (instruction.k(), instruction.c().into()),
            OpCode::Return0 | OpCode::Return1 => (false, 0),
            _ => return Ok(()),
        };
        require(closes || !needs_close, "return leaves variables open")?;
        require(shift == frame_shift, "return does not match parameters")
    })
}

fn check_lines(function: &Prototype) -> Result {
    let lines = &function.lines;
    if lines.is_empty() {
        return Ok(());
    }
    let anchored = (0..).zip(&lines.steps).filter(|&(_, &step)| step == ANCHORED).map(|(pc, _)| pc);
    let is_valid = lines.steps.len() == function.code.len()
        && anchored.eq(lines.anchors.iter().map(|anchor| anchor.pc))
        && function.instruction_lines().all(|line| i32::try_from(line).is_ok());
    require(is_valid, "bad line information")
}

/// The debug library takes the nth variable in scope to be in the nth register.
fn check_locals(function: &Prototype) -> Result {
    if function.locals.is_empty() {
        return Ok(());
    }
    let mut changes = vec![0i64; function.code.len() + 1];
    for local in &function.locals {
        let (start, end) = (local.start_pc as usize, local.end_pc as usize);
        require(start <= end && end < changes.len(), "local variable's scope out of range")?;
        changes[start] += 1;
        changes[end] -= 1;
    }
    let mut in_scope = 0;
    changes.into_iter().try_for_each(|change| {
        in_scope += change;
        require(in_scope <= function.max_stack.into(), "more local variables than registers")
    })
}
