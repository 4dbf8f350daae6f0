//! A compiled function: its code, constants, nested functions and debug tables.

use std::sync::Arc;

use crate::doubles::BoxedNumeral;
use crate::instruction::Instruction;
use crate::number::Number;
use crate::{LineTable, puc};

pub type Bytes = Arc<[u8]>;

/// The longest string that is interned, and so may be the key of a field instruction.
pub const MAX_SHORT_STRING: usize = 40;

/// The most positions that a function's code has. A frame's link has room for no more.
pub const MAX_CODE_LENGTH: usize = (1 << 28) - 1;

#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Nil,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    String(Bytes),
    /// Only in LuaJIT's dialect.
    Boxed(BoxedNumeral),
}

impl From<Number> for Constant {
    fn from(number: Number) -> Self {
        match number {
            Number::Integer(integer) => Self::Integer(integer),
            Number::Float(float) => Self::Float(float),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct UpvalueInfo {
    pub name: Option<Bytes>,
    /// Whether `index` is a register of the enclosing function, rather than one of its upvalues.
    pub in_stack: bool,
    pub index: u8,
    /// How the variable was declared: 0 plain, 1 `<const>`, and more as each chunk format numbers them.
    pub kind: u8,
}

/// A local variable, in scope for `start_pc..end_pc`.
#[derive(Clone, Debug, PartialEq)]
pub struct LocalInfo {
    pub name: Bytes,
    pub start_pc: u32,
    pub end_pc: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prototype {
    /// The chunk's name; `None` when stripped.
    pub source: Option<Bytes>,
    /// 0 for a main chunk.
    pub line_defined: u32,
    pub last_line_defined: u32,
    pub param_count: u8,
    pub is_vararg: bool,
    /// Whether its extra arguments go into a table.
    pub gathers_varargs: bool,
    pub max_stack: u8,
    /// For the front end alone. The rest read [`Prototype::instruction`].
    pub code: Vec<puc::Word>,
    pub constants: Vec<Constant>,
    pub upvalues: Vec<UpvalueInfo>,
    pub children: Vec<Arc<Prototype>>,
    pub lines: LineTable,
    /// In order of `start_pc`.
    pub locals: Vec<LocalInfo>,
}

impl Prototype {
    /// How many positions the code has.
    #[inline]
    pub fn length(&self) -> usize {
        self.code.len()
    }

    /// Whether its frame moves above its extra arguments.
    #[inline]
    pub fn sets_varargs_aside(&self) -> bool {
        self.is_vararg && !self.gathers_varargs
    }

    pub fn instruction(&self, pc: usize) -> Instruction {
        self.decode(pc, |instruction| instruction)
    }

    /// [`Prototype::instruction`] for a hot caller. If `consume` is inlined and matches on the operation, that match
    /// merges with the decoder's, and no instruction is ever built.
    #[inline(always)]
    pub fn decode<T>(&self, pc: usize, consume: impl FnOnce(Instruction) -> T) -> T {
        puc::decode(&self.code, pc, consume)
    }

    /// The source line of the instruction at `pc`; `None` when stripped.
    pub fn line_at(&self, pc: usize) -> Option<u32> {
        self.lines.line_at(self.line_defined, pc)
    }

    /// The source line of each instruction in turn; empty when stripped.
    pub fn instruction_lines(&self) -> impl Iterator<Item = u32> {
        self.lines.iter(self.line_defined)
    }

    /// The variables in scope at `pc`, in register order.
    pub fn locals_at(&self, pc: usize) -> impl Iterator<Item = &LocalInfo> {
        let started = self.locals.iter().take_while(move |local| local.start_pc as usize <= pc);
        started.filter(move |local| pc < local.end_pc as usize)
    }

    /// The name of the `n`th variable in scope at `pc`, counting from 1.
    pub fn local_name(&self, n: usize, pc: usize) -> Option<&[u8]> {
        self.locals_at(pc).nth(n.checked_sub(1)?).map(|local| &*local.name)
    }

    /// The lines where a line hook can fire, sorted and without repeats.
    pub fn active_lines(&self) -> Vec<u32> {
        // A vararg function's first instruction runs before the function is entered.
        let mut lines: Vec<u32> = self.instruction_lines().skip(self.is_vararg.into()).collect();
        lines.sort_unstable();
        lines.dedup();
        lines
    }
}
