//! Keeps the locals of one entry for those after it, as the same variables: a function that captured one sees it change.
//!
//! An entry is compiled inside a function that declares the earlier locals, so that they are its upvalues, and these are
//! then joined to the real ones. For its own locals it gains, at its end, a call with a closure that captures each:
//!
//! ```lua
//! local x, _REMEMBER; return function(...) local y = x + 1
//!  _REMEMBER("y", function() return y end)
//! end
//! ```

use crate::terminal::names::as_name;
use crate::terminal::tokens::{Kind, Token, significant_tokens};
use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::instruction::Operation;
use perilune_bytecode::{LineTableBuilder, Prototype};
use perilune_compiler::{CompileError, compile_in};
use perilune_stdlib::fields::registry_table;
use perilune_vm::{Closure, Failure, NativeInfo, Result, Table, Value, Vm};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The registry's name for the table from each local's name to the closure that holds it. A constant that the
/// compiler has folded is no variable, and is held in a sequence instead.
const HOLDERS: &str = "perilune.locals";
const REMEMBER_NAME: &str = "_REMEMBER";
static REMEMBER: NativeInfo = NativeInfo::new(remember);

fn upvalue_index(closure: Closure, name: &[u8]) -> Option<usize> {
    closure.proto.bytecode.upvalues.iter().position(|upvalue| upvalue.name.as_deref() == Some(name))
}

/// A name that was local only to an inner block, or that has been declared `global`, is a global to the closure, and
/// is not kept.
fn remember(vm: &mut Vm) -> Result<usize> {
    let (name, holders) = (vm.check_string(1)?, registry_table(vm, HOLDERS)?);
    let Some(holder) = vm.argument(2).as_closure() else { return Ok(0) };
    let function = &holder.proto.bytecode;
    if upvalue_index(holder, name.bytes()).is_some() {
        vm.raw_set(holders, name, holder)?;
    } else if !(0..function.length()).any(|pc| matches!(function.instruction(pc).operation, Operation::Get { .. })) {
        let constant = vm.call_for_value(holder.into(), &[])?;
        let holder = vm.new_sequence(&[constant])?;
        vm.raw_set(holders, name, holder)?;
    } else {
        vm.raw_set(holders, name, Value::NIL)?;
    }
    Ok(0)
}

fn holders(vm: &mut Vm) -> Vec<(String, Value)> {
    let holders = vm.protect(|vm| vm.raw_get_field(vm.registry(), HOLDERS)).ok().and_then(Value::as_table);
    let entries = holders.into_iter().flat_map(Table::entries);
    entries.filter_map(|(name, holder)| Some((str::from_utf8(name.as_bytes()?).ok()?.to_owned(), holder))).collect()
}

/// The locals and their values, which are not rooted.
pub fn remembered(vm: &mut Vm) -> Vec<(String, Value)> {
    let value = |name: &str, holder: Value| match holder.as_closure() {
        Some(closure) => Some(closure.upvalues()[upvalue_index(closure, name.as_bytes())?].get().get()),
        None => Some(holder.as_table()?.get_integer(1)),
    };
    let local = |(name, holder): (String, Value)| Some((as_name(name.as_bytes())?, value(&name, holder)?));
    holders(vm).into_iter().filter_map(local).collect()
}

/// Compiles entries with the earlier locals in scope, since after a `global` declaration other names are errors.
pub struct Checker {
    pub dialect: Dialect,
    /// Each name, and the statement that declares it.
    earlier: Vec<(String, String)>,
}

impl Checker {
    pub fn new(vm: &mut Vm, keeps_locals: bool) -> Checker {
        let holders = if keeps_locals { holders(vm) } else { Vec::new() };
        let earlier = holders.into_iter().map(|(name, holder)| (name.clone(), declaration(&name, holder))).collect();
        Checker { dialect: *vm.dialect(), earlier }
    }

    fn declarations(&self, tokens: &[Token]) -> String {
        let used = self.earlier.iter().filter(|(name, _)| tokens.iter().any(|token| token.text == name));
        used.map(|(_, declaration)| declaration.as_str()).collect()
    }

    /// The entry, after the declarations of the locals that it mentions.
    pub fn source(&self, entry: &[u8]) -> Vec<u8> {
        let text = str::from_utf8(entry).ok().filter(|_| !self.earlier.is_empty());
        [self.declarations(&text.map(significant_tokens).unwrap_or_default()).as_bytes(), entry].concat()
    }

