//! GCC's attributes, MSVC's `__declspec`, `_Alignas`, `asm` labels and `#pragma pack`.

use super::{BAD_SIZE, BAD_TYPE, Keyword, Parser, Result, Symbol};
use crate::types::layout::Packing;
use crate::types::{Kind, Name, TypeId};

const MAX_ALIGNMENT: i64 = 1 << 15;
/// What `aligned` means without a number.
const BIGGEST_ALIGNMENT: u32 = 16;

#[derive(Clone, Default)]
pub struct Attributes {
    /// As a member or record takes them: the largest alignment counts.
    pub packing: Packing,
    /// As a typedef takes it: the last one counts.
    pub last_alignment: Option<u32>,
    scalar_size: Option<u8>,
    vector_size: Option<u32>,
    pub link_name: Option<Name>,
}

impl Attributes {
    fn align(&mut self, alignment: u32) {
        self.packing.aligned = self.packing.aligned.max(Some(alignment));
        self.last_alignment = Some(alignment);
    }
}

fn without_underscores(word: &[u8]) -> &[u8] {
    word.strip_prefix(b"__").map_or(word, |rest| rest.strip_suffix(b"__").unwrap_or(rest))
}

impl Parser<'_> {
    /// Reads any number of attributes, and tells whether there was one.
    pub(super) fn attributes(&mut self, attributes: &mut Attributes) -> Result<bool> {
        let mut found = false;
        while let Some(keyword) = self.keyword() {
            let body = match keyword {
                Keyword::Ignored => None,
                Keyword::Attribute | Keyword::Declspec | Keyword::Alignas | Keyword::Asm => Some(keyword),
                _ => break,
            };
            found = true;
            self.advance();
            let Some(keyword) = body else { continue };
            self.expect("(")?;
            match keyword {
                Keyword::Attribute => {
                    self.expect("(")?;
                    self.attribute_list(attributes)?;
                    self.expect(")")?;
                }
                Keyword::Declspec => self.attribute_list(attributes)?,
                Keyword::Alignas if self.starts_type(self.token) => {
                    let ty = self.type_name()?;
                    attributes.align(self.types.alignment(ty));
                }
                Keyword::Alignas => attributes.align(self.alignment()?),
                _ => attributes.link_name = Some(self.strings()?.into()),
            }
            self.expect(")")?;
        }
        Ok(found)
    }

    fn attribute_list(&mut self, attributes: &mut Attributes) -> Result<()> {
        loop {
            while self.accept(",") {}
            if !matches!(self.token.symbol, Symbol::Identifier | Symbol::GivenName | Symbol::Keyword(_)) {
                return Ok(());
            }
            let name = without_underscores(self.advance().text);
            match (name, self.accept("(")) {
                (b"packed", false) => attributes.packing.packed = true,
                (b"aligned", false) => attributes.align(BIGGEST_ALIGNMENT),
                (_, false) => {}
                (b"aligned" | b"align", true) => {
                    attributes.align(self.alignment()?);
                    self.expect(")")?;
                }
                (b"vector_size", true) => {
                    attributes.vector_size = Some(self.alignment()?);
                    self.expect(")")?;
                }
                (b"mode", true) => {
                    self.mode(attributes)?;
                    self.expect(")")?;
                }
                (_, true) => self.skip_group("(", ")")?,
            }
        }
    }

    fn alignment(&mut self) -> Result<u32> {
        let start = self.token;
        match self.constant()?.value {
            value @ 1..=MAX_ALIGNMENT if value.count_ones() == 1 => Ok(value as u32),
            _ => start.fail("power of two up to 32768 expected"),
        }
    }

    /// A machine mode, such as `SI`, or `V4SF` for a vector.
    fn mode(&mut self, attributes: &mut Attributes) -> Result<()> {
        let token = self.name()?;
        let mode = without_underscores(token.text);
        let digits = mode.iter().skip(1).take_while(|byte| byte.is_ascii_digit()).count();
        let (lanes, scalar) =
            if mode.starts_with(b"V") { (&mode[1..=digits], &mode[1 + digits..]) } else { (&[][..], mode) };
        let size: u8 = match scalar {
            b"QI" | b"byte" => 1,
            b"HI" => 2,
            b"SI" | b"SF" => 4,
            b"DI" | b"DF" | b"word" | b"pointer" | b"unwind_word" => 8,
            b"TI" | b"TF" | b"XF" | b"TC" | b"XC" => 16,
            b"OI" => 32,
            _ => return token.fail("unknown machine mode"),
        };
        attributes.scalar_size = Some(size);
        if !lanes.is_empty() {
            let Ok(lanes) = String::from_utf8_lossy(lanes).parse::<u8>() else { return token.fail(BAD_SIZE) };
            attributes.vector_size = Some(u32::from(lanes) * u32::from(size));
        }
        Ok(())
    }

    /// Applies `mode` and `vector_size`, which change the type that a declarator starts from.
    pub(super) fn resized(&mut self, base: TypeId, attributes: &Attributes) -> Result<TypeId> {
        if attributes.scalar_size.is_none() && attributes.vector_size.is_none() {
            return Ok(base);
        }
        let scalar = match (self.types.kind(self.types.underlying(base)), attributes.scalar_size) {
            (Kind::Integer { signed, .. }, Some(size)) => Kind::Integer { size, signed },
            (Kind::Float { .. }, Some(size @ (4 | 8 | 16))) => Kind::Float { size },
            (Kind::Complex { .. }, Some(16)) => Kind::Complex { part: TypeId::LONG_DOUBLE },
            (kind @ (Kind::Integer { .. } | Kind::Float { .. }), None) => kind,
            _ => return self.fail(BAD_TYPE),
        };
        let mut ty = self.types.intern(scalar);
        if let Some(size) = attributes.vector_size {
            let count = size / self.types.size(ty).unwrap_or(1);
            if !count.is_power_of_two() {
                return self.fail(BAD_SIZE);
            }
            ty = self.types.intern(Kind::Vector { element: ty, count });
        }
        Ok(self.types.qualified(ty, self.types.qualifiers(base)))
    }

    /// Reads a `#pragma pack`, if one is next.
    pub(super) fn directive(&mut self) -> Result<bool> {
        if !self.accept("#") {
            return Ok(false);
        }
        if self.token.text != b"pragma" {
            return self.fail("unsupported preprocessor directive");
        }
        self.advance();
        self.advance();
        self.pragma_pack().map(|()| true)
    }

    fn pragma_pack(&mut self) -> Result<()> {
        self.expect("(")?;
        if self.token.is(")") {
            self.pack = None;
        }
        while !self.token.is(")") {
            match self.accept_name() {
                Some(word) if word.text == b"push" => self.saved_packs.push(self.pack),
                Some(word) if word.text == b"pop" => self.pack = self.saved_packs.pop().unwrap_or(self.pack),
                Some(word) => return word.fail("'push' or 'pop' expected"),
                None => self.pack = Some(self.alignment()?),
            }
            if !self.accept(",") {
                break;
            }
        }
        self.expect(")")
    }
}
