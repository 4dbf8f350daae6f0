//! The name that may have been meant, when an error comes of one that has no value.
//!
//! The table that lacked the name is no longer in its register by then. So the lookups that led to it are made again,
//! without metamethods.

use super::source::Source;
use crate::repl::locals;
use crate::terminal::modules::Modules;
use crate::terminal::names::{Fields, as_name};
use bstr::ByteSlice;
use perilune_bytecode::Prototype;
use perilune_bytecode::instruction::{Operation, Source as Operand};
use perilune_compiler::compile_in;
use perilune_vm::debug::Frame;
use perilune_vm::{Closure, Value, Vm};

const MAX_CANDIDATES: usize = 10_000;
const MAX_NAME: usize = 64;
/// How many instructions before the one that failed are looked at.
const MAX_DISTANCE: usize = 500;
/// In messages about a nil that do not say where it came from.
const UNNAMED_NILS: [&str; 5] = ["got nil", "compare nil with", " with nil", "two nil values", "index is nil"];

pub struct Misspelling {
    name: String,
    candidates: Vec<String>,
    /// A misspelt local is compiled as a global, so for one of those the locals in scope are candidates too.
    is_global: bool,
}

/// The text between `opening` and the next quote.
fn quoted_after<'text>(message: &'text [u8], opening: &str) -> Option<&'text str> {
    message.split_once_str(opening)?.1.split_once_str("'")?.0.to_str().ok()
}

impl Misspelling {
    pub fn at_throw(vm: &Vm, message: &[u8]) -> Option<Misspelling> {
        let message = message.lines().next()?;
        if let Some(name) = quoted_after(message, "module '").filter(|_| message.contains_str("' not found")) {
            let modules = Modules::of(vm).beside(name).into_iter().filter(|module| !module.ends_with('.'));
            return Some(Misspelling { name: name.to_owned(), candidates: modules.collect(), is_global: false });
        }
        let lookups = Lookups::of(vm);
        // The iterator of `ipairs` has no name for its table.
        let is_bare = message.ends_with(b"a nil value") || message.ends_with(b"a nil value (field '?')");
        if is_bare || UNNAMED_NILS.iter().any(|words| message.contains_str(words)) {
            // Other fields on the line may be nil by design.
            let near = |it: &Misspelling| it.is_global || nearest(&it.name, it.candidates.iter().cloned()).is_some();
            return lookups?.failed(None).find(near);
        } else if !message.contains_str("a nil value") {
            return None;
        }
        let name = ["global '", "field '", "method '"].iter().find_map(|kind| quoted_after(message, kind))?;
        // The error may come from a coroutine, whose stack has gone.
        let of_globals = || message.contains_str("global '").then(|| Misspelling::of(vm, name, vm.globals(), true));
        lookups.and_then(|lookups| lookups.failed(Some(name)).next()).or_else(of_globals)
    }

    fn of(vm: &Vm, name: &str, object: Value, is_global: bool) -> Misspelling {
        let fields = Fields::of(vm).named(object).map(|(name, _)| name).take(MAX_CANDIDATES);
        Misspelling { name: name.to_owned(), candidates: fields.collect(), is_global }
    }

    pub fn nearest(mut self, vm: &mut Vm, source: Option<&Source>) -> Option<String> {
        if self.is_global {
            self.candidates.extend(["true", "false", "nil"].map(String::from));
            self.candidates.extend(locals::remembered(vm).into_iter().map(|(name, _)| name));
            // A function keeps no trace of the outer locals that it does not use.
            if let Some(source) = source
                && let Ok(chunk) = compile_in(*vm.dialect(), &source.text, b"=", 0)
            {
                add_locals_at_line(&chunk, source.line, &mut self.candidates);
            }
        }
        nearest(&self.name, self.candidates.into_iter())
    }
}

/// One slip is allowed for every three characters, and case is free.
fn nearest(name: &str, candidates: impl Iterator<Item = String>) -> Option<String> {
    let lower = Some(name).filter(|name| name.len() <= MAX_NAME)?.to_lowercase();
    // The folder of a module is the same in every candidate.
    let allowed = (lower.rsplit('.').next()?.len() / 3).min(3);
    let others = candidates.filter(|other| other != name && other.len().abs_diff(name.len()) <= allowed);
    let rated = others.map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other));
    rated.filter(|&(distance, _)| distance <= allowed).min().map(|(_, other)| other)
}

