//! Draws a program from the grammar.
//!
//! **Programs end, and soon**, because code is paid for with fuel. A loop divides the fuel by its count. A function
//! costs more than all that it calls, a call needs that much fuel, and a replacement may cost no more than the
//! function that it replaces; so calls never form a cycle.
//!
//! **Programs have one right output**, because variables have types, whose invariants `rules/program.txt` lists.

use std::mem;

use fastrand::Rng;

use super::grammar::{self, Directive, GRAMMAR, Part, Rule};
use crate::trial::Language;

/// An alternative costs one, and about as much to run as a VM instruction.
const PROGRAM_FUEL: i64 = 120_000;
const CALL_FUEL: i64 = 4;
/// A loop needs this much for each turn.
const LEAST_TURN_FUEL: i64 = 4;
/// Past this size only leaves are drawn. It also keeps functions within Lua's 200 locals.
const LARGE_SOURCE: usize = 7000;
/// How often an alternative is drawn at random before all are tried in turn.
const DRAWS: usize = 30;

/// The body of a function, and the indices of the rules that made it.
pub fn generate(seed: u64, language: Language) -> (String, Vec<usize>) {
    let mut rng = Rng::with_seed(seed);
    rng = rng.fork(); // Neighbouring seeds must not start alike.
    let percent = rng.u32(25..=100);
    let features = (0..GRAMMAR.features.len()).map(|bit| u64::from(rng.u32(..100) < percent) << bit).sum();
    let mut generator = Generator { rng, seed, features, language, fuel: PROGRAM_FUEL, ..Generator::default() };
    generator.expand("program", false).expect("the program rule needs nothing");
    (generator.out, generator.used_rules)
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    ReadOnly,
    Assignable,
    /// Hidden from inner functions.
    Frame,
}

struct Variable {
    name: String,
    kind: String,
    access: Access,
    /// The fuel that a call takes; zero for data.
    cost: i64,
}

/// What to undo at the end of a scope.
struct Scope {
    variables: usize,
    frame_start: usize,
    budgets: Vec<Budget>,
}

/// The fuel outside a loop or function, and what its body was given.
struct Budget {
    outside: i64,
    given: i64,
    /// `None` for a function, which its callers pay for.
    turns: Option<i64>,
}

