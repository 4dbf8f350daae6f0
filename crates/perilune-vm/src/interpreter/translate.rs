//! From a decoded instruction to the private form.
//!
//! Each kind has built in how far on the next instruction lies, and one layout of a loop's registers. An instruction
//! that differs is left `General`.

use super::op::{Kind, Op, REGISTER};
use crate::call::{Link, LinkKind};
use crate::{Proto, Tag, Value};
use perilune_bytecode::instruction::{Arity, Binary, Condition, Instruction, Operation, Register, Source};
use perilune_bytecode::number::{ArithOp, Order};

fn offset(register: Register) -> u16 {
    u16::from(register) * REGISTER
}

/// One more than the count, or zero for an open list.
fn biased(count: Arity) -> u16 {
    count.fixed().map_or(0, |count| count as u16 + 1)
}

fn general() -> Op {
    Op::new(Kind::General, 0, 0, 0, 0)
}

fn on_registers(kind: Kind, a: Register, b: Register) -> Op {
    Op::new(kind, offset(a), offset(b), 0, 0)
}

fn with_constant(kind: Kind, a: Register, b: Register, constant: Value) -> Op {
    Op::new(kind, offset(a), offset(b), constant.tag() as u16, constant.payload())
}

/// The instruction at `pc` of a function.
#[derive(Clone, Copy)]
struct Position {
    proto: Proto,
    pc: usize,
}

impl Op {
    /// `plans` counts the table constructors so far.
    pub(super) fn translate(proto: Proto, pc: usize, plans: &mut u64) -> Op {
        proto.bytecode.decode(
            pc,
            #[inline(always)]
            |instruction| Position { proto, pc }.translate(instruction, plans),
        )
    }
}

impl Position {
    #[inline(always)]
    fn translate(self, Instruction { operation, next }: Instruction, plans: &mut u64) -> Op {
        use Operation::*;
        let Position { proto, pc } = self;
        let (stride, is_vararg) = (next.wrapping_sub(pc), proto.bytecode.sets_varargs_aside());
        let jumping = |kind, register, target| Op::new(kind, offset(register), 0, 0, self.jump(target));
        match operation {
            Load { target, source } => self.load(target, source, stride),
            LoadNil { first, last } if first == last => with_constant(Kind::Load, first, 0, Value::NIL),
            LoadNil { first, last } => on_registers(Kind::LoadNil, first, last - first),
            SetUpvalue { upvalue, value } => Op::new(Kind::SetUpvalue, offset(value), upvalue.into(), 0, 0),
            Get { target, object, key } => self.get(target, object, key),
            GetMethod { target, object, key } => self.field(Kind::GetMethod, target, offset(object), 0, key),
            Set { object: Source::Register(object), key, value } => self.set(object, key, value),
            NewTable { target, .. } => {
                *plans += 1;
                Op::new(if stride == 2 { Kind::NewTable } else { Kind::General }, offset(target), 0, 0, *plans - 1)
            }
            SetList { table, count, start } if stride == 1 => {
                Op::new(Kind::SetList, offset(table), count.fixed().unwrap_or(0) as u16, 0, start.into())
            }
            Arithmetic { target, operator, addend: Some(addend), .. } => {
                with_constant(Kind::AddI, target, operator.first, i64::from(addend).into())
            }
            Arithmetic { target, operator, .. } => self.arithmetic(target, operator),
            Fallback { operator, .. } => self.fallback(operator),
            Unary { target, op: ArithOp::Unm, operand } => on_registers(Kind::Unm, target, operand),
            Not { target, operand } => on_registers(Kind::Not, target, operand),
            Length { target, operand } => on_registers(Kind::Len, target, operand),
            Concat { first, count } => Op::new(Kind::Concat, offset(first), count.into(), 0, 0),
            Close { level } => on_registers(Kind::Close, level, 0),
            Jump => {
                let ends_test = pc > 0 && proto.bytecode.decode(pc - 1, |it| matches!(it.operation, Test { .. }));
                Op::new(if next <= pc { Kind::Loop } else { Kind::Jump }, 0, ends_test.into(), 0, self.jump(next))
            }
            Test { condition, jumps_if, target } => self.test(condition, jumps_if, target),
            Call { function, arguments, results } => {
                let link = Link::new(LinkKind::Call, function.into(), pc as u32).with_tag(Tag::Nil);
                Op::new(Kind::Call, offset(function), biased(arguments) * REGISTER, biased(results), link)
            }
            TailCall { function, arguments, closes } => {
                Op::new(Kind::TailCall, offset(function), biased(arguments) * REGISTER, closes.into(), is_vararg.into())
            }
            Return { first, count: Arity::Fixed(count @ ..=1), closes: false } if !is_vararg => {
                on_registers(if count == 0 { Kind::Return0 } else { Kind::Return1 }, first, 0)
            }
            Return { first, count, closes } => {
                Op::new(Kind::Return, offset(first), biased(count), closes.into(), is_vararg.into())
            }
            StartNumericLoop { operands, registers, exit }
                if operands == [0, 1, 2].map(|at| registers.first() + at) =>
            {
                let kind = if registers.is_compact() { Kind::StartCompactNumericLoop } else { Kind::StartNumericLoop };
                jumping(kind, registers.first(), exit)
            }
            AdvanceNumericLoop { registers, body } => {
                let kind =
                    if registers.is_compact() { Kind::AdvanceCompactNumericLoop } else { Kind::AdvanceNumericLoop };
                jumping(kind, registers.first(), body)
            }
            StartGenericLoop { registers } => {
                let kind = if registers.is_compact() { Kind::StartCompactGenericLoop } else { Kind::StartGenericLoop };
                jumping(kind, registers.iterator, next)
            }
            CallIterator { registers, count } => {
                let kind = if registers.is_compact() { Kind::CallCompactIterator } else { Kind::CallIterator };
                Op::new(kind, offset(registers.iterator), 0, count.into(), 0)
            }
            TestGenericLoop { registers, body } => {
                let kind = if registers.is_compact() { Kind::TestCompactGenericLoop } else { Kind::TestGenericLoop };
                jumping(kind, registers.iterator, body)
            }
            Closure { target, child } => Op::new(Kind::Closure, offset(target), 0, 0, child.into()),
            Vararg { first, count } => Op::new(Kind::Vararg, offset(first), proto.param_count.into(), biased(count), 0),
            GetVararg { target, key } => on_registers(Kind::GetVararg, target, key),
            SetVarargsAside { .. } => Op::new(Kind::SetVarargsAside, 0, offset(proto.max_stack) + REGISTER, 0, 0),
            _ => general(),
        }
    }

