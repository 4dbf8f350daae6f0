//! Global variables, and their declarations.

use super::Parser;
use crate::emit::{Expr, Literal, Operand, Place};
use crate::error::{Fault, Result};
use crate::lexer::{Fixed, Token};
use crate::scope::Attribute;
use crate::symbol::Symbol;

impl Parser<'_> {
    /// A name that is no local's.
    #[inline]
    pub(super) fn global_variable(&mut self, name: Symbol) -> Result<Expr> {
        let Some(attribute) = self.scopes.global_attribute(name) else {
            return Err(Fault::semantic(format!("variable '{}' not declared", self.lexer.symbols.name(name))));
        };
        let place = self.global_place(name)?;
        Ok(if attribute == Attribute::None { Expr::Place(place) } else { Expr::ReadOnly(name, place) })
    }

    fn global_place(&mut self, name: Symbol) -> Result<Place> {
        let Some(environment) = self.scopes.resolve(Symbol::ENV)? else {
            let name = self.lexer.symbols.name(name);
            return Err(Fault::semantic(format!("_ENV is global when accessing variable '{name}'")));
        };
        let table = self.code.indexable(environment)?;
        self.code.index(table, Literal::String(name).into())
    }

    /// `global` is a keyword only before what can follow it in a declaration.
    #[inline(never)]
    pub(super) fn global_or_variable(&mut self, global: Symbol, line: u32) -> Result {
        self.lexer.advance()?;
        self.held_name = Some(global);
        if !matches!(self.lexer.token(), Token::Name(_) | Token::Fixed(Fixed::Less | Fixed::Star | Fixed::Function)) {
            return self.call_or_assignment();
        }
        self.advance()?;
        if self.accept(Fixed::Function)? { self.global_function(line) } else { self.global_variables() }
    }

    fn global_attribute(&mut self, default: Attribute) -> Result<Attribute> {
        match self.attribute(default)? {
            Attribute::Close => Err(Fault::semantic("global variables cannot be to-be-closed")),
            attribute => Ok(attribute),
        }
    }

    #[inline(never)]
    fn global_variables(&mut self) -> Result {
        let default = self.global_attribute(Attribute::None)?;
        if self.accept(Fixed::Star)? {
            let all = self.lexer.symbols.intern(b"*");
            self.declare(all, default)?;
            self.scopes.activate_all_globals();
            return Ok(());
        }
        let mut names = Vec::new();
        while names.is_empty() || self.accept(Fixed::Comma)? {
            let name = self.name()?;
            let attribute = self.global_attribute(default)?;
            self.declare(name, attribute)?;
            names.push(name);
        }
        if self.accept(Fixed::Assign)? {
            self.initialize_globals(&names)?;
        }
        self.scopes.activate_globals(names.len());
        Ok(())
    }

    fn initialize_globals(&mut self, names: &[Symbol]) -> Result {
        let (line, depth, mut places) = (self.line(), self.depth, Vec::new());
        for &name in names {
            places.push(self.global_place(name)?);
            // Lua counts each as a level of nesting.
            self.descend()?;
        }
        let (last, count) = self.expression_list()?;
        self.code.push_adjusted(Some(last), count, names.len())?;
        self.depth = depth;
        names.iter().zip(places).rev().try_for_each(|(&name, place)| self.define(name, place, line))
    }

    fn global_function(&mut self, line: u32) -> Result {
        let name = self.name()?;
        self.declare(name, Attribute::None)?;
        self.scopes.activate_globals(1);
        let place = self.global_place(name)?;
        self.function_body(false, self.line())?;
        self.define(name, place, line)?;
        self.code.move_last_to_line(line);
        Ok(())
    }

    /// Moves the value on top of the stack to a global that must have none yet.
    fn define(&mut self, name: Symbol, place: Place, line: u32) -> Result {
        let present = self.global_place(name)?;
        self.code.check_undefined(name, present, line)?;
        self.code.assign(place, Operand::in_register(self.code.top() - 1))
    }
}
