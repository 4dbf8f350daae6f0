//! The operations of the virtual machines of Lua 5.4 and 5.5.

use crate::number::ArithOp;

/// An operation. Those up to `ExtraArg` are 5.4's, numbered as in its binary chunks.
///
/// `R` is a register, `K` a constant, `U` an upvalue, and `RK(C)` is `K[C]` if `k` is set, else `R[C]`.
/// Binary arithmetic skips the `MmBin*` that follows it when it succeeds. A test "jumps" by running the `Jmp`
/// that follows it, and otherwise skips it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum OpCode {
    /// `R[A] = R[B]`
    Move,
    /// `R[A] = sBx`
    LoadI,
    /// `R[A] = sBx as a float`
    LoadF,
    /// `R[A] = K[Bx]`
    LoadK,
    /// `R[A] = K[Ax of the ExtraArg that follows]`
    LoadKX,
    /// `R[A] = false`
    LoadFalse,
    /// `R[A] = false; skip the next instruction`
    LFalseSkip,
    /// `R[A] = true`
    LoadTrue,
    /// `R[A..=A+B] = nil`
    LoadNil,
    /// `R[A] = U[B]`
    GetUpval,
    /// `U[B] = R[A]`
    SetUpval,
    /// `R[A] = U[B][K[C]]`
    GetTabUp,
    /// `R[A] = R[B][R[C]]`
    GetTable,
    /// `R[A] = R[B][C]`
    GetI,
    /// `R[A] = R[B][K[C]]`
    GetField,
    /// `U[A][K[B]] = RK(C)`
    SetTabUp,
    /// `R[A][R[B]] = RK(C)`
    SetTable,
    /// `R[A][B] = RK(C)`
    SetI,
    /// `R[A][K[B]] = RK(C)`
    SetField,
    /// `R[A] = a table for 2^(B-1) keys and C (+ 256 * the next Ax, if k) items`
    NewTable,
    /// `R[A+1] = R[B]; R[A] = R[B][RK(C)]`
    SelfCall,
    /// `R[A] = R[B] + sC`
    AddI,
    /// `R[A] = R[B] + K[C]`
    AddK,
    /// `R[A] = R[B] - K[C]`
    SubK,
    /// `R[A] = R[B] * K[C]`
    MulK,
    /// `R[A] = R[B] % K[C]`
    ModK,
    /// `R[A] = R[B] ^ K[C]`
    PowK,
    /// `R[A] = R[B] / K[C]`
    DivK,
    /// `R[A] = R[B] // K[C]`
    IDivK,
    /// `R[A] = R[B] & K[C]`
    BAndK,
    /// `R[A] = R[B] | K[C]`
    BOrK,
    /// `R[A] = R[B] ~ K[C]`
    BXorK,
    /// `R[A] = R[B] >> sC`
    ShrI,
    /// `R[A] = sC << R[B]`
    ShlI,
    /// `R[A] = R[B] + R[C]`
    Add,
    /// `R[A] = R[B] - R[C]`
    Sub,
    /// `R[A] = R[B] * R[C]`
    Mul,
    /// `R[A] = R[B] % R[C]`
    Mod,
    /// `R[A] = R[B] ^ R[C]`
    Pow,
    /// `R[A] = R[B] / R[C]`
    Div,
    /// `R[A] = R[B] // R[C]`
    IDiv,
    /// `R[A] = R[B] & R[C]`
    BAnd,
    /// `R[A] = R[B] | R[C]`
    BOr,
    /// `R[A] = R[B] ~ R[C]`
    BXor,
    /// `R[A] = R[B] << R[C]`
    Shl,
    /// `R[A] = R[B] >> R[C]`
    Shr,
    /// `call metamethod C on R[A], R[B]`
    MmBin,
    /// `call metamethod C on R[A], sB (swapped if k)`
    MmBinI,
    /// `call metamethod C on R[A], K[B] (swapped if k)`
    MmBinK,
    /// `R[A] = -R[B]`
    Unm,
    /// `R[A] = ~R[B]`
    BNot,
    /// `R[A] = not R[B]`
    Not,
    /// `R[A] = #R[B]`
    Len,
    /// `R[A] = the concatenation of R[A..A+B]`
    Concat,
    /// `close upvalues and variables from R[A] up`
    Close,
    /// `mark R[A] to be closed`
    Tbc,
    /// `pc += sJ`
    Jmp,
    /// `jump if (R[A] == R[B]) == k`
    Eq,
    /// `jump if (R[A] < R[B]) == k`
    Lt,
    /// `jump if (R[A] <= R[B]) == k`
    Le,
    /// `jump if (R[A] == K[B]) == k`
    EqK,
    /// `jump if (R[A] == sB) == k`
    EqI,
    /// `jump if (R[A] < sB) == k; sB is a float if C`
    LtI,
    /// `jump if (R[A] <= sB) == k; sB is a float if C`
    LeI,
    /// `jump if (R[A] > sB) == k; sB is a float if C`
    GtI,
    /// `jump if (R[A] >= sB) == k; sB is a float if C`
    GeI,
    /// `jump if the truth of R[A] == k`
    Test,
    /// `R[A] = R[B] and jump, if the truth of R[B] == k`
    TestSet,
    /// `R[A..A+C-1] = R[A](R[A+1..A+B]); a count of 0 means "up to the top"`
    Call,
    /// `return R[A](R[A+1..A+B]); C and k as in Return`
    TailCall,
    /// `return R[A..A+B-1]; close first if k; C is the parameter count + 1 in a vararg function`
    Return,
    /// `return`
    Return0,
    /// `return R[A]`
    Return1,
    /// `advance the loop in R[A..A+4]; pc -= Bx if it goes on`
    ForLoop,
    /// `start the loop in R[A..A+4]; pc += Bx + 1 if it is empty`
    ForPrep,
    /// `mark R[A+3] to be closed; pc += Bx`
    TForPrep,
    /// `R[A+4..A+4+C] = R[A](R[A+1], R[A+2])`
    TForCall,
    /// `if R[A+4] ~= nil then R[A+2] = R[A+4]; pc -= Bx`
    TForLoop,
    /// `R[A][C+i] = R[A+i] for i in 1..=B; C grows by 256 * the next Ax if k`
    SetList,
    /// `R[A] = a closure of child Bx`
    Closure,
    /// `R[A..A+C-1] = ...`
    Vararg,
    /// `set aside the arguments past the first A`
    VarargPrep,
    /// `Ax, an operand of the instruction before`
    ExtraArg,
    /// `NewTable, with vB and vC (+ 1024 * the next Ax, if k)`
    NewTableWide,
    /// `SetList, with vB and vC (+ 1024 * the next Ax, if k)`
    SetListWide,
    /// `ForLoop, in R[A..A+3]`
    ForLoopCompact,
    /// `ForPrep, in R[A..A+3]`
    ForPrepCompact,
    /// `swap R[A+2] and R[A+3]; mark R[A+2] to be closed; pc += Bx`
    TForPrepCompact,
    /// `R[A+3..A+3+C] = R[A](R[A+1], R[A+3])`
    TForCallCompact,
    /// `if R[A+3] ~= nil then pc -= Bx`
    TForLoopCompact,
    /// `R[A..A+C-1] = the first R[B].n items of R[B]`
    VarargFromTable,
    /// `VarargPrep; R[A] = nil`
    VarargPrepBlank,
    /// `R[A] = a table of the arguments past the first A`
    VarargPrepTable,
    /// `R[A] = item R[C] of a table of the extra arguments, which is not made`
    GetVarg,
    /// `fail if R[A] ~= nil; K[Bx-1] names the global, unless Bx is 0`
    ErrNNil,
}

