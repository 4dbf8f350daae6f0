//! What is in scope: functions, the blocks in them, and the variables and labels in those.
//!
//! Each kind is one stack for the whole chunk. An index by symbol points at the innermost entry of each name, and
//! an entry remembers the one it hides, so a look-up takes constant time.

mod closing_jumps;
mod globals;
mod labels;
mod variables;

use globals::Undeclared;
use labels::{Goto, Label};
use perilune_bytecode::puc::OpCode;
use perilune_bytecode::{LocalInfo, UpvalueInfo};
pub use variables::Attribute;
use variables::{Upvalue, Variable};

use crate::emit::Emitter;
use crate::error::Result;
use crate::symbol::{Symbol, SymbolIndex, Symbols};

/// The limit on each of the lists kept here.
const MAX_ENTRIES: usize = i16::MAX as usize;

/// How much is in scope at some point.
#[derive(Clone, Copy)]
struct Level {
    /// The end of the visible variables in [`Scopes::variables`].
    variables: usize,
    registers: u8,
    undeclared: Undeclared,
}

#[derive(Clone, Copy)]
struct Block {
    entry: Level,
    first_label: usize,
    first_goto: usize,
    /// Whether a to-be-closed variable is live, which rules out tail calls.
    has_closable: bool,
    is_loop: bool,
    /// Kept only where jumps close for themselves.
    has_break: bool,
}

struct Function {
    line_defined: u32,
    /// The block that is its body.
    body: Block,
    /// The blocks open inside the body.
    blocks: Vec<Block>,
    /// The end of its visible variables. Any beyond are declared, and wait for their initial values.
    visible: usize,
    upvalues: Vec<Upvalue>,
    locals: Vec<LocalInfo>,
    needs_close: bool,
    shares_varargs: bool,
}

/// What a finished function's prototype needs to know of its scopes.
pub struct FunctionSummary {
    pub upvalues: Vec<UpvalueInfo>,
    pub locals: Vec<LocalInfo>,
    /// Whether returning may have upvalues or variables to close.
    pub needs_close: bool,
    /// Whether a closure captures the name of its `...`.
    pub shares_varargs: bool,
}

#[derive(Default)]
pub struct Scopes {
    functions: Vec<Function>,
    variables: Vec<Variable>,
    variable_named: SymbolIndex,
    labels: Vec<Label>,
    label_named: SymbolIndex,
    /// Forward jumps in source order; `None` once the label is found.
    gotos: Vec<Option<Goto>>,
    goto_named: SymbolIndex,
    open_gotos: usize,
    undeclared: Undeclared,
}

impl Scopes {
    fn function(&mut self) -> &mut Function {
        self.functions.last_mut().expect("a function is open")
    }

    fn block(&mut self) -> &mut Block {
        let function = self.function();
        function.blocks.last_mut().unwrap_or(&mut function.body)
    }

    fn level(&mut self, code: &Emitter) -> Level {
        Level { variables: self.function().visible, registers: code.variables(), undeclared: self.undeclared }
    }

    fn new_block(&self, entry: Level, has_closable: bool) -> Block {
        let (first_label, first_goto) = (self.labels.len(), self.gotos.len());
        Block { entry, first_label, first_goto, has_closable, is_loop: false, has_break: false }
    }

    #[inline(never)]
    pub fn begin_function(&mut self, line_defined: u32) {
        let visible = self.variables.len();
        self.functions.push(Function {
            line_defined,
            body: self.new_block(Level { variables: visible, registers: 0, undeclared: self.undeclared }, false),
            blocks: Vec::new(),
            visible,
            upvalues: if self.functions.is_empty() { vec![Upvalue::ENVIRONMENT] } else { Vec::new() },
            locals: Vec::new(),
            needs_close: false,
            shares_varargs: false,
        });
    }

    pub fn end_function(&mut self, code: &mut Emitter, symbols: &Symbols) -> Result<FunctionSummary> {
        let body = self.function().body;
        if code.dialect.jumps_close_for_themselves {
            self.land_closing_jumps(code, symbols)?;
        }
        self.hide_variables(body.entry, code);
        self.hide_labels(&body);
        self.check_no_open_gotos(&body, symbols)?;
        let Function { upvalues, mut locals, needs_close, shares_varargs, .. } =
            self.functions.pop().expect("a function is open");
        locals.shrink_to_fit();
        let upvalues = upvalues.iter().map(|upvalue| upvalue.describe(code.dialect.chunk_format, symbols)).collect();
        Ok(FunctionSummary { upvalues, locals, needs_close, shares_varargs })
    }

    pub fn begin_block(&mut self, code: &Emitter) {
        let (entry, has_closable) = (self.level(code), self.has_closable());
        let block = self.new_block(entry, has_closable);
        self.function().blocks.push(block);
    }

    /// Begins a block that `break` leaves.
    pub fn begin_loop(&mut self, code: &Emitter) {
        self.begin_block(code);
        self.block().is_loop = true;
    }

    /// Tells whether the block had anything to close.
    pub fn end_block(&mut self, code: &mut Emitter, symbols: &Symbols) -> Result<bool> {
        if code.dialect.jumps_close_for_themselves {
            return self.end_block_with_closing_jumps(code, symbols);
        }
        let entry = self.block().entry;
        let lowest_open = self.hide_variables(entry, code);
        if lowest_open.is_some() {
            code.emit_abc(OpCode::Close, entry.registers, 0, 0);
        }
        self.pop_block(lowest_open, code).map(|()| lowest_open.is_some())
    }

    pub fn end_loop(&mut self, code: &mut Emitter, symbols: &Symbols) -> Result {
        if code.dialect.jumps_close_for_themselves {
            return self.end_block_with_closing_jumps(code, symbols).map(drop);
        }
        let entry = self.block().entry;
        let lowest_open = self.hide_variables(entry, code);
        let closed = self.place_label(Symbol::BREAK, 0, entry, code, symbols)?;
        if lowest_open.is_some() && !closed {
            code.emit_abc(OpCode::Close, entry.registers, 0, 0);
        }
        self.pop_block(lowest_open, code)
    }

    fn pop_block(&mut self, lowest_open: Option<u8>, code: &mut Emitter) -> Result {
        let block = self.function().blocks.pop().expect("a block is open");
        self.hide_labels(&block);
        self.carry_gotos_out(&block, lowest_open);
        if code.dialect.labels_shadow { self.land_on_earlier_labels(&block, code) } else { Ok(()) }
    }

    pub fn has_closable(&mut self) -> bool {
        self.block().has_closable
    }
}
