//! Function definitions, and the main chunk.

use perilune_bytecode::Prototype;

use super::Parser;
use crate::emit::{Draft, Operand};
use crate::error::{Fault, Result};
use crate::lexer::{Fixed, Token};
use crate::scope::{Attribute, FunctionSummary};
use crate::symbol::Symbol;

impl Parser<'_> {
    pub(super) fn main_function(&mut self) -> Result<Prototype> {
        self.scopes.begin_function(0);
        self.code.prologue(true);
        self.advance()?;
        self.statements()?;
        if !matches!(self.token(), Token::EndOfInput) {
            return Err(super::missing_class("<eof>"));
        }
        let (draft, summary) = self.leave_function();
        self.assemble(draft, summary?, 0, if self.lexer.dialect.main_function_has_last_line { self.line() } else { 0 })
    }

    /// `function a.b:c() ... end`
    pub(super) fn function_statement(&mut self, line: u32) -> Result {
        self.advance()?;
        let mut target = self.variable()?;
        while self.at(Fixed::Dot) {
            target = self.field(target)?;
        }
        let is_method = self.at(Fixed::Colon);
        if is_method {
            target = self.field(target)?;
        }
        if self.lexer.dialect.semantic_errors_come_early {
            self.writable(target)?;
        }
        let closure = self.function_body(is_method, line)?;
        let place = self.writable(target)?;
        self.code.assign(place, Operand::in_register(closure))?;
        self.code.move_last_to_line(line);
        Ok(())
    }

    /// The name is in scope in the body, so that the function can call itself.
    pub(super) fn local_function(&mut self) -> Result {
        let name = self.name()?;
        self.declare(name, Attribute::None)?;
        self.activate(1)?;
        self.function_body(false, self.line())?;
        self.scopes.restart_last(&self.code);
        Ok(())
    }

    /// From the parameters to `end`. Gives the register of the closure, which is on top of the stack.
    pub(super) fn function_body(&mut self, is_method: bool, line: u32) -> Result<u8> {
        self.functions += 1;
        self.code.begin_function(line)?;
        self.scopes.begin_function(line);
        if self.lexer.dialect.functions_always_capture_environment {
            self.scopes.resolve(Symbol::ENV)?;
        }
        self.parameters(is_method)?;
        self.statements()?;
        let last_line = self.line();
        self.expect_closing(Fixed::End, Fixed::Function, line)?;
        self.finish_closure(line, last_line)
    }

    fn parameters(&mut self, is_method: bool) -> Result {
        self.expect(Fixed::OpenParen)?;
        if is_method {
            self.declare(Symbol::SELF, Attribute::None)?;
        }
        let (mut count, mut is_vararg) = (usize::from(is_method), false);
        let mut more = !self.at(Fixed::CloseParen);
        while more {
            if let Token::Name(name) = self.token() {
                self.advance()?;
                self.declare(name, Attribute::None)?;
                count += 1;
            } else if self.accept(Fixed::Ellipsis)? {
                is_vararg = true;
                self.vararg_parameter()?;
            } else {
                return Err(Fault::near_token("<name> or '...' expected"));
            }
            more = !is_vararg && self.accept(Fixed::Comma)?;
        }
        self.activate(count)?;
        self.code.prologue(is_vararg);
        self.activate((is_vararg && self.lexer.dialect.names_varargs).into())?;
        self.code.reserve(self.code.variables().into())?;
        self.expect(Fixed::CloseParen)
    }

    /// Where `...` may have a name, it has a variable even without one.
    fn vararg_parameter(&mut self) -> Result {
        if !self.lexer.dialect.names_varargs {
            return Ok(());
        }
        if let Token::Name(name) = self.token() {
            self.advance()?;
            return self.declare(name, Attribute::Varargs);
        }
        let hidden = self.lexer.symbols.intern(b"(vararg table)");
        self.declare(hidden, Attribute::None)
    }

    /// Out of line, to keep its large values off the stack while the body is compiled.
    #[inline(never)]
    fn finish_closure(&mut self, line: u32, last_line: u32) -> Result<u8> {
        let (draft, summary) = self.leave_function();
        // Running out of registers here is reported ahead of a fault in the child's jumps.
        let register = self.code.closure()?;
        let child = self.assemble(draft, summary?, line, last_line)?;
        self.code.add_child(child);
        Ok(register)
    }

    fn leave_function(&mut self) -> (Draft, Result<FunctionSummary>) {
        self.code.emit_return(self.code.variables(), Some(0));
        let summary = self.scopes.end_function(&mut self.code, &self.lexer.symbols);
        (self.code.end_function(), summary)
    }

    fn assemble(&self, mut draft: Draft, summary: FunctionSummary, line: u32, last_line: u32) -> Result<Prototype> {
        draft.gathers_varargs |= summary.shares_varargs;
        Ok(Prototype {
            source: Some(self.chunk_name.clone()),
            line_defined: line,
            last_line_defined: last_line,
            upvalues: summary.upvalues,
            locals: summary.locals,
            ..draft.finish(summary.needs_close, &self.lexer.symbols)?
        })
    }
}
