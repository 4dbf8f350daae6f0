//! Which instructions of a function get traps.

use perilune_bytecode::Prototype;
use perilune_bytecode::instruction::Operation;

/// Whether both tiers always run the instruction as one of its own, with the frame set up.
fn stands_alone(function: &Prototype, pc: usize) -> bool {
    use Operation::*;
    let ends_test = pc > 0 && matches!(function.instruction(pc - 1).operation, Test { .. });
    let operation = function.instruction(pc).operation;
    !ends_test
        && !matches!(
            operation,
            Fallback { .. } | Padding | SetVarargsAside { .. } | GatherVarargs { .. } | TestGenericLoop { .. }
        )
}

/// Every place where a step can end.
pub fn all(function: &Prototype) -> Vec<usize> {
    (0..function.length()).filter(|&pc| stands_alone(function, pc)).collect()
}

/// Where a breakpoint on `line` stops: where the line is first reached, and where a loop on it starts a turn.
///
/// A line hook also fires when a statement comes back to its first line, as a call with arguments on other lines does.
/// That would stop twice for one statement.
pub fn of_line(function: &Prototype, line: u32) -> Vec<usize> {
    if function.line_defined != 0 && !(function.line_defined..=function.last_line_defined).contains(&line) {
        return Vec::new();
    }
    let lines: Vec<u32> = function.instruction_lines().collect();
    let is_on_line = |pc: usize| lines.get(pc) == Some(&line) && stands_alone(function, pc);
    let (mut places, mut seen, mut pending) = (Vec::new(), vec![false; function.length()], vec![0]);
    while let Some(pc) = pending.pop() {
        match seen.get_mut(pc).map(|seen| std::mem::replace(seen, true)) {
            Some(false) if is_on_line(pc) => places.push(pc),
            Some(false) => pending.extend(function.instruction(pc).successors()),
            _ => {}
        }
    }
    for pc in 0..function.length() {
        places.extend(function.instruction(pc).successors().filter(|&next| next <= pc && is_on_line(next)));
    }
    places.sort_unstable();
    places.dedup();
    places
}
