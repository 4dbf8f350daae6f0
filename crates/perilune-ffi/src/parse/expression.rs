//! Constant expressions. Every operand carries its C type, and every operator derives its result's type by C's
//! promotions and conversions before it computes, so a sign cannot be lost on the way to `/`, `%`, `>>` or `<`.

use super::{BAD_SIZE, BAD_TYPE, Keyword, Parser, Result, Symbol, Token, lexer};
use crate::types::{self, Constant, Kind, Length, TypeId};

#[derive(Clone, Copy)]
struct Operand<'a> {
    ty: TypeId,
    /// Where there is no value: the token at fault and why. That matters only if the value is needed, which it is
    /// not under `sizeof` or in a branch that is not taken.
    value: std::result::Result<i64, (Token<'a>, &'static str)>,
}

impl From<Constant> for Operand<'_> {
    fn from(constant: Constant) -> Self {
        Operand { ty: constant.ty, value: Ok(constant.value) }
    }
}

const NOT_CONSTANT: &str = "constant expected";

fn precedence(token: Token) -> Option<u8> {
    Some(match token.text {
        _ if token.symbol != Symbol::Punctuation => return None,
        b"||" => 1,
        b"&&" => 2,
        b"|" => 3,
        b"^" => 4,
        b"&" => 5,
        b"==" | b"!=" => 6,
        b"<" | b">" | b"<=" | b">=" => 7,
        b"<<" | b">>" => 8,
        b"+" | b"-" => 9,
        b"*" | b"/" | b"%" => 10,
        _ => return None,
    })
}

/// The usual arithmetic conversions, on promoted types.
fn common_type(a: TypeId, b: TypeId) -> TypeId {
    [TypeId::U64, TypeId::I64, TypeId::U32].into_iter().find(|&ty| ty == a || ty == b).unwrap_or(TypeId::I32)
}

impl<'a> Parser<'a> {
    /// An integer constant expression, promoted.
    pub(super) fn constant(&mut self) -> Result<Constant> {
        let start = self.token;
        let operand = self.conditional()?;
        let value = operand.value.or_else(|(token, problem)| token.fail(problem))?;
        Ok(Constant { ty: self.promoted(operand.ty, start)?, value })
    }

    /// The operand of `__typeof__`.
    pub(super) fn type_of(&mut self) -> Result<TypeId> {
        if self.token.is("(") { self.operand_type() } else { self.fail("'(' expected") }
    }

    fn promoted(&self, ty: TypeId, place: Token) -> Result<TypeId> {
        Ok(match self.types.kind(self.types.underlying(ty)) {
            Kind::Bool { .. } | Kind::Integer { size: ..4, .. } | Kind::Integer { size: 4, signed: true } => {
                TypeId::I32
            }
            Kind::Integer { size: 4, .. } => TypeId::U32,
            Kind::Integer { size: 8, signed: true } => TypeId::I64,
            Kind::Integer { size: 8, .. } => TypeId::U64,
            _ => return place.fail("integer expected"),
        })
    }

    fn converted(&self, operand: Operand<'a>, ty: TypeId) -> Operand<'a> {
        Operand { ty, value: operand.value.map(|value| self.types.wrap(ty, value)) }
    }

    fn expression(&mut self) -> Result<Operand<'a>> {
        let mut operand = self.conditional()?;
        while self.accept(",") {
            operand = self.conditional()?;
        }
        Ok(operand)
    }

