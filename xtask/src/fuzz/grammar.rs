//! Reads the rules in `rules/*.txt`, from which programs are drawn.
//!
//! `[name]` opens the alternatives of a nonterminal. Each is `WEIGHT TAGS: template`, or has its template on
//! indented lines below. The tag `leaf` marks those that end a recursion, and `lua54`, `lua55` and `luajit` those
//! for only some languages. Any other tag is a feature, and a seed enables only some features, so that some programs are
//! all arithmetic and others all metatables.
//!
//! A template is Lua with holes. Deeper indentation opens a scope, which ends with the indentation.
//!
//! | hole | meaning |
//! |---|---|
//! | `$name` | An alternative of that nonterminal. |
//! | `$a`, `$A` | A label: its text if it is bound, or else a fresh name (for a capital, a global's). |
//! | `${a=...}`, `${a:=...}` | Binds a label to the expansion of `...`; the second form prints nothing. |
//! | `${directive words}` | A [`Directive`]. A word of one letter stands for that label's text. |
//! | `$$` | A dollar sign. |

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::trial::Language;

const SOURCES: [&str; 11] = [
    include_str!("rules/program.txt"),
    include_str!("rules/numbers.txt"),
    include_str!("rules/strings.txt"),
    include_str!("rules/control.txt"),
    include_str!("rules/tables.txt"),
    include_str!("rules/objects.txt"),
    include_str!("rules/functions.txt"),
    include_str!("rules/heat.txt"),
    include_str!("rules/shortcuts.txt"),
    include_str!("rules/luajit.txt"),
    include_str!("rules/lua55.txt"),
];
const LANGUAGE_TAGS: [(&str, Language); 3] =
    [("lua54", Language::Lua54), ("lua55", Language::Lua55), ("luajit", Language::LuaJit)];

pub static GRAMMAR: LazyLock<Grammar> = LazyLock::new(Grammar::parse);

/// A directive that cannot be met fails its alternative, and another is drawn.
#[derive(Clone, Copy)]
pub enum Directive {
    /// `one WORDS`: prints one of the words. Unlike elsewhere, letters stand for themselves, and a
    /// label needs its dollar sign.
    One,
    /// `range LOW HIGH`: prints an integer.
    Range,
    /// `rule NAME`: an alternative of the nonterminal that a label names.
    Rule,
    /// `leaf NAME`: a leaf alternative, which changes no variable.
    Leaf,
    /// `repeat LOW HIGH NAME`: several alternatives, each on its own lines.
    Repeat,
    /// `let TYPE NAME`: makes a variable visible, never to be assigned.
    Let,
    /// `var TYPE NAME`: makes a variable visible that may be assigned.
    Var,
    /// `fn TYPE NAME [LIKE]`: `var` for a function, with the cost of the last one written, or of `LIKE`.
    Fn,
    /// `frame TYPE [NAME]`: `let` for what inner functions cannot see: a loop to break, a label, `...`.
    Frame,
    /// `use TYPES`: prints a visible variable, and pays for calling it if it is a function.
    Use,
    /// `need TYPES`: `use`, printing nothing.
    Need,
    /// `set TYPES`: prints a variable that may be assigned.
    Set,
    /// `recent COUNT`: prints the latest variables, each after a comma.
    Recent,
    /// `times COUNT`: the rest of the scope runs that often.
    Times,
    /// `function [FUEL]`: the scope is a function that is paid for where it is called.
    Function,
    /// `closure`: the scope is a function that is paid for here.
    Closure,
    /// `allow NAME`: the next function replaces that one, and so may cost no more.
    Allow,
    /// `spend FUEL`: pays for work that the generator cannot see.
    Spend,
}

impl Directive {
    fn named(name: &str) -> Self {
        match name {
            "one" => Self::One,
            "range" => Self::Range,
            "rule" => Self::Rule,
            "leaf" => Self::Leaf,
            "repeat" => Self::Repeat,
            "let" => Self::Let,
            "var" => Self::Var,
            "fn" => Self::Fn,
            "frame" => Self::Frame,
            "use" => Self::Use,
            "need" => Self::Need,
            "set" => Self::Set,
            "recent" => Self::Recent,
            "times" => Self::Times,
            "function" => Self::Function,
            "closure" => Self::Closure,
            "allow" => Self::Allow,
            "spend" => Self::Spend,
            _ => panic!("unknown directive `{name}`"),
        }
    }
}

