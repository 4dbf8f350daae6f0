//! The private form of an instruction: operands decoded, registers as byte offsets, and constants in place.

use crate::call::{Link, LinkKind};
use crate::{Proto, Tag, Value};
use perilune_bytecode::{Instruction, OpCode};
use std::cell::Cell;

/// Kinds named like an opcode do its common case. `K` means that the last operand is a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[rustfmt::skip]
pub(crate) enum Kind {
    /// Left to `execute`.
    General,
    /// Records feedback, and then does the real kind.
    Observe,
    Move, Load, LoadNil, LFalseSkip, GetUpval, SetUpval,
    GetTabUp, GetTable, GetI, GetField, SelfCall,
    SetTable, SetTableK, SetI, SetIK, SetField, SetFieldK, NewTable, SetList,
    AddI, AddK, SubK, MulK, ModK, DivK, IDivK, BAndK, BOrK, BXorK, ShlK,
    Add, Sub, Mul, Mod, Div, IDiv, BAnd, BOr, BXor, Shl, Shr,
    // Arithmetic in LuaJIT's dialect.
    DoubleAdd, DoubleAddK, DoubleSub, DoubleSubK, DoubleMul, DoubleMulK, DoubleMod, DoubleModK,
    // The metamethod of the arithmetic operation before.
    Fallback, FallbackK,
    Unm, Not, Len, Concat, Close, Closure,
    Jump, Loop,
    Eq, Lt, Le, EqTag, EqString, NeString, EqI, LtI, LeI, GtI, GeI, IfTrue, IfFalse, TestSet,
    Call, TailCall, Return, Return0, Return1,
    ForPrep, ForLoop, TForPrep, TForCall, TForLoop,
    VarargPrep, Vararg,
}

/// `a`, `b` and `c` are register offsets where the instruction has registers. Otherwise: a field operation keeps the
/// slot where it last found its key; a test keeps in `c` the outcome on which it jumps; a back edge keeps in `c` the
/// turns left before it is hot; a constant keeps its tag in `c`; a fallback keeps its operator there, and above it
/// whether the operands are swapped. `x` is a payload, a jump in bytes, a link, or whether a function that ends has
/// varargs.
#[repr(C)]
pub(crate) struct Op {
    pub kind: Cell<Kind>,
    pub real: Kind,
    pub a: u16,
    pub b: Cell<u16>,
    pub c: Cell<u16>,
    pub x: u64,
}

pub(super) const REGISTER: u16 = size_of::<Value>() as u16;

fn register(index: u8) -> u16 {
    u16::from(index) * REGISTER
}

fn jump(instructions: i64) -> u64 {
    (instructions * size_of::<Op>() as i64) as u64
}

impl Op {
    fn new(kind: Kind, a: u16, b: u16, c: u16, x: u64) -> Op {
        Op { kind: Cell::new(kind), real: kind, a, b: Cell::new(b), c: Cell::new(c), x }
    }

    pub(super) fn is_back_edge(&self) -> bool {
        matches!(self.real, Kind::Loop | Kind::ForLoop | Kind::TForLoop)
    }

    /// The operation as LuaJIT's dialect does it.
    pub(super) fn on_doubles(self) -> Op {
        let kind = match self.real {
            Kind::Add => Kind::DoubleAdd,
            Kind::AddI | Kind::AddK => Kind::DoubleAddK,
            Kind::Sub => Kind::DoubleSub,
            Kind::SubK => Kind::DoubleSubK,
            Kind::Mul => Kind::DoubleMul,
            Kind::MulK => Kind::DoubleMulK,
            Kind::Mod => Kind::DoubleMod,
            Kind::ModK => Kind::DoubleModK,
            Kind::Unm => Kind::General,
            other => other,
        };
        Op { kind: Cell::new(kind), real: kind, ..self }
    }

