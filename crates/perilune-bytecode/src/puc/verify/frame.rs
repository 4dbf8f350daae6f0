//! What is known of a frame's registers at one instruction, on every path that leads there.
//!
//! A register that the function has not written holds whatever an earlier frame left, which may be private to the
//! runtime or the host. So none is read, captured or marked to be closed. Nor is a register destroyed while an
//! upvalue or a `__close` still points to it, since that could read or replace what is put there.

use super::effects::effects;
use super::loops::hidden_state;
use super::registers::Registers;
use super::{Result, require};
use crate::puc::OpCode::*;
use crate::puc::Word;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Frame {
    /// Sure to hold a value of the program's.
    filled: Registers,
    /// Sure to hold a new table, to which nothing else refers.
    under_construction: Registers,
    /// May have an open upvalue.
    captured: Registers,
    /// May wait to be closed.
    closable: Registers,
}

/// The frame after an instruction, if it goes on to the next and if it goes elsewhere.
pub(super) struct After {
    pub next: Frame,
    pub jumped: Frame,
}

impl Frame {
    pub fn at_entry(parameters: u8) -> Frame {
        Frame { filled: Registers::below(parameters.into()), ..Frame::default() }
    }

    /// What holds where two paths meet.
    pub fn merge(self, other: Frame) -> Frame {
        Frame {
            filled: self.filled & other.filled,
            under_construction: self.under_construction & other.under_construction,
            captured: self.captured | other.captured,
            closable: self.closable | other.closable,
        }
    }

    fn forget(self, registers: Registers) -> Frame {
        Frame { filled: self.filled - registers, under_construction: self.under_construction - registers, ..self }
    }

    fn require_closed(self, registers: Registers) -> Result {
        require(!registers.overlaps(self.captured | self.closable), "open variable is overwritten")
    }

    /// Checks the instruction at `pc`. `captures` has the registers that each child captures.
    pub fn step(self, code: &[Word], pc: usize, captures: &[Registers], loops_close: bool) -> Result<After> {
        let (instruction, effects) = (code[pc], effects(code, pc));
        let (opcode, a) = (instruction.opcode(), usize::from(instruction.a()));
        let captured = if opcode == Closure { captures[instruction.bx() as usize] } else { Registers::NONE };
        // A local function captures the register that it is about to be put in.
        let shared = effects.reads | (captured - effects.writes);
        require(self.filled.includes(shared | effects.container), "register is read before it is written")?;

        let mut frame = Frame { captured: self.captured | captured, ..self.forget(effects.destroys | effects.writes) };
        frame.require_closed(effects.destroys)?;
        frame.filled = frame.filled | effects.writes;
        frame.under_construction = frame.under_construction - shared;
        match opcode {
            NewTable | NewTableWide => {
                frame.under_construction = frame.under_construction | (effects.writes - frame.captured)
            }
            SetList | SetListWide => {
                require(frame.under_construction.includes(effects.container), "list without a new table")?
            }
            TailCall => require(frame.closable == Registers::NONE, "tail call leaves variables open")?,
            Close => {
                frame.captured = frame.captured & Registers::below(a);
                frame.closable = frame.closable & Registers::below(a);
            }
            TForPrep if !loops_close => frame.require_closed(Registers::from(a + 3))?,
            Tbc | TForPrep | TForPrepCompact => {
                let register = match opcode {
                    Tbc => a,
                    TForPrep => a + 3,
                    _ => a + 2,
                };
                frame.require_closed(Registers::from(register))?;
                frame.closable = frame.closable | Registers::one(register);
            }
            _ => {}
        }
        // The tiers leave different things in the registers of a loop that has ended.
        let ended = || frame.forget(Registers::from(a));
        Ok(match opcode {
            TestSet => After { next: frame, jumped: Frame { filled: self.filled, ..frame } },
            ForPrep => After { next: frame.forget(hidden_state(instruction)), jumped: ended() },
            TForPrep => After { next: ended(), jumped: ended() },
            ForPrepCompact => After { next: frame.forget(Registers::span(a..a + 2)), jumped: ended() },
            TForPrepCompact => {
                let started = Frame { filled: ended().filled | Registers::one(a + 3), ..ended() };
                After { next: started, jumped: started }
            }
            ForLoop | TForLoop | ForLoopCompact | TForLoopCompact => After { next: ended(), jumped: frame },
            _ => After { next: frame, jumped: frame },
        })
    }
}