pub enum Part {
    Text(&'static str),
    Nonterminal(&'static str),
    Label(&'static str),
    Bind { label: &'static str, printed: bool, parts: Vec<Part> },
    Directive(Directive, Vec<&'static str>),
}

pub struct Line {
    /// How many scopes deep in its template.
    pub level: usize,
    pub parts: Vec<Part>,
}

pub struct Rule {
    #[cfg(test)]
    pub source: (&'static str, &'static str),
    /// The features that it needs, one bit each.
    pub features: u64,
    pub only_for: Vec<Language>,
    pub lines: Vec<Line>,
}

/// Indices of rules, each repeated as often as its weight.
#[derive(Default)]
pub struct Alternatives {
    pub all: Vec<usize>,
    pub leaves: Vec<usize>,
}

#[derive(Default)]
pub struct Grammar {
    pub rules: Vec<Rule>,
    pub nonterminals: HashMap<&'static str, Alternatives>,
    pub features: Vec<&'static str>,
}

impl Grammar {
    /// The rules are part of this program, so a mistake in them panics.
    fn parse() -> Self {
        let mut grammar = Self::default();
        let mut nonterminal = "";
        for line in SOURCES.iter().flat_map(|source| source.lines()) {
            let text = line.trim_start();
            if line.is_empty() || line.starts_with('#') {
            } else if let Some(name) = line.strip_prefix('[') {
                nonterminal = name.trim_end_matches(']');
            } else if text.len() < line.len() {
                let level = (line.len() - text.len()) / 2 - 1;
                grammar
                    .rules
                    .last_mut()
                    .expect("a template follows a weight")
                    .lines
                    .push(Line { level, parts: parts(text) });
            } else {
                grammar.add_rule(nonterminal, line);
            }
        }
        grammar
    }

    fn add_rule(&mut self, nonterminal: &'static str, line: &'static str) {
        let (head, template) = line.split_once(':').unwrap_or_else(|| panic!("no colon in `{line}`"));
        let mut words = head.split(' ');
        let weight = words.next().and_then(|word| word.parse().ok()).unwrap_or_else(|| panic!("no weight in `{line}`"));
        let tickets = std::iter::repeat_n(self.rules.len(), weight);
        let alternatives = self.nonterminals.entry(nonterminal).or_default();
        alternatives.all.extend(tickets.clone());
        let (mut features, mut only_for) = (0, vec![]);
        for tag in words {
            if tag == "leaf" {
                alternatives.leaves.extend(tickets.clone());
                continue;
            } else if let Some(&(_, language)) = LANGUAGE_TAGS.iter().find(|(name, _)| *name == tag) {
                only_for.push(language);
                continue;
            }
            if !self.features.contains(&tag) {
                self.features.push(tag);
            }
            features |= 1 << self.features.iter().position(|feature| *feature == tag).expect("added above");
        }
        let lines = template.strip_prefix(' ').map(|template| Line { level: 0, parts: parts(template) });
        self.rules.push(Rule {
            #[cfg(test)]
            source: (nonterminal, line),
            features,
            only_for,
            lines: lines.into_iter().collect(),
        });
    }
}

pub fn parts(mut text: &'static str) -> Vec<Part> {
    let mut parts = Vec::new();
    while let Some((before, rest)) = text.split_once('$') {
        parts.push(Part::Text(before));
        let (part, length) = if rest.starts_with('$') {
            (Part::Text("$"), 1)
        } else if rest.starts_with('{') {
            let end = closing_brace(rest);
            (braced(&rest[1..end]), end + 1)
        } else {
            let length = rest.find(|c: char| !c.is_ascii_alphabetic() && c != '_').unwrap_or(rest.len());
            (if length == 1 { Part::Label(&rest[..1]) } else { Part::Nonterminal(&rest[..length]) }, length)
        };
        parts.push(part);
        text = &rest[length..];
    }
    parts.push(Part::Text(text));
    parts.retain(|part| !matches!(part, Part::Text("")));
    parts
}

fn closing_brace(text: &str) -> usize {
    let mut depth = 0;
    let end = text.bytes().position(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0
    });
    end.unwrap_or_else(|| panic!("unclosed brace in `{text}`"))
}

fn braced(inside: &'static str) -> Part {
    let (label, rest) = inside.split_at(1);
    if let Some(template) = rest.strip_prefix('=').or(rest.strip_prefix(":=")) {
        return Part::Bind { label, printed: rest.starts_with('='), parts: parts(template) };
    }
    let mut words = inside.split(' ');
    Part::Directive(Directive::named(words.next().unwrap_or_default()), words.collect())
}