    fn conditional(&mut self) -> Result<Operand<'a>> {
        let condition = self.binary(0)?;
        let operator = self.token;
        if !self.accept("?") {
            return Ok(condition);
        }
        let first = self.nested(Self::expression)?;
        self.expect(":")?;
        let second = self.nested(Self::conditional)?;
        let ty = common_type(self.promoted(first.ty, operator)?, self.promoted(second.ty, operator)?);
        let value = condition.value.and_then(|condition| if condition != 0 { first.value } else { second.value });
        Ok(self.converted(Operand { ty, value }, ty))
    }

    fn binary(&mut self, above: u8) -> Result<Operand<'a>> {
        let mut left = self.nested(Self::unary)?;
        while let Some(level) = precedence(self.token).filter(|&level| level > above) {
            let operator = self.advance();
            let right = self.nested(|parser| parser.binary(level))?;
            left = self.apply(operator, left, right)?;
        }
        Ok(left)
    }

    fn apply(&self, operator: Token<'a>, left: Operand<'a>, right: Operand<'a>) -> Result<Operand<'a>> {
        let (left_type, right_type) = (self.promoted(left.ty, operator)?, self.promoted(right.ty, operator)?);
        if let b"&&" | b"||" = operator.text {
            let decides = operator.is("||");
            let last = left.value.and_then(|value| if (value != 0) == decides { left.value } else { right.value });
            return Ok(Operand { ty: TypeId::I32, value: last.map(|value| i64::from(value != 0)) });
        }
        let is_shift = matches!(operator.text, b"<<" | b">>");
        let ty = if is_shift { left_type } else { common_type(left_type, right_type) };
        // Every value of every type is exact in 128 bits, so the operators below need not know the sign.
        let exact = |operand: Operand<'a>, ty| {
            let value = self.converted(operand, ty).value?;
            Ok(if ty == TypeId::U64 { i128::from(value as u64) } else { i128::from(value) })
        };
        let bits = 8 * i128::from(self.types.size(ty).unwrap_or(0));
        let compute = || {
            let (a, b) = (exact(left, ty)?, exact(right, if is_shift { right_type } else { ty })?);
            Ok(match operator.text {
                b"/" | b"%" if b == 0 => return Err((operator, "division by zero")),
                b"<<" | b">>" if !(0..bits).contains(&b) => return Err((operator, "shift count out of range")),
                b"|" => a | b,
                b"^" => a ^ b,
                b"&" => a & b,
                b"==" => (a == b).into(),
                b"!=" => (a != b).into(),
                b"<" => (a < b).into(),
                b">" => (a > b).into(),
                b"<=" => (a <= b).into(),
                b">=" => (a >= b).into(),
                b"<<" => a << b,
                b">>" => a >> b,
                b"+" => a + b,
                b"-" => a - b,
                b"*" => a.wrapping_mul(b),
                b"/" => a / b,
                _ => a % b,
            } as i64)
        };
        let ty = if matches!(precedence(operator), Some(6 | 7)) { TypeId::I32 } else { ty };
        Ok(self.converted(Operand { ty, value: compute() }, ty))
    }

    fn unary(&mut self) -> Result<Operand<'a>> {
        let operator = self.token;
        if let Some(keyword @ (Keyword::Sizeof | Keyword::Alignof)) = self.keyword() {
            self.advance();
            let ty = self.operand_type()?;
            let ty = self.types.referent(ty);
            let answer = if keyword == Keyword::Sizeof { self.types.size(ty) } else { Some(self.types.alignment(ty)) };
            let Some(answer) = answer else { return operator.fail(BAD_SIZE) };
            return Ok(Constant { ty: TypeId::U64, value: answer.into() }.into());
        }
        if let Some(ty) = self.type_in_parentheses()? {
            let operand = self.nested(Self::unary)?;
            return Ok(self.converted(operand, ty));
        }
        if !["+", "-", "~", "!", "*", "&"].iter().any(|text| self.accept(text)) {
            return self.postfix();
        }
        let operand = self.nested(Self::unary)?;
        let (ty, value) = match operator.text {
            b"*" => return self.dereference(operand, operator),
            b"&" => (self.types.pointer_to(operand.ty), Err((operator, NOT_CONSTANT))),
            b"!" => (TypeId::I32, operand.value.map(|value| i64::from(value == 0))),
            b"-" => (self.promoted(operand.ty, operator)?, operand.value.map(i64::wrapping_neg)),
            b"~" => (self.promoted(operand.ty, operator)?, operand.value.map(|value| !value)),
            _ => (self.promoted(operand.ty, operator)?, operand.value),
        };
        Ok(self.converted(Operand { ty, value }, ty))
    }

    fn type_in_parentheses(&mut self) -> Result<Option<TypeId>> {
        if !(self.token.is("(") && self.starts_type(self.next)) {
            return Ok(None);
        }
        self.advance();
        let ty = self.type_name()?;
        self.expect(")")?;
        Ok(Some(ty))
    }

    fn operand_type(&mut self) -> Result<TypeId> {
        match self.type_in_parentheses()? {
            Some(ty) => Ok(ty),
            None => Ok(self.nested(Self::unary)?.ty),
        }
    }

    fn dereference(&self, pointer: Operand<'a>, operator: Token<'a>) -> Result<Operand<'a>> {
        match self.types.kind(pointer.ty) {
            Kind::Pointer { target: ty, .. } | Kind::Array { element: ty, .. } => {
                Ok(Operand { ty, value: Err((operator, NOT_CONSTANT)) })
            }
            _ => operator.fail(BAD_TYPE),
        }
    }

    fn postfix(&mut self) -> Result<Operand<'a>> {
        let mut operand = self.primary()?;
        loop {
            let operator = self.token;
            if self.accept("[") {
                self.expression()?;
                self.expect("]")?;
                operand = self.dereference(operand, operator)?;
            } else if self.accept("->") {
                operand = self.select(self.dereference(operand, operator)?.ty)?;
            } else if self.accept(".") {
                operand = self.select(operand.ty)?;
            } else {
                return Ok(operand);
            }
        }
    }

    fn select(&mut self, ty: TypeId) -> Result<Operand<'a>> {
        let name = self.name()?;
        if let Kind::Record(id) = self.types.kind(self.types.referent(ty)) {
            let record = self.types.record(id);
            if let Some(&constant) = record.constants.get(name.text) {
                return Ok(constant.into());
            }
            if let Some(field) = record.fields.get(name.text) {
                return Ok(Operand { ty: field.ty, value: Err((name, NOT_CONSTANT)) });
            }
        }
        name.reject(&format!("'{}' has no member named", self.types.name(ty)))
    }

    fn primary(&mut self) -> Result<Operand<'a>> {
        let token = self.token;
        let character = self.types.char_type();
        if token.symbol == Symbol::String {
            let length = Length::Fixed(self.strings()?.len() as u32 + 1);
            let ty = self.types.intern(Kind::Array { element: character, length });
            return Ok(Operand { ty, value: Err((token, NOT_CONSTANT)) });
        }
        self.advance();
        match token.symbol {
            Symbol::Number(constant) => Ok(constant.into()),
            Symbol::Character => {
                let value = match lexer::unquote(token.text)[..] {
                    [byte] => self.types.wrap(character, byte.into()),
                    ref bytes @ [_, _, ..] => bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte)).into(),
                    [] => return token.fail("empty character constant"),
                };
                Ok(Constant { ty: TypeId::I32, value }.into())
            }
            Symbol::Identifier | Symbol::GivenName => match self.types.symbol(token.text) {
                Some(&types::Symbol::Constant(constant)) => Ok(constant.into()),
                Some(&types::Symbol::External(ty, _)) => Ok(Operand { ty, value: Err((token, NOT_CONSTANT)) }),
                _ => token.fail(NOT_CONSTANT),
            },
            _ if token.is("(") => {
                let operand = self.expression()?;
                self.expect(")")?;
                Ok(operand)
            }
            _ => token.fail("unexpected symbol"),
        }
    }
}
