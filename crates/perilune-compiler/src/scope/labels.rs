//! Labels, `goto` and `break`, which is a `goto` to a label that ends each loop.

use perilune_bytecode::puc::OpCode;

use super::{Block, Level, MAX_ENTRIES, Scopes};
use crate::emit::{Emitter, Jumps, Pc};
use crate::error::{Fault, Result};
use crate::symbol::{Symbol, Symbols};

pub(super) struct Label {
    name: Symbol,
    line: u32,
    pub pc: Pc,
    pub level: Level,
    /// The label of the same name in an enclosing function.
    hides: Option<usize>,
}

/// A jump to a label that has not appeared yet.
pub(super) struct Goto {
    pub name: Symbol,
    pub line: u32,
    pub jumps: Jumps,
    /// What is in scope at the jump, less the blocks that have ended since.
    pub level: Level,
    /// The lowest register to close in those blocks.
    pub lowest_open: Option<u8>,
    /// The registers of the variables in scope at the jump.
    registers: u8,
    /// The open `goto` before this one with the same name.
    earlier: Option<usize>,
}

impl Scopes {
    /// Where labels shadow, one in an enclosing block counts only once this block has ended without its own.
    fn visible_label(&mut self, name: Symbol, code: &Emitter) -> Option<&Label> {
        let first =
            if code.dialect.labels_shadow { self.block().first_label } else { self.function().body.first_label };
        self.label_named.get(name).filter(|&index| index >= first).map(|index| &self.labels[index])
    }

    pub fn goto(&mut self, name: Symbol, line: u32, code: &mut Emitter) -> Result {
        let Some(label) = self.visible_label(name, code) else {
            let jump = code.jump();
            return self.jump_forward(name, line, jump, code);
        };
        // A closure later in the block may yet capture one of the variables left behind.
        if code.variables() > label.level.registers {
            code.emit_abc(OpCode::Close, label.level.registers, 0, 0);
        }
        code.jump_to(label.pc)
    }

    /// Has `jumps` land on the label `name` when it appears.
    pub fn jump_forward(&mut self, name: Symbol, line: u32, jumps: Jumps, code: &Emitter) -> Result {
        self.add_goto(name, line, jumps, code)?;
        let earlier = self.goto_named.replace(name, Some(self.gotos.len() - 1));
        self.gotos.last_mut().into_iter().flatten().for_each(|goto| goto.earlier = earlier);
        Ok(())
    }

    pub(super) fn add_goto(&mut self, name: Symbol, line: u32, jumps: Jumps, code: &Emitter) -> Result {
        if self.open_gotos == MAX_ENTRIES {
            return Err(Fault::too_many("labels/gotos", MAX_ENTRIES));
        }
        self.open_gotos += 1;
        let level = self.level(code);
        self.gotos.push(Some(Goto {
            name,
            line,
            jumps,
            level,
            lowest_open: None,
            registers: level.registers,
            earlier: None,
        }));
        Ok(())
    }

    /// A label that `ends_block` is outside the scope of the block's variables.
    pub fn label(
        &mut self,
        name: Symbol,
        line: u32,
        ends_block: bool,
        code: &mut Emitter,
        symbols: &Symbols,
    ) -> Result {
        if let Some(Label { line, .. }) = self.visible_label(name, code) {
            let fault = Fault::semantic(format!("label '{}' already defined on line {line}", symbols.name(name)));
            return Err(fault.or_tersely(Fault::plain(format!("duplicate label '{}'", symbols.name(name)))));
        }
        let level = if ends_block { self.block().entry } else { self.level(code) };
        if code.dialect.jumps_close_for_themselves {
            return self.add_label(name, line, level, code).map(drop);
        }
        self.place_label(name, line, level, code, symbols).map(drop)
    }

    pub(super) fn add_label(&mut self, name: Symbol, line: u32, level: Level, code: &mut Emitter) -> Result<Pc> {
        if self.labels.len() == MAX_ENTRIES {
            return Err(Fault::too_many("labels/gotos", MAX_ENTRIES));
        }
        let pc = code.label();
        let hides = self.label_named.replace(name, Some(self.labels.len()));
        self.labels.push(Label { name, line, pc, level, hides });
        Ok(pc)
    }

