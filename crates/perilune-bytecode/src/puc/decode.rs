//! From the encoding to the decoded form. The code is the compiler's, or has been verified.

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

/// The size in a constructor's instruction, with the next word as its high part if `k` is set.
#[inline(always)]
fn long_size(code: &[Word], pc: usize) -> u32 {
    let high = if code[pc].k() { code[pc + 1].ax().saturating_mul(1 << code[pc].size_bits()) } else { 0 };
    high | code[pc].size()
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

/// Each case has its own call of `consume`, so that the compiler can specialise it to that case.
#[inline(always)]
pub(crate) fn decode<T>(code: &[Word], pc: usize, consume: impl FnOnce(Instruction) -> T) -> T {
    use OpCode::*;
    use Source::{Boolean, Constant, Float, Integer, Register, Upvalue};
    let word = code[pc];
    let (a, b, c, k, bx) = (word.a(), word.b(), word.c(), word.k(), word.bx());
    macro_rules! give {
        ($operation:expr) => {
            give!($operation, pc + 1)
        };
        ($operation:expr, $next:expr) => {
            consume(Instruction { operation: $operation, next: $next })
        };
    }
    macro_rules! test {
        ($condition:expr) => {
            give!(Operation::Test { condition: $condition, jumps_if: k, target: jump_target(code, pc + 1) }, pc + 2)
        };
    }
    let load = |source| Operation::Load { target: a, source };
    let get = |object, key| Operation::Get { target: a, object, key };
    let stored = || if k { Constant(c.into()) } else { Register(c) };
    let set = |object, key| Operation::Set { object, key, value: stored() };
    let immediate = || if c == 0 { Integer(word.sb()) } else { Float(word.sb()) };
    let equal = |right| Condition::Equal { left: a, right };
    let order = |op, second, is_swapped| Condition::Order(Binary { op, first: a, second, is_swapped });
    let numeric = |layout: NumericLoop| layout.map(|distance| a + distance);
    let generic = |layout: GenericLoop| layout.map(|distance| a + distance);
    let (ahead, back) = (|| pc + 1 + bx as usize, || pc + 1 - bx as usize);
    let start_numeric = |layout| Operation::StartNumericLoop {
        operands: [a, a + 1, a + 2],
        registers: numeric(layout),
        exit: ahead() + 1,
    };
    match word.opcode() {
        Move => give!(load(Register(b))),
        LoadI => give!(load(Integer(word.sbx()))),
        LoadF => give!(load(Float(word.sbx()))),
        LoadK => give!(load(Constant(bx))),
        LoadKX => give!(load(Constant(code[pc + 1].ax())), pc + 2),
        LoadFalse => give!(load(Boolean(false))),
        LFalseSkip => give!(load(Boolean(false)), pc + 2),
        LoadTrue => give!(load(Boolean(true))),
        LoadNil => give!(Operation::LoadNil { first: a, last: a + b }),
        GetUpval => give!(load(Upvalue(b))),
        SetUpval => give!(Operation::SetUpvalue { upvalue: b, value: a }),
        GetTabUp => give!(get(Upvalue(b), Constant(c.into()))),
        GetTable => give!(get(Register(b), Register(c))),
        GetI => give!(get(Register(b), Integer(c.into()))),
        GetField => give!(get(Register(b), Constant(c.into()))),
        SetTabUp => give!(set(Upvalue(a), Constant(b.into()))),
        SetTable => give!(set(Register(a), Register(b))),
        SetI => give!(set(Register(a), Integer(b.into()))),
        SetField => give!(set(Register(a), Constant(b.into()))),
        NewTable | NewTableWide => {
            let keys = (1u64 << word.count().min(32) >> 1) as u32;
            give!(Operation::NewTable { target: a, items: long_size(code, pc), keys }, pc + 2)
        }
        SelfCall => give!(Operation::GetMethod { target: a, object: b, key: stored() }),
        opcode @ (AddI | AddK | SubK | MulK | ModK | PowK | DivK | IDivK | BAndK | BOrK | BXorK | ShrI | ShlI | Add
        | Sub | Mul | Mod | Pow | Div | IDiv | BAnd | BOr | BXor | Shl | Shr) => {
            let (operator, addend) = (operator(code[pc + 1]), (opcode == AddI).then_some(word.sc() as i16));
            give!(Operation::Arithmetic { target: a, operator, addend, fallback: pc + 1 }, pc + 2)
        }
        MmBin | MmBinI | MmBinK => {
            give!(Operation::Fallback { target: code[pc - 1].a(), operator: operator(word), arithmetic: pc - 1 })
        }
        Unm => give!(Operation::Unary { target: a, op: ArithOp::Unm, operand: b }),
        BNot => give!(Operation::Unary { target: a, op: ArithOp::BNot, operand: b }),
        Not => give!(Operation::Not { target: a, operand: b }),
        Len => give!(Operation::Length { target: a, operand: b }),
        Concat => give!(Operation::Concat { first: a, count: b }),
        Close => give!(Operation::Close { level: a }),
        Tbc => give!(Operation::MarkToClose { variable: a }),
        Jmp => give!(Operation::Jump, jump_target(code, pc)),
        Eq => test!(equal(Register(b))),
        EqK => test!(equal(Constant(b.into()))),
        EqI => test!(equal(immediate())),
        Lt => test!(order(Order::Less, Register(b), false)),
        Le => test!(order(Order::LessEqual, Register(b), false)),
        LtI => test!(order(Order::Less, immediate(), false)),
        LeI => test!(order(Order::LessEqual, immediate(), false)),
        GtI => test!(order(Order::Less, immediate(), true)),
        GeI => test!(order(Order::LessEqual, immediate(), true)),
        Test => test!(Condition::Truth { value: a, copy: None }),
        TestSet => test!(Condition::Truth { value: b, copy: Some(a) }),
        Call => give!(Operation::Call { function: a, arguments: arity(b), results: arity(c) }),
        TailCall => give!(Operation::TailCall { function: a, arguments: arity(b), closes: k }),
        Return => give!(Operation::Return { first: a, count: arity(b), closes: k }),
        Return0 => give!(Operation::Return { first: a, count: Arity::Fixed(0), closes: false }),
        Return1 => give!(Operation::Return { first: a, count: Arity::Fixed(1), closes: false }),
        ForLoop => give!(Operation::AdvanceNumericLoop { registers: numeric(NumericLoop::CONSECUTIVE), body: back() }),
        ForPrep => give!(start_numeric(NumericLoop::CONSECUTIVE)),
        TForPrep => give!(Operation::StartGenericLoop { registers: generic(GenericLoop::CONSECUTIVE) }, ahead()),
        TForCall => give!(Operation::CallIterator { registers: generic(GenericLoop::CONSECUTIVE), count: c }),
        TForLoop => give!(Operation::TestGenericLoop { registers: generic(GenericLoop::CONSECUTIVE), body: back() }),
        ForLoopCompact => {
            give!(Operation::AdvanceNumericLoop { registers: numeric(NumericLoop::COMPACT), body: back() })
        }
        ForPrepCompact => give!(start_numeric(NumericLoop::COMPACT)),
        TForPrepCompact => give!(Operation::StartGenericLoop { registers: generic(GenericLoop::COMPACT) }, ahead()),
        TForCallCompact => give!(Operation::CallIterator { registers: generic(GenericLoop::COMPACT), count: c }),
        TForLoopCompact => give!(Operation::TestGenericLoop { registers: generic(GenericLoop::COMPACT), body: back() }),
        SetList | SetListWide => {
            let count = if word.count() == 0 { Arity::Open } else { Arity::Fixed(word.count()) };
            give!(Operation::SetList { table: a, count, start: long_size(code, pc) }, pc + 1 + usize::from(k))
        }
        Closure => give!(Operation::Closure { target: a, child: bx }),
        Vararg => give!(Operation::Vararg { first: a, count: arity(c) }),
        VarargFromTable => give!(Operation::UnpackVarargs { first: a, count: arity(c), table: b }),
        GetVarg => give!(Operation::GetVararg { target: a, key: c }),
        VarargPrep => give!(Operation::SetVarargsAside { blank: None }),
        VarargPrepBlank => give!(Operation::SetVarargsAside { blank: Some(a) }),
        VarargPrepTable => give!(Operation::GatherVarargs { target: a }),
        ErrNNil => give!(Operation::CheckUndefined { value: a, name: bx.checked_sub(1) }),
        ExtraArg => give!(Operation::Padding),
    }
}
