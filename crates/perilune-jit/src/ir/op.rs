//! The operations.

use super::{BlockId, ExitId, Part};
use perilune_vm::Tag;

/// Which registers a value lives in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// The instruction has no value.
    None,
    Int,
    Float,
}

/// Shifts take their count modulo 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Sar,
    /// Of the low 32 bits, by a count modulo 32. The upper bits of the result are zero.
    RotateRight32,
    RotateRight,
    /// By a divisor that is not zero.
    UnsignedDiv,
    /// The upper half of the unsigned product.
    MulHigh,
}

impl IntOp {
    pub fn commutes(self) -> bool {
        matches!(self, IntOp::Add | IntOp::Mul | IntOp::And | IntOp::Or | IntOp::Xor | IntOp::MulHigh)
    }

    pub fn apply(self, left: i64, right: i64) -> i64 {
        match self {
            IntOp::Add => left.wrapping_add(right),
            IntOp::Sub => left.wrapping_sub(right),
            IntOp::Mul => left.wrapping_mul(right),
            IntOp::And => left & right,
            IntOp::Or => left | right,
            IntOp::Xor => left ^ right,
            IntOp::Shl => left.wrapping_shl(right as u32),
            IntOp::Shr => (left as u64).wrapping_shr(right as u32) as i64,
            IntOp::Sar => left.wrapping_shr(right as u32),
            IntOp::RotateRight32 => (left as u32).rotate_right(right as u32).into(),
            IntOp::RotateRight => left.rotate_right(right as u32),
            IntOp::UnsignedDiv => (left as u64).checked_div(right as u64).unwrap_or(0) as i64,
            IntOp::MulHigh => ((u128::from(left as u64) * u128::from(right as u64)) >> 64) as i64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
}

impl FloatOp {
    /// But for which of two NaNs is passed on.
    pub fn commutes(self) -> bool {
        matches!(self, FloatOp::Add | FloatOp::Mul)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    FloatNeg,
    Abs,
    Sqrt,
    /// Rounds to single precision, in the low half of the register. The upper half is undefined.
    ToSingle,
    FromSingle,
    Floor,
    Ceil,
    IntToFloat,
    /// Towards zero. What does not fit, a NaN included, gives the least or the greatest integer.
    FloatToInt,
    FloatToBits,
    FloatFromBits,
    /// The low 32 bits, as a signed integer.
    SignExtend32,
    SwapBytes,
}

impl UnaryOp {
    pub fn class(self) -> Class {
        if matches!(self, UnaryOp::FloatToInt | UnaryOp::FloatToBits | UnaryOp::SignExtend32 | UnaryOp::SwapBytes) {
            Class::Int
        } else {
            Class::Float
        }
    }
}

/// A relation between two values. Each is next to its opposite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cond {
    Eq,
    Ne,
    Lt,
    Ge,
    Le,
    Gt,
    Below,
    AboveEq,
    BelowEq,
    Above,
    /// They have a bit in common.
    Overlaps,
    Disjoint,
    /// At Lua's level: an array of the first size has an element for the key after the second.
    InBounds,
    OutOfBounds,
    FloatEq,
    FloatNe,
    FloatLt,
    FloatNotLt,
    FloatLe,
    FloatNotLe,
}

impl Cond {
    #[rustfmt::skip]
    const ALL: [Cond; 20] = {
        use Cond::*;
        [
            Eq, Ne, Lt, Ge, Le, Gt, Below, AboveEq, BelowEq, Above, Overlaps, Disjoint, InBounds, OutOfBounds,
            FloatEq, FloatNe, FloatLt, FloatNotLt, FloatLe, FloatNotLe,
        ]
    };

    pub fn opposite(self) -> Cond {
        Cond::ALL[self as usize ^ 1]
    }

    pub fn is_float(self) -> bool {
        self as u8 >= Cond::FloatEq as u8
    }

    /// The same relation of integers with its operands exchanged.
    pub fn swapped(self) -> Cond {
        match self {
            Cond::Lt => Cond::Gt,
            Cond::Gt => Cond::Lt,
            Cond::Le => Cond::Ge,
            Cond::Ge => Cond::Le,
            Cond::Below => Cond::Above,
            Cond::Above => Cond::Below,
            Cond::BelowEq => Cond::AboveEq,
            Cond::AboveEq => Cond::BelowEq,
            Cond::InBounds => Cond::Below,
            Cond::OutOfBounds => Cond::AboveEq,
            _ => self,
        }
    }

    /// Whether the relation holds between two constants, given as bits.
    pub fn holds(self, left: u64, right: u64) -> bool {
        let (left_float, right_float) = (f64::from_bits(left), f64::from_bits(right));
        match self {
            Cond::Eq => left == right,
            Cond::Lt => (left as i64) < right as i64,
            Cond::Le => left as i64 <= right as i64,
            Cond::Below => left < right,
            Cond::BelowEq => left <= right,
            Cond::InBounds => left > right,
            Cond::Overlaps => left & right != 0,
            Cond::FloatEq => left_float == right_float,
            Cond::FloatLt => left_float < right_float,
            Cond::FloatLe => left_float <= right_float,
            _ => !self.opposite().holds(left, right),
        }
    }
}

/// What travels in registers between Lua functions: a count, and the first two arguments or the first result. Those
/// values are not in their slots, and are nil if the count does not reach them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Passing {
    Count,
    FirstPayload,
    FirstTag,
    SecondPayload,
    SecondTag,
}

/// A load of fewer than 64 bits clears the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    Byte,
    Short,
    Half,
    Word,
}