    /// Lands this block's jumps to `name` here, and tells whether they needed a `Close`.
    pub(super) fn place_label(
        &mut self,
        name: Symbol,
        line: u32,
        level: Level,
        code: &mut Emitter,
        symbols: &Symbols,
    ) -> Result<bool> {
        let pc = self.add_label(name, line, level, code)?;
        let (mut lowest_open, mut first_intruder) = (None, None);
        while let Some(goto) = self.take_goto(name) {
            code.land(goto.jumps, pc)?;
            lowest_open = goto.lowest_open.into_iter().chain(lowest_open).min();
            if goto.level.variables < level.variables {
                first_intruder = Some(goto);
            }
        }
        if let Some(Goto { line, level, .. }) = first_intruder {
            let (label, local) = (symbols.name(name), symbols.name(self.variables[level.variables].name));
            let complaint = format!("jumps into the scope of local '{local}'");
            let fault = Fault::plain(format!("<goto {label}> at line {line} {complaint}"));
            return Err(fault.or_tersely(Fault::on_line(line, format!("<goto {label}> {complaint}"))));
        }
        let Some(lowest_open) = lowest_open else { return Ok(false) };
        // `luac` closes above the variables declared here, though a jump to the end of a block may have skipped
        // some. Where that would leave a variable open in a register about to be reused, we differ from it.
        let stays_open = lowest_open < code.variables() && !self.block_closes();
        code.emit_abc(OpCode::Close, if stays_open { lowest_open } else { code.variables() }, 0, 0);
        Ok(true)
    }

    /// Removes the current block's latest open jump to `name`.
    fn take_goto(&mut self, name: Symbol) -> Option<Goto> {
        let first = self.block().first_goto;
        let goto = self.gotos[self.goto_named.get(name).filter(|&index| index >= first)?].take()?;
        self.goto_named.replace(name, goto.earlier);
        self.open_gotos -= 1;
        Some(goto)
    }

    pub(super) fn hide_labels(&mut self, block: &Block) {
        for label in self.labels.drain(block.first_label..).rev() {
            self.label_named.replace(label.name, label.hides);
        }
    }

    /// The jumps still open at the end of a block leave it, and so pass its `Close` by.
    pub(super) fn carry_gotos_out(&mut self, block: &Block, lowest_open: Option<u8>) {
        while self.gotos.len() > block.first_goto && self.gotos.pop_if(|goto| goto.is_none()).is_some() {}
        for goto in self.gotos[block.first_goto..].iter_mut().flatten() {
            if goto.level.registers > block.entry.registers {
                goto.lowest_open = lowest_open.into_iter().chain(goto.lowest_open).min();
            }
            goto.level = block.entry;
        }
    }

    /// Sends the jumps that have left `ended` to the labels that the current block already has.
    pub(super) fn land_on_earlier_labels(&mut self, ended: &Block, code: &mut Emitter) -> Result {
        if self.labels.len() == self.block().first_label {
            return Ok(());
        }
        for index in (ended.first_goto..self.gotos.len()).rev() {
            let Some(name) = self.gotos[index].as_ref().map(|goto| goto.name) else { continue };
            let Some(&Label { pc, level: Level { registers, .. }, .. }) = self.visible_label(name, code) else {
                continue;
            };
            let Some(goto) = self.take_goto(name) else { continue };
            if goto.registers <= registers {
                code.land(goto.jumps, pc)?;
                continue;
            }
            let past = code.jump();
            code.land_here(goto.jumps)?;
            code.emit_abc(OpCode::Close, registers, 0, 0);
            code.jump_to(pc)?;
            code.land_here(past)?;
        }
        Ok(())
    }

    pub(super) fn check_no_open_gotos(&mut self, body: &Block, symbols: &Symbols) -> Result {
        let Some(Goto { name, line, .. }) = self.gotos.drain(body.first_goto..).flatten().next() else { return Ok(()) };
        Err(Fault::semantic(match name {
            Symbol::BREAK => format!("break outside loop at line {line}"),
            _ => format!("no visible label '{}' for <goto> at line {line}", symbols.name(name)),
        })
        .or_tersely(match name {
            Symbol::BREAK => Fault::on_line(line, "no loop to break"),
            _ => Fault::on_line(line, format!("undefined label '{}'", symbols.name(name))),
        }))
    }
}
