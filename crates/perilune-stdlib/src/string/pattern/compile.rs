//! Turns items into operations, last to first, so that each is chosen knowing what must come after it.

use std::cell::Cell;

use super::class::Class;
use super::matcher::MEMO_SLOTS;
use super::needle::Needle;
use super::parse::{Item, Parsed, Repeat};
use super::set::ByteSet;
use super::{CaptureSlot, Pattern, PatternError};

/// Longer literal text is matched in pieces, since building a searcher cannot stop for a deadline.
const MAX_NEEDLE: usize = 1 << 18;

/// Operands named `class`, `follow`, `stop` and `run` index the pattern's classes, and `needle` its needles.
#[derive(Clone, Copy)]
pub enum Op {
    Byte(u8),
    Text {
        needle: u32,
    },
    One {
        class: u32,
    },
    /// Takes a member if there is one, and never gives it back.
    Skip {
        class: u32,
    },
    /// Takes the whole run, and never gives any back.
    SkipRun {
        class: u32,
        at_least_once: bool,
    },
    /// Takes the rest of the subject.
    SkipAll,
    Optional {
        class: u32,
    },
    /// Takes the whole run, then gives back up to each byte in `follow`.
    Greedy {
        class: u32,
        at_least_once: bool,
        follow: u32,
    },
    /// Advances to each byte in `stop`: those that may follow, and those that end the run. After a failure there,
    /// it passes over the `run` that the next repeat has already tried.
    Lazy {
        class: u32,
        stop: u32,
        run: Option<u32>,
    },
    /// `.-` before literal text.
    Seek {
        needle: u32,
    },
    /// Precedes a repeat of `.`, which tries every later position: what failed from here fails from further on.
    Memo {
        slot: u8,
    },
    Open(u8),
    Close(u8),
    BackReference(u8),
    Balance {
        open: u8,
        close: u8,
    },
    Frontier {
        class: u32,
    },
    AtEnd,
    Accept,
    Raise(PatternError),
}

/// How to find the positions where a match could start.
#[derive(Clone, Copy)]
pub enum Start {
    Anywhere,
    Class {
        class: u32,
        or_end: bool,
    },
    Needle(u32),
    /// The pattern is one class and nothing else.
    WholeClass(u32),
    /// The pattern is literal text and nothing else.
    WholeNeedle(u32),
}

/// What is known about the items from some point to the end. Reaching a fault counts as success.
#[derive(Clone, Copy)]
struct Tail {
    /// It can succeed only before one of these bytes...
    first: ByteSet,
    /// ...or, if this holds, at the end of the subject.
    or_end: bool,
    always_succeeds: bool,
    /// Whether success depends on captures, and not only on the position.
    reads_captures: bool,
    /// The needle that it starts with.
    text: Option<u32>,
    /// The set of the unbounded repeat that it starts with.
    run: Option<ByteSet>,
}

impl Tail {
    const UNKNOWN: Tail =
        Tail { first: ByteSet::ALL, or_end: true, always_succeeds: false, reads_captures: true, text: None, run: None };
    const EMPTY: Tail = Tail { always_succeeds: true, reads_captures: false, ..Tail::UNKNOWN };

    /// This tail after an item that needs a byte of `first`.
    fn after_byte(self, first: ByteSet) -> Tail {
        Tail { first, or_end: false, always_succeeds: false, text: None, run: None, ..self }
    }

    /// The run that need not be retried after a failure at its start: a later start only has fewer ways to go on.
    fn futile_run(self) -> Option<ByteSet> {
        self.run.filter(|_| !self.reads_captures)
    }
}

#[derive(Default)]
struct Compiler {
    /// In reverse.
    ops: Vec<Op>,
    classes: Vec<Class>,
    needles: Vec<Needle>,
    memo_slots: u8,
}

/// With `counts_depth`, every repeat keeps its general form, so that the matcher recurses just where Lua's does.
pub fn compile(parsed: Parsed, counts_depth: bool) -> Pattern {
    let mut compiler = Compiler { ops: Vec::with_capacity(parsed.items.len() + 2), ..Compiler::default() };
    compiler.ops.push(parsed.fault.map_or(Op::Accept, Op::Raise));
    let mut tail = if counts_depth { Tail::UNKNOWN } else { Tail::EMPTY };
    for item in parsed.items.iter().rev() {
        let known = compiler.item(item, &parsed.text, tail);
        if !counts_depth {
            tail = known;
        }
    }
    compiler.ops.reverse();

    let anchored = parsed.anchored;
    let searches = !anchored && !counts_depth;
    let start = match (&compiler.ops[..], tail.text) {
        ([_, Op::Accept], Some(needle)) if searches => Start::WholeNeedle(needle),
        (&[Op::One { class }, Op::Accept], _) if searches => Start::WholeClass(class),
        (_, Some(needle)) if searches => Start::Needle(needle),
        _ if tail.first == ByteSet::ALL => Start::Anywhere,
        _ => Start::Class { class: compiler.class(tail.first), or_end: tail.or_end },
    };
    let longest_needle = (0..).zip(&compiler.needles).max_by_key(|(_, needle)| needle.len()).map(|(index, _)| index);
    let leading_run = tail.futile_run().filter(|_| searches).map(|set| compiler.class(set));
    let slot = |kind| CaptureSlot { kind, start: Cell::new(0), end: Cell::new(0) };
    let may_start = match start {
        Start::Class { class, .. } if anchored => compiler.classes[class as usize].members(),
        _ => [true; 256],
    };
    Pattern {
        may_start,
        ops: compiler.ops.into(),
        classes: compiler.classes.into(),
        needles: compiler.needles.into(),
        captures: parsed.captures.into_iter().map(slot).collect(),
        start,
        required: longest_needle.filter(|&needle| searches && tail.text != Some(needle)),
        leading_run,
        anchored,
        counts_depth,
    }
}

