//! Instructions that compute, compare, load and store.

use super::assembler::{Alu, Flag, Label, Operand, Vex};
use super::{FLOAT_SCRATCH, RAX, RCX, RDX};
use crate::backend::Location;
use crate::backend::emitter::Emitter;
use crate::backend::moves::Source;
use crate::ir::{Address, Class, Cond, FloatOp, IntOp, Node, Op, UnaryOp, Width};
use perilune_vm::Tag;

impl Emitter<'_> {
    /// The operands of a two-address instruction, exchanged if that lets the result overwrite the first.
    fn ordered_operands(&self, node: Node, commutes: bool) -> (Node, Node) {
        let (left, right) = (self.graph[node].args[0], self.graph[node].args[1]);
        let place = self.allocation.location(node);
        if commutes && self.allocation.location(right) == place { (right, left) } else { (left, right) }
    }

    pub fn binary(&mut self, op: IntOp, node: Node) {
        let (left, right) = self.ordered_operands(node, op.commutes());
        let alu = match op {
            IntOp::Add => Some(Alu::Add),
            IntOp::Sub => Some(Alu::Sub),
            IntOp::And => Some(Alu::And),
            IntOp::Or => Some(Alu::Or),
            IntOp::Xor => Some(Alu::Xor),
            IntOp::Mul => None,
            IntOp::Shl | IntOp::Shr | IntOp::Sar | IntOp::RotateRight32 | IntOp::RotateRight => {
                return self.shift(op, node);
            }
            IntOp::UnsignedDiv | IntOp::MulHigh => return self.double_width(op, node),
        };
        let mut target = self.target(node);
        if let Some(value) = self.immediate(right) {
            let source = self.in_register(left, target);
            match alu {
                Some(Alu::Add) if source != target => self.asm.lea(target, Operand::at(source, value)),
                Some(Alu::And) if value == 0xFF => {
                    self.asm.encode(None, Width::Byte, &[0x0F, 0xB6], target, Operand::Register(source))
                }
                Some(Alu::Add) if value == -1 => {
                    self.asm.alu_immediate(Alu::Sub, Width::Word, Operand::Register(target), 1);
                    self.decremented = Some((node, self.asm.position()));
                }
                Some(alu) => {
                    self.asm.load(Width::Word, target, Operand::Register(source));
                    self.asm.alu_immediate(alu, Width::Word, Operand::Register(target), value);
                }
                None => {
                    self.asm.wide(&[0x69], target, Operand::Register(source));
                    self.asm.raw(&value.to_le_bytes());
                }
            }
            return self.define(node, target);
        }
        match (op, self.operand(right), self.allocation.location(left)) {
            (IntOp::And, Operand::Constant(0xFFFF_FFFF), _) => {
                let source = self.operand(left);
                self.asm.load(Width::Half, target, source);
            }
            (IntOp::Sub, source, _) if left == Node::ZERO => {
                self.asm.load(Width::Word, target, source);
                self.asm.wide(&[0xF7], 3, Operand::Register(target));
            }
            (IntOp::Add, Operand::Register(index), Location::Int(base)) if base != target => {
                self.asm.lea(target, Operand::Memory { base, index: Some((index, 0)), offset: 0 });
            }
            (_, source, place) => {
                if source.uses(target) && place != Location::Int(target) {
                    target = RAX;
                }
                self.copy_to(target, left);
                match alu {
                    Some(alu) => self.asm.alu(alu, target, source),
                    None => self.asm.wide(&[0x0F, 0xAF], target, source),
                }
            }
        }
        self.define(node, target);
    }

    fn shift(&mut self, op: IntOp, node: Node) {
        let (value, count, target) = (self.graph[node].args[0], self.graph[node].args[1], self.target(node));
        let extension = match op {
            IntOp::Shl => 4,
            IntOp::Shr => 5,
            IntOp::RotateRight32 | IntOp::RotateRight => 1,
            _ => 7,
        };
        let width = if op == IntOp::RotateRight32 { Width::Half } else { Width::Word };
        let (constant, has_bmi2) = (self.graph.as_int(count), std::arch::is_x86_feature_detected!("bmi2"));
        if let (Some(count), 1, true) = (constant, extension, has_bmi2) {
            let source = Operand::Register(self.in_register(value, RAX));
            self.asm.vex(Vex::new(3, 3, 0xF0, width == Width::Word), target, 0, source);
            self.asm.raw(&[count as u8 & 63]);
        } else if let (None, 4.., true) = (constant, extension, has_bmi2) {
            let prefix = match op {
                IntOp::Shl => 1,
                IntOp::Sar => 2,
                _ => 3,
            };
            let (count, source) = (self.in_register(count, RCX), self.operand(value));
            self.asm.vex(Vex::new(prefix, 2, 0xF7, true), target, count, source);
        } else if let Some(count) = constant {
            self.copy_to(target, value);
            self.asm.encode(None, width, &[0xC1], extension, Operand::Register(target));
            self.asm.raw(&[count as u8 & 63]);
        } else {
            self.copy_to(RCX, count);
            self.copy_to(target, value);
            self.asm.encode(None, width, &[0xD3], extension, Operand::Register(target));
        }
        self.define(node, target);
    }

    /// These overwrite `rdx`, which waits in a float register meanwhile if it is live.
    fn double_width(&mut self, op: IntOp, node: Node) {
        let (rdx, refuge) = (Location::Int(RDX), Location::Float(FLOAT_SCRATCH[0]));
        let is_live = self.allocation.live_across(node).any(|place| place == rdx);
        self.copy_to(RCX, self.graph[node].args[1]);
        self.copy_to(RAX, self.graph[node].args[0]);
        if is_live {
            self.transfer(refuge, Source::Place(rdx));
        }
        if op == IntOp::UnsignedDiv {
            self.asm.load_immediate(RDX, 0);
        }
        self.asm.wide(&[0xF7], if op == IntOp::MulHigh { 4 } else { 6 }, Operand::Register(RCX));
        self.define(node, if op == IntOp::MulHigh { RDX } else { RAX });
        if is_live {
            self.transfer(rdx, Source::Place(refuge));
        }
    }

    pub fn float_binary(&mut self, op: FloatOp, node: Node) {
        let (left, right) = self.ordered_operands(node, op.commutes());
        let (mut target, source) = (self.target(node), self.operand(right));
        let opcode = [0x58, 0x5C, 0x59, 0x5E][op as usize];
        if let Location::Float(first) = self.allocation.location(left)
            && first != target
            && std::arch::is_x86_feature_detected!("avx")
        {
            self.asm.vex(Vex::scalar(opcode), target, first, source);
            return self.define(node, target);
        }
        if source == Operand::Register(target) && left != right {
            target = FLOAT_SCRATCH[0];
        }
        self.copy_to(target, left);
        self.asm.sse(0xF2, opcode, target, source);
        self.define(node, target);
    }

    pub fn as_float(&mut self, node: Node) {
        let (args, target, done) = (&self.graph[node].args, self.target(node), self.asm.label());
        let (payload, tag) =
            (Operand::Register(self.in_register(args[0], RAX)), Operand::Register(self.in_register(args[1], RCX)));
        self.asm.encode(Some(0x66), Width::Word, &[0x0F, 0x6E], target, payload);
        self.asm.alu_immediate(Alu::Cmp, Width::Half, tag, Tag::Integer as i32);
        self.asm.jump_if(Flag::NotEqual, done);
        self.asm.encode(Some(0xF2), Width::Word, &[0x0F, 0x2A], target, payload);
        self.asm.bind(done);
        self.define(node, target);
    }

    pub fn subtract_product(&mut self, node: Node) {
        let args = &self.graph[node].args;
        self.copy_to(FLOAT_SCRATCH[0], args[2]);
        let (left, right) = (self.in_register(args[0], FLOAT_SCRATCH[1]), self.operand(args[1]));
        self.asm.vex(Vex::new(1, 2, 0xBD, true), FLOAT_SCRATCH[0], left, right);
        self.define(node, FLOAT_SCRATCH[0]);
    }

    pub fn unary(&mut self, op: UnaryOp, node: Node) {
        let (argument, target) = (self.graph[node].args[0], self.target(node));
        match op {
            UnaryOp::FloatToBits | UnaryOp::FloatFromBits => {
                return self.transfer(self.allocation.location(node), Source::of(&self.allocation, argument));
            }
            UnaryOp::SignExtend32 => {
                let source = self.operand(argument);
                self.asm.wide(&[0x63], target, source);
            }
            UnaryOp::SwapBytes => {
                self.copy_to(target, argument);
                self.asm.raw(&[0x48 | target >> 3, 0x0F, 0xC8 | target & 7]);
            }
            UnaryOp::IntToFloat => {
                // The conversion would otherwise wait for the register's last value.
                self.asm.sse(0x66, 0x57, target, Operand::Register(target));
                let source = self.operand(argument);
                self.asm.encode(Some(0xF2), Width::Word, &[0x0F, 0x2A], target, source);
            }
            UnaryOp::FloatToInt => {
                let source = self.operand(argument);
                self.asm.encode(Some(0xF2), Width::Word, &[0x0F, 0x2C], target, source);
            }
            UnaryOp::FloatNeg | UnaryOp::Abs => {
                let (opcode, mask) = if op == UnaryOp::Abs { (0x54, u64::MAX >> 1) } else { (0x57, 1 << 63) };
                self.copy_to(target, argument);
                self.asm.sse(0xF2, 0x10, FLOAT_SCRATCH[1], Operand::Constant(mask));
                self.asm.sse(0x66, opcode, target, Operand::Register(FLOAT_SCRATCH[1]));
            }
            UnaryOp::ToSingle | UnaryOp::FromSingle => {
                self.copy_to(target, argument);
                self.asm.sse(
                    if op == UnaryOp::ToSingle { 0xF2 } else { 0xF3 },
                    0x5A,
                    target,
                    Operand::Register(target),
                );
            }
            UnaryOp::Sqrt => {
                self.copy_to(target, argument);
                self.asm.sse(0xF2, 0x51, target, Operand::Register(target));
            }
            UnaryOp::Floor | UnaryOp::Ceil => {
                self.copy_to(target, argument);
                self.asm.encode(Some(0x66), Width::Half, &[0x0F, 0x3A, 0x0B], target, Operand::Register(target));
                self.asm.raw(&[if op == UnaryOp::Floor { 9 } else { 10 }]);
            }
        }
        self.define(node, target);
    }

    pub fn select(&mut self, cond: Cond, node: Node) {
        let &[left, right, yes, no] = &self.graph[node].args[..] else { unreachable!("a select has four arguments") };
        let flag = self.compare_integers(cond, left, right);
        let source = self.operand(yes);
        let target = Some(self.target(node)).filter(|&target| !source.uses(target)).unwrap_or(RAX);
        self.copy_to(target, no);
        self.asm.wide(&[0x0F, 0x40 | flag as u8], target, source);
        self.define(node, target);
    }

    pub fn load(&mut self, at: Address, node: Node) {
        let (source, target) = (self.address(at, node), self.target(node));
        match self.graph[node].class {
            Class::Float => self.asm.sse(0xF2, 0x10, target, source),
            _ => self.asm.load(at.width, target, source),
        }
        self.define(node, target);
    }

    pub fn store(&mut self, at: Address, node: Node) {
        let (target, value) = (self.address(at, node), self.graph[node].args[2]);
        let immediate = self.graph.as_bits(value).and_then(|bits| i32::try_from(bits as i64).ok());
        match (immediate, self.allocation.location(value)) {
            (Some(immediate), _) => self.asm.store_immediate(at.width, target, immediate),
            (_, Location::Float(register)) => self.asm.sse(0xF2, 0x11, register, target),
            (_, Location::Int(register)) => self.asm.store(at.width, target, register),
            _ => {
                self.transfer(Location::Int(RAX), Source::of(&self.allocation, value));
                self.asm.store(at.width, target, RAX);
            }
        }
    }

    /// Sets the flags, and says which means that the relation holds.
    fn compare_integers(&mut self, cond: Cond, left: Node, right: Node) -> Flag {
        let is_test = matches!(cond, Cond::Overlaps | Cond::Disjoint);
        let is_folded = self.allocation.is_folded[left.index()];
        if let Some(value) = self.immediate(right) {
            let width =
                if let (true, Op::Load(at)) = (is_folded, self.graph[left].op) { at.width } else { Width::Word };
            let operand = match self.operand(left) {
                Operand::Constant(_) => Operand::Register(self.in_register(left, RAX)),
                operand => operand,
            };
            match operand {
                _ if is_test => self.asm.test_immediate(width, operand, value),
                Operand::Register(register) if value == 0 => self.asm.wide(&[0x85], register, operand),
                _ => self.asm.alu_immediate(Alu::Cmp, width, operand, value),
            }
        } else if is_folded {
            return self.compare_integers_in_registers(cond.swapped(), right, left);
        } else {
            return self.compare_integers_in_registers(cond, left, right);
        }
        flag_of(cond)
    }

    fn compare_integers_in_registers(&mut self, cond: Cond, left: Node, right: Node) -> Flag {
        let (operand, register) = (self.operand(right), self.in_register(left, RAX));
        self.asm.wide(&[if matches!(cond, Cond::Overlaps | Cond::Disjoint) { 0x85 } else { 0x3B }], register, operand);
        flag_of(cond)
    }

    /// Jumps if the first two arguments of `node` are so related.
    pub fn jump_if(&mut self, cond: Cond, node: Node, label: Label) {
        let (left, right) = (self.graph[node].args[0], self.graph[node].args[1]);
        // A loop's count has run out when taking one from it borrows.
        let is_counted = self.decremented == Some((left, self.asm.position())) && self.immediate(right) == Some(-1);
        if is_counted && matches!(cond, Cond::Eq | Cond::Ne) {
            return self.asm.jump_if(if cond == Cond::Eq { Flag::Below } else { Flag::AboveEq }, label);
        }
        if !cond.is_float() {
            let flag = self.compare_integers(cond, left, right);
            return self.asm.jump_if(flag, label);
        }
        // With the operands exchanged, "above" is false for a NaN, as "less" must be.
        let (register, operand) = (self.in_register(right, FLOAT_SCRATCH[0]), self.operand(left));
        self.asm.sse(0x66, 0x2E, register, operand);
        let unordered = self.asm.label();
        match cond {
            Cond::FloatEq => self.asm.jump_if(Flag::Parity, unordered),
            Cond::FloatNe => self.asm.jump_if(Flag::Parity, label),
            _ => {}
        }
        self.asm.jump_if(flag_of(cond), label);
        self.asm.bind(unordered);
    }
}

fn flag_of(cond: Cond) -> Flag {
    match cond {
        Cond::Eq | Cond::Disjoint | Cond::FloatEq => Flag::Equal,
        Cond::Ne | Cond::Overlaps | Cond::FloatNe => Flag::NotEqual,
        Cond::Lt => Flag::Less,
        Cond::Ge => Flag::GreaterEq,
        Cond::Le => Flag::LessEq,
        Cond::Gt => Flag::Greater,
        Cond::Below | Cond::FloatNotLe => Flag::Below,
        Cond::AboveEq | Cond::FloatLe => Flag::AboveEq,
        Cond::BelowEq | Cond::FloatNotLt => Flag::BelowEq,
        Cond::Above | Cond::FloatLt => Flag::Above,
        Cond::InBounds | Cond::OutOfBounds => unreachable!("bounds have been lowered"),
    }
}
