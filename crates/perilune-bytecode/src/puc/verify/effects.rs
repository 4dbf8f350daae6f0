//! What each instruction does to the registers, in the interpreter or in compiled code.

use super::registers::Registers;
use crate::puc::OpCode::*;
use crate::puc::Word;

#[derive(Clone, Copy, Default)]
pub(super) struct Effects {
    /// The values that it uses, apart from `container` and what a closure captures.
    pub reads: Registers,
    /// The table that it stores into.
    pub container: Registers,
    pub writes: Registers,
    /// Where a callee's frame, a finalizer's or the collector may leave anything.
    pub destroys: Registers,
}

/// The hidden state of a `for` is no value of the program's: only the instruction that starts the loop reads it.
/// `flow` and `operands` have already passed.
pub(super) fn effects(code: &[Word], pc: usize) -> Effects {
    let instruction = code[pc];
    let [a, b, c] = [instruction.a(), instruction.b(), instruction.c()].map(usize::from);
    let (one, from, none) = (Registers::one, Registers::from, Effects::default());
    let run = |first: usize, count: usize| Registers::span(first..first + count);
    // The instruction before an open list has just written the rest of it.
    let list = |count, is_open| if is_open { Registers::span(a..code[pc - 1].a().into()) } else { run(a, count) };
    let stored = || if instruction.k() { Registers::NONE } else { one(c) };
    let computes = |reads| Effects { reads, writes: one(a), ..none };
    let uses = |reads| Effects { reads, ..none };
    match instruction.opcode() {
        LoadI | LoadF | LoadK | LoadKX | LoadFalse | LFalseSkip | LoadTrue | GetUpval | GetTabUp => {
            computes(Registers::NONE)
        }
        Move | GetI | GetField | Unm | BNot | Not | Len | TestSet | AddI | AddK | SubK | MulK | ModK | PowK | DivK
        | IDivK | BAndK | BOrK | BXorK | ShrI | ShlI => computes(one(b)),
        GetTable | Add | Sub | Mul | Mod | Pow | Div | IDiv | BAnd | BOr | BXor | Shl | Shr => {
            computes(one(b) | one(c))
        }
        LoadNil => Effects { writes: run(a, b + 1), ..none },
        SelfCall => Effects { reads: one(b) | stored(), writes: run(a, 2), ..none },
        NewTable | NewTableWide | Closure => Effects { writes: one(a), destroys: from(a + 1), ..none },
        Concat => Effects { destroys: from(a), ..computes(run(a, b)) },
        SetUpval | Tbc | EqK | EqI | LtI | LeI | GtI | GeI | Test | Return1 | ErrNNil => uses(one(a)),
        Eq | Lt | Le => uses(one(a) | one(b)),
        SetTabUp => uses(stored()),
        SetTable => Effects { container: one(a), ..uses(one(b) | stored()) },
        SetI | SetField => Effects { container: one(a), ..uses(stored()) },
        SetList | SetListWide => {
            let count = usize::from(instruction.count());
            Effects { container: one(a), ..uses(list(count + 1, count == 0) - one(a)) }
        }
        Call => Effects { reads: list(b, b == 0), writes: run(a, c.saturating_sub(1)), destroys: from(a), ..none },
        TailCall => Effects { reads: list(b, b == 0), destroys: from(a), ..none },
        Return => uses(list(b.saturating_sub(1), b == 0)),
        Vararg if c == 0 => Effects { destroys: from(a), ..none },
        Vararg => Effects { writes: run(a, c - 1), ..none },
        VarargFromTable if c == 0 => Effects { destroys: from(a), ..uses(one(b)) },
        VarargFromTable => Effects { writes: run(a, c - 1), ..uses(one(b)) },
        GetVarg => computes(one(c)),
        VarargPrepBlank | VarargPrepTable => computes(Registers::NONE),
        ForPrepCompact => Effects { reads: run(a, 3), writes: run(a, 3), ..none },
        TForCallCompact => Effects { writes: run(a + 3, c), destroys: from(a + 3), ..uses(one(a + 3)) },
        ForPrep => Effects { reads: run(a, 3), writes: run(a, 4), ..none },
        ForLoop => Effects { writes: one(a + 3), ..none },
        TForPrep | TForPrepCompact => Effects { reads: run(a, 4), writes: run(a, 4), ..none },
        TForCall => Effects { writes: run(a + 4, c), destroys: from(a + 4), ..none },
        // A fallback's operands and result are those of its arithmetic.
        MmBin | MmBinI | MmBinK | TForLoop | Close | Jmp | Return0 | VarargPrep | ExtraArg => none,
        // Such a loop's variable is part of its state.
        ForLoopCompact | TForLoopCompact => none,
    }
}
