//! From 5.4's encoding to the decoded form. The code is the compiler's, or has been verified.

use super::{OpCode, Word};
use crate::instruction::{Arity, Binary, Condition, GenericLoop, Instruction, NumericLoop, Operation, Source};
use crate::number::{ArithOp, Order};

/// A count is stored plus one, and zero stands for an open list.
#[inline(always)]
fn arity(operand: u8) -> Arity {
    operand.checked_sub(1).map_or(Arity::Open, Arity::Fixed)
}

#[inline(always)]
fn jump_target(code: &[Word], pc: usize) -> usize {
    (pc + 1).wrapping_add_signed(code[pc].sj() as isize)
}

/// Operand C, with the next word as its high part if `k` is set.
#[inline(always)]
fn long_c(code: &[Word], pc: usize) -> u32 {
    let high = if code[pc].k() { code[pc + 1].ax().saturating_mul(1 << 8) } else { 0 };
    high | u32::from(code[pc].c())
}

/// Only an `MmBin*` has the operator as the source wrote it.
#[inline(always)]
fn operator(fallback: Word) -> Binary {
    let second = match fallback.opcode() {
        OpCode::MmBin => Source::Register(fallback.b()),
        OpCode::MmBinI => Source::Integer(fallback.sb()),
        _ => Source::Constant(fallback.b().into()),
    };
    let op = ArithOp::from_event(fallback.c()).expect("verified bytecode names an operator");
    Binary { op, first: fallback.a(), second, is_swapped: fallback.k() }
}

#[inline(always)]
pub(crate) fn decode(code: &[Word], pc: usize) -> Instruction {
    use OpCode::*;
    use Source::{Boolean, Constant, Float, Integer, Register, Upvalue};
    let word = code[pc];
    let (a, b, c, k, bx) = (word.a(), word.b(), word.c(), word.k(), word.bx());
    let then = |operation, next| Instruction { operation, next };
    let load = |source| Operation::Load { target: a, source };
    let get = |object, key| Operation::Get { target: a, object, key };
    let stored = || if k { Constant(c.into()) } else { Register(c) };
    let set = |object, key| Operation::Set { object, key, value: stored() };
    let immediate = || if c == 0 { Integer(word.sb()) } else { Float(word.sb()) };
    let test = |condition| then(Operation::Test { condition, jumps_if: k, target: jump_target(code, pc + 1) }, pc + 2);
    let equal = |right| Condition::Equal { left: a, right };
    let order = |op, second, is_swapped| Condition::Order(Binary { op, first: a, second, is_swapped });
    let numeric = || NumericLoop::CONSECUTIVE.map(|distance| a + distance);
    let generic = || GenericLoop::CONSECUTIVE.map(|distance| a + distance);
    let operation = match word.opcode() {
        Move => load(Register(b)),
        LoadI => load(Integer(word.sbx())),
        LoadF => load(Float(word.sbx())),
        LoadK => load(Constant(bx)),
        LoadKX => return then(load(Constant(code[pc + 1].ax())), pc + 2),
        LoadFalse => load(Boolean(false)),
        LFalseSkip => return then(load(Boolean(false)), pc + 2),
        LoadTrue => load(Boolean(true)),
        LoadNil => Operation::LoadNil { first: a, last: a + b },
        GetUpval => load(Upvalue(b)),
        SetUpval => Operation::SetUpvalue { upvalue: b, value: a },
        GetTabUp => get(Upvalue(b), Constant(c.into())),
        GetTable => get(Register(b), Register(c)),
        GetI => get(Register(b), Integer(c.into())),
        GetField => get(Register(b), Constant(c.into())),
        SetTabUp => set(Upvalue(a), Constant(b.into())),
        SetTable => set(Register(a), Register(b)),
        SetI => set(Register(a), Integer(b.into())),
        SetField => set(Register(a), Constant(b.into())),
        NewTable => {
            let keys = (1u64 << b.min(32) >> 1) as u32;
            return then(Operation::NewTable { target: a, items: long_c(code, pc), keys }, pc + 2);
        }
        SelfCall => Operation::GetMethod { target: a, object: b, key: stored() },
        opcode @ (AddI | AddK | SubK | MulK | ModK | PowK | DivK | IDivK | BAndK | BOrK | BXorK | ShrI | ShlI | Add
        | Sub | Mul | Mod | Pow | Div | IDiv | BAnd | BOr | BXor | Shl | Shr) => {
            let (operator, addend) = (operator(code[pc + 1]), (opcode == AddI).then_some(word.sc() as i16));
            return then(Operation::Arithmetic { target: a, operator, addend, fallback: pc + 1 }, pc + 2);
        }
        MmBin | MmBinI | MmBinK => {
            Operation::Fallback { target: code[pc - 1].a(), operator: operator(word), arithmetic: pc - 1 }
        }
        Unm => Operation::Unary { target: a, op: ArithOp::Unm, operand: b },
        BNot => Operation::Unary { target: a, op: ArithOp::BNot, operand: b },
        Not => Operation::Not { target: a, operand: b },
        Len => Operation::Length { target: a, operand: b },
        Concat => Operation::Concat { first: a, count: b },
        Close => Operation::Close { level: a },
        Tbc => Operation::MarkToClose { variable: a },
        Jmp => return then(Operation::Jump, jump_target(code, pc)),
        Eq => return test(equal(Register(b))),
        EqK => return test(equal(Constant(b.into()))),
        EqI => return test(equal(immediate())),
        Lt => return test(order(Order::Less, Register(b), false)),
        Le => return test(order(Order::LessEqual, Register(b), false)),
        LtI => return test(order(Order::Less, immediate(), false)),
        LeI => return test(order(Order::LessEqual, immediate(), false)),
        GtI => return test(order(Order::Less, immediate(), true)),
        GeI => return test(order(Order::LessEqual, immediate(), true)),
        Test => return test(Condition::Truth { value: a, copy: None }),
        TestSet => return test(Condition::Truth { value: b, copy: Some(a) }),
        Call => Operation::Call { function: a, arguments: arity(b), results: arity(c) },
        TailCall => Operation::TailCall { function: a, arguments: arity(b), closes: k },
        Return => Operation::Return { first: a, count: arity(b), closes: k },
        Return0 => Operation::Return { first: a, count: Arity::Fixed(0), closes: false },
        Return1 => Operation::Return { first: a, count: Arity::Fixed(1), closes: false },
        ForLoop => Operation::AdvanceNumericLoop { registers: numeric(), body: pc + 1 - bx as usize },
        ForPrep => {
            let registers = numeric();
            let operands = [registers.index, registers.limit, registers.step];
            Operation::StartNumericLoop { operands, registers, exit: pc + 2 + bx as usize }
        }
        TForPrep => return then(Operation::StartGenericLoop { registers: generic() }, pc + 1 + bx as usize),
        TForCall => Operation::CallIterator { registers: generic(), count: c },
        TForLoop => Operation::TestGenericLoop { registers: generic(), body: pc + 1 - bx as usize },
        SetList => {
            let count = if b == 0 { Arity::Open } else { Arity::Fixed(b) };
            return then(Operation::SetList { table: a, count, start: long_c(code, pc) }, pc + 1 + usize::from(k));
        }
        Closure => Operation::Closure { target: a, child: bx },
        Vararg => Operation::Vararg { first: a, count: arity(c) },
        VarargPrep => Operation::SetVarargsAside,
        ExtraArg => Operation::Padding,
    };
    then(operation, pc + 1)
}