impl Compiler {
    /// Emits `item`, which comes before `tail`, and describes the two together.
    fn item(&mut self, item: &Item, text: &[u8], tail: Tail) -> Tail {
        let (op, known) = match *item {
            Item::Text(ref range) if range.len() > MAX_NEEDLE => {
                let pieces = range.clone().step_by(MAX_NEEDLE).map(|start| start..range.end.min(start + MAX_NEEDLE));
                return pieces.rev().fold(tail, |tail, piece| self.item(&Item::Text(piece), text, tail));
            }
            Item::Text(ref range) => {
                let text = &text[range.clone()];
                let needle = self.needles.len() as u32;
                self.needles.push(Needle::new(text));
                let op = if let [byte] = *text { Op::Byte(byte) } else { Op::Text { needle } };
                (op, Tail { text: Some(needle), ..tail.after_byte(ByteSet::of(text[0])) })
            }
            Item::One(set) => (Op::One { class: self.class(set) }, tail.after_byte(set)),
            Item::Repeat(set, repeat) => return self.repeat(set, repeat, tail),
            Item::Open(index) => (Op::Open(index), tail),
            Item::Close(index) => (Op::Close(index), tail),
            Item::BackReference(index) => (Op::BackReference(index), Tail::UNKNOWN),
            Item::Balance(open, close) => (Op::Balance { open, close }, tail.after_byte(ByteSet::of(open))),
            Item::Frontier(set) => {
                let or_end = tail.or_end && set.contains(0);
                let known = Tail { or_end, text: tail.text, ..tail.after_byte(set & tail.first) };
                (Op::Frontier { class: self.class(set) }, known)
            }
            Item::AtEnd => (Op::AtEnd, Tail { or_end: true, ..tail.after_byte(ByteSet::EMPTY) }),
        };
        self.ops.push(op);
        known
    }

    fn repeat(&mut self, set: ByteSet, repeat: Repeat, tail: Tail) -> Tail {
        if repeat == Repeat::Lazy && tail.always_succeeds {
            return tail;
        }
        let at_least_once = repeat == Repeat::AtLeastOnce;
        // If the tail cannot start on a member, only the end of the run is worth trying, whatever the repeat.
        let possessive = tail.always_succeeds || !set.meets(tail.first);
        let any = set == ByteSet::ALL;
        let op = match (repeat, tail.text) {
            (Repeat::Optional, _) if possessive => Op::Skip { class: self.class(set) },
            (Repeat::Optional, _) => Op::Optional { class: self.class(set) },
            _ if possessive && any && !at_least_once => Op::SkipAll,
            _ if possessive => Op::SkipRun { class: self.class(set), at_least_once },
            (Repeat::Lazy, Some(needle)) if any => Op::Seek { needle },
            (Repeat::Lazy, _) => {
                let run = tail.futile_run().filter(|run| !run.meets(!set)).map(|run| self.class(run));
                Op::Lazy { class: self.class(set), stop: self.class(tail.first | !set), run }
            }
            _ => Op::Greedy { class: self.class(set), at_least_once, follow: self.class(tail.first) },
        };
        self.ops.push(op);
        let unbounded = repeat != Repeat::Optional;
        if any && unbounded && !possessive && !tail.reads_captures && usize::from(self.memo_slots) < MEMO_SLOTS {
            self.ops.push(Op::Memo { slot: self.memo_slots });
            self.memo_slots += 1;
        }
        let known = if at_least_once { tail.after_byte(set) } else { Tail { first: set | tail.first, ..tail } };
        Tail { text: None, run: unbounded.then_some(set), ..known }
    }

    fn class(&mut self, set: ByteSet) -> u32 {
        // Looking back only so far keeps compilation linear.
        let mut recent = self.classes.iter().enumerate().rev().take(32);
        let index = recent.find(|(_, class)| class.set() == set).map(|(index, _)| index).unwrap_or_else(|| {
            self.classes.push(Class::new(set));
            self.classes.len() - 1
        });
        index as u32
    }
}