    pub fn check(&self, entry: &[u8]) -> Result<(), CompileError> {
        compile_in(self.dialect, &self.source(entry), super::CHUNK_NAME, 0).map(drop)
    }
}

/// Loads an entry that has passed a [`Checker`]. The function is not rooted.
pub fn load(vm: &mut Vm, entry: &str) -> Result<Closure, Failure> {
    let (tokens, checker) = (significant_tokens(entry), Checker::new(vm, true));
    let declarations = checker.declarations(&tokens);
    let (body, ending) = entry.split_at(final_return(&checker, entry, &tokens).unwrap_or(entry.len()));
    let call = |name| format!(" {REMEMBER_NAME}('{name}', function() return {name} end) ");
    let calls: String = declared_names(&tokens).into_iter().map(call).collect();
    // The entry may end in a comment.
    let gap = if ending.is_empty() { "\n" } else { "" };
    let wrap =
        |calls| format!("{declarations}local {REMEMBER_NAME}; return function(...) {body}{gap}{calls}{ending}\nend");
    // A `goto` may jump past a local only to the very end of a block.
    let outer = super::load(vm, wrap(&calls[..]).as_bytes()).or_else(|_| super::load(vm, wrap("").as_bytes()))?;
    let function = as_main_chunk(&outer.proto.bytecode.children[0]);
    vm.protect(|vm| {
        let closure = vm.instantiate(Arc::new(function))?;
        bind(vm, closure).map(|()| closure)
    })
}

fn declaration(name: &str, holder: Value) -> String {
    let kind = |closure: Closure| Some(closure.proto.bytecode.upvalues[upvalue_index(closure, name.as_bytes())?].kind);
    let is_plain = holder.as_closure().and_then(kind) == Some(0);
    // The compiler would fold a literal.
    if is_plain { format!("local {name}; ") } else { format!("local {name} <const> = ...; ") }
}

/// Every name that follows a `local` or a `global`, at any depth.
fn declared_names<'text>(tokens: &[Token<'text>]) -> BTreeSet<&'text str> {
    let is_in_list = |token: &&Token| token.kind == Kind::Name || matches!(token.text, "function" | "," | "<" | ">");
    let starts = (0..tokens.len()).filter(|&at| matches!(tokens[at].text, "local" | "global"));
    let lists = starts.flat_map(|at| tokens[at + 1..].iter().take_while(is_in_list));
    lists.filter(|token| token.kind == Kind::Name && token.text != "_ENV").map(|token| token.text).collect()
}

/// Where the entry's own `return` starts. It is the one that has only whole statements before it.
fn final_return(checker: &Checker, entry: &str, tokens: &[Token]) -> Option<usize> {
    let mut starts = tokens.iter().filter(|token| token.text == "return").map(|token| token.start);
    starts.find(|&start| checker.check(&entry.as_bytes()[..start]).is_ok())
}

/// Tracebacks then call it what `lua`'s do.
fn as_main_chunk(function: &Prototype) -> Prototype {
    let mut lines = LineTableBuilder::new(0);
    function.instruction_lines().for_each(|line| lines.push(line));
    Prototype { line_defined: 0, last_line_defined: 0, lines: lines.finish(), ..function.clone() }
}

fn bind(vm: &mut Vm, entry: Closure) -> Result<()> {
    let (holders, proto) = (registry_table(vm, HOLDERS)?, entry.proto);
    for (index, upvalue) in proto.bytecode.upvalues.iter().enumerate() {
        let name = upvalue.name.as_deref().unwrap_or_default();
        let holder = holders.get(vm.new_string(name)?);
        if let Some(holder) = holder.as_closure()
            && let Some(own) = upvalue_index(holder, name)
        {
            vm.join_upvalue(entry, index, holder.upvalues()[own].get());
            continue;
        }
        let value = match holder.as_table() {
            Some(constant) => constant.get_integer(1),
            None if name == REMEMBER_NAME.as_bytes() => vm.new_native(&REMEMBER, &[])?.into(),
            None => vm.globals(),
        };
        vm.set_upvalue_of(entry.into(), index, value);
    }
    Ok(())
}
