//! `goto` and `break` where each jump closes what it leaves. It has room for a `Close` after it, and the two change
//! places if it needs one. That is known when the block of its label ends, so even a jump back waits until then.

use perilune_bytecode::puc::OpCode;

use super::Scopes;
use super::labels::{Goto, Label};
use crate::emit::Emitter;
use crate::error::{Fault, Result};
use crate::symbol::{Symbol, Symbols};

impl Scopes {
    pub fn note_break(&mut self) -> Result {
        let innermost = self.function().blocks.iter_mut().rfind(|block| block.is_loop);
        innermost.ok_or_else(|| Fault::near_token("break outside loop"))?.has_break = true;
        Ok(())
    }

    pub fn closing_jump(&mut self, name: Symbol, line: u32, code: &mut Emitter) -> Result {
        let jump = code.jump_with_room_to_close();
        self.add_goto(name, line, jump, code)
    }

    pub(super) fn end_block_with_closing_jumps(&mut self, code: &mut Emitter, symbols: &Symbols) -> Result<bool> {
        let (block, closes) = (*self.block(), self.block_has_open_variables());
        if closes {
            code.emit_abc(OpCode::Close, block.entry.registers, 0, 0);
        }
        if block.has_break {
            self.add_label(Symbol::BREAK, 0, block.entry, code)?;
        }
        self.land_closing_jumps(code, symbols)?;
        let lowest_open = self.hide_variables(block.entry, code);
        self.pop_block(lowest_open, code).map(|()| closes)
    }

    /// Sends the jumps in the block that is ending to those labels that it has.
    pub(super) fn land_closing_jumps(&mut self, code: &mut Emitter, symbols: &Symbols) -> Result {
        let block = *self.block();
        if self.labels.len() == block.first_label {
            return Ok(());
        }
        let closes = self.block_has_open_variables();
        for slot in &mut self.gotos[block.first_goto..] {
            let label = slot.as_ref().and_then(|goto| self.label_named.get(goto.name));
            let Some(label) = label.filter(|&index| index >= block.first_label) else { continue };
            let Some(Goto { name, line, mut jumps, level, lowest_open, .. }) = slot.take() else { continue };
            let Label { pc, level: there, .. } = self.labels[label];
            self.open_gotos -= 1;
            if level.variables < there.variables {
                let (label, variable) = (symbols.name(name), symbols.name(self.variables[level.variables].name));
                let message = format!("<goto {label}> at line {line} jumps into the scope of '{variable}'");
                return Err(Fault::semantic(message));
            }
            if lowest_open.is_some() || (closes && there.variables < level.variables) {
                jumps = code.close_before(jumps, there.registers);
            }
            code.land(jumps, pc)?;
        }
        Ok(())
    }
}