    /// `plans` counts the table constructors so far.
    pub(super) fn translate(proto: Proto, pc: usize, plans: &mut u64) -> Op {
        let instruction = proto.bytecode.code[pc];
        let (a, b, c) = (register(instruction.a()), register(instruction.b()), register(instruction.c()));
        let (raw_b, raw_c) = (u16::from(instruction.b()), u16::from(instruction.c()));
        let constant = |index: u8| proto.constants[usize::from(index)];
        let plain = |kind| Op::new(kind, a, b, c, 0);
        let load = |value: Value| Op::new(Kind::Load, a, 0, value.tag() as u16, value.payload());
        let with = |kind, value: Value| Op::new(kind, a, b, value.tag() as u16, value.payload());
        let with_constant = |kind| with(kind, constant(instruction.c()));
        let store = |kinds: [Kind; 2], b, x| match instruction.k() {
            false => Op::new(kinds[0], a, b, c, x),
            true => Op::new(kinds[1], a, b, raw_c, x),
        };
        let link = |kind, distance: u8| Link::new(kind, distance.into(), pc as u32).with_tag(Tag::Nil);
        let back = jump(1 - i64::from(instruction.bx()));
        match instruction.opcode() {
            OpCode::Move => plain(Kind::Move),
            OpCode::LoadI => load(i64::from(instruction.sbx()).into()),
            OpCode::LoadF => load(f64::from(instruction.sbx()).into()),
            OpCode::LoadK => load(proto.constants[instruction.bx() as usize]),
            OpCode::LoadFalse => load(Value::FALSE),
            OpCode::LoadTrue => load(Value::TRUE),
            OpCode::LoadNil if raw_b == 0 => load(Value::NIL),
            OpCode::LoadNil => plain(Kind::LoadNil),
            OpCode::LFalseSkip => plain(Kind::LFalseSkip),
            OpCode::GetUpval => Op::new(Kind::GetUpval, a, raw_b, 0, 0),
            OpCode::SetUpval => Op::new(Kind::SetUpval, a, raw_b, 0, 0),
            OpCode::GetTabUp => Op::new(Kind::GetTabUp, a, raw_b, 0, constant(instruction.c()).payload()),
            OpCode::GetTable => plain(Kind::GetTable),
            OpCode::GetI => Op::new(Kind::GetI, a, b, 0, raw_c.into()),
            OpCode::GetField => Op::new(Kind::GetField, a, b, 0, constant(instruction.c()).payload()),
            OpCode::SelfCall
                if instruction.k() && constant(instruction.c()).as_string().is_some_and(|s| s.is_short()) =>
            {
                Op::new(Kind::SelfCall, a, b, 0, constant(instruction.c()).payload())
            }
            OpCode::SetTable => store([Kind::SetTable, Kind::SetTableK], b, 0),
            OpCode::SetI => store([Kind::SetI, Kind::SetIK], 0, raw_b.into()),
            OpCode::SetField => store([Kind::SetField, Kind::SetFieldK], 0, constant(instruction.b()).payload()),
            OpCode::NewTable => {
                *plans += 1;
                Op::new(Kind::NewTable, a, 0, 0, *plans - 1)
            }
            OpCode::AddI => with(Kind::AddI, i64::from(instruction.sc()).into()),
            OpCode::AddK => with_constant(Kind::AddK),
            OpCode::SubK => with_constant(Kind::SubK),
            OpCode::MulK => with_constant(Kind::MulK),
            OpCode::ModK => with_constant(Kind::ModK),
            OpCode::DivK => with_constant(Kind::DivK),
            OpCode::IDivK => with_constant(Kind::IDivK),
            OpCode::BAndK => with_constant(Kind::BAndK),
            OpCode::BOrK => with_constant(Kind::BOrK),
            OpCode::BXorK => with_constant(Kind::BXorK),
            OpCode::ShrI => with(Kind::ShlK, i64::from(-instruction.sc()).into()),
            OpCode::Add => plain(Kind::Add),
            OpCode::Sub => plain(Kind::Sub),
            OpCode::Mul => plain(Kind::Mul),
            OpCode::Mod => plain(Kind::Mod),
            OpCode::Div => plain(Kind::Div),
            OpCode::IDiv => plain(Kind::IDiv),
            OpCode::BAnd => plain(Kind::BAnd),
            OpCode::BOr => plain(Kind::BOr),
            OpCode::BXor => plain(Kind::BXor),
            OpCode::Shl => plain(Kind::Shl),
            OpCode::Shr => plain(Kind::Shr),
            OpCode::Unm => plain(Kind::Unm),
            OpCode::Not => plain(Kind::Not),
            OpCode::Len => plain(Kind::Len),
            OpCode::Concat => Op::new(Kind::Concat, a, raw_b, 0, 0),
            OpCode::Close => plain(Kind::Close),
            OpCode::Closure => Op::new(Kind::Closure, a, 0, 0, instruction.bx().into()),
            OpCode::Jmp => {
                let kind = if instruction.sj() < 0 { Kind::Loop } else { Kind::Jump };
                Op::new(kind, 0, 0, 0, jump(1 + i64::from(instruction.sj())))
            }
            opcode if opcode.is_test() => Op::test(proto, instruction, proto.bytecode.code[pc + 1]),
            OpCode::Call => Op::new(Kind::Call, a, b, raw_c, link(LinkKind::Call, instruction.a())),
            OpCode::TailCall => Op::new(Kind::TailCall, a, b, instruction.k().into(), raw_c.into()),
            OpCode::Return => Op::new(Kind::Return, a, raw_b, instruction.k().into(), raw_c.into()),
            OpCode::Return0 => plain(Kind::Return0),
            OpCode::Return1 => plain(Kind::Return1),
            OpCode::ForPrep => Op::new(Kind::ForPrep, a, 0, 0, jump(2 + i64::from(instruction.bx()))),
            OpCode::ForLoop => Op::new(Kind::ForLoop, a, 0, 0, back),
            OpCode::TForPrep => Op::new(Kind::TForPrep, a, 0, 0, jump(1 + i64::from(instruction.bx()))),
            OpCode::TForCall => Op::new(Kind::TForCall, a, 0, raw_c, 0),
            OpCode::TForLoop => Op::new(Kind::TForLoop, a, 0, 0, back),
            OpCode::SetList if !instruction.k() => Op::new(Kind::SetList, a, raw_b, 0, raw_c.into()),
            OpCode::VarargPrep => Op::new(Kind::VarargPrep, 0, register(proto.max_stack) + REGISTER, 0, 0),
            OpCode::Vararg => Op::new(Kind::Vararg, a, proto.param_count.into(), raw_c, 0),
            opcode if opcode.is_fallback() => match super::fallback_operands(proto, instruction) {
                (operator, Ok(_), _) => Op::new(Kind::Fallback, a, b, operator as u16, 0),
                (operator, Err(value), swapped) => Op::new(
                    Kind::FallbackK,
                    a,
                    value.tag() as u16,
                    operator as u16 | u16::from(swapped) << 8,
                    value.payload(),
                ),
            },
            _ => plain(Kind::General),
        }
    }

