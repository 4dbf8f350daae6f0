//! The part of a declaration before its declarators: storage class, qualifiers and the base type.

use super::attribute::Attributes;
use super::{BAD_TYPE, Keyword, Parser, Result, Symbol, Token};
use crate::types::{self, Kind, Qualifiers, TypeId};

pub struct Specifiers {
    pub base: TypeId,
    pub storage: Option<Keyword>,
    pub attributes: Attributes,
    /// The base is an enum whose constants were listed here.
    pub lists_constants: bool,
}

/// The words of a base type, which may come in any order.
#[derive(Default)]
struct Words {
    named: Option<TypeId>,
    core: Option<Keyword>,
    signed: Option<bool>,
    short: bool,
    longs: u8,
    complex: bool,
    boolean: bool,
}

impl Words {
    fn names_a_size(&self) -> bool {
        self.core.is_some() || self.signed.is_some() || self.short || self.longs > 0 || self.boolean
    }

    /// Tells whether the word can follow the others.
    fn add(&mut self, word: Keyword) -> bool {
        use std::mem::replace;
        match word {
            Keyword::Complex => !replace(&mut self.complex, true),
            _ if self.named.is_some() => false,
            Keyword::Signed | Keyword::Unsigned => self.signed.replace(word == Keyword::Signed).is_none(),
            Keyword::Short => !replace(&mut self.short, true),
            Keyword::Bool => !replace(&mut self.boolean, true),
            Keyword::Long => {
                self.longs += 1;
                self.longs <= 2
            }
            _ => self.core.replace(word).is_none(),
        }
    }
}

impl Parser<'_> {
    fn typedef(&self, token: Token) -> Option<TypeId> {
        match token.symbol {
            Symbol::Type(ty) => Some(ty),
            Symbol::Identifier => match self.types.symbol(token.text)? {
                &types::Symbol::Typedef(ty) => Some(ty),
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn starts_type(&self, token: Token) -> bool {
        match token.symbol {
            Symbol::Keyword(keyword) => !matches!(keyword, Keyword::Sizeof | Keyword::Alignof),
            _ => self.typedef(token).is_some(),
        }
    }

    /// Reads `const` or `volatile`, if it is next.
    pub(super) fn qualifier(&mut self, qualifiers: &mut Qualifiers) -> bool {
        match self.keyword() {
            Some(Keyword::Const) => qualifiers.constant = true,
            Some(Keyword::Volatile) => qualifiers.volatile = true,
            _ => return false,
        }
        self.advance();
        true
    }

    /// `classes` are the storage classes that may appear.
    pub(super) fn specifiers(&mut self, classes: &[Keyword]) -> Result<Specifiers> {
        use Keyword::*;
        let (mut words, mut qualifiers, mut attributes) = (Words::default(), Qualifiers::NONE, Attributes::default());
        let (mut storage, mut lists_constants) = (None, false);
        loop {
            if self.qualifier(&mut qualifiers) || self.attributes(&mut attributes)? {
                continue;
            }
            let has_type = words.named.is_some() || words.names_a_size();
            match self.keyword() {
                Some(class @ (Typedef | Static | Storage)) => {
                    if !classes.contains(&class) || storage.replace(class).is_some() {
                        return self.fail("bad storage class");
                    }
                }
                Some(keyword @ (Struct | Union | Enum | Typeof)) => {
                    if has_type {
                        return self.fail(BAD_TYPE);
                    }
                    self.advance();
                    lists_constants = keyword == Enum && (self.token.is("{") || self.next.is("{"));
                    let rule =
                        |parser: &mut Self| if keyword == Typeof { parser.type_of() } else { parser.tagged(keyword) };
                    words.named = Some(self.nested(rule)?);
                    continue;
                }
                Some(Sizeof | Alignof | StaticAssert | PointerSize(_)) => break,
                // Headers older than C99 define `bool` for themselves.
                Some(Bool) if words.named.is_some() && storage == Some(Typedef) => {}
                Some(word) => {
                    if !words.add(word) {
                        return self.fail(BAD_TYPE);
                    }
                }
                None => match self.typedef(self.token) {
                    Some(ty) if !has_type => words.named = Some(ty),
                    _ => break,
                },
            }
            self.advance();
        }
        let base = self.base_type(&words)?;
        Ok(Specifiers { base: self.types.qualified(base, qualifiers), storage, attributes, lists_constants })
    }

    fn base_type(&mut self, words: &Words) -> Result<TypeId> {
        use Keyword::*;
        let signed = words.signed.unwrap_or(true);
        let plain = words.signed.is_none() && !words.boolean;
        let kind = match (words.named, words.core, words.short, words.longs) {
            (Some(ty), ..) if !words.complex => return Ok(ty),
            (Some(ty), ..) => self.types.kind(ty),
            (_, Some(Void), false, 0) if plain => Kind::Void,
            (_, Some(Float), false, 0) if plain => Kind::Float { size: 4 },
            (_, Some(Double), false, 1) if plain && !self.types.abi.is_long_double_a_double() => {
                Kind::Float { size: 16 }
            }
            (_, Some(Double), false, ..2) if plain => Kind::Float { size: 8 },
            (_, None, false, 0) if plain && words.complex => Kind::Float { size: 8 },
            (_, None, false, 0) if plain => return self.fail("declaration specifier expected"),
            (_, None, false, 0) if words.boolean => Kind::Bool { size: 1 },
            (_, Some(Char), false, 0) if words.signed.is_none() => self.types.kind(self.types.char_type()),
            (_, Some(Char), false, 0) => Kind::Integer { size: 1, signed },
            (_, Some(SizedInt(size)), false, 0) => Kind::Integer { size, signed },
            (_, None | Some(Int), true, 0) => Kind::Integer { size: 2, signed },
            (_, None | Some(Int), false, 1) => Kind::Integer { size: self.types.abi.size_of_long() as u8, signed },
            (_, None | Some(Int), false, longs) => Kind::Integer { size: if longs == 0 { 4 } else { 8 }, signed },
            _ => return self.fail(BAD_TYPE),
        };
        let kind = match kind {
            Kind::Float { .. } if words.complex => Kind::Complex { part: self.types.intern(kind) },
            _ if words.complex => return self.fail(BAD_TYPE),
            Kind::Integer { size: size @ ..=8, .. } if words.boolean => Kind::Bool { size },
            _ => kind,
        };
        Ok(self.types.intern(kind))
    }
}
