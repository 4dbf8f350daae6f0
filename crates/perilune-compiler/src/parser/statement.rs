//! Blocks, and the choice of statement.

use perilune_bytecode::dialect::Tokens;

use super::Parser;
use crate::emit::Expr;
use crate::error::Result;
use crate::lexer::{Fixed, Token};
use crate::symbol::Symbol;

impl Parser<'_> {
    /// Whether the block ends here, and its variables with it. Before `until` they live on.
    pub(super) fn at_end_of_scope(&self) -> bool {
        matches!(self.token(), Token::EndOfInput | Token::Fixed(Fixed::End | Fixed::Else | Fixed::Elseif))
    }

    fn at_end_of_block(&self) -> bool {
        self.at_end_of_scope() || self.at(Fixed::Until)
    }

    pub(super) fn block(&mut self) -> Result {
        self.scopes.begin_block(&self.code);
        self.statements()?;
        self.end_block().map(drop)
    }

    /// Tells whether the block had anything to close.
    pub(super) fn end_block(&mut self) -> Result<bool> {
        self.scopes.end_block(&mut self.code, &self.lexer.symbols)
    }

    pub(super) fn statements(&mut self) -> Result {
        if !self.lexer.dialect.has_loose_statements {
            return self.strict_statements();
        }
        let mut returned = false;
        while !(returned || self.at_end_of_block()) {
            returned = self.at(Fixed::Return);
            self.statement()?;
        }
        Ok(())
    }

    /// One `;` may end each, and `break` ends the block.
    #[inline(never)]
    fn strict_statements(&mut self) -> Result {
        let mut is_last = false;
        while !(is_last || self.at_end_of_block()) {
            let is_return = self.at(Fixed::Return);
            is_last = is_return || self.at(Fixed::Break);
            self.statement()?;
            if !is_return {
                self.accept(Fixed::Semicolon)?;
            }
        }
        Ok(())
    }

    pub(super) fn statement(&mut self) -> Result {
        let line = self.line();
        self.descend()?;
        match self.token() {
            Token::Fixed(Fixed::Semicolon) if self.lexer.dialect.has_loose_statements => self.advance(),
            Token::Fixed(Fixed::Do) => self.do_statement(line),
            Token::Fixed(Fixed::If) => self.if_statement(line),
            Token::Fixed(Fixed::While) => self.while_loop(line),
            Token::Fixed(Fixed::Repeat) => self.repeat_loop(line),
            Token::Fixed(Fixed::For) => self.for_loop(line),
            Token::Fixed(Fixed::Break) => self.break_statement(line),
            Token::Fixed(Fixed::Goto) => self.goto_statement(line),
            Token::Fixed(Fixed::DoubleColon) => self.label(line),
            Token::Fixed(Fixed::Return) => self.return_statement(),
            Token::Fixed(Fixed::Function) => self.function_statement(line),
            Token::Fixed(Fixed::Local) => {
                self.advance()?;
                if self.accept(Fixed::Function)? { self.local_function() } else { self.local_variables() }
            }
            Token::Name(name)
                if matches!(self.lexer.dialect.tokens, Tokens::WithBoxedNumerals)
                    && **self.lexer.symbols.text(name) == *b"goto" =>
            {
                self.goto_or_variable(name, line)
            }
            Token::Name(name)
                if self.lexer.dialect.has_global_declarations && **self.lexer.symbols.text(name) == *b"global" =>
            {
                self.global_or_variable(name, line)
            }
            _ => self.call_or_assignment(),
        }?;
        self.code.truncate(self.code.variables());
        self.depth -= 1;
        Ok(())
    }

    /// Where the lexer does not reserve `goto`, it is a keyword only before a name.
    fn goto_or_variable(&mut self, goto: Symbol, line: u32) -> Result {
        self.lexer.advance()?;
        self.held_name = Some(goto);
        if matches!(self.lexer.token(), Token::Name(label) if label != goto) {
            self.goto_statement(line)
        } else {
            self.call_or_assignment()
        }
    }

    fn do_statement(&mut self, line: u32) -> Result {
        self.advance()?;
        self.block()?;
        self.expect_closing(Fixed::End, Fixed::Do, line)
    }

    fn return_statement(&mut self) -> Result {
        self.advance()?;
        let first = self.code.variables();
        if self.at_end_of_block() || self.at(Fixed::Semicolon) {
            self.code.emit_return(first, Some(0));
        } else {
            let (last, count) = self.expression_list()?;
            self.return_values(first, last, count)?;
        }
        self.accept(Fixed::Semicolon).map(drop)
    }

    fn return_values(&mut self, first: u8, last: Expr, count: usize) -> Result {
        if last.is_multiple() {
            self.code.push_all(last)?;
            if let (Expr::Call(call), 1, false) = (last, count, self.scopes.has_closable()) {
                self.code.make_tail_call(call);
            }
            self.code.emit_return(first, None);
        } else if count == 1 {
            let value = self.code.evaluate(last);
            let register = self.code.register_of(value)?;
            self.code.emit_return(register, Some(1));
        } else {
            self.code.push(last)?;
            self.code.check_value_count(count, "returns")?;
            self.code.emit_return(first, Some(self.code.top() - first));
        }
        Ok(())
    }
}
