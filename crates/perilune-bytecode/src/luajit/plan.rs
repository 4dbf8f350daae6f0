//! What must be known of a function before it is translated.
//!
//! LuaJIT leaves a register free between a function and its arguments, and has one fewer in a generic `for`. Moving
//! values at run time would cost, and could not move an open list. So the registers are renumbered instead, over the
//! stretch of code that computes the arguments or is the loop. That rests on the order in which LuaJIT's compiler emits
//! things. Other code may come out with another meaning, or be refused by the verifier.

use std::ops::RangeInclusive;

use super::instruction::Instruction::{self, *};
use super::instruction::Operand;

/// More than any instruction can write up to.
const REGISTERS: usize = 2 * 256;
/// Each call or loop around an instruction has registers of its own.
const MAX_NESTING: usize = 256;

/// Within `code`, the registers from `first` on move by `distance`.
struct Shift {
    code: RangeInclusive<usize>,
    first: usize,
    distance: isize,
}

pub struct Plan {
    /// Those that have not begun, the next one last.
    coming: Vec<Shift>,
    current: Vec<Shift>,
    /// By instruction: whether the one register that it writes is sure to be the last that is in use.
    pub writes_top: Vec<bool>,
}

impl Plan {
    /// `captured` are the registers that some closure takes.
    pub fn new(code: &mut [Instruction], param_count: usize, captured: &[bool; 256]) -> Option<Plan> {
        return_in_place(code)?;
        let mut plan = Plan { coming: Vec::new(), current: Vec::new(), writes_top: vec![false; code.len()] };
        plan.find_generic_loops(code)?;
        let (mut writers, mut in_use) = ([None; REGISTERS], param_count);
        for pc in 0..code.len() {
            let written = code[pc].written();
            match code[pc] {
                Call { function, .. } | TailCall { function, .. } => {
                    let start = writers[function].max(writers[function + 1])?;
                    plan.coming.push(Shift {
                        code: join_method(code, start, function)..=pc,
                        first: function + 2,
                        distance: -1,
                    });
                    in_use = function;
                }
                // A `break` or a `goto` tells what is free at its label, and not here.
                Jump { .. } if pc == 0 || !code[pc - 1].is_test() => {}
                Concat { first: free, .. } | Jump { free, .. } | Mark { free } | EndNumericLoop { base: free } => {
                    in_use = in_use.min(free);
                }
                BeginGenericLoop { variables, count } => in_use = variables + count,
                CallIterator { variables, .. } => in_use = variables - 3,
                SetList { first, .. } => {
                    plan.writes_top[writers[first - 1]?] = true;
                    in_use = first;
                }
                // The items that the sizes count come after it.
                NewTable { items, keys, .. } if items + keys > 0 => in_use = written.end,
                _ => {}
            }
            // No table can be filled in a variable that a closure may see.
            let is_shared = matches!(code[pc], CopyTable { target, .. } if captured.get(target) == Some(&true));
            plan.writes_top[pc] = written.end >= in_use && !is_shared;
            in_use = in_use.max(written.end);
            writers[written].fill(Some(pc));
        }
        plan.coming.sort_by_key(|shift| std::cmp::Reverse(*shift.code.start()));
        Some(plan)
    }

    /// A loop starts with a jump to its call, which then goes back to just after that jump.
    fn find_generic_loops(&mut self, code: &mut [Instruction]) -> Option<()> {
        for pc in 0..code.len() {
            let CallIterator { variables, count } = code[pc] else { continue };
            let EndGenericLoop { body } = *code.get(pc + 1)? else { return None };
            let opening =
                code.get_mut(body.checked_sub(1)?).filter(|it| matches!(**it, Jump { to, .. } if to == pc))?;
            *opening = BeginGenericLoop { variables, count };
            self.coming.push(Shift { code: body..=pc + 1, first: variables, distance: 1 });
        }
        Some(())
    }

    /// Moves on to an instruction. They are visited in order.
    pub fn reach(&mut self, pc: usize) -> Option<()> {
        self.current.retain(|shift| shift.code.contains(&pc));
        while let Some(shift) = self.coming.pop_if(|shift| *shift.code.start() <= pc) {
            self.current.push(shift);
        }
        (self.current.len() <= MAX_NESTING).then_some(())
    }

    pub fn renumbered(&self, register: usize) -> usize {
        let applying = self.current.iter().filter(|shift| register >= shift.first);
        register.saturating_add_signed(applying.map(|shift| shift.distance).sum())
    }
}

/// Our returns close upvalues themselves, and must directly follow an open list. LuaJIT closes them first, on the way to
/// a return that may stand at the end of the function.
fn return_in_place(code: &mut [Instruction]) -> Option<()> {
    for pc in 0..code.len() {
        if let Close { to, .. } = code[pc]
            && code.get(to)?.leaves_function()
        {
            code[pc] = code[to];
        }
    }
    let mut is_target = vec![false; code.len()];
    for instruction in &*code {
        if let Jump { to, .. } | Close { to, .. } = *instruction {
            *is_target.get_mut(to)? = true;
        }
    }
    for pc in 1..code.len() {
        if code[pc].leaves_function() && code[pc - 1].leaves_function() && !is_target[pc] {
            code[pc] = Return { first: 0, count: Some(0) };
        }
    }
    Some(())
}

/// `found` gives a call its function. If that is a method, the object has been copied to its place just before, and the
/// two become one instruction. Gives the position from which on the arguments are computed.
fn join_method(code: &mut [Instruction], found: usize, function: usize) -> usize {
    let copies = |instruction, object| instruction == Load { target: function + 2, source: Operand::Register(object) };
    let (count, object, name) = match code[..=found] {
        [.., copy, Get { target, table: Some(object), key: name @ Operand::Object(_) }]
            if target == function && copies(copy, object) =>
        {
            (1, object, name)
        }
        [
            ..,
            copy,
            Load { target: key, source: name @ Operand::Object(_) },
            Get { target, table: Some(object), key: read },
        ] if target == function && copies(copy, object) && key == function + 3 && read == Operand::Register(key) => {
            (2, object, name)
        }
        _ => return found + 1,
    };
    code[found - count..found].fill(Mark { free: REGISTERS });
    code[found] = Method { target: function, object, name };
    found + 1
}
