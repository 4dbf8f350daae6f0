//! What may be open at each instruction: registers that a closure has captured, or that wait to be closed.
//!
//! A call builds its frame from register A upwards, and puts there what is not a Lua value. An upvalue or a
//! `__close` that still pointed there could read or replace it. The other checks have already passed.
//!
//! A block is walked again only when a register joins one of its two sets, which bounds the work by a constant
//! times the size of the code. Compiled code settles in a pass or two.

use std::collections::BTreeSet;

use super::{Result, require};
use crate::OpCode::*;
use crate::{Instruction, Prototype};

#[derive(Clone, Copy, Default, PartialEq)]
struct Registers([u64; 4]);

impl Registers {
    fn with(mut self, register: usize) -> Self {
        self.0[register / 64] |= 1 << (register % 64);
        self
    }

    fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    fn below(self, limit: usize) -> Self {
        Self(std::array::from_fn(|word| match limit.saturating_sub(word * 64) {
            64.. => self.0[word],
            bits => self.0[word] & ((1 << bits) - 1),
        }))
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Open {
    captured: Registers,
    closable: Registers,
}

impl Open {
    fn union(self, other: Self) -> Self {
        Self { captured: self.captured.union(other.captured), closable: self.closable.union(other.closable) }
    }

    fn below(self, limit: usize) -> Self {
        Self { captured: self.captured.below(limit), closable: self.closable.below(limit) }
    }

    fn require_below(self, limit: usize) -> Result {
        require(self.below(limit) == self, "open variable is overwritten")
    }

    /// Checks `instruction`, and gives what is open after it.
    fn step(self, instruction: Instruction, captures: &[Registers]) -> std::result::Result<Self, &'static str> {
        let a = usize::from(instruction.a());
        let mark =
            |register| self.require_below(register).map(|()| Self { closable: self.closable.with(register), ..self });
        match instruction.opcode() {
            Closure => return Ok(Self { captured: self.captured.union(captures[instruction.bx() as usize]), ..self }),
            Close => return Ok(self.below(a)),
            Tbc => return mark(a),
            TForPrep => return mark(a + 3),
            Call | Concat => self.require_below(a)?,
            Vararg if instruction.c() == 0 => self.require_below(a)?,
            TForCall => self.require_below(a + 4)?,
            TailCall => {
                self.require_below(a)?;
                require(self.closable == Registers::default(), "tail call leaves variables open")?;
            }
            _ => {}
        }
        Ok(self)
    }
}

/// Whether the instruction at `pc` can go on to the next, and where else it can go.
fn successors(instruction: Instruction, pc: usize) -> (bool, Option<usize>) {
    let (next, distance) = (pc + 1, instruction.bx() as usize);
    match instruction.opcode() {
        Return | Return0 | Return1 | TailCall => (false, None),
        Jmp => (false, Some(next.wrapping_add_signed(instruction.sj() as isize))),
        LFalseSkip => (false, Some(next + 1)),
        ForPrep => (true, Some(next + distance + 1)),
        TForPrep => (false, Some(next + distance)),
        ForLoop | TForLoop => (true, Some(next - distance)),
        op => (true, op.is_test().then_some(next + 1)),
    }
}

pub(super) fn check(function: &Prototype) -> Result {
    let code = &function.code[..];
    let captured_by = |child: &Prototype| {
        let captured = child.upvalues.iter().filter(|upvalue| upvalue.in_stack);
        captured.fold(Registers::default(), |set, upvalue| set.with(upvalue.index.into()))
    };
    let captures: Vec<_> = function.children.iter().map(|child| captured_by(child)).collect();

    let targets = code.iter().enumerate().filter_map(|(pc, &instruction)| successors(instruction, pc).1);
    let mut starts: Vec<usize> = targets.chain([0]).collect();
    starts.sort_unstable();
    starts.dedup();
    let mut entries = vec![None; starts.len()];
    entries[0] = Some(Open::default());

    // Taking the earliest block first lets forward paths meet before their successor is walked.
    let mut pending = BTreeSet::from([0]);
    while let Some(block) = pending.pop_first() {
        let mut open = entries[block].expect("a pending block has been reached");
        let mut reach = |block: usize, open: Open| {
            let merged = Some(open.union(entries[block].unwrap_or_default()));
            if std::mem::replace(&mut entries[block], merged) != merged {
                pending.insert(block);
            }
        };
        for (pc, &instruction) in code.iter().enumerate().skip(starts[block]) {
            if starts.get(block + 1) == Some(&pc) {
                reach(block + 1, open);
                break;
            }
            open = open.step(instruction, &captures)?;
            let (goes_on, target) = successors(instruction, pc);
            if let Some(target) = target {
                reach(starts.partition_point(|&start| start < target), open);
            }
            if !goes_on {
                break;
            }
        }
    }
    Ok(())
}
