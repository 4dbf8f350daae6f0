//! Declarators: the name, and the pointers, arrays and functions around it.

use super::attribute::Attributes;
use super::specifier::Specifiers;
use super::{BAD_SIZE, BAD_TYPE, Keyword, Parser, Result, Symbol, Token};
use crate::types::{Kind, Length, MAX_SIZE, Qualifiers, Signature, TypeId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    Required,
    Forbidden,
    /// Optional, and a first array dimension means nothing.
    Parameter,
}

pub struct Declared<'a> {
    pub name: Option<Token<'a>>,
    pub ty: TypeId,
    pub attributes: Attributes,
}

enum Step {
    Pointer { qualifiers: Qualifiers, size: u8 },
    Reference,
    Array(Length),
    Function { parameters: Vec<TypeId>, variadic: bool },
}

impl<'a> Parser<'a> {
    pub(super) fn type_name(&mut self) -> Result<TypeId> {
        self.nested(|parser| {
            let specifiers = parser.specifiers(&[])?;
            let declared = parser.declarator(&specifiers, Naming::Forbidden)?;
            Ok(parser.with_alignment(&declared))
        })
    }

    /// The type that a typedef or a type name means.
    pub(super) fn with_alignment(&mut self, declared: &Declared) -> TypeId {
        declared.attributes.last_alignment.map_or(declared.ty, |alignment| self.types.aligned(declared.ty, alignment))
    }

    pub(super) fn declarator(&mut self, specifiers: &Specifiers, naming: Naming) -> Result<Declared<'a>> {
        let mut declared = Declared { name: None, ty: specifiers.base, attributes: specifiers.attributes.clone() };
        let mut steps = Vec::new();
        self.steps(&mut steps, &mut declared, naming)?;
        declared.ty = self.resized(declared.ty, &declared.attributes)?;
        for (step, token) in steps.into_iter().rev() {
            declared.ty =
                self.derive(declared.ty, step).or_else(|problem| declared.name.unwrap_or(token).fail(problem))?;
        }
        Ok(declared)
    }

    /// Collects the steps from the name outwards.
    fn steps(&mut self, steps: &mut Vec<(Step, Token<'a>)>, declared: &mut Declared<'a>, naming: Naming) -> Result<()> {
        let mut prefixes = Vec::new();
        self.attributes(&mut declared.attributes)?;
        while self.token.is("*") || self.token.is("&") || self.token.is("&&") {
            let token = self.advance();
            let (mut qualifiers, mut size) = (Qualifiers::NONE, 8);
            loop {
                if let Some(Keyword::PointerSize(asked)) = self.keyword() {
                    size = asked;
                    self.advance();
                } else if !self.qualifier(&mut qualifiers) && !self.attributes(&mut declared.attributes)? {
                    break;
                }
            }
            prefixes.push((if token.is("*") { Step::Pointer { qualifiers, size } } else { Step::Reference }, token));
        }
        if self.token.is("(") && (naming == Naming::Required || !self.starts_parameters()) {
            self.advance();
            self.nested(|parser| parser.steps(steps, declared, naming))?;
            self.expect(")")?;
        } else if naming == Naming::Required {
            declared.name = Some(self.name()?);
        } else if naming == Naming::Parameter {
            declared.name = self.accept_name();
        }
        loop {
            let token = self.token;
            if self.accept("(") {
                steps.push((self.nested(Self::parameters)?, token));
            } else if !self.accept("[") {
                break;
            } else if naming == Naming::Parameter && steps.is_empty() {
                self.skip_group("[", "]")?;
                steps.push((Step::Array(Length::Unknown), token));
            } else {
                steps.push((Step::Array(self.length()?), token));
            }
        }
        self.attributes(&mut declared.attributes)?;
        steps.extend(prefixes.into_iter().rev());
        Ok(())
    }

    /// Whether the `(` at hand opens a parameter list, not a declarator.
    fn starts_parameters(&self) -> bool {
        let is_attribute = matches!(self.next.symbol, Symbol::Keyword(Keyword::Ignored | Keyword::Attribute));
        self.next.is(")") || self.next.is("...") || self.starts_type(self.next) && !is_attribute
    }

    fn length(&mut self) -> Result<Length> {
        let start = self.token;
        let length = if self.token.is("]") {
            Length::Unknown
        } else if self.accept("?") {
            Length::Variable
        } else {
            Length::Fixed(u32::try_from(self.constant()?.value).or_else(|_| start.fail(BAD_SIZE))?)
        };
        self.expect("]")?;
        Ok(length)
    }

    fn parameters(&mut self) -> Result<Step> {
        let (mut parameters, mut variadic) = (Vec::new(), false);
        while !(parameters.is_empty() && self.token.is(")")) {
            if self.accept("...") {
                variadic = true;
                break;
            }
            let specifiers = self.specifiers(&[Keyword::Storage])?;
            let Declared { name, ty, .. } = self.declarator(&specifiers, Naming::Parameter)?;
            parameters.push(match self.types.kind(ty) {
                Kind::Void if name.is_none() && parameters.is_empty() => break,
                Kind::Void => return name.unwrap_or(self.token).fail(BAD_TYPE),
                Kind::Array { element, .. } => self.types.pointer_to(element),
                Kind::Function(_) => self.types.pointer_to(ty),
                _ => self.types.unqualified(ty),
            });
            if !self.accept(",") {
                break;
            }
        }
        self.expect(")")?;
        Ok(Step::Function { parameters, variadic })
    }

    fn derive(&mut self, inner: TypeId, step: Step) -> std::result::Result<TypeId, &'static str> {
        let ty = match (step, self.types.kind(inner)) {
            (Step::Pointer { qualifiers, size }, _) => {
                // The type of an element that was read from an array of structs is a reference.
                let pointer = self.types.intern(Kind::Pointer { target: self.types.referent(inner), size });
                self.types.qualified(pointer, qualifiers)
            }
            (Step::Reference, Kind::Void)
            | (Step::Array(_), Kind::Reference(_) | Kind::Function(_))
            | (Step::Function { .. }, Kind::Array { .. } | Kind::Function(_)) => return Err(BAD_TYPE),
            (Step::Reference, _) => self.types.intern(Kind::Reference(self.types.referent(inner))),
            (Step::Array(length), _) => {
                let size = self.types.size(inner).ok_or(BAD_SIZE)?;
                if matches!(length, Length::Fixed(count) if u64::from(count) * u64::from(size) > MAX_SIZE.into()) {
                    return Err(BAD_SIZE);
                }
                self.types.intern(Kind::Array { element: inner, length })
            }
            (Step::Function { parameters, variadic }, _) => {
                let result = self.types.unqualified(inner);
                self.types.function(Signature { result, parameters: parameters.into(), variadic })
            }
        };
        if self.types.is_too_deep(ty) { Err("C type is nested too deeply") } else { Ok(ty) }
    }
}
