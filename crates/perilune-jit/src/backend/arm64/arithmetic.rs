//! Instructions that compute, compare, load and store.

use super::assembler::{Access, Binary, Flag, Label, Unary};
use super::{FLOAT_SCRATCH, X14, X15, ZERO};
use crate::backend::Location;
use crate::backend::emitter::Emitter;
use crate::backend::moves::Source;
use crate::ir::{Address, Class, Cond, FloatOp, IntOp, Node, UnaryOp};

impl From<IntOp> for Binary {
    fn from(op: IntOp) -> Binary {
        match op {
            IntOp::Add => Binary::Add,
            IntOp::Sub => Binary::Sub,
            IntOp::Mul => Binary::Mul,
            IntOp::And => Binary::And,
            IntOp::Or => Binary::Or,
            IntOp::Xor => Binary::Xor,
            IntOp::Shl => Binary::Shl,
            IntOp::Shr => Binary::Shr,
            IntOp::Sar => Binary::Sar,
            IntOp::RotateRight32 => Binary::RotateRight32,
            IntOp::RotateRight => Binary::RotateRight,
            IntOp::UnsignedDiv => Binary::UnsignedDiv,
            IntOp::MulHigh => Binary::MulHigh,
        }
    }
}

impl Emitter<'_> {
    /// An operation on the first two arguments of `node`.
    fn on_integers(&mut self, op: Binary, result: u8, node: Node) {
        let (left, right) = (self.graph[node].args[0], self.graph[node].args[1]);
        if let Some(value) = self.graph.as_int(right) {
            let left = self.in_register(left, X14);
            return self.asm.binary_immediate(op, result, left, value);
        }
        let left = if left == Node::ZERO { ZERO } else { self.in_register(left, X14) };
        let right = self.in_register(right, X15);
        self.asm.binary(op, result, left, right);
    }

    fn on_floats(&mut self, op: Binary, result: u8, node: Node) {
        let [left, right] = [0, 1].map(|index| self.in_register(self.graph[node].args[index], FLOAT_SCRATCH[index]));
        self.asm.binary(op, result, left, right);
    }

    pub fn binary(&mut self, op: IntOp, node: Node) {
        let target = self.target(node);
        self.on_integers(op.into(), target, node);
        self.define(node, target);
    }

    pub fn float_binary(&mut self, op: FloatOp, node: Node) {
        let op = match op {
            FloatOp::Add => Binary::FloatAdd,
            FloatOp::Sub => Binary::FloatSub,
            FloatOp::Mul => Binary::FloatMul,
            FloatOp::Div => Binary::FloatDiv,
        };
        let target = self.target(node);
        self.on_floats(op, target, node);
        self.define(node, target);
    }

    /// With three spilled operands, a third scratch register is borrowed.
    pub fn as_float(&mut self, node: Node) {
        let (args, target, done) = (&self.graph[node].args, self.target(node), self.asm.label());
        let (payload, tag) = (self.in_register(args[0], X14), self.in_register(args[1], X15));
        self.asm.unary(Unary::FloatFromBits, target, payload);
        self.asm.binary_immediate(Binary::SubSettingFlags, ZERO, tag, perilune_vm::Tag::Integer as i64);
        self.asm.jump_if(Flag::NotEqual, done);
        self.asm.unary(Unary::IntToFloat, target, payload);
        self.asm.bind(done);
        self.define(node, target);
    }

    pub fn subtract_product(&mut self, node: Node) {
        const BORROWED: u8 = 0;
        let (args, target) = (&self.graph[node].args, self.target(node));
        let is_at_hand = |index: &usize| matches!(self.allocation.location(args[*index]), Location::Float(_));
        let (borrows, mut spare) =
            (!(0..3).any(|index| is_at_hand(&index)), [FLOAT_SCRATCH[0], FLOAT_SCRATCH[1], BORROWED].into_iter());
        let scratch = [0, 1, 2].map(|index| if is_at_hand(&index) { 0 } else { spare.next().unwrap_or(0) });
        if borrows {
            self.asm.unary(Unary::FloatToBits, X15, BORROWED);
        }
        let operands = [0, 1, 2].map(|index| self.in_register(args[index], scratch[index]));
        let result = if borrows { FLOAT_SCRATCH[0] } else { target };
        self.asm.subtract_product(result, operands);
        if borrows {
            self.asm.unary(Unary::FloatFromBits, BORROWED, X15);
        }
        self.define(node, result);
    }

    pub fn unary(&mut self, op: UnaryOp, node: Node) {
        let (argument, target) = (self.graph[node].args[0], self.target(node));
        let op = match op {
            UnaryOp::FloatToBits | UnaryOp::FloatFromBits => {
                return self.transfer(self.allocation.location(node), Source::of(&self.allocation, argument));
            }
            UnaryOp::FloatNeg => Unary::FloatNeg,
            UnaryOp::Abs => Unary::FloatAbs,
            UnaryOp::Sqrt => Unary::Sqrt,
            UnaryOp::ToSingle => Unary::ToSingle,
            UnaryOp::FromSingle => Unary::FromSingle,
            UnaryOp::Floor => Unary::Floor,
            UnaryOp::Ceil => Unary::Ceil,
            UnaryOp::IntToFloat => Unary::IntToFloat,
            UnaryOp::FloatToInt => Unary::FloatToInt,
            UnaryOp::SwapBytes => Unary::SwapBytes,
            UnaryOp::SignExtend32 => Unary::SignExtend32,
        };
        let scratch = if self.graph[argument].class == Class::Float { FLOAT_SCRATCH[0] } else { X14 };
        let source = self.in_register(argument, scratch);
        self.asm.unary(op, target, source);
        // The processor makes zero of a NaN, which would pass for a number that fits.
        if matches!(op, Unary::FloatToInt) {
            self.asm.binary(Binary::FloatCompare, 0, source, source);
            self.asm.load_immediate(X15, i64::MIN);
            self.asm.select(Flag::Equal, target, target, X15);
        }
        self.define(node, target);
    }

    pub fn select(&mut self, cond: Cond, node: Node) {
        let (args, target) = (&self.graph[node].args, self.target(node));
        let flag = self.compare(cond, node);
        let (yes, no) = (self.bits_in_register(args[2], X14), self.bits_in_register(args[3], X15));
        self.asm.select(flag, target, yes, no);
        self.define(node, target);
    }

    pub fn load(&mut self, at: Address, node: Node) {
        let (source, target) = (self.address(at, node), self.target(node));
        let access = if self.graph[node].class == Class::Float { Access::LoadFloat } else { Access::Load };
        self.asm.access(access, at.width, target, source);
        self.define(node, target);
    }

    pub fn store(&mut self, at: Address, node: Node) {
        let (target, value) = (self.address(at, node), self.graph[node].args[2]);
        let (access, register) = match self.allocation.location(value) {
            Location::Float(register) => (Access::StoreFloat, register),
            _ => (Access::Store, self.bits_in_register(value, X14)),
        };
        self.asm.access(access, at.width, register, target);
    }

    /// Sets the flags from the first two arguments of `node`, and says which means that the relation holds.
    fn compare(&mut self, cond: Cond, node: Node) -> Flag {
        match cond {
            _ if cond.is_float() => self.on_floats(Binary::FloatCompare, 0, node),
            Cond::Overlaps | Cond::Disjoint => self.on_integers(Binary::AndSettingFlags, ZERO, node),
            _ => self.on_integers(Binary::SubSettingFlags, ZERO, node),
        }
        // A NaN sets the flags as "above" and as "not negative".
        match cond {
            Cond::Eq | Cond::Disjoint | Cond::FloatEq => Flag::Equal,
            Cond::Ne | Cond::Overlaps | Cond::FloatNe => Flag::NotEqual,
            Cond::Lt => Flag::Less,
            Cond::Ge => Flag::GreaterEq,
            Cond::Le => Flag::LessEq,
            Cond::Gt => Flag::Greater,
            Cond::Below => Flag::Below,
            Cond::AboveEq => Flag::AboveEq,
            Cond::BelowEq | Cond::FloatLe => Flag::BelowEq,
            Cond::Above | Cond::FloatNotLe => Flag::Above,
            Cond::InBounds | Cond::OutOfBounds => unreachable!("bounds have been lowered"),
            Cond::FloatLt => Flag::Negative,
            Cond::FloatNotLt => Flag::NotNegative,
        }
    }

    /// Jumps if the first two arguments of `node` are so related.
    pub fn jump_if(&mut self, cond: Cond, node: Node, label: Label) {
        let (left, right) = (self.graph[node].args[0], self.graph[node].args[1]);
        if right == Node::ZERO && matches!(cond, Cond::Eq | Cond::Ne) {
            let left = self.in_register(left, X14);
            return self.asm.jump_on_zero(cond == Cond::Eq, left, label);
        }
        let flag = self.compare(cond, node);
        self.asm.jump_if(flag, label);
    }
}
