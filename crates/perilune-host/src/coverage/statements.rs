//! What bytecode tells of the source: which instructions stand for a line, and what functions are called.

use perilune_bytecode::instruction::{Operation, Source};
use perilune_bytecode::{Bytes, Constant, Prototype};

/// For each instruction, whether a run could count it. One that no path reaches, such as the return that the compiler
/// adds after the last `return`, would leave its line uncovered for ever.
pub fn countable(function: &Prototype) -> Vec<bool> {
    let mut reached = vec![false; function.length()];
    let mut waiting = vec![usize::from(function.is_vararg)];
    while let Some(pc) = waiting.pop() {
        if reached.get(pc).is_none_or(|&reached| reached) {
            continue;
        }
        reached[pc] = true;
        waiting.extend(function.instruction(pc).successors());
    }
    reached
}

/// For each function inside this one, the local or the field that it is stored in at once.
pub fn child_names(function: &Prototype) -> Vec<Option<Bytes>> {
    let mut names = vec![None; function.children.len()];
    for pc in 0..function.length() {
        let instruction = function.instruction(pc);
        let Operation::Closure { target, child } = instruction.operation else { continue };
        let key = match function.instruction(instruction.next).operation {
            Operation::Set { key: Source::Constant(key), value, .. } if value == Source::Register(target) => {
                function.constants.get(key as usize)
            }
            _ => None,
        };
        names[child as usize] = match key {
            Some(Constant::String(key)) => Some(key.clone()),
            _ => function.local_name(usize::from(target) + 1, instruction.next).map(Bytes::from),
        };
    }
    names
}
