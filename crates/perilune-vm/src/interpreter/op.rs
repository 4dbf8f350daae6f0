//! The private form of an instruction: operands decoded, registers as byte offsets, and constants in place.

use crate::Value;
use crate::debug::QuickRole;
use std::cell::Cell;

/// Each kind does the common case of an operation. `K` means that the last operand is a constant, and `I` an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[rustfmt::skip]
pub(crate) enum Kind {
    /// Left to `execute`.
    General,
    /// Records feedback, and then does the real kind.
    Observe,
    Move, Load, LoadNil, LoadFalseAndSkip, GetUpvalue, SetUpvalue,
    GetUpvalueField, GetTable, GetI, GetField, GetMethod,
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
    StartNumericLoop, AdvanceNumericLoop, StartGenericLoop, CallIterator, TestGenericLoop,
    SetVarargsAside, Vararg, GetVararg,
    // The loops whose registers have the compact layout.
    StartCompactNumericLoop, AdvanceCompactNumericLoop, StartCompactGenericLoop, CallCompactIterator,
    TestCompactGenericLoop,
    /// Calls the debugger, and is then left to `execute`.
    Trap,
}

/// `a`, `b` and `c` are register offsets where the instruction has registers. Otherwise: a field operation keeps the
/// slot where it last found its key; a test keeps in `c` the outcome on which it jumps; a back edge keeps in `c` the
/// turns left before it is hot; a jump keeps in `b` whether it ends a test; a constant keeps its tag in `c`; a fallback keeps its operator there, and above it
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

impl Op {
    pub(super) fn new(kind: Kind, a: u16, b: u16, c: u16, x: u64) -> Op {
        Op { kind: Cell::new(kind), real: kind, a, b: Cell::new(b), c: Cell::new(c), x }
    }

    pub(super) fn is_back_edge(&self) -> bool {
        use Kind::*;
        matches!(
            self.real,
            Loop | AdvanceNumericLoop | AdvanceCompactNumericLoop | TestGenericLoop | TestCompactGenericLoop
        )
    }

    #[inline(always)]
    pub(super) fn calls_iterator(&self) -> bool {
        matches!(self.real, Kind::CallIterator | Kind::CallCompactIterator)
    }

    #[inline(always)]
    pub(crate) fn hook_role(&self) -> QuickRole {
        use Kind::*;
        match self.real {
            Jump | Loop if self.b.get() != 0 => QuickRole::EndsTest,
            StartGenericLoop | TestGenericLoop | SetVarargsAside => QuickRole::Uncounted,
            StartCompactGenericLoop | TestCompactGenericLoop => QuickRole::Uncounted,
            Call | TailCall | Return | Return0 | Return1 | CallIterator | CallCompactIterator | Fallback
            | FallbackK => QuickRole::ChangesFrame,
            General => QuickRole::General,
            SetList if self.b.get() == 0 => QuickRole::General,
            _ => QuickRole::Plain,
        }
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
}
