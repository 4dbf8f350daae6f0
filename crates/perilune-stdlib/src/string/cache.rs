//! A state's compiled patterns.
//!
//! They are found by their text, and from then on by the string's `memo`, which is the index of an entry. The entry
//! names the one string that may use it so: a new string has no memo, so one at a dead string's address is not
//! mistaken for it.

use std::cell::UnsafeCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use perilune_vm::{Raised, Result, Str, Vm};

use super::pattern::{Caret, Pattern, PatternError, Poll, is_plain};
use crate::locale;

/// The cache is emptied when it reaches either size.
const MAX_ENTRIES: usize = 4096;
const MAX_BYTES: usize = 2 << 20;

/// How a function reads the text of a pattern.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// `match` and `gsub`.
    Ordinary,
    /// `gmatch`, for which `^` is not special.
    Unanchored,
    /// `find`, for which an unbalanced `)` in otherwise plain text is not special.
    Find,
}

impl Dialect {
    /// The dialect that reads `source` as this one does: the ordinary one, nearly always.
    fn simplest_for(self, source: &[u8]) -> Dialect {
        match self {
            Dialect::Unanchored if source.starts_with(b"^") => self,
            Dialect::Find if source.contains(&b')') && is_plain(source) => self,
            _ => Dialect::Ordinary,
        }
    }

    fn compile(self, source: &[u8]) -> Pattern {
        match self.simplest_for(source) {
            Dialect::Ordinary => Pattern::new(source, Caret::Anchors),
            Dialect::Unanchored => Pattern::new(source, Caret::Literal),
            Dialect::Find => Pattern::literal(source),
        }
    }
}

struct Entry {
    owner: usize,
    /// For each dialect, whether it reads the text as this pattern.
    serves: [bool; 3],
    pattern: Rc<Pattern>,
}

#[derive(Default)]
struct Patterns {
    entries: Vec<Entry>,
    indices: [HashMap<Box<[u8]>, usize, foldhash::fast::RandomState>; 3],
    bytes: usize,
    locale_epoch: u32,
    /// Stands for any pattern that the memory limit has no room for.
    refusal: Option<Rc<Pattern>>,
}

/// Small patterns are within the cache's own bound.
fn is_affordable(vm: &Vm, source: Str) -> bool {
    source.len() < 4096 || vm.has_room_for(Pattern::compilation_size(source.bytes()))
}

impl Patterns {
    #[inline(always)]
    fn get(&mut self, vm: &Vm, source: Str, dialect: Dialect) -> &Rc<Pattern> {
        let index = usize::from(source.memo.get()).wrapping_sub(1);
        let is_current = |entry: &Entry| entry.owner == source.address() && entry.serves[dialect as usize];
        if self.entries.get(index).is_some_and(is_current) && self.locale_epoch == locale::epoch() {
            &self.entries[index].pattern
        } else {
            self.get_by_text(vm, source, dialect)
        }
    }

    #[inline(never)]
    fn get_by_text(&mut self, vm: &Vm, source: Str, dialect: Dialect) -> &Rc<Pattern> {
        if !is_affordable(vm, source) {
            return self.refusal.get_or_insert_with(|| Rc::new(Pattern::faulty(PatternError::TooLarge)));
        }
        if self.locale_epoch != locale::epoch() || self.entries.len() == MAX_ENTRIES || self.bytes > MAX_BYTES {
            *self = Patterns { locale_epoch: locale::epoch(), ..Patterns::default() };
        }
        let (text, dialect) = (source.bytes(), dialect.simplest_for(source.bytes()));
        let indices = &mut self.indices[dialect as usize];
        let index = indices.get(text).copied().unwrap_or_else(|| {
            let pattern = Rc::new(dialect.compile(text));
            let all = [Dialect::Ordinary, Dialect::Unanchored, Dialect::Find];
            self.bytes += pattern.footprint() + text.len();
            indices.insert(text.into(), self.entries.len());
            self.entries.push(Entry {
                owner: 0,
                serves: all.map(|other| other.simplest_for(text) == dialect),
                pattern,
            });
            self.entries.len() - 1
        });
        source.memo.set(index as u16 + 1);
        self.entries[index].owner = source.address();
        &self.entries[index].pattern
    }
}

#[derive(Default)]
struct Cache(UnsafeCell<Patterns>);

/// The compiled form of `source`, which is good until the next look-up. That suits a leaf, which runs no other code.
#[inline(always)]
pub fn borrow<'a>(vm: &mut Vm, source: Str, dialect: Dialect) -> &'a Rc<Pattern> {
    // SAFETY: this is the only access, and callers drop or clone the result before they look up another pattern.
    unsafe { &mut *vm.attachment::<Cache>().0.get() }.get(vm, source, dialect)
}

/// A pattern for a native with a frame, which may call Lua and poll.
pub struct Held {
    pub pattern: Rc<Pattern>,
    source: Str,
    dialect: Dialect,
}

impl Held {
    /// `source` must stay reachable.
    #[inline]
    pub fn new(vm: &mut Vm, source: Str, dialect: Dialect) -> Held {
        Held { pattern: borrow(vm, source, dialect).clone(), source, dialect }
    }

    /// Runs `search`, serving the interrupts that come meanwhile.
    #[inline]
    pub fn search(
        &mut self,
        vm: &mut Vm,
        search: impl Fn(&Pattern, Poll) -> Result<Option<Range<usize>>, PatternError>,
    ) -> Result<Option<Range<usize>>> {
        match search(&self.pattern, &mut || vm.interrupts().any_pending()) {
            Err(PatternError::Interrupted) => self.search_polling(vm, &search),
            outcome => outcome.map_err(|error| raise(vm, error)),
        }
    }

    /// A safepoint can run Lua code, which could overwrite the captures of a shared pattern. So this starts again,
    /// with a pattern of its own.
    #[cold]
    fn search_polling(
        &mut self,
        vm: &mut Vm,
        search: &impl Fn(&Pattern, Poll) -> Result<Option<Range<usize>>, PatternError>,
    ) -> Result<Option<Range<usize>>> {
        vm.poll()?;
        if Rc::strong_count(&self.pattern) > 1 {
            self.pattern = Rc::new(self.dialect.compile(self.source.bytes()));
        }
        let mut raised = None;
        let outcome = search(&self.pattern, &mut || {
            raised = vm.poll().err();
            raised.is_some()
        });
        outcome.map_err(|error| raised.unwrap_or_else(|| raise(vm, error)))
    }
}

#[cold]
pub fn raise(vm: &mut Vm, error: PatternError) -> Raised {
    if error == PatternError::TooLarge { vm.memory_error() } else { vm.error(error.to_string()) }
}
