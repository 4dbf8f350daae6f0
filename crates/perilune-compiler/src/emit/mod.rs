//! Code generation.
//!
//! Registers form a stack: the variables in scope lie at the bottom and temporaries above them. An expression is
//! carried as a description ([`Expr`]) for as long as possible, so that whoever uses it chooses its register, or
//! takes it as a constant or a branch.

mod calls;
mod constants;
mod expr;
mod jumps;
mod logic;
mod operators;
mod places;
mod registers;
mod tables;

use std::mem;
use std::sync::Arc;

use constants::{CacheScope, ConstantCache};
pub use expr::{Expr, Literal, Operand, Place};
pub use jumps::Jumps;
pub use operators::{BinaryOp, UnaryOp};
use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::puc::{OpCode, Word};
use perilune_bytecode::{LineTableBuilder, MAX_CODE_LENGTH, Prototype};
pub use places::Indexable;

use crate::error::{Fault, Result};
use crate::symbol::Symbols;

/// The index of an instruction.
pub type Pc = u32;

const MAX_CHILDREN: usize = Word::MAX_BX as usize;

/// The code of a function being compiled.
pub struct Draft {
    code: Vec<Word>,
    lines: LineTableBuilder,
    constants: Vec<Literal>,
    children: Vec<Arc<Prototype>>,
    /// The latest place that a jump may land. Instructions on either side of it are never merged.
    last_label: Pc,
    /// How many registers hold variables.
    variables: u8,
    /// The first free register.
    top: u8,
    max_stack: u8,
    param_count: u8,
    is_vararg: bool,
    /// Whether the extra arguments are wanted as a table.
    pub gathers_varargs: bool,
    line_defined: u32,
    cache_scope: CacheScope,
}

impl Draft {
    fn new(line_defined: u32) -> Self {
        Self {
            code: Vec::with_capacity(32),
            lines: LineTableBuilder::new(line_defined),
            constants: Vec::new(),
            children: Vec::new(),
            last_label: 0,
            variables: 0,
            top: 0,
            max_stack: 2,
            param_count: 0,
            is_vararg: false,
            gathers_varargs: false,
            line_defined,
            cache_scope: CacheScope::default(),
        }
    }

    /// Settles what depends on the whole function. The result lacks what the scopes and the parser know.
    pub fn finish(mut self, needs_close: bool, symbols: &Symbols) -> Result<Prototype> {
        if self.code.len() > MAX_CODE_LENGTH {
            return Err(Fault::too_many("opcodes", MAX_CODE_LENGTH));
        }
        jumps::shorten_chains(&mut self.code)?;
        if self.gathers_varargs {
            self.code.iter_mut().for_each(use_vararg_table);
        }
        let moves_frame = self.is_vararg && !self.gathers_varargs;
        if needs_close || moves_frame {
            for instruction in &mut self.code {
                match instruction.opcode() {
                    OpCode::Return0 | OpCode::Return1 => instruction.set_opcode(OpCode::Return),
                    OpCode::Return | OpCode::TailCall => {}
                    _ => continue,
                }
                instruction.set_k(needs_close);
                instruction.set_c(if moves_frame { self.param_count + 1 } else { 0 });
            }
        }
        self.code.shrink_to_fit();
        Ok(Prototype {
            param_count: self.param_count,
            is_vararg: self.is_vararg,
            gathers_varargs: self.gathers_varargs,
            max_stack: self.max_stack,
            code: self.code,
            constants: self.constants.iter().map(|literal| literal.to_constant(symbols)).collect(),
            children: self.children,
            lines: self.lines.finish(),
            ..Prototype::default()
        })
    }
}

fn use_vararg_table(instruction: &mut Word) {
    match instruction.opcode() {
        OpCode::VarargPrepBlank => instruction.set_opcode(OpCode::VarargPrepTable),
        OpCode::GetVarg => instruction.set_opcode(OpCode::GetTable),
        OpCode::Vararg => {
            instruction.set_opcode(OpCode::VarargFromTable);
            instruction.set_k(true);
        }
        _ => {}
    }
}