    /// A test takes the forward jump after it by itself. It leaves a backward one to count and poll.
    fn test(proto: Proto, test: Instruction, following: Instruction) -> Op {
        let distance = if following.sj() < 0 { 1 } else { 2 + i64::from(following.sj()) };
        let (a, k) = (register(test.a()), u16::from(test.k()));
        let with = |kind, b| Op::new(kind, a, b, k, jump(distance));
        let (b, immediate) = (register(test.b()), test.sb() as u16);
        match test.opcode() {
            OpCode::Eq => with(Kind::Eq, b),
            OpCode::Lt => with(Kind::Lt, b),
            OpCode::Le => with(Kind::Le, b),
            OpCode::EqI => with(Kind::EqI, immediate),
            OpCode::LtI => with(Kind::LtI, immediate),
            OpCode::LeI => with(Kind::LeI, immediate),
            OpCode::GtI => with(Kind::GtI, immediate),
            OpCode::GeI => with(Kind::GeI, immediate),
            OpCode::Test => with(if test.k() { Kind::IfTrue } else { Kind::IfFalse }, 0),
            OpCode::TestSet => with(Kind::TestSet, b),
            _ => {
                let constant = proto.constants[usize::from(test.b())];
                let small_integer = constant.as_integer().and_then(|integer| i16::try_from(integer).ok());
                match (constant.as_string(), small_integer) {
                    (Some(string), _) if string.is_short() => {
                        let kind = if test.k() { Kind::EqString } else { Kind::NeString };
                        Op::new(kind, a, u16::try_from(distance).unwrap_or(1), 0, constant.payload())
                    }
                    (_, Some(integer)) => with(Kind::EqI, integer as u16),
                    _ if !constant.tag().has_payload() => with(Kind::EqTag, constant.tag() as u16),
                    _ => with(Kind::General, 0),
                }
            }
        }
    }
}
