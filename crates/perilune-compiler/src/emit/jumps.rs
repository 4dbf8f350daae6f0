//! Jumps whose target is not known yet.

use perilune_bytecode::puc::{OpCode, Word};

use super::{Emitter, Pc};
use crate::error::{Fault, Result};

/// How many jumps to jumps are looked through. It also ends the search in an empty endless loop.
const MAX_HOPS: usize = 100;

/// A set of jumps that will share a target. Until then each points at the next, so that a set is two numbers, and
/// joining two takes constant time.
#[derive(Clone, Copy)]
#[must_use]
pub struct Jumps {
    first: Pc,
    last: Pc,
}

impl Jumps {
    pub const NONE: Self = Self { first: Pc::MAX, last: Pc::MAX };

    pub(super) fn single(pc: Pc) -> Self {
        Self { first: pc, last: pc }
    }

    pub(super) fn is_empty(self) -> bool {
        self.first == Pc::MAX
    }

    /// Takes one jump out of the set, after which it may be overwritten.
    fn pop(&mut self, code: &[Word]) -> Option<Pc> {
        let pc = (!self.is_empty()).then_some(self.first)?;
        self.first = if pc == self.last { Pc::MAX } else { target(code, pc) };
        Some(pc)
    }
}

fn target(code: &[Word], jump: Pc) -> Pc {
    (jump + 1).wrapping_add_signed(code[jump as usize].sj())
}

fn too_long() -> Fault {
    Fault::near_token("control structure too long")
}

fn aim(code: &mut [Word], jump: Pc, target: Pc) -> Result {
    code[jump as usize] = Word::jump(i64::from(target) - i64::from(jump) - 1).ok_or_else(too_long)?;
    Ok(())
}

/// Sends each jump that lands on a jump straight to where that one leads.
pub(super) fn shorten_chains(code: &mut [Word]) -> Result {
    for jump in 0..code.len() as Pc {
        let mut end = jump;
        for _ in 0..MAX_HOPS {
            if code[end as usize].opcode() != OpCode::Jmp {
                break;
            }
            end = target(code, end);
        }
        if code[jump as usize].opcode() == OpCode::Jmp {
            aim(code, jump, end)?;
        }
    }
    Ok(())
}

impl Emitter {
    /// The position of the next instruction, which jumps may now target.
    pub fn label(&mut self) -> Pc {
        self.draft.last_label = self.pc();
        self.pc()
    }

    pub fn jump(&mut self) -> Jumps {
        Jumps::single(self.emit_abc(OpCode::Jmp, 0, 0, 0))
    }

    /// A jump, and a `Close` that never runs unless [`Self::close_before`] makes it.
    pub fn jump_with_room_to_close(&mut self) -> Jumps {
        let jump = self.jump();
        self.emit_abc(OpCode::Close, 0, 1, 0);
        jump
    }

    /// Has such a jump close the variables from `level` up first.
    pub fn close_before(&mut self, jump: Jumps, level: u8) -> Jumps {
        *self.at(jump.first + 1) = *self.at(jump.first);
        *self.at(jump.first) = Word::abc(OpCode::Close, level, 0, 0);
        Jumps::single(jump.first + 1)
    }

    pub fn jump_to(&mut self, target: Pc) -> Result {
        let jump = self.jump();
        self.land(jump, target)
    }

    /// Emits a test and the jump it governs, and gives the position of the jump.
    pub(super) fn branch(&mut self, test: Word) -> Pc {
        self.emit(test);
        self.jump().first
    }

    pub fn join(&mut self, left: Jumps, right: Jumps) -> Result<Jumps> {
        if left.is_empty() || right.is_empty() {
            return Ok(if left.is_empty() { right } else { left });
        }
        aim(&mut self.draft.code, left.last, right.first)?;
        Ok(Jumps { first: left.first, last: right.last })
    }

    /// Aims `jumps` at a label where no value is wanted.
    pub fn land(&mut self, mut jumps: Jumps, target: Pc) -> Result {
        while let Some(jump) = jumps.pop(&self.draft.code) {
            self.carry(jump, None);
            aim(&mut self.draft.code, jump, target)?;
        }
        Ok(())
    }

    pub fn land_here(&mut self, jumps: Jumps) -> Result {
        let here = self.label();
        self.land(jumps, here)
    }

    /// Aims the jumps that carry a value at `done`, with it in `register`, and the others at `load_boolean`.
    pub(super) fn land_in_register(&mut self, mut jumps: Jumps, register: u8, done: Pc, load_boolean: Pc) -> Result {
        while let Some(jump) = jumps.pop(&self.draft.code) {
            let target = if self.carry(jump, Some(register)) { done } else { load_boolean };
            aim(&mut self.draft.code, jump, target)?;
        }
        Ok(())
    }

    pub(super) fn all_carry_values(&mut self, mut jumps: Jumps) -> bool {
        while let Some(jump) = jumps.pop(&self.draft.code) {
            if self.carrier(jump).is_none() {
                return false;
            }
        }
        true
    }

    pub(super) fn drop_carried_values(&mut self, mut jumps: Jumps) {
        while let Some(jump) = jumps.pop(&self.draft.code) {
            self.carry(jump, None);
        }
    }

    /// The `TestSet` that governs `jump`, if one does.
    fn carrier(&mut self, jump: Pc) -> Option<&mut Word> {
        Some(self.at(jump.checked_sub(1)?)).filter(|test| test.opcode() == OpCode::TestSet)
    }

    /// Has `jump` copy the value it tested to `destination`. False if it has no value.
    fn carry(&mut self, jump: Pc, destination: Option<u8>) -> bool {
        let Some(test) = self.carrier(jump) else { return false };
        match destination {
            Some(register) if register != test.b() => test.set_a(register),
            _ => *test = Word::abck(OpCode::Test, test.b(), 0, 0, test.k()),
        }
        true
    }

    /// Sets how far the `for` instruction at `pc` jumps; its opcode gives the direction.
    pub fn set_loop_distance(&mut self, pc: Pc, distance: u32) -> Result {
        if distance > Word::MAX_BX {
            return Err(too_long());
        }
        let instruction = self.at(pc);
        *instruction = Word::abx(instruction.opcode(), instruction.a(), distance);
        Ok(())
    }
}
