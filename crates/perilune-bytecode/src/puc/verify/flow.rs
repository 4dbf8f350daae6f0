//! The order of instructions: pairs, jumps and loops.

use super::{Result, require};
use crate::Prototype;
use crate::number::ArithOp;
use crate::puc::OpCode::{self, *};
use crate::puc::Word;

pub(super) fn check(function: &Prototype) -> Result {
    let code = &function.code[..];
    // Every other instruction then has a successor, and so has every pair.
    let ends_in_return = code.last().is_some_and(|last| matches!(last.opcode(), Return | Return0 | Return1));
    require(ends_in_return, "code does not end in a return")?;
    for (pc, &instruction) in code.iter().enumerate() {
        let is_prologue = pc == 0 && function.is_vararg;
        require((instruction.opcode().kin() == VarargPrep) == is_prologue, "misplaced vararg preparation")?;
        match pc.checked_sub(1).map(|before| code[before]).filter(|&first| starts_pair(first)) {
            Some(first) => require(completes_pair(first, instruction), "broken pair of instructions")?,
            None => require(!only_ends_pair(instruction), "broken pair of instructions")?,
        }
        match instruction.opcode().kin() {
            Jmp => check_target(code, (pc + 1).wrapping_add_signed(instruction.sj() as isize))?,
            LFalseSkip => check_target(code, pc + 2)?,
            ForPrep | TForPrep => require(loop_end(code, pc).is_some(), "loop without an end")?,
            ForLoop | TForLoop => {
                let start = pc.checked_sub(instruction.bx() as usize);
                require(start.and_then(|start| loop_end(code, start)) == Some(pc), "loop without a start")?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_target(code: &[Word], target: usize) -> Result {
    let instruction = code.get(target).ok_or("jump out of range")?;
    let splits_pair = target > 0 && starts_pair(code[target - 1]) || takes_loaded_name(*instruction);
    require(!splits_pair && instruction.opcode().kin() != VarargPrep, "jump into a pair of instructions")
}

/// Where the loop that starts at `start` jumps back from, if its instructions agree.
pub(super) fn loop_end(code: &[Word], start: usize) -> Option<usize> {
    let prepare = code[start];
    let body_end = start + 1 + prepare.bx() as usize;
    let (end, op) = match prepare.opcode() {
        ForPrep => (body_end, ForLoop),
        TForPrep if code.get(body_end)?.opcode() == TForCall => (body_end + 1, TForLoop),
        ForPrepCompact => (body_end, ForLoopCompact),
        TForPrepCompact if code.get(body_end)?.opcode() == TForCallCompact => (body_end + 1, TForLoopCompact),
        _ => return None,
    };
    let back = code.get(end)?;
    (back.opcode() == op && back.a() == prepare.a() && back.bx() as usize == end - start).then_some(end)
}

/// Whether the instruction at `pc` can go on to the next, and where else it can go.
pub(super) fn successors(instruction: Word, pc: usize) -> (bool, Option<usize>) {
    let (next, distance) = (pc + 1, instruction.bx() as usize);
    match instruction.opcode().kin() {
        Return | Return0 | Return1 | TailCall => (false, None),
        Jmp => (false, Some(next.wrapping_add_signed(instruction.sj() as isize))),
        LFalseSkip => (false, Some(next + 1)),
        ForPrep => (true, Some(next + distance + 1)),
        TForPrep => (false, Some(next + distance)),
        ForLoop | TForLoop => (true, Some(next - distance)),
        op => (true, op.is_test().then_some(next + 1)),
    }
}

/// A method name that does not fit in operand C is loaded just before.
fn takes_loaded_name(instruction: Word) -> bool {
    instruction.opcode() == SelfCall && !instruction.k()
}

/// Whether the instruction leaves values up to the top of the stack.
fn leaves_open_values(instruction: Word) -> bool {
    instruction.opcode() == TailCall
        || matches!(instruction.opcode(), Call | Vararg | VarargFromTable) && instruction.c() == 0
}

fn takes_open_values(instruction: Word) -> bool {
    match instruction.opcode() {
        Call | TailCall | Return => instruction.b() == 0,
        SetList | SetListWide => instruction.count() == 0,
        _ => false,
    }
}

fn has_extra_arg(instruction: Word) -> bool {
    let op = instruction.opcode().kin();
    matches!(op, LoadKX | NewTable) || op == SetList && instruction.k()
}

fn starts_pair(instruction: Word) -> bool {
    let op = instruction.opcode();
    op.is_test()
        || (AddI..=Shr).contains(&op)
        || op.kin() == TForCall
        || has_extra_arg(instruction)
        || leaves_open_values(instruction)
}

fn only_ends_pair(instruction: Word) -> bool {
    let op = instruction.opcode();
    op.is_fallback() || matches!(op, ExtraArg | TForLoop | TForLoopCompact) || takes_open_values(instruction)
}

fn completes_pair(first: Word, second: Word) -> bool {
    match (first.opcode(), second.opcode()) {
        (op, Jmp) => op.is_test(),
        (_, ExtraArg) => has_extra_arg(first),
        (TForCall, TForLoop) | (TForCallCompact, TForLoopCompact) => first.a() == second.a(),
        (_, MmBin | MmBinI | MmBinK) => is_fallback_of(first, second),
        (TailCall, op) => op == Return && takes_open_values(second) && second.a() <= first.a(),
        // There may be no values, so a function or table has to lie below them.
        (_, op) => {
            let lies_below = second.a() < first.a() || op == Return && second.a() == first.a();
            leaves_open_values(first) && takes_open_values(second) && lies_below
        }
    }
}

fn is_fallback_of(arithmetic: Word, fallback: Word) -> bool {
    let Some(op) = ArithOp::from_event(fallback.c()) else { return false };
    let swapped = fallback.k();
    let same_operand = fallback.b() == arithmetic.c();
    let commutes = matches!(op, ArithOp::Add | ArithOp::Mul | ArithOp::BAnd | ArithOp::BOr | ArithOp::BXor);
    fallback.a() == arithmetic.b()
        && match (fallback.opcode(), arithmetic.opcode(), op) {
            (MmBinI, AddI, ArithOp::Add) => same_operand,
            (MmBinI, ShrI, ArithOp::Shr) => same_operand && !swapped,
            (MmBinI, ShlI, ArithOp::Shl) => same_operand && swapped,
            (MmBinI, AddI, ArithOp::Sub) | (MmBinI, ShrI, ArithOp::Shl) => {
                fallback.sb() == -arithmetic.sc() && !swapped
            }
            (MmBinK, opcode, _) => OpCode::on_constant(op) == Some(opcode) && same_operand && (commutes || !swapped),
            (MmBin, opcode, _) => OpCode::on_registers(op) == opcode && same_operand && !swapped,
            _ => false,
        }
}
