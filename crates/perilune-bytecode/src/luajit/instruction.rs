//! LuaJIT's instructions: an operation, A, and either D or its two halves.

use crate::number::{ArithOp, Order};

/// Where an operand lies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Register(usize),
    /// A string, or a cdata, among the function's objects.
    Object(usize),
    Number(usize),
    Integer(i16),
    /// Nil, false or true.
    Primitive(usize),
}

/// A count of `None` is an open list. A jump's target is an index in the code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Instruction {
    /// Each test is followed by the jump that it takes.
    IfOrdered {
        order: Order,
        left: usize,
        right: usize,
        jumps_if: bool,
    },
    IfEqual {
        left: usize,
        right: Operand,
        jumps_if: bool,
    },
    IfTrue {
        value: usize,
        copy: Option<usize>,
        jumps_if: bool,
    },
    Load {
        target: usize,
        source: Operand,
    },
    LoadNil {
        first: usize,
        last: usize,
    },
    Not {
        target: usize,
        operand: usize,
    },
    Minus {
        target: usize,
        operand: usize,
    },
    Length {
        target: usize,
        operand: usize,
    },
    Arithmetic {
        op: ArithOp,
        target: usize,
        left: Operand,
        right: Operand,
    },
    Concat {
        target: usize,
        first: usize,
        last: usize,
    },
    GetUpvalue {
        target: usize,
        index: usize,
    },
    SetUpvalue {
        index: usize,
        value: Operand,
    },
    Close {
        level: usize,
        to: usize,
    },
    Closure {
        target: usize,
        child: usize,
    },
    NewTable {
        target: usize,
        items: usize,
        keys: usize,
    },
    CopyTable {
        target: usize,
        template: usize,
    },
    /// With no table, it is a global.
    Get {
        target: usize,
        table: Option<usize>,
        key: Operand,
    },
    Set {
        table: Option<usize>,
        key: Operand,
        value: usize,
    },
    /// The table lies before `first`, and the number at `start` has the first key in its low half.
    SetList {
        first: usize,
        start: usize,
    },
    /// The arguments start two registers after the function.
    Call {
        function: usize,
        arguments: Option<usize>,
        results: Option<usize>,
    },
    TailCall {
        function: usize,
        arguments: Option<usize>,
    },
    Varargs {
        first: usize,
        count: Option<usize>,
    },
    Return {
        first: usize,
        count: Option<usize>,
    },
    BeginNumericLoop {
        base: usize,
    },
    EndNumericLoop {
        base: usize,
    },
    /// The iterator, its state and the control value lie before `variables`.
    CallIterator {
        variables: usize,
        count: usize,
    },
    EndGenericLoop {
        body: usize,
    },
    /// No register from `free` on is in use.
    Jump {
        free: usize,
        to: usize,
    },
    Mark {
        free: usize,
    },
    /// These two come only from planning.
    BeginGenericLoop {
        variables: usize,
        count: usize,
    },
    Method {
        target: usize,
        object: usize,
        name: Operand,
    },
}

const OPERATORS: [ArithOp; 5] = [ArithOp::Add, ArithOp::Sub, ArithOp::Mul, ArithOp::Div, ArithOp::Mod];
const JUMP_BIAS: usize = 0x8000;