fn locals_at(function: &Prototype, pc: usize) -> impl Iterator<Item = String> {
    function.locals_at(pc).filter_map(|local| as_name(&local.name))
}

fn add_locals_at_line(function: &Prototype, line: u32, names: &mut Vec<String>) {
    let first = function.instruction_lines().position(|own| own == line);
    names.extend(first.into_iter().flat_map(|pc| locals_at(function, pc)));
    for pc in 0..function.length() {
        let instruction = function.instruction(pc);
        if let Operation::Closure { child, .. } = instruction.operation
            && let child = &function.children[child as usize]
            && (child.line_defined..=child.last_line_defined).contains(&line)
        {
            names.extend(locals_at(function, instruction.next));
            add_locals_at_line(child, line, names);
        }
    }
}

/// The lookups that the innermost Lua function has just made.
#[derive(Clone, Copy)]
struct Lookups<'vm> {
    vm: &'vm Vm,
    frame: Frame,
    closure: Closure,
}

impl<'vm> Lookups<'vm> {
    fn of(vm: &'vm Vm) -> Option<Lookups<'vm>> {
        // Above it are the message handler, and perhaps a native that refused an argument.
        let lookups = |frame: Frame| Some(Lookups { vm, frame, closure: frame.function().as_closure()? });
        vm.thread().frames().take(3).find_map(lookups)
    }

    /// Those that give nil, latest first: of one name, or else of any on the current line.
    fn failed(self, wanted: Option<&'vm str>) -> impl Iterator<Item = Misspelling> {
        let (proto, current) = (self.closure.proto, self.frame.pc());
        let is_near = move |pc: &usize| wanted.is_some() || proto.bytecode.line_at(*pc) == self.frame.line();
        (0..current).rev().take(MAX_DISTANCE).filter(is_near).filter_map(move |pc| {
            let (object, key, is_global) = match proto.bytecode.instruction(pc).operation {
                Operation::Get { object, key, .. } => (self.value(object, pc), key, self.is_environment(object, pc)),
                Operation::GetMethod { target, object, key } => {
                    // The receiver stays above the method until that is called.
                    let waiting = || wanted.and_then(|_| self.register(target.checked_add(1)?));
                    (self.value(Operand::Register(object), pc).or_else(waiting), key, false)
                }
                _ => return None,
            };
            let (object, key) = (object?, self.value(key, pc)?);
            let name = as_name(key.as_bytes()?).filter(|name| wanted.is_none_or(|wanted| wanted == name))?;
            Fields::of(self.vm).get(object, key).is_nil().then(|| {
                let mut misspelling = Misspelling::of(self.vm, &name, object, is_global);
                misspelling.candidates.extend(locals_at(&proto.bytecode, pc).filter(|_| is_global));
                misspelling
            })
        })
    }

    fn is_environment(self, operand: Operand, pc: usize) -> bool {
        let function = &self.closure.proto.bytecode;
        let name = match operand {
            Operand::Upvalue(index) => function.upvalues[usize::from(index)].name.as_deref(),
            Operand::Register(register) => function.local_name(usize::from(register) + 1, pc),
            _ => None,
        };
        name == Some(b"_ENV")
    }

    fn register(self, register: u8) -> Option<Value> {
        Some(self.frame.local(i64::from(register) + 1, self.vm.dialect().messages)?.1.get())
    }

    /// What an operand of the instruction at `pc` was, if that can be told.
    fn value(self, operand: Operand, pc: usize) -> Option<Value> {
        let proto = self.closure.proto;
        let register = match operand {
            Operand::Register(register) => register,
            Operand::Upvalue(index) => return Some(self.vm.upvalue_of(self.closure.into(), index.into())?.1),
            _ => return Some(proto.literal(operand)),
        };
        if proto.bytecode.local_name(usize::from(register) + 1, pc).is_some() {
            return self.register(register);
        }
        // A temporary has just been computed.
        let before = pc.checked_sub(1).filter(|before| self.frame.pc() - before < MAX_DISTANCE)?;
        match proto.bytecode.instruction(before).operation {
            Operation::Load { target, source } if target == register => self.value(source, before),
            Operation::Get { target, object, key } if target == register && key != object => {
                Some(Fields::of(self.vm).get(self.value(object, before)?, self.value(key, before)?))
            }
            _ => None,
        }
    }
}