    /// The distance in bytes to the operation for `target`.
    fn jump(self, target: usize) -> u64 {
        target.wrapping_sub(self.pc).wrapping_mul(size_of::<Op>()) as u64
    }

    #[inline(always)]
    fn load(self, target: Register, source: Source, stride: usize) -> Op {
        match (source, stride) {
            (Source::Register(register), 1) => on_registers(Kind::Move, target, register),
            (Source::Upvalue(index), 1) => Op::new(Kind::GetUpvalue, offset(target), index.into(), 0, 0),
            (_, 1) => with_constant(Kind::Load, target, 0, self.proto.literal(source)),
            (Source::Boolean(false), 2) => on_registers(Kind::LoadFalseAndSkip, target, 0),
            _ => general(),
        }
    }

    /// An operation whose key is a short string constant.
    #[inline(always)]
    fn field(self, kind: Kind, a: Register, b: u16, c: u16, key: Source) -> Op {
        let Source::Constant(index) = key else { return general() };
        let key = self.proto.constants[index as usize];
        let is_name = key.as_string().is_some_and(|key| key.is_short());
        if is_name { Op::new(kind, offset(a), b, c, key.payload()) } else { general() }
    }

    #[inline(always)]
    fn get(self, target: Register, object: Source, key: Source) -> Op {
        match (object, key) {
            (Source::Upvalue(index), _) => self.field(Kind::GetUpvalueField, target, index.into(), 0, key),
            (Source::Register(object), Source::Register(key)) => {
                Op::new(Kind::GetTable, offset(target), offset(object), offset(key), 0)
            }
            (Source::Register(object), Source::Integer(key)) => {
                Op::new(Kind::GetI, offset(target), offset(object), 0, key as u64)
            }
            (Source::Register(object), _) => self.field(Kind::GetField, target, offset(object), 0, key),
            _ => general(),
        }
    }

    #[inline(always)]
    fn set(self, object: Register, key: Source, value: Source) -> Op {
        let ([computed, integer, field], c) = match value {
            Source::Register(value) => ([Kind::SetTable, Kind::SetI, Kind::SetField], offset(value)),
            Source::Constant(index @ ..=0xffff) => ([Kind::SetTableK, Kind::SetIK, Kind::SetFieldK], index as u16),
            _ => return general(),
        };
        match key {
            Source::Register(key) => Op::new(computed, offset(object), offset(key), c, 0),
            Source::Integer(key) => Op::new(integer, offset(object), 0, c, key as u64),
            _ => self.field(field, object, 0, c, key),
        }
    }

