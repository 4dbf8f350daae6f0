//! Table constructors.

use super::Parser;
use crate::emit::{Expr, Indexable, Literal};
use crate::error::Result;
use crate::lexer::{Fixed, Token};

/// How many items gather in registers before they are stored.
const BATCH: u8 = 50;

/// The items of a constructor that have no key.
#[derive(Default)]
struct Items {
    stored: u32,
    in_registers: u8,
    /// The latest, held back because it gives all its values if it is the last.
    held: Option<Expr>,
}

impl Parser<'_> {
    /// Gives the register of the table, which is on top of the stack.
    #[inline(never)]
    pub(super) fn constructor(&mut self) -> Result<u8> {
        let line = self.line();
        let start = self.code.begin_table();
        let table = self.code.reserve(1)?;
        self.advance()?;
        let (mut items, mut keys) = (Items::default(), 0);
        while !self.at(Fixed::CloseBrace) {
            self.push_held_item(&mut items)?;
            if items.in_registers == BATCH {
                self.store_items(table, &mut items);
            }
            let has_key = match self.token() {
                Token::Name(name) => self.name_is_followed_by(name, Fixed::Assign)?,
                _ => self.at(Fixed::OpenBracket),
            };
            if has_key {
                self.keyed_item(table)?;
                keys += 1;
            } else {
                items.held = Some(self.expression()?);
            }
            if !(self.accept(Fixed::Comma)? || self.accept(Fixed::Semicolon)?) {
                break;
            }
        }
        self.expect_closing(Fixed::CloseBrace, Fixed::OpenBrace, line)?;
        self.store_last_items(table, &mut items)?;
        self.code.end_table(start, table, items.stored, keys);
        Ok(table)
    }

    fn keyed_item(&mut self, table: u8) -> Result {
        let top = self.code.top();
        let key =
            if self.at(Fixed::OpenBracket) { self.bracketed_key()? } else { Literal::String(self.name()?).into() };
        self.expect(Fixed::Assign)?;
        let place = self.code.index(Indexable::Register(table), key)?;
        let value = self.expression()?;
        self.code.assign_expr(place, value)?;
        self.code.truncate(top);
        Ok(())
    }

    fn push_held_item(&mut self, items: &mut Items) -> Result {
        if let Some(item) = items.held.take() {
            self.code.push(item)?;
            items.in_registers += 1;
        }
        Ok(())
    }

    fn store_items(&mut self, table: u8, items: &mut Items) {
        self.code.store_items(table, items.stored, Some(items.in_registers));
        items.stored += u32::from(std::mem::take(&mut items.in_registers));
    }

    fn store_last_items(&mut self, table: u8, items: &mut Items) -> Result {
        if let Some(multiple) = items.held.filter(Expr::is_multiple) {
            self.code.push_all(multiple)?;
            self.code.store_items(table, items.stored, None);
            items.stored += u32::from(items.in_registers);
            return Ok(());
        }
        self.push_held_item(items)?;
        if items.in_registers > 0 {
            self.store_items(table, items);
        }
        Ok(())
    }
}