impl OpCode {
    /// Every opcode, indexed by its number.
    #[rustfmt::skip]
    pub const ALL: [OpCode; 95] = {
        use OpCode::*;
        [
            Move, LoadI, LoadF, LoadK, LoadKX, LoadFalse, LFalseSkip, LoadTrue, LoadNil, GetUpval, SetUpval, GetTabUp,
            GetTable, GetI, GetField, SetTabUp, SetTable, SetI, SetField, NewTable, SelfCall, AddI, AddK, SubK, MulK,
            ModK, PowK, DivK, IDivK, BAndK, BOrK, BXorK, ShrI, ShlI, Add, Sub, Mul, Mod, Pow, Div, IDiv, BAnd, BOr,
            BXor, Shl, Shr, MmBin, MmBinI, MmBinK, Unm, BNot, Not, Len, Concat, Close, Tbc, Jmp, Eq, Lt, Le, EqK, EqI,
            LtI, LeI, GtI, GeI, Test, TestSet, Call, TailCall, Return, Return0, Return1, ForLoop, ForPrep, TForPrep,
            TForCall, TForLoop, SetList, Closure, Vararg, VarargPrep, ExtraArg, NewTableWide, SetListWide,
            ForLoopCompact, ForPrepCompact, TForPrepCompact, TForCallCompact, TForLoopCompact, VarargFromTable,
            VarargPrepBlank, VarargPrepTable, GetVarg, ErrNNil,
        ]
    };

    /// The opcode of 5.4 of which this is a variant, or else itself. Variants pair and jump alike.
    #[inline]
    pub fn kin(self) -> Self {
        use OpCode::*;
        match self {
            NewTableWide => NewTable,
            SetListWide => SetList,
            ForLoopCompact => ForLoop,
            ForPrepCompact => ForPrep,
            TForPrepCompact => TForPrep,
            TForCallCompact => TForCall,
            TForLoopCompact => TForLoop,
            VarargFromTable => Vararg,
            VarargPrepBlank | VarargPrepTable => VarargPrep,
            other => other,
        }
    }

    /// The instruction that applies `op` to registers.
    #[inline]
    pub fn on_registers(op: ArithOp) -> Self {
        match op {
            ArithOp::Unm => Self::Unm,
            ArithOp::BNot => Self::BNot,
            _ => Self::ALL[Self::Add as usize + op as usize],
        }
    }

    /// The instruction that applies `op` to a register and a constant, if there is one.
    #[inline]
    pub fn on_constant(op: ArithOp) -> Option<Self> {
        Self::ALL[Self::AddK as usize..=Self::BXorK as usize].get(op as usize).copied()
    }

    /// Whether this decides if the `Jmp` after it is taken.
    #[inline]
    pub fn is_test(self) -> bool {
        (OpCode::Eq..=OpCode::TestSet).contains(&self)
    }

    /// Whether this is the metamethod fallback of the arithmetic before it.
    #[inline]
    pub fn is_fallback(self) -> bool {
        matches!(self, OpCode::MmBin | OpCode::MmBinI | OpCode::MmBinK)
    }
}

impl ArithOp {
    /// The number of `__add` among the metamethods; the other operators follow it in order.
    const FIRST_EVENT: u8 = 6;

    /// The operand C of this operator's `MmBin*` instruction.
    #[inline]
    pub fn event(self) -> u8 {
        Self::FIRST_EVENT + self as u8
    }

    /// The operator that an `MmBin*` instruction's operand C stands for.
    #[inline]
    pub fn from_event(event: u8) -> Option<Self> {
        Self::ALL.get(usize::from(event.checked_sub(Self::FIRST_EVENT)?)).copied()
    }
}