    /// Even a general one has its target in `a`, where the return from its metamethod looks.
    #[inline(always)]
    fn arithmetic(self, target: Register, Binary { op, first, second, is_swapped }: Binary) -> Op {
        let (on_register, on_constant, commutes) = match op {
            ArithOp::Add => (Kind::Add, Kind::AddK, true),
            ArithOp::Sub => (Kind::Sub, Kind::SubK, false),
            ArithOp::Mul => (Kind::Mul, Kind::MulK, true),
            ArithOp::Mod => (Kind::Mod, Kind::ModK, false),
            ArithOp::Div => (Kind::Div, Kind::DivK, false),
            ArithOp::IDiv => (Kind::IDiv, Kind::IDivK, false),
            ArithOp::BAnd => (Kind::BAnd, Kind::BAndK, true),
            ArithOp::BOr => (Kind::BOr, Kind::BOrK, true),
            ArithOp::BXor => (Kind::BXor, Kind::BXorK, true),
            ArithOp::Shl => (Kind::Shl, Kind::General, false),
            ArithOp::Shr => (Kind::Shr, Kind::General, false),
            ArithOp::Pow | ArithOp::Unm | ArithOp::BNot => (Kind::General, Kind::General, false),
        };
        match (op, second) {
            _ if is_swapped && !commutes => on_registers(Kind::General, target, 0),
            (_, Source::Register(second)) => Op::new(on_register, offset(target), offset(first), offset(second), 0),
            (ArithOp::Shl, Source::Integer(by)) => with_constant(Kind::ShlK, target, first, i64::from(by).into()),
            (ArithOp::Shr, Source::Integer(by)) => with_constant(Kind::ShlK, target, first, (-i64::from(by)).into()),
            _ => with_constant(on_constant, target, first, self.proto.literal(second)),
        }
    }

    #[inline(always)]
    fn fallback(self, Binary { op, first, second, is_swapped }: Binary) -> Op {
        let operator = op as u16 | u16::from(is_swapped) << 8;
        if let Source::Register(second) = second {
            return Op::new(Kind::Fallback, offset(first), offset(second), operator, 0);
        }
        let constant = self.proto.literal(second);
        Op::new(Kind::FallbackK, offset(first), constant.tag() as u16, operator, constant.payload())
    }

    /// A test takes a forward branch by itself. It leaves a backward one to the jump after it, which counts and polls.
    #[inline(always)]
    fn test(self, condition: Condition, jumps_if: bool, target: usize) -> Op {
        let target = target.max(self.pc + 1);
        let with = |kind, a, b| Op::new(kind, offset(a), b, jumps_if.into(), self.jump(target));
        let with_immediate = |kind, a, b: i32| i16::try_from(b).map_or_else(|_| general(), |b| with(kind, a, b as u16));
        match condition {
            Condition::Truth { value, copy: None } => {
                with(if jumps_if { Kind::IfTrue } else { Kind::IfFalse }, value, 0)
            }
            Condition::Truth { value, copy: Some(copy) } => with(Kind::TestSet, copy, offset(value)),
            Condition::Order(Binary { op, first, second, is_swapped }) => match (op, second, is_swapped) {
                (Order::Less, Source::Register(second), false) => with(Kind::Lt, first, offset(second)),
                (Order::LessEqual, Source::Register(second), false) => with(Kind::Le, first, offset(second)),
                (_, Source::Integer(second) | Source::Float(second), _) => {
                    let kinds = if op == Order::Less { [Kind::LtI, Kind::GtI] } else { [Kind::LeI, Kind::GeI] };
                    with_immediate(kinds[usize::from(is_swapped)], first, second)
                }
                _ => general(),
            },
            Condition::Equal { left, right: Source::Register(right) } => with(Kind::Eq, left, offset(right)),
            Condition::Equal { left, right: Source::Integer(right) | Source::Float(right) } => {
                with_immediate(Kind::EqI, left, right)
            }
            Condition::Equal { left, right } => {
                let constant = self.proto.literal(right);
                let small_integer = constant.as_integer().and_then(|integer| i16::try_from(integer).ok());
                match (constant.as_string(), small_integer) {
                    (Some(string), _) if string.is_short() => {
                        let kind = if jumps_if { Kind::EqString } else { Kind::NeString };
                        Op::new(kind, offset(left), u16::try_from(target - self.pc).unwrap_or(1), 0, constant.payload())
                    }
                    (_, Some(integer)) => with(Kind::EqI, left, integer as u16),
                    _ if !constant.tag().has_payload() => with(Kind::EqTag, left, constant.tag() as u16),
                    _ => general(),
                }
            }
        }
    }
}