/// The address `base + (index << shift) + offset`, where the first two are arguments. The shift is at most 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub width: Width,
    pub shift: u8,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    // Values that are in no block.
    Undefined,
    Vm,
    Base,
    Int(i64),
    Float(u64),
    /// Names a table that has not been allocated. Only snapshots may use it.
    Virtual,

    Phi,
    /// A word that a caller or a callee has left in a register. All of these come together: first in the entry block,
    /// or just after a `CallLua`.
    Passed(Passing),
    /// The second word of the result of the `Call` just before.
    Second,
    Binary(IntOp),
    FloatBinary(FloatOp),
    Unary(UnaryOp),
    /// Of a number's payload and tag: the number as a float.
    AsFloat,
    /// The third float less the product of the first two, rounded once. Only where the back end has it.
    SubtractProduct,
    /// Of a hash part's node and a key's payload: the node on that chain that has the key with this tag, or an empty one.
    FindNode(Tag),
    /// Of a shape, its index, the mask of that, a short string and its hash: the string's slot plus one, or zero.
    FindSlot,
    /// Runs some turns of a loop, several at once, and gives the index that it has reached. See [`Kernel`](super::Kernel).
    Kernel(u32),
    /// The third argument if the first two, which are integers, are so related; else the fourth.
    Select(Cond),
    /// Of base and index. A word may be loaded into either class.
    Load(Address),
    /// Of base, index and value.
    Store(Address),
    /// Exits unless its arguments are so related.
    Guard(Cond, ExitId),
    /// A safepoint. It comes back if only the collector wanted it, and otherwise exits.
    Poll(ExitId),
    /// An uninitialized cell of this size. If memory is refused, the error is raised.
    Allocate(u16),
    /// Counts an allocation that was removed.
    Charge,
    /// Of an object, and the tag and payload that were stored in it.
    Barrier,
    /// Calls a C function that runs no Lua code and no collection, with up to six integers and eight floats.
    Call {
        address: usize,
        has_effects: bool,
    },
    /// Calls a runtime function that may do anything. It does not come back if that calls for the interpreter.
    /// Otherwise the base is `shift` bytes under the thread's, and no register has survived.
    CallRuntime {
        address: usize,
        shift: i32,
    },
    /// Like `CallRuntime`, for a function that is expected to yield.
    CallYielding {
        address: usize,
        shift: i32,
    },
    /// Calls the C function in the first argument, which may call back. Then the exit is taken for it, and it does not
    /// come back.
    CallForeign(ExitId),
    /// Of an entry, and all that is [passed](Passing) to it, with the base `shift` bytes higher. An undefined entry is
    /// that of this code. No register survives.
    CallLua {
        shift: i32,
    },
    SetBase,

    // At Lua's level. Lowering replaces each with one of the above.
    /// Of an object and an index.
    Read(Part),
    /// Of an object, an index and a value.
    Write(Part),
    /// Of the state, the running closure, its base and the index of a child. Gives zero if memory is refused.
    NewClosure,
    /// Of the state and the lowest slot to close.
    CloseUpvalues,
    /// Like `CallRuntime`, for `pcall` or `xpcall` in a slot: of the state, that slot, a count of arguments and a link.
    CallProtected {
        shift: i32,
    },

    // Terminators.
    Jump(BlockId),
    Branch(Cond, BlockId, BlockId),
    Exit(ExitId),
    /// Of the count of results, and the payload and tag of the first. The rest follow the function's slot.
    Return,
    /// Like `CallLua`, in place of this function.
    TailCall,
}

impl Op {
    /// Whether the node needs no instruction and no place of its own.
    pub fn is_floating(self) -> bool {
        matches!(self, Op::Undefined | Op::Vm | Op::Base | Op::Int(_) | Op::Float(_) | Op::Virtual)
    }

    pub fn is_terminator(self) -> bool {
        matches!(self, Op::Jump(_) | Op::Branch(..) | Op::Exit(_) | Op::Return | Op::TailCall)
    }

    /// Whether the instruction can go if its value is unused.
    pub fn is_removable(self) -> bool {
        use Op::*;
        match self {
            Call { has_effects, .. } => !has_effects,
            Phi | Passed(_) | Second | Binary(_) | FloatBinary(_) | Unary(_) | Select(_) | Load(_) | Read(_) => true,
            AsFloat | SubtractProduct | FindNode(_) | FindSlot => true,
            _ => self.is_floating(),
        }
    }

    /// Where a load or a read finds its value.
    pub fn loaded(self) -> Option<Address> {
        match self {
            Op::Load(at) => Some(at),
            Op::Read(part) => Some(part.address()),
            _ => None,
        }
    }

    /// Where a store or a write puts its value.
    pub fn stored(self) -> Option<Address> {
        match self {
            Op::Store(at) => Some(at),
            Op::Write(part) => Some(part.address()),
            _ => None,
        }
    }

    pub fn clobbers_all_registers(self) -> bool {
        matches!(self, Op::CallRuntime { .. } | Op::CallYielding { .. } | Op::CallLua { .. })
    }

    pub fn exit(self) -> Option<ExitId> {
        if let Op::Guard(_, exit) | Op::Poll(exit) | Op::Exit(exit) | Op::CallForeign(exit) = self {
            Some(exit)
        } else {
            None
        }
    }
}