pub struct Emitter {
    draft: Draft,
    enclosing: Vec<Draft>,
    constant_cache: ConstantCache,
    /// The line given to new instructions: that of the last token consumed.
    pub line: u32,
    pub dialect: Dialect,
}

impl Emitter {
    /// Starts on the main function.
    pub fn new(dialect: Dialect) -> Self {
        Self { draft: Draft::new(0), enclosing: Vec::new(), constant_cache: ConstantCache::default(), line: 1, dialect }
    }

    #[inline(never)]
    pub fn begin_function(&mut self, line_defined: u32) -> Result {
        if self.draft.children.len() == MAX_CHILDREN {
            return Err(Fault::too_many("functions", MAX_CHILDREN));
        }
        self.enclosing.push(mem::replace(&mut self.draft, Draft::new(line_defined)));
        self.draft.cache_scope = self.constant_cache.begin_function();
        Ok(())
    }

    /// Goes back to the enclosing function.
    pub fn end_function(&mut self) -> Draft {
        self.constant_cache.end_function(self.draft.cache_scope);
        mem::replace(&mut self.draft, self.enclosing.pop().unwrap_or_else(|| Draft::new(0)))
    }

    /// The parameters are all the variables so far.
    pub fn prologue(&mut self, is_vararg: bool) {
        self.draft.param_count = self.draft.variables;
        self.draft.is_vararg = is_vararg;
        if is_vararg {
            self.emit_abc(self.dialect.chunk_format.variant(OpCode::VarargPrep), self.draft.param_count, 0, 0);
        }
    }

    /// Makes a closure of the child that [`Self::add_child`] will add next.
    pub fn closure(&mut self) -> Result<u8> {
        let register = self.reserve(1)?;
        self.emit(Word::abx(OpCode::Closure, register, self.draft.children.len() as u32));
        Ok(register)
    }

    pub fn add_child(&mut self, child: Prototype) {
        self.draft.children.push(Arc::new(child));
    }

    #[inline]
    pub fn pc(&self) -> Pc {
        self.draft.code.len() as Pc
    }

    #[inline]
    pub fn emit(&mut self, instruction: Word) -> Pc {
        let pc = self.pc();
        self.draft.code.push(instruction);
        self.draft.lines.push(self.line);
        pc
    }

    pub fn emit_abc(&mut self, op: OpCode, a: u8, b: u8, c: u8) -> Pc {
        self.emit(Word::abc(op, a, b, c))
    }

    /// Emits an instruction that is blamed on an earlier line.
    pub fn emit_on_line(&mut self, instruction: Word, line: u32) -> Pc {
        // Going by way of the current line leaves a trace in the line table, which `luac`'s has too.
        let pc = self.emit(instruction);
        self.move_last_to_line(line);
        pc
    }

    pub fn move_last_to_line(&mut self, line: u32) {
        self.draft.lines.pop();
        self.draft.lines.push(line);
    }

    /// Returns the values in `count` registers from `first`, or all up to the top of the stack.
    pub fn emit_return(&mut self, first: u8, count: Option<u8>) {
        let op = match count {
            Some(0) => OpCode::Return0,
            Some(1) => OpCode::Return1,
            _ => OpCode::Return,
        };
        self.emit_abc(op, first, count.map_or(0, |count| count + 1), 0);
    }

    fn at(&mut self, pc: Pc) -> &mut Word {
        &mut self.draft.code[pc as usize]
    }

    /// The last instruction, if it is an `op` and the only way to reach the next.
    fn extendable(&mut self, op: OpCode) -> Option<&mut Word> {
        let follows_label = self.pc() == self.draft.last_label;
        self.draft.code.last_mut().filter(|last| !follows_label && last.opcode() == op)
    }
}
