//! Which modules a chunk requires, found by following constants through its bytecode. Unlike a search of the text,
//! that passes over comments, and sees through `local require = require`, `pcall(require, name)` and `... .. ".part"`.
//!
//! Each function is read once from start to end, so what a loop or another function assigns later is not seen.

use perilune_bytecode::instruction::{Arity, Operation, Register, Source};
use perilune_bytecode::{Bytes, Constant, Prototype};
use std::collections::BTreeMap;

/// How many things a register is followed as being.
const MOST_GUESSES: usize = 8;

#[derive(Clone, PartialEq)]
pub enum Name {
    Known(Bytes),
    /// It is computed, and starts with this.
    Computed(Bytes),
}

/// How much a chunk depends on a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// It is required through `pcall`.
    Optional,
    /// It is required in a branch or in a function.
    Possible,
    Certain,
}

pub struct Require {
    pub name: Name,
    pub need: Need,
    pub line: Option<u32>,
}

#[derive(Default)]
pub struct Findings {
    pub required: Vec<Require>,
    /// The modules that it puts in `package.preload` or `package.loaded`.
    pub provided: Vec<Bytes>,
    /// What it makes of `package.path` or `package.cpath`, in the marks below.
    pub paths: Vec<(PathField, Vec<u8>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PathField {
    Path,
    Cpath,
}

/// Stands in a search path for what that was before.
pub const FORMER_PATH: &[u8] = b"\x01";
/// Stands in a search path for a part that is computed.
pub const COMPUTED_PART: &[u8] = b"\0";

#[derive(Clone, PartialEq)]
enum Guess {
    Unknown,
    Text(Name),
    Globals,
    Require,
    Pcall,
    Xpcall,
    Package,
    /// `package.preload` or `package.loaded`.
    Modules,
    SearchPath(PathField),
}

/// All that a register may hold. Empty stands for unknown alone, which spares most registers an allocation.
#[derive(Clone, Default, PartialEq)]
struct Guesses(Vec<Guess>);

impl Guesses {
    fn of(guesses: impl IntoIterator<Item = Guess>) -> Guesses {
        let mut all = Vec::new();
        for guess in guesses {
            let guess = if all.len() < MOST_GUESSES { guess } else { Guess::Unknown };
            if !all.contains(&guess) {
                all.push(guess);
            }
        }
        Guesses(if all == [Guess::Unknown] { Vec::new() } else { all })
    }

    fn each(&self) -> impl Iterator<Item = Guess> + Clone {
        self.0.iter().cloned().chain(self.0.is_empty().then_some(Guess::Unknown))
    }

    fn may_be(&self, guess: Guess) -> bool {
        self.0.contains(&guess)
    }

    fn search_path(&self) -> Option<PathField> {
        if let [Guess::SearchPath(field)] = self.0[..] { Some(field) } else { None }
    }

    fn combine(&self, other: &Guesses, combine: impl Fn(&Guess, &Guess) -> Guess) -> Guesses {
        let pairs = self.each().flat_map(|own| other.each().map(move |theirs| (own.clone(), theirs)));
        Guesses::of(pairs.map(|(own, theirs)| combine(&own, &theirs)))
    }
}

fn field(object: &Guess, key: &Guess) -> Guess {
    let Guess::Text(Name::Known(key)) = key else { return Guess::Unknown };
    match (object, &**key) {
        (Guess::Globals, b"_G") => Guess::Globals,
        (Guess::Globals, b"require") => Guess::Require,
        (Guess::Globals, b"pcall") => Guess::Pcall,
        (Guess::Globals, b"xpcall") => Guess::Xpcall,
        (Guess::Globals, b"package") => Guess::Package,
        (Guess::Package, b"path") => Guess::SearchPath(PathField::Path),
        (Guess::Package, b"cpath") => Guess::SearchPath(PathField::Cpath),
        (Guess::Package, b"preload" | b"loaded") => Guess::Modules,
        _ => Guess::Unknown,
    }
}

fn joined(left: &Guess, right: &Guess) -> Guess {
    let Guess::Text(start) = left else { return Guess::Unknown };
    Guess::Text(match (start, right) {
        (Name::Known(start), Guess::Text(Name::Known(rest))) if start.len() + rest.len() < 1024 => {
            Name::Known([&**start, rest].concat().into())
        }
        (Name::Known(start) | Name::Computed(start), _) => Name::Computed(start.clone()),
    })
}

/// What a value contributes to a search path.
fn in_search_path(part: &Guesses) -> &[u8] {
    match &part.0[..] {
        [Guess::Text(Name::Known(text))] => text,
        [Guess::SearchPath(_)] => FORMER_PATH,
        _ => COMPUTED_PART,
    }
}

/// `module` is the name under which the chunk is required, if it is not the script.
pub fn find(chunk: &Prototype, module: Option<&[u8]>) -> Findings {
    let mut findings = Findings::default();
    let vararg = Guesses::of(module.map(|name| Guess::Text(Name::Known(name.into()))));
    Reader::new(chunk, vec![Guesses::of([Guess::Globals])], vararg).read(Need::Certain, &mut findings);
    findings
}

struct Reader<'a> {
    function: &'a Prototype,
    upvalues: Vec<Guesses>,
    /// The first of the extra arguments.
    vararg: Guesses,
    registers: Vec<Guesses>,
    /// What the registers may hold where the jumps that have been passed land.
    ahead: BTreeMap<usize, Vec<Guesses>>,
}

impl<'a> Reader<'a> {
    fn new(function: &'a Prototype, upvalues: Vec<Guesses>, vararg: Guesses) -> Reader<'a> {
        let registers = vec![Guesses::default(); function.max_stack.into()];
        Reader { function, upvalues, vararg, registers, ahead: BTreeMap::new() }
    }

    fn read(mut self, mut need: Need, findings: &mut Findings) {
        let mut is_reached = true;
        for pc in 0..self.function.length() {
            if is_reached && self.ahead.contains_key(&pc) {
                self.go_to(pc);
            }
            // What only a backward jump reaches, as the body of a generic loop, takes the registers as they are.
            if let Some(registers) = self.ahead.remove(&pc) {
                self.registers = registers;
            }
            let instruction = self.function.instruction(pc);
            let is_skippable = !self.ahead.is_empty();
            self.step(pc, instruction.operation, if is_skippable { need.min(Need::Possible) } else { need }, findings);
            is_reached = instruction.successors().any(|next| next == pc + 1);
            instruction.successors().filter(|&next| next > pc + 1).for_each(|next| self.go_to(next));
            if instruction.successors().next().is_none() {
                need = need.min(Need::Possible);
            }
        }
    }

    fn go_to(&mut self, pc: usize) {
        let there = self.ahead.entry(pc).or_insert_with(|| self.registers.clone());
        for (known, own) in there.iter_mut().zip(&self.registers).filter(|(known, own)| known != own) {
            *known = Guesses::of(known.each().chain(own.each()));
        }
    }

    fn value(&self, source: Source) -> Guesses {
        match source {
            Source::Register(register) => self.register(register.into()),
            Source::Upvalue(index) => self.upvalues.get(usize::from(index)).cloned().unwrap_or_default(),
            Source::Constant(index) => match &self.function.constants[index as usize] {
                Constant::String(text) => Guesses::of([Guess::Text(Name::Known(text.clone()))]),
                _ => Guesses::default(),
            },
            _ => Guesses::default(),
        }
    }

    fn register(&self, register: usize) -> Guesses {
        self.registers.get(register).cloned().unwrap_or_default()
    }

    fn set(&mut self, register: Register, guesses: Guesses) {
        self.registers.get_mut(usize::from(register)).into_iter().for_each(|slot| *slot = guesses.clone());
    }

    fn forget_from(&mut self, first: Register) {
        self.registers.iter_mut().skip(first.into()).for_each(|register| register.0.clear());
    }

    fn step(&mut self, pc: usize, operation: Operation, need: Need, findings: &mut Findings) {
        use Operation::*;
        match operation {
            Load { target, source } => self.set(target, self.value(source)),
            LoadNil { first, last } => (first..=last).for_each(|register| self.set(register, Guesses::default())),
            Get { target, object, key } => self.set(target, self.value(object).combine(&self.value(key), field)),
            Set { object, key, .. } if self.value(object).may_be(Guess::Modules) => {
                let name = |key| if let Guess::Text(Name::Known(name)) = key { Some(name) } else { None };
                findings.provided.extend(self.value(key).each().filter_map(name));
            }
            Set { object, key, value } => {
                if let Some(path) = self.value(object).combine(&self.value(key), field).search_path() {
                    findings.paths.push((path, in_search_path(&self.value(value)).to_vec()));
                }
            }
            Concat { first, count } => {
                let parts = (0..count).map(|index| self.register(usize::from(first) + usize::from(index)));
                if let Some(path) = parts.clone().find_map(|part| part.search_path()) {
                    findings.paths.push((path, parts.clone().flat_map(|it| in_search_path(&it).to_vec()).collect()));
                }
                let whole = parts.reduce(|left, right| left.combine(&right, joined)).unwrap_or_default();
                self.forget_from(first);
                self.set(first, whole);
            }
            Call { function, arguments, .. } | TailCall { function, arguments, .. } => {
                self.note_call(pc, function.into(), arguments, need, findings);
                self.forget_from(function);
            }
            StartGenericLoop { registers } => self.forget_from(registers.variables),
            GatherVarargs { target } | GetVararg { target, .. } => self.set(target, Guesses::default()),
            StartNumericLoop { registers, .. } => self.forget_from(registers.variable),
            Vararg { first, count } | UnpackVarargs { first, count, .. } => {
                let written = self.registers.iter_mut().skip(first.into()).take(count.fixed().unwrap_or(usize::MAX));
                written.for_each(|register| register.0.clear());
                self.set(first, self.vararg.clone());
            }
            Closure { target, child } => {
                self.set(target, Guesses::default());
                let child = &self.function.children[child as usize];
                let source = |in_stack, index| if in_stack { Source::Register(index) } else { Source::Upvalue(index) };
                let upvalues = child.upvalues.iter().map(|it| self.value(source(it.in_stack, it.index))).collect();
                Reader::new(child, upvalues, Guesses::default()).read(Need::Possible, findings);
            }
            GetMethod { target, .. } | NewTable { target, .. } | Arithmetic { target, .. } | Unary { target, .. } => {
                self.set(target, Guesses::default())
            }
            Not { target, .. } | Length { target, .. } => self.set(target, Guesses::default()),
            _ => {}
        }
    }

    fn note_call(&self, pc: usize, function: usize, arguments: Arity, need: Need, findings: &mut Findings) {
        let (callee, calls_require) = (self.register(function), self.register(function + 1).may_be(Guess::Require));
        let (position, need) = match () {
            () if callee.may_be(Guess::Require) => (1, need),
            () if callee.may_be(Guess::Pcall) && calls_require => (2, Need::Optional),
            () if callee.may_be(Guess::Xpcall) && calls_require => (3, Need::Optional),
            () => return,
        };
        if arguments.fixed().is_some_and(|count| count < position) {
            return;
        }
        let names = self.register(function + position);
        let need = if names.0.len() > 1 { need.min(Need::Possible) } else { need };
        for guess in names.each() {
            let name = if let Guess::Text(name) = guess { name } else { Name::Computed(Bytes::default()) };
            findings.required.push(Require { name, need, line: self.function.line_at(pc) });
        }
    }
}
