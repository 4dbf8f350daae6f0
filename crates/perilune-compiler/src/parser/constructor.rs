//! Table constructors.

use perilune_bytecode::dialect::ArrayRule;
use perilune_bytecode::number::Number;

use super::Parser;
use super::item_kinds::{ItemKind, ItemKinds};
use crate::emit::{Expr, Indexable, Literal};
use crate::error::Result;
use crate::lexer::{Fixed, Token};

/// The items of a constructor that have no key.
#[derive(Default)]
struct Items {
    stored: u32,
    in_registers: u8,
    /// The latest, held back because it gives all its values if it is the last.
    held: Option<Expr>,
    /// Kept only where a rule asks for them.
    kinds: ItemKinds,
}

impl Parser<'_> {
    /// Gives the register of the table, which is on top of the stack.
    #[inline(never)]
    pub(super) fn constructor(&mut self) -> Result<u8> {
        let line = self.line();
        let start = self.code.begin_table();
        let table = self.code.reserve(1)?;
        self.advance()?;
        let (mut items, mut keys, batch) = (Items::default(), 0, self.code.batch_size());
        while !self.at(Fixed::CloseBrace) {
            self.push_held_item(&mut items)?;
            if items.in_registers == batch {
                self.store_items(table, &mut items);
            }
            let has_key = match self.token() {
                Token::Name(name) => self.name_is_followed_by(name, Fixed::Assign)?,
                _ => self.at(Fixed::OpenBracket),
            };
            if has_key {
                keys += u32::from(self.keyed_item(table, &mut items)?);
            } else {
                let item = self.expression()?;
                if self.lexer.dialect.constructors_store_in_order {
                    items.kinds.push(ItemKind::of(item.literal()));
                }
                items.held = Some(item);
            }
            if !(self.accept(Fixed::Comma)? || self.accept(Fixed::Semicolon)?) {
                break;
            }
        }
        self.expect_closing(Fixed::CloseBrace, Fixed::OpenBrace, line)?;
        self.store_last_items(table, &mut items)?;
        let is_roomy = self.lexer.dialect.array_rule == ArrayRule::Roomy && keys == 0;
        let size = if is_roomy { items.kinds.roomy_size().max(items.stored) } else { items.stored };
        self.code.end_table(start, table, size, keys);
        Ok(table)
    }

    /// Tells whether the table is to be made with room for the key.
    fn keyed_item(&mut self, table: u8, items: &mut Items) -> Result<bool> {
        if self.lexer.dialect.constructors_store_in_order && items.in_registers > 0 && self.at(Fixed::OpenBracket) {
            self.store_items(table, items);
        }
        let top = self.code.top();
        let key =
            if self.at(Fixed::OpenBracket) { self.bracketed_key()? } else { Literal::String(self.name()?).into() };
        self.expect(Fixed::Assign)?;
        let place = self.code.index(Indexable::Register(table), key)?;
        let value = self.expression()?;
        // In LuaJIT constants are there from the start, in a table that has grown to hold them.
        let constant_at = match key.number() {
            Some(Number::Integer(position @ 1..)) if value.literal().is_some() => Some(position as usize),
            _ => None,
        };
        if !constant_at.is_some_and(|position| items.kinds.is_computed(position)) {
            self.code.assign_expr(place, value)?;
        }
        self.code.truncate(top);
        Ok(constant_at.is_none() || self.lexer.dialect.array_rule != ArrayRule::Roomy)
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
