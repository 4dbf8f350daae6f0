//! Expressions.

use perilune_bytecode::number::ArithOp;

use super::Parser;
use crate::emit::{BinaryOp, Expr, Literal, Operand, UnaryOp};
use crate::error::{Fault, Result};
use crate::lexer::{Fixed, Token};

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Any,
    Or,
    And,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Concat,
    Sum,
    Product,
    Unary,
    Power,
}

fn unary_operator(token: Token) -> Option<UnaryOp> {
    match token {
        Token::Fixed(Fixed::Minus) => Some(UnaryOp::Minus),
        Token::Fixed(Fixed::Tilde) => Some(UnaryOp::BitNot),
        Token::Fixed(Fixed::Not) => Some(UnaryOp::Not),
        Token::Fixed(Fixed::Hash) => Some(UnaryOp::Length),
        _ => None,
    }
}

#[inline]
fn binary_operator(token: Token) -> Option<(BinaryOp, Precedence)> {
    let Token::Fixed(token) = token else { return None };
    Some(match token {
        Fixed::Or => (BinaryOp::Or, Precedence::Or),
        Fixed::And => (BinaryOp::And, Precedence::And),
        Fixed::Equal => (BinaryOp::Equal, Precedence::Comparison),
        Fixed::NotEqual => (BinaryOp::NotEqual, Precedence::Comparison),
        Fixed::Less => (BinaryOp::Less, Precedence::Comparison),
        Fixed::LessEqual => (BinaryOp::LessEqual, Precedence::Comparison),
        Fixed::Greater => (BinaryOp::Greater, Precedence::Comparison),
        Fixed::GreaterEqual => (BinaryOp::GreaterEqual, Precedence::Comparison),
        Fixed::Bar => (BinaryOp::Arith(ArithOp::BOr), Precedence::BitOr),
        Fixed::Tilde => (BinaryOp::Arith(ArithOp::BXor), Precedence::BitXor),
        Fixed::Ampersand => (BinaryOp::Arith(ArithOp::BAnd), Precedence::BitAnd),
        Fixed::ShiftLeft => (BinaryOp::Arith(ArithOp::Shl), Precedence::Shift),
        Fixed::ShiftRight => (BinaryOp::Arith(ArithOp::Shr), Precedence::Shift),
        Fixed::Concat => (BinaryOp::Concat, Precedence::Concat),
        Fixed::Plus => (BinaryOp::Arith(ArithOp::Add), Precedence::Sum),
        Fixed::Minus => (BinaryOp::Arith(ArithOp::Sub), Precedence::Sum),
        Fixed::Star => (BinaryOp::Arith(ArithOp::Mul), Precedence::Product),
        Fixed::Slash => (BinaryOp::Arith(ArithOp::Div), Precedence::Product),
        Fixed::DoubleSlash => (BinaryOp::Arith(ArithOp::IDiv), Precedence::Product),
        Fixed::Percent => (BinaryOp::Arith(ArithOp::Mod), Precedence::Product),
        Fixed::Caret => (BinaryOp::Arith(ArithOp::Pow), Precedence::Power),
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.expression_above(Precedence::Any)
    }

    /// Pushes every expression of a list but the last. Gives that one, and the length of the list.
    pub(super) fn expression_list(&mut self) -> Result<(Expr, usize)> {
        let mut count = 1;
        loop {
            let expr = self.expression()?;
            if !self.accept(Fixed::Comma)? {
                return Ok((expr, count));
            }
            self.code.push(expr)?;
            count += 1;
        }
    }

    /// An expression whose operators all bind more tightly than `floor`.
    fn expression_above(&mut self, floor: Precedence) -> Result<Expr> {
        self.descend()?;
        let mut expr = match unary_operator(self.token()) {
            Some(op) => self.unary(op)?,
            None => self.atom()?,
        };
        while let Some((op, precedence)) = binary_operator(self.token()).filter(|&(_, precedence)| precedence > floor) {
            let line = self.line();
            self.advance()?;
            let left = self.code.left_operand(op, expr)?;
            // `..` and `^` group to the right, so their right side may hold more of the same.
            let right = self.expression_above(match precedence {
                Precedence::Concat => Precedence::Shift,
                Precedence::Power => Precedence::Unary,
                other => other,
            })?;
            expr = Expr::Operand(self.code.binary(op, left, right, self.operator_line(line))?);
        }
        self.depth -= 1;
        Ok(expr)
    }

    #[inline]
    fn operator_line(&self, own: u32) -> u32 {
        if self.lexer.dialect.operators_keep_their_line { own } else { self.code.line }
    }

    fn unary(&mut self, op: UnaryOp) -> Result<Expr> {
        let line = self.line();
        self.advance()?;
        let operand = self.expression_above(Precedence::Unary)?;
        self.code.unary(op, operand, self.operator_line(line)).map(Expr::Operand)
    }

    fn atom(&mut self) -> Result<Expr> {
        let expr = match self.token() {
            Token::Number(number) => Literal::Number(number).into(),
            Token::Boxed(spelling) => Literal::Boxed { spelling, negated: false }.into(),
            Token::String(text) => Literal::String(text).into(),
            Token::Fixed(Fixed::Nil) => Literal::Nil.into(),
            Token::Fixed(Fixed::True) => Literal::Boolean(true).into(),
            Token::Fixed(Fixed::False) => Literal::Boolean(false).into(),
            Token::Fixed(Fixed::Ellipsis) => self.code.vararg()?,
            Token::Fixed(Fixed::OpenBrace) => return self.constructor().map(Expr::in_register),
            Token::Fixed(Fixed::Function) => {
                self.advance()?;
                return self.function_body(false, self.line()).map(Expr::in_register);
            }
            _ => return self.chain(),
        };
        self.advance()?;
        Ok(expr)
    }

    /// A name or a parenthesized expression, with any indexing and calls after it.
    pub(super) fn chain(&mut self) -> Result<Expr> {
        let mut expr = match self.token() {
            Token::Name(_) => self.variable()?,
            Token::Fixed(Fixed::OpenParen) => self.parenthesized()?,
            _ => return Err(Fault::near_token("unexpected symbol")),
        };
        loop {
            expr = match self.token() {
                Token::Fixed(Fixed::Dot) => self.field(expr)?,
                Token::Fixed(Fixed::OpenBracket) => {
                    let table = self.code.indexable(expr)?;
                    let key = self.bracketed_key()?;
                    Expr::Place(self.code.index(table, key)?)
                }
                Token::Fixed(Fixed::Colon) => {
                    self.advance()?;
                    let name = self.name()?;
                    let function = self.code.push_method(expr, name)?;
                    self.call(function)?
                }
                Token::Fixed(Fixed::OpenParen | Fixed::OpenBrace) | Token::String(_) => {
                    let function = self.code.push(expr)?;
                    self.call(function)?
                }
                _ => return Ok(expr),
            };
        }
    }

    fn parenthesized(&mut self) -> Result<Expr> {
        let line = self.line();
        self.advance()?;
        let inner = self.expression()?;
        self.expect_closing(Fixed::CloseParen, Fixed::OpenParen, line)?;
        Ok(Expr::Operand(self.code.evaluate(inner)))
    }

    pub(super) fn variable(&mut self) -> Result<Expr> {
        let name = self.name()?;
        if let Some(variable) = self.scopes.resolve(name)? {
            return Ok(variable);
        }
        self.global_variable(name)
    }

    /// `.name`, or the `:name` of a function's declaration.
    pub(super) fn field(&mut self, table: Expr) -> Result<Expr> {
        let table = self.code.indexable(table)?;
        self.advance()?;
        let name = self.name()?;
        self.code.index(table, Literal::String(name).into()).map(Expr::Place)
    }

    pub(super) fn bracketed_key(&mut self) -> Result<Operand> {
        self.advance()?;
        let key = self.expression()?;
        let key = self.code.key(key)?;
        self.expect(Fixed::CloseBracket)?;
        Ok(key)
    }

    /// The arguments for the function in the register `function`, and the call.
    fn call(&mut self, function: u8) -> Result<Expr> {
        let line = self.line();
        let mut open = false;
        match self.token() {
            Token::Fixed(Fixed::OpenParen) => {
                if line != self.code.line && !self.lexer.dialect.has_loose_statements {
                    return Err(Fault::near_token("ambiguous syntax (function call x new statement)"));
                }
                self.advance()?;
                let mut last = if self.at(Fixed::CloseParen) { None } else { Some(self.expression_list()?.0) };
                if let Some(multiple) = last.take_if(|last| last.is_multiple()) {
                    self.code.push_all(multiple)?;
                    open = true;
                }
                self.expect_closing(Fixed::CloseParen, Fixed::OpenParen, line)?;
                if let Some(last) = last {
                    self.code.push(last)?;
                }
            }
            Token::Fixed(Fixed::OpenBrace) => _ = self.constructor()?,
            Token::String(text) => {
                self.advance()?;
                self.code.push(Literal::String(text).into())?;
            }
            _ => return Err(Fault::near_token("function arguments expected")),
        }
        Ok(self.code.call(function, open, line))
    }
}
