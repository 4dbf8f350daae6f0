//! Structs, unions and enums.

use super::attribute::Attributes;
use super::declarator::{Declared, Naming};
use super::specifier::Specifiers;
use super::{BAD_SIZE, BAD_TYPE, Keyword, Parser, Result};
use crate::types::layout::{Body, DeclaredMember, Packing};
use crate::types::{Constant, Kind, Length, Name, RecordId, Symbol, TypeId};
use foldhash::HashMap;

const REDEFINED: &str = "attempt to redefine";

impl Parser<'_> {
    /// What follows `struct`, `union` or `enum`.
    pub(super) fn tagged(&mut self, keyword: Keyword) -> Result<TypeId> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let tag = if self.token.is("{") { None } else { Some(self.name()?) };
        let has_body = self.token.is("{");
        let ty = match tag.map(|tag| (tag, self.types.tag(tag.text))) {
            Some((tag, Some(ty))) => {
                let (declared_as, is_defined) = match self.types.kind(ty) {
                    Kind::Record(id) => {
                        let record = self.types.record(id);
                        (if record.is_union { Keyword::Union } else { Keyword::Struct }, record.size.is_some())
                    }
                    _ => (Keyword::Enum, self.types.size(ty).is_some()),
                };
                if declared_as != keyword || has_body && (is_defined || self.open_bodies.contains(&ty)) {
                    return tag.reject(REDEFINED);
                }
                ty
            }
            Some((tag, None)) if !has_body && !self.declares_tags => return tag.reject("undeclared or implicit tag"),
            _ if keyword == Keyword::Enum => self.types.new_enum(tag.map(|tag| tag.text)),
            _ => self.types.new_record(tag.map(|tag| tag.text), keyword == Keyword::Union),
        };
        if self.accept("{") {
            self.defines = true;
            self.open_bodies.push(ty);
            match self.types.kind(ty) {
                Kind::Record(id) => self.record_body(ty, id, attributes)?,
                _ => self.enum_body(ty, attributes)?,
            }
            self.open_bodies.pop();
        }
        Ok(ty)
    }

    fn record_body(&mut self, ty: TypeId, id: RecordId, mut attributes: Attributes) -> Result<()> {
        let mut body =
            Body { members: Vec::new(), constants: HashMap::default(), packing: Packing::default(), pragma: None };
        while !self.token.is("}") {
            if !self.accept(";") && !self.directive()? && !self.static_assertion()? {
                self.member_declaration(&mut body, self.types.record(id).is_union)?;
                self.expect(";")?;
            }
        }
        let end = self.advance();
        self.attributes(&mut attributes)?;
        let Some(record) = self.types.lay_out(id, Body { packing: attributes.packing, pragma: self.pack, ..body })
        else {
            return end.fail(BAD_SIZE);
        };
        self.types.define_record(ty, record);
        if self.types.is_too_deep(ty) { end.fail("C type is nested too deeply") } else { Ok(()) }
    }

    fn member_declaration(&mut self, body: &mut Body, in_union: bool) -> Result<()> {
        let specifiers = self.specifiers(&[Keyword::Static])?;
        let unnamed = |specifiers: &Specifiers| Declared {
            name: None,
            ty: specifiers.base,
            attributes: specifiers.attributes.clone(),
        };
        match self.types.kind(specifiers.base) {
            Kind::Record(_) if self.token.is(";") => return self.member(body, unnamed(&specifiers), in_union),
            Kind::Enum(id) if specifiers.lists_constants => {
                for name in self.types.enumeration(id).constants.keys() {
                    if let Some(&Symbol::Constant(constant)) = self.types.symbol(name) {
                        body.constants.insert(name.clone(), constant);
                    }
                }
                if self.token.is(";") {
                    return Ok(());
                }
            }
            _ => {}
        }
        loop {
            let declared =
                if self.token.is(":") { unnamed(&specifiers) } else { self.declarator(&specifiers, Naming::Required)? };
            match declared.name {
                Some(name) if specifiers.storage.is_some() => {
                    body.constants.insert(name.text.into(), self.static_constant(&declared)?);
                }
                _ => self.member(body, declared, in_union)?,
            }
            if !self.accept(",") {
                return Ok(());
            }
        }
    }

    fn member(&mut self, body: &mut Body, mut declared: Declared, in_union: bool) -> Result<()> {
        let place = declared.name.unwrap_or(self.token);
        let has_size = match self.types.kind(declared.ty) {
            Kind::Array { length: Length::Unknown | Length::Variable, .. } => !in_union,
            _ => self.types.size(declared.ty).is_some(),
        };
        if !has_size || body.members.last().is_some_and(|last| self.types.variable_parts(last.ty).is_some()) {
            return place.fail(BAD_SIZE);
        }
        let mut width = None;
        if self.accept(":") {
            let most = match self.types.kind(self.types.underlying(declared.ty)) {
                Kind::Bool { .. } => 1,
                Kind::Integer { size: size @ ..=8, .. } => 8 * i64::from(size),
                _ => return place.fail(BAD_TYPE),
            };
            let start = self.token;
            let asked = self.constant()?.value;
            if !(i64::from(declared.name.is_some())..=most).contains(&asked) {
                return start.fail("bad width of bit field");
            }
            width = Some(asked as u8);
            self.attributes(&mut declared.attributes)?;
        }
        let name = declared.name.map(|name| name.text.into());
        body.members.push(DeclaredMember { name, ty: declared.ty, width, packing: declared.attributes.packing });
        Ok(())
    }

    fn enum_body(&mut self, ty: TypeId, mut attributes: Attributes) -> Result<()> {
        let mut constants = HashMap::<Name, i64>::default();
        let (mut next, mut least, mut greatest) = (0i128, 0, 0);
        let mut last_type = TypeId::I32;
        loop {
            let name = self.name()?;
            self.attributes(&mut Attributes::default())?;
            if self.accept("=") {
                let constant = self.constant()?;
                last_type = constant.ty;
                next = if constant.ty == TypeId::U64 { (constant.value as u64).into() } else { constant.value.into() };
            }
            (least, greatest) = (least.min(next), greatest.max(next));
            // Like GCC, keep the type of the expression for a value that is no `int`.
            last_type = match [TypeId::I32, last_type, TypeId::U32, TypeId::I64, TypeId::U64]
                .iter()
                .find(|&&ty| self.holds(ty, next))
            {
                Some(&ty) if least >= 0 || self.holds(TypeId::I64, greatest) => ty,
                _ => return name.fail("enum constant out of range"),
            };
            if !self.types.declare(name.text, Symbol::Constant(Constant { ty: last_type, value: next as i64 })) {
                return name.reject(REDEFINED);
            }
            constants.insert(name.text.into(), next as i64);
            next += 1;
            if !self.accept(",") || self.token.is("}") {
                break;
            }
        }
        self.expect("}")?;
        self.attributes(&mut attributes)?;
        let sizes = if attributes.packing.packed { &[1, 2, 4][..] } else { &[4] };
        let mut base = self.types.integer(8, least < 0);
        for &size in sizes.iter().rev() {
            let smaller = self.types.integer(size, least < 0);
            if self.holds(smaller, least) && self.holds(smaller, greatest) {
                base = smaller;
            }
        }
        if self.types.has_narrow_enums
            && least < 0
            && self.holds(TypeId::I32, least)
            && self.holds(TypeId::U32, greatest)
            && self.types.size(base) == Some(8)
        {
            self.types.define_enum(ty, TypeId::I32, constants);
            return Ok(());
        }
        for (name, &value) in &constants {
            if i32::try_from(value).is_err() || value < 0 && least >= 0 {
                self.types.retype_constant(name, base);
            }
        }
        self.types.define_enum(ty, base, constants);
        Ok(())
    }

    fn holds(&self, ty: TypeId, value: i128) -> bool {
        if ty == TypeId::U64 {
            u64::try_from(value).is_ok()
        } else {
            i128::from(self.types.wrap(ty, value as i64)) == value
        }
    }
}