impl Instruction {
    /// Declines the operations that only built-in functions and running code have.
    pub fn decode([op, a, c, b]: [u8; 4], pc: usize) -> Option<Instruction> {
        use Instruction::*;
        use Operand::*;
        let [op, a, b, c] = [op, a, b, c].map(usize::from);
        let (d, is_even) = (b << 8 | c, op % 2 == 0);
        let target_of_jump = || (pc + 1 + d).checked_sub(JUMP_BIAS);
        let any_kind = |kind: usize| [Register(d), Object(d), Number(d), Primitive(d)][kind];
        let key = |kind: usize| [Register(c), Object(c), Integer(c as i16)][kind];
        Some(match op {
            0..=3 => {
                let order = if op < 2 { Order::Less } else { Order::LessEqual };
                IfOrdered { order, left: a, right: d, jumps_if: is_even }
            }
            4..=11 => IfEqual { left: a, right: any_kind((op - 4) / 2), jumps_if: is_even },
            12..=15 => IfTrue { value: d, copy: (op < 14).then_some(a), jumps_if: is_even },
            18 => Load { target: a, source: Register(d) },
            19 => Not { target: a, operand: d },
            20 => Minus { target: a, operand: d },
            21 => Length { target: a, operand: d },
            22..=26 => Arithmetic { op: OPERATORS[op - 22], target: a, left: Register(b), right: Number(c) },
            27..=31 => Arithmetic { op: OPERATORS[op - 27], target: a, left: Number(c), right: Register(b) },
            32..=36 => Arithmetic { op: OPERATORS[op - 32], target: a, left: Register(b), right: Register(c) },
            37 => Arithmetic { op: ArithOp::Pow, target: a, left: Register(b), right: Register(c) },
            38 if b < c => Concat { target: a, first: b, last: c },
            39 | 40 => Load { target: a, source: Object(d) },
            41 => Load { target: a, source: Integer(d as i16) },
            42 => Load { target: a, source: Number(d) },
            43 => Load { target: a, source: Primitive(d) },
            44 if (a..=0xFF).contains(&d) => LoadNil { first: a, last: d },
            45 => GetUpvalue { target: a, index: d },
            46..=49 => SetUpvalue { index: a, value: any_kind(op - 46) },
            50 => Close { level: a, to: target_of_jump()? },
            51 => Closure { target: a, child: d },
            52 => NewTable { target: a, items: (d & 0x7FF).saturating_sub(1), keys: (1 << (d >> 11)) & !1 },
            53 => CopyTable { target: a, template: d },
            54 => Get { target: a, table: None, key: Object(d) },
            55 => Set { table: None, key: Object(d), value: a },
            56..=58 => Get { target: a, table: Some(b), key: key(op - 56) },
            60..=62 => Set { table: Some(b), key: key(op - 60), value: a },
            63 if a > 0 => SetList { first: a, start: d },
            65 => Call { function: a, arguments: None, results: b.checked_sub(1) },
            66 => Call { function: a, arguments: Some(c.checked_sub(1)?), results: b.checked_sub(1) },
            67 => TailCall { function: a, arguments: None },
            68 => TailCall { function: a, arguments: Some(d.checked_sub(1)?) },
            69 | 70 if a >= 3 => CallIterator { variables: a, count: b.checked_sub(1)? },
            71 => Varargs { first: a, count: b.checked_sub(1) },
            72 | 88 => Jump { free: a, to: target_of_jump()? },
            73 => Return { first: a, count: None },
            74..=76 => Return { first: a, count: Some(d.checked_sub(1)?) },
            77 => BeginNumericLoop { base: a },
            79 => EndNumericLoop { base: a },
            82 => EndGenericLoop { body: target_of_jump()? },
            85 => Mark { free: a },
            _ => return None,
        })
    }

    pub fn is_test(self) -> bool {
        matches!(self, Self::IfOrdered { .. } | Self::IfEqual { .. } | Self::IfTrue { .. })
    }

    pub fn leaves_function(self) -> bool {
        matches!(self, Self::Return { .. } | Self::TailCall { .. })
    }

    /// The registers that it gives values.
    pub fn written(self) -> std::ops::Range<usize> {
        use Instruction::*;
        match self {
            IfTrue { copy: Some(target), .. }
            | Load { target, .. }
            | Not { target, .. }
            | Minus { target, .. }
            | Length { target, .. }
            | Arithmetic { target, .. }
            | Concat { target, .. }
            | GetUpvalue { target, .. }
            | Closure { target, .. }
            | NewTable { target, .. }
            | CopyTable { target, .. }
            | Get { target, .. } => target..target + 1,
            LoadNil { first, last } => first..last + 1,
            Call { function: first, results: count, .. } | Varargs { first, count } => {
                first..first + count.unwrap_or(1)
            }
            BeginNumericLoop { base } => base..base + 4,
            _ => 0..0,
        }
    }
}