/// The bindings of one use of a template.
type Labels = Vec<(&'static str, String)>;

#[derive(Default)]
struct Generator {
    rng: Rng,
    seed: u64,
    features: u64,
    language: Language,
    out: String,
    used_rules: Vec<usize>,
    names: usize,
    variables: Vec<Variable>,
    scopes: Vec<Scope>,
    /// The first variable of the function being written.
    frame_start: usize,
    /// How many nonterminals are open on the current line.
    depth: usize,
    fuel: i64,
    last_function_cost: i64,
    allowance: Option<i64>,
}

impl Generator {
    fn expand(&mut self, nonterminal: &str, leaf: bool) -> Option<()> {
        let alternatives = GRAMMAR.nonterminals.get(nonterminal).unwrap_or_else(|| panic!("no rule `{nonterminal}`"));
        let deep = self.depth > self.rng.usize(..5) || self.scopes.len() > self.rng.usize(3..9);
        let leaf = leaf || deep || self.fuel <= 0 || self.out.len() > LARGE_SOURCE;
        let tickets = if leaf && !alternatives.leaves.is_empty() { &alternatives.leaves } else { &alternatives.all };
        let mut failed = Vec::new();
        for attempt in 0..DRAWS + tickets.len() {
            let index = tickets[attempt.checked_sub(DRAWS).unwrap_or_else(|| self.rng.usize(..tickets.len()))];
            let rule = &GRAMMAR.rules[index];
            let is_spoken = rule.only_for.is_empty() || rule.only_for.contains(&self.language);
            if is_spoken && rule.features & !self.features == 0 && !failed.contains(&index) {
                if self.attempt(index, rule).is_some() {
                    return Some(());
                }
                failed.push(index);
            }
        }
        None
    }

    /// Writes the rule, or leaves no trace of it.
    fn attempt(&mut self, index: usize, rule: &Rule) -> Option<()> {
        let lengths = (self.out.len(), self.used_rules.len(), self.variables.len(), self.scopes.len());
        let state = (self.frame_start, self.fuel, self.allowance);
        // A statement's lines start afresh, so that its expressions may be as deep as any.
        let inner = if rule.lines.len() > 1 { 0 } else { self.depth + 1 };
        let depth = mem::replace(&mut self.depth, inner);
        self.used_rules.push(index);
        self.fuel -= 1;
        let written = self.write_rule(rule);
        self.depth = depth;
        if written.is_none() {
            self.out.truncate(lengths.0);
            self.used_rules.truncate(lengths.1);
            self.variables.truncate(lengths.2);
            self.scopes.truncate(lengths.3);
            (self.frame_start, self.fuel, self.allowance) = state;
        }
        written
    }

    fn write_rule(&mut self, rule: &Rule) -> Option<()> {
        let base = self.scopes.len();
        let mut labels = Labels::new();
        for (number, line) in rule.lines.iter().enumerate() {
            if number > 0 {
                self.end_line();
            }
            self.set_scopes(base + line.level);
            self.write_parts(&line.parts, &mut labels)?;
        }
        self.set_scopes(base);
        Some(())
    }

    fn set_scopes(&mut self, count: usize) {
        while self.scopes.len() < count {
            self.scopes.push(Scope { variables: self.variables.len(), frame_start: self.frame_start, budgets: vec![] });
        }
        for scope in self.scopes.drain(count..).rev() {
            self.variables.truncate(scope.variables);
            self.frame_start = scope.frame_start;
            for Budget { outside, given, turns } in scope.budgets.into_iter().rev() {
                let spent = given - self.fuel;
                self.fuel = outside - turns.map_or(0, |turns| spent * turns);
                if turns.is_none() {
                    self.last_function_cost = spent + CALL_FUEL;
                }
            }
        }
    }

    fn write_parts(&mut self, parts: &[Part], labels: &mut Labels) -> Option<()> {
        for part in parts {
            match part {
                Part::Text(text) => self.write(text),
                Part::Nonterminal(name) => self.expand(name, false)?,
                Part::Label(label) => {
                    let text = self.resolve(label, labels);
                    self.write(&text);
                }
                Part::Bind { label, printed, parts } => {
                    let start = self.out.len();
                    self.write_parts(parts, labels)?;
                    labels.push((label, self.out[start..].trim_start().to_owned()));
                    if !printed {
                        self.out.truncate(start);
                    }
                }
                Part::Directive(Directive::One, words) => {
                    let word = words[self.rng.usize(..words.len())];
                    self.write_parts(&grammar::parts(word), labels)?;
                }
                Part::Directive(directive, words) => {
                    let words: Vec<String> = words.iter().map(|word| self.resolve(word, labels)).collect();
                    self.obey(*directive, &words)?;
                }
            }
        }
        Some(())
    }

    fn resolve(&mut self, word: &'static str, labels: &mut Labels) -> String {
        if let Some((_, text)) = labels.iter().rfind(|(label, _)| *label == word) {
            return text.clone();
        }
        self.names += 1;
        let name = match word.as_bytes() {
            [b'a'..=b'z'] => format!("{word}{}", self.names),
            // Programs of one batch share the globals, and the JIT remembers which of them have changed.
            [b'A'..=b'Z'] => format!("{word}{}_{}", self.names, self.seed % 100),
            _ => return word.to_owned(),
        };
        labels.push((word, name.clone()));
        name
    }

    fn obey(&mut self, directive: Directive, words: &[String]) -> Option<()> {
        let number = |index: usize| -> i64 { words[index].parse().expect("the directive takes a number") };
        match directive {
            Directive::One => unreachable!("its words are not resolved"),
            Directive::Range => {
                let value = self.rng.i64(number(0)..=number(1));
                self.write(&value.to_string());
            }
            Directive::Rule => self.expand(&words[0], false)?,
            Directive::Leaf => self.expand(&words[0], true)?,
            Directive::Repeat => {
                let depth = mem::take(&mut self.depth);
                for _ in 0..self.rng.i64(number(0)..=number(1)) {
                    // One that cannot be written is left out.
                    let _ = self.expand(&words[2], false);
                    self.end_line();
                }
                self.depth = depth;
            }
            Directive::Let => self.declare(words, Access::ReadOnly, 0),
            Directive::Var => self.declare(words, Access::Assignable, 0),
            Directive::Frame => self.declare(words, Access::Frame, 0),
            Directive::Fn => {
                let cost = words.get(2).map_or(self.last_function_cost, |like| self.cost_of(like));
                self.declare(words, Access::Assignable, cost);
            }
            Directive::Use | Directive::Need => {
                let fuel = self.fuel.max(0);
                let (name, cost) = self.pick(words, |variable| variable.cost <= fuel)?;
                self.fuel -= cost;
                if matches!(directive, Directive::Use) {
                    self.write(&name);
                }
            }
            Directive::Set => {
                let (name, _) = self.pick(words, |variable| variable.access == Access::Assignable)?;
                self.write(&name);
            }
            Directive::Recent => {
                let data = self.variables.iter().rev().filter(|v| v.access != Access::Frame && v.cost == 0);
                let list: String = data.take(number(0) as usize).flat_map(|v| [", ", &v.name]).collect();
                self.write(&list);
            }
            Directive::Times => {
                let given = Some(self.fuel / number(0)).filter(|given| *given >= LEAST_TURN_FUEL)?;
                self.budget(given, Some(number(0)));
            }
            Directive::Function => {
                let usual = if words.is_empty() { self.rng.i64(10..120) } else { number(0) };
                let given = self.allowance.take().unwrap_or(usual);
                self.budget(given, None);
                self.frame_start = self.variables.len();
            }
            Directive::Closure => self.frame_start = self.variables.len(),
            Directive::Allow => self.allowance = Some(self.cost_of(&words[0]) - CALL_FUEL),
            Directive::Spend => self.fuel = Some(self.fuel - number(0)).filter(|left| *left >= 0)?,
        }
        Some(())
    }

    fn budget(&mut self, given: i64, turns: Option<i64>) {
        let outside = mem::replace(&mut self.fuel, given);
        self.scopes.last_mut().expect("the directive is indented").budgets.push(Budget { outside, given, turns });
    }

    fn declare(&mut self, words: &[String], access: Access, cost: i64) {
        let name = words.get(1).cloned().unwrap_or_default();
        self.variables.push(Variable { name, kind: words[0].clone(), access, cost });
    }

    fn cost_of(&self, name: &str) -> i64 {
        self.variables.iter().rfind(|variable| variable.name == name).expect("the label names a function").cost
    }

    /// Favours recent variables, so that what is computed is also used.
    fn pick(&mut self, kinds: &[String], suits: impl Fn(&Variable) -> bool) -> Option<(String, i64)> {
        let visible = |(index, v): &(usize, &Variable)| v.access != Access::Frame || *index >= self.frame_start;
        let variables = self.variables.iter().enumerate().filter(visible).map(|(_, variable)| variable);
        let found: Vec<&Variable> = variables.filter(|v| kinds.contains(&v.kind) && suits(v)).collect();
        let last = found.len().checked_sub(1)?;
        let variable = found[self.rng.usize(..=last).max(self.rng.usize(..=last))];
        Some((variable.name.clone(), variable.cost))
    }

    fn write(&mut self, text: &str) {
        if self.at_line_start() && !text.is_empty() {
            self.out.extend(std::iter::repeat_n("  ", self.scopes.len() + 1));
        }
        self.out.push_str(text);
    }

    fn end_line(&mut self) {
        if !self.at_line_start() {
            self.out.push('\n');
        }
    }

    fn at_line_start(&self) -> bool {
        self.out.is_empty() || self.out.ends_with('\n')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_fixes_its_program() {
        let body = |seed| generate(seed, Language::Lua54).0;
        assert_eq!(body(7), body(7));
        assert_ne!(body(7), body(8));
    }

    #[test]
    fn every_rule_is_reachable() {
        let mut unused = vec![true; GRAMMAR.rules.len()];
        let languages = [Language::Lua54, Language::Lua54, Language::Lua55, Language::LuaJit];
        for index in (0..4000).flat_map(|seed| generate(seed, languages[seed as usize / 1000]).1) {
            unused[index] = false;
        }
        let unused: Vec<_> = GRAMMAR.rules.iter().zip(unused).filter(|(_, u)| *u).map(|(r, _)| r.source).collect();
        assert!(unused.is_empty(), "{unused:#?}");
    }
}
