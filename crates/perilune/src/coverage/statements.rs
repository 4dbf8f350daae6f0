//! What bytecode tells of the source: which instructions stand for a line, and what functions are called.

use perilune_bytecode::OpCode::*;
use perilune_bytecode::{Bytes, Constant, Prototype};

/// For each instruction, whether a run could count it. One that no path reaches, such as the return that the compiler
/// adds after the last `return`, would leave its line uncovered for ever.
pub fn countable(function: &Prototype) -> Vec<bool> {
    let mut reached = vec![false; function.code.len()];
    let mut waiting = vec![usize::from(function.is_vararg)];
    while let Some(pc) = waiting.pop() {
        if reached.get(pc).is_none_or(|&reached| reached) {
            continue;
        }
        reached[pc] = true;
        let instruction = function.code[pc];
        let jump_from = |pc: usize| (pc + 1).wrapping_add_signed(function.code[pc].sj() as isize);
        let distance = instruction.bx() as usize;
        match instruction.opcode() {
            Return | Return0 | Return1 | TailCall => {}
            Jmp => waiting.push(jump_from(pc)),
            LFalseSkip => waiting.push(pc + 2),
            ForPrep => waiting.extend([pc + 1, pc + 2 + distance]),
            TForPrep => waiting.push(pc + 1 + distance),
            ForLoop | TForLoop => waiting.extend([pc + 1, pc + 1 - distance]),
            opcode if opcode.is_test() => waiting.extend([pc + 2, jump_from(pc + 1)]),
            _ => {
                let next = function.code[pc + 1].opcode();
                waiting.push(pc + 1 + usize::from(next.is_fallback() || next == ExtraArg));
            }
        }
    }
    reached
}

/// For each function inside this one, the local or the field that it is stored in at once.
pub fn child_names(function: &Prototype) -> Vec<Option<Bytes>> {
    let mut names = vec![None; function.children.len()];
    for (pc, &[closure, next]) in function.code.array_windows().enumerate() {
        if closure.opcode() != Closure {
            continue;
        }
        let is_stored = matches!(next.opcode(), SetField | SetTabUp) && !next.k() && next.c() == closure.a();
        names[closure.bx() as usize] = match function.constants.get(usize::from(next.b())) {
            Some(Constant::String(key)) if is_stored => Some(key.clone()),
            _ => function.local_name(usize::from(closure.a()) + 1, pc + 1).map(Bytes::from),
        };
    }
    names
}
