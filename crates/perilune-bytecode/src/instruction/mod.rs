//! The decoded form of an instruction, which is all that the interpreter and the JIT know of bytecode.
//!
//! A function's code stays in its front end's encoding, and [`Prototype::instruction`](crate::Prototype::instruction)
//! decodes one position on demand. Positions are absolute, and they index the lines, the feedback and the
//! interpreter's private form too.
//!
//! Hooks and error messages can tell the two halves of these pairs apart, so each half has a position, the second
//! straight after the first:
//! - an [`Operation::Arithmetic`] and its [`Operation::Fallback`];
//! - an [`Operation::Test`] and a [`Operation::Jump`] to its target;
//! - an [`Operation::CallIterator`] and its [`Operation::TestGenericLoop`];
//! - an instruction that leaves an [open](Arity::Open) list and the one that takes it.

mod loops;
mod operands;

pub use loops::{GenericLoop, NumericLoop};
pub use operands::{Arity, Binary, Condition, Register, Source};

use crate::number::ArithOp;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instruction {
    pub operation: Operation,
    /// Where control goes on, unless the operation branches or ends the function.
    pub next: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[rustfmt::skip]
pub enum Operation {
    Load { target: Register, source: Source },
    LoadNil { first: Register, last: Register },
    SetUpvalue { upvalue: u8, value: Register },
    /// `target = object[key]`
    Get { target: Register, object: Source, key: Source },
    /// Like `Get`, and makes the object the first argument of a call of `target`.
    GetMethod { target: Register, object: Register, key: Source },
    /// `object[key] = value`
    Set { object: Source, key: Source, value: Source },
    /// A table with room for so many `items` in its array, and so many other `keys`.
    NewTable { target: Register, items: u32, keys: u32 },
    /// Stores the values above `table` in it, after its first `start` items.
    SetList { table: Register, count: Arity, start: u32 },
    /// Applies `operator` to numbers, and leaves anything else to the instruction at `fallback`.
    ///
    /// With an `addend`, numbers have that added instead: `x - 0` is `x + 0`, which differs for a negative zero.
    Arithmetic { target: Register, operator: Binary, addend: Option<i16>, fallback: usize },
    /// Calls the metamethod for the instruction at `arithmetic`.
    Fallback { target: Register, operator: Binary, arithmetic: usize },
    Unary { target: Register, op: ArithOp, operand: Register },
    Not { target: Register, operand: Register },
    Length { target: Register, operand: Register },
    /// Joins `count` registers into the first of them.
    Concat { first: Register, count: u8 },
    /// Closes the upvalues and the variables from `level` up.
    Close { level: Register },
    MarkToClose { variable: Register },
    Jump,
    /// Branches to `target` if the condition comes out as `jumps_if`.
    Test { condition: Condition, jumps_if: bool, target: usize },
    /// The arguments are above the function, and the results replace them both.
    Call { function: Register, arguments: Arity, results: Arity },
    /// `closes` is set if the frame may have anything open.
    TailCall { function: Register, arguments: Arity, closes: bool },
    Return { first: Register, count: Arity, closes: bool },
    /// Checks the start, the limit and the step in `operands`, and branches to `exit` if there is no first turn.
    StartNumericLoop { operands: [Register; 3], registers: NumericLoop, exit: usize },
    /// Branches to `body` if there is another turn.
    AdvanceNumericLoop { registers: NumericLoop, body: usize },
    /// Marks the closing value. The next instruction is the loop's `CallIterator`. In any layout, the four values that
    /// start the loop arrive in the [consecutive](GenericLoop::CONSECUTIVE) one.
    StartGenericLoop { registers: GenericLoop },
    /// Sets the loop's `count` variables.
    CallIterator { registers: GenericLoop, count: u8 },
    /// Unless the first variable is nil, makes it the control value and branches to `body`.
    TestGenericLoop { registers: GenericLoop, body: usize },
    Closure { target: Register, child: u32 },
    Vararg { first: Register, count: Arity },
    /// What a table of the extra arguments would have for `key`.
    GetVararg { target: Register, key: Register },
    /// The start of a vararg function, which moves its frame above the extra arguments, and sets `blank` to nil.
    SetVarargsAside { blank: Option<Register> },
    /// The start of a vararg function that keeps its extra arguments in a table, with their count in `n`.
    GatherVarargs { target: Register },
    /// Like `Vararg`, from such a table.
    UnpackVarargs { first: Register, count: Arity, table: Register },
    /// Fails unless `value`, which a global has, is nil. The global's `name` is a constant.
    CheckUndefined { value: Register, name: Option<u32> },
    /// A position that the encoding of the instruction before takes up. It never runs.
    Padding,
}

impl Instruction {
    /// Where control goes if the operation, having a choice, does not go on to `next`.
    #[inline]
    pub fn branch(&self) -> Option<usize> {
        match self.operation {
            Operation::Test { target, .. } => Some(target),
            Operation::StartNumericLoop { exit, .. } => Some(exit),
            Operation::AdvanceNumericLoop { body, .. } | Operation::TestGenericLoop { body, .. } => Some(body),
            _ => None,
        }
    }

    /// Where control can go, the branch first. The second half of an arithmetic or a test counts as part of the first.
    #[inline]
    pub fn successors(&self) -> impl Iterator<Item = usize> + use<> {
        let goes_on = !matches!(self.operation, Operation::Return { .. } | Operation::TailCall { .. });
        self.branch().into_iter().chain(goes_on.then_some(self.next))
    }
}

impl Operation {
    /// Whether it takes the open list that the instruction before has left.
    #[inline]
    pub fn takes_open_list(&self) -> bool {
        matches!(
            self,
            Operation::Call { arguments: Arity::Open, .. }
                | Operation::TailCall { arguments: Arity::Open, .. }
                | Operation::Return { count: Arity::Open, .. }
                | Operation::SetList { count: Arity::Open, .. }
        )
    }
}
