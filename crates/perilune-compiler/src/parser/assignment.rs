//! Assignments and declarations of local variables.

use perilune_bytecode::dialect::Wording;
use perilune_bytecode::puc::OpCode;

use super::Parser;
use crate::emit::{Expr, Operand, Place};
use crate::error::{Fault, Result};
use crate::lexer::Fixed;
use crate::scope::Attribute;

impl Parser<'_> {
    pub(super) fn call_or_assignment(&mut self) -> Result {
        let expr = self.chain()?;
        let is_terse = self.lexer.dialect.syntax_errors == Wording::Terse;
        if if is_terse { !matches!(expr, Expr::Call(_)) } else { self.at(Fixed::Assign) || self.at(Fixed::Comma) } {
            return self.assignment(expr);
        }
        let Expr::Call(call) = expr else { return Err(Fault::near_token("syntax error")) };
        self.code.discard_results(call);
        Ok(())
    }

    pub(super) fn writable(&self, target: Expr) -> Result<Place> {
        match target {
            Expr::Place(place) => Ok(place),
            Expr::ReadOnly(name, _) | Expr::Inlined(name, _) | Expr::VarargParameter(name) => {
                Err(Fault::semantic(format!("attempt to assign to const variable '{}'", self.lexer.symbols.name(name))))
            }
            _ => Err(Fault::near_token("syntax error")),
        }
    }

    fn assignment(&mut self, first: Expr) -> Result {
        let depth = self.depth;
        let mut last_target = self.writable(first)?;
        let mut targets = Vec::new();
        while self.accept(Fixed::Comma)? {
            targets.push(last_target);
            let target = self.chain()?;
            if let Expr::Place(place) | Expr::ReadOnly(_, place) = target {
                self.code.preserve_for(&mut targets, place)?;
            }
            // Lua counts each further target as a level of nesting.
            self.descend()?;
            last_target = self.writable(target)?;
        }
        self.expect(Fixed::Assign)?;
        let (last_value, count) = self.expression_list()?;
        if count == targets.len() + 1 {
            self.code.assign_expr(last_target, last_value)?;
        } else {
            targets.push(last_target);
            self.code.push_adjusted(Some(last_value), count, targets.len())?;
        }
        for &target in targets.iter().rev() {
            self.code.assign(target, Operand::in_register(self.code.top() - 1))?;
        }
        self.depth = depth;
        Ok(())
    }

    pub(super) fn local_variables(&mut self) -> Result {
        let (mut count, mut closable) = (0, None);
        let may_lead = self.lexer.dialect.has_global_declarations;
        let default = if may_lead { self.attribute(Attribute::None)? } else { Attribute::None };
        let last_attribute = loop {
            let name = self.name()?;
            self.declare(name, default)?;
            let attribute = self.attribute(default)?;
            self.scopes.set_attribute(attribute);
            if attribute == Attribute::Close && closable.replace(usize::from(self.code.variables()) + count).is_some() {
                return Err(Fault::semantic("multiple to-be-closed variables in local list"));
            }
            count += 1;
            if !self.accept(Fixed::Comma)? {
                break attribute;
            }
        };
        let values = if self.accept(Fixed::Assign)? { Some(self.expression_list()?) } else { None };
        let (last, given) = (values.map(|(last, _)| last), values.map_or(0, |(_, given)| given));
        match last.and_then(|last| last.literal()) {
            Some(literal) if last_attribute == Attribute::Const && given == count => {
                self.activate(count - 1)?;
                self.scopes.inline_last(literal);
            }
            _ => {
                self.code.push_adjusted(last, given, count)?;
                self.activate(count)?;
            }
        }
        if let Some(register) = closable {
            self.code.emit_abc(OpCode::Tbc, register as u8, 0, 0);
        }
        Ok(())
    }

    pub(super) fn attribute(&mut self, default: Attribute) -> Result<Attribute> {
        if !self.lexer.dialect.has_attributes || !self.accept(Fixed::Less)? {
            return Ok(default);
        }
        let name = self.name()?;
        self.expect(Fixed::Greater)?;
        match &*self.lexer.symbols.name(name) {
            "const" => Ok(Attribute::Const),
            "close" => Ok(Attribute::Close),
            other => Err(Fault::semantic(format!("unknown attribute '{other}'"))),
        }
    }
}
