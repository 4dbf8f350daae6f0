//! Local variables and upvalues.

use perilune_bytecode::puc::ChunkFormat;
use perilune_bytecode::{LocalInfo, UpvalueInfo};

use super::{Level, MAX_ENTRIES, Scopes};
use crate::emit::{Emitter, Expr, Literal, Place};
use crate::error::{Fault, Result};
use crate::symbol::{Symbol, Symbols};

const MAX_LOCALS: usize = 200;
const MAX_UPVALUES: usize = 255;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attribute {
    None,
    Const,
    Close,
    /// The name of `...`.
    Varargs,
}

impl Attribute {
    /// As in [`UpvalueInfo::kind`].
    fn number(self, format: ChunkFormat) -> u8 {
        match (self, format) {
            (Attribute::None, _) => 0,
            (Attribute::Const, _) => 1,
            (Attribute::Varargs, _) | (Attribute::Close, ChunkFormat::Lua54) => 2,
            (Attribute::Close, ChunkFormat::Lua55) => 3,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Storage {
    /// Declared, and not visible yet.
    Undecided,
    /// `debug_entry` indexes the function's `locals`.
    Register {
        register: u8,
        debug_entry: usize,
    },
    Inlined(Literal),
    Global,
}

pub(super) struct Variable {
    pub name: Symbol,
    pub attribute: Attribute,
    storage: Storage,
    /// The variable of the same name that this one hides.
    hides: Option<usize>,
    /// Captured by a closure, or to be closed.
    needs_close: bool,
}

pub(super) struct Upvalue {
    name: Symbol,
    attribute: Attribute,
    /// Where the enclosing function has it: a `Local` or an `Upvalue`.
    source: Place,
}

impl Upvalue {
    /// The main function's only upvalue.
    pub const ENVIRONMENT: Self = Self { name: Symbol::ENV, attribute: Attribute::None, source: Place::Local(0) };

    pub fn describe(&self, format: ChunkFormat, symbols: &Symbols) -> UpvalueInfo {
        let (Place::Local(index) | Place::Upvalue(index)) = self.source else { unreachable!("not a variable") };
        let in_stack = matches!(self.source, Place::Local(_));
        UpvalueInfo {
            name: Some(symbols.text(self.name).clone()),
            in_stack,
            index,
            kind: self.attribute.number(format),
        }
    }
}

impl Scopes {
    /// Adds a variable, which stays invisible until [`Self::activate`] or [`Self::inline_last`].
    pub fn declare(&mut self, name: Symbol, attribute: Attribute, code: &Emitter) -> Result {
        let (count, counts_later) = (self.variables.len(), code.dialect.limits_count_registers);
        let function = self.function();
        if count - function.body.entry.variables == MAX_LOCALS && !counts_later {
            return Err(Fault::over_limit(function.line_defined, "local variables", MAX_LOCALS));
        }
        if count + 1 == MAX_ENTRIES {
            let what = if counts_later { "variable declarations" } else { "local variables" };
            return Err(Fault::too_many(what, MAX_ENTRIES));
        }
        let storage = Storage::Undecided;
        self.variables.push(Variable { name, attribute, storage, hides: None, needs_close: false });
        Ok(())
    }

    /// Sets the attribute of the variable just declared.
    pub fn set_attribute(&mut self, attribute: Attribute) {
        self.variables.last_mut().expect("a variable is declared").attribute = attribute;
    }

    /// Brings the next `count` declared variables into scope, in the registers above the present ones.
    pub fn activate(&mut self, count: usize, code: &mut Emitter, symbols: &Symbols) -> Result {
        for _ in 0..count {
            let register = code.variables();
            let debug_entry = self.function().locals.len();
            if debug_entry == MAX_ENTRIES {
                return Err(Fault::too_many("local variables", MAX_ENTRIES));
            }
            if usize::from(register) == MAX_LOCALS {
                return Err(Fault::over_limit(self.function().line_defined, "local variables", MAX_LOCALS));
            }
            let variable = self.reveal(Storage::Register { register, debug_entry });
            let name = symbols.text(variable.name).clone();
            if variable.attribute == Attribute::Close {
                variable.needs_close = true;
                self.block().has_closable = true;
                self.function().needs_close = true;
            }
            self.function().locals.push(LocalInfo { name, start_pc: code.pc(), end_pc: 0 });
            code.set_variables(register + 1);
        }
        Ok(())
    }

    /// Brings the one remaining declared variable into scope as another name for `value`.
    pub fn inline_last(&mut self, value: Literal) {
        self.reveal(Storage::Inlined(value));
    }

    /// Hides the latest variable from debuggers until the next instruction.
    pub fn restart_last(&mut self, code: &Emitter) {
        self.function().locals.last_mut().expect("a variable is active").start_pc = code.pc();
    }

    pub(super) fn reveal(&mut self, storage: Storage) -> &mut Variable {
        let index = self.function().visible;
        self.function().visible += 1;
        let variable = &mut self.variables[index];
        variable.storage = storage;
        variable.hides = self.variable_named.replace(variable.name, Some(index));
        variable
    }

    /// Ends the scope of the variables above `level`, and gives the lowest register of those that need closing.
    pub(super) fn hide_variables(&mut self, level: Level, code: &mut Emitter) -> Option<u8> {
        let function = self.functions.last_mut().expect("a function is open");
        let mut lowest_open = None;
        for variable in self.variables.drain(level.variables..).rev() {
            self.variable_named.replace(variable.name, variable.hides);
            if let Storage::Register { register, debug_entry } = variable.storage {
                function.locals[debug_entry].end_pc = code.pc();
                lowest_open = variable.needs_close.then_some(register).or(lowest_open);
            }
        }
        (function.visible, self.undeclared) = (level.variables, level.undeclared);
        code.set_variables(level.registers);
        code.truncate(level.registers);
        lowest_open
    }

    /// Whether the end of the current block will close its variables.
    pub(super) fn block_closes(&mut self) -> bool {
        self.function().blocks.is_empty() || self.block_has_open_variables()
    }

    pub(super) fn block_has_open_variables(&mut self) -> bool {
        let first = self.block().entry.variables;
        self.variables[first..].iter().any(|variable| variable.needs_close)
    }

    /// The variable called `name`; `None` for a global. `_ENV` is one only if it is declared so.
    pub fn resolve(&mut self, name: Symbol) -> Result<Option<Expr>> {
        let Some(index) = self.variable_named.get(name) else {
            if name != Symbol::ENV {
                return Ok(None);
            }
            return self.capture(0, Upvalue { source: Place::Upvalue(0), ..Upvalue::ENVIRONMENT }).map(Some);
        };
        let variable = &mut self.variables[index];
        let register = match variable.storage {
            Storage::Inlined(literal) => return Ok(Some(Expr::Inlined(name, literal))),
            Storage::Register { register, .. } => register,
            Storage::Global => return Ok(None),
            Storage::Undecided => unreachable!("only visible variables are indexed"),
        };
        let owner = self.functions.iter().rposition(|function| function.body.entry.variables <= index).unwrap_or(0);
        if owner + 1 < self.functions.len() {
            variable.needs_close = true;
            self.functions[owner].needs_close = true;
            self.functions[owner].shares_varargs |= variable.attribute == Attribute::Varargs;
        } else if variable.attribute == Attribute::Varargs {
            return Ok(Some(Expr::VarargParameter(name)));
        }
        let attribute = variable.attribute;
        self.capture(owner, Upvalue { name, attribute, source: Place::Local(register) }).map(Some)
    }

    /// Hands a variable of the function `owner` down to the current one, as an upvalue of each in between.
    fn capture(&mut self, owner: usize, Upvalue { name, attribute, mut source }: Upvalue) -> Result<Expr> {
        // While a function is open the scopes around it stand still, so within it a name means one upvalue.
        let mut holder = self.functions.len() - 1;
        while holder > owner {
            if let Some(index) = self.functions[holder].upvalues.iter().position(|upvalue| upvalue.name == name) {
                source = Place::Upvalue(index as u8);
                break;
            }
            holder -= 1;
        }
        for function in &mut self.functions[holder + 1..] {
            let index = function.upvalues.len();
            if index == MAX_UPVALUES {
                return Err(Fault::over_limit(function.line_defined, "upvalues", MAX_UPVALUES));
            }
            function.upvalues.push(Upvalue { name, attribute, source });
            source = Place::Upvalue(index as u8);
        }
        Ok(if attribute == Attribute::None { Expr::Place(source) } else { Expr::ReadOnly(name, source) })
    }
}
