//! Declarations at the top level.

use super::declarator::{Declared, Naming};
use super::{BAD_TYPE, Keyword, Parser, Result, Symbol};
use crate::types::{self, Constant, Kind};

impl Parser<'_> {
    pub(super) fn declarations(&mut self) -> Result<()> {
        let mut first = true;
        while self.token.symbol != Symbol::End {
            if !self.accept(";") && !self.directive()? && !self.static_assertion()? {
                let ended = self.declaration()?;
                // A lone declaration needs no semicolon.
                if !(ended || first && self.token.symbol == Symbol::End) {
                    self.expect(";")?;
                }
            }
            first = false;
        }
        Ok(())
    }

    /// Tells whether the declaration ended with the body of a function.
    fn declaration(&mut self) -> Result<bool> {
        let specifiers = self.specifiers(&[Keyword::Typedef, Keyword::Static, Keyword::Storage])?;
        let needs_no_name =
            matches!(self.types.kind(specifiers.base), Kind::Record(_) | Kind::Enum(_) | Kind::Bool { .. });
        if needs_no_name && (self.token.is(";") || self.token.symbol == Symbol::End) {
            return Ok(false);
        }
        loop {
            let declared = self.declarator(&specifiers, Naming::Required)?;
            let is_function = matches!(self.types.kind(declared.ty), Kind::Function(_));
            let symbol = match specifiers.storage {
                Some(Keyword::Typedef) => types::Symbol::Typedef(self.with_alignment(&declared)),
                storage if !is_function && (storage == Some(Keyword::Static) || self.token.is("=")) => {
                    types::Symbol::Constant(self.static_constant(&declared)?)
                }
                _ => types::Symbol::External(declared.ty, declared.attributes.link_name),
            };
            // The first declaration of a name stands, so that two modules can both declare what they use.
            self.types.declare(declared.name.unwrap_or(self.token).text, symbol);
            if is_function && self.accept("{") {
                self.skip_group("{", "}")?;
                return Ok(true);
            }
            if !self.accept(",") {
                return Ok(false);
            }
        }
    }

    /// The initializer of a `static const` integer. As in LuaJIT, it has at most 32 bits.
    pub(super) fn static_constant(&mut self, declared: &Declared) -> Result<Constant> {
        let ty = self.types.underlying(declared.ty);
        if !self.types.qualifiers(declared.ty).constant
            || !matches!(self.types.kind(ty), Kind::Integer { size: ..=4, .. })
        {
            return declared.name.unwrap_or(self.token).fail(BAD_TYPE);
        }
        self.expect("=")?;
        let value = self.constant()?.value;
        Ok(Constant { ty: self.types.unqualified(ty), value: self.types.wrap(ty, value) })
    }

    /// Checks a `_Static_assert`, if one is next.
    pub(super) fn static_assertion(&mut self) -> Result<bool> {
        if self.keyword() != Some(Keyword::StaticAssert) {
            return Ok(false);
        }
        self.advance();
        self.expect("(")?;
        let holds = self.constant()?.value != 0;
        let has_message = self.accept(",");
        if !holds {
            return self.fail("static assertion failed");
        }
        if has_message {
            self.strings()?;
        }
        self.expect(")")?;
        Ok(true)
    }
}
