//! The hidden state of `for` loops. Compiled code counts on its types, so a loop is entered only at its start, and
//! nothing inside overwrites that state.

use super::effects::effects;
use super::flow::{loop_end, successors};
use super::registers::Registers;
use super::{Result, require};
use crate::puc::OpCode::{ForPrep, TForPrep};
use crate::puc::Word;

#[derive(Clone, Copy)]
struct Loop {
    /// The instructions that start it and jump back.
    start: usize,
    end: usize,
    /// Its own state, and that of the loops around it.
    hidden: Registers,
}

/// The registers that hold the state of the loop which `instruction` starts.
pub(super) fn hidden_state(instruction: Word) -> Registers {
    let first = usize::from(instruction.a());
    Registers::span(first..first + if instruction.opcode() == TForPrep { 4 } else { 3 })
}

pub(super) fn check(code: &[Word]) -> Result {
    let mut around: Vec<Loop> = Vec::new();
    // By instruction: the innermost loop that it is in, from after its start to its end.
    let mut innermost = Vec::with_capacity(code.len());
    for (pc, &instruction) in code.iter().enumerate() {
        around.pop_if(|inner| inner.end < pc);
        let outer = around.last().copied();
        innermost.push(outer.map(|outer| (outer.start as u32, outer.end as u32)));
        if let Some(outer) = outer {
            let effects = effects(code, pc);
            require(!outer.hidden.overlaps(effects.writes | effects.destroys), "loop state is overwritten")?;
        }
        if matches!(instruction.opcode().kin(), ForPrep | TForPrep) {
            let end = loop_end(code, pc).expect("`flow` has found the end");
            require(outer.is_none_or(|outer| end < outer.end), "loops overlap")?;
            let hidden = hidden_state(instruction) | outer.map_or(Registers::NONE, |outer| outer.hidden);
            around.push(Loop { start: pc, end, hidden });
        }
    }
    code.iter().enumerate().try_for_each(|(pc, &instruction)| {
        let entered = successors(instruction, pc).1.and_then(|target| innermost[target]);
        require(entered.is_none_or(|(start, end)| (start..=end).contains(&(pc as u32))), "jump into a loop")
    })
}
