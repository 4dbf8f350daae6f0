//! Conditionals, loops and jumps.

use perilune_bytecode::number::Number;
use perilune_bytecode::puc::{OpCode, Word};

use super::Parser;
use crate::emit::{Jumps, Literal, Pc};
use crate::error::{Fault, Result};
use crate::lexer::Fixed;
use crate::scope::Attribute;
use crate::symbol::Symbol;

/// The values that start a generic `for`: iterator, state, control and closing value.
const GENERIC_STATE: usize = 4;
/// The registers that it needs above its hidden variables, to call its iterator.
const ITERATOR_CALL: usize = 3;

impl Parser<'_> {
    pub(super) fn if_statement(&mut self, line: u32) -> Result {
        let mut to_end = self.if_arm()?;
        while self.at(Fixed::Elseif) {
            let jump = self.if_arm()?;
            to_end = self.code.join(to_end, jump)?;
        }
        if self.accept(Fixed::Else)? {
            self.block()?;
        }
        self.expect_closing(Fixed::End, Fixed::If, line)?;
        self.code.land_here(to_end)
    }

    /// A condition and its block. Gives the jump past the later arms, if there is one.
    fn if_arm(&mut self) -> Result<Jumps> {
        self.advance()?;
        if self.lexer.dialect.jumps_close_for_themselves {
            let to_next_arm = self.loop_condition()?;
            self.expect(Fixed::Then)?;
            self.block()?;
            return self.end_arm(to_next_arm);
        }
        let condition = self.expression()?;
        self.expect(Fixed::Then)?;
        self.scopes.begin_block(&self.code);
        let to_next_arm = if self.at(Fixed::Break) {
            // The condition's own jumps can leave the loop.
            let line = self.line();
            let exits = self.code.jumps_if(condition, true)?;
            self.advance()?;
            self.scopes.jump_forward(Symbol::BREAK, line, exits, &self.code)?;
            let is_loose = self.lexer.dialect.has_loose_statements;
            while self.accept(Fixed::Semicolon)? && is_loose {}
            if self.at_end_of_scope() || !is_loose {
                self.end_block()?;
                return Ok(Jumps::NONE);
            }
            self.code.jump()
        } else {
            self.code.jumps_if(condition, false)?
        };
        self.statements()?;
        self.end_block()?;
        self.end_arm(to_next_arm)
    }

    fn end_arm(&mut self, to_next_arm: Jumps) -> Result<Jumps> {
        let to_end = if self.at(Fixed::Else) || self.at(Fixed::Elseif) { self.code.jump() } else { Jumps::NONE };
        self.code.land_here(to_next_arm)?;
        Ok(to_end)
    }

    fn loop_condition(&mut self) -> Result<Jumps> {
        let condition = self.expression()?;
        self.code.loop_condition(condition)
    }

    fn end_loop(&mut self) -> Result {
        self.scopes.end_loop(&mut self.code, &self.lexer.symbols)
    }

    /// Gives a loop's line an instruction that has no effect, where the dialect wants one there.
    fn mark_loop_line(&mut self, line: u32) -> Result {
        if self.lexer.dialect.loops_start_on_their_line && self.line() != line {
            self.code.make_room(1)?;
            self.code.emit_on_line(Word::abc(OpCode::LoadFalse, self.code.top(), 0, 0), line);
        }
        Ok(())
    }

    pub(super) fn while_loop(&mut self, line: u32) -> Result {
        self.advance()?;
        let start = self.code.label();
        let exits = self.loop_condition()?;
        if self.code.pc() == start {
            self.mark_loop_line(line)?;
        }
        self.scopes.begin_loop(&self.code);
        self.expect(Fixed::Do)?;
        self.block()?;
        self.code.jump_to(start)?;
        self.expect_closing(Fixed::End, Fixed::While, line)?;
        self.end_loop()?;
        self.code.land_here(exits)
    }

    pub(super) fn repeat_loop(&mut self, line: u32) -> Result {
        let start = self.code.label();
        self.scopes.begin_loop(&self.code);
        self.scopes.begin_block(&self.code);
        self.advance()?;
        self.mark_loop_line(line)?;
        self.statements()?;
        self.expect_closing(Fixed::Until, Fixed::Repeat, line)?;
        let mut again = self.loop_condition()?;
        if self.end_block()? {
            // The block's `Close` is on the way out only; going round again needs its own.
            let exit = self.code.jump();
            self.code.land_here(again)?;
            self.code.emit_abc(OpCode::Close, self.code.variables(), 0, 0);
            again = self.code.jump();
            self.code.land_here(exit)?;
        }
        self.code.land(again, start)?;
        self.end_loop()
    }

    pub(super) fn for_loop(&mut self, line: u32) -> Result {
        self.scopes.begin_loop(&self.code);
        self.advance()?;
        let name = self.name()?;
        if self.at(Fixed::Assign) {
            self.numeric_for(name, line)?;
        } else if self.at(Fixed::Comma) || self.at(Fixed::In) {
            self.generic_for(name)?;
        } else {
            return Err(Fault::near_token("'=' or 'in' expected"));
        }
        self.expect_closing(Fixed::End, Fixed::For, line)?;
        self.end_loop()
    }

    fn push_expression(&mut self) -> Result<u8> {
        let expr = self.expression()?;
        self.code.push(expr)
    }

    fn declare_hidden(&mut self, names: &[&str]) -> Result {
        names.iter().try_for_each(|name| {
            let name = self.lexer.symbols.intern(name.as_bytes());
            self.declare(name, Attribute::None)
        })
    }

    fn declare_first_variable(&mut self, name: Symbol) -> Result {
        self.declare(
            name,
            if self.lexer.dialect.loop_variables_are_constant { Attribute::Const } else { Attribute::None },
        )
    }

    fn variant(&self, op: OpCode) -> OpCode {
        self.lexer.dialect.chunk_format.variant(op)
    }

    fn numeric_for(&mut self, name: Symbol, line: u32) -> Result {
        let hidden = self.lexer.dialect.messages.numeric_loop_variables;
        self.declare_hidden(hidden)?;
        self.declare_first_variable(name)?;
        self.advance()?;
        let base = self.push_expression()?;
        self.expect(Fixed::Comma)?;
        self.push_expression()?;
        if self.accept(Fixed::Comma)? {
            self.push_expression()?;
        } else {
            self.code.push(Literal::Number(Number::Integer(1)).into())?;
        }
        self.activate(hidden.len())?;
        let prepare = self.for_body(OpCode::ForPrep, base, 1)?;
        self.loop_back(OpCode::ForLoop, base, prepare, line)
    }

    fn generic_for(&mut self, first_name: Symbol) -> Result {
        let base = self.code.top();
        let hidden = self.lexer.dialect.messages.generic_loop_variables;
        self.declare_hidden(hidden)?;
        let closes = self.lexer.dialect.loops_have_closing_value;
        if closes {
            self.scopes.set_attribute(Attribute::Close);
        }
        self.declare_first_variable(first_name)?;
        let mut names = 1;
        while self.accept(Fixed::Comma)? {
            let name = self.name()?;
            self.declare(name, Attribute::None)?;
            names += 1;
        }
        self.expect(Fixed::In)?;
        let line = self.line();
        let (last, count) = self.expression_list()?;
        self.code.push_adjusted(Some(last), count, GENERIC_STATE - usize::from(!closes))?;
        if !closes {
            self.code.push(Literal::Nil.into())?;
        }
        self.activate(hidden.len())?;
        self.code.truncate(self.code.variables());
        self.code.make_room(ITERATOR_CALL)?;
        let prepare = self.for_body(OpCode::TForPrep, base, names)?;
        self.code.emit_on_line(Word::abc(self.variant(OpCode::TForCall), base, 0, names as u8), line);
        self.loop_back(OpCode::TForLoop, base, prepare, line)
    }

    /// Emits the instruction that starts the loop, and the body. Gives the position of the former.
    fn for_body(&mut self, op: OpCode, base: u8, names: usize) -> Result<Pc> {
        self.expect(Fixed::Do)?;
        let prepare = self.code.emit(Word::abx(self.variant(op), base, 0));
        self.code.truncate(self.code.variables());
        self.scopes.begin_block(&self.code);
        self.activate(names)?;
        self.code.reserve(names)?;
        self.block()?;
        self.end_block()?;
        let end = self.code.label();
        self.code.set_loop_distance(prepare, end - prepare - 1)?;
        Ok(prepare)
    }

    fn loop_back(&mut self, op: OpCode, base: u8, prepare: Pc, line: u32) -> Result {
        let pc = self.code.emit_on_line(Word::abx(self.variant(op), base, 0), line);
        self.code.set_loop_distance(pc, pc - prepare)
    }

    pub(super) fn break_statement(&mut self, line: u32) -> Result {
        if self.lexer.dialect.jumps_close_for_themselves {
            self.scopes.note_break()?;
            self.advance()?;
            return self.scopes.closing_jump(Symbol::BREAK, line, &mut self.code);
        }
        self.advance()?;
        let jump = self.code.jump();
        self.scopes.jump_forward(Symbol::BREAK, line, jump, &self.code)
    }

    pub(super) fn goto_statement(&mut self, line: u32) -> Result {
        self.advance()?;
        let name_line = self.line();
        let name = self.name()?;
        if self.lexer.dialect.jumps_close_for_themselves {
            return self.scopes.closing_jump(name, line, &mut self.code);
        }
        self.scopes.goto(name, name_line, &mut self.code)
    }

    pub(super) fn label(&mut self, line: u32) -> Result {
        self.advance()?;
        let name = self.name()?;
        self.expect(Fixed::DoubleColon)?;
        // Statements that do nothing may stand between a label and the end of its block.
        let is_loose = self.lexer.dialect.has_loose_statements;
        while (is_loose && self.at(Fixed::Semicolon)) || self.at(Fixed::DoubleColon) {
            self.statement()?;
        }
        let ends_block = self.at_end_of_scope();
        self.scopes.label(name, line, ends_block, &mut self.code, &self.lexer.symbols)
    }
}
