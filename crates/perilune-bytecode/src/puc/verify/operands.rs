//! The operands of each instruction. `flow` has already checked the pairs.

use super::{Result, require};
use crate::puc::OpCode::*;
use crate::puc::Word;
use crate::{Constant, MAX_SHORT_STRING, Prototype};

/// No constructor has more items than this for each instruction of its function.
const MAX_ITEMS_PER_INSTRUCTION: u64 = 50;

pub(super) fn check(function: &Prototype, pc: usize) -> Result {
    let instruction = function.code[pc];
    let [a, b, c] = [instruction.a(), instruction.b(), instruction.c()].map(u32::from);
    let extra = || function.code[pc + 1].ax();
    let registers =
        |first: u32, count: u32| require(first + count <= function.max_stack.into(), "register out of range");
    let register = |index| registers(index, 1);
    let upvalue = |index: u32| require((index as usize) < function.upvalues.len(), "upvalue out of range");
    let constant = |index: u32, suits: fn(&Constant) -> bool| {
        require(
            suits(function.constants.get(index as usize).ok_or("constant out of range")?),
            "constant of the wrong type",
        )
    };
    let stored_value = || if instruction.k() { constant(c, is_any) } else { register(c) };
    let has_varargs_aside = || require(function.sets_varargs_aside(), "misplaced vararg");
    let code_size = function.code.len() as u64;
    let item_count = || {
        let count = u64::from(instruction.size())
            + if instruction.k() { u64::from(extra()) << instruction.size_bits() } else { 0 };
        require(count <= code_size * MAX_ITEMS_PER_INSTRUCTION, "table size out of range")
    };
    match instruction.opcode() {
        LoadI | LoadF | LoadFalse | LFalseSkip | LoadTrue | Tbc | EqI | LtI | LeI | GtI | GeI | Test => register(a),
        Move | GetI | AddI | ShrI | ShlI | Unm | BNot | Not | Len | Eq | Lt | Le | TestSet => {
            register(a).and(register(b))
        }
        GetTable | Add | Sub | Mul | Mod | Pow | Div | IDiv | BAnd | BOr | BXor | Shl | Shr => {
            register(a).and(register(b)).and(register(c))
        }
        AddK | SubK | MulK | ModK | PowK | DivK | IDivK => register(a).and(register(b)).and(constant(c, is_number)),
        BAndK | BOrK | BXorK => register(a).and(register(b)).and(constant(c, is_integer)),
        LoadK => register(a).and(constant(instruction.bx(), is_any)),
        LoadKX => register(a).and(constant(extra(), is_any)),
        EqK => register(a).and(constant(b, is_any)),
        LoadNil => registers(a, b + 1),
        GetUpval | SetUpval => register(a).and(upvalue(b)),
        GetTabUp => register(a).and(upvalue(b)).and(constant(c, is_short_string)),
        GetField => register(a).and(register(b)).and(constant(c, is_short_string)),
        SetTabUp => upvalue(a).and(constant(b, is_short_string)).and(stored_value()),
        SetField => register(a).and(constant(b, is_short_string)).and(stored_value()),
        SetTable => register(a).and(register(b)).and(stored_value()),
        SetI => register(a).and(stored_value()),
        SelfCall => {
            let name = if instruction.k() { Some(c) } else { loaded_constant(&function.code[..pc], instruction.c()) };
            registers(a, 2).and(register(b)).and(constant(name.ok_or("method name is not a constant")?, is_string))
        }
        NewTable | NewTableWide => {
            // Each key takes an instruction, and B is the logarithm of their number, rounded up, plus one.
            let is_plausible =
                u32::from(instruction.count()) <= code_size.ilog2() + 2 && (instruction.k() || extra() == 0);
            register(a).and(item_count()).and(require(is_plausible, "table size out of range"))
        }
        SetList | SetListWide => registers(a, u32::from(instruction.count()) + 1).and(item_count()),
        Concat => registers(a, b).and(require(b >= 2, "too few values to concatenate")),
        Close => registers(a, 0),
        Call => register(a).and(registers(a, b)).and(registers(a, c.saturating_sub(1))),
        TailCall => register(a).and(registers(a, b)),
        Return => registers(a, b.saturating_sub(1)),
        Return0 => registers(a, 0).and(require(b == 1, "wrong number of results")),
        Return1 => register(a).and(require(b == 2, "wrong number of results")),
        ForPrep | ForLoop => registers(a, 4),
        TForPrep | TForLoop => registers(a, 7),
        TForCall => registers(a + 4, c.max(3)).and(require(c >= 1, "loop without variables")),
        ForPrepCompact | ForLoopCompact => registers(a, 3),
        TForPrepCompact | TForLoopCompact => registers(a, 6),
        TForCallCompact => registers(a + 3, c.max(3)).and(require(c >= 1, "loop without variables")),
        ErrNNil => register(a).and(instruction.bx().checked_sub(1).map_or(Ok(()), |name| constant(name, is_any))),
        Closure => {
            register(a).and(require((instruction.bx() as usize) < function.children.len(), "function out of range"))
        }
        Vararg => register(a).and(registers(a, c.saturating_sub(1))).and(has_varargs_aside()),
        VarargFromTable => register(a).and(registers(a, c.saturating_sub(1))).and(register(b)),
        GetVarg => register(a).and(register(c)).and(has_varargs_aside()),
        op @ (VarargPrep | VarargPrepBlank | VarargPrepTable) => {
            let fits = instruction.a() == function.param_count && (op == VarargPrepTable) == function.gathers_varargs;
            require(fits, "misplaced vararg preparation").and(registers(a, (op != VarargPrep).into()))
        }
        // A fallback's operands are those of its arithmetic.
        MmBin | MmBinI | MmBinK | Jmp | ExtraArg => Ok(()),
    }
}

/// The constant that the last instruction of `code` loads into `register`, if that is what it does.
fn loaded_constant(code: &[Word], register: u8) -> Option<u32> {
    match *code {
        [.., load] if load.opcode() == LoadK && load.a() == register => Some(load.bx()),
        [.., load, extra] if load.opcode() == LoadKX && load.a() == register => Some(extra.ax()),
        _ => None,
    }
}

fn is_any(_: &Constant) -> bool {
    true
}

fn is_number(constant: &Constant) -> bool {
    matches!(constant, Constant::Integer(_) | Constant::Float(_))
}

fn is_integer(constant: &Constant) -> bool {
    matches!(constant, Constant::Integer(_))
}

fn is_string(constant: &Constant) -> bool {
    matches!(constant, Constant::String(_))
}

fn is_short_string(constant: &Constant) -> bool {
    matches!(constant, Constant::String(text) if text.len() <= MAX_SHORT_STRING)
}
